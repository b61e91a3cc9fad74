// The selected shots, and the bar of things to do with them.

import { download, judge, toast } from "./edits.js";
import { titled } from "./format.js";
import { focusShot, focusedShot } from "./grid.js";
import { Picker, namedOptions } from "./picker.js";
import { update } from "./store.js";
import { TeachSheet } from "./teach.js";
import { useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { icon, iconButton, useKeys } from "./widgets.js";

const selections = new Map();

/** A selection belongs to its filters, so it outlasts a change of order and a visit to another view. */
export function selectionOf(parameters) {
  const filters = String(new URLSearchParams([...parameters].filter(([name]) => name !== "sort")));
  const shots = selections.get(filters) ?? selections.set(filters, new Map()).get(filters);
  const set = (changed, on) => {
    for (const shot of changed) shots[on ? "set" : "delete"](shot.id, shot);
    update();
  };
  return { shots, set };
}

export function SelectionBar({ selection, shots, library, action: filteredBy }) {
  const [action, onPick] = useState(filteredBy);
  const [teaching, setTeaching] = useState(false);
  const selected = [...selection.shots.values()];
  const clear = () => selection.set(selected, false);
  const teach = () => (selected.length ? setTeaching(true) : toast("Select some photos of the action first"));
  const decide = (verdict) => () => {
    const subject = selected.length ? action : filteredBy;
    const focused = focusedShot(shots);
    if (!selected.length && !focused) return toast("Select some shots first");
    if (!subject) return toast("Choose the action first: filter by it, or select shots and pick it below");
    if (selected.length) return judge(verdict, subject, selected, { onStored: clear });
    judge(verdict, subject, [focused]);
    focusShot(shots[shots.indexOf(focused) + 1]);
  };
  useKeys({ c: decide("confirm"), x: decide("reject"), t: teach, escape: clear });
  return selected.length > 0 && [
    h("div", { class: "selection", role: "toolbar", "aria-label": "Selection" },
      iconButton("cross", "Clear selection", clear),
      h("strong", { "aria-live": "polite" }, `${selected.length.toLocaleString()} selected`),
      h(Picker, { label: "Action to confirm or reject", options: namedOptions(library.actions), onPick }, h("span", {}, action ? titled(action) : "Action…")),
      iconButton("download", "Download", () => download(selected)),
      h("button", { class: "yes", onClick: decide("confirm") }, icon("check"), "Confirm"),
      h("button", { class: "no", onClick: decide("reject") }, icon("cross"), "Reject"),
      h("button", { class: "primary", onClick: teach }, icon("plus"), "Teach")),
    teaching && h(TeachSheet, { shots: selected, library, onTaught: clear, onClose: () => setTeaching(false) }),
  ];
}
