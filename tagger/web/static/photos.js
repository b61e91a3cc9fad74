// The photos view: filters over a grid, and the shot that is open over it.

import { addressOf, pictureAddress } from "./api.js";
import { FilterBar } from "./filters.js";
import { counted, titled } from "./format.js";
import { Grid, focusShot } from "./grid.js";
import { emptyLibrary } from "./home.js";
import { navigate, usePlace } from "./navigation.js";
import { useResults } from "./results.js";
import { SelectionBar, selectionOf } from "./selection.js";
import { store, useApi } from "./store.js";
import { RemoveButton, RenameButton, SaveSearchButton } from "./teach.js";
import { useLayoutEffect, useRef } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { Viewer } from "./viewer.js";
import { Picture, emptyState, failure } from "./widgets.js";

const nothingMatches = (hints = []) =>
  emptyState("Nothing matches", h("p", {}, hints.join(" ") || "Remove a filter, or set a lower score under Filters."), h("a", { class: "button", href: "photos" }, "Show all photos"));

function Total({ parameters }) {
  const { count, undated } = useApi("count", parameters).data ?? {};
  return count != null && `${counted(count, "shot")}${undated ? `, leaving out ${undated.toLocaleString()} with no date` : ""}`;
}

/** The person whom "More like this" compares with, cut out of their picture. */
function portrait(like) {
  const [x1, y1, x2, y2] = like.box;
  const [width, height] = [x2 - x1, y2 - y1];
  const style = { width: `${100 / width}%`, left: `${(-100 * x1) / width}%`, top: `${(-100 * y1) / height}%` };
  return h("span", { class: "portrait", style: { "aspect-ratio": `${width * like.width} / ${height * like.height}` } },
    h(Picture, { src: pictureAddress(like, "cover"), alt: `Person ${like.person + 1} in ${like.name}`, style }));
}

export function Photos({ parameters, library }) {
  const openId = location.hash.slice(1);
  const selection = selectionOf(parameters);
  const isKept = ({ id }) => id === location.hash.slice(1) || store.rejected.has(id) || selection.shots.has(id);
  const { data, error, shots, loadMore } = useResults(parameters, openId, isKept);
  useLayoutEffect(() => store.rejected.clear(), []);
  usePlace(data);
  const lastOpen = useRef();
  useLayoutEffect(() => {
    if (!openId && lastOpen.current) focusShot({ id: lastOpen.current });
    lastOpen.current = openId;
  }, [openId]);

  const wanted = data?.wanted ?? [];
  const action = wanted.length === 1 ? wanted[0] : null;
  const title = parameters.has("like") ? "More like this" : parameters.has("stack") ? "Stack" : action ? titled(action) : parameters.get("text") || "Photos";
  document.title = `${title} · tagger`;
  // Filters that have stopped working, as when their action was removed, must not show old results.
  const broken = error && (!data || error.status === 400);
  if (!broken && shots?.length === 0 && !parameters.size) return emptyLibrary();
  const onOpen = ({ id }) => navigate(`#${id}`, { ...history.state, overGrid: true });
  return [
    h("div", { class: "heading" },
      data?.like && portrait(data.like),
      h("h1", {}, data || error ? title : "\u00a0"),
      // Counting may read every match, so it starts after the first shots have come.
      h("p", {}, data && !broken && (data.like ? `Person ${data.like.person + 1} in ${data.like.name}` : h(Total, { parameters }))),
      parameters.get("text") && !broken && h(SaveSearchButton, { text: parameters.get("text") }),
      library.taught.includes(action) && [h(RenameButton, { key: action, action }), h(RemoveButton, { action })],
      action && !broken && h("a", { class: "button", href: addressOf("review", { action }) }, "Review")),
    h(FilterBar, { parameters, library, sort: data?.sort }),
    broken ? failure("These filters do not work", error) : data && [
      shots.length ? h(Grid, { shots, wanted, byMonth: data.sort === "taken", selection, onOpen, onEnd: loadMore }) : nothingMatches(data.hints),
      h(SelectionBar, { selection, shots, library, action, wanted }),
      openId && h(Viewer, { id: openId, shots, loadMore, library, action, wanted }),
    ],
  ];
}
