"""Times `--highlights` against a search, and `export reel` against ffmpeg, as whole processes.

    python benchmarks/highlight_speed.py DATA [--photos 100000] [--length 60]

The reel is of 12 MP photos and of 1080p clips with sound, some upright and at 60 frames a second.
ffmpeg gets the same cuts, size and encoder settings, and decodes each photo only once.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from filming import film, handheld
from large_catalog import ORIGINALS, generate
from PIL import Image, ImageOps
from search_speed import uncached
from timing import run

from tagger.base.paths import cache_folder
from tagger.catalog.database import open_catalog
from tagger.catalog.query.filters import Query
from tagger.export.film import FRAME_RATE, PICTURE_OPTIONS, SOUND_BITS, SOUND_RATE, fitting
from tagger.export.reel import plan_reel, reel_size
from tagger.training.cache import analyse_photos
from tagger.vision.prepare import prepare_text_network

TAGGER = [sys.executable, "-m", "tagger"]
CLIPS = (((1920, 1080), 30), ((1920, 1080), 60), ((1080, 1920), 30))


def report(what, ours, rival, theirs, allowed):
    verdict = "  TOO SLOW" if ours > allowed * theirs else ""
    print(f"{what}: {ours:.2f} s. {rival}: {theirs:.2f} s. {ours / theirs:.2f}x{verdict}")


def time_highlights(data, scratch, size, repeats):
    photos = sorted(data.glob("everyday/*.webp"))[: min(size, ORIGINALS)]
    generate(
        catalog := scratch / "large.sqlite", size, [it.embedding for it in analyse_photos(photos)]
    )
    network, cache = prepare_text_network().folder, scratch / "cache"
    shutil.copytree(network, cache / network.name)
    usual, os.environ["TAGGER_CACHE"] = str(cache_folder()), str(cache)

    query = [*TAGGER, "--catalog", catalog, "query"]
    search = min(uncached([*query, "--limit", 30, "a red tent"], cache)[0] for _ in range(repeats))
    chosen = min(run(*query, "--highlights", 30).seconds for _ in range(repeats))
    os.environ["TAGGER_CACHE"] = usual
    report(f"30 highlights of {size:,} photos", chosen, "A search", search, 2)


def shoot(data, folder, length):
    folder.mkdir()
    paths = sorted(data.glob("stanford40/JPEGImages/*"))[::97]
    for number, path in enumerate(paths[: max(round(length / 4), 2)]):
        photo = Image.open(path).convert("RGB")
        if number % 2:
            ImageOps.fit(photo, (4000, 3000)).save(folder / f"{number}.jpg", quality=90)
            continue
        size, rate = CLIPS[number // 2 % len(CLIPS)]
        shots = ((n / rate, it) for n, it in enumerate(handheld(photo, size, 7 * rate, fill=True)))
        film(folder / f"{number}.mp4", shots, rate=rate, sound="aac")


def ffmpeg_command(cuts, out):
    size, inputs, chains = reel_size(cuts), [], []
    for n, cut in enumerate(cuts):
        seconds, (width, height) = (
            cut.frames / FRAME_RATE,
            fitting((cut.record.width, cut.record.height), size),
        )
        framed = f"scale={width}:{height},format=yuv420p,pad={size[0]}:{size[1]}:-1:-1,setsar=1"
        if cut.record.kind == "photo":
            inputs += ["-framerate", FRAME_RATE, "-i", cut.record.path]
            chains.append(f"[{n}:v]{framed},loop={cut.frames - 1}:1,setpts=N/{FRAME_RATE}/TB[v{n}]")
            chains.append(f"anullsrc=r={SOUND_RATE}:cl=stereo,atrim=0:{seconds}[a{n}]")
        else:
            inputs += ["-ss", cut.start, "-t", seconds, "-i", cut.record.path]
            chains.append(f"[{n}:v]fps={FRAME_RATE},{framed}[v{n}]")
            chains.append(f"[{n}:a]aformat=sample_rates={SOUND_RATE}:channel_layouts=stereo[a{n}]")
    chains.append("".join(f"[v{n}][a{n}]" for n in range(len(cuts))) + f"concat={len(cuts)}:1:1")
    settings = [part for name, value in PICTURE_OPTIONS.items() for part in (f"-{name}", value)]
    settings += ["-c:v", "libx264", "-r", FRAME_RATE, "-g", 2 * FRAME_RATE, "-b:a", SOUND_BITS]
    command = ["ffmpeg", "-y", *inputs, "-filter_complex", ";".join(chains), *settings]
    return [*command, "-movflags", "faststart", out]


def time_reel(data, scratch, length, repeats):
    shoot(data, scratch / "shoot", length)
    tagger = [*TAGGER, "--catalog", scratch / "shoot.sqlite"]
    run(*tagger, "scan", scratch / "shoot")
    reel = [*tagger, "export", "reel", "--length", length]
    ours = min(run(*reel, scratch / f"{it}.mp4").seconds for it in range(repeats))
    with open_catalog(scratch / "shoot.sqlite") as catalog:
        _, cuts = plan_reel(catalog, Query(), length)
    theirs = min(run(*ffmpeg_command(cuts, scratch / "rival.mp4")).seconds for _ in range(repeats))
    seconds = sum(it.frames for it in cuts) / FRAME_RATE
    report(f"A reel of {seconds:.0f} s in {len(cuts)} cuts", ours, "ffmpeg", theirs, 1.5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=100_000, help="0 leaves this part out")
    parser.add_argument("--length", type=float, default=60, help="0 leaves this part out")
    parser.add_argument("--repeats", type=int, default=2, help="the quickest counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TAGGER_SETTINGS"] = f"{scratch}/none.toml"
        if options.photos:
            time_highlights(options.data, Path(scratch), options.photos, options.repeats)
        if options.length:
            time_reel(options.data, Path(scratch), options.length, options.repeats)
