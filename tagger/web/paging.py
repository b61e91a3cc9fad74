"""The part of a query's matches that one request takes."""

from collections.abc import Mapping
from contextlib import closing, suppress
from itertools import islice

from tagger.base.errors import UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import NotCataloguedError, find_file
from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import records
from tagger.catalog.query.search import matches
from tagger.catalog.records import Record
from tagger.web.serializers import identity_of

PAGE = 80
MOST_SHOTS = 20_000
PARAMETERS = ("cursor", "size", "through")


def page_of(
    catalog: Catalog, query: Query, parameters: Mapping[str, str]
) -> tuple[list[Record], str | None]:
    """At least `size` records, and half a page beyond the shot `through`, if that matches.

    The cursor counts the records before it, since a query's own limit starts again at a cursor.
    """
    cursor, asked, through = map(parameters.get, PARAMETERS)
    counted, _, key = (cursor or "0").partition(" ")
    passed = _number("cursor", counted)
    size = min(max(_number("size", asked or "0"), PAGE), MOST_SHOTS)
    if through:
        size = max(size, _position(catalog, query, through) + PAGE // 2)
    if query.most is not None and passed:
        size = max(min(size, query.most - passed), 0)
    with closing(records(catalog, query, key or None, people=False)) as stream:
        found = list(islice(stream, size))
    goes_on = found and len(found) == size and passed + size != query.most
    return found, f"{passed + size} {found[-1].cursor}" if goes_on else None


def _number(name: str, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise UsageError(f"{name} must be a number, not {text!r}") from None


def _position(catalog: Catalog, query: Query, shot_id: str) -> int:
    with suppress(NotCataloguedError), closing(matches(catalog, query)) as stream:
        with catalog.read() as connection:
            picture_id = find_file(connection, identity_of(shot_id)).picture_id
        for position, match in enumerate(islice(stream, MOST_SHOTS)):
            if match.picture_id == picture_id:
                return position
    return 0
