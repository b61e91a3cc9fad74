"""How the user's verdicts override scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from tagger.actions.vocabulary import vocabulary
from tagger.catalog.pictures.load import LoadedPicture, ScoredPerson
from tagger.catalog.records import SegmentRecord, Verdict
from tagger.catalog.storage import tables
from tagger.catalog.tags.thresholds import CONFIRMED, REJECTED

SAME_PERSON_IOU = 0.4
SAME_PERSON_INSIDE, SAME_PERSON_INSIDE_IOU = 0.8, 0.2
"""A lower IoU will do where one box lies mostly in the other, as when only one has the legs."""
SAME_MOMENT_SECONDS = 0.25


@dataclass(slots=True)
class EffectiveScores:
    """Scores by action, with CONFIRMED or REJECTED in place of those that the user judged."""

    file: Mapping[str, float]
    people: Sequence[Mapping[str, float]]
    segments: Sequence[SegmentRecord]


def broader_actions(connection: Connection) -> dict[str, str]:
    """For each action that is a kind of another, that other."""
    own = tables.taught_actions.c
    taught = select(own.name, own.within).where(~own.built_in)
    pairs = [(it.name, it.implies) for it in vocabulary().values()]
    pairs += [(row.name, row.within) for row in connection.execute(taught)]
    return {name: broader for name, broader in dict(pairs).items() if broader}


def judged_people(
    verdict: Verdict, people: Sequence[ScoredPerson], others: Collection[Verdict] = ()
) -> list[int]:
    """Finds a verdict's person again by overlap: at most one in each moment.

    Verdicts on one action are about different people. So where new networks find only one of
    those people, the verdict that fits them best is theirs, and the `others` keep off.
    """
    rivals = [it for it in others if it.action == verdict.action]
    best: dict[float | None, tuple[float, int]] = {}
    for index, scored in enumerate(people):
        fit = _fit(verdict, scored)
        if fit > best.get(scored.time, (0,))[0] and all(fit >= _fit(it, scored) for it in rivals):
            best[scored.time] = fit, index
    return [index for _, index in best.values()]


def _fit(verdict: Verdict, scored: ScoredPerson) -> float:
    """The overlap of their boxes, or 0 if the verdict cannot be about this person."""
    apart = 0.0 if scored.time is None or verdict.time is None else abs(scored.time - verdict.time)
    if verdict.box is None or apart > SAME_MOMENT_SECONDS:
        return 0.0
    overlap = verdict.box.iou(scored.person.box)
    is_inside = verdict.box.touch(scored.person.box) > SAME_PERSON_INSIDE
    return overlap if overlap > (SAME_PERSON_INSIDE_IOU if is_inside else SAME_PERSON_IOU) else 0.0


def apply_verdicts(picture: LoadedPicture, broader: Mapping[str, str]) -> EffectiveScores:
    """Where verdicts contradict each other, the later one holds."""
    segments = picture.segments
    if not picture.verdicts:
        own = [scored.scores for scored in picture.people]
        return EffectiveScores(picture.scores, own, [segment for segment, _ in segments])

    people = [scored.scores.as_dict() for scored in picture.people]
    file = picture.scores.as_dict()
    whole: dict[str, float] = {}
    judged: set[str] = set()
    for verdict in picture.verdicts:
        actions = _affected_actions(verdict, broader)
        levels = dict.fromkeys(actions, CONFIRMED if verdict.confirmed else REJECTED)
        judged |= actions
        chosen = judged_people(verdict, picture.people, picture.verdicts)
        if verdict.box is None and not verdict.confirmed:
            chosen = list(range(len(people)))
        for index in chosen:
            people[index] |= levels
        # A confirmed person who is no longer found still tags the file.
        if verdict.box is None or (verdict.confirmed and not chosen):
            whole |= levels
        elif chosen and not verdict.confirmed:
            # Rejecting every person overrides an earlier confirmation of the whole file.
            for action in actions:
                nobody = all(person.get(action) == REJECTED for person in people)
                if nobody and whole.get(action) == CONFIRMED:
                    del whole[action]
        if not verdict.confirmed and verdict.time is not None and not chosen:
            segments = [
                (it, actor)
                for it, actor in segments
                if it.action not in actions or not it.start <= verdict.time <= it.end
            ]

    kept = [it for it, actor in segments if people[actor or 0].get(it.action) != REJECTED]
    is_video = any(time is not None for time, _ in picture.scenes)
    for action in judged:
        levels_left = [person[action] for person in people if action in person]
        if is_video and CONFIRMED not in levels_left:
            levels_left = [segment.score for segment in kept if segment.action == action]
        level = max(levels_left, default=REJECTED)
        file[action] = level if level == CONFIRMED else whole.get(action, level)
    return EffectiveScores(file, people, kept)


def _affected_actions(verdict: Verdict, broader: Mapping[str, str]) -> set[str]:
    """Confirming an action confirms the broader ones, and rejecting it rejects the narrower."""
    reached = {verdict.action}
    while True:
        if verdict.confirmed:
            more = {broader[name] for name in reached if name in broader}
        else:
            more = {name for name, wider in broader.items() if wider in reached}
        if more <= reached:
            return reached
        reached |= more
