// The filter bar. The address is its only state, under the names of `tagger query`'s options.

import { navigate, photosAddress } from "./api.js";
import { h, icon, iconButton, openDialog } from "./dom.js";
import { spoken, titled } from "./format.js";

const FIELDS = {
  after: { label: "After", placeholder: "2024-07-14" },
  before: { label: "Before", placeholder: "2025" },
  people: { label: "People", placeholder: "2 or 3+" },
  kind: { label: "Kind", choices: () => ["photo", "video"] },
  object: { label: "Object", choices: ({ objects }) => objects },
  without: { label: "Without", choices: ({ actions }) => actions },
  keyword: { label: "Keyword", placeholder: "Emma" },
  rating: { label: "Rating", choices: () => ["1", "2", "3", "4", "5"] },
  camera: { label: "Camera", placeholder: "Nikon" },
  "min-score": { label: "Lowest score", placeholder: "0 to 1" },
  near: { label: "Near", placeholder: "52.52,13.40" },
  within: { label: "Within km", placeholder: "10" },
  in: { label: "In folder", placeholder: "~/Pictures/2024" },
};
const SORTS = { taken: "Newest first", score: "Best match first", path: "By path" };

export const actionOptions = (actions) => actions.map((name) => h("option", { value: name }, titled(name)));

function change(parameters, edit) {
  const edited = new URLSearchParams(parameters);
  edit(edited);
  navigate(photosAddress([...edited].filter(([, value]) => value)));
}

function chip(parameters, name, value) {
  const shown = FIELDS[name]?.choices ? spoken(value) : value;
  const text = { action: titled(value).replaceAll(",", " or "), like: "Like one shot" }[name] ?? `${FIELDS[name]?.label ?? name}: ${shown}`;
  const onclick = () => change(parameters, (edited) => {
    edited.delete(name, value);
    if (name === "like") edited.delete("person");
    if (name === "near") edited.delete("within");
  });
  return h("button", { class: "chip", "aria-label": `Remove filter ${text}`, onclick }, h("span", {}, text), icon("cross"));
}

function field(name, current, known) {
  const { label, placeholder, choices } = FIELDS[name];
  const control = choices
    ? h("select", { name }, h("option", { value: "" }, "–"), actionOptions([...new Set([...choices(known), current])].filter(Boolean)))
    : h("input", { name, placeholder, autocomplete: "off" });
  control.value = current;
  return h("label", {}, label, control);
}

function openFilters(parameters, known) {
  const onsubmit = (event) => change(parameters, (edited) => {
    for (const [name, value] of new FormData(event.target)) {
      if (value !== parameters.get(name)) edited.set(name, value.trim());
    }
  });
  const dialog = openDialog(
    { class: "sheet", "aria-label": "Filters" },
    h("header", {}, h("h2", {}, "Filters"), iconButton("cross", "Close", () => dialog.close())),
    h("form", { method: "dialog", onsubmit },
      h("div", { class: "fields" }, Object.keys(FIELDS).map((name) => field(name, parameters.get(name) ?? "", known))),
      h("footer", {}, h("button", { class: "primary" }, "Apply"))),
  );
}

export function filterBar(parameters, known, sort) {
  const addAction = (event) => change(parameters, (edited) => edited.append("action", event.target.value));
  const setSort = (event) => change(parameters, (edited) => edited.set("sort", event.target.value));
  return h(
    "div",
    { class: "filters", role: "search" },
    [...parameters].filter(([name]) => !["sort", "person"].includes(name)).map((entry) => chip(parameters, ...entry)),
    h("select", { "aria-label": "Filter by action", onchange: addAction },
      h("option", { value: "" }, parameters.has("action") ? "And…" : "Any action"), actionOptions(known.actions)),
    h("button", { onclick: () => openFilters(parameters, known) }, icon("filter"), "Filters"),
    h("select", { class: "sort", "aria-label": "Order", onchange: setSort },
      Object.entries(SORTS).map(([value, text]) => h("option", { value, selected: value === sort }, text))),
  );
}
