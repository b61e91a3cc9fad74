// The photos view: filters over a grid, and the shot that is open over it.

import { addressOf, get, pictureAddress } from "./api.js";
import { FilterBar } from "./filters.js";
import { titled } from "./format.js";
import { Grid, focusShot } from "./grid.js";
import { emptyLibrary } from "./home.js";
import { currentVisit, navigate, usePlace } from "./navigation.js";
import { Remarks, total } from "./remarks.js";
import { awaitsNewName } from "./renames.js";
import { useResults } from "./results.js";
import { lineOf } from "./search.js";
import { SelectionBar, selection } from "./selection.js";
import { store, useLive } from "./store.js";
import { ExamplesButton, RemoveButton, RenameButton, SaveSearchButton } from "./teach.js";
import { useLayoutEffect, useRef } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { Viewer } from "./viewer.js";
import { Picture, emptyState, iconButton } from "./widgets.js";

const nothingMatches = (hints = []) =>
  emptyState("Nothing matches", h("p", {}, hints.join(" ") || "Remove a filter, or set a lower score under Filters."), h("a", { class: "button", href: "photos" }, "Show all photos"));

const onlyTheNearest = ({ foreign, hints }) =>
  h("div", { class: "nearest" },
    h("h2", {}, "Nothing matches. These are the nearest"),
    h("p", {}, [...hints, foreign && "If the words are not English, try English: other languages work only in part."].filter(Boolean).join(" ")));

function brokenFilters(error, parameters) {
  const lost = error.status === 404 && (parameters.has("like") ? "The shot to compare with has gone" : "The shot that led to this stack has gone");
  return emptyState(lost || "These filters do not work", h("p", { role: "alert" }, error.message), h("a", { class: "button", href: "photos" }, "Show all photos"));
}

/** A stack leads back to the list that it was opened from, at the same place, however it was sorted meanwhile. */
function useWayBack(isStack) {
  if (!isStack) sessionStorage.lastList = JSON.stringify({ address: `photos${location.search}`, visit: currentVisit() });
  return () => {
    const { address = "photos", visit } = JSON.parse(sessionStorage.lastList ?? "{}");
    navigate(address, { visit });
  };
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
  const isKept = ({ id }) => id === location.hash.slice(1) || store.judged.has(id) || selection.shots.has(id);
  const { data, error, shots: matches, loadMore } = useResults(parameters, openId, isKept);
  const showsNearest = matches?.length === 0 && data.nearest?.length > 0;
  const shots = showsNearest ? data.nearest : matches;
  // Counting may read every match, so it starts after the first shots have come.
  const counts = useLive(Boolean(data), async () => data && get("count", parameters)).data;
  useLayoutEffect(() => store.judged.clear(), []);
  usePlace(data);
  const leaveStack = useWayBack(parameters.has("stack"));
  const lastOpen = useRef();
  useLayoutEffect(() => {
    if (!openId && lastOpen.current) focusShot({ id: lastOpen.current });
    lastOpen.current = openId;
  }, [openId]);

  const wanted = data?.wanted ?? [];
  const action = wanted.length === 1 ? wanted[0] : null;
  // With no action filtered by, the keys judge one that the typed words spell.
  const judged = wanted.length ? wanted : (data?.spelt ?? []);
  const title = parameters.has("like") ? "More like this" : parameters.has("stack") ? "Stack" : lineOf(parameters) || (action ? titled(action) : parameters.get("text") || parameters.getAll("who").join(" and ") || "Photos");
  const phrase = parameters.get("text") || data?.reading?.phrase;
  document.title = `${title} · tagger`;
  // Filters that have stopped working, as when their example was deleted, must not show old results.
  const broken = error && (!data || [400, 404].includes(error.status)) && !awaitsNewName(error, parameters, library);
  if (!broken && shots?.length === 0 && !parameters.size) return emptyLibrary();
  const onOpen = ({ id }) => navigate(`#${id}`, { ...history.state, overGrid: true });
  return [
    h("div", { class: "heading" },
      parameters.has("stack") && iconButton("back", "Back to the list", leaveStack),
      data?.like && !broken && portrait(data.like),
      h("h1", {}, data || broken ? title : "\u00a0"),
      h("p", {}, data && !broken && (data.like ? `Person ${data.like.person + 1} in ${data.like.name}` : counts && total(counts))),
      phrase && !broken && h(SaveSearchButton, { text: phrase }),
      library.taught.includes(action) && [h(ExamplesButton, { action }), h(RenameButton, { key: action, action }), h(RemoveButton, { action })],
      library.sharpened.includes(action) && h(ExamplesButton, { action }),
      action && !broken && h("a", { class: "button", href: addressOf("review", { action }) }, "Review")),
    h(FilterBar, { parameters, library, sort: data?.sort, reading: data?.reading }),
    broken ? brokenFilters(error, parameters) : data && [
      counts && h(Remarks, { parameters, ...counts }),
      showsNearest && onlyTheNearest(data),
      shots.length ? h(Grid, { shots, wanted, byMonth: data.sort === "taken" && !showsNearest, selection, onOpen, onEnd: loadMore }) : nothingMatches(data.hints),
      h(SelectionBar, { shots, library, action, wanted: judged, actors: data.actors }),
      openId && h(Viewer, { id: openId, shots, loadMore, library, action, wanted: judged, actors: data.actors }),
    ],
  ];
}
