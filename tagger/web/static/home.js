// The home view: tiles for the commonest actions and for named people, and an index of all actions that were found.

import { photosAddress, pictureAddress } from "./api.js";
import { counted, percent, titled } from "./format.js";
import { usePlace } from "./navigation.js";
import { People } from "./people.js";
import { useApi } from "./store.js";
import { h } from "./vendor/preact.js";
import { Picture, emptyState, failure, icon } from "./widgets.js";

const MOST_TILES = 11;

export const emptyLibrary = () =>
  emptyState("No photos yet",
    h("p", {}, "Point tagger at a folder, and its photos appear here. Your files are only read."),
    h("code", {}, "tagger scan ~/Pictures"));

function ActionTile({ name, taught }) {
  const { count, cover } = useApi("tile", { action: name }).data ?? {};
  return h("a", { class: "action-tile", href: photosAddress({ action: name }) },
    cover && h(Picture, { src: pictureAddress(cover, "cover"), style: { "object-position": cover.focus.map(percent).join(" ") } }),
    h("span", { class: "caption" }, h("strong", {}, titled(name)), h("span", {}, count != null && counted(count, "shot"))),
    taught && h("span", { class: "badge" }, "Taught"));
}

function Index({ actions, taught }) {
  const entry = (name) =>
    h("a", { key: name, href: photosAddress({ action: name }) }, titled(name), taught.includes(name) && h("span", { class: "badge" }, "Taught"));
  return h("section", { class: "all-actions", "aria-label": "A to Z" },
    h("h2", {}, "A to Z"),
    h("div", { class: "index" }, [...Map.groupBy(actions.toSorted(), (name) => titled(name)[0])].map(([letter, names]) =>
      h("div", { key: letter }, h("h3", {}, letter), names.map(entry)))));
}

function Total({ actions }) {
  const { data } = useApi("count");
  return h("p", {}, data && `${actions.length || "None"} found in ${counted(data.count, "shot")}`);
}

export function Home({ library: { taught } }) {
  const { data, error } = useApi("home");
  usePlace(data);
  document.title = "tagger";
  if (!data) return error && failure("That did not work", error);
  if (data.empty) return emptyLibrary();
  return [
    h("div", { class: "heading" }, h("h1", {}, "Actions"), h(Total, data)),
    h("div", { class: "action-tiles" },
      data.actions.slice(0, MOST_TILES).map((name) => h(ActionTile, { key: name, name, taught: taught.includes(name) })),
      h("a", { class: "action-tile invitation", href: "photos" },
        icon("plus"),
        h("strong", {}, "Teach a new action"),
        h("span", {}, "Search for it and save the search, or select photos of it and press Teach"))),
    h(People),
    data.actions.length > MOST_TILES && h(Index, { actions: data.actions, taught }),
  ];
}
