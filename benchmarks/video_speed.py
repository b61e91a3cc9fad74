"""Times the scan of a phone's video against its length, and compares memory by length.

    python benchmarks/video_speed.py DATA

The footage is everyday photos, 5 s each, filmed with a shaking hand and sensor noise, so that no
frame can be skipped as a repeat.
"""

import argparse
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import av
import numpy as np
from filming import Shot, film, handheld, repeat
from PIL import Image, ImageChops
from scanning import scan
from timing import stopwatch

from tagger.training.datasets.read import read_dataset

RATE, SCENE_SECONDS = 30, 5
PHONES = {
    "1080p H.264": ((1920, 1080), "libx264", 17_000, {"preset": "superfast", "bf": "0"}),
    "4K HEVC": ((3840, 2160), "libx265", 25_000, {}),
}
SMALL = ((640, 360), "libx264", 500, {})


def footage(data: Path, size: tuple[int, int], seconds: int) -> Iterator[Shot]:
    photos = [photo.path for photo in read_dataset(data / "everyday") if photo.people]
    noise = np.random.default_rng(0).integers(0, 6, (3, size[1], size[0], 3), np.uint8)
    grain = [Image.fromarray(layer) for layer in noise]
    index = count()
    for path in photos[: max(1, seconds // SCENE_SECONDS)]:
        for picture in handheld(Image.open(path).convert("RGB"), size, SCENE_SECONDS * RATE, True):
            yield (at := next(index)) / RATE, ImageChops.add(picture, grain[at % 3])


def record(data: Path, path: Path, kind: tuple, seconds: int) -> Path:
    size, codec, kilobits, options = kind
    return film(
        path,
        footage(data, size, seconds),
        rate=RATE,
        codec=codec,
        options=options | {"b": f"{kilobits}k"},
    )


def decoding_seconds(path: Path, frames: str) -> float:
    with stopwatch() as taken, av.open(str(path)) as container:
        stream = container.streams.video[0]
        stream.codec_context.skip_frame, stream.codec_context.thread_count = frames, 1
        for _ in container.decode(stream):
            pass
    return taken.cpu_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds everyday/")
    parser.add_argument("--minutes", type=float, default=3, help="of the timed videos")
    parser.add_argument("--long-minutes", type=int, default=60, help="for memory; 0 leaves it out")
    parser.add_argument("--kinds", nargs="*", choices=PHONES, default=list(PHONES))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        part, video = Path(name, "part.mp4"), Path(name, "library", "video.mp4")
        video.parent.mkdir()
        for kind in options.kinds:
            seconds = min(10 if "4K" in kind else 30, round(options.minutes * 60))
            record(options.data, part, PHONES[kind], seconds)
            repeat(part, round(options.minutes * 60 / seconds), video)
            took, length = scan(video.parent).seconds, options.minutes * 60
            keys = length / decoding_seconds(video, "NONKEY")
            print(
                f"{kind}, {length:.0f} s: scanned {length / took:.1f} times faster than it plays. "
                f"On one core, decoding alone: key frames {keys:.0f} "
                f"times, all frames {seconds / decoding_seconds(part, 'DEFAULT'):.1f} times."
            )
        if options.long_minutes:
            record(options.data, part, SMALL, 60)
            for minutes in (1, options.long_minutes):
                result = scan(repeat(part, minutes, video).parent)
                print(f"360p, {minutes} min: {result.megabytes:.0f} MB, {result.seconds:.0f} s")


if __name__ == "__main__":
    main()
