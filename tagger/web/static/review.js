// The review view: one question at a time, least certain first.

import { get, navigate, pictureAddress } from "./api.js";
import { emptyState, h, icon, onKeys, put } from "./dom.js";
import { actionOptions } from "./filters.js";
import { Stage } from "./stage.js";
import { judge, onVerdict } from "./verdicts.js";
import { percent, titled } from "./format.js";

const UPCOMING = 8;

const keyOf = ({ id, action }) => `${id} ${action}`;

export async function showReview({ main, parameters, signal, actions }) {
  document.title = "Review · tagger";
  const onchange = ({ target }) => navigate(target.value ? `review?${new URLSearchParams({ action: target.value })}` : "review");
  const choice = h("select", { "aria-label": "Action to review", onchange }, h("option", { value: "" }, "All actions"), actionOptions((await actions).actions));
  choice.value = parameters.get("action") ?? "";
  if (signal.aborted) return;
  const body = h("div", { class: "review" });
  put(main, h("div", { class: "heading" }, h("h1", {}, "Review"), h("p", {}, h("span", { class: "wide-only" }, "Least certain first")), choice), body);

  const queue = [];
  let asked = null;
  const passed = new Map();
  const skipped = new Set();

  // From the start each time, since verdicts on a taught action change what is doubtful.
  async function refill() {
    for (let cursor = ""; cursor != null && queue.length <= UPCOMING; ) {
      const page = await get("review", [...parameters, ["cursor", cursor]], signal);
      const known = new Set([...queue.map(keyOf), ...passed.keys(), ...skipped]);
      queue.push(...page.shots.filter((shot) => !known.has(keyOf(shot))).slice(0, 2 * UPCOMING));
      cursor = page.cursor;
    }
  }

  async function ask() {
    asked = null;
    await refill();
    const [question, ...upcoming] = queue;
    if (!question) return put(body, emptyState("Nothing to review", h("p", {}, "No doubtful shot is waiting for your verdict.")));
    const stage = new Stage(await get(`files/${question.id}`, {}, signal));
    if (question !== queue[0]) return;
    if (question.poster != null) stage.seek(question.poster);
    const tagged = question.tags.some(({ action }) => action === question.action);
    const button = (style, symbol, text, key, onclick) =>
      h("button", { class: style, "aria-keyshortcuts": key, onclick }, icon(symbol), text, h("kbd", { class: "wide-only", "aria-hidden": "true" }, key));
    put(
      body,
      stage.element,
      h("div", { class: "question" },
        h("div", { "aria-live": "polite" },
          h("h2", {}, `${titled(question.action)}?`),
          h("p", {}, `${percent(question.score)}, ${tagged ? "tagged" : "not tagged"} · ${question.name}`)),
        button("yes", "check", "Confirm", "C", () => answer("confirm")),
        button("no", "cross", "Reject", "X", () => answer("reject")),
        button("", "right", "Skip", "→", skip)),
      h("div", { class: "upcoming", "aria-hidden": "true" }, upcoming.slice(0, UPCOMING).map((shot) => h("img", { src: pictureAddress(shot, "tile"), alt: "" }))),
    );
    asked = question;
    if (upcoming[0]?.kind === "photo") new Image().src = pictureAddress(upcoming[0], "large");
  }

  // Only a question that is on the screen can be answered, however fast the keys come.
  async function answer(verdict) {
    const question = asked;
    if (!question) return;
    asked = null;
    if (await judge(verdict, question.action, [question.id])) passed.set(keyOf(question), queue.shift());
    await ask();
  }

  async function skip() {
    if (!asked) return;
    skipped.add(keyOf(queue.shift()));
    await ask();
  }

  onVerdict(signal, ({ shots, action, undone }) => {
    if (!undone) return;
    for (const key of shots.map(({ id }) => keyOf({ id, action }))) {
      if (passed.has(key)) queue.unshift(passed.get(key));
      passed.delete(key);
    }
    ask();
  });
  onKeys(main, signal, { c: () => answer("confirm"), x: () => answer("reject"), arrowright: skip });
  await ask();
}
