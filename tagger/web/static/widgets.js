// Icons, buttons, pictures, dialogs and key bindings. Strings are always shown as text, never as HTML.

import { isBeingSent, labelOf, sendUnsaved } from "./edits.js";
import { counted } from "./format.js";
import { store, suspectDrives, update } from "./store.js";
import { drop } from "./unsaved.js";
import { useId, useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

const MOST_LISTED = 4;
const MOST_PROBLEMS = 2;
const ICONS = {
  check: "M5 12.5l4.5 4.5L19 7.5",
  cross: "M6 6l12 12M18 6L6 18",
  left: "M15 5l-7 7 7 7",
  right: "M9 5l7 7-7 7",
  back: "M11 5l-7 7 7 7M4 12h16",
  undo: "M9 4L4 9l5 5M4 9h10.5a5.5 5.5 0 010 11H10",
  filter: "M4 7h16M7 12h10M10 17h4",
  play: "M8 5.5v13l10-6.5z",
  plus: "M12 5v14M5 12h14",
  person: "M12 3a2 2 0 100 4 2 2 0 000-4M5 9l7 1.5L19 9M12 10.5V15l-3.5 6M12 15l3.5 6",
  similar: "M8 8h12v12H8zM4 16V4h12",
  theme: "M12 3a9 9 0 100 18 9 9 0 000-18v18M12 8h5M12 12h7M12 16h5",
  keys: "M3 6h18v12H3zM7 10h.01M12 10h.01M17 10h.01M8 14.5h8",
  photos: "M3 5h18v14H3zM3 16l5-5 5 5 3-3 5 5M16 9h.01",
  download: "M12 4v11M7 10.5l5 5 5-5M5 20h14",
  search: "M10.5 4a6.5 6.5 0 100 13 6.5 6.5 0 000-13M15.5 15.5L20 20",
};

export const icon = (name) => h("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: ICONS[name] }));

export const iconButton = (name, label, onClick, attributes) =>
  h("button", { type: "button", class: "round", "aria-label": label, title: label, onClick, ...attributes }, icon(name));

export const emptyState = (heading, ...advice) => h("div", { class: "empty" }, icon("photos"), h("h2", {}, heading), advice);

export const failure = (heading, error) => emptyState(heading, h("p", { role: "alert" }, error.message));

/** An image that shows `fallback` if it fails to load, and tries again when the library changes. */
export function Picture({ fallback = null, onError, ...attributes }) {
  const [failed, setFailed] = useState();
  const attempt = `${store.revision} ${attributes.src}`;
  const fail = (event) => {
    setFailed(attempt);
    suspectDrives();
    onError?.(event);
  };
  return failed === attempt ? fallback : h("img", { alt: "", ...attributes, onError: fail });
}

/** Binds keys such as "x" or "ctrl+a", by default while no dialog is open. */
export function useKeys(handlers, active = !store.dialogs.length) {
  useLayoutEffect(() => {
    const listener = (event) => {
      const typing = event.target.matches("input:not([type=checkbox]), select") && event.key !== "Escape";
      const handler = handlers[(event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key?.toLowerCase()];
      if (!active || !handler || typing || event.altKey || event.defaultPrevented) return;
      event.preventDefault();
      // A key held down would judge shots unseen, or undo an hour's work.
      if (!event.repeat || event.key.startsWith("Arrow")) handler(event);
    };
    document.addEventListener("keydown", listener);
    return () => document.removeEventListener("keydown", listener);
  });
}

/** A modal dialog, which is open for as long as it is rendered. */
export function Dialog({ label, keys, onClose, children, ...attributes }) {
  const id = useId();
  const ref = useRef();
  const inFront = store.dialogs.at(-1) === id;
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog.showModal();
    (dialog.querySelector("[autofocus]") ?? dialog).focus();
    update({ dialogs: [...store.dialogs, id] });
    return () => {
      dialog.close();
      update({ dialogs: store.dialogs.filter((other) => other !== id) });
    };
  }, []);
  useKeys({ escape: onClose, ...keys }, inFront);
  // The browser also closes dialogs by itself, as on Android's Back gesture.
  const closed = ({ target }) => target.isConnected && onClose();
  // The rest of the page is inert, so the notices and their buttons move into the front dialog.
  return h("dialog", { ref, tabIndex: -1, "aria-label": label, onClose: closed, ...attributes }, children, inFront && h(Notices));
}

export const Sheet = ({ label, onClose, children, wide }) =>
  h(Dialog, { class: wide ? "sheet wide" : "sheet", label, onClose },
    h("header", {}, h("h2", {}, label), iconButton("cross", "Close", onClose)),
    children);

/** Trouble stays until it is over or dismissed. Only news of success fades. However much goes wrong, they fit the screen. */
export function Notices() {
  const { disconnected, pending, problems, toast } = store;
  const dismiss = (...dismissed) => update({ problems: store.problems.filter((other) => !dismissed.includes(other)) });
  const notice = (key, kind, text, ...buttons) =>
    h("div", { key, class: `notice ${kind}`, role: kind === "trouble" ? "alert" : "status" }, h("span", {}, text), buttons);
  const button = (text, onClick) => h("button", { type: "button", onClick }, text);
  const trouble = (key, text, group) => notice(key, "trouble", text,
    group.some(({ retry }) => retry) && button("Try again", () => (dismiss(...group), group.forEach(({ retry }) => retry?.()))),
    iconButton("cross", "Dismiss", () => dismiss(...group)));
  const earlier = problems.slice(0, -MOST_PROBLEMS);
  const waiting = pending.slice(0, MOST_LISTED).map(({ label }) => label).join("; ");
  const unsaved = store.unsaved.filter((given) => !isBeingSent(given));
  const failed = unsaved.length === 1 ? `Could not ${labelOf(unsaved[0])}. This browser keeps the verdict` : `${unsaved.length} verdicts are not stored. This browser keeps them`;
  return h("div", { class: "notices" },
    disconnected && notice("server", "trouble", disconnected),
    pending.length > 0 && notice("pending", "waiting", `Still waiting to ${waiting}${pending.length > MOST_LISTED ? `, and ${pending.length - MOST_LISTED} more` : ""}`),
    unsaved.length > 0 && notice("unsaved", "trouble", `${failed}, also for a new address. ${unsaved.at(-1).reason ?? ""}`,
      button("Store now", sendUnsaved), button("Discard", () => unsaved.forEach(drop))),
    earlier.length > 0 && trouble("earlier", `${counted(earlier.length, "earlier step")} failed too`, earlier),
    problems.slice(-MOST_PROBLEMS).map((problem) => trouble(problem, problem.text, [problem])),
    toast && notice("toast", "toast", toast.text, toast.undo && button("Undo", toast.undo)));
}
