// The photos view: filters over a grid that loads as it scrolls, and what a selection can do.

import { get } from "./api.js";
import { emptyState, h, icon, iconButton, onKeys, put } from "./dom.js";
import { actionOptions, filterBar } from "./filters.js";
import { Grid } from "./grid.js";
import { emptyLibrary } from "./home.js";
import { openTeaching } from "./teach.js";
import { judge, onVerdict, toast } from "./verdicts.js";
import { attachViewer } from "./viewer.js";
import { counted, titled } from "./format.js";

const FIRST_TILES = 20;

function selectionBar(grid, actions, action) {
  const count = h("strong", { "aria-live": "polite" });
  const choice = h("select", { "aria-label": "Action to confirm or reject", onchange: () => choice.blur() }, h("option", { value: "" }, "Action…"), actionOptions(actions));
  choice.value = action ?? "";
  const clear = () => grid.select(grid.shots, false);
  const teach = () => openTeaching(grid.shots.filter(({ id }) => grid.selected.has(id)), actions);
  const decide = async (verdict) => {
    const files = grid.selected.size ? [...grid.selected] : [grid.focused?.id].filter(Boolean);
    if (!files.length) return toast("Select some shots first");
    if (!choice.value) return toast("Choose the action first: filter by it, or select shots and pick it below");
    if (!grid.selected.size) grid.step(1);
    else clear();
    await judge(verdict, choice.value, files);
  };
  const element = h(
    "div",
    { class: "selection", role: "toolbar", "aria-label": "Selection", hidden: true },
    iconButton("cross", "Clear selection", clear),
    count,
    choice,
    h("button", { class: "yes", onclick: () => decide("confirm") }, icon("check"), "Confirm"),
    h("button", { class: "no", onclick: () => decide("reject") }, icon("cross"), "Reject"),
    h("button", { class: "primary", onclick: teach }, icon("plus"), "Teach"),
  );
  const refresh = () => {
    element.hidden = !grid.selected.size;
    put(count, `${grid.selected.size.toLocaleString()} selected`);
  };
  return { element, refresh, keys: { c: () => decide("confirm"), x: () => decide("reject"), t: teach, escape: clear } };
}

const nothingMatches = () =>
  emptyState("Nothing matches", h("p", {}, "Remove a filter, or set a lower score under Filters."), h("a", { class: "button", href: "photos" }, "Show all photos"));

export async function showPhotos({ main, parameters, signal, actions }) {
  const [known, first] = await Promise.all([actions, get("shots", parameters, signal).catch((error) => ({ error }))]);
  if (signal.aborted) return;
  const { wanted = [] } = first;
  const action = wanted.flat().length === 1 ? wanted[0][0] : null;
  const title = parameters.has("like") ? "More like this" : action ? titled(action) : "Photos";
  document.title = `${title} · tagger`;
  const total = h("p");
  const heading = h("div", { class: "heading" }, h("h1", {}, title), total,
    action && h("a", { class: "button", href: `review?${new URLSearchParams({ action })}` }, "Review"));
  put(main, heading, filterBar(parameters, known, first.sort));
  if (first.error) return main.append(emptyState("These filters do not work", h("p", { role: "alert" }, first.error.message)));
  if (!first.shots.length) return parameters.size ? main.append(nothingMatches()) : put(main, emptyLibrary());

  const grid = new Grid({ wanted, byMonth: first.sort === "taken", onOpen: (shot) => viewer.open(shot), onSelect: () => bar.refresh() });
  const bar = selectionBar(grid, known.actions, action);
  const end = h("div");
  main.append(grid.element, end, bar.element);
  grid.add(first.shots);

  let { cursor } = first;
  let loading = null;
  const loadMore = () => {
    if (cursor) {
      loading ??= get("shots", [...parameters, ["cursor", cursor]], signal).then((next) => {
        grid.add(next.shots);
        cursor = next.cursor;
        // Observing afresh reports again if the end is still in sight.
        nearEnd.unobserve(end);
        nearEnd.observe(end);
      }).finally(() => (loading = null));
    }
    return loading;
  };
  const nearEnd = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && loadMore(), { rootMargin: "1200px" });
  nearEnd.observe(end);
  signal.addEventListener("abort", () => nearEnd.disconnect());

  const viewer = attachViewer({ grid, loadMore, action, actions: known.actions, signal });
  // Counting may read every match, so the first pictures go ahead of it.
  const recount = async () => {
    if (!parameters.has("like")) put(total, counted((await get("count", parameters, signal)).count, "shot"));
  };
  onVerdict(signal, ({ shots }) => {
    grid.update(shots);
    recount();
  });
  onKeys(main, signal, {
    ...bar.keys,
    arrowleft: () => grid.step(-1),
    arrowright: () => grid.step(1),
    arrowup: () => grid.stepRow(-1),
    arrowdown: () => grid.stepRow(1),
    s: () => grid.focused && grid.toggle(grid.focused),
    "ctrl+a": () => grid.select(grid.shots, true),
  });
  await Promise.allSettled([...grid.element.querySelectorAll("img")].slice(0, FIRST_TILES).map((image) => image.decode()));
  await recount();
}
