// Verdicts, taught actions and downloads. They go out one at a time, and each ends done or with a lasting notice.

import { post } from "./api.js";
import { counted, spoken } from "./format.js";
import { noteOrigin, taughtAt } from "./renames.js";
import { refresh, store, toast, update } from "./store.js";
import { drop, keep, newKey, supersede } from "./unsaved.js";

const MOST_NAMED = 3;
const DONE = { confirm: "Confirmed", reject: "Rejected", clear: "Withdrew the verdict on" };
const ASKED = { confirm: "confirm", reject: "reject", clear: "withdraw the verdict on" };
const REPEATED = { confirm: "Already confirmed", reject: "Already rejected", clear: "There is no verdict on" };
const GONE = "deleted or replaced since it was shown.";
// The server will never take a request that it has answered so.
const FINAL_STATUSES = [400, 404, 413];
let undoSteps = [];
let queue = Promise.resolve();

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

function done(text, step, { advice = "", onUndone } = {}) {
  undoSteps.push({ text, step, revert: () => post("undo", { step }).then(onUndone) });
  toast(text + advice, undo);
}

/** A verdict is learnt from after it is stored. What that did to other files is added to its notice. */
async function tellReach(step) {
  const notice = store.toast;
  const { lost, gained } = await post("reach", { step }).catch(() => ({}));
  const effects = [lost && `took the tag off ${counted(lost, "other file")}`, gained && `gave the tag to ${counted(gained, "other file")}`].filter(Boolean);
  if (!effects.length) return;
  refresh();
  // A later edit has a notice of its own.
  if (undoSteps.at(-1)?.step === step && !store.pending.length) toast(`${notice.text}. That ${effects.join(", and ")}.`, undo);
}

/** The server finds a taught action by when it was taught, so an edit follows a rename in another tab. */
const identified = (action) => ({ action, taught_at: taughtAt(action) });

const named = (shots) => (shots.length > MOST_NAMED || !shots[0].name ? counted(shots.length, "shot") : shots.map(({ name }) => name).join(", "));
const subjectOf = ({ action, person, who = `person ${person + 1}`, shots }, some = shots) => `“${spoken(action)}” for ${person == null ? "" : `${who} in `}${named(some)}`;
export const labelOf = (given) => `${ASKED[given.verdict]} ${subjectOf(given)}`;

/** Resolves to true once it is stored. `onStored` and `onUndone` are called also if that takes a later try. */
export function judge(verdict, action, shots, { person = null, onStored, onUndone } = {}) {
  const { box, name } = shots[0].people?.[person] ?? {};
  return give({ key: newKey(), verdict, ...identified(action), person, who: name ?? undefined, box, shots: shots.map(({ id, name }) => ({ id, name })), onStored, onUndone });
}

function give(given) {
  const { key, verdict, shots, onStored, onUndone } = given;
  const ids = shots.map(({ id }) => id);
  const send = async () => {
    const answer = await post("verdicts", { ...given, shots: ids });
    supersede(given);
    const [missing, repeated] = [new Set(answer.missing), new Set(answer.repeated)];
    const { lost, same, stored } = Object.groupBy(shots, ({ id }) => (missing.has(id) ? "lost" : repeated.has(id) || !answer.step ? "same" : "stored"));
    if (lost) complain(`Could not ${labelOf({ ...given, shots: lost })}: ${GONE}`, () => give({ ...given, shots: lost }));
    if (!same && !stored) return;
    ids.forEach((id) => store.judged.add(id));
    onStored?.();
    if (stored) done(`${DONE[verdict]} ${subjectOf(given, stored)}`, answer.step, { onUndone });
    else toast(`${REPEATED[verdict]} ${subjectOf(given, same)}`);
    if (stored) tellReach(answer.step);
    return true;
  };
  const fail = (error) => {
    const isNew = !store.unsaved.some((other) => other.key === key);
    supersede(given);
    if (FINAL_STATUSES.includes(error.status)) return complain(`Could not ${labelOf(given)}. ${error.message}`);
    // A server that has stopped, or started again, has a notice of its own.
    keep({ ...given, reason: error.status > 403 ? error.message : null });
    if (isNew) undoSteps.push({ text: `${DONE[verdict]} ${subjectOf(given)}`, unsaved: key, revert: () => drop(given) });
  };
  return inTurn({ label: labelOf(given), ids, given }, () => send().catch(fail));
}

