// Verdicts that the server did not take. The browser keeps them, so the page at a restart's new address has them too.

import { store, update } from "./store.js";

const prefix = () => `unsaved ${store.catalog} `;
let made = 0;

/** Keys sort by the time that their verdicts were given. */
export const newKey = () => `${prefix()}${Date.now()} ${String(made++).padStart(6, "0")}`;

function list(key, verdict) {
  const others = store.unsaved.filter((other) => other.key !== key);
  update({ unsaved: verdict ? [...others, verdict].sort((a, b) => (a.key < b.key ? -1 : 1)) : others });
}

export function keep(verdict) {
  list(verdict.key, verdict);
  // Without the names of files and people, which whoever next listens on this port could read.
  const anonymous = { ...verdict, who: undefined, shots: verdict.shots.map(({ id }) => ({ id })) };
  try {
    localStorage.setItem(verdict.key, JSON.stringify(anonymous));
  } catch {
    // With the browser's storage full, it lasts as long as this page, which warns before it is left.
  }
}

export function drop({ key }) {
  list(key);
  localStorage.removeItem(key);
}

/** Takes back what this verdict, or an earlier unsaved one, says of the same shots. */
export function supersede({ key, action, person, shots }) {
  const ids = new Set(shots.map(({ id }) => id));
  for (const earlier of store.unsaved.filter((it) => it.key <= key && it.action === action && it.person === person)) {
    const left = earlier.shots.filter(({ id }) => !ids.has(id));
    if (!left.length) drop(earlier);
    else if (left.length < earlier.shots.length) keep({ ...earlier, shots: left });
  }
}

/** Takes up those of earlier pages, and follows other tabs. Call it once the catalog is known. */
export function followUnsaved() {
  const read = (key) => key?.startsWith(prefix()) && list(key, JSON.parse(localStorage.getItem(key)));
  Object.keys(localStorage).forEach(read);
  addEventListener("storage", ({ key }) => read(key));
}
