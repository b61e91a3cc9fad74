"""What the page reads. Filters come under the names of `tagger query`'s options."""

from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from tagger.actions.vocabulary import vocabulary
from tagger.base.errors import UsageError
from tagger.base.paths import settings_path
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import Match, NotCataloguedError, find_file
from tagger.catalog.files.overview import listed_folders
from tagger.catalog.pictures.stacks import stacks_of
from tagger.catalog.query.filters import FILTERS, Query, parse_address
from tagger.catalog.query.omissions import count_undated
from tagger.catalog.query.results import record_of, records
from tagger.catalog.query.search import count, matches, unknown_names
from tagger.catalog.query.similar import comparable_people
from tagger.catalog.records import Record
from tagger.catalog.storage.connections import connect
from tagger.catalog.tags.counts import action_counts
from tagger.catalog.tags.thresholds import TagRules, load_rules
from tagger.library.status import offline_reasons
from tagger.web import serializers
from tagger.web.serializers import as_json, identity_of

PAGE = 80
MOST_SHOTS = 20_000
COVER_CHOICES = 6

_PAGING = ("cursor", "size", "through")


class ReadApi:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._observer = connect(catalog.path)

    def close(self) -> None:
        self._observer.close()

    def version(self, request: Request) -> Response:
        """Changes with each write to the catalog by any other connection, and with the settings."""
        version = self._observer.execute("PRAGMA data_version").fetchall()[0][0]
        with suppress(OSError):
            version = f"{version} {settings_path().stat().st_mtime_ns}"
        return as_json({"version": version})

    def library(self, request: Request) -> Response:
        rules = self._rules()
        fields = [serializers.form_field(it, rules) for it in FILTERS.values() if it.label]
        return as_json(
            {
                "actions": [it for it in sorted(rules.known) if rules.settings.action(it).enabled],
                "taught": sorted(rules.taught),
                "implies": {it.name: it.implies for it in vocabulary().values() if it.implies},
                "fields": fields,
            }
        )

    def offline(self, request: Request) -> Response:
        with self._catalog.read() as connection:
            reasons = sorted(offline_reasons(connection).items())
        return as_json({"offline": [{"path": path, "reason": why} for path, why in reasons]})

    def folders(self, request: Request) -> Response:
        with self._catalog.read() as connection:
            return as_json({"folders": [str(path) for path in listed_folders(connection)]})

    def home(self, request: Request) -> Response:
        """Counting shots takes far longer than counting files, so each tile asks for its own."""
        counts = sorted(action_counts(self._catalog), key=lambda it: -it.count)
        found = [it.name for it in counts if it.count or it.source == "taught"]
        return as_json({"empty": not count(self._catalog, Query(limit=1)), "actions": found})

    def tile(self, request: Request) -> Response:
        action = request.query_params.get("action", "")
        query = Query(actions=((action,),))
        best = records(self._catalog, replace(query, limit=COVER_CHOICES))
        shots = count(self._catalog, replace(query, best=True))
        return as_json({"count": shots, "cover": serializers.cover(best, action)})

    def shots(self, request: Request) -> Response:
        query, rules = self._query(request), self._rules()
        found, cursor = self._page(query, request)
        wanted = [rules.resolve(name) for either in query.actions for name in either]
        answer: dict[str, Any] = {"cursor": cursor, "sort": query.sort, "wanted": wanted}
        if query.like and query.person is not None:
            example = record_of(self._catalog, query.like)
            answer["like"] = serializers.portrait(example, query.person)
        if not found:
            answer["hints"] = unknown_names(self._catalog, query)
        sizes = self._stack_sizes(found) if query.best else {}
        shots = [serializers.shot(it, wanted) | {"stack": sizes.get(it.id, 1)} for it in found]
        return as_json(answer | {"shots": shots})

    def count(self, request: Request) -> Response:
        query = self._query(request)
        query = replace(query, best=False) if query.sort == "doubt" else query  # as in `review`
        undated = count_undated(self._catalog, query)
        return as_json({"count": count(self._catalog, query), "undated": undated})

    def review(self, request: Request) -> Response:
        # Each frame of a burst has its own tags, so each is asked about.
        query = replace(self._query(request), sort="doubt", best=False)
        found, cursor = self._page(query, request)
        return as_json({"shots": [serializers.question(it) for it in found], "cursor": cursor})

    def shot(self, request: Request) -> Response:
        """Copies may differ in date and keywords, so `file` says which of them the tile showed."""
        picture_id = self._find(request.path_params["id"]).picture_id
        copies = list(records(self._catalog, Query(picture_ids=(picture_id,), sort="path")))
        if not copies:
            raise NotCataloguedError("This shot has just been moved or deleted.")
        shown = max(copies, key=lambda it: str(it.id) == request.query_params.get("file"))
        with self._catalog.read() as connection:
            comparable = comparable_people(connection, picture_id)
        return as_json(serializers.details(shown, copies, comparable))

    def _rules(self) -> TagRules:
        with self._catalog.read() as connection:
            return load_rules(connection, self._catalog.settings)

    def _find(self, shot_id: str) -> Match:
        with self._catalog.read() as connection:
            return find_file(connection, identity_of(shot_id))

    def _query(self, request: Request) -> Query:
        query = parse_address(
            (name, str(self._find(value).file_id) if name in ("like", "stack") else value)
            for name, value in request.query_params.multi_items()
            if name not in _PAGING
        )
        return replace(query, unique=True, best=query.best or not query.stack, sort=query.order)

    def _stack_sizes(self, found: list[Record]) -> dict[int, int]:
        """The number of shots in each file's stack, whether or not they match."""
        with self._catalog.read() as connection:
            stacks = stacks_of(connection, {it.picture_id for it in found})
        stacked = Query(picture_ids=tuple(chain(*stacks.values())), unique=True)
        shots = {it.picture_id for it in matches(self._catalog, stacked)} if stacks else set()
        return {it.id: len(shots.intersection(stacks.get(it.picture_id, ()))) or 1 for it in found}

    def _page(self, query: Query, request: Request) -> tuple[list[Record], str | None]:
        """At least `size` records, and half a page beyond the shot `through`, if that matches."""
        cursor, asked, through = map(request.query_params.get, _PAGING)
        try:
            size = min(max(int(asked or 0), PAGE), MOST_SHOTS)
        except ValueError:
            raise UsageError(f"size must be a number, not {asked!r}") from None
        if through:
            size = max(size, self._position(query, through) + PAGE // 2)
        with closing(records(self._catalog, query, cursor, people=False)) as stream:
            found = list(islice(stream, size))
        return found, found[-1].cursor if len(found) == size else None

    def _position(self, query: Query, shot_id: str) -> int:
        with suppress(NotCataloguedError), closing(matches(self._catalog, query)) as stream:
            picture_id = self._find(shot_id).picture_id
            for position, match in enumerate(islice(stream, MOST_SHOTS)):
                if match.picture_id == picture_id:
                    return position
        return 0
