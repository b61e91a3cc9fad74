"""Learns one action from its phrase, its examples, the verdicts on it and the library."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from sqlalchemy import Connection

from tagger.actions import learner
from tagger.actions.concept import sampled_ranks
from tagger.actions.learner import NEVER, Classifier, Kept, Library, Said, Seen
from tagger.catalog.pictures.load import embeddings_of, load_pictures
from tagger.catalog.pictures.store import find_picture
from tagger.catalog.tags import taught, unlabelled
from tagger.catalog.tags.overrides import apply_verdicts, broader_actions
from tagger.catalog.tags.taught import Example, TaughtAction
from tagger.catalog.tags.thresholds import CONFIRMED, REJECTED, TagRules
from tagger.scene import Person
from tagger.teaching.tagging import (
    broader_tag,
    frames_of,
    replace_scores,
    score_pictures,
    tag_with,
    tagged_by_words,
)
from tagger.vision.embeddings import Floats, vectors

MOST_VERDICTS = 1000
MOST_TAGGED = 2000
"""So many pictures are enough to tell what those with a tag have in common."""
_ACTS = {CONFIRMED: True, REJECTED: False}


@dataclass(frozen=True, slots=True)
class Learnt:
    action: TaughtAction
    considered: Collection[int]
    scores: dict[int, list[float]]


def learn(
    connection: Connection,
    rules: TagRules,
    action: TaughtAction,
    phrase: Floats | None,
    examples: Sequence[Example],
    kept: Kept,
) -> Learnt:
    """Only reads, so that a watcher can go on writing meanwhile."""
    library = unlabelled.embedded_pictures(connection, broader_tag(rules, action))
    judged = taught.judged_pictures(connection, action)
    said = list(_verdicts(connection, rules, action, list(judged)[-MOST_VERDICTS:]))
    times = [judged[id_] for id_, _ in said]
    overruled = {id_ for id_, it in said if it.shown is not None}
    own = {it: find_picture(connection, it.identity) for it in examples}
    known = {id_: it.positive for it, id_ in own.items() if id_}
    seen = frames_of(connection, rules, action, known)
    for example, id_ in own.items():
        if id_ not in overruled:
            one = Said(vectors([example.embedding])[0], example.positive, is_example=True)
            said.append((id_ or 0, _with_base(one, seen[id_][0]) if id_ in seen else one))
            times.append(example.added)
    least = tagged_by_words(connection, rules, action, judged) | dict(kept.odds)
    lessons = [replace(it, base=max(it.base, least.get(id_, NEVER))) for id_, it in said]
    others = _Unlabelled(connection, rules, action, set(library).difference(dict(said)))
    classifier = learner.learn(
        lessons, phrase, action.built_in, Library(others.closest, others.tagged)
    )
    survived = [place for place, it in enumerate(times) if it < kept.since]
    classifier = replace(classifier, kept=replace(kept, survived=survived))
    learnt = replace(
        action,
        classifier=classifier.to_bytes(),
        version=taught.learner_version(),
        library_size=len(library),
        judged=taught.checksum(judged),
    )
    scores = score_pictures(connection, rules, action, classifier, library, known)
    return Learnt(learnt, library, scores)


def store_scores(connection: Connection, rules: TagRules, learnt: Learnt) -> None:
    """Also scores the pictures that arrived while it was being learnt."""
    action = learnt.action
    earlier = taught.scored_pictures(connection, action.name)
    replace_scores(connection, action, earlier, learnt.scores)
    library = unlabelled.embedded_pictures(connection, broader_tag(rules, action))
    tag_with(connection, rules, action, set(library).difference(learnt.considered))


@dataclass(frozen=True, slots=True)
class _Unlabelled:
    connection: Connection
    rules: TagRules
    action: TaughtAction
    picture_ids: Collection[int]

    def closest(self, score: Callable[[Floats], Floats]) -> Floats:
        """Each picture counts once, by its closest frame."""
        best: dict[int, tuple[float, int]] = {}
        frame = 0
        for ids, embeddings in unlabelled.embedding_batches(self.connection, self.picture_ids):
            for id_, close in zip(ids, score(vectors(embeddings)).tolist(), strict=True):
                frame = frame + 1 if id_ in best else 0
                if not frame or close > best[id_][0]:
                    best[id_] = close, frame
        ranks = sampled_ranks(np.array([close for close, _ in best.values()], np.float32))
        chosen = np.array(list(best), np.int64)[ranks].tolist()
        stored = embeddings_of(self.connection, chosen)
        return vectors(list(stored[it].frames.values())[best[it][1]] for it in chosen)

    def tagged(self, plain: Classifier) -> Floats:
        ids, found = self.picture_ids, [vectors([])]
        if not self.action.built_in:
            for _, embeddings in unlabelled.embedding_batches(self.connection, ids):
                pictures = vectors(embeddings)
                found.append(pictures[plain.general(pictures) > 0])
            return np.vstack(found)
        based = sorted(unlabelled.pictures_with_score(self.connection, self.action.name, ids))
        some = based[:: 1 + len(based) // MOST_TAGGED]
        frames = frames_of(self.connection, self.rules, self.action, some).values()
        return vectors(it.scene.embedding for own in frames for it in own if _base(it) > 0)


def _base(seen: Seen) -> float:
    return NEVER if seen.base is None else float(seen.base.max(initial=NEVER))


def _with_base(said: Said, seen: Seen) -> Said:
    return replace(said, base=_base(seen), taken=seen.taken)


def _verdicts(
    connection: Connection, rules: TagRules, action: TaughtAction, picture_ids: Collection[int]
) -> Iterator[tuple[int, Said]]:
    """As they stand in the end, since a later verdict can overturn an earlier one."""
    pictures = load_pictures(connection, picture_ids, rules.models)
    broader = broader_actions(connection)
    for id_, frames in sorted(frames_of(connection, rules, action, picture_ids).items()):
        levels = apply_verdicts(pictures[id_], broader)
        whole = levels.file.get(action.name)
        everyone = (_ACTS.get(it.get(action.name, 0)) for it in levels.people)
        for (time, _), seen in zip(pictures[id_].scenes, frames, strict=False):
            people, embedding = seen.scene.people, seen.scene.embedding
            acts = list(islice(everyone, len(people)))
            # A confirmed video does not say which of its frames show the action.
            shown = _shown(people, acts, None if whole == CONFIRMED and time is not None else whole)
            is_personal = shown is not False and any(it is not None for it in acts)
            if embedding and (shown is not None or is_personal):
                each = [*zip(vectors(it.embedding for it in people), acts, strict=True)]
                said = Said(vectors([embedding])[0], shown, people=each if is_personal else ())
                yield id_, _with_base(said, seen)


def _shown(
    people: Sequence[Person], acts: Sequence[bool | None], whole: float | None
) -> bool | None:
    """Rejecting a picture's prominent people rejects it: those in the background have no parts."""
    if any(acts) or whole == CONFIRMED:
        return True
    is_rejected = acts[0] is False if acts else whole == REJECTED
    are_left = any(it.parts for it, own in zip(people, acts, strict=True) if own is None)
    return False if is_rejected and not are_left else None
