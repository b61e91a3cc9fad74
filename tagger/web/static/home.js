// The home view: a tile for each action found in the library.

import { get, photosAddress, pictureAddress } from "./api.js";
import { emptyState, h, icon, put } from "./dom.js";
import { counted, percent, titled } from "./format.js";

export const emptyLibrary = () =>
  emptyState(
    "No photos yet",
    h("p", {}, "Point tagger at a folder, then reload this page. Your files are only read."),
    h("code", {}, "tagger scan ~/Pictures"),
  );

const coverImage = (cover) =>
  h("img", {
    src: pictureAddress(cover, "cover"),
    alt: "",
    style: { "object-position": cover.focus.map(percent).join(" ") },
    onerror: (event) => event.target.remove(),
  });

/** It asks for its count and cover when it comes into sight. */
function actionTile({ name, taught }, signal) {
  const shots = h("span");
  const tile = h("a", { class: "action-tile", href: photosAddress({ action: name }) },
    h("span", { class: "caption" }, h("strong", {}, titled(name)), shots),
    taught && h("span", { class: "badge" }, "Taught"));
  const sight = new IntersectionObserver(async (entries) => {
    if (!entries.at(-1).isIntersecting) return;
    sight.disconnect();
    const { count, cover } = await get("tile", { action: name }, signal);
    put(shots, counted(count, "shot"));
    if (cover) tile.prepend(coverImage(cover));
  }, { rootMargin: "300px" });
  sight.observe(tile);
  return tile;
}

export async function showHome({ main, signal }) {
  document.title = "tagger";
  const { empty, actions } = await get("home", {}, signal);
  if (empty) return put(main, emptyLibrary());
  const summary = h("p");
  put(
    main,
    h("div", { class: "heading" }, h("h1", {}, "Actions"), summary),
    h("div", { class: "action-tiles" },
      actions.map((action) => actionTile(action, signal)),
      h("a", { class: "action-tile invitation", href: "photos" },
        icon("plus"),
        h("strong", {}, "Teach a new action"),
        h("span", {}, "Select 5 to 20 photos of it, then press Teach"))),
  );
  const { count } = await get("count", {}, signal);
  put(summary, `${actions.length || "None"} found in ${counted(count, "shot")}`);
}
