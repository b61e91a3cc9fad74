// Choosing from a long list, such as the actions or the folders, by typing or by eye.

import { titled } from "./format.js";
import { useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { Sheet } from "./widgets.js";

const MOST_SHOWN = 400;

/** An option has a `value` and a `label`. Its `group` heads it while nothing is typed, and its `count` stands beside it. */
export const namedOptions = (names) => names.map((value) => ({ value, label: titled(value), group: titled(value)[0] }));

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replaceAll("_", " ").toLowerCase().trim();

/** First those that start with the text, then those with a word that does, then those that hold it anywhere. */
function matching(options, text) {
  const typed = folded(text);
  const rank = ({ label }) => {
    const name = folded(label);
    const words = name.split(/[\s/\\-]+/);
    const parts = typed.split(/\s+/);
    return [name.startsWith(typed), parts.every((part) => words.some((word) => word.startsWith(part))), name.includes(typed)].indexOf(true);
  };
  const ranks = Map.groupBy(options, rank);
  return [0, 1, 2].flatMap((place) => ranks.get(place) ?? []);
}

/**
 * `typed` makes the first options out of whatever was typed. `start` is the beginning of the text.
 * `earlier` is a whole one: it is selected, and hides no option until it is edited.
 */
export function PickerSheet({ label, options, typed, start = "", earlier = "", placeholder = "Type to find", note, columns = true, onPick, onClose }) {
  const [edited, setText] = useState(start || null);
  const text = edited ?? earlier;
  const [index, setIndex] = useState(text ? 0 : -1);
  const listed = edited?.trim() ? matching(options, edited) : options;
  const leading = typed && text.trim() ? typed(text.trim()) : [];
  const found = [...leading, ...listed];
  const input = useRef();
  useLayoutEffect(() => void (earlier && input.current.select()), []);
  const shown = found.slice(0, MOST_SHOWN);
  const pick = (option) => (onClose(), onPick(option.value));
  const onKeyDown = (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) setIndex(Math.max(0, Math.min(index + by, shown.length - 1)));
    else if (event.key !== "Enter") return;
    else if (shown[index]) pick(shown[index]);
    event.preventDefault();
  };
  const onInput = ({ target }) => (setText(target.value), setIndex(target.value.trim() ? 0 : -1));
  useLayoutEffect(() => void document.getElementById(`option-${index}`)?.scrollIntoView({ block: "nearest" }), [index, text]);

  const item = (option, place = shown.indexOf(option)) =>
    h("div", { key: place, id: `option-${place}`, role: "option", "aria-selected": place === index, onClick: () => pick(option) },
      option.label, option.count != null && h("small", {}, option.count.toLocaleString()));
  const groups = Map.groupBy(shown.slice(leading.length), ({ group }) => (listed === options && group) || "");
  return h(Sheet, { label, onClose, wide: true },
    h("input", {
      role: "combobox", "aria-label": "Type to find", "aria-controls": "options", "aria-expanded": true, "aria-activedescendant": `option-${index}`,
      ref: input, placeholder, autofocus: true, autocomplete: "off", value: text, onInput, onKeyDown,
    }),
    h("div", { class: "options" },
      h("div", { id: "options", role: "listbox" },
        leading.map((option) => item(option)),
        h("div", { class: columns && listed === options ? "index" : null },
          [...groups].map(([name, members]) => h("div", { role: "group" }, name && h("h3", { "aria-hidden": true }, name), members.map((option) => item(option)))))),
      note && listed.length > 0 && h("p", { class: "hint" }, note),
      !found.length && h("p", { class: "hint" }, "Nothing of that name"),
      found.length > shown.length && h("p", { class: "hint" }, "Type to find the others")));
}

/** A button that opens the list. A letter typed on it starts the search. */
export function Picker({ children, class: style = "select", onPick, ...list }) {
  const [start, setStart] = useState(null);
  const onKeyDown = (event) => {
    if (!/^\p{L}$/u.test(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    setStart(event.key);
  };
  const onClose = () => setStart(null);
  // Closing gives the focus back to the button, where C and X would start a search.
  const picked = (value) => (onPick(value), queueMicrotask(() => document.activeElement.closest("form") || document.activeElement.blur()));
  return [
    h("button", { type: "button", class: style, "aria-label": list.label, title: list.label, "aria-haspopup": "listbox", onClick: () => setStart(""), onKeyDown }, children),
    start != null && h(PickerSheet, { ...list, start, onPick: picked, onClose }),
  ];
}
