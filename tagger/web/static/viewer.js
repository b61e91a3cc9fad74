// The full-window view of one shot. Its id is the address's hash, so Back closes it.

import { get, navigate, photosAddress, pictureAddress } from "./api.js";
import { details } from "./details.js";
import { h, icon, iconButton, onKeys, openDialog, put } from "./dom.js";
import { Stage } from "./stage.js";
import { judge, onVerdict, toast } from "./verdicts.js";

export function attachViewer({ grid, loadMore, action, actions, signal }) {
  const title = h("h2");
  const stageSlot = h("div", { class: "stage-slot" });
  const panel = h("aside", { "aria-label": "Details" });
  const similar = h("button", { onclick: () => moreLikeThis() }, icon("similar"), h("span", {}, "More like this"));
  const overlaySwitch = iconButton("person", "Show people and objects", () => switchOverlay(), { "aria-pressed": localStorage.overlay ?? "true" });
  const previous = iconButton("left", "Previous", () => step(-1), { class: "round previous" });
  const next = iconButton("right", "Next", () => step(1), { class: "round next" });
  let dialog = null;
  let record = null;
  let stage = null;

  const wantedId = () => Number(location.hash.slice(1));
  const position = () => grid.shots.findIndex(({ id }) => id === wantedId());
  const moreLikeThis = () => record?.people.length && navigate(photosAddress({ like: record.id }));

  function switchOverlay() {
    localStorage.overlay = overlaySwitch.ariaPressed = overlaySwitch.ariaPressed !== "true";
  }

  function decide(verdict) {
    if (record?.id !== wantedId()) return;
    const subject = action ?? record.tags[0]?.action;
    if (subject) judge(verdict, subject, [record.id]);
    else toast("This shot has no action to judge");
  }

  async function step(by) {
    if (position() + by >= grid.shots.length) await loadMore();
    const shot = grid.shots[position() + by];
    if (!shot || !dialog) return;
    history.replaceState(history.state, "", `#${shot.id}`);
    await show();
  }

  async function show() {
    const fresh = await get(`files/${wantedId()}`, {}, signal);
    if (fresh.id !== wantedId() || !dialog) return;
    if (fresh.id === record?.id) stage.update(fresh);
    else put(stageSlot, (stage = new Stage(fresh)).element, previous, next);
    record = fresh;
    put(title, record.name);
    similar.disabled = !record.people.length;
    previous.disabled = position() <= 0;
    const following = grid.shots[position() + 1];
    next.disabled = !following;
    if (following?.kind === "photo") new Image().src = pictureAddress(following, "large");

    const focused = panel.contains(document.activeElement) && document.activeElement.ariaLabel;
    put(panel, details(record, actions, stage));
    [...panel.querySelectorAll("[aria-label]")].find(({ ariaLabel }) => ariaLabel === focused)?.focus();
    if (position() + 2 >= grid.shots.length) await loadMore()?.then(() => (next.disabled = !grid.shots[position() + 1]));
  }

  function leave() {
    if (history.state?.overGrid) return history.back();
    history.replaceState(null, "", location.pathname + location.search);
    followAddress();
  }

  function open() {
    const lifetime = new AbortController();
    dialog = openDialog(
      { class: "viewer", "aria-label": "Shot", oncancel: (event) => (event.preventDefault(), leave()), onclose: () => lifetime.abort() },
      h("header", {}, iconButton("back", "Back to the grid", leave), title, similar, overlaySwitch),
      stageSlot,
      panel,
    );
    onVerdict(lifetime.signal, show);
    onKeys(dialog, lifetime.signal, {
      arrowleft: () => step(-1),
      arrowright: () => step(1),
      c: () => decide("confirm"),
      x: () => decide("reject"),
      l: moreLikeThis,
      o: switchOverlay,
      escape: leave,
    });
  }

  function close() {
    dialog?.close();
    grid.focus(record);
    [stageSlot, panel, title].forEach((element) => put(element));
    dialog = record = null;
  }

  function followAddress() {
    if (!wantedId()) return close();
    if (!dialog) open();
    show();
  }

  addEventListener("popstate", followAddress, { signal });
  signal.addEventListener("abort", close);
  followAddress();
  return {
    open(shot) {
      history.pushState({ overGrid: true }, "", `#${shot.id}`);
      followAddress();
    },
  };
}
