// The search box. Enter searches for what is typed, and below that it offers actions and people.

import { photosAddress } from "./api.js";
import { withLine } from "./filters.js";
import { navigate } from "./navigation.js";
import { PickerSheet, namedOptions } from "./picker.js";
import { useApi } from "./store.js";
import { h } from "./vendor/preact.js";

export const lineOf = (parameters) => parameters.getAll("search").join(" ");

export function Search({ library, parameters, onClose }) {
  const { people = [] } = useApi("people").data ?? {};
  const { files } = useApi("home").data ?? {};
  const kept = withLine(parameters, "");
  const hasFilters = [...kept.keys()].some((name) => name !== "sort");
  // What was typed to find an action or a person takes the place of the earlier search, and is no search itself.
  const choice = (filter, value) => {
    const edited = new URLSearchParams(kept);
    edited.set(filter, value);
    return { address: photosAddress(edited) };
  };
  const options = [
    ...people.map(({ name, files }) => ({ value: choice("who", name), label: name, group: "People", count: files })),
    ...namedOptions(library.actions).map((option) => ({ ...option, value: choice("action", option.value), count: files && (files[option.value] ?? 0) })),
  ];
  const typed = (line) => [
    { value: { line, address: photosAddress(withLine(parameters, line)) }, label: `Search for “${line}”${hasFilters ? " with the filters that are set" : ""}` },
    ...(hasFilters ? [{ value: { line, address: photosAddress({ search: line }) }, label: `Search the whole library for “${line}”` }] : []),
  ];
  const onPick = ({ line, address }) => {
    if (line) sessionStorage.lastSearch = line;
    navigate(address);
  };
  return h(PickerSheet, {
    label: "Search", placeholder: "Emma swimming in Italy last summer", note: "The numbers count files in the whole library",
    earlier: lineOf(parameters) || sessionStorage.lastSearch, options, typed, onPick, onClose,
  });
}
