"""What to ask the user about a taught action that leaves few pictures in doubt."""

import heapq

from sqlalchemy import Connection

from tagger.actions.learner import NEVER, Classifier
from tagger.catalog.tags import taught, unlabelled
from tagger.catalog.tags.thresholds import TagRules
from tagger.catalog.tags.verdicts import verdict_rows
from tagger.teaching.tagging import broader_tag
from tagger.vision.embeddings import vectors

QUESTIONS = 12
"""Each rejection uses up one, and each confirmation earns another."""


def suggested_pictures(
    connection: Connection, rules: TagRules, name: str, in_doubt: int
) -> list[int]:
    """The closest of those whose scores are too low to be stored, the closest first.

    Clear examples can teach an action so narrowly that every other picture scores next to nothing.
    """
    action = taught.load_taught(connection).get(name)
    if not (action and action.is_current) or in_doubt >= QUESTIONS:
        return []
    judged = taught.judged_pictures(connection, action)
    rejected = sum(not verdict_rows(connection, it, name)[-1]["confirmed"] for it in judged)
    if (wanted := min(QUESTIONS, QUESTIONS + len(judged) - 2 * rejected) - in_doubt) <= 0:
        return []
    library = unlabelled.embedded_pictures(connection, broader_tag(rules, action))
    unasked = set(library).difference(
        judged,
        taught.scored_pictures(connection, name),
        taught.examples_in_library(connection, name),
    )
    classifier = Classifier.from_bytes(action.classifier)
    best: dict[int, float] = {}
    for ids, embeddings in unlabelled.embedding_batches(connection, unasked):
        for id_, score in zip(ids, classifier.general(vectors(embeddings)), strict=True):
            if score > best.get(id_, NEVER):
                best[id_] = float(score)
    return heapq.nlargest(wanted, best, key=best.__getitem__)
