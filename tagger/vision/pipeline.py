"""From pixels to a scene: SigLIP once on the picture, then DINOv2 on each prominent person."""

from collections.abc import Sequence
from contextlib import nullcontext
from threading import Lock

import cv2
import numpy as np
from onnxruntime import InferenceSession

from tagger.geometry import WHOLE, Box
from tagger.media.pixels import Sharpen
from tagger.scene import Object, Person, Scene
from tagger.vision.crops import Crop, analyse_crop
from tagger.vision.embeddings import quantised, unit
from tagger.vision.networks import Networks
from tagger.vision.objects import choose_objects
from tagger.vision.parts import body_parts, head_of
from tagger.vision.people import (
    FAINTEST_BODY,
    FAINTEST_FACE,
    Found,
    choose_people,
    count_prominent,
    fitted_floors,
    is_same_person,
    needs_a_closer_look,
    shows_a_neighbour,
)
from tagger.vision.predictions import Face
from tagger.vision.probes import orientation, presence
from tagger.vision.session import open_session
from tagger.vision.tiles import Tile, analyse_tile, embed
from tagger.vision.views import CLOSE_WIDTH, Floats, Pixels, close_views, person_view, tile_views

REACH = 1.5
"""A person's box, grown by this, touches the objects that they may be using."""
SURROUNDINGS = 1.1
"""The same for what their embedding is taken of."""
MOST_ENLARGEMENT = 1.25
"""Of a thumbnail, for a crop. So few tiles are decoded: none for the large, few for the small."""
NOT_UPRIGHT, UPRIGHT = 0.3, 0.7
"""A picture that is less likely than the first to be upright is turned, to reach the second."""


class Vision:
    """Several threads may use it at once."""

    def __init__(self, networks: Networks) -> None:
        cv2.setNumThreads(1)
        self._picture, self._pooling, self._crop = (
            open_session(graph, networks.device)
            for graph in (networks.picture, networks.pooling, networks.crop)
        )
        # Not every accelerator's provider can run two things at once.
        self._lock = nullcontext() if networks.device == "cpu" else Lock()

    def analyse(self, pixels: Pixels, sharpen: Sharpen | None = None) -> Scene:
        """pixels: RGB, (height, width, 3). Boxes are theirs, also where they lie on their side."""
        with self._lock:
            tiles = self._tiles(pixels)
            if (likelihoods := _orientation(tiles))[0] < NOT_UPRIGHT:
                for turns in (np.argsort(-likelihoods[1:])[:2] + 1).tolist():
                    turned = np.ascontiguousarray(np.rot90(pixels, turns))
                    if _orientation(again := self._tiles(turned))[0] >= UPRIGHT:
                        whole = np.rot90(sharpen(WHOLE), turns).copy() if sharpen else turned
                        return self._scene(whole, again, None).turned(-turns)
            return self._scene(pixels, tiles, sharpen)

    def _tiles(self, pixels: Pixels) -> list[Tile]:
        views = tile_views(pixels.shape[1] / pixels.shape[0])
        return [analyse_tile(self._picture, pixels, view) for view in views]

    def _scene(self, pixels: Pixels, tiles: Sequence[Tile], sharpen: Sharpen | None) -> Scene:
        aspect = pixels.shape[1] / pixels.shape[0]
        embedding = unit(np.sum([embed(self._pooling, it, it.region) for it in tiles], axis=0))
        odds = presence(embedding)
        found = self._people(pixels, tiles, odds["person"], sharpen)
        views: list[Tile | Crop] = [*tiles, *(crop for _, crop in found if crop)]
        objects = choose_objects([view.predictions for view in views], odds)
        people, everyone = [], [person for person, _ in found]
        for person, crop in found:
            box, parts = person.box, {"head": head_of(person.face)} if person.face else {}
            if crop and not shows_a_neighbour(crop, person, everyone):
                box, parts = crop.subject.box, parts | body_parts(crop.joints, aspect)
            reach = box.grown(REACH)
            own = embed(self._pooling, _nearest(tiles, box), box.grown(SURROUNDINGS))
            people.append(
                Person(
                    box,
                    person.score,
                    parts,
                    tuple(index for index, each in enumerate(objects) if reach.overlap(each.box)),
                    quantised(own),
                    crop.features if crop else None,
                )
            )
        return Scene(aspect, tuple(people), objects, quantised(embedding))

    def _people(
        self, pixels: Pixels, tiles: Sequence[Tile], anybody: float, sharpen: Sharpen | None
    ) -> list[tuple[Found, Crop | None]]:
        bodies, faces = candidates(tiles)
        people = choose_people(bodies, faces, anybody, fitted_floors())
        if len(tiles) == 1 and needs_a_closer_look(people):
            source = sharpen(WHOLE) if sharpen else pixels
            closer = close_candidates(self._picture, source, people, bodies)
            people = choose_people(*closer, anybody, fitted_floors("close")) or people
        aspect, prominent = pixels.shape[1] / pixels.shape[0], count_prominent(people)
        if sharpen:  # It raises for someone who is only in a stale thumbnail.
            for person in people:
                sharpen(person.box.grown(0.05))
        cropped: list[tuple[Found, Crop]] = []
        for person in people[:prominent]:
            view = person_view(aspect, person.box, not cropped)
            is_blurred = view.enlargement(pixels) > MOST_ENLARGEMENT
            source = sharpen(view.region) if sharpen and is_blurred else pixels
            crop = analyse_crop(self._crop, source, view)
            # Two faces are two people, whatever their crops show.
            rivals = (other for it, other in cropped if not (person.face and it.face))
            if not any(is_same_person(crop, other) for other in rivals):
                cropped.append((person, crop))
        return [*cropped, *((person, None) for person in people[prominent:])]


def candidates(tiles: Sequence[Tile]) -> tuple[list[Object], list[Face]]:
    """Bodies and faces. Where tiles overlap, each is taken from the tile that is nearest."""
    bodies: list[Object] = []
    faces: list[Face] = []
    for tile in tiles:
        detected, found = tile.predictions.people(FAINTEST_BODY), tile.finder.faces(FAINTEST_FACE)
        bodies += (each for each in detected if _nearest(tiles, each.box) is tile)
        faces += (each for each in found if _nearest(tiles, each.box) is tile)
    return bodies, faces


def close_candidates(
    session: InferenceSession, pixels: Pixels, people: Sequence[Found], bodies: Sequence[Object]
) -> tuple[list[Object], list[Face]]:
    """From two enlarged halves. A body too wide for their overlap is kept from the first look."""
    views = close_views([person.box for person in people])
    closer, faces = candidates([analyse_tile(session, pixels, view) for view in views])
    overlap = 2 * CLOSE_WIDTH - 1
    narrow = [each for each in closer if each.box.width <= overlap]
    return narrow + [each for each in bodies if each.box.width > overlap], faces


def _orientation(tiles: Sequence[Tile]) -> Floats:
    return orientation(np.mean([tile.moments for tile in tiles], axis=0))


def _nearest(tiles: Sequence[Tile], box: Box) -> Tile:
    return min(tiles, key=lambda tile: abs(tile.region.centre[0] - box.centre[0]))
