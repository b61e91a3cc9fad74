// One shot, large: a photo under its overlay, or a video with its timeline.

import { NO_ANSWER, pictureAddress } from "./api.js";
import { clock, percent, spoken, titled } from "./format.js";
import { overlay } from "./overlay.js";
import { store } from "./store.js";
import { useImperativeHandle, useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { Picture } from "./widgets.js";

// People are known only at the frames that were kept, so they show while the video is at one.
const AT_FRAME_SECONDS = 0.3;
// Browsers round a time down, and would show the frame before the one that starts at it.
const INTO_FRAME_SECONDS = 0.002;

function timeline({ segments, duration }, now, seek, isStills) {
  const share = (seconds) => `${(100 * seconds) / duration}%`;
  const lanes = Map.groupBy(segments, ({ action }) => action);
  if (!lanes.size) lanes.set("", []);
  const seekToPointer = (event) => {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    seek(Math.round((100 * duration * (event.clientX - left)) / width) / 100);
  };
  const segment = ({ action, start, end, score, time }) => {
    const label = `${spoken(action)}, ${clock(start)} to ${clock(end)}, ${percent(score)}`;
    const onClick = (event) => {
      // Stills have no other way through a segment, so further clicks in it go on to the lane.
      if (isStills && event.detail && start <= now && now <= end) return;
      event.stopPropagation();
      seek(time);
    };
    return h("button", { "aria-label": label, title: label, style: { left: share(start), width: share(end - start) }, onClick });
  };
  return h("div", { class: "timeline", role: "group", "aria-label": "Timeline", style: { "--played": share(now) } },
    [...lanes].map(([action, members]) => [
      h("span", {}, titled(action) || "No actions"),
      h("div", { class: "lane", onClick: seekToPointer }, members.map(segment)),
    ]));
}

function overlayAt(record, now, highlight) {
  if (record.kind === "photo") return overlay(record, undefined, highlight);
  const away = ({ time }) => Math.abs(time - now);
  const [nearest] = record.people.filter((person) => away(person) < AT_FRAME_SECONDS).sort((a, b) => away(a) - away(b));
  return nearest && overlay(record, nearest.time, highlight);
}

/** Shows `shot` at once, a video at its poster frame, and adds the rest when the full `record` has come. */
export function Stage({ shot, record, highlight, player, onShown }) {
  const [now, setNow] = useState(shot.kind === "video" ? (shot.poster ?? 0) : null);
  const [unplayable, setUnplayable] = useState(false);
  const [unreachableAt, setUnreachableAt] = useState();
  const [problem, setProblem] = useState();
  const video = useRef();
  // Our times count from the first frame, and the player's from wherever the file's timestamps start.
  const origin = useRef(0);
  const playing = shot.kind === "video" && !unplayable && unreachableAt !== store.revision;
  const seek = (time) => {
    if (video.current) video.current.currentTime = origin.current + time + INTO_FRAME_SECONDS;
    setNow(time);
  };
  useImperativeHandle(player, () => ({ seek, togglePlay: () => (video.current?.paused ? video.current.play().catch(() => {}) : video.current?.pause()) }));

  const shown = () => (setProblem(null), onShown?.());
  const explain = async ({ target }) => setProblem(await fetch(target.src).then((answer) => (answer.ok ? null : answer.text()), () => NO_ANSWER));
  // A video that failed because its file was away, and not for its codec, is tried again later.
  const onVideoError = async ({ target }) => {
    const isThere = await fetch(target.src, { method: "HEAD" }).then(({ ok }) => ok, () => false);
    if (isThere) setUnplayable(true);
    else setUnreachableAt(store.revision);
  };
  // Browsers play the sound alone, with no error, when they lack only the picture's codec.
  const onLoadedMetadata = ({ target }) => {
    if (!target.videoWidth) return setUnplayable(true);
    origin.current = target.currentTime;
    seek(now);
    shown();
  };
  const picture = playing
    ? h("video", {
        ref: video, src: `media/${shot.id}/video`, controls: true, playsinline: true, preload: "metadata", "aria-label": shot.name,
        onError: onVideoError, onLoadedMetadata, onTimeUpdate: ({ target }) => setNow(target.currentTime - origin.current),
      })
    : h(Picture, { src: pictureAddress(shot, "large", now), alt: shot.name, onLoad: shown, onError: explain });
  // The tile is usually in the browser's cache, and stands in while the large picture is made.
  const style = { "--ratio": shot.width / shot.height, "background-image": `url("${pictureAddress(shot, "tile")}")` };
  return h("div", { class: "stage" },
    h("div", { class: "canvas" }, h("div", { class: "frame", style }, picture, record && overlayAt(record, now, highlight))),
    h("p", { class: "note", role: "status" }, problem ?? (unplayable && "This browser cannot play the video. Click the timeline to see stills.")),
    record?.kind === "video" && timeline(record, now, seek, !playing));
}
