"""The orders in which matches come. Each has a key, and can go on after any key."""

import heapq
import math
import operator
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, exists, literal, tuple_

from tagger.catalog.packing import SCORE_STEPS
from tagger.catalog.plan import Plan
from tagger.catalog.scores import FLOOR
from tagger.catalog.tables import files, pictures, scores, unindexed, verdicts
from tagger.catalog.tagged import Tagged

Key = tuple[Any, ...]
FILE = (files.c.id, files.c.picture_id, files.c.path)

_INDEXED_SCORE = [scores.c.score, scores.c.picture_id, files.c.id]
# One way round only, so that SQLite starts from the scores.
_FROM_SCORES = files.c.picture_id == unindexed(scores.c.picture_id)


class Hit(NamedTuple):
    key: Key
    file_id: int
    picture_id: int
    path: str
    doubted: str | None = None


def by_path(plan: Plan, after: Key | None) -> Iterator[Hit]:
    return _sorted(plan, [files.c.path], after, ascending=True)


def by_taken(plan: Plan, after: Key | None) -> Iterator[Hit]:
    """The newest first, and those without a date last."""
    return _sorted(plan, [files.c.taken, files.c.id], after)


def by_score(plan: Plan, after: Key | None) -> Iterator[Hit]:
    """Of the first group of actions or, without one, of any action."""
    if not plan.query.actions:
        link = files.c.picture_id == (pictures.c.id if plan.rare else unindexed(pictures.c.id))
        return _sorted(plan, [pictures.c.best, pictures.c.id, files.c.id], after, link)
    tag = Tagged(plan.rules, plan.query.actions[0])
    if not tag.is_indexed or plan.rare:
        strength = tag.strength(files.c.picture_id)
        return _sorted(plan, [strength, files.c.picture_id, files.c.id], after)
    strongest = scores.c.score == tag.strength(scores.c.picture_id)
    matching = plan.select(*FILE).where(_FROM_SCORES, unindexed(strongest))
    streams = [
        _hits(plan, matching.where(tag.passes(scores, action)), _INDEXED_SCORE, after)
        for action in tag.actions
    ]
    # A file whose best score is shared by two actions comes twice in a row.
    return (hit for hit, _ in groupby(heapq.merge(*streams, reverse=True)))


def by_doubt(plan: Plan, after: Key | None) -> Iterator[Hit]:
    """Outward from each action's threshold. A file comes once for each action in doubt."""
    actions = plan.query.actions[0] if plan.query.actions else plan.rules.known
    streams = [
        _doubts(plan, action, above, after)
        for action in set(actions)
        if plan.rules.threshold(action) <= 1
        for above in (False, True)
    ]
    return heapq.merge(*streams)


def _doubts(plan: Plan, action: str, above: bool, after: Key | None) -> Iterator[Hit]:
    threshold = math.ceil(plan.rules.threshold(action) * SCORE_STEPS - 1e-6)
    passed = int(after[0]) if after else 0
    if above:
        side = scores.c.score.between((threshold + passed) / SCORE_STEPS, 1)
    else:
        side = scores.c.score.between(FLOOR, (threshold - max(passed, 1)) / SCORE_STEPS)
    on_action = unindexed(verdicts.c.action) == action
    judged = exists().where(verdicts.c.picture_id == scores.c.picture_id, on_action)
    statement = plan.select(*FILE).where(_FROM_SCORES, scores.c.action == action, side, ~judged)
    sign = 1 if above else -1
    for hit in _hits(plan, statement, _INDEXED_SCORE, None, ascending=above):
        distance = abs(round(hit.key[0] * SCORE_STEPS) - threshold)
        key = (distance, action, sign, sign * hit.picture_id, sign * hit.file_id)
        if after is None or key > after:
            yield hit._replace(key=key, doubted=action)


def _sorted(
    plan: Plan,
    keys: list[Any],
    after: Key | None,
    *links: ColumnElement[bool],
    ascending: bool = False,
) -> Iterator[Hit]:
    if plan.rare:
        keys = [unindexed(key) for key in keys]
    return _hits(plan, plan.select(*FILE, start=plan.rare).where(*links), keys, after, ascending)


def _hits(
    plan: Plan, statement: Select[Any], keys: list[Any], after: Key | None, ascending: bool = False
) -> Iterator[Hit]:
    if after is not None:
        passed = [literal(value, key.type) for key, value in zip(keys, after, strict=True)]
        later = operator.gt if ascending else operator.lt
        # The first key alone, as a range for its index.
        start = keys[0] >= passed[0] if ascending else keys[0] <= passed[0]
        statement = statement.where(start, later(tuple_(*keys), tuple_(*passed)))
    labels = [key.label(f"key_{number}") for number, key in enumerate(keys)]
    statement = statement.add_columns(*labels)
    statement = statement.order_by(*(it.asc() if ascending else it.desc() for it in labels))
    if plan.rare and plan.query.sort != "doubt":
        statement = statement.limit(plan.query.limit)
    for row in plan.cursors.enter_context(plan.connection.execute(statement)):
        yield Hit(row[3:], *row[:3])
