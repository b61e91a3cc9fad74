// An address names an action, but a taught one may be renamed or removed, here or elsewhere. The address follows it.

import { addressOf } from "./api.js";
import { spoken } from "./format.js";

const NAMING_FILTERS = ["action", "without"];

// Every name that this tab has known a taught action by, with the time that it was taught.
const known = new Map(JSON.parse(sessionStorage.taughtNames ?? "[]"));
const origins = new Map();
let current = new Map();

export const taughtAt = (name) => current.get(name);

/** Should the new action be undone, its page gives way to the one that it was taught from. */
export const noteOrigin = (time) => origins.set(time, location.pathname + location.search);

export function noteTaught(library) {
  current = new Map(Object.entries(library.taughtAt));
  current.forEach((time, name) => known.set(name, time));
  sessionStorage.taughtNames = JSON.stringify([...known]);
}

export const isFormerName = (name, library) => known.has(name) && !current.has(name) && !library.actions.includes(name);

const namesIn = (parameters) => NAMING_FILTERS.flatMap((filter) => parameters.getAll(filter)).flatMap((value) => value.split(","));

/** Whether an error may be due to a rename that `library` does not have yet. */
export function awaitsNewName(error, parameters, library) {
  // The rename may have come between the answers for the library and for this view.
  const isRefused = (name) => current.has(name) && error.message.startsWith("There is no action") && spoken(error.message).includes(spoken(name));
  return namesIn(parameters).some((name) => (library.isCurrent ? isRefused(name) : known.has(name)));
}

/** Gives `{address, news}` if the address names an action that has been renamed or removed. */
export function followRenames(parameters, library) {
  const former = library.isCurrent && namesIn(parameters).find((name) => isFormerName(name, library));
  if (!former) return null;
  const [name] = [...current].find(([, time]) => time === known.get(former)) ?? [];
  if (!name) {
    const origin = origins.get(known.get(former));
    origins.delete(known.get(former));
    return { address: origin ?? "./", news: `“${spoken(former)}” has been removed` };
  }
  const renamed = (value) => value.split(",").map((it) => (it === former ? name : it)).join(",");
  const followed = [...parameters].map(([filter, value]) => [filter, NAMING_FILTERS.includes(filter) ? renamed(value) : value]);
  return { address: addressOf(location.pathname, followed) + location.hash, news: `“${spoken(former)}” is now named “${spoken(name)}”` };
}
