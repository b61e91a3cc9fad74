"""Makes the files in `models/vision` again."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from safetensors.numpy import save_file

from tagger.actions.describe import BASIS_FILE, CODE_SIZE, centred, uncentred
from tagger.actions.features import person_features
from tagger.media.opening import read_picture
from tagger.scene import Scene
from tagger.training.datasets.photo import LabelledPhoto
from tagger.training.fitting.probe import PHRASES_FILE
from tagger.training.heads.calibration import calibrate
from tagger.training.heads.optimise import Lesson, fit_head, make_lesson
from tagger.training.heads.phrases import embed_phrases
from tagger.training.heads.samples import Sampler, Turn
from tagger.training.heads.targets import Target, held_objects, make_target
from tagger.training.heads.teacher import Teacher
from tagger.training.heads.variations import Shown
from tagger.training.train import training_photos
from tagger.vision.graphs import siglip
from tagger.vision.graphs.builder import Array, Graph, Weights
from tagger.vision.graphs.dinov2 import dinov2
from tagger.vision.graphs.sight import HEAD_FILE, RANGES_FILE, sight
from tagger.vision.networks import Networks
from tagger.vision.published import DINOV2, SIGLIP, read_weights
from tagger.vision.see import Vision
from tagger.vision.session import gist_inputs, view_inputs
from tagger.vision.views import Pixels, picture_view

DATASETS = ("everyday", "stanford40", "extra")
_PLAIN = [Turn(pictures=1)] * 3
STAGES = (
    (_PLAIN, 4),
    (_PLAIN + [Turn(pictures=1, as_main=1), Turn(as_main=1)] * 2, 1),
    ([Turn(pictures=0.25, pairs=0.15, guessed=0.4, as_main=0.75, tilt=15)] * 4, 4),
)
"""The turns whose views each stage learns from, and its passes over them."""
KEPT = 0.25
"""The last stage overfits a little, so this much of the weights before it is mixed back in."""


def rebuild_vision(data: Path, out: Path, report: Callable[[str], None], every: int = 1) -> None:
    """every: use only every nth photo, for a trial."""
    photos = training_photos([data / name for name in DATASETS])[::every]
    typical = [_pixels(photo) for photo in photos[:: max(len(photos) // 48, 1)]]
    views = [view_inputs(each, picture_view(each.shape[1] / each.shape[0])) for each in typical]
    backbone = read_weights(DINOV2)
    ranges = calibrate(partial(dinov2, weights=backbone), views)

    targets = _targets([it for it in photos if not is_held_out(it)], data, Teacher(typical))
    sampler = Sampler(backbone, ranges)
    head: dict[str, Array] = {}
    for turns, passes in STAGES:
        before = head
        head = fit_head(list(_lessons(targets, turns, sampler, report)), passes, head, report)
    head = {name: KEPT * before[name] + (1 - KEPT) * each for name, each in head.items()}
    ranges = calibrate(partial(sight, backbone=backbone, ours=head), views) | ranges

    gist = partial(siglip.siglip, weights=read_weights(SIGLIP, prefix=siglip.PREFIX))
    ranges |= calibrate(gist, map(gist_inputs, typical))

    vision = _vision(backbone, head, ranges)
    basis = fit_basis([vision.see(_pixels(photo)) for photo in photos[::4]])
    out.mkdir(parents=True, exist_ok=True)
    files = {HEAD_FILE: head, RANGES_FILE: ranges, BASIS_FILE: basis, PHRASES_FILE: embed_phrases()}
    for name, tensors in files.items():
        save_file(tensors, out / name)


def is_held_out(photo: LabelledPhoto) -> bool:
    """An eighth of the training photos, for judging a head."""
    return zlib.crc32(photo.path.stem.encode()) % 8 == 0


def fit_basis(scenes: Sequence[Scene]) -> dict[str, Array]:
    rows = uncentred(np.concatenate([person_features(scene)[:3] for scene in scenes]))
    mean = rows.mean(axis=0)
    descriptions = centred(rows, mean)
    axes = np.linalg.eigh(descriptions.T @ descriptions).eigenvectors[:, ::-1][:, :CODE_SIZE]
    return {"mean": mean.astype(np.float16), "axes": np.ascontiguousarray(axes, np.float16)}


def _targets(
    photos: Sequence[LabelledPhoto], data: Path, teacher: Teacher
) -> list[tuple[LabelledPhoto, Target]]:
    """Shuffled, since each is shown beside the one before."""
    held = held_objects(data)
    targets = []
    for place in np.random.default_rng(0).permutation(len(photos)):
        photo = photos[place]
        taught, in_hand = teacher.find(_pixels(photo)), held.get(photo.path.with_suffix(""), [])
        targets.append((photo, make_target(photo, taught, in_hand)))
    return targets


def _lessons(
    targets: Sequence[tuple[LabelledPhoto, Target]],
    turns: Sequence[Turn],
    sampler: Sampler,
    report: Callable[[str], None],
) -> Iterator[Lesson]:
    before = None
    for number, (photo, target) in enumerate(targets):
        if number % 500 == 0:
            report(f"photo {number} of {len(targets)}")
        shown = Shown(_pixels(photo), target)
        for index, turn in enumerate(turns):
            mirror = (number + index) % 2 == 1
            yield from map(make_lesson, sampler.draw(shown, before or shown, turn, mirror))
        before = shown


def _vision(backbone: Weights, head: Weights, ranges: Weights) -> Vision:
    graph = Graph(ranges)
    sight(graph, backbone, head)
    with TemporaryDirectory() as folder:
        networks = Networks(Path(folder), "cpu")
        networks.sight.write_bytes(graph.model().SerializeToString())
        return Vision(networks)


def _pixels(photo: LabelledPhoto) -> Pixels:
    return np.asarray(read_picture(photo.path, 1000))
