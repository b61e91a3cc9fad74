// People, skeletons and objects over a picture. Positions are fractions of the upright picture.

import { h, svg } from "./dom.js";
import { spoken } from "./format.js";

const COLOURS = ["#ffc14d", "#5fd4ff", "#ff8fb8", "#8ee88a", "#c7a6ff", "#ff9d66"];
const ROOM_FOR_LABEL = 0.08;

export const colourOf = (person) => COLOURS[person % COLOURS.length];

const share = (fraction) => `${fraction * 100}%`;
const placed = ([x1, y1, x2, y2]) => ({ left: share(x1), top: share(y1), width: share(x2 - x1), height: share(y2 - y1) });

/** Without the head, whose line would run across the face. */
function skeleton({ parts: { head, ...body } }, index) {
  const bones = Object.values(body).flatMap(({ line }) => {
    const [x1, y1, x2, y2] = line.map(share);
    return [svg("line", { x1, y1, x2, y2 }), svg("circle", { cx: x1, cy: y1, r: 3 }), svg("circle", { cx: x2, cy: y2, r: 3 })];
  });
  return svg("g", { "data-person": index, style: { "--colour": colourOf(index) } }, bones);
}

function personBox({ box, tags }, index) {
  return h(
    "div",
    { class: tags.length ? "box person" : "box person idle", "data-person": index, style: { ...placed(box), "--colour": colourOf(index) } },
    h("span", { class: box[1] > ROOM_FOR_LABEL && "above" }, [index + 1, tags.map(({ action }) => spoken(action)).join(", ")].filter(Boolean).join(" · ")),
  );
}

/** In a video, `time` picks the frame whose people and objects are drawn. */
export function overlay({ people, objects }, time) {
  const present = (found) => (found.time ?? null) === time;
  const each = (draw) => people.map((person, index) => present(person) && draw(person, index));
  return h(
    "div",
    { class: "overlay", "aria-hidden": "true" },
    objects.filter(present).map(({ name, box }) => h("div", { class: "box object", style: placed(box) }, h("span", {}, spoken(name)))),
    svg("svg", {}, each(skeleton)),
    each(personBox),
  );
}
