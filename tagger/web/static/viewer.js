// The full-window view of one shot. Its id is the address's hash, so Back closes it.

import { get, pictureAddress } from "./api.js";
import { Details, called, likeAddress, useVerdicts } from "./details.js";
import { navigate, replaceAddress } from "./navigation.js";
import { isFormerName } from "./renames.js";
import { Stage, nearestFrame } from "./stage.js";
import { toast, useLive } from "./store.js";
import { useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { Dialog, icon, iconButton } from "./widgets.js";

const LOAD_AHEAD = 30;

/** Who does the action, as an index. A bystander will not do; with no action, the main person does. */
function actorOf({ people, tags }, among, action = tags[0]?.action) {
  const scoreOf = (person) => person.tags.find((tag) => tag.action === action)?.score ?? 0;
  const actors = among.filter(scoreOf).sort((a, b) => scoreOf(b) - scoreOf(a));
  return people.indexOf((actors.length ? actors : among).find(({ comparable }) => comparable));
}

/**
 * What the keys judge in a video, as `[action, person]`: the segment that was clicked, or else one on the
 * screen, by preference of an action filtered by. Where its action has other segments, only its own actor.
 */
function subjectOnScreen({ people }, { segments, present }, wanted, implies) {
  const passing = ({ action }) => wanted.find((name) => name === action || name === implies[action]);
  const nameOf = (segment) => passing(segment) ?? segment.action;
  const segment = present.find(({ clicked }) => clicked) ?? present.find(passing) ?? present[0];
  if (!segment) return [];
  const scoreOf = (person) => person.scores[segment.action] ?? 0;
  const [actor] = people.filter(({ time }) => time === segment.time).sort((a, b) => scoreOf(b) - scoreOf(a));
  const isOneOfSeveral = segments.filter((other) => nameOf(other) === nameOf(segment)).length > 1;
  return [nameOf(segment), isOneOfSeveral && actor ? people.indexOf(actor) : null];
}

export function Viewer({ id, shots, loadMore, library, action, wanted, actors }) {
  const position = shots.findIndex((shot) => shot.id === id);
  const { data: record, error, fresh } = useLive(id, () => get(`shots/${encodeURIComponent(id)}`, { file: shots[position]?.file }));
  const shot = shots[position] ?? record;
  const verdicts = useVerdicts(id, record, fresh);
  const [highlight, setHighlight] = useState(null);
  const [overlay, setOverlay] = useState(localStorage.overlay !== "false");
  const [onStage, setOnStage] = useState({});
  const screen = onStage.id === id ? onStage.screen : null;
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
  const isVideo = record?.kind === "video";
  // In a photo, the keys judge the first tag that passes the filter, and keep to it after it is rejected.
  const tagged = record?.tags.map((tag) => tag.action).filter((name) => !wanted.length || wanted.includes(name)) ?? [];
  const first = verdicts.inOrder("keys", tagged).find((name) => !isFormerName(name, library));
  // Where a person is filtered by, they judge that person, and not the others in the photo.
  const isOneOfSeveral = actors && !isVideo && record?.people.length > 1;
  const named = isOneOfSeveral ? [...record.people.keys()].filter((index) => actors.includes(record.people[index].name)) : [];
  const [subject, person = null] = !isVideo ? [action ?? first, named[0]] : screen ? subjectOnScreen(record, screen, wanted, library.implies) : [];
  const decide = (verdict) => () => {
    if (!record) return toast("Not stored: this shot has not loaded");
    if (!screen) return toast("Not stored: the picture is not on the screen");
    if (isOneOfSeveral && named.length !== 1) return toast("Not stored: it is unclear who is meant. Judge a person in the side panel");
    if (subject) verdicts.press(verdict, subject, person);
    else toast(isVideo ? "Not stored: this frame shows no tag. Click a segment of the timeline first" : "This shot has no action to judge");
  };
  const moment = isVideo ? nearestFrame(record.people, screen?.now ?? shot.poster) : undefined;
  const inSight = record?.people.filter(({ time }) => time === moment);
  const matching = record?.people[shot.matching];
  const actor = !record ? -1 : matching?.comparable && inSight.includes(matching) ? shot.matching : actorOf(record, inSight, (isVideo ? subject : action) ?? undefined);
  const moreLikeThis = () => actor >= 0 && navigate(likeAddress(record, actor));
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
        icon("similar"), h("span", { class: "wide-only" }, actor >= 0 && record.people.length > 1 ? `More like ${called(record, actor)}` : "More like this")),
      iconButton("person", "Show people and objects", switchOverlay, { "aria-pressed": overlay })),
    h("div", { class: "stage-slot" }, shot && h(Stage, { key: id, shot, record, highlight, player, onScreen: (screen) => setOnStage({ id, screen }) })),
    h("aside", { "aria-label": "Details" },
      error?.status && h("p", { class: "problem", role: "alert" }, error.message),
      record && h(Details, { key: id, record, library, verdicts, onHighlight: setHighlight, onSeek: (time) => player.current.seek(time) })));
}
