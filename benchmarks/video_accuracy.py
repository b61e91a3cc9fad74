"""Joins labelled photos and clips into one long video, and checks the segments found in it.

    python benchmarks/video_accuracy.py DATA

An action is due where it is labelled, lasts 5 s or more, and is tagged when its photo or clip is
scanned alone. A segment is false where the labels rule its action out for most of its length.
"""

import argparse
import random
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import av
from filming import Shot, film, handheld
from PIL import Image, ImageOps
from scanning import scan

from tagger.actions.vocabulary import vocabulary
from tagger.training.datasets.photo import LabelledPhoto
from tagger.training.datasets.read import read_dataset

RATE, SIZE = 10, (854, 480)
CLIPS = {
    "hitting-baseball-1.mp4": {"playing_baseball"},
    "playing-guitar-1.mp4": {"playing_guitar"},
    "riding-horse-1.mp4": {"riding_horse"},
    "riding-segway-1.mp4": set(),
    "yoga-1.mp4": set(),
}
KEY_GAPS = (1, 1, 1, 1, 2, 2, 8, 20)


@dataclass(frozen=True)
class Scene:
    source: LabelledPhoto
    start: float
    end: float


def plan(data: Path, split: str, seconds: float, chance: random.Random) -> list[Scene]:
    photos = [photo for photo in read_dataset(data / "everyday") if photo.split == split]
    chance.shuffle(photos)
    sources = []
    for name, actions in CLIPS.items() if split == "test" else ():
        with av.open(str(data / "videos" / name)) as clip:
            length = int(clip.duration / av.time_base)
        sources.append((LabelledPhoto(data / "videos" / name, actions=frozenset(actions)), length))
    while sum(length for _, length in sources) < seconds:
        sources.append((photos.pop(), chance.randrange(30, 120) / RATE))
    chance.shuffle(sources)
    scenes, start = [], 0.0
    for source, length in sources:
        scenes.append(Scene(source, start, start := round(start + length, 1)))
    return scenes


def shots(scenes: list[Scene]) -> Iterator[Shot]:
    for scene in scenes:
        count = round((scene.end - scene.start) * RATE)
        if scene.source.path.name in CLIPS:
            with av.open(str(scene.source.path)) as clip:
                frames = list(clip.decode(video=0))
            picked = (frames[index * len(frames) // count] for index in range(count))
            pictures = (ImageOps.pad(frame.to_image(), SIZE) for frame in picked)
        else:
            pictures = handheld(Image.open(scene.source.path).convert("RGB"), SIZE, count)
        yield from ((scene.start + index / RATE, it) for index, it in enumerate(pictures))


def due(scenes: list[Scene], alone: dict[Scene, set[str]]) -> Iterator[tuple[str, float, float]]:
    """Neighbours that are tagged alike make one stretch."""
    for action in sorted(set().union(*alone.values())):
        for tagged, group in groupby(scenes, key=lambda scene: action in alone[scene]):
            run = list(group)
            labelled = any(scene.source.shows(action) for scene in run)
            if tagged and labelled and run[-1].end - run[0].start >= 5:
                yield action, run[0].start, run[-1].end


def judge(scenes: list[Scene], records: dict[str, dict]) -> None:
    alone = {
        scene: {tag["action"] for tag in records[scene.source.path.name]["tags"]}
        for scene in scenes
    }
    segments = records["joined.mp4"]["segments"]
    for scene in scenes:
        if scene.source.path.name in CLIPS:
            print(f"{scene.source.path.name} alone: {', '.join(sorted(alone[scene])) or 'no tag'}")

    stretches, found = list(due(scenes, alone)), 0
    for action, start, end in stretches:
        near = [
            it
            for it in segments
            if it["action"] == action and it["start"] < end and start < it["end"]
        ]
        if any(abs(it["start"] - start) <= 2 and abs(it["end"] - end) <= 2 for it in near):
            found += 1
        else:
            print(f"missed {action} {start}-{end}", [(it["start"], it["end"]) for it in near])

    false = own = 0
    labelled = list(vocabulary())[:60]
    segments = [it for it in segments if it["action"] in labelled]
    for segment in segments:
        action, start, end = segment["action"], segment["start"], segment["end"]
        shared = {scene: max(0, min(end, scene.end) - max(start, scene.start)) for scene in scenes}
        wrong = sum(time for scene, time in shared.items() if scene.source.shows(action) is False)
        if wrong > (end - start) / 2:
            main = max(shared, key=shared.get)
            false, own = false + 1, own + (action not in alone[main])
            print(
                f"false {action} {start}-{end} at {segment['score']:.2f} on {main.source.path.name}"
            )
    print(f"Found with both ends within 2 s: {found} of {len(stretches)}")
    print(
        f"False segments: {false} of {len(segments)}, of which {own} are not tagged as stills too"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds everyday/ and videos/")
    parser.add_argument("--split", choices=["train", "test"], default="test", help="tune on train")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    scenes = plan(options.data, options.split, options.minutes * 60, chance)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for scene in scenes:
            shutil.copy(scene.source.path, folder)
        film(
            folder / "joined.mp4",
            shots(scenes),
            rate=RATE,
            key_gap=lambda _: chance.choice(KEY_GAPS),
        )
        judge(scenes, scan(folder).records)


if __name__ == "__main__":
    main()
