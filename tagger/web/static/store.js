// The state that all views share, and how their data is kept up with the catalog.

import { NO_ANSWER, addressOf, get } from "./api.js";
import { useLayoutEffect, useMemo, useReducer } from "./vendor/hooks.js";

const POLL_MS = 1000;
const TOAST_MS = 7000;
const PATIENCE_MS = 4000;
// A scan changes the catalog all the time. Resting this many times as long as a load took leaves it the CPU.
const REST = 4;

export const store = {
  revision: 0, // raised to make every view load its data again
  catalog: null, // its id
  disconnected: null, // why the server cannot be reached
  offline: [], // folders that are offline, with the reason
  dialogs: [], // the front one last
  pending: [], // edits that the server has not stored yet
  unsaved: [], // verdicts that the server did not take, the earliest first
  problems: [], // other edits that failed
  toast: null,
  judged: new Set(), // the shots that were judged in this view, and so stay in it
};

let redrawApp = () => {};
let loading = 0;
let restUntil = 0;
let drivesInDoubt = true;

const useRedraw = () => useReducer((count) => count + 1, 0)[1];
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** For the root component, which is drawn again after each `update`. */
export const useStore = () => void (redrawApp = useRedraw());

export function update(changes) {
  Object.assign(store, changes);
  redrawApp();
}

export function toast(text, undo) {
  const shown = { text, undo };
  update({ toast: shown });
  setTimeout(() => store.toast === shown && update({ toast: null }), TOAST_MS);
}

export const suspectDrives = () => (drivesInDoubt = true);

export function refresh() {
  suspectDrives();
  update({ revision: store.revision + 1 });
}

/**
 * Gives `{data, error, isCurrent, fresh, amend}`. Calls `load(earlier data)` for each new `key`, and after
 * each change to the catalog. A load that fails leaves the earlier data. `isCurrent` says that the data has
 * every change noticed so far, and `fresh` that no edit is under way either. `amend(load)` runs one more load.
 */
export function useLive(key, load) {
  const state = useMemo(() => ({}), [key]);
  const redraw = useRedraw();
  async function run(load, revision) {
    if (state.busy) return;
    const start = performance.now();
    state.busy = true;
    loading++;
    const outcome = await load(state.data).then((data) => ({ data, error: null }), (error) => ({ error }));
    loading--;
    restUntil = Math.max(restUntil, performance.now() + REST * Math.min(performance.now() - start, PATIENCE_MS));
    Object.assign(state, outcome, { revision, busy: false });
    redraw();
  }
  useLayoutEffect(() => void (state.revision === store.revision || run(load, store.revision)));
  const isCurrent = state.revision === store.revision && !state.error;
  return { data: state.data, error: state.error, isCurrent, fresh: isCurrent && !store.pending.length, amend: (load) => run(load, state.revision) };
}

export const useApi = (name, parameters) => useLive(addressOf(name, parameters), () => get(name, parameters));

/** Notices what a watcher, a command or another tab has changed, and whether the server answers. */
export async function followCatalog() {
  for (let seen; ; await sleep(POLL_MS)) {
    if (seen && document.hidden) continue;
    const alarm = setTimeout(() => update({ disconnected: NO_ANSWER }), PATIENCE_MS);
    try {
      const { version, catalog, moving } = await get("version");
      // Half way through a move, its files would look deleted.
      if (!seen || store.disconnected || (version !== seen && !moving && !loading && performance.now() > restUntil)) {
        seen = moving ? "moving" : version;
        update({ disconnected: null, catalog });
        refresh();
      }
    } catch (error) {
      update({ disconnected: error.message });
    }
    clearTimeout(alarm);
  }
}

/** Asks only when there is cause, since asking may wake a sleeping disk. */
export async function followDrives() {
  for (; ; await sleep(2 * POLL_MS)) {
    if (document.hidden || !(drivesInDoubt || store.offline.length)) continue;
    drivesInDoubt = false;
    const { offline } = await get("offline").catch(() => store);
    if (JSON.stringify(offline) === JSON.stringify(store.offline)) continue;
    update({ offline });
    refresh();
  }
}
