// The dialog that teaches a new action from the selected shots.

import { navigate, photosAddress, pictureAddress, post } from "./api.js";
import { h, iconButton, openDialog, put } from "./dom.js";
import { actionOptions } from "./filters.js";
import { toast } from "./verdicts.js";
import { counted, spoken } from "./format.js";

const MOST_SHOWN = 40;

export function openTeaching(shots, actions) {
  if (!shots.length) return toast("Select 5 to 20 photos of the action first");
  const counter = new Set();
  const problem = h("p", { class: "problem", role: "alert" });
  const submit = h("button", { class: "primary" }, "Teach");

  const example = (shot) => {
    const onclick = ({ currentTarget }) => {
      if (!counter.delete(shot.id)) counter.add(shot.id);
      currentTarget.ariaPressed = counter.has(shot.id);
    };
    return h("button", { type: "button", "aria-pressed": "false", "aria-label": `${shot.name} is a counter-example`, onclick },
      h("img", { src: pictureAddress(shot, "tile"), alt: "" }), h("span", { class: "badge no" }, "Not this"));
  };

  const onsubmit = async (event) => {
    event.preventDefault();
    const { action, within } = Object.fromEntries(new FormData(event.target));
    const examples = shots.map(({ id }) => id).filter((id) => !counter.has(id));
    put(submit, "Learning…").disabled = true;
    try {
      const lesson = await post("teach", { action, within: within || null, examples, counter_examples: [...counter] });
      dialog.close();
      navigate(photosAddress({ action: lesson.action }));
      const left = lesson.left_out.length ? ` Left out: ${lesson.left_out.join("; ")}` : "";
      toast(`Learnt “${spoken(lesson.action)}”. Confirm or reject its shots to sharpen it.${left}`);
    } catch (error) {
      put(problem, error.message);
      put(submit, "Teach").disabled = false;
    }
  };

  const dialog = openDialog(
    { class: "sheet", "aria-label": "Teach a new action" },
    h("header", {}, h("h2", {}, "Teach a new action"), iconButton("cross", "Close", () => dialog.close())),
    h("form", { onsubmit },
      h("div", { class: "examples" }, shots.slice(0, MOST_SHOWN).map(example)),
      h("p", { class: "hint" }, `${counted(shots.length, "shot")} selected. Click any that only looks like the action, to make it a counter-example.`),
      h("div", { class: "fields" },
        h("label", {}, "Name", h("input", { name: "action", required: true, autofocus: true, autocomplete: "off", placeholder: "bowling" })),
        h("label", {}, "A kind of", h("select", { name: "within" }, h("option", { value: "" }, "–"), actionOptions(actions)))),
      problem,
      h("footer", {}, submit)),
  );
}
