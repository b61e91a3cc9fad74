// The filter bar. The address is its only state, under the names of `tagger query`'s options.

import { photosAddress } from "./api.js";
import { spoken, titled } from "./format.js";
import { navigate } from "./navigation.js";
import { Picker, namedOptions } from "./picker.js";
import { useApi } from "./store.js";
import { useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { Sheet, icon } from "./widgets.js";

const FEW_CHOICES = 8;
const SORTS = { taken: "Newest first", score: "Best match first", quality: "Best quality first", path: "By path" };
// These mean nothing without the filter that they refine.
const REFINEMENTS = { like: "person", near: "within", who: "undecided" };

const folderName = (path) => path.split(/[\\/]/).at(-1) || path;

function change(parameters, edit) {
  const edited = new URLSearchParams(parameters);
  edit(edited);
  navigate(photosAddress(edited));
}

/** The same filters with another search, or none. What was shown of the earlier one's omissions ends with it. */
export function withLine(parameters, line) {
  const edited = new URLSearchParams(parameters);
  edited.delete("search");
  edited.delete("undecided");
  if (line) edited.append("search", line);
  // Alone, a lowest score would ask for any action.
  else if (parameters.has("search") && !["action", "without", "text"].some((name) => edited.has(name))) edited.delete("min-score");
  return edited;
}

/** One part of the search, as it was read. */
function partChip(parameters, { label, removed, literal }) {
  const text = label.replace(/^./u, (first) => first.toUpperCase());
  const button = (name, line, ...content) => h("button", { class: "chip", "aria-label": name, title: name, onClick: () => navigate(photosAddress(withLine(parameters, line))) }, content);
  return h("span", { class: "part" },
    button(`Remove filter ${text}`, removed, h("span", {}, text), icon("cross")),
    literal && button(`Only look in the picture: ${literal}`, literal, "“ ”"));
}

function chip(parameters, fields, [name, value]) {
  const { label = titled(name), choices, isSwitch } = fields.find((field) => field.name === name) ?? {};
  const shown = name === "in" ? folderName(value) : choices ? spoken(value) : value;
  const text = { action: titled(value).replaceAll(",", " or "), like: "Like one person", stack: "One stack", undecided: "Undecided" }[name] ?? (isSwitch ? label : `${label}: ${shown}`);
  const onClick = () => change(parameters, (edited) => {
    edited.delete(name, value);
    edited.delete(REFINEMENTS[name]);
  });
  return h("button", { class: "chip", "aria-label": `Remove filter ${text}`, title: name === "in" ? value : null, onClick }, h("span", {}, text), icon("cross"));
}

/** A form's field that is picked from a long list, or left empty. */
export function PickedField({ label, name, value: first = "", show = titled, options, columns }) {
  const [value, onPick] = useState(first);
  return h("div", { class: "field" }, label,
    h("input", { type: "hidden", name, value }),
    h(Picker, { label, options: [{ value: "", label: "None" }, ...options], columns, onPick }, h("span", {}, value ? show(value) : "–")));
}

function FilterSheet({ parameters, library, onClose }) {
  const { folders = [] } = useApi("folders").data ?? {};
  const onSubmit = (event) => {
    event.preventDefault();
    change(parameters, (edited) => {
      for (const [name, value] of new FormData(event.target)) {
        if (value !== parameters.get(name)) edited.set(name, value.trim());
      }
    });
  };
  const field = ({ name, label, example, choices, isSwitch }) => {
    const value = parameters.get(name) ?? "";
    if (name === "in") return h(PickedField, { label, name, value, options: folders.map((path) => ({ value: path, label: path })), show: folderName, columns: false });
    if (choices?.length > FEW_CHOICES) return h(PickedField, { label, name, value, options: namedOptions(choices) });
    const option = (choice) => h("option", { value: choice, defaultSelected: choice === value }, choice === "true" ? "Yes" : titled(choice) || "–");
    return h("label", { class: "field" }, label, choices || isSwitch
      ? h("select", { name }, [...new Set(["", ...(choices ?? ["true"]), value])].map(option))
      : h("input", { name, placeholder: example, autocomplete: "off", defaultValue: value }));
  };
  return h(Sheet, { label: "Filters", onClose },
    h("form", { onSubmit },
      h("div", { class: "fields" }, library.fields.map(field)),
      h("footer", {}, h("button", { class: "primary" }, "Apply"))));
}

export function FilterBar({ parameters, library, sort, reading }) {
  const [open, setOpen] = useState(false);
  const onPick = (action) => change(parameters, (edited) => edited.append("action", action));
  const onChange = ({ target }) => change(parameters, (edited) => edited.set("sort", target.value));
  return h("div", { class: "filters", role: "search" },
    reading?.parts.map((part) => partChip(parameters, part)),
    [...parameters].filter(([name]) => !["sort", "person", reading && "search"].includes(name)).map((entry) => chip(parameters, library.fields, entry)),
    h(Picker, { label: "Filter by action", options: namedOptions(library.actions), onPick }, parameters.has("action") ? "And…" : "Any action"),
    h("button", { onClick: () => setOpen(true) }, icon("filter"), "Filters"),
    sort && h("select", { class: "sort", "aria-label": "Order", value: sort, onChange },
      Object.entries(SORTS).map(([value, text]) => h("option", { value }, text))),
    open && h(FilterSheet, { parameters, library, onClose: () => setOpen(false) }));
}
