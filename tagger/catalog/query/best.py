"""Choosing one file for each moment of a burst, among those that match."""

from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    case,
    exists,
    func,
    or_,
    select,
    tuple_,
)

from tagger.catalog.files.shots import paired
from tagger.catalog.pictures.moments import EDITED
from tagger.catalog.pictures.stacks import SMALLER, size_of
from tagger.catalog.query.predicates import Passes
from tagger.catalog.storage.sql import unindexed
from tagger.catalog.storage.tables import files, pictures


def is_best(passes: Passes) -> ColumnElement[bool]:
    """No other match of its moment or its shot comes before it."""
    other, own, member = files.alias(), pictures.alias(), pictures.alias()
    together = (member.c.stack == own.c.stack) & member.c.moment.is_not_distinct_from(own.c.moment)
    stacked = select(member.c.id).join_from(own, member, together)
    related = or_(
        other.c.picture_id == files.c.picture_id,
        other.c.picture_id.in_(stacked.where(own.c.id == files.c.picture_id).correlate(files)),
        paired(files, other),
    )
    rivals = unindexed(other.c.id) != files.c.id, passes(other)
    return ~exists().where(related, *rivals, _rank(other, passes) < _rank(files, passes))


def _rank(file: FromClause, passes: Passes) -> ColumnElement[Any]:
    """The lowest is the best. A Live Photo's clip never stands in for its still."""
    picture = pictures.alias()

    def own(value: ColumnElement[Any]) -> ColumnElement[Any]:
        row = select(value).where(picture.c.id == file.c.picture_id)
        return row.correlate(file).scalar_subquery()

    return tuple_(
        file.c.kind,
        -func.coalesce(file.c.rating, 0),
        own(case((picture.c.standing == EDITED, -size_of(file)), else_=0)),
        case((_is_smaller_copy(file, passes), 2), (_is_raw_of_a_pair(file, passes), 1), else_=0),
        own(picture.c.standing),
        -own(picture.c.quality),
        -size_of(file),
        unindexed(file.c.path),
    )


def _is_smaller_copy(file: FromClause, passes: Passes) -> ColumnElement[bool]:
    own, source, larger = pictures.alias(), pictures.alias(), files.alias()
    return (
        exists()
        .where(
            own.c.id == file.c.picture_id,
            own.c.original.is_not(None),
            source.c.stack == own.c.stack,
            func.coalesce(source.c.original, source.c.id) == own.c.original,
            larger.c.picture_id == unindexed(source.c.id),
            size_of(file) < SMALLER * size_of(larger),
            ~(larger.c.raw & (unindexed(larger.c.stem) == file.c.stem)),
            passes(larger),
        )
        .correlate(file)
    )


def _is_raw_of_a_pair(file: FromClause, passes: Passes) -> ColumnElement[bool]:
    jpeg = files.alias()
    is_jpeg = ~jpeg.c.raw & (unindexed(jpeg.c.kind) == "photo")
    return file.c.raw & exists().where(paired(file, jpeg), is_jpeg, passes(jpeg)).correlate(file)
