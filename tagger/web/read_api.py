"""What the page reads. Filters come under the names of `tagger query`'s options."""

from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import lru_cache
from itertools import chain
from threading import Lock
from typing import Any

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from tagger.actions.vocabulary import vocabulary
from tagger.base.paths import settings_path
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import Match, NotCataloguedError
from tagger.catalog.files.moves import files_are_moving, find_after_moves
from tagger.catalog.files.overview import listed_folders
from tagger.catalog.pictures.stacks import stacks_of
from tagger.catalog.query import omissions
from tagger.catalog.query.filters import FILTERS, Query, parse_address
from tagger.catalog.query.meant import meant_people
from tagger.catalog.query.memo import Memo
from tagger.catalog.query.results import record_of, records
from tagger.catalog.query.search import count, matches, understood, unknown_names
from tagger.catalog.query.similar import comparable_people
from tagger.catalog.records import Record
from tagger.catalog.storage.connections import connect
from tagger.catalog.tags.counts import action_counts
from tagger.catalog.tags.taught import actions_with_examples, load_examples, load_taught
from tagger.catalog.tags.thresholds import TagRules, load_rules
from tagger.library.status import offline_reasons
from tagger.teaching.suggestions import suggested_pictures
from tagger.web import paging, remarks, serializers
from tagger.web.serializers import ShotIds, as_json, identity_of
from tagger.web.wording import without_commands

COVER_CHOICES = 6


class ShotsRequest(BaseModel):
    shots: ShotIds
    wanted: list[str] = []


def count_tiles(catalog: Catalog, action: str) -> int:
    """As the action's own page counts them: a stack is one."""
    return count(catalog, Query(actions=((action,),), unique=True, best=True))


