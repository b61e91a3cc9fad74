// Rows of tiles, one a shot, that keep each picture's shape, and moving among them by key.

import { photosAddress, pictureAddress } from "./api.js";
import { clock, month, spoken } from "./format.js";
import { elementOf, firstInSight, topOfSight } from "./navigation.js";
import { store } from "./store.js";
import { useLayoutEffect, useRef } from "./vendor/hooks.js";
import { Component, h } from "./vendor/preact.js";
import { Picture, icon, useKeys } from "./widgets.js";

// More tiles than two rows ever hold.
const NEARBY = 60;

const ratioOf = ({ width, height }) => Math.min(Math.max(width / height || 1, 0.5), 2.6);

const stackAddress = ({ id }) => photosAddress({ stack: id, sort: "quality" });

export const focusShot = (shot) => shot && elementOf(shot.id)?.querySelector("a").focus();

/** Keys must not act on a tile that has been scrolled out of sight. */
export function focusedShot(shots) {
  const tile = document.activeElement.closest(".tile");
  const { top, bottom } = tile?.getBoundingClientRect() ?? {};
  return bottom > topOfSight() && top < innerHeight ? shots.find(({ id }) => id === tile.dataset.id) : undefined;
}

export const showsPicture = ({ id }) => elementOf(id).querySelector("img")?.naturalWidth > 0;

/** A tile far down has no picture yet either, but will have. */
export const lacksPicture = ({ id }) => Boolean(elementOf(id).querySelector(".unavailable"));

/** Why a shot that stays on show no longer matches, if the catalog tells. */
function leftBecause({ absent, gone, rejected, tags }, wanted) {
  if (!absent) return null;
  if (gone) return "Deleted";
  if (!wanted.length || tags.some(({ action }) => wanted.includes(action))) return null;
  return rejected.length ? "Rejected" : "Not tagged";
}

/** The nearest tile of the row above (-1) or below (1). */
function inNextRow(shots, index, by) {
  const box = ({ id }) => elementOf(id).getBoundingClientRect();
  const from = box(shots[index]);
  const ahead = by > 0 ? shots.slice(index, index + NEARBY) : shots.slice(Math.max(index - NEARBY, 0), index);
  const distance = (to) => 100 * Math.abs(to.top - from.top) + Math.abs(to.left + to.right - from.left - from.right);
  const others = ahead.map((shot) => ({ shot, to: box(shot) })).filter(({ to }) => Math.abs(to.top - from.top) > 1);
  return others.sort((a, b) => distance(a.to) - distance(b.to))[0]?.shot;
}

class Tile extends Component {
  // There may be thousands, of which a key press changes one.
  shouldComponentUpdate(next) {
    return Object.keys(next).some((name) => next[name] !== this.props[name]);
  }

  render({ shot, selected, left, waiting, events }) {
    const tags = shot.tags.map(({ action }) => spoken(action)).join(", ");
    const denied = !left && shot.rejected.length > 0 && `Not ${shot.rejected.map(spoken).join(", ")}`;
    const label = [shot.name, shot.kind === "video" && "video", tags, (left || denied || "").toLowerCase(), shot.confirmed && "confirmed"];
    const fallback = h("span", { class: "unavailable" }, shot.name);
    return h("div", { class: left === "Rejected" ? "tile left rejected" : left ? "tile left" : "tile", "data-id": shot.id, style: { "--ratio": ratioOf(shot) } },
      h("a", { href: `#${shot.id}`, "aria-label": label.filter(Boolean).join(", "), onClick: (event) => events.current.click(shot, event) },
        h(Picture, { loading: "lazy", decoding: "async", src: pictureAddress(shot, "tile"), fallback }),
        h("span", { class: "marks" },
          h("span", { class: "tags" }, tags),
          shot.kind === "video" && h("span", { class: "badge" }, icon("play"), clock(shot.duration ?? 0)),
          waiting && h("span", { class: "badge" }, waiting),
          left && h("span", { class: left === "Rejected" ? "badge no" : "badge" }, icon("cross"), left),
          denied && h("span", { class: "badge no denied", title: denied }, h("span", {}, denied)),
          shot.confirmed && h("span", { class: "badge yes" }, icon("check")))),
      shot.stack > 1 && h("a", { class: "badge stack", href: stackAddress(shot), "aria-label": `Open the stack of ${shot.stack} shots` }, icon("similar"), shot.stack),
      h("input", { type: "checkbox", tabIndex: -1, checked: selected, "aria-label": `Select ${shot.name}`, onClick: (event) => events.current.toggle(shot, event.shiftKey) }));
  }
}

/** `wanted` holds the actions filtered by. `onEnd` is called when the last tile is nearly in sight. */
export function Grid({ shots, wanted, byMonth, selection, onOpen, onEnd }) {
  const [end, runStart, events] = [useRef(), useRef(), useRef()];
  const toggle = (shot, asRun) => {
    const place = shots.indexOf(shot);
    const start = asRun ? shots.findIndex(({ id }) => id === runStart.current) : -1;
    const ends = [place, start < 0 ? place : start];
    runStart.current = shot.id;
    selection.set(shots.slice(Math.min(...ends), Math.max(...ends) + 1), !selection.shots.has(shot.id));
  };
  const click = (shot, event) => {
    event.preventDefault();
    if (selection.shots.size || event.shiftKey || event.ctrlKey || event.metaKey) toggle(shot, event.shiftKey);
    else onOpen(shot);
  };
  events.current = { toggle, click };

  const move = (target) => () => {
    const index = shots.indexOf(focusedShot(shots));
    focusShot(index < 0 ? firstInSight()?.dataset : target(index));
  };
  useKeys({
    arrowleft: move((index) => shots[index - 1]),
    arrowright: move((index) => shots[index + 1]),
    arrowup: move((index) => inNextRow(shots, index, -1)),
    arrowdown: move((index) => inNextRow(shots, index, 1)),
    s: () => focusedShot(shots) && toggle(focusedShot(shots)),
    "ctrl+a": () => selection.set(shots, true),
  });
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && onEnd(), { rootMargin: "1200px" });
    observer.observe(end.current);
    return () => observer.disconnect();
  }, [onEnd]);

  const pending = new Set(store.pending.flatMap(({ ids = [] }) => ids));
  const unsaved = new Set(store.unsaved.flatMap(({ shots }) => shots.map(({ id }) => id)));
  const tile = (shot) => h(Tile, {
    key: shot.id, shot, events,
    selected: selection.shots.has(shot.id),
    waiting: pending.has(shot.id) ? "Storing…" : unsaved.has(shot.id) && "Not stored",
    left: leftBecause(shot, wanted),
  });
  const sections = Map.groupBy(shots, ({ taken, taken_precision }) => (byMonth && taken?.slice(0, taken_precision === "year" ? 4 : 7)) || "");
  return h("div", { class: selection.shots.size ? "grid selecting" : "grid" },
    [...sections].map(([key, members]) => h("section", { key },
      byMonth && h("h2", {}, key ? month(members[0]) : "No date"),
      h("div", { class: "rows" }, members.map(tile)))),
    h("div", { ref: end }));
}
