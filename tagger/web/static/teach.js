// The dialogs that teach a new action from the selected shots or a search, show its examples, and rename or remove it.

import { photosAddress, pictureAddress } from "./api.js";
import { removeExample, rename, teach, unteach } from "./edits.js";
import { PickedField } from "./filters.js";
import { counted, spoken } from "./format.js";
import { navigate } from "./navigation.js";
import { namedOptions } from "./picker.js";
import { store, useApi } from "./store.js";
import { useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { Picture, Sheet, iconButton } from "./widgets.js";

const MOST_SHOWN = 40;

/** It stays open, with the reason, if `send(fields)` fails. */
function FormSheet({ label, verb, busyVerb, send, onInput, onClose, children }) {
  const [{ busy, problem }, setState] = useState({});
  const onSubmit = (event) => {
    event.preventDefault();
    setState({ busy: true });
    send(Object.fromEntries(new FormData(event.target))).then(() => setState({}), (error) => setState({ problem: error.message }));
  };
  return h(Sheet, { label, onClose },
    h("form", { onSubmit, onInput },
      children,
      problem && h("p", { class: "problem", role: "alert" }, problem),
      h("footer", {}, h("button", { class: "primary", disabled: busy }, busy ? busyVerb : verb))));
}

const nameField = (defaultValue) =>
  h("label", { class: "field" }, "Name",
    h("input", { name: "action", defaultValue, required: true, autofocus: true, autocomplete: "off", placeholder: "milking a cow" }));

const whose = ({ taken, built_in }) => (built_in ? `“${spoken(taken)}” is built in.` : `You have taught “${spoken(taken)}” already.`);

export function TeachSheet({ shots, library, onTaught, onClose }) {
  const [counter, setCounter] = useState([]);
  // The server's answer, once it has said that an action has the name that was typed.
  const [taken, setTaken] = useState(null);
  const example = (shot) => {
    const isCounter = counter.includes(shot.id);
    const onClick = () => setCounter(isCounter ? counter.filter((id) => id !== shot.id) : [...counter, shot.id]);
    return h("button", { type: "button", "aria-pressed": isCounter, "aria-label": `${shot.name} is a counter-example`, onClick },
      h(Picture, { src: pictureAddress(shot, "tile") }), h("span", { class: "badge no" }, "Not this"));
  };
  const send = async ({ action, within }) => {
    const examples = shots.map(({ id }) => id).filter((id) => !counter.includes(id));
    const taught = await teach({ action, within: within || null, examples, counter_examples: counter, add: Boolean(taken) });
    if (taught.taken) return setTaken(taught);
    onTaught();
    navigate(photosAddress({ action: taught.action }));
  };
  return h(FormSheet, { label: "Teach a new action", verb: taken ? "Add to it" : "Teach", busyVerb: "Learning…", send, onInput: () => setTaken(null), onClose },
    h("div", { class: "examples" }, shots.slice(0, MOST_SHOWN).map(example)),
    h("p", { class: "hint" }, `${counted(shots.length, "shot")} selected. Click any that only looks like the action, to make it a counter-example.`),
    h("div", { class: "fields" },
      nameField(),
      h(PickedField, { label: "A kind of", name: "within", options: namedOptions(library.actions) })),
    taken && h("p", { role: "alert" }, `${whose(taken)} Add these photos to its examples, or type another name.`));
}

/** One click, unless the words will not do as a name. Then it asks for one. */
export function SaveSearchButton({ text }) {
  const [{ busy, problem }, setState] = useState({});
  const send = async ({ action }) => navigate(photosAddress({ action: (await teach({ action, text })).action }));
  const onClick = () => {
    setState({ busy: true });
    send({ action: text }).catch((error) => setState({ problem: error.message }));
  };
  return [
    h("button", { onClick, disabled: busy }, busy ? "Learning…" : "Save as action"),
    problem && h(FormSheet, { label: "Save as action", verb: "Save", busyVerb: "Learning…", send, onClose: () => setState({}) },
      h("p", {}, problem), nameField(text)),
  ];
}

function ExamplesSheet({ action, onClose }) {
  const { data, error } = useApi("examples", { action });
  const item = (example) =>
    h("div", { key: example.id, title: example.name },
      h(Picture, { loading: "lazy", alt: example.name, src: `media/${example.id}/example` }),
      !example.positive && h("span", { class: "badge no" }, "Not this"),
      iconButton("cross", `Take out ${example.name}`, () => removeExample(action, example), { disabled: store.pending.some((edit) => edit.example) }));
  const hint = data?.examples.length ? "Take out a wrong one, and the action is learnt again without it." : "It has none, and was learnt from its words.";
  return h(Sheet, { label: `Examples of “${spoken(action)}”`, onClose },
    h("div", { class: "examples" }, data?.examples.map(item)),
    h("p", { class: "hint" }, data ? `${hint} To add photos, select them, press Teach and give this name.` : error?.message));
}

export function ExamplesButton({ action }) {
  const [open, setOpen] = useState(false);
  return [h("button", { onClick: () => setOpen(true) }, "Examples"), open && h(ExamplesSheet, { action, onClose: () => setOpen(false) })];
}

export function RenameButton({ action }) {
  const [open, setOpen] = useState(false);
  const send = (fields) => rename(action, fields.action).then(() => setOpen(false));
  return [
    h("button", { onClick: () => setOpen(true) }, "Rename…"),
    open && h(FormSheet, { label: `Rename “${spoken(action)}”`, verb: "Rename", busyVerb: "Renaming…", send, onClose: () => setOpen(false) },
      nameField(spoken(action))),
  ];
}

export function RemoveButton({ action }) {
  const [open, setOpen] = useState(false);
  const send = () => unteach(action).then(() => navigate("./"));
  return [
    h("button", { onClick: () => setOpen(true) }, "Remove…"),
    open && h(FormSheet, { label: `Remove “${spoken(action)}”?`, verb: "Remove", busyVerb: "Removing…", send, onClose: () => setOpen(false) },
      h("p", {}, "Its examples and tags go, unless you undo this. Your verdicts on it are kept, and count again if you teach that name again. No photo is touched.")),
  ];
}
