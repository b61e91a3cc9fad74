"""Scores the catalog's pictures by what was learnt, from their stored embeddings."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from tagger.actions.learner import NEVER, Classifier, Seen, log_odds
from tagger.actions.naming import actions_named
from tagger.base.logistic import sigmoid
from tagger.catalog.pictures.load import embeddings_of, scenes_of
from tagger.catalog.storage.sql import batches
from tagger.catalog.storage.tables import FLOOR
from tagger.catalog.tags import taught, unlabelled
from tagger.catalog.tags.index import store_corrected_scores, store_taught_scores
from tagger.catalog.tags.taught import TaughtAction
from tagger.catalog.tags.thresholds import TagCondition, TagRules, load_rules
from tagger.scene import Scene
from tagger.settings import Settings
from tagger.vision.embeddings import Floats, vectors

UNCHANGED = 0.001
"""A correction that moves no score by more than this is not stored."""
BARELY = 0.1
"""Log odds that just make a tag."""


def tag_pictures(connection: Connection, picture_ids: Collection[int], settings: Settings) -> None:
    """Belongs in the transaction that stores them, so that no picture misses what was learnt."""
    rules = load_rules(connection, settings)
    for action in taught.load_learnt(connection).values():
        if action.is_current:
            tag_with(connection, rules, action, picture_ids)


def tag_with(
    connection: Connection, rules: TagRules, action: TaughtAction, picture_ids: Collection[int]
) -> None:
    found = {}
    if eligible := unlabelled.embedded_pictures(
        connection, broader_tag(rules, action), picture_ids
    ):
        classifier = Classifier.from_bytes(action.classifier)
        examples = taught.examples_in_library(connection, action.name)
        found = score_pictures(connection, rules, action, classifier, eligible, examples)
    replace_scores(connection, action, picture_ids, found)


def replace_scores(
    connection: Connection,
    action: TaughtAction,
    earlier: Collection[int],
    found: Mapping[int, list[float]],
) -> None:
    """Pictures that wait to be read again keep the scores that they have."""
    stale = {*earlier, *found}
    stale -= unlabelled.outdated_pictures(connection, stale)
    store = store_corrected_scores if action.built_in else store_taught_scores
    if stale:
        store(connection, action.name, {it: found.get(it, ()) for it in stale})


def broader_tag(rules: TagRules, action: TaughtAction) -> TagCondition | None:
    return TagCondition(rules, [action.within]) if action.within else None


def score_pictures(
    connection: Connection,
    rules: TagRules,
    action: TaughtAction,
    classifier: Classifier,
    picture_ids: Collection[int],
    examples: Mapping[int, bool],
) -> dict[int, list[float]]:
    """As `store_taught_scores` takes them. An example's own label outranks its score."""
    chosen = _worth_scoring(connection, action, classifier, picture_ids)
    named = tagged_by_words(connection, rules, action, picture_ids) if classifier.by_words else {}
    least = named | dict(classifier.kept.odds)
    chosen |= (examples.keys() | least.keys()).intersection(picture_ids)
    if action.built_in:  # Beside a verdict, a record shows what the model itself found.
        chosen -= taught.judged_pictures(connection, action).keys()
    found = {}
    for batch in batches(chosen, 500):
        seen = frames_of(connection, rules, action, batch)
        for id_ in seen.keys() & least.keys():
            best = classifier.general(vectors(it.scene.embedding for it in seen[id_])).argmax()
            is_kept = id_ in classifier.kept.odds
            seen[id_][best] = replace(seen[id_][best], least=least[id_], is_kept=is_kept)
        scores = iter(classifier.scores([it for frames in seen.values() for it in frames]))
        for id_, frames in seen.items():
            own = _joined(frames, [next(scores) for _ in frames])
            if id_ in examples:
                own = own / own.max() if examples[id_] and own.max() else own * 0 + examples[id_]
            if not action.built_in or _differs(own, frames):
                found[id_] = own.tolist()
    return found


def tagged_by_words(
    connection: Connection, rules: TagRules, action: TaughtAction, among: Collection[int]
) -> dict[int, float]:
    """Base log odds of what a search adds to a phrase's matches: the tags of an action it names."""
    named = actions_named(action.phrase, rules.known - rules.taught)
    tag = TagCondition(rules, named)
    found = unlabelled.embedded_pictures(connection, tag, among) if named else ()
    return dict.fromkeys(found, BARELY)


def frames_of(
    connection: Connection, rules: TagRules, action: TaughtAction, picture_ids: Collection[int]
) -> dict[int, list[Seen]]:
    """Each picture's moments, and then a video's other frames, whose people are not stored."""
    moments = scenes_of(connection, picture_ids)
    taken = unlabelled.seconds_taken(connection, picture_ids)
    videos = embeddings_of(connection, [it for it in moments if moments[it][0][0] is not None])
    modelled = picture_ids if action.built_in else ()
    models = unlabelled.model_scores(connection, action.name, modelled, rules.models)
    found = defaultdict(list)
    for id_, scenes in moments.items():
        model_id, scores = models.get(id_, (None, []))
        cut = _cut(rules, action, model_id)
        for number, (_, scene) in enumerate(scenes):
            base = log_odds(scores[number]) - cut if scores else None
            found[id_].append(Seen(scene, base, NEVER, taken.get(id_, np.nan), cut))
        for time, embedding in videos[id_].frames.items() if id_ in videos else ():
            if time not in dict(scenes):
                frame = Scene(scenes[0][1].aspect, (), (), embedding)
                found[id_].append(replace(found[id_][0], scene=frame, base=None))
    return dict(found)


def _cut(rules: TagRules, action: TaughtAction, model_id: int | None) -> float:
    """A taught action's scores do not depend on the settings, and a correction of a tag must."""
    threshold = rules.threshold(action.name, model_id)
    return float(log_odds(threshold)) if action.built_in and FLOOR <= threshold < 1 else 0.0


def _worth_scoring(
    connection: Connection, action: TaughtAction, classifier: Classifier, ids: Collection[int]
) -> set[int]:
    based = unlabelled.pictures_with_score(connection, action.name, ids if action.built_in else ())
    chosen, floor = set(), float(log_odds(FLOOR))
    ids = based if action.built_in and classifier.only_lowers else ids
    for owners, embeddings in unlabelled.embedding_batches(connection, ids):
        has_base = np.array([it in based for it in owners])
        may_change = classifier.may_change(vectors(embeddings), has_base, floor)
        chosen.update(np.array(owners)[may_change].tolist())
    return chosen


def _joined(frames: Sequence[Seen], scores: Sequence[Floats]) -> Floats:
    """All people's, and that of the best frame without people if it beats them.

    Someone who is small, upside down or inside a sled is often not found.
    """
    pairs = list(zip(frames, scores, strict=True))
    people = [score for it, own in pairs if it.scene.people for score in own]
    others = [own[0] for it, own in pairs if not it.scene.people]
    is_better = max(others, default=-1) > max(people, default=-1)
    return np.array([*people, max(others)] if is_better else people, np.float32)


def _differs(scores: Floats, frames: Sequence[Seen]) -> bool:
    """Whether they are other than the model's."""
    before = np.fromiter(_model_scores(frames), np.float32)
    moved = abs(scores - np.pad(before, (0, len(scores) - len(before))))
    return bool((moved > UNCHANGED).any() and max(*scores, *before, 0) >= FLOOR)


def _model_scores(frames: Sequence[Seen]) -> Iterator[float]:
    for it in frames:
        yield from [0.0] * len(it.scene.people) if it.base is None else sigmoid(it.base + it.cut)
