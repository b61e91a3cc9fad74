// One shot, large: a photo under its overlay, or a video with its timeline.

import { pictureAddress } from "./api.js";
import { h, put } from "./dom.js";
import { overlay } from "./overlay.js";
import { clock, percent, spoken, titled } from "./format.js";

// People are known only at the frames that were kept, so they show while the video is at one.
const AT_FRAME_SECONDS = 0.3;

function timeline(record, seek) {
  const share = (seconds) => `${(100 * seconds) / record.duration}%`;
  const lanes = Map.groupBy(record.segments, ({ action }) => action);
  if (!lanes.size) lanes.set("", []);
  const seekToPointer = (event) => {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    if (event.target === event.currentTarget) seek(((event.clientX - left) / width) * record.duration);
  };
  const segment = ({ action, start, end, score }) => {
    const label = `${spoken(action)}, ${clock(start)} to ${clock(end)}, ${percent(score)}`;
    return h("button", { "aria-label": label, title: label, style: { left: share(start), width: share(end - start) }, onclick: () => seek(start) });
  };
  return [...lanes].map(([action, segments]) => [
    h("span", {}, titled(action) || "No actions"),
    h("div", { class: "lane", onclick: seekToPointer }, segments.map(segment)),
  ]);
}

export class Stage {
  #record;
  #time = null;
  #video = null;
  #still;
  #layer = h("div");
  #lanes = h("div", { class: "timeline", role: "group", "aria-label": "Timeline" });
  #note = h("p", { class: "note", role: "status" });

  constructor(record) {
    this.#record = record;
    const onerror = async ({ target }) => put(this.#note, await (await fetch(target.src)).text());
    this.#still = h("img", { alt: record.name, onerror });
    if (record.kind === "video") this.#startVideo();
    else this.#still.src = pictureAddress(record, "large");
    // The tile is usually in the browser's cache, and stands in while the large picture is made.
    const style = { "--ratio": record.width / record.height, "background-image": `url("${pictureAddress(record, "tile")}")` };
    const frame = h("div", { class: "frame", style }, this.#video ?? this.#still, this.#layer);
    this.element = h("div", { class: "stage" }, h("div", { class: "canvas" }, frame), this.#note, this.#video && this.#lanes);
    this.update(record);
  }

  update(record) {
    this.#record = record;
    if (record.kind === "video") put(this.#lanes, timeline(record, (time) => this.seek(time)));
    this.#drawOverlay();
  }

  seek(time) {
    if (this.#video) this.#video.currentTime = time;
    else this.#still.src = pictureAddress(this.#record, "large", time.toFixed(2));
    this.#moveTo(time);
  }

  /** Dims everyone but this person, or nobody. */
  highlight(person) {
    for (const drawn of this.#layer.querySelectorAll("[data-person]")) {
      drawn.classList.toggle("dimmed", person != null && drawn.dataset.person !== String(person));
    }
  }

  #startVideo() {
    const video = h("video", {
      src: `files/${this.#record.id}/video`,
      controls: true,
      playsinline: true,
      preload: "metadata",
      "aria-label": this.#record.name,
      onerror: () => this.#showStills(),
      // Browsers play the sound alone, with no error, when they lack only the picture's codec.
      onloadedmetadata: () => video.videoWidth || this.#showStills(),
      ontimeupdate: () => this.#moveTo(video.currentTime),
    });
    this.#video = video;
    this.#time = 0;
  }

  #showStills() {
    this.#video?.replaceWith(this.#still);
    this.#video = null;
    put(this.#note, "This browser cannot play the video. Click the timeline to see stills.");
    this.seek(this.#time);
  }

  #moveTo(time) {
    this.#time = time;
    this.#lanes.style.setProperty("--played", `${(100 * time) / this.#record.duration}%`);
    this.#drawOverlay();
  }

  #drawOverlay() {
    const away = ({ time }) => Math.abs(time - this.#time);
    const nearest = this.#record.people.filter((person) => away(person) < AT_FRAME_SECONDS).sort((a, b) => away(a) - away(b))[0];
    put(this.#layer, this.#time == null ? overlay(this.#record, null) : nearest && overlay(this.#record, nearest.time));
  }
}
