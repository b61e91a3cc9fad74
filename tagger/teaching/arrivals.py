"""Applies what has been taught to pictures in the catalog, from their stored features."""

from collections import defaultdict
from collections.abc import Collection, Set

import numpy as np
from sqlalchemy import Connection

from tagger.actions.describe import picture_tokens
from tagger.actions.features import Floats
from tagger.actions.manifest import read_manifest
from tagger.catalog.pictures.load import scenes_of
from tagger.catalog.storage.sql import batches
from tagger.catalog.tags.index import store_taught_scores
from tagger.catalog.tags.taught import (
    TaughtAction,
    appearances_of,
    candidates,
    examples_in_library,
    likely_actions,
    load_taught,
)
from tagger.catalog.tags.thresholds import TagCondition, load_rules
from tagger.settings import Settings
from tagger.teaching.classifier import Classifier


def tag_arrivals(connection: Connection, picture_ids: Collection[int], settings: Settings) -> None:
    """Belongs in the transaction that stores them, so that no picture misses a lesson."""
    for action in load_taught(connection).values():
        apply_lesson(connection, action, picture_ids, settings)


def apply_lesson(
    connection: Connection, action: TaughtAction, picture_ids: Collection[int], settings: Settings
) -> None:
    within = parent_of(connection, action.within, settings)
    eligible = candidates(connection, action.vision, within, picture_ids)
    found = {}
    if eligible:
        classifier = Classifier.from_bytes(action.classifier)
        examples = examples_in_library(connection, action.name)
        known = {it: examples[it] for it in examples.keys() & eligible}
        shortlist = sift(connection, eligible, classifier.sieve).keys()
        found = score_pictures(connection, classifier, shortlist, known)
    store_taught_scores(connection, action.name, dict.fromkeys(picture_ids, ()) | found)


def parent_of(
    connection: Connection, within: str | None, settings: Settings
) -> TagCondition | None:
    return TagCondition(load_rules(connection, settings), [within]) if within else None


def built_in_tags(connection: Connection, picture_ids: Collection[int]) -> dict[int, set[str]]:
    """By the default model, which is the one that scores the examples."""
    return likely_actions(connection, picture_ids, read_manifest("default").version)


def sift(connection: Connection, picture_ids: Collection[int], sieve: Floats) -> dict[int, float]:
    """Those that may show the action, and how strongly. This loads no scene, which is slow."""
    passed: dict[int, float] = {}
    for ids, appearances in appearances_of(connection, picture_ids):
        strengths = picture_tokens(appearances) @ sieve
        for row in np.flatnonzero(strengths >= 1):
            passed[ids[row]] = max(float(strengths[row]), passed.get(ids[row], 0))
    return passed


def score_pictures(
    connection: Connection, classifier: Classifier, shortlist: Set[int], examples: dict[int, bool]
) -> dict[int, list[float]]:
    """Person by person, through all moments. An example's own label outranks its score."""
    found: defaultdict[int, list[float]] = defaultdict(list)
    for batch in batches(shortlist | examples.keys(), 500):
        moments = scenes_of(connection, batch).items()
        owners, scenes = zip(
            *((id_, it) for id_, each in moments for _, it in each if it.people), strict=True
        )
        tags = built_in_tags(connection, batch)
        scored = classifier.score(scenes, (tags[it] for it in owners))
        for picture_id, (shown, actors) in zip(owners, scored, strict=True):
            found[picture_id] += (actors * examples.get(picture_id, shown)).tolist()
    return found