export const isBeingSent = ({ key }) => store.pending.some(({ given }) => given?.key === key);
export const sendUnsaved = () => store.unsaved.filter((given) => !isBeingSent(given)).forEach(give);

// These three reject with the reason, for their forms to show.

/** Resolves to `{action}`, or to `{taken}` if an action has that name and `add` was not asked for. */
export const teach = (request) =>
  inTurn({ label: `learn “${request.action}”` }, async () => {
    const answer = await post("teach", request);
    if (answer.taken) return answer;
    const { action, is_new, tagged, left_out, step } = answer;
    if (is_new) noteOrigin(answer.taught_at);
    const advice = `, and tagged ${counted(tagged, "shot")}. Review it to sharpen it.`;
    done(is_new ? `Learnt “${spoken(action)}”` : `Added to “${spoken(action)}”`, step, { advice });
    if (left_out.length) complain(`Left out: ${left_out.join("; ")}`);
    return answer;
  });

export const rename = (action, name) =>
  inTurn({ label: `rename “${spoken(action)}”` }, async () => {
    const renamed = await post("rename", { ...identified(action), name });
    done(`Renamed “${spoken(action)}” to “${spoken(renamed.action)}”`, renamed.step);
  });

export const unteach = (action) =>
  inTurn({ label: `remove “${spoken(action)}”` }, async () => {
    done(`Removed “${spoken(action)}” and its tags`, (await post("unteach", identified(action))).step);
  });

export function removeExample(action, { id, name }) {
  const request = { ...identified(action), example: id };
  return attempt({ label: `take ${name} out of “${spoken(action)}”`, example: id }, async () => {
    done(`Took ${name} out of “${spoken(action)}”`, (await post("remove-example", request)).step);
  });
}

export const download = (shots) =>
  attempt({ label: `download ${named(shots)}` }, async () => {
    const { address, missing } = await post("downloads", { shots: shots.map(({ id }) => id), files: shots.map(({ file }) => file) });
    if (missing.length) complain(`Left out ${named(shots.filter(({ id }) => missing.includes(id)))}: ${GONE}`);
    Object.assign(document.createElement("a"), { href: address, download: "" }).click();
  });

/** The step that an undo would take back. An unsaved verdict that was stored or discarded since is none. */
export const lastStep = () => undoSteps.findLast(({ unsaved }) => !unsaved || store.unsaved.some(({ key }) => key === unsaved));

export const undo = () => undoStep();

/** A second try is of the step that failed, whatever was done in between. */
function undoStep(step, isRefused = false) {
  const forget = () => (undoSteps = undoSteps.filter((other) => other !== step));
  return inTurn({ label: "undo" }, async () => {
    step ??= lastStep();
    if (!isRefused && !undoSteps.includes(step)) return toast("Nothing to undo");
    await step.revert();
    forget();
    toast(`Undone: ${step.text}`);
  }).catch((error) => {
    // A step that the server refuses, as of an action removed elsewhere, must not block the earlier ones.
    if (error.status) forget();
    complain(`Could not undo: ${step.text}. ${error.message}`, () => undoStep(step, isRefused || Boolean(error.status)));
  });
}

addEventListener("beforeunload", (event) => (store.pending.length || (store.unsaved.length && store.disconnected)) && event.preventDefault());
addEventListener("pagehide", () => store.pending.forEach(({ given }) => given && keep(given)));
