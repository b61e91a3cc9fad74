"""The tiles of named people."""

from collections import Counter
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from tagger.catalog.database import Catalog
from tagger.catalog.files.names import name_counts
from tagger.catalog.query.filters import Query
from tagger.catalog.query.results import records
from tagger.catalog.query.search import count
from tagger.catalog.records import PersonRecord, Record
from tagger.faces.face import is_one_name, name_words
from tagger.geometry import WHOLE
from tagger.web import serializers
from tagger.web.serializers import as_json

SAMPLE = 200
"""How many of a person's files, the most surely tagged, give their actions and cover."""
MOST_ACTIONS = 3
SHARE_OF_COVER = 0.5
"""How much of a cover's width its person should fill."""
MOST_ZOOM = 2.5


class PeopleApi:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def people(self, request: Request) -> Response:
        """The commonest first, each in one spelling."""
        spellings: dict[tuple[str, ...], str] = {}
        files: Counter[str] = Counter()
        with self._catalog.read() as connection:
            for name, number in name_counts(connection).items():
                files[spellings.setdefault(tuple(name_words(name)), name)] += number
        return as_json({"people": [{"name": it, "files": n} for it, n in files.most_common()]})

    def person(self, request: Request) -> Response:
        name = request.query_params.get("name", "")
        sample = records(self._catalog, Query(who=(name,), sort="score", limit=SAMPLE))
        seen = [(record, _person_in(record, name)) for record in sample]
        doings = Counter(tag.action for _, person in seen if person for tag in person.tags)
        return as_json(
            {
                "count": count(self._catalog, Query(who=(name,), unique=True, best=True)),
                "actions": [action for action, _ in doings.most_common(MOST_ACTIONS)],
                "cover": _cover(*max(seen, key=lambda it: _prominence(it[1]))) if seen else None,
            }
        )


def _person_in(record: Record, name: str) -> PersonRecord | None:
    """The one with this name, or else someone without a name who is alone in the file."""
    if len(record.people) == 1 and not record.people[0].name:
        return record.people[0]
    # A face that two apps call `Emma` and `Emma Smith` has one of these in its record.
    named = (it for it in record.people if it.name and is_one_name(it.name, name))
    return max(named, key=lambda it: it.name == name, default=None)


def _prominence(person: PersonRecord | None) -> tuple[bool, float]:
    return (bool(person.name), person.box.area * person.score) if person else (False, -1.0)


def _cover(record: Record, person: PersonRecord | None) -> dict[str, Any]:
    """Enlarged around the person's head, so that two people in one photo get different covers."""
    box = person.box if person else WHOLE
    zoom = min(max(SHARE_OF_COVER / max(box.width, 0.01), 1), MOST_ZOOM)
    return serializers.shot(record) | {"focus": (box.centre[0], box.y1), "zoom": zoom}
