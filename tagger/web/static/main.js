// The frame of the page, around the view that the address names.

import { lastStep, undo } from "./edits.js";
import { Home } from "./home.js";
import { currentVisit, navigate, replaceAddress } from "./navigation.js";
import { Photos } from "./photos.js";
import { followRenames, noteTaught } from "./renames.js";
import { Review } from "./review.js";
import { Search } from "./search.js";
import { followCatalog, followDrives, store, toast, update, useApi, useStore } from "./store.js";
import { followUnsaved } from "./unsaved.js";
import { useLayoutEffect, useMemo, useState } from "./vendor/hooks.js";
import { h, render } from "./vendor/preact.js";
import { Notices, Sheet, failure, icon, iconButton, useKeys } from "./widgets.js";

const VIEWS = { "": [Home, "Actions"], photos: [Photos, "Photos"], review: [Review, "Review"] };
const SHORTCUTS = [
  ["/", "Search"],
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
  ["Space", "Play or pause"],
  ["Esc", "Close, or clear the selection"],
];

function followLink(event) {
  const link = event.target.closest("a[href]");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  navigate(link.href);
}

/** A double click is one click. Its second half would repeat a step, or hit what the first has uncovered. */
function ignoreSecondClick(event) {
  if (event.detail < 2 || event.target.closest(".previous, .next, video, input:not([type=checkbox])")) return;
  event.preventDefault();
  event.stopPropagation();
}

function OfflineNotice({ offline: [first, ...others] }) {
  const more = others.length ? `, and so ${others.length === 1 ? "is 1 more folder" : `are ${others.length} more folders`}` : "";
  return h("div", { class: "offline", role: "status", title: others.map(({ path }) => path).join("\n") || null }, first &&
    h("p", {}, h("strong", {}, first.path), ` is offline: ${first.reason}${more}. Connect its drive, and its pictures come back by themselves.`));
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
}

const Shortcuts = ({ onClose }) =>
  h(Sheet, { label: "Keyboard shortcuts", onClose },
    h("dl", { class: "shortcuts" }, SHORTCUTS.map(([keys, meaning]) => [
      h("dt", {}, keys.split(" ").map((key) => h("kbd", {}, key))),
      h("dd", {}, meaning),
    ])));

function Content({ view, sheet, onClose }) {
  const { data, error, isCurrent } = useApi("library");
  useMemo(() => data && noteTaught(data), [data]);
  const library = data && { ...data, isCurrent };
  const parameters = new URLSearchParams(location.search);
  const visit = currentVisit();
  const followed = library && followRenames(parameters, library);
  useLayoutEffect(followUnsaved, []);
  useLayoutEffect(() => scrollTo(0, 0), [visit, view]);
  useLayoutEffect(() => {
    if (!followed) return;
    if (!store.toast) toast(followed.news);
    replaceAddress(followed.address);
  });
  if (!library) return error && failure("That did not work", error);
  return [
    !followed && h(VIEWS[view][0], { key: visit + location.search, library, parameters }),
    sheet && h(sheet, { library, parameters: view === "photos" ? parameters : new URLSearchParams(), onClose }),
  ];
}

function App() {
  useStore();
  const [sheet, setSheet] = useState();
  const opener = (component) => () => setSheet(() => component);
  const view = location.pathname.split("/").at(-1);
  useKeys({ "?": opener(Shortcuts) });
  useKeys({ "/": opener(Search), u: undo, "ctrl+z": undo }, true);
  return [
    h("header", { class: "masthead" },
      h("a", { class: "brand", href: "./", "aria-label": "tagger home" }, h("img", { src: "static/logo.svg", alt: "" }), h("span", {}, "tagger")),
      h("nav", { "aria-label": "Views" }, Object.entries(VIEWS).map(([path, [, name]]) => h("a", { href: `./${path}`, "aria-current": path === view ? "page" : null }, name))),
      h("div", { class: "tools" },
        h("button", { class: "search", "aria-label": "Search", onClick: opener(Search) }, icon("search"), h("span", { class: "wide-only" }, "Search")),
        // A phone has no U key, and a notice's own button soon fades.
        iconButton("undo", lastStep() ? `Take back: ${lastStep().text}` : "Nothing to take back", undo, { disabled: !lastStep() }),
        iconButton("keys", "Keyboard shortcuts", opener(Shortcuts), { class: "round wide-only" }),
        iconButton("theme", "Switch between light and dark", switchTheme))),
    h(OfflineNotice, { offline: store.offline }),
    // Nothing is loaded before the catalog's version is known, or a change in between would be missed.
    h("main", {}, store.revision > 0 && h(Content, { view, sheet, onClose: () => setSheet(null) })),
    !store.dialogs.length && h(Notices),
  ];
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
history.scrollRestoration = "manual";
document.addEventListener("click", ignoreSecondClick, { capture: true });
document.addEventListener("click", followLink);
addEventListener("popstate", () => update());
render(h(App), document.getElementById("app"));
followCatalog();
followDrives();
