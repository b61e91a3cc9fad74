"""What the page reads. Filters come under the names of `tagger query`'s options."""

from contextlib import closing
from dataclasses import replace
from itertools import islice

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import Response

from tagger.catalog.database import Catalog
from tagger.catalog.query.filters import Query, parse_address
from tagger.catalog.query.results import record_of, records
from tagger.catalog.query.search import count
from tagger.catalog.records import Record
from tagger.catalog.tags.counts import action_counts
from tagger.catalog.tags.thresholds import TagRules, load_rules
from tagger.scene import OBJECTS
from tagger.web.serializers import as_json, cover, details, question, shot

PAGE = 80
COVER_CHOICES = 6


class ReadApi:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def actions(self, request: Request) -> Response:
        rules = self._rules()
        enabled = [name for name in rules.known if rules.settings.action(name).enabled]
        return as_json({"actions": sorted(enabled), "objects": sorted(OBJECTS)})

    def home(self, request: Request) -> Response:
        """Counting shots takes far longer than counting files, so each tile asks for its own."""
        counts = sorted(action_counts(self._catalog), key=lambda it: -it.count)
        tiles = [
            {"name": it.name, "taught": it.source == "taught"}
            for it in counts
            if it.count or it.source == "taught"
        ]
        return as_json({"empty": not count(self._catalog, Query(limit=1)), "actions": tiles})

    def tile(self, request: Request) -> Response:
        action = request.query_params.get("action", "")
        query = Query(actions=((action,),), sort="score")
        surest = records(self._catalog, replace(query, limit=COVER_CHOICES))
        shots = count(self._catalog, replace(query, unique=True))
        return as_json({"count": shots, "cover": cover(surest, action)})

    def shots(self, request: Request) -> Response:
        query = _query(request.query_params)
        found, cursor = self._page(query, request)
        rules = self._rules()
        wanted = [[rules.resolve(name) for name in either] for either in query.actions]
        shots = [shot(record, wanted[0] if wanted else ()) for record in found]
        return as_json({"shots": shots, "cursor": cursor, "sort": query.sort, "wanted": wanted})

    def count(self, request: Request) -> Response:
        return as_json({"count": count(self._catalog, _query(request.query_params))})

    def review(self, request: Request) -> Response:
        found, cursor = self._page(replace(_query(request.query_params), sort="doubt"), request)
        return as_json({"shots": [question(record) for record in found], "cursor": cursor})

    def file(self, request: Request) -> Response:
        return as_json(details(record_of(self._catalog, request.path_params["id"])))

    def _rules(self) -> TagRules:
        with self._catalog.read() as connection:
            return load_rules(connection, self._catalog.settings)

    def _page(self, query: Query, request: Request) -> tuple[list[Record], str | None]:
        cursor = request.query_params.get("cursor")
        with closing(records(self._catalog, query, cursor, people=False)) as stream:
            found = list(islice(stream, PAGE))
        return found, found[-1].cursor if len(found) == PAGE else None


def _query(address: QueryParams) -> Query:
    query = parse_address(it for it in address.multi_items() if it[0] != "cursor")
    return replace(query, unique=True, sort=query.order)
