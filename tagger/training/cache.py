"""Photos to scenes, by the same code as a scan, kept so that no photo is analysed twice."""

import os
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from joblib import Parallel, cpu_count, delayed
from PIL import Image

from tagger.base.errors import TaggerError
from tagger.base.paths import cache_folder
from tagger.catalog.storage.packing import pack_scene, unpack_scene
from tagger.media.errors import UnreadableError
from tagger.media.opening import open_media
from tagger.media.photo import Photo
from tagger.media.pixels import Pixels
from tagger.scene import Scene
from tagger.training.datasets.files import content_key
from tagger.vision.networks import Networks
from tagger.vision.prepare import prepare_networks
from tagger.vision.version import VISION_VERSION

if TYPE_CHECKING:
    from tagger.vision.see import Vision

Variant = Literal["plain", "mirrored", "squashed"]
SQUASHED_SIDE = 224
_PHOTOS_PER_WORKER = 20
"""With fewer, starting a worker takes longer than it saves."""


def see_photos(
    paths: Sequence[Path],
    variant: Variant = "plain",
    *,
    progress: Callable[[int, int], None] = lambda done, total: None,
    workers: int | None = None,
) -> list[Scene | UnreadableError]:
    """A scene for each path, in order. `progress` counts the photos that were not cached."""
    folder = cache_folder() / "features" / VISION_VERSION / variant
    entries = [folder / key if (key := content_key(path)) else None for path in paths]
    seen = {place: scene for place, entry in enumerate(entries) if (scene := _load(entry))}
    results: dict[int, Scene | UnreadableError] = dict(seen)
    if missing := [place for place in range(len(paths)) if place not in seen]:
        networks = prepare_networks()
        workers = min(workers or cpu_count(), 1 + len(missing) // _PHOTOS_PER_WORKER)
        jobs = (delayed(_see)(networks, paths[place], variant) for place in missing)
        outcomes = Parallel(workers, return_as="generator")(jobs)
        for done, (place, outcome) in enumerate(zip(missing, outcomes, strict=True), 1):
            if isinstance(outcome, bytes):
                _store(entries[place], outcome)
                outcome = unpack_scene(outcome)
            results[place] = outcome
            progress(done, len(missing))
    return [results[place] for place in range(len(paths))]


def _see(networks: Networks, path: Path, variant: Variant) -> bytes | UnreadableError:
    try:
        media = open_media(path)
        if not isinstance(media, Photo):
            return UnreadableError(str(path), "it is a video")
        pixels = _varied(media.pixels(), variant)
    except UnreadableError as error:
        return error
    scene = _vision(networks).see(pixels)
    # Which photos a model will be unsure of is not known yet. Variants have the same gist.
    if scene.people and variant == "plain":
        scene = _vision(networks).with_gist(scene, pixels)
    return pack_scene(scene)


def _varied(pixels: Pixels, variant: Variant) -> Pixels:
    if variant == "mirrored":
        return np.ascontiguousarray(pixels[:, ::-1])
    if variant == "squashed":
        return np.asarray(Image.fromarray(pixels).resize((SQUASHED_SIDE, SQUASHED_SIDE)))
    return pixels


@cache
def _vision(networks: Networks) -> "Vision":
    from tagger.vision.see import Vision

    return Vision(networks)


def _load(entry: Path | None) -> Scene | None:
    with suppress(OSError, struct.error, IndexError):
        return unpack_scene(entry.read_bytes()) if entry else None
    return None


def _store(entry: Path | None, packed: bytes) -> None:
    if entry is None:
        return
    draft = entry.with_suffix(f".{os.getpid()}")
    try:
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.write_bytes(packed)
        draft.replace(entry)
    except OSError as error:
        raise TaggerError(f"{entry.parent}: cannot keep features: {error.strerror}") from error