class ReadApi:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._observer = connect(catalog.path)
        self._observing = Lock()
        # A search's pages, its count and its near misses are separate requests, and share scores.
        self._memo_for = lru_cache(maxsize=2)(lambda *_: Memo())

    def close(self) -> None:
        self._observer.close()

    def version(self, request: Request) -> Response:
        version = self._version()
        return as_json({"version": version, "catalog": self._catalog.id, "moving": self._moving()})

    def library(self, request: Request) -> Response:
        rules = self._rules()
        fields = [serializers.form_field(it, rules) for it in FILTERS.values() if it.label]
        with self._catalog.read() as connection:
            taught = {name: it.taught_at for name, it in load_taught(connection).items()}
            with_examples = actions_with_examples(connection)
        return as_json(
            {
                "actions": [it for it in sorted(rules.known) if rules.settings.action(it).enabled],
                "taught": sorted(taught),
                "taughtAt": taught,
                "sharpened": sorted(with_examples - taught.keys()),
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
        is_empty = not count(self._catalog, Query(limit=1))
        files = {it.name: it.count for it in counts}
        return as_json({"empty": is_empty, "actions": found, "files": files})

    def tile(self, request: Request) -> Response:
        action = request.query_params.get("action", "")
        best = records(self._catalog, Query(actions=((action,),), limit=COVER_CHOICES))
        shots = count_tiles(self._catalog, action)
        return as_json({"count": shots, "cover": serializers.cover(best, action)})

    def shots(self, request: Request) -> Response:
        query, rules = self._query(request), self._rules()
        found, cursor = paging.page_of(self._catalog, query, request.query_params)
        wanted = [rules.resolve(name) for either in query.actions for name in either]
        answer: dict[str, Any] = {"cursor": cursor, "sort": query.sort, "wanted": wanted}
        answer["spelt"] = spelt = [name for it in query.actions_of_alternatives for name in it]
        answer["reading"] = query.reading and remarks.reading(query.reading)
        if query.who and (wanted or spelt):
            with self._catalog.read() as connection:
                meant = [meant_people(connection, it) for it in query.who]
            answer["actors"] = [name for it in meant for name in it.spellings]
        if query.like and query.person is not None:
            example = record_of(self._catalog, query.like)
            answer["like"] = serializers.portrait(example, query.person)
        if not found:
            answer["hints"] = [*map(without_commands, unknown_names(self._catalog, query))]
            answer["foreign"] = omissions.may_be_foreign(self._catalog, query)
            nearest = omissions.nearest(self._catalog, query)
            answer["nearest"] = [serializers.shot(it, wanted) for it in nearest]
        sizes = self._stack_sizes(found) if query.best else {}
        shots = [
            serializers.shot(it, wanted, spelt) | {"stack": sizes.get(it.id, 1)} for it in found
        ]
        return as_json(answer | {"shots": shots, "moving": self._moving()})

    def states(self, asked: ShotsRequest) -> Response:
        """The tags and verdicts of shots that stay on show although they match no longer."""
        found = find_after_moves(self._catalog, [identity_of(it) for it in asked.shots])
        query = Query(file_ids=tuple(it.file_id for it in found.values()))
        shots = records(self._catalog, query, people=False) if found else ()
        return as_json({it.identity.hex(): serializers.state(it, asked.wanted) for it in shots})

    def count(self, request: Request) -> Response:
        query = self._query(request)
        query = replace(query, best=False) if query.sort == "doubt" else query  # as in `review`
        found = count(self._catalog, query)
        return as_json({"count": found} | remarks.left_out(self._catalog, query, found))

    def review(self, request: Request) -> Response:
        # Each frame of a burst has its own tags, so each is asked about.
        query = replace(self._query(request), sort="doubt", best=False)
        found, cursor = paging.page_of(self._catalog, query, request.query_params)
        more = [] if "cursor" in request.query_params else self._suggested(query, len(found))
        questions = [serializers.question(it) for it in found + more]
        return as_json({"shots": questions, "cursor": cursor, "suggested": len(more)})

    def examples(self, request: Request) -> Response:
        with self._catalog.read() as connection:
            stored = load_examples(connection, request.query_params.get("action", ""))
        stored.sort(key=lambda it: (not it.positive, it.added, it.name))
        return as_json({"examples": [serializers.example(it) for it in stored]})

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

    def _version(self) -> str:
        """Changes with each write to the catalog by any other connection, and with the settings."""
        with self._observing:
            version = str(self._observer.execute("PRAGMA data_version").fetchall()[0][0])
        with suppress(OSError):
            version = f"{version} {settings_path().stat().st_mtime_ns}"
        return version

    def _rules(self) -> TagRules:
        with self._catalog.read() as connection:
            return load_rules(connection, self._catalog.settings)

    def _find(self, shot_id: str) -> Match:
        for match in find_after_moves(self._catalog, [identity_of(shot_id)]).values():
            return match
        raise NotCataloguedError(
            "This shot is no longer in the library: it was deleted or replaced."
        )

    def _moving(self) -> bool:
        with self._catalog.read() as connection:
            return files_are_moving(connection)

    def _suggested(self, query: Query, in_doubt: int) -> list[Record]:
        """Photos only, since no frame of a video is marked as the one to ask about."""
        if not query.actions or query.kind == "video":
            return []
        rules = self._rules()
        action = rules.resolve(query.actions[0][0])
        with self._catalog.read() as connection:
            ids = suggested_pictures(connection, rules, action, in_doubt)
        among = replace(
            query, actions=query.actions[1:], picture_ids=tuple(ids), kind="photo", sort="path"
        )
        found = records(self._catalog, among, people=False) if ids else ()
        closest = sorted(found, key=lambda it: ids.index(it.picture_id))
        return [replace(it, doubted=action) for it in closest]

    def _query(self, request: Request) -> Query:
        query = parse_address(
            (name, str(self._find(value).file_id) if name in ("like", "stack") else value)
            for name, value in request.query_params.multi_items()
            if name not in paging.PARAMETERS
        )
        if scored := query.line + query.phrases + (query.like,) * (query.like is not None):
            query = replace(query, memo=self._memo_for(self._version(), date.today(), scored))
        query = understood(self._catalog, query)  # since a line's words decide the order
        return replace(query, unique=True, best=query.best or not query.stack, sort=query.order)

    def _stack_sizes(self, found: list[Record]) -> dict[int, int]:
        """The number of shots in each file's stack, whether or not they match."""
        with self._catalog.read() as connection:
            stacks = stacks_of(connection, {it.picture_id for it in found})
        stacked = Query(picture_ids=tuple(chain(*stacks.values())), unique=True)
        shots = {it.picture_id for it in matches(self._catalog, stacked)} if stacks else set()
        return {it.id: len(shots.intersection(stacks.get(it.picture_id, ()))) or 1 for it in found}
