"""One round of learning: from examples, verdicts and the library to every picture's scores."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from sqlalchemy import Connection

from tagger.actions.model import load_model
from tagger.actions.vocabulary import with_implied
from tagger.base.errors import TaggerError
from tagger.catalog.pictures.load import scenes_of
from tagger.catalog.pictures.store import find_picture
from tagger.catalog.tags import taught
from tagger.catalog.tags.index import store_taught_scores
from tagger.catalog.tags.taught import Example, TaughtAction
from tagger.catalog.tags.verdicts import judged_scenes
from tagger.scene import Scene
from tagger.settings import Settings
from tagger.teaching.arrivals import apply_lesson, built_in_tags, parent_of, score_pictures, sift
from tagger.teaching.learning import Labelled, Unlabelled, learn, sieve_for
from tagger.teaching.vectors import space_for
from tagger.vision.version import VISION_VERSION

SAMPLED = 3000
CLOSEST_SAMPLED = 500
CLOSEST_OF_ALL = 300
MOST_VERDICTS = 1500
FAINT = 0.2
"""An example goes with each built-in action that it scores this much for."""


class NoExamplesError(TaggerError):
    """Verdicts have overruled them all."""


@dataclass(frozen=True, slots=True)
class Learnt:
    action: TaughtAction
    considered: Collection[int]
    scores: dict[int, list[float]]


def study(
    connection: Connection,
    settings: Settings,
    name: str,
    within: str | None,
    examples: Sequence[Example],
) -> Learnt:
    """Only reads, so that a watcher can go on writing meanwhile."""
    everything = library = taught.candidates(connection, VISION_VERSION, None)
    if parent := parent_of(connection, within, settings):
        library = taught.candidates(connection, VISION_VERSION, parent)
    labelled, seen = _labelled(connection, name, examples)
    batches = taught.appearances_of(connection, _sample(everything))
    space = space_for([it for _, batch in batches for it in batch])

    # Only what resembles the examples can tell where the action ends.
    closest = sift(connection, library, sieve_for(labelled, space.whitening))
    ranked = sorted(closest.keys() - seen, key=lambda it: (-closest[it], it))
    drawn = _sample(library)
    chosen = [it for it in ranked if it in drawn][:CLOSEST_SAMPLED]
    chosen = list(dict.fromkeys(chosen + ranked[:CLOSEST_OF_ALL]))
    moments, tags = scenes_of(connection, chosen), built_in_tags(connection, chosen)
    scenes = {it: next(scene for _, scene in moments[it] if scene.people) for it in chosen}
    unlabelled = [Unlabelled(scenes[it], tags[it], it in drawn) for it in chosen]
    usual = _built_in_actions([it.scene for it in labelled if it.positive], within)
    classifier = learn(labelled, unlabelled, usual, space)

    action = TaughtAction(name, within, classifier.to_bytes(), VISION_VERSION, len(library))
    places = {find_picture(connection, it.identity) or 0: it.positive for it in examples}
    known = {it: places[it] for it in places.keys() & library}
    return Learnt(action, library, score_pictures(connection, classifier, closest.keys(), known))


def publish(connection: Connection, settings: Settings, learnt: Learnt) -> None:
    """Pictures that await a newer vision keep the scores that they have."""
    name, vision = learnt.action.name, learnt.action.vision
    earlier = taught.candidates(connection, vision, None, taught.scored_pictures(connection, name))
    store_taught_scores(connection, name, dict.fromkeys(earlier, ()) | learnt.scores)
    within = parent_of(connection, learnt.action.within, settings)
    arrived = set(taught.candidates(connection, vision, within)).difference(learnt.considered)
    apply_lesson(connection, learnt.action, arrived, settings)


def _sample(picture_ids: Collection[int]) -> set[int]:
    return set(random.Random(0).sample(sorted(picture_ids), min(len(picture_ids), SAMPLED)))


def _built_in_actions(examples: Sequence[Scene], within: str | None) -> frozenset[str]:
    model = load_model()
    best = np.max([model.score(it).max(axis=0) for it in examples], axis=0)
    return with_implied([*compress(model.manifest.actions, best >= FAINT), *filter(None, [within])])


def _labelled(
    connection: Connection, name: str, examples: Sequence[Example]
) -> tuple[list[Labelled], set[int]]:
    """Also the ids of these pictures. A verdict on an example takes its place."""
    verdicts = [it for it in judged_scenes(connection, name) if it.vision == VISION_VERSION]
    usable = [
        it
        for it in verdicts
        # A confirmed video does not say which of its frames show the action.
        if it.scene.people and not (it.confirmed and it.time is not None and it.person is None)
    ]
    said = [
        ((it.picture_id, it.time), Labelled(it.scene, it.confirmed, it.person))
        for it in usable[-MOST_VERDICTS:]
    ]
    # Verdicts on a file and on its people can contradict each other, and the later one holds.
    latest = {moment: it.positive for moment, it in said if it.speaks_of_the_picture}
    labelled = [
        it for moment, it in said if not it.speaks_of_the_picture or it.positive == latest[moment]
    ]
    places = {it.identity: find_picture(connection, it.identity) for it in examples}
    overruled = {picture_id for picture_id, _ in latest}
    overruled |= {it.picture_id for it in usable if it.confirmed or it.person is None}
    labelled += [
        Labelled(it.scene, it.positive)
        for it in examples
        if it.scene.people and places[it.identity] not in overruled
    ]
    if not any(it.positive for it in labelled):
        raise NoExamplesError(
            f"Every example of {name} is rejected, so there is nothing to learn from."
        )
    return labelled, {it.picture_id for it in verdicts} | set(filter(None, places.values()))
