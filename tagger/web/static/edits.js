// Verdicts, taught actions and downloads. They go out one at a time, and each ends done or with a lasting notice.

import { post } from "./api.js";
import { counted, spoken } from "./format.js";
import { refresh, store, update } from "./store.js";

const TOAST_MS = 7000;
const MOST_NAMED = 3;
const DONE = { confirm: "Confirmed", reject: "Rejected", clear: "Withdrew the verdict on" };
const ASKED = { confirm: "confirm", reject: "reject", clear: "withdraw the verdict on" };
const GONE = "deleted or replaced since it was shown.";
const undoSteps = [];
let queue = Promise.resolve();

export function toast(text, undo) {
  const shown = { text, undo };
  update({ toast: shown });
  setTimeout(() => store.toast === shown && update({ toast: null }), TOAST_MS);
}

const complain = (text, retry) => update({ problems: [...store.problems, { text, retry }] });

/** Keys come faster than answers, and an undo must not overtake the edit that it takes back. */
function inTurn(edit, send) {
  update({ pending: [...store.pending, edit], toast: null });
  const outcome = queue.then(send).finally(() => {
    update({ pending: store.pending.filter((other) => other !== edit) });
    refresh();
  });
  queue = outcome.catch(() => {});
  return outcome;
}

/** Resolves to nothing if the edit fails. */
const attempt = (edit, send) =>
  inTurn(edit, send).catch((error) => complain(`Could not ${edit.label}. ${error.message}`, () => attempt(edit, send)));

function done(text, revert, advice = "") {
  undoSteps.push({ text, revert });
  toast(text + advice, undo);
}

/** For what cannot be undone: Ctrl-Z must not reach past it to an earlier edit. */
function doneForGood(text) {
  undoSteps.length = 0;
  toast(text);
}

const named = (shots) => (shots.length > MOST_NAMED ? counted(shots.length, "shot") : shots.map(({ name }) => name).join(", "));

/** `onStored` and `onUndone` are called also when the verdict is stored at a later try. */
export function judge(verdict, action, shots, { person, onStored, onUndone } = {}) {
  const what = (shots) => `“${spoken(action)}” for ${person == null ? "" : `person ${person + 1} in `}${named(shots)}`;
  const ids = shots.map(({ id }) => id);
  const mark = (rejected) => ids.forEach((id) => (rejected || store.rejected.has(id)) && store.rejected.set(id, rejected));
  return attempt({ label: `${ASKED[verdict]} ${what(shots)}`, ids }, async () => {
    const { step, missing } = await post("verdicts", { verdict, action, shots: ids, person, box: shots[0].people?.[person]?.box });
    const { lost, stored } = Object.groupBy(shots, ({ id }) => (missing.includes(id) ? "lost" : "stored"));
    if (lost) {
      const retry = () => judge(verdict, action, lost, { person, onStored, onUndone });
      complain(`Could not ${ASKED[verdict]} ${what(lost)}: ${GONE}`, retry);
    }
    if (!stored) return;
    mark(verdict === "reject");
    onStored?.();
    done(`${DONE[verdict]} ${what(stored)}`, async () => {
      await post("undo", { step });
      mark(false);
      onUndone?.();
    });
    return true;
  });
}

/** Rejects with the reason, for the form to show. */
export const teach = (request) =>
  inTurn({ label: `learn “${request.action}”` }, async () => {
    const { action, is_new, tagged, left_out } = await post("teach", request);
    const advice = `, and tagged ${counted(tagged, "shot")}. Confirm or reject them to sharpen it.`;
    if (is_new) done(`Learnt “${spoken(action)}”`, () => post("unteach", { action }), advice);
    else doneForGood(`Learnt “${spoken(action)}” again${advice}`);
    if (left_out.length) complain(`Left out: ${left_out.join("; ")}`);
    return action;
  });

/** Rejects with the reason, for the form to show. */
export const rename = (action, name) =>
  inTurn({ label: `rename “${spoken(action)}”` }, async () => {
    const renamed = (await post("rename", { action, name })).action;
    doneForGood(`Renamed “${spoken(action)}” to “${spoken(renamed)}”`);
    return renamed;
  });

/** Rejects with the reason, for the form to show. */
export const unteach = (action) =>
  inTurn({ label: `remove “${spoken(action)}”` }, async () => {
    await post("unteach", { action });
    doneForGood(`Removed “${spoken(action)}” and its tags`);
  });

export const download = (shots) =>
  attempt({ label: `download ${named(shots)}` }, async () => {
    const { address, missing } = await post("downloads", { shots: shots.map(({ id }) => id), files: shots.map(({ file }) => file) });
    if (missing.length) complain(`Left out ${named(shots.filter(({ id }) => missing.includes(id)))}: ${GONE}`);
    Object.assign(document.createElement("a"), { href: address, download: "" }).click();
  });

export const undo = () => undoStep();

/** A second try is of the step that failed, whatever was done in between. */
const undoStep = (step) =>
  inTurn({ label: "undo" }, async () => {
    step ??= undoSteps.at(-1);
    if (!undoSteps.includes(step)) return toast("Nothing to undo");
    await step.revert();
    undoSteps.splice(undoSteps.indexOf(step), 1);
    toast(`Undone: ${step.text}`);
  }).catch((error) => {
    // A step that can never be undone, as of an action removed elsewhere, must not block the earlier ones.
    const isFinal = error.status === 400;
    if (isFinal) undoSteps.splice(undoSteps.indexOf(step), 1);
    complain(`Could not undo. ${error.message}`, isFinal ? undefined : () => undoStep(step));
  });

addEventListener("beforeunload", (event) => store.pending.length && event.preventDefault());
