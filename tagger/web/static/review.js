// The review view: one question at a time, least certain first.

import { addressOf, get, pictureAddress } from "./api.js";
import { judge } from "./edits.js";
import { counted, titled } from "./format.js";
import { navigate } from "./navigation.js";
import { Picker, namedOptions } from "./picker.js";
import { awaitsNewName, isFormerName } from "./renames.js";
import { Stage } from "./stage.js";
import { toast, update, useApi, useLive } from "./store.js";
import { useLayoutEffect, useMemo, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { Picture, emptyState, failure, icon, useKeys } from "./widgets.js";

const UPCOMING = 8;
const MOST_COUNTED = 1000;
// Longer than the gap in a double click or a bounced key, and shorter than anyone needs to judge a picture.
const LOOK_MS = 400;

const keyOf = ({ id, action }) => `${id} ${action}`;

/** Becomes true once `condition` has held for a moment, and stays so. */
function useAfterLook(condition) {
  const [passed, setPassed] = useState(false);
  useLayoutEffect(() => {
    const timer = condition && setTimeout(() => setPassed(true), LOOK_MS);
    return () => clearTimeout(timer);
  }, [condition]);
  return passed;
}

/** It can be answered only once its picture has been on the screen for a moment. */
function Question({ question, onAnswer, onSkip }) {
  const { data: record, error } = useApi(`shots/${question.id}`, { file: question.file });
  const [visible, setVisible] = useState(false);
  const seen = useAfterLook(visible);
  // Two quick taps may arrive as two single clicks, and must not skip two questions.
  const canSkip = useAfterLook(true);
  const [sending, setSending] = useState(false);
  const ready = seen && !sending;
  const answer = (verdict) => async () => {
    if (sending) return;
    if (!seen) return toast("Not stored: the picture had not been shown yet");
    setSending(true);
    await onAnswer(verdict);
    setSending(false);
  };
  useKeys({ c: answer("confirm"), x: answer("reject"), arrowright: onSkip });
  const tagged = question.tags.some(({ action }) => action === question.action);
  const button = (style, symbol, text, key, onClick, enabled) =>
    h("button", { class: style, "aria-keyshortcuts": key, disabled: !enabled, onClick }, icon(symbol), text, h("kbd", { class: "wide-only", "aria-hidden": true }, key));
  return [
    h(Stage, { shot: question, record, onScreen: (screen) => setVisible(Boolean(screen)) }),
    h("div", { class: "question" },
      h("div", { "aria-live": "polite" },
        h("h2", {}, `${titled(question.action)}?`),
        h("p", {}, error?.status ? error.message : `${tagged ? "Tagged so far" : "Not tagged so far"} · ${question.name}`)),
      button("yes", "check", "Confirm", "C", answer("confirm"), ready),
      button("no", "cross", "Reject", "X", answer("reject"), ready),
      button("", "right", "Skip", "→", onSkip, canSkip)),
  ];
}

function Progress({ parameters, answered, skipped, suggested }) {
  const count = useApi("count", [...parameters, ["sort", "doubt"], ["limit", MOST_COUNTED]]).data?.count;
  if (count == null) return null;
  const left = Math.max(count + suggested - skipped, 0);
  return [
    h("progress", { value: answered + skipped, max: answered + skipped + left || 1 }),
    `${answered} answered${skipped ? `, ${skipped} skipped` : ""}, ${count < MOST_COUNTED ? left : `over ${left}`} to go`,
  ];
}

export function Review({ parameters, library }) {
  const review = useMemo(() => ({ asked: null, answered: new Set(), skipped: new Set() }), []);
  const { answered, skipped } = review;
  const load = () => get("review", [...parameters, ["size", skipped.size + 4 * UPCOMING]]);
  const { data, error, fresh, amend } = useLive("review", load);
  const unanswered = data?.shots.filter((shot) => (fresh || !answered.has(keyOf(shot))) && !isFormerName(shot.action, library)) ?? [];
  const waiting = unanswered.filter((shot) => !skipped.has(keyOf(shot)));
  // The question on the screen stays, however the queue changes behind it, unless its action has lost its name.
  if (review.asked && isFormerName(review.asked.action, library)) review.asked = null;
  const question = (review.asked ??= waiting[0]);
  const upcoming = waiting.filter((shot) => keyOf(shot) !== keyOf(question)).slice(0, UPCOMING);
  useLayoutEffect(() => {
    if (upcoming[0]?.kind === "photo") new Image().src = pictureAddress(upcoming[0], "large");
    if (data?.cursor && !error && upcoming.length < UPCOMING) amend(load);
  }, [data, question]);

  const pass = (list) => {
    list.add(keyOf(question));
    if (review.asked === question) review.asked = null;
  };
  const onUndone = () => {
    answered.delete(keyOf(question));
    review.asked = question;
  };
  const onAnswer = (verdict) => judge(verdict, question.action, [question], { onStored: () => pass(answered), onUndone });
  const onSkip = () => (pass(skipped), update());

  function ending() {
    if (error && !awaitsNewName(error, parameters, library)) return failure("That did not work", error);
    if (!fresh || data.cursor) return null;
    if (!unanswered.length) return emptyState("Nothing to review", h("p", {}, "No doubtful shot is waiting for your verdict."), h("a", { class: "button", href: addressOf("photos", parameters) }, "Show the photos"));
    return emptyState(`You skipped ${counted(unanswered.length, "question")}`,
      h("p", {}, "No others are waiting."),
      h("button", { onClick: () => (skipped.clear(), update()) }, "Ask them again"));
  }

  document.title = "Review · tagger";
  const action = parameters.get("action");
  const options = [{ value: "", label: "All actions" }, ...namedOptions(library.actions)];
  return [
    h("div", { class: "heading" },
      h("h1", {}, "Review"),
      h("p", { class: "progress" }, data && h(Progress, { parameters, answered: answered.size, skipped: skipped.size, suggested: data.suggested })),
      h(Picker, { label: "Action to review", options, onPick: (action) => navigate(addressOf("review", { action })) }, action ? titled(action) : "All actions")),
    h("div", { class: "review" }, question ? [
      h(Question, { key: keyOf(question), question, onAnswer, onSkip }),
      h("div", { class: "upcoming", "aria-hidden": true }, upcoming.map((shot) => h(Picture, { key: keyOf(shot), src: pictureAddress(shot, "tile") }))),
    ] : ending()),
  ];
}
