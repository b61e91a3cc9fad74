// The full-window view of one shot. Its id is the address's hash, so Back closes it.

import { get, pictureAddress } from "./api.js";
import { Details, likeAddress, useVerdicts } from "./details.js";
import { toast } from "./edits.js";
import { navigate, replaceAddress } from "./navigation.js";
import { Stage } from "./stage.js";
import { useLive } from "./store.js";
import { useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { Dialog, icon, iconButton } from "./widgets.js";

const LOAD_AHEAD = 30;

/** Who does the action, as an index. A bystander will not do; with no action, the main person does. */
function actorOf({ people, tags }, action = tags[0]?.action) {
  const scoreOf = (person) => person.tags.find((tag) => tag.action === action)?.score ?? 0;
  const actors = people.filter(scoreOf).sort((a, b) => scoreOf(b) - scoreOf(a));
  return people.indexOf((actors.length ? actors : people).find(({ comparable }) => comparable));
}

export function Viewer({ id, shots, loadMore, library, action, wanted }) {
  const position = shots.findIndex((shot) => shot.id === id);
  const { data: record, error, fresh } = useLive(id, () => get(`shots/${encodeURIComponent(id)}`, { file: shots[position]?.file }));
  const shot = shots[position] ?? record;
  const verdicts = useVerdicts(id, record, fresh);
  const [highlight, setHighlight] = useState(null);
  const [overlay, setOverlay] = useState(localStorage.overlay !== "false");
  const [player, leaving] = [useRef(), useRef(false)];

  // A shot that has left the results has no neighbours.
  const beside = (by) => (position < 0 ? undefined : shots[position + by]);
  const following = beside(1);
  useLayoutEffect(() => {
    if (following?.kind === "photo") new Image().src = pictureAddress(following, "large");
  }, [following?.id]);
  useLayoutEffect(() => void (position + LOAD_AHEAD >= shots.length && loadMore()), [position, loadMore]);
  useLayoutEffect(() => setHighlight(null), [id]);

  const step = (by) => () => beside(by) && replaceAddress(`#${beside(by).id}`);
  const switchOverlay = () => setOverlay((localStorage.overlay = !overlay));
  const actor = !record ? -1 : record.people[shot.matching]?.comparable ? shot.matching : actorOf(record, action ?? undefined);
  const moreLikeThis = () => actor >= 0 && navigate(likeAddress(record, actor));
  // Otherwise the keys judge the first tag that passes the filter, and keep to it after it is rejected.
  const tagged = record?.tags.map((tag) => tag.action) ?? [];
  const subject = action ?? verdicts.inOrder("keys", tagged.filter((name) => !wanted.length || wanted.includes(name)))[0];
  const decide = (verdict) => () => {
    if (!record) return toast("Not stored: this shot has not loaded");
    if (subject) verdicts.press(verdict, subject, null);
    else toast("This shot has no action to judge");
  };
  const leave = () => {
    if (leaving.current) return;
    leaving.current = true;
    if (history.state.overGrid) history.back();
    else replaceAddress(location.pathname + location.search);
  };
  const keys = { arrowleft: step(-1), arrowright: step(1), c: decide("confirm"), x: decide("reject"), l: moreLikeThis, o: switchOverlay };
  if (shot?.kind === "video") keys[" "] = (event) => event.target.matches("video") || player.current.togglePlay();
  const pointAt = (person) => () => setHighlight(person);

  return h(Dialog, { class: overlay ? "viewer" : "viewer plain", label: "Shot", keys, onClose: leave },
    h("header", {},
      iconButton("back", "Back to the grid", leave),
      h("h2", {}, (record ?? shot)?.name),
      iconButton("left", "Previous", step(-1), { class: "round previous", disabled: position <= 0 }),
      iconButton("right", "Next", step(1), { class: "round next", disabled: !following }),
      h("button", { disabled: actor < 0, "aria-label": "More like this", onClick: moreLikeThis, onPointerEnter: pointAt(actor), onPointerLeave: pointAt(null) },
        icon("similar"), h("span", { class: "wide-only" }, actor >= 0 && record.people.length > 1 ? `More like person ${actor + 1}` : "More like this")),
      iconButton("person", "Show people and objects", switchOverlay, { "aria-pressed": overlay })),
    h("div", { class: "stage-slot" }, shot && h(Stage, { key: id, shot, record, highlight, player })),
    h("aside", { "aria-label": "Details" },
      error?.status && h("p", { class: "problem", role: "alert" }, error.message),
      record && h(Details, { key: id, record, library, verdicts, onHighlight: setHighlight, onSeek: (time) => player.current.seek(time) })));
}
