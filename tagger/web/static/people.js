// The home view's tiles of named people, with what each does most.

import { photosAddress, pictureAddress } from "./api.js";
import { counted, percent, titled } from "./format.js";
import { useApi } from "./store.js";
import { useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { Picture } from "./widgets.js";

const FIRST_TILES = 10;

function PersonTile({ name }) {
  const { count, cover, actions = [] } = useApi("person", { name }).data ?? {};
  const focus = cover?.focus.map(percent).join(" ");
  const style = cover && { "object-position": focus, "transform-origin": focus, transform: `scale(${cover.zoom})` };
  return h("div", { class: "person-tile", role: "group", "aria-label": name },
    h("a", { class: "action-tile", href: photosAddress({ who: name }) },
      cover && h(Picture, { src: pictureAddress(cover, "cover"), style }),
      h("span", { class: "caption" }, h("strong", {}, name), h("span", {}, count != null && counted(count, "shot")))),
    h("p", {}, actions.map((action) => h("a", { key: action, href: photosAddress({ who: name, action }) }, titled(action)))));
}

export function People() {
  const names = useApi("people").data?.people.map(({ name }) => name) ?? [];
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? names : names.slice(0, FIRST_TILES);
  return names.length > 0 && h("section", { class: "people", "aria-label": "People" },
    h("h2", {}, "People"),
    h("div", { class: "action-tiles" }, shown.map((name) => h(PersonTile, { key: name, name }))),
    shown.length < names.length && h("button", { onClick: () => setShowsAll(true) }, `Show all ${names.length}`));
}
