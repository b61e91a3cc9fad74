// The panel beside an open shot: who does what, with a verdict on each, and the file's facts.

import { photosAddress } from "./api.js";
import { h, icon, iconButton } from "./dom.js";
import { actionOptions } from "./filters.js";
import { colourOf } from "./overlay.js";
import { judge } from "./verdicts.js";
import { clock, moment, percent, spoken, titled } from "./format.js";

const WORTH_LISTING = 0.1;
const MOST_LISTED = 4;

/** The tags of a file or a person, then what the user rejected, then the near misses. */
function actionRows(record, { tags, scores }, person) {
  const verdicts = new Map(record.verdicts.filter((verdict) => verdict.person === person).map(({ action, confirmed }) => [action, confirmed]));
  const tagged = tags.map(({ action }) => action);
  const likely = Object.keys(scores).filter((action) => scores[action] >= WORTH_LISTING).sort((a, b) => scores[b] - scores[a]);
  const whom = person == null ? "" : ` for person ${person + 1}`;

  const row = (action) => {
    const button = (verdict, symbol, pressed) =>
      iconButton(symbol, `${titled(verdict)} ${spoken(action)}${whom}`, () => judge(pressed ? "clear" : verdict, action, [record.id], person), {
        class: `round ${verdict === "confirm" ? "yes" : "no"}`,
        "aria-pressed": String(pressed),
      });
    const score = scores[action] ?? 0;
    return h(
      "li",
      { class: tagged.includes(action) ? "tagged" : verdicts.get(action) === false ? "rejected" : null, style: { "--score": percent(score) } },
      h("a", { href: photosAddress({ action }) }, titled(action)),
      h("span", { class: "score" }, percent(score)),
      button("confirm", "check", verdicts.get(action) === true),
      button("reject", "cross", verdicts.get(action) === false),
    );
  };
  const listed = [...new Set([...tagged, ...verdicts.keys(), ...likely.slice(0, MOST_LISTED)])];
  return listed.length ? h("ul", { class: "scores" }, listed.map(row)) : h("p", { class: "hint" }, "No action");
}

function addAction(record, actions, person) {
  const label = person == null ? "Add an action" : `Add an action for person ${person + 1}`;
  const onchange = (event) => judge("confirm", event.target.value, [record.id], person);
  return h("label", { class: "round picker", title: label }, icon("plus"),
    h("select", { "aria-label": label, onchange }, h("option", { value: "" }, "Add an action"), actionOptions(actions)));
}

function personSection(record, actions, stage, index) {
  const person = record.people[index];
  return h(
    "section",
    { style: { "--colour": colourOf(index) }, onpointerenter: () => stage.highlight(index), onpointerleave: () => stage.highlight(null) },
    h("header", {},
      h("h3", { class: "person" }, `Person ${index + 1}`),
      person.time != null && h("button", { class: "time", onclick: () => stage.seek(person.time) }, `at ${clock(person.time)}`),
      h("a", { class: "round", href: photosAddress({ like: record.id, person: index }), "aria-label": `More like person ${index + 1}`, title: "More like this person" }, icon("similar")),
      addAction(record, actions, index)),
    actionRows(record, person, index),
  );
}

function facts(record) {
  const place = record.latitude != null && `${record.latitude.toFixed(4)},${record.longitude.toFixed(4)}`;
  const objects = [...new Set(record.objects.map(({ name }) => name))];
  const rows = {
    Taken: record.taken && moment(record.taken),
    Camera: record.camera && h("a", { href: photosAddress({ camera: record.camera }) }, record.camera),
    Size: `${record.width} × ${record.height}${record.duration ? `, ${clock(record.duration)}` : ""}`,
    Place: place && h("a", { href: photosAddress({ near: place, within: 1 }) }, place.replace(",", ", ")),
    Objects: objects.length && objects.map((object, index) => [index && ", ", h("a", { href: photosAddress({ object }) }, spoken(object))]),
    File: record.path.split(/(?<=[\\/])/).map((part) => [part, h("wbr")]),
  };
  return h("dl", { class: "facts" }, Object.entries(rows).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]));
}

export function details(record, actions, stage) {
  const busy = (index) => index === 0 || record.people[index].tags.length || record.verdicts.some(({ person }) => person === index);
  const everyone = [...record.people.keys()];
  const others = everyone.filter((index) => !busy(index));
  const section = (index) => personSection(record, actions, stage, index);
  return [
    h("section", {}, h("header", {}, h("h3", {}, `In this ${record.kind}`), addAction(record, actions, null)), actionRows(record, record, null)),
    everyone.filter(busy).map(section),
    others.length && h("details", {}, h("summary", {}, `${others.length} more ${others.length === 1 ? "person" : "people"}`), others.map(section)),
    h("section", {}, facts(record)),
  ];
}
