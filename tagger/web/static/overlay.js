// People, skeletons and objects over a picture. Positions are fractions of the upright picture.

import { spoken } from "./format.js";
import { spreadLabels } from "./labels.js";
import { useLayoutEffect, useRef } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

const COLOURS = ["#ffc14d", "#5fd4ff", "#ff8fb8", "#8ee88a", "#c7a6ff", "#ff9d66"];
const ROOM_FOR_LABEL = 0.08;

export const colourOf = (person) => COLOURS[person % COLOURS.length];

const share = (fraction) => `${fraction * 100}%`;
const placed = ([x1, y1, x2, y2]) => ({ left: share(x1), top: share(y1), width: share(x2 - x1), height: share(y2 - y1) });

/** Without the head, whose line would run across the face. */
const skeleton = ({ parts: { head, ...body } }, index, style) =>
  h("g", { style }, Object.values(body).map(({ line }) => {
    const [x1, y1, x2, y2] = line.map(share);
    return [h("line", { x1, y1, x2, y2 }), h("circle", { cx: x1, cy: y1, r: 3 }), h("circle", { cx: x2, cy: y2, r: 3 })];
  }));

const personBox = ({ box, tags, name }, index, style) =>
  h("div", { class: tags.length || name ? "box person" : "box person idle", style: { ...placed(box), ...style } },
    h("span", { class: box[1] > ROOM_FOR_LABEL ? "above" : null }, [name ?? index + 1, tags.map(({ action }) => spoken(action)).join(", ")].filter(Boolean).join(" · ")));

/** In a video, `time` picks the frame whose people and objects are drawn. All but `highlight` are dimmed. */
export function Overlay({ record: { people, objects }, time, highlight }) {
  const ref = useRef();
  // Those who do something keep their places first, and objects last.
  const spread = () => spreadLabels(ref.current, [".person:not(.idle)", ".idle", ".object"].flatMap((kind) => [...ref.current.querySelectorAll(`${kind} span`)]));
  useLayoutEffect(() => {
    const observer = new ResizeObserver(spread);
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, [people, time]);
  const present = (found) => found.time === time;
  const styleOf = (index) => ({ "--colour": colourOf(index), opacity: highlight == null || highlight === index ? 1 : 0.12 });
  const each = (draw) => people.map((person, index) => present(person) && draw(person, index, styleOf(index)));
  return h("div", { ref, class: "overlay", "aria-hidden": true },
    objects.filter(present).map(({ name, box }) => h("div", { class: "box object", style: placed(box) }, h("span", {}, spoken(name)))),
    h("svg", {}, each(skeleton)),
    each(personBox));
}
