// A video's lanes: one for each action, and one for the words that were searched for.

import { clock, percent, spoken, titled } from "./format.js";
import { useMemo } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

// A match is known at single frames, which are analysed about a second apart.
const AROUND_MATCH_SECONDS = 0.5;

const keyOf = ({ action, start }) => `${action} ${start}`;

/**
 * The tagged segments, and the one that the video was opened for. A rejected one stays while the
 * video is open, so that nothing moves under the pointer and a second press meets the same action.
 */
export function useSegments(shot, record) {
  const seen = useMemo(() => new Map(), []);
  const tagged = new Set(record?.segments.map(keyOf));
  for (const segment of record ? [...record.segments, shot.segment ?? []].flat() : []) seen.set(keyOf(segment), segment);
  return [...seen].map(([key, segment]) => ({ ...segment, key, isTag: tagged.has(key) }));
}

const matchesOf = ({ time, spans }) => spans.map(([first, last]) => ({
  start: Math.max(first - AROUND_MATCH_SECONDS, 0), end: last + AROUND_MATCH_SECONDS, time: first <= time && time <= last ? time : first,
}));

export function Timeline({ segments, words, duration, now, isStills, onSeek }) {
  const share = (seconds) => `${(100 * seconds) / duration}%`;
  const lanes = [...Map.groupBy(segments, ({ action }) => titled(action))];
  if (words) lanes.unshift(["Your search", matchesOf(words)]);
  if (!lanes.length) lanes.push(["No actions", []]);
  const seekToPointer = (event) => {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    onSeek(Math.round((100 * duration * (event.clientX - left)) / width) / 100);
  };
  const button = ({ key, action, start, end, score, time, isTag }) => {
    const state = action && (isTag ? percent(score) : "not tagged");
    const label = [action ? spoken(action) : "your search", `${clock(start)} to ${clock(end)}`, state].filter(Boolean).join(", ");
    const onClick = (event) => {
      // Stills have no other way through a segment, so further clicks in it go on to the lane.
      if (isStills && event.detail && start <= now && now <= end) return;
      event.stopPropagation();
      onSeek(time, key);
    };
    const style = { left: share(start), width: share(end - start) };
    return h("button", { class: !action ? "match" : isTag ? null : "untagged", "aria-label": label, title: label, style, onClick });
  };
  return h("div", { class: "timeline", role: "group", "aria-label": "Timeline", style: { "--played": share(now) } },
    lanes.map(([name, members]) => [h("span", {}, name), h("div", { class: "lane", onClick: seekToPointer }, members.map(button))]));
}
