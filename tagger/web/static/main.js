// Shows the view that the address names.

import { get, navigate } from "./api.js";
import { emptyState, h, iconButton, onKeys, openDialog, put } from "./dom.js";
import { showHome } from "./home.js";
import { showPhotos } from "./photos.js";
import { showReview } from "./review.js";
import { UNDO_KEYS, toast } from "./verdicts.js";

const VIEWS = { "": showHome, photos: showPhotos, review: showReview };
const SHORTCUTS = [
  ["← → ↑ ↓", "Move between shots"],
  ["Enter", "Open the shot"],
  ["S", "Select it. Shift-click selects a run"],
  ["Ctrl A", "Select all that are loaded"],
  ["C", "Confirm the action"],
  ["X", "Reject the action"],
  ["U", "Undo"],
  ["T", "Teach a new action from the selection"],
  ["L", "More like this"],
  ["O", "Show or hide people and objects"],
  ["Esc", "Close, or clear the selection"],
];
const main = document.querySelector("main");
let shown = { address: null, lifetime: new AbortController() };

function route() {
  const view = location.pathname.split("/").at(-1);
  const parameters = new URLSearchParams(location.search);
  // The open shot is in the hash, and the grid behind it keeps its place.
  const address = `${view}?${parameters}`;
  if (address === shown.address) return;
  shown.lifetime.abort();
  shown = { address, lifetime: new AbortController() };
  const { signal } = shown.lifetime;
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = link.pathname === location.pathname ? "page" : null;
  }
  put(main);
  scrollTo(0, 0);
  VIEWS[view]({ main, parameters, signal, actions: get("actions") }).catch((error) => {
    if (!signal.aborted) put(main, emptyState("That did not work", h("p", { role: "alert" }, error.message)));
  });
}

function followLink(event) {
  const link = event.target.closest("a[href]");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  navigate(link.href);
}

// Keys would change a closed list at once, and some lists act on a change: they confirm a tag.
function openListOnKey(event) {
  const picks = /^(.|Arrow.*|Page.*|Home|End)$/u.test(event.key) && !event.ctrlKey && !event.metaKey;
  if (!picks || !event.target.matches("select") || !event.target.showPicker) return;
  event.preventDefault();
  event.target.showPicker();
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
}

function showShortcuts() {
  const dialog = openDialog(
    { class: "sheet", "aria-label": "Keyboard shortcuts" },
    h("header", {}, h("h2", {}, "Keyboard shortcuts"), iconButton("cross", "Close", () => dialog.close())),
    h("dl", { class: "shortcuts" }, SHORTCUTS.map(([keys, meaning]) => [
      h("dt", {}, keys.split(" ").map((key) => h("kbd", {}, key))),
      h("dd", {}, meaning),
    ])),
  );
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
put(
  document.querySelector(".tools"),
  iconButton("keys", "Keyboard shortcuts", showShortcuts, { class: "round wide-only" }),
  iconButton("theme", "Switch between light and dark", switchTheme),
);
onKeys(document.body, undefined, { "?": showShortcuts, ...UNDO_KEYS });
document.addEventListener("click", followLink);
document.addEventListener("keydown", openListOnKey);
addEventListener("unhandledrejection", ({ reason }) => reason.name === "AbortError" || toast(reason.message));
addEventListener("popstate", route);
route();
