// Rows of tiles, one a shot, that keep each picture's shape.

import { pictureAddress } from "./api.js";
import { h, icon, put } from "./dom.js";
import { clock, month, spoken } from "./format.js";

const ratioOf = ({ width, height }) => Math.min(Math.max(width / height || 1, 0.5), 2.6);

export class Grid {
  element = h("div", { class: "grid" });
  shots = [];
  selected = new Set();
  #tiles = new Map();
  #anchor = null;
  #section = null;

  /** `wanted` holds the actions filtered by, each a list of alternatives. */
  constructor({ wanted, byMonth, onOpen, onSelect }) {
    Object.assign(this, { wanted, byMonth, onOpen, onSelect });
  }

  get focused() {
    return this.shots.find(({ id }) => this.#tiles.get(id).contains(document.activeElement));
  }

  add(shots) {
    for (const shot of shots.filter(({ id }) => !this.#tiles.has(id))) {
      const title = this.byMonth ? (shot.taken ? month(shot.taken) : "No date") : "";
      if (this.#section?.title !== title) {
        this.#section = { title, rows: h("div", { class: "rows" }) };
        this.element.append(h("section", {}, title && h("h2", {}, title), this.#section.rows));
      }
      this.shots.push(shot);
      this.#tiles.set(shot.id, this.#tile(shot));
      this.#section.rows.append(this.#tiles.get(shot.id));
      this.#mark(shot);
    }
  }

  /** A rejected shot stays in its place, dimmed, so that nothing moves under the pointer. */
  update(shots) {
    for (const shot of shots.filter(({ id }) => this.#tiles.has(id))) {
      this.#mark(Object.assign(this.shots.find(({ id }) => id === shot.id), shot));
    }
  }

  select(shots, on) {
    for (const { id } of shots) {
      this.selected[on ? "add" : "delete"](id);
      this.#tiles.get(id).querySelector("input").checked = on;
    }
    this.element.classList.toggle("selecting", this.selected.size > 0);
    this.onSelect();
  }

  toggle(shot, asRun = false) {
    const ends = [shot, (asRun && this.#anchor) || shot].map((end) => this.shots.indexOf(end));
    this.#anchor = shot;
    this.select(this.shots.slice(Math.min(...ends), Math.max(...ends) + 1), !this.selected.has(shot.id));
  }

  focus(shot) {
    if (shot) this.#tiles.get(shot.id)?.querySelector("a").focus();
  }

  step(by) {
    this.focus(this.shots[this.focused ? this.shots.indexOf(this.focused) + by : 0]);
  }

  /** Moves the focus to the nearest tile of the row above (-1) or below (1). */
  stepRow(by) {
    const start = this.focused;
    if (!start) return this.step(0);
    const box = (shot) => this.#tiles.get(shot.id).getBoundingClientRect();
    const from = box(start);
    const index = this.shots.indexOf(start);
    const ahead = by > 0 ? this.shots.slice(index, index + 40) : this.shots.slice(Math.max(index - 40, 0), index);
    const distance = (to) => 100 * Math.abs(to.top - from.top) + Math.abs(to.left + to.right - from.left - from.right);
    const others = ahead.filter((shot) => Math.abs(box(shot).top - from.top) > 1);
    this.focus(others.sort((a, b) => distance(box(a)) - distance(box(b)))[0]);
  }

  #tile(shot) {
    const onclick = (event) => {
      event.preventDefault();
      if (this.selected.size || event.shiftKey || event.ctrlKey || event.metaKey) this.toggle(shot, event.shiftKey);
      else this.onOpen(shot);
    };
    const onerror = (event) => event.target.replaceWith(h("span", { class: "unavailable" }, shot.name));
    return h(
      "div",
      { class: "tile", style: { "--ratio": ratioOf(shot) } },
      h("a", { href: `#${shot.id}`, onclick },
        h("img", { src: pictureAddress(shot, "tile"), alt: "", loading: "lazy", decoding: "async", onerror }),
        h("span", { class: "marks" })),
      h("input", { type: "checkbox", tabindex: -1, "aria-label": `Select ${shot.name}`, onclick: (event) => this.toggle(shot, event.shiftKey) }),
    );
  }

  #mark(shot) {
    const tile = this.#tiles.get(shot.id);
    const rejected = this.wanted.some((either) => either.every((action) => shot.rejected.includes(action)));
    const confirmed = shot.tags.some(({ action, source }) => source === "user" && this.wanted.flat().includes(action));
    const tags = shot.tags.map(({ action }) => spoken(action)).join(", ");
    const label = [shot.name, shot.kind === "video" && "video", tags, rejected && "rejected", confirmed && "confirmed"];
    tile.classList.toggle("rejected", rejected);
    tile.querySelector("a").setAttribute("aria-label", label.filter(Boolean).join(", "));
    put(
      tile.querySelector(".marks"),
      h("span", { class: "tags" }, tags),
      shot.kind === "video" && h("span", { class: "badge" }, icon("play"), clock(shot.duration ?? 0)),
      rejected && h("span", { class: "badge no" }, icon("cross"), "Rejected"),
      confirmed && h("span", { class: "badge yes" }, icon("check")),
    );
  }
}
