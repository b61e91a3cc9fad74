// Builds elements. Strings become text nodes and nothing is ever parsed as HTML.

const ICONS = {
  check: "M5 12.5l4.5 4.5L19 7.5",
  cross: "M6 6l12 12M18 6L6 18",
  left: "M15 5l-7 7 7 7",
  right: "M9 5l7 7-7 7",
  back: "M11 5l-7 7 7 7M4 12h16",
  filter: "M4 7h16M7 12h10M10 17h4",
  play: "M8 5.5v13l10-6.5z",
  plus: "M12 5v14M5 12h14",
  person: "M12 3a2 2 0 100 4 2 2 0 000-4M5 9l7 1.5L19 9M12 10.5V15l-3.5 6M12 15l3.5 6",
  similar: "M8 8h12v12H8zM4 16V4h12",
  theme: "M12 3a9 9 0 100 18 9 9 0 000-18v18M12 8h5M12 12h7M12 16h5",
  keys: "M3 6h18v12H3zM7 10h.01M12 10h.01M17 10h.01M8 14.5h8",
  photos: "M3 5h18v14H3zM3 16l5-5 5 5 3-3 5 5M16 9h.01",
};

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

/** Replaces an element's children, leaving out those that are false, null or empty. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

export const iconButton = (name, label, onclick, attributes = {}) =>
  h("button", { type: "button", class: "round", "aria-label": label, title: label, onclick, ...attributes }, icon(name));

export const emptyState = (heading, ...advice) =>
  h("div", { class: "empty" }, icon("photos"), h("h2", {}, heading), advice);

/** Shows a modal dialog, which leaves the page when it closes. */
export function openDialog(attributes, ...children) {
  const dialog = h("dialog", attributes, children);
  const toast = document.querySelector(".toast");
  // A modal dialog makes the rest of the page inert, so the toast's Undo moves in with it.
  const home = toast.parentElement;
  dialog.append(toast);
  dialog.addEventListener("close", () => {
    (home.isConnected ? home : document.body).append(toast);
    dialog.remove();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Binds keys such as "x" or "ctrl+a" while `scope` is what the user is working in. */
export function onKeys(scope, signal, handlers) {
  const listener = (event) => {
    const inFront = [...document.querySelectorAll("dialog[open]")].at(-1) ?? scope;
    const typing = event.target.matches("input:not([type=checkbox]), select");
    const handler = handlers[(event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key?.toLowerCase()];
    if (!handler || typing || event.altKey || event.defaultPrevented || !scope.contains(inFront)) return;
    event.preventDefault();
    // A key held down would judge shots unseen, or undo an hour's work.
    if (!event.repeat || event.key.startsWith("Arrow")) handler(event);
  };
  document.addEventListener("keydown", listener, { signal });
}
