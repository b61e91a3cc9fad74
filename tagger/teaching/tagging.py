"""Scores the catalog's pictures for taught actions, from their stored embeddings."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from sqlalchemy import Connection

from tagger.catalog.pictures.load import scenes_of
from tagger.catalog.storage.sql import batches
from tagger.catalog.storage.tables import FLOOR
from tagger.catalog.tags import taught
from tagger.catalog.tags.index import store_taught_scores
from tagger.catalog.tags.taught import TaughtAction
from tagger.catalog.tags.thresholds import TagCondition, load_rules
from tagger.settings import Settings
from tagger.teaching.classifier import Classifier
from tagger.vision.embeddings import vectors


def tag_pictures(connection: Connection, picture_ids: Collection[int], settings: Settings) -> None:
    """Belongs in the transaction that stores them, so that no picture misses a taught action."""
    for action in taught.load_taught(connection).values():
        if action.is_current:
            tag_with(connection, action, picture_ids, settings)


def tag_with(
    connection: Connection, action: TaughtAction, picture_ids: Collection[int], settings: Settings
) -> None:
    found = {}
    within = broader_tag(connection, action.within, settings)
    if eligible := taught.embedded_pictures(connection, within, picture_ids):
        examples = taught.examples_in_library(connection, action.name)
        found = score_pictures(
            connection, Classifier.from_bytes(action.classifier), eligible, examples
        )
    replace_scores(connection, action.name, picture_ids, found)


def replace_scores(
    connection: Connection, action: str, earlier: Collection[int], found: Mapping[int, list[float]]
) -> None:
    """Pictures that wait to be read again keep the scores that they have."""
    stale = {*earlier, *found}
    stale -= taught.outdated_pictures(connection, stale)
    store_taught_scores(connection, action, {it: found.get(it, ()) for it in stale})


def broader_tag(
    connection: Connection, within: str | None, settings: Settings
) -> TagCondition | None:
    return TagCondition(load_rules(connection, settings), [within]) if within else None


def score_pictures(
    connection: Connection,
    classifier: Classifier,
    picture_ids: Collection[int],
    examples: Mapping[int, bool],
) -> dict[int, list[float]]:
    """Person by person, through all moments. An example's own label outranks its score."""
    best = dict.fromkeys(examples.keys() & picture_ids, 0.0)
    for ids, embeddings in taught.embedding_batches(connection, picture_ids):
        for id_, score in zip(ids, classifier.probabilities(vectors(embeddings)), strict=True):
            if score >= best.get(id_, FLOOR):
                best[id_] = float(score)
    found: defaultdict[int, list[float]] = defaultdict(list)
    for batch in batches(best.keys(), 500):
        moments = scenes_of(connection, batch).items()
        scenes = [(id_, scene) for id_, own in moments for _, scene in own if scene.people]
        probabilities = classifier.probabilities(vectors(it.embedding for _, it in scenes))
        for (id_, scene), probability in zip(scenes, probabilities, strict=True):
            shares = classifier.shares([person.embedding for person in scene.people])
            found[id_] += (shares * examples.get(id_, probability)).tolist()
    # Someone who is small, upside down or inside a sled is often not found.
    return {id_: found[id_] or [float(examples.get(id_, score))] for id_, score in best.items()}
