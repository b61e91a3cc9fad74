// The panel beside an open shot: who does what, with a verdict on each, and the file's facts.

import { photosAddress } from "./api.js";
import { judge } from "./edits.js";
import { clock, moment, percent, spoken, titled } from "./format.js";
import { colourOf } from "./overlay.js";
import { Picker, namedOptions } from "./picker.js";
import { isFormerName } from "./renames.js";
import { useMemo } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { icon, iconButton } from "./widgets.js";

const WORTH_LISTING = 0.1;
const MOST_LISTED = 4;

/** A person's name, or else their number. */
export const called = ({ people }, index) => people[index].name ?? `person ${index + 1}`;

export const likeAddress = ({ id }, person) => photosAddress({ like: id, person });

/** The verdicts on an open shot. `person` is an index, or null for the whole shot. */
export function useVerdicts(id, record, fresh) {
  const { orders, sent } = useMemo(() => ({ orders: new Map(), sent: new Map() }), [id]);
  if (fresh) sent.clear();
  const stored = (action, person) => record.verdicts.find((it) => it.action === action && it.person === person)?.verdict;
  return {
    stored,
    /** A list that only grows at its end while the shot is open, so that a second press meets the same row. */
    inOrder: (name, items) => orders.set(name, [...new Set([...(orders.get(name) ?? []), ...items])]).get(name),
    /** A second press withdraws the verdict, even if it comes before the first is stored. */
    async press(verdict, action, person) {
      const row = `${action} ${person}`;
      const meant = (sent.get(row) ?? stored(action, person)) === verdict ? "clear" : verdict;
      sent.set(row, meant);
      if (!(await judge(meant, action, [record], { person }))) sent.delete(row);
    },
  };
}

/** The tags, then what the user judged, then the near misses, then the broader actions of all those. */
function listedActions(record, person, implies) {
  const { tags, scores } = record.people[person] ?? record;
  const judged = record.verdicts.filter((verdict) => verdict.person === person);
  const likely = Object.keys(scores).filter((action) => scores[action] >= WORTH_LISTING).sort((a, b) => scores[b] - scores[a]);
  const actions = [...[...tags, ...judged].map(({ action }) => action), ...likely.slice(0, MOST_LISTED)];
  return [...actions, ...actions.flatMap((action) => implies[action] ?? [])];
}

function actionRow({ record, library: { implies }, verdicts }, person, action) {
  const { tags, scores } = record.people[person] ?? record;
  const tag = tags.find((it) => it.action === action);
  const kinds = Object.keys(implies).filter((kind) => implies[kind] === action);
  const score = tag?.score ?? Math.max(...[action, ...kinds].map((name) => scores[name] ?? 0));
  const verdict = verdicts.stored(action, person);
  const button = (meaning, symbol, style) =>
    iconButton(symbol, `${titled(meaning)} ${spoken(action)}${person == null ? "" : ` for ${called(record, person)}`}`,
      () => verdicts.press(meaning, action, person), { class: `round ${style}`, "aria-pressed": verdict === meaning });
  return h("li", { key: action, class: tag ? "tagged" : verdict === "reject" ? "rejected" : null, style: { "--score": percent(score) } },
    h("a", { href: photosAddress({ action }) }, titled(action)),
    h("span", { class: "score" }, tag?.source === "user" ? "Confirmed" : percent(score)),
    button("confirm", "check", "yes"),
    button("reject", "cross", "no"));
}

function facts(record) {
  const link = (filters, text) => h("a", { href: photosAddress(filters) }, text);
  const list = (items) => items.length > 0 && items.map((item, index) => [index > 0 && ", ", item]);
  const place = record.latitude != null && `${record.latitude.toFixed(4)},${record.longitude.toFixed(4)}`;
  const rows = {
    Taken: record.taken && moment(record),
    "Also in it": list(record.names.filter((name) => !record.people.some((person) => person.name === name)).map((who) => link({ who }, who))),
    Description: record.description,
    Rating: record.rating < 0 ? "Rejected" : record.rating > 0 && link({ rating: record.rating }, "★".repeat(record.rating).padEnd(5, "☆")),
    Labels: list(record.labels.map((label) => link({ label }, label))),
    Keywords: list(record.keywords.map((keyword) => link({ keyword }, keyword))),
    Camera: record.camera && link({ camera: record.camera }, record.camera),
    Size: `${record.width} × ${record.height}${record.duration ? `, ${clock(record.duration)}` : ""}`,
    Place: record.place && link({ near: record.place }, record.place),
    Position: place && link({ near: place, within: 1 }, place.replace(",", ", ")),
    Objects: list([...new Set(record.objects.map(({ name }) => name))].map((object) => link({ object }, spoken(object)))),
    [record.copies.length > 1 ? "Files" : "File"]: record.copies.map((path) => h("p", {}, path.split(/(?<=[\\/])/).map((part) => [part, h("wbr")]))),
  };
  return h("dl", { class: "facts" }, Object.entries(rows).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]));
}

export function Details(props) {
  const { record, library, verdicts, onHighlight, onSeek } = props;
  const everyone = [...record.people.keys()];
  const isBusy = (index) => index === 0 || record.people[index].name || record.people[index].tags.length || record.verdicts.some(({ person }) => person === index);
  // Chosen once: a verdict must not move its person to another part of the panel.
  const busy = useMemo(() => everyone.filter(isBusy), [everyone.length]);
  const others = everyone.filter((index) => !busy.includes(index));

  const rows = (person) => {
    // The shot lists its people's actions from the start, or confirming one would push their rows down.
    const subjects = person == null ? [null, ...busy] : [person];
    const listed = verdicts.inOrder(person, subjects.flatMap((subject) => listedActions(record, subject, library.implies)))
      .filter((action) => !isFormerName(action, library));
    return listed.length ? h("ul", { class: "scores" }, listed.map((action) => actionRow(props, person, action))) : h("p", { class: "hint" }, "No action");
  };
  const adder = (person) => h(Picker, {
    class: "round", label: person == null ? "Add an action" : `Add an action for ${called(record, person)}`,
    options: namedOptions(library.actions), onPick: (action) => judge("confirm", action, [record], { person }),
  }, icon("plus"));
  const section = (index) => {
    const { name, time, comparable } = record.people[index];
    return h("section", { key: index, style: { "--colour": colourOf(index) }, onPointerEnter: () => onHighlight(index), onPointerLeave: () => onHighlight(null) },
      h("header", {},
        h("h3", { class: "person" }, name ? h("a", { href: photosAddress({ who: name }) }, name) : `Person ${index + 1}`),
        time != null && h("button", { class: "time", onClick: () => onSeek(time) }, `at ${clock(time)}`),
        comparable && h("a", { class: "round", href: likeAddress(record, index), "aria-label": `More like ${called(record, index)}`, title: "More like this person" }, icon("similar")),
        adder(index)),
      rows(index));
  };
  return [
    h("section", {}, h("header", {}, h("h3", {}, `In this ${record.kind}`), adder(null)), rows(null)),
    busy.map(section),
    others.length > 0 && h("details", {}, h("summary", {}, `${others.length} more ${others.length === 1 ? "person" : "people"}`), others.map(section)),
    h("section", {}, facts(record)),
  ];
}
