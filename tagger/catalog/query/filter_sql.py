"""The SQL of each filter, by the name of its field in `Query`."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    and_,
    exists,
    false,
    func,
    literal_column,
    or_,
    select,
    tuple_,
    union_all,
)

from tagger.catalog.files.lookup import find_file
from tagger.catalog.files.shots import paired, shot_of
from tagger.catalog.pictures.stacks import stacks_of
from tagger.catalog.query import names
from tagger.catalog.query.best import is_best
from tagger.catalog.query.filters import NEAR_KM, Groups, Position, Written
from tagger.catalog.query.periods import Dates
from tagger.catalog.query.predicates import (
    Context,
    Passes,
    Predicate,
    among,
    bound_ids,
    ranged,
    related,
)
from tagger.catalog.storage import tables
from tagger.catalog.storage.functions import EARTH_RADIUS_KM
from tagger.catalog.storage.sql import unindexed
from tagger.catalog.storage.tables import files
from tagger.catalog.tags.thresholds import TagCondition
from tagger.places.gazetteer import Place


def _tagged(groups: Groups, context: Context) -> Iterator[Predicate]:
    # A review looks on both sides of the threshold, so the actions under review are no filter.
    groups = groups[1:] if context.query.order == "doubt" else groups
    return (_with_tag(TagCondition(context.rules, group)) for group in groups)


def _with_tag(tag: TagCondition) -> Predicate:
    return Predicate(lambda file: tag.test(file.c.picture_id), tag.pictures(), cost=3)


def _not_tagged(groups: Groups, context: Context) -> Iterator[Predicate]:
    unwanted = TagCondition(context.rules, sum(groups, ()))
    if not context.query.who:  # It is then that person who must not do it, whatever others do.
        yield Predicate(lambda file: ~unwanted.test(file.c.picture_id), cost=3)


def _showing(group: tuple[str, ...]) -> Predicate:
    return related(tables.objects.c.picture_id, lambda it: it.c.name.in_(group))


def _with_people(counts: tuple[int, int | None], _: Context) -> Iterator[Predicate]:
    least, most = counts[0], 2**31 if counts[1] is None else counts[1]
    yield related(tables.pictures.c.id, lambda it: it.c.people.between(least, most))


def _taken(after: datetime | None, before: datetime | None, context: Context) -> Predicate:
    """Both ends in one range, which may be rare though neither end is."""
    start, end = after.isoformat() if after else "0", before.isoformat() if before else "z"
    return ranged("taken", context, lambda taken: (taken >= start) & (taken < end))


def _with_keyword(text: str, context: Context) -> Predicate:
    ids = names.keyword_ids(context.connection, text)
    return related(tables.file_keywords.c.file_id, lambda it: it.c.keyword_id.in_(ids), "id")


def _labelled(group: tuple[str, ...]) -> Predicate:
    def test(file: FromClause) -> ColumnElement[bool]:
        lines = "\n" + file.c.labels + "\n"
        has_one = or_(*(func.instr(lines, f"\n{label}\n") > 0 for label in group))
        return (file.c.labels != literal_column("''")) & has_one  # as the index has it

    other = files.alias()
    return Predicate(test, select(other.c.id).where(test(other)), "id", cost=2)


def _described(text: str, context: Context) -> Iterator[Predicate]:
    yield among("id", names.described_ids(context.connection, text))


def _rated(stars: int, _: Context) -> Iterator[Predicate]:
    if stars > 0:
        yield Predicate(lambda file: file.c.rating >= stars)
    else:
        yield Predicate(lambda file: func.coalesce(file.c.rating, 0) == stars)


def _from_camera(text: str, context: Context) -> Iterator[Predicate]:
    ids = names.camera_ids(context.connection, text)
    yield Predicate(lambda file: file.c.camera_id.in_(ids))


def _near(place: Position | tuple[Place, ...], context: Context) -> Iterator[Predicate]:
    km = context.query.within
    if isinstance(place, Position):
        yield Predicate(_around(place, NEAR_KM if km is None else km), cost=1)
        return
    towns = (Position(it.latitude, it.longitude) for it in place if it.kind == "town")
    circles = [_around(it, km) for it in towns] if km else []
    yield Predicate(lambda file: or_(is_in_any(place, file), *(it(file) for it in circles)), cost=2)


def is_in_any(places: Sequence[Place], file: FromClause) -> ColumnElement[bool]:
    latitude, longitude = file.c.latitude, file.c.longitude

    def is_in(place: Place) -> ColumnElement[bool]:
        south, north, west, east = place.bounds()
        sides = (it for it in (0, -360, 360) if west + it <= 180 and east + it >= -180)
        across = or_(*(longitude.between(west + it, east + it) for it in sides))
        return latitude.between(south, north) & across & func.is_in(latitude, longitude, place.id)

    return or_(false(), *map(is_in, places))


def _around(place: Position, km: float) -> Passes:
    reach = km / EARTH_RADIUS_KM + 1e-9
    south, north = place.latitude - math.degrees(reach), place.latitude + math.degrees(reach)
    across = 180.0
    if south > -90 and north < 90:
        across = math.degrees(math.asin(math.sin(reach) / math.cos(math.radians(place.latitude))))

    def test(file: FromClause) -> ColumnElement[bool]:
        apart = func.abs(file.c.longitude - place.longitude)
        in_box = file.c.latitude.between(south, north) & (func.min(apart, 360 - apart) <= across)
        return in_box & (func.distance_km(file.c.latitude, file.c.longitude, *place) <= km)

    return test


def _dated(dates: Dates, context: Context) -> Iterator[Predicate]:
    start, end = dates.bounds
    yield ranged("taken", context, lambda taken: (taken >= start) & (taken < end))
    yield Predicate(dates.test, cost=1)


def _has_written(written: Written) -> Predicate:
    other, ways = files.alias(), []
    if written.folder_ids:
        ways.append(select(other.c.id).where(other.c.folder_id.in_(bound_ids(written.folder_ids))))
    if written.keyword_ids:
        word = tables.file_keywords.alias()
        has_one = word.c.keyword_id.in_(bound_ids(written.keyword_ids))
        ways.append(select(word.c.file_id).where(has_one))
    ids = select(union_all(*ways, bound_ids(written.file_ids)).subquery())
    return Predicate(lambda file: unindexed(file.c.id).in_(ids), ids, "id", cost=1)


def _stacked_with(file: Path | int, context: Context) -> Iterator[Predicate]:
    shot = shot_of(context.connection, find_file(context.connection, file).picture_id)
    yield among("picture_id", shot.union(*stacks_of(context.connection, shot).values()))


def _first_of_its_shot(passes: Passes) -> ColumnElement[bool]:
    """A photo before a clip, a JPEG before a RAW, then by path."""
    other = files.alias("other")
    ranks = [tuple_(it.c.kind, it.c.raw, unindexed(it.c.path)) for it in (other, files)]
    same_shot = other.c.picture_id == files.c.picture_id, paired(files, other)
    return and_(*(~exists().where(it, ranks[0] < ranks[1], passes(other)) for it in same_shot))


WHERE: dict[str, Callable[[Any, Context], Iterable[Predicate]]] = {
    "actions": _tagged,
    "without": _not_tagged,
    "objects": lambda groups, _: map(_showing, groups),
    "people": _with_people,
    "after": lambda after, it: [_taken(after, it.query.before, it)],
    "before": lambda before, it: [] if it.query.after else [_taken(None, before, it)],
    "keywords": lambda paths, it: [_with_keyword(text, it) for text in sum(paths, ())],
    "rating": _rated,
    "labels": lambda groups, _: map(_labelled, groups),
    "description": _described,
    "camera": _from_camera,
    "folders": lambda folders, it: [ranged("path", it, names.inside(folders))],
    "files_from": lambda listed, it: [among("id", listed.resolve(it.connection).file_ids)],
    "near": _near,
    "kind": lambda kind, _: [Predicate(lambda file: file.c.kind == kind)],
    "stack": _stacked_with,
    "file_ids": lambda ids, _: [among("id", ids)],
    "picture_ids": lambda ids, _: [among("picture_id", ids)],
    "undated": lambda _, it: [ranged("taken", it, lambda taken: taken == "")],
    "unplaced": lambda *_: [Predicate(lambda file: file.c.latitude.is_(None))],
    "dates": _dated,
    "unsure_of": lambda dates, _: [Predicate(dates.is_unsure, cost=1)],
    "written": lambda each, _: map(_has_written, each),
}
"""Tests that each file passes or fails on its own."""

KEEP: dict[str, Callable[[Passes], ColumnElement[bool]]] = {
    "unique": _first_of_its_shot,
    "best": is_best,
}
"""Tests of a row of `files` against the other files that match."""
