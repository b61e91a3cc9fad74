"""Each filter of a query as SQL."""

import difflib
import json
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    Table,
    exists,
    func,
    or_,
    select,
)

from tagger.actions.vocabulary import plain_name
from tagger.base.errors import UsageError
from tagger.catalog.files.lookup import path_variants
from tagger.catalog.query.filters import Near, Query
from tagger.catalog.storage import tables
from tagger.catalog.storage.functions import EARTH_RADIUS_KM
from tagger.catalog.storage.sql import beneath, unindexed
from tagger.catalog.storage.tables import files
from tagger.catalog.tags.thresholds import TagCondition, TagRules
from tagger.scene import OBJECTS

_OBJECT_ALIASES = {
    "bicycle": "bike",
    "motorcycle": "bike",
    "laptop": "computer",
    "phone": "cell_phone",
}


@dataclass(frozen=True, slots=True)
class Criterion:
    test: Callable[[FromClause], ColumnElement[bool]]
    """Checks one row of `files`, or of an alias of it."""
    candidates: Select[Any] | None = None
    """Finds all values of `column` that pass, through an index."""
    column: str = "picture_id"


def criteria(
    connection: Connection, query: Query, rules: TagRules, order: str
) -> Iterator[Criterion]:
    """The cheapest tests first. Only the column named by `order` may use its index in a test."""
    yield Criterion(lambda file: unindexed(file.c.picture_id).is_not(None) & ~file.c.missing)
    if query.kind:
        yield Criterion(lambda file: file.c.kind == query.kind)
    if query.rating is not None:
        yield _rated(query.rating)
    if query.after or query.before:
        start = query.after.isoformat() if query.after else "0"
        end = query.before.isoformat() if query.before else "z"
        yield _ranged("taken", order, lambda taken: (taken >= start) & (taken < end))
    if query.folders:
        places = [path for folder in query.folders for path in path_variants(folder)]
        yield _ranged("path", order, lambda path: or_(*(beneath(path, it) for it in places)))
    if query.camera is not None:
        wanted = _folded(query.camera)
        cameras = _named(connection, tables.cameras, lambda name: wanted in name)
        yield Criterion(lambda file: file.c.camera_id.in_(cameras))
    if query.near:
        yield _near(query.near)
    if query.file_ids is not None:
        yield among("id", query.file_ids)
    if query.picture_ids is not None:
        yield among("picture_id", query.picture_ids)
    for keyword in query.keywords:
        yield _keyworded(connection, keyword)
    if query.people:
        least, most = query.people
        between = (least, 2**31 if most is None else most)
        yield related(tables.pictures.c.id, lambda it: it.c.people.between(*between))
    for names in query.objects:
        yield _showing([_object_name(name) for name in names])
    for group in query.actions:
        yield tagged(TagCondition(rules, group))
    if query.without:
        unwanted = TagCondition(rules, query.without)
        yield Criterion(lambda file: ~unwanted.test(file.c.picture_id))


def tagged(tag: TagCondition) -> Criterion:
    return Criterion(lambda file: tag.test(file.c.picture_id), tag.pictures())


def among(column: str, ids: Collection[int]) -> Criterion:
    values = _values(ids)
    return Criterion(lambda file: unindexed(file.c[column]).in_(values), values, column)


def related(
    key: ColumnElement[Any] | Any,
    test: Callable[[FromClause], ColumnElement[bool]],
    column: str = "picture_id",
) -> Criterion:
    """Has a row in the key's table that passes the test."""

    def has_row(file: FromClause) -> ColumnElement[bool]:
        row = key.table.alias()
        return exists().where(row.c[key.name] == file.c[column], unindexed(test(row)))

    return Criterion(has_row, select(key).where(test(key.table)), column)


def _values(ids: Collection[int]) -> Select[Any]:
    """Any number of ids as one bound value."""
    return select(func.json_each(json.dumps(list(ids))).table_valued("value").c.value)


def _ranged(
    column: str, order: str, test: Callable[[ColumnElement[Any]], ColumnElement[bool]]
) -> Criterion:
    if column == order:
        return Criterion(
            lambda file: test(file.c[column] if file is files else unindexed(file.c[column]))
        )
    other = files.alias()
    candidates = select(other.c.id).where(test(other.c[column]))
    return Criterion(lambda file: test(unindexed(file.c[column])), candidates, "id")


def _rated(stars: int) -> Criterion:
    if stars > 0:
        return Criterion(lambda file: file.c.rating >= stars)
    return Criterion(lambda file: func.coalesce(file.c.rating, 0) == stars)


def _near(near: Near) -> Criterion:
    reach = near.km / EARTH_RADIUS_KM + 1e-9
    south, north = near.latitude - math.degrees(reach), near.latitude + math.degrees(reach)
    across = 180.0
    if south > -90 and north < 90:
        across = math.degrees(math.asin(math.sin(reach) / math.cos(math.radians(near.latitude))))

    def test(file: FromClause) -> ColumnElement[bool]:
        apart = func.abs(file.c.longitude - near.longitude)
        km = func.distance_km(file.c.latitude, file.c.longitude, near.latitude, near.longitude)
        in_box = file.c.latitude.between(south, north) & (func.min(apart, 360 - apart) <= across)
        return in_box & (km <= near.km)

    return Criterion(test)


def _keyworded(connection: Connection, keyword: str) -> Criterion:
    words = re.compile(rf"(?<!\w){re.escape(_folded(keyword))}(?!\w)")
    ids = _named(connection, tables.keywords, words.search)
    return related(tables.file_keywords.c.file_id, lambda it: it.c.keyword_id.in_(ids), "id")


def _showing(names: list[str]) -> Criterion:
    return related(tables.objects.c.picture_id, lambda it: it.c.name.in_(names))


def _named(
    connection: Connection, table: Table, matches: Callable[[str], object]
) -> list[int] | Select[Any]:
    ids = [id_ for id_, name in connection.execute(select(table)).all() if matches(_folded(name))]
    return ids if len(ids) < 100 else _values(ids)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _object_name(text: str) -> str:
    name = _OBJECT_ALIASES.get(plain_name(text), plain_name(text))
    if name in OBJECTS:
        return name
    nearest = difflib.get_close_matches(name, OBJECTS)
    hint = f"Did you mean {' or '.join(nearest)}?" if nearest else f"Try {', '.join(OBJECTS)}."
    raise UsageError(f"There is no object {text!r}. {hint}")
