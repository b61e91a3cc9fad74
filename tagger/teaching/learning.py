"""Learns one action from its phrase, its examples, the verdicts on it and the library."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sqlalchemy import Connection

from tagger.actions.features import Floats
from tagger.catalog.pictures.load import embeddings_of, load_pictures, scenes_of
from tagger.catalog.pictures.store import find_picture
from tagger.catalog.tags import taught
from tagger.catalog.tags.overrides import apply_verdicts, broader_actions
from tagger.catalog.tags.taught import Example, TaughtAction
from tagger.catalog.tags.thresholds import CONFIRMED, REJECTED, load_rules
from tagger.settings import Settings
from tagger.teaching.classifier import Prior
from tagger.teaching.fitting import Labels, first_scores, fit, fit_prior, stand_ins
from tagger.teaching.tagging import broader_tag, replace_scores, score_pictures, tag_with
from tagger.vision.embeddings import vectors
from tagger.vision.version import EMBEDDING_VERSION

RANKS = 1500
"""The library is sampled at so many ranks: all of its closest pictures, and ever fewer after."""
MOST_VERDICTS = 1000


@dataclass(frozen=True, slots=True)
class Learnt:
    action: TaughtAction
    considered: Collection[int]
    scores: dict[int, list[float]]


@dataclass(frozen=True, slots=True)
class _Said:
    """What the user said of one photo or frame."""

    picture_id: int | None
    embedding: bytes
    positive: bool | None
    """None where they only rejected some of its people."""
    actors: Sequence[bytes] = ()
    bystanders: Sequence[bytes] = ()


@dataclass(frozen=True, slots=True)
class _Ranked:
    score: float
    picture_id: int
    frame: int


def learn(
    connection: Connection,
    settings: Settings,
    action: TaughtAction,
    phrase: Floats,
    examples: Sequence[Example],
) -> Learnt:
    """Only reads, so that a watcher can go on writing meanwhile."""
    library = taught.embedded_pictures(connection, broader_tag(connection, action.within, settings))
    judged = taught.judged_pictures(connection, action.name)
    said = list(_verdicts(connection, settings, action.name, judged[-MOST_VERDICTS:]))
    overruled = {it.picture_id for it in said if it.positive is not None}
    own = [
        _Said(find_picture(connection, it.identity), it.embedding, it.positive, it.people)
        for it in examples
    ]
    said += [it for it in own if it.picture_id not in overruled]
    labels = Labels(
        [it.embedding for it in said if it.positive],
        [it.embedding for it in said if it.positive is False],
        [it.actors for it in said if it.positive and it.actors],
        [person for it in said for person in it.bystanders],
    )
    others = set(library).difference(it.picture_id for it in said)
    prior = fit_prior(phrase, labels.positives)
    ranking, plausible = _ranking(connection, prior, others)
    if labels.negatives and not labels.positives:
        matches = _embeddings(connection, [it for it in ranking[:RANKS] if it.score > 0])
        labels = replace(labels, positives=stand_ins(prior, matches, labels.negatives))
        prior = fit_prior(phrase, labels.positives)
        ranking, plausible = _ranking(connection, prior, others)
    ranks = np.unique(np.geomspace(1, len(ranking) + 1, RANKS).astype(int) - 1)
    sample = [ranking[rank] for rank in ranks if rank < len(ranking) and labels.positives]
    classifier = fit(prior, labels, _embeddings(connection, sample))

    known = {it.picture_id: bool(it.positive) for it in own if it.picture_id}
    scores = score_pictures(connection, classifier, plausible | (set(library) - others), known)
    learnt = replace(
        action,
        classifier=classifier.to_bytes(),
        version=EMBEDDING_VERSION,
        library_size=len(library),
        judged=len(judged),
    )
    return Learnt(learnt, library, scores)


def store_scores(connection: Connection, settings: Settings, learnt: Learnt) -> None:
    """Also scores the pictures that arrived while it was being learnt."""
    action = learnt.action
    replace_scores(
        connection, action.name, taught.scored_pictures(connection, action.name), learnt.scores
    )
    library = taught.embedded_pictures(connection, broader_tag(connection, action.within, settings))
    tag_with(connection, action, set(library).difference(learnt.considered), settings)


def _ranking(
    connection: Connection, prior: Prior, picture_ids: Collection[int]
) -> tuple[list[_Ranked], set[int]]:
    """The pictures, each by its best frame, the closest first. Also those worth scoring."""
    best: dict[int, _Ranked] = {}
    plausible: set[int] = set()
    for ids, embeddings in taught.embedding_batches(connection, picture_ids):
        pictures, frame = vectors(embeddings), 0
        plausible.update(np.array(ids)[prior.is_plausible(pictures)].tolist())
        for id_, score in zip(ids, first_scores(prior, pictures).tolist(), strict=True):
            frame = frame + 1 if id_ in best else 0
            if not frame or score > best[id_].score:
                best[id_] = _Ranked(score, id_, frame)
    return sorted(best.values(), key=lambda it: -it.score), plausible


def _embeddings(connection: Connection, chosen: Sequence[_Ranked]) -> list[bytes]:
    stored = embeddings_of(connection, [it.picture_id for it in chosen])
    return [list(stored[it.picture_id].frames.values())[it.frame] for it in chosen]


def _verdicts(
    connection: Connection, settings: Settings, action: str, picture_ids: Collection[int]
) -> Iterator[_Said]:
    """As they stand in the end, since a later verdict can overturn an earlier one."""
    pictures = load_pictures(connection, picture_ids, load_rules(connection, settings).models)
    broader = broader_actions(connection)
    for id_, moments in scenes_of(connection, picture_ids).items():
        levels = apply_verdicts(pictures[id_], broader)
        whole, everyone = levels.file.get(action), (it.get(action) for it in levels.people)
        for time, scene in moments:
            people = list(zip(scene.people, everyone, strict=False))
            if not scene.embedding:
                continue
            actors = [it for it, level in people if level == CONFIRMED]
            left = [it for it, level in people if level != REJECTED]
            main = people[0][1] if people else whole
            # A confirmed video does not say which of its frames show the action.
            if actors or (whole == CONFIRMED and time is None):
                positive = True
            elif main == REJECTED and not any(it.crop for it in left):
                positive = False  # at most people in the background are left
            else:
                positive = None
            yield _Said(
                id_,
                scene.embedding,
                positive,
                [it.embedding for it in actors or left if it.embedding],
                [
                    it.embedding
                    for it, level in people
                    if it.embedding and level == REJECTED and positive is not False
                ],
            )
