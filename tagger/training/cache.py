"""Photos to scenes, by the same code as a scan, kept so that no photo is analysed twice."""

import io
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, cast

import numpy as np
from joblib import Parallel, cpu_count, delayed
from PIL import Image

from tagger.base.atomic import replacing
from tagger.base.errors import TaggerError
from tagger.base.paths import cache_folder
from tagger.media.errors import UnreadableError
from tagger.media.opening import open_media
from tagger.media.photo import Photo
from tagger.media.pixels import Pixels
from tagger.scene import Scene
from tagger.training.datasets.files import content_key
from tagger.vision.networks import Networks
from tagger.vision.pipeline import Vision
from tagger.vision.prepare import prepare_networks
from tagger.vision.version import VISION_VERSION

Variant = Literal["plain", "mirrored", "squashed"]
SQUASHED_SIDE, SQUASHED_QUALITY = 224, 60
_PHOTOS_PER_WORKER = 20
"""With fewer, starting a worker takes longer than it saves."""


def analyse_photos(
    paths: Sequence[Path],
    variant: Variant = "plain",
    *,
    progress: Callable[[int, int], None] = lambda done, total: None,
    workers: int | None = None,
) -> list[Scene | UnreadableError]:
    """A scene for each path, in order. `progress` counts the photos that were not cached."""
    folder = cache_folder() / "features" / VISION_VERSION / variant
    entries = [folder / key if (key := content_key(path)) else None for path in paths]
    cached = {place: scene for place, entry in enumerate(entries) if (scene := _load(entry))}
    results: dict[int, Scene | UnreadableError] = dict(cached)
    if missing := [place for place in range(len(paths)) if place not in cached]:
        networks = prepare_networks()
        workers = min(workers or cpu_count(), 1 + len(missing) // _PHOTOS_PER_WORKER)
        jobs = (delayed(_analyse)(networks, paths[place], variant) for place in missing)
        outcomes = Parallel(workers, return_as="generator")(jobs)
        for done, (place, outcome) in enumerate(zip(missing, outcomes, strict=True), 1):
            if isinstance(outcome, Scene):
                _store(entries[place], outcome)
            results[place] = outcome
            progress(done, len(missing))
    return [results[place] for place in range(len(paths))]


def _analyse(networks: Networks, path: Path, variant: Variant) -> Scene | UnreadableError:
    try:
        media = open_media(path)
        if not isinstance(media, Photo):
            return UnreadableError(str(path), "it is a video")
        pixels = _varied(media.pixels(), variant)
    except UnreadableError as error:
        return error
    return _vision(networks).analyse(pixels)


def _varied(pixels: Pixels, variant: Variant) -> Pixels:
    if variant == "mirrored":
        return np.ascontiguousarray(pixels[:, ::-1])
    if variant == "squashed":
        squashed = Image.fromarray(pixels).resize((SQUASHED_SIDE, SQUASHED_SIDE))
        squashed.save(
            saved := io.BytesIO(), "AVIF", quality=SQUASHED_QUALITY, speed=8, max_threads=1
        )
        return np.asarray(Image.open(saved))
    return pixels


@cache
def _vision(networks: Networks) -> Vision:
    return Vision(networks)


def _load(entry: Path | None) -> Scene | None:
    with suppress(OSError, pickle.UnpicklingError, EOFError):
        return cast(Scene, pickle.loads(entry.read_bytes())) if entry else None
    return None


def _store(entry: Path | None, scene: Scene) -> None:
    if entry is None:
        return
    try:
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(entry) as scratch:
            scratch.write_bytes(pickle.dumps(scene))
    except OSError as error:
        raise TaggerError(f"{entry.parent}: cannot keep features: {error.strerror}") from error
