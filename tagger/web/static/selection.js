// The selected shots, and the bar of things to do with them.

import { pictureAddress } from "./api.js";
import { download, judge } from "./edits.js";
import { counted, spoken, titled } from "./format.js";
import { focusShot, focusedShot, lacksPicture, showsPicture } from "./grid.js";
import { Picker, namedOptions } from "./picker.js";
import { store, toast, update } from "./store.js";
import { TeachSheet } from "./teach.js";
import { useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { Picture, Sheet, icon, iconButton, useKeys } from "./widgets.js";

const MOST_KEPT = 20_000;

/** The tab has one. It outlasts a change of filters, a visit to a stack or another view, and a reload. */
export const selection = {
  shots: new Map(JSON.parse(sessionStorage.selection ?? "[]").map((shot) => [shot.id, shot])),
  set(changed, on) {
    for (const { id, file, name, poster } of changed) this.shots[on ? "set" : "delete"](id, { id, file, name, poster });
    update();
  },
};
addEventListener("pagehide", () => (sessionStorage.selection = JSON.stringify([...selection.shots.values()].slice(0, MOST_KEPT))));

/** All that are selected, those of other views first. With `verb`, it asks before they are judged. */
function SelectionSheet({ label, listed: first, verb, onAgree, onClose }) {
  const [listed] = useState(first);
  const item = (shot) => {
    const isOut = !selection.shots.has(shot.id);
    return h("button", { key: shot.id, type: "button", title: shot.name, "aria-pressed": isOut, "aria-label": `Leave out ${shot.name}`, onClick: () => selection.set([shot], isOut) },
      h(Picture, { loading: "lazy", src: pictureAddress(shot, "tile") }), h("span", { class: "badge" }, "Left out"));
  };
  return h(Sheet, { label, onClose },
    h("form", { onSubmit: (event) => (event.preventDefault(), onClose(), onAgree?.()) },
      h("div", { class: "examples" }, listed.map(item)),
      h("p", { class: "hint" }, "Click a shot to leave it out."),
      h("footer", {}, h("button", { class: "primary", autofocus: true }, verb ?? "Done"))));
}

/** `actors` are the names of those who must do the `wanted` actions. */
export function SelectionBar({ shots, library, action: filteredBy, wanted, actors }) {
  const [action, onPick] = useState(filteredBy);
  const [sheet, setSheet] = useState(null);
  const selected = [...selection.shots.values()];
  const shown = new Set(shots.map(({ id }) => id));
  const { here = [], elsewhere = [] } = Object.groupBy(selected, ({ id }) => (shown.has(id) ? "here" : "elsewhere"));
  const clear = () => selection.set(selected, false);
  const teach = () => (selected.length ? setSheet("teach") : toast("Select some photos of the action first"));
  const judgeSelected = (verdict) => selected.length && judge(verdict, action, selected, { onStored: clear });
  /** Why some of the selected shots cannot be seen, if that is so. */
  const unseen = () => {
    const counts = { "from other views": elsewhere.length, "with no picture": here.filter(lacksPicture).length };
    return Object.entries(counts).filter(([, count]) => count).map(([why, count]) => `, ${count.toLocaleString()} of them ${why}`).join("");
  };
  const decide = (verdict) => () => {
    const focused = focusedShot(shots);
    if (!selected.length && !focused) return toast("Select some shots first");
    if (!(selected.length ? action : filteredBy)) return toast("Choose the action first: filter by it, or select shots and pick it below");
    // That it is not this person who does it says nothing of the others in the shot.
    if (actors && verdict === "reject" && (!selected.length || wanted.includes(action))) return toast("Not stored: open the shot to reject it for this person, or remove the name to reject it for everyone");
    if (selected.length && store.pending.some(({ given }) => given?.onStored)) return; // They are being judged.
    if (selected.length) return unseen() ? setSheet(verdict) : judgeSelected(verdict);
    if (!showsPicture(focused)) return toast("Not stored: the picture is not on the screen");
    judge(verdict, filteredBy, [focused]);
    focusShot(shots[shots.indexOf(focused) + 1]);
  };
  useKeys({ c: decide("confirm"), x: decide("reject"), t: teach, escape: clear });

  const onClose = () => setSheet(null);
  const list = { listed: [...elsewhere, ...here], onClose };
  const asking = (verdict) => () => h(SelectionSheet, {
    ...list, verb: titled(verdict), onAgree: () => judgeSelected(verdict),
    label: `${titled(verdict)} “${spoken(action)}” for ${counted(selected.length, "shot")}${unseen()}?`,
  });
  const sheets = {
    teach: () => h(TeachSheet, { shots: selected, library, onTaught: clear, onClose }),
    list: () => h(SelectionSheet, { ...list, label: `${counted(selected.length, "shot")} selected` }),
    confirm: asking("confirm"),
    reject: asking("reject"),
  };
  return [
    selected.length > 0 && h("div", { class: "selection", role: "toolbar", "aria-label": "Selection" },
      iconButton("cross", "Clear selection", clear),
      h("button", { class: "tally", title: "Show the selection", "aria-live": "polite", onClick: () => setSheet("list") },
        h("strong", {}, `${selected.length.toLocaleString()} selected`),
        elsewhere.length > 0 && h("small", {}, `${elsewhere.length.toLocaleString()} not in this view`)),
      h(Picker, { label: "Action to confirm or reject", options: namedOptions(library.actions), onPick }, h("span", {}, action ? titled(action) : "Action…")),
      iconButton("download", "Download", () => download(selected)),
      h("button", { class: "yes", onClick: decide("confirm") }, icon("check"), "Confirm"),
      h("button", { class: "no", onClick: decide("reject") }, icon("cross"), "Reject"),
      h("button", { class: "primary", onClick: teach }, icon("plus"), "Teach")),
    sheets[sheet]?.(),
  ];
}
