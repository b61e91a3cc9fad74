// Sends verdicts, takes them back, and tells every view which shots changed.

import { post } from "./api.js";
import { h, put } from "./dom.js";
import { counted, spoken } from "./format.js";

const DONE = { confirm: "Confirmed", reject: "Rejected", clear: "Withdrew the verdict on" };
const changes = new EventTarget();
const steps = [];
let queue = Promise.resolve();
let toastTimer;

export function toast(message, ...buttons) {
  const element = put(document.querySelector(".toast"), h("span", {}, message), buttons);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => put(element), 7000);
}

/** Calls `listener({shots, action, undone})` after each verdict and each undo. */
export function onVerdict(signal, listener) {
  changes.addEventListener("verdict", (event) => listener(event.detail), { signal });
}

const announce = (detail) => changes.dispatchEvent(new CustomEvent("verdict", { detail }));

// Keys come faster than answers, and an undo must not overtake the verdict that it takes back.
function inTurn(job) {
  queue = queue.then(job).catch((error) => toast(error.message));
  return queue;
}

/** Resolves to true once the verdict is stored. */
export const judge = (verdict, action, files, person = null) =>
  inTurn(async () => {
    const { step, shots } = await post("verdicts", { verdict, action, files, person });
    steps.push({ step, action });
    announce({ shots, action, undone: false });
    const whom = person == null ? counted(files.length, "shot") : `person ${person + 1}`;
    toast(`${DONE[verdict]} “${spoken(action)}” for ${whom}`, h("button", { onclick: undo }, "Undo"));
    return true;
  });

export const undo = () =>
  inTurn(async () => {
    if (!steps.length) return toast("Nothing to undo");
    const { step, action } = steps.at(-1);
    const { shots } = await post("undo", { step });
    steps.pop();
    announce({ shots, action, undone: true });
    toast("Undone");
  });

export const UNDO_KEYS = { u: undo, "ctrl+z": undo };
