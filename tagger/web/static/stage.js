// One shot, large: a photo under its overlay, or a video with its timeline.

import { NO_ANSWER, pictureAddress } from "./api.js";
import { Overlay } from "./overlay.js";
import { store } from "./store.js";
import { Timeline, useSegments } from "./timeline.js";
import { useImperativeHandle, useLayoutEffect, useRef, useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";
import { Picture } from "./widgets.js";

// People are known only at the frames that were kept, so they show while the video is at one.
const AT_FRAME_SECONDS = 0.3;
// Browsers round a time down, and would show the frame before the one that starts at it.
const INTO_FRAME_SECONDS = 0.002;
const DRIVE_AWAY = "The file cannot be read. If its drive is away, connect it, and it appears in full.";

/** The time of the kept frame that is nearest to `now`, among those with any of these people. */
export const nearestFrame = (people, now) => people.map(({ time }) => time).sort((a, b) => Math.abs(a - now) - Math.abs(b - now))[0];

function overlayAt(record, now, highlight) {
  const time = record.kind === "video" ? nearestFrame(record.people, now) : undefined;
  return (record.kind === "photo" || Math.abs(time - now) < AT_FRAME_SECONDS) && h(Overlay, { record, time, highlight });
}

function useIsLoaded(src) {
  const [loaded, setLoaded] = useState(false);
  useLayoutEffect(() => void (loaded || Object.assign(new Image(), { onload: () => setLoaded(true), src })), [store.revision]);
  return loaded;
}

/**
 * Shows `shot` at once, a video at its poster frame, and adds the rest when the full `record` has come.
 * `onScreen` is told what the user sees: null for no picture, or else `{now, segments, present}`. The
 * present segments are those that hold `now`, the best first, and `clicked` marks one that was clicked.
 */
export function Stage({ shot: latest, record, highlight, player, onScreen }) {
  // A verdict may give the video another poster, which must not take the place of the frame on show.
  const [shot] = useState(latest);
  const [{ now, clicked }, setPlace] = useState({ now: shot.kind === "video" ? (shot.poster ?? 0) : null });
  const [unplayable, setUnplayable] = useState(false);
  const [unreachableAt, setUnreachableAt] = useState();
  const [problem, setProblem] = useState();
  const [loaded, setLoaded] = useState();
  const video = useRef();
  // Our times count from the first frame, and the player's from wherever the file's timestamps start.
  const origin = useRef(0);
  const playing = shot.kind === "video" && !unplayable && unreachableAt !== store.revision;
  const seek = (time, clicked) => {
    if (video.current) {
      video.current.currentTime = origin.current + time + INTO_FRAME_SECONDS;
      setLoaded(null);
    }
    setPlace({ now: time, clicked });
  };
  useImperativeHandle(player, () => ({ seek, togglePlay: () => (video.current?.paused ? video.current.play().catch(() => {}) : video.current?.pause()) }));

  // The tile is usually in the browser's cache, and stands in for its own frame while the large picture is made.
  const tile = pictureAddress(shot, "tile");
  const standsIn = useIsLoaded(tile) && (shot.kind === "photo" || (shot.poster != null && Math.abs(now - shot.poster) < 2 * INTO_FRAME_SECONDS));
  const src = playing ? `media/${shot.id}/video` : pictureAddress(shot, "large", now);
  const visible = loaded === src || standsIn;
  const segments = useSegments(shot, record);
  useLayoutEffect(() => {
    const present = segments.filter(({ start, end }) => start <= now && now <= end).sort((a, b) => b.score - a.score);
    onScreen(visible ? { now, segments, present: present.map((it) => ({ ...it, clicked: it.key === clicked })) } : null);
  }, [visible, now, clicked, record]);

  const shown = () => (setProblem(null), setLoaded(src));
  const explain = async () => {
    setLoaded(null);
    setProblem(await fetch(src).then((answer) => (answer.ok ? null : answer.text()), () => NO_ANSWER));
  };
  // A video that failed because its file was away, and not for its codec, is tried again later.
  const onVideoError = async () => {
    setLoaded(null);
    const isThere = await fetch(src, { method: "HEAD" }).then(({ ok }) => ok, () => false);
    if (isThere) setUnplayable(true);
    else setUnreachableAt(store.revision);
  };
  // Browsers play the sound alone, with no error, when they lack only the picture's codec.
  const onLoadedMetadata = ({ target }) => {
    if (!target.videoWidth) return setUnplayable(true);
    origin.current = target.currentTime;
    seek(now, clicked);
  };
  const onTimeUpdate = ({ target }) => target.readyState && setPlace((place) => ({ ...place, now: target.currentTime - origin.current }));
  const picture = playing
    ? h("video", {
        ref: video, src, controls: true, playsinline: true, preload: "metadata", "aria-label": shot.name,
        onError: onVideoError, onLoadedMetadata, onTimeUpdate, onSeeking: () => setLoaded(null), onSeeked: shown,
      })
    : h(Picture, { key: src, src, alt: shot.name, onLoad: shown, onError: explain });
  const style = { "--ratio": shot.width / shot.height, "background-image": standsIn ? `url("${tile}")` : "none" };
  const note = problem && store.offline.length ? DRIVE_AWAY : problem;
  return h("div", { class: "stage" },
    h("div", { class: "canvas" }, h("div", { class: "frame", style, "aria-busy": !visible }, picture, record && visible && overlayAt(record, now, highlight))),
    h("p", { class: "note", role: "status" }, note ?? (unplayable && "This browser cannot play the video. Click the timeline to see stills.")),
    record?.kind === "video" && h(Timeline, { segments, words: shot.words, duration: record.duration, now, isStills: !playing, onSeek: seek }));
}
