"""Trains the detector on SigLIP's tokens, and the pose head on DINOv2's."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np
from onnxruntime import InferenceSession

from tagger.geometry import WHOLE, Box
from tagger.training.datasets.photo import LabelledPhoto
from tagger.vision import predictions
from tagger.vision.crops import dinov2_inputs
from tagger.vision.graphs import siglip
from tagger.vision.graphs.build import crop_graph, detector_graph
from tagger.vision.graphs.builder import Array, Graph, Weights
from tagger.vision.graphs.dinov2 import dinov2
from tagger.vision.probes import PROBED
from tagger.vision.published import DINOV2, SIGLIP, read_weights
from tagger.vision.session import open_session
from tagger.vision.views import Pixels, person_view, picture_view
from tools.datasets import is_ordinary, pixels_of
from tools.rebuild.calibration import calibrate
from tools.rebuild.fitting import fit_head, stored
from tools.rebuild.samples import crop_shots, picture_shots, relit
from tools.rebuild.supervision import supervised, supervised_loss
from tools.rebuild.targets import Target
from tools.rebuild.variations import Example

Targets = Sequence[tuple[LabelledPhoto, Target]]
Report = Callable[[str], None]

DETECTOR_PASSES, POSE_PASSES = 4, 3
BLOCKS = 4
TYPICAL_PHOTOS = 32
PLAIN_TO_SEE = 0.15
"""The share of a view's height from which a person in it cannot be overlooked."""


class Embedded(NamedTuple):
    """What the probes for presence learn from."""

    embedding: Array
    shows: tuple[bool | None, ...]
    """For each of `PROBED`. None where it is arguable."""


def train_detector(targets: Targets, work: Path, report: Report) -> tuple[Weights, list[Embedded]]:
    published, random = read_weights(SIGLIP, prefix=siglip.PREFIX), np.random.default_rng(0)
    typical = typical_pictures(photo for photo, _ in targets)
    session = _tapped(partial(siglip.siglip, weights=published), typical)
    graph = Graph(None)
    siglip.siglip_pooling(graph, published)
    pooling = open_session(graph.model().SerializeToString())

    def run(pixels: Pixels) -> tuple[Array, Array]:
        inputs = relit({"pixels": pixels[None]}, random)
        [taps], tokens, hosts = session.run(["taps", "tokens", "hosts"], inputs)
        sizes = np.bincount(hosts).astype(np.float32)[None, None]
        return taps, pooling.run(None, {"tokens": tokens, "sizes": sizes})[0][0]

    samples, embedded, before = [], [], None
    with TemporaryFile(dir=work) as store:
        for photo, example in _examples(targets, report):
            for shot in picture_shots(example, before or example, is_ordinary(photo), random):
                taps, embedding = run(shot.view.cut(shot.example.pixels))
                samples.append(stored(shot.view, supervised(shot), taps, store))
                shows = (_shows(shot.example.target, name, shot.view.region) for name in PROBED)
                embedded.append(Embedded(embedding.copy(), tuple(shows)))
            before = example
        shape = predictions.OBJECT_BOX.stop, BLOCKS
        return fit_head(samples, shape, supervised_loss, DETECTOR_PASSES, report), embedded


def train_pose_head(targets: Targets, work: Path, report: Report) -> Weights:
    random = np.random.default_rng(0)
    typical = _typical_crops(targets)
    session = _tapped(partial(dinov2, weights=read_weights(DINOV2)), typical)
    samples = []
    with TemporaryFile(dir=work) as store:
        for _, example in _examples(targets, report):
            for shot in crop_shots(example, random):
                inputs = relit(dinov2_inputs(shot.example.pixels, shot.view), random)
                [[taps]] = session.run(["taps"], inputs)
                samples.append(stored(shot.view, supervised(shot), taps, store))
        shape = predictions.JOINT_SHOWN.stop, BLOCKS
        return fit_head(samples, shape, supervised_loss, POSE_PASSES, report)


def measure_ranges(targets: Targets, detector: Weights, pose: Weights) -> Weights:
    """Those of the shipped int8 graphs, but for the finder's."""
    published = read_weights(SIGLIP, prefix=siglip.PREFIX)
    picture = partial(detector_graph, published=published, detector=detector)
    crop = partial(crop_graph, published=read_weights(DINOV2), pose=pose)
    pictures = typical_pictures(photo for photo, _ in targets)
    return calibrate(picture, pictures) | calibrate(crop, _typical_crops(targets))


def typical_pictures(photos: Iterable[LabelledPhoto]) -> list[dict[str, Array]]:
    view = picture_view()
    return [
        {"pixels": view.cut(pixels_of(photo))[None], "cues": view.cues()}
        for photo in islice(photos, TYPICAL_PHOTOS)
    ]


def _typical_crops(targets: Targets) -> list[dict[str, Array]]:
    view = person_view(1, WHOLE, is_main=True)
    return [
        dinov2_inputs(pixels_of(photo), view) | {"cues": view.cues()}
        for photo, _ in targets[:TYPICAL_PHOTOS]
    ]


def _tapped(
    network: Callable[[Graph], tuple[str, ...]], typical: Sequence[dict[str, Array]]
) -> InferenceSession:
    """In int8, so that a head learns from the very tokens that it will be given."""
    graph = Graph(calibrate(network, typical))
    graph.output("taps", network(graph)[0])
    return open_session(graph.model().SerializeToString())


def _examples(targets: Targets, report: Report) -> Iterator[tuple[LabelledPhoto, Example]]:
    for number, (photo, target) in enumerate(targets):
        if number % 500 == 0:
            report(f"photo {number} of {len(targets)}")
        yield photo, Example(pixels_of(photo), target)


def _shows(target: Target, name: str, region: Box) -> bool | None:
    """None where there are only slivers, or small people."""
    seen = [each.box for each in target.boxes if each.name == name and each.box.overlap(region)]
    least = PLAIN_TO_SEE * region.height if name == "person" else 0
    if any(box.height > least and box.touch(region) > 0.5 for box in seen):
        return True
    return None if seen or name in target.unknown else False
