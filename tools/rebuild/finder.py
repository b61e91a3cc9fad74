"""Trains the finder on the tokens of SigLIP and of the finished detector, and fits the floors."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from tagger.geometry import Box
from tagger.vision import predictions
from tagger.vision.graphs import siglip
from tagger.vision.graphs.build import detector_graph, picture_graph
from tagger.vision.graphs.builder import Graph, Weights
from tagger.vision.people import choose_people, needs_a_closer_look
from tagger.vision.pipeline import candidates, close_candidates
from tagger.vision.probes import presence
from tagger.vision.published import SIGLIP, read_weights
from tagger.vision.session import open_session
from tagger.vision.tiles import analyse_tile, embed
from tagger.vision.views import Pixels, picture_view
from tools.datasets import faces_of, is_held_out, photos_of, pixels_of
from tools.groups import is_group, is_held_out_group
from tools.rebuild.calibration import calibrate
from tools.rebuild.crowds import Source, collages
from tools.rebuild.fitting import fit_head, stored
from tools.rebuild.floors import Seen, best_floors
from tools.rebuild.heads import Report, typical_pictures
from tools.rebuild.losses import face_loss
from tools.rebuild.samples import relit
from tools.rebuild.teacher import teach

BLOCKS, PASSES = 2, 3
ROUNDS = 2
"""In each, a photo meets other neighbours."""


def train_finder(
    data: Path, detector: Weights, ranges: Weights, work: Path, report: Report
) -> Weights:
    graph, view, random = Graph(ranges), picture_view(), np.random.default_rng(0)
    published = read_weights(SIGLIP, prefix=siglip.PREFIX)
    graph.output("taps", detector_graph(graph, published, detector)[0])
    session = open_session(graph.model().SerializeToString())
    samples = []
    with TemporaryFile(dir=work) as store:
        for pixels, crowd in collages(_sources(data), random):
            inputs = relit({"pixels": pixels[None], "cues": view.cues()}, random)
            samples.append(stored(view, crowd, session.run(["taps"], inputs)[0][0], store))
        return fit_head(samples, (predictions.FACE_SIZE.stop, BLOCKS), face_loss, PASSES, report)


def _sources(data: Path) -> list[Source]:
    """Photos of several people are few and matter most, so they are shown more often."""
    groups = {it: faces for it, faces in faces_of(data).items() if not is_held_out_group(it)}
    sources = [
        Source(photo, faces, taught, 16 if len(faces) > 1 else 4)
        for (photo, faces), taught in zip(groups.items(), teach(groups), strict=True)
    ]
    sources += (
        Source(photo, None, (), 4 if sum(bool(it.joints) for it in photo.people) > 1 else 2)
        for photo in photos_of(data, "everyday")
        if photo.people is not None and not is_held_out(photo)
    )
    actors = (it for it in photos_of(data, "stanford40") if it.people and not is_held_out(it))
    return sources * ROUNDS + [Source(photo, None, (), 1) for photo in actors]


def with_finders_ranges(data: Path, detector: Weights, finder: Weights, ranges: Weights) -> Weights:
    published = read_weights(SIGLIP, prefix=siglip.PREFIX)
    build = partial(picture_graph, published=published, detector=detector, finder=finder)
    return {**calibrate(build, typical_pictures(faces_of(data))), **ranges}


def fit_floors(
    data: Path, detector: Weights, finder: Weights, ranges: Weights
) -> dict[str, dict[str, float]]:
    """For the first look at a picture, and then for the closer one at a group."""
    published, graphs = read_weights(SIGLIP, prefix=siglip.PREFIX), (Graph(ranges), Graph(ranges))
    picture_graph(graphs[0], published, detector, finder)
    siglip.siglip_pooling(graphs[1], published)
    picture, pooling = (open_session(it.model().SerializeToString()) for it in graphs)

    def look(pixels: Pixels, labelled: Sequence[Box]) -> Seen:
        tile = analyse_tile(picture, pixels, picture_view())
        odds = presence(embed(pooling, tile, tile.region))
        return Seen(*candidates([tile]), odds["person"], labelled)

    def look_closer(pixels: Pixels, seen: Seen) -> Seen:
        people = choose_people(seen.bodies, seen.faces, seen.presence, first)
        if not needs_a_closer_look(people):
            return seen._replace(settled=first)
        bodies, faces = close_candidates(picture, pixels, people, seen.bodies)
        return seen._replace(bodies=bodies, faces=faces)

    groups, ordinary = (
        [(pixels, look(pixels, labelled)) for pixels, labelled in photos]
        for photos in (_held_out_groups(data), _held_out_ordinary(data))
    )
    first = best_floors([seen for _, seen in groups], [seen for _, seen in ordinary])
    close = best_floors([look_closer(*it) for it in groups], [look_closer(*it) for it in ordinary])
    return {"first": first._asdict(), "close": close._asdict()}


def _held_out_groups(data: Path) -> Iterator[tuple[Pixels, list[Box]]]:
    for photo, faces in faces_of(data).items():
        if is_held_out_group(photo) and is_group(faces):
            yield (pixels := pixels_of(photo)), faces
            yield pixels[:, ::-1].copy(), [face.mirrored() for face in faces]


def _held_out_ordinary(data: Path) -> Iterator[tuple[Pixels, list[Box]]]:
    for photo in photos_of(data, "everyday"):
        if photo.everyone and is_held_out(photo):
            yield pixels_of(photo), [person.box for person in photo.people or ()]
