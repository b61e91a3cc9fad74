"""The orders in which matches come. Each has a key, and can go on after any key."""

import heapq
import math
import operator
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, exists, literal, select, tuple_

from tagger.catalog.query.plan import Plan
from tagger.catalog.query.predicates import Predicate
from tagger.catalog.storage.packing import SCORE_STEPS
from tagger.catalog.storage.sql import unindexed
from tagger.catalog.storage.tables import FLOOR, files, pictures, scores, taught_examples, verdicts
from tagger.catalog.tags.thresholds import TagCondition

MANY, LOOK_AHEAD, SCREENFUL = 120_000, 5000, 30

Key = tuple[Any, ...]
FILE = (files.c.id, files.c.picture_id, files.c.path)

_INDEXED_SCORE = [scores.c.score, scores.c.picture_id, files.c.id]
# Only the index of `files` can serve this join, so SQLite has to start from the scores.
_FROM_SCORES = files.c.picture_id == unindexed(scores.c.picture_id)


class Hit(NamedTuple):
    key: Key
    file_id: int
    picture_id: int
    path: str
    doubted: str | None = None


def by_path(plan: Plan, after: Key | None) -> Iterator[Hit]:
    return _by_columns(plan, ["path"], after, ascending=True)


def by_taken(plan: Plan, after: Key | None) -> Iterator[Hit]:
    """The newest first, and those without a date last."""
    return _by_columns(plan, ["taken", "id"], after, ascending=False)


def _by_columns(plan: Plan, names: list[str], after: Key | None, ascending: bool) -> Iterator[Hit]:
    start = plan.rare
    if not start and (smallest := plan.rarest(MANY)):
        # Matches may bunch at the far end, as those of a keyword that was used for a few years.
        ahead = files.alias()
        keys = [ahead.c[name] for name in names]
        first = _ordered(select(ahead.c.id), keys, after, ascending).limit(LOOK_AHEAD).subquery()
        soon = plan.select(files.c.id).where(files.c.id.in_(select(first.c.id))).offset(SCREENFUL)
        if plan.connection.scalar(soon.limit(1)) is None:
            start = smallest
    return _sorted(plan, start, [files.c[name] for name in names], after, ascending)


def by_quality(plan: Plan, after: Key | None) -> Iterator[Hit]:
    return _by_picture(plan, pictures.c.quality, after)


def _by_picture(plan: Plan, column: ColumnElement[Any], after: Key | None) -> Iterator[Hit]:
    link = files.c.picture_id == (pictures.c.id if plan.rare else unindexed(pictures.c.id))
    return _sorted(plan, plan.rare, [column, pictures.c.id, files.c.id], after, False, link)


def by_score(plan: Plan, after: Key | None) -> Iterator[Hit]:
    """Of the first group of actions or, without one, of any action."""
    if not plan.query.actions:
        yield from _by_picture(plan, pictures.c.best, after)
        return
    tag = TagCondition(plan.rules, plan.query.actions[0])
    keys: list[Any] = [tag.strength(files.c.picture_id), files.c.picture_id, files.c.id]
    if plan.rare:
        yield from _sorted(plan, plan.rare, keys, after, False)
        return
    yield from _by_indexed_score(plan, tag, after)
    if not tag.is_indexed:
        yield from _sorted(plan, None, keys, after, False, keys[0] < FLOOR)


def _by_indexed_score(plan: Plan, tag: TagCondition, after: Key | None) -> Iterator[Hit]:
    # Testing the score's own picture first spares SQLite from looking up most files.
    tests = [
        TagCondition(plan.rules, it).test(scores.c.picture_id) for it in plan.query.actions[1:]
    ]
    if len(tag.actions) > 1:
        tests.append(unindexed(scores.c.score == tag.indexed_strength(scores.c.picture_id)))
    if not tag.is_indexed:
        tests.append(scores.c.score >= FLOOR)
    matching = plan.select(*FILE).where(_FROM_SCORES, *tests)
    streams = [
        _hits(plan, _ordered(matching.where(tag.passes(scores, it)), _INDEXED_SCORE, after, False))
        for it in tag.actions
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
    if action in plan.rules.taught:
        # The user has said what its examples show.
        examples = select(taught_examples.c.identity).where(taught_examples.c.action == action)
        shown = select(pictures.c.id).where(pictures.c.identity.in_(examples))
        statement = statement.where(unindexed(scores.c.picture_id).not_in(shown))
    sign = 1 if above else -1
    for hit in _hits(plan, _ordered(statement, _INDEXED_SCORE, None, above)):
        distance = abs(round(hit.key[0] * SCORE_STEPS) - threshold)
        key = (distance, action, sign, sign * hit.picture_id, sign * hit.file_id)
        if after is None or key > after:
            yield hit._replace(key=key, doubted=action)


def _sorted(
    plan: Plan,
    start: Predicate | None,
    keys: list[Any],
    after: Key | None,
    ascending: bool,
    *tests: ColumnElement[bool],
) -> Iterator[Hit]:
    """Gathers the candidates of `start` and sorts them or, without one, walks the keys' index."""
    statement = plan.select(*FILE, start=start).where(*tests).limit(plan.query.limit)
    keys = [unindexed(key) for key in keys] if start else keys
    return _hits(plan, _ordered(statement, keys, after, ascending))


def _ordered(
    statement: Select[*tuple[Any, ...]], keys: list[Any], after: Key | None, ascending: bool
) -> Select[*tuple[Any, ...]]:
    if after is not None:
        passed = [literal(value, key.type) for key, value in zip(keys, after, strict=True)]
        later = operator.gt if ascending else operator.lt
        # The first key alone, as a range for its index.
        start = keys[0] >= passed[0] if ascending else keys[0] <= passed[0]
        statement = statement.where(start, later(tuple_(*keys), tuple_(*passed)))
    labels = [key.label(f"key_{number}") for number, key in enumerate(keys)]
    order = [label.asc() if ascending else label.desc() for label in labels]
    return statement.add_columns(*labels).order_by(*order)


def _hits(plan: Plan, statement: Select[*tuple[Any, ...]]) -> Iterator[Hit]:
    rows = plan.cursors.enter_context(plan.connection.execute(statement))
    for row in rows.yield_per(SCREENFUL):
        yield Hit(row[3:], row[0], row[1], row[2])
