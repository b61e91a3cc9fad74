"""Records as the page's scripts take them."""

import json
from collections.abc import Container, Iterable
from typing import Any

from starlette.responses import Response

from tagger.catalog.records import Record
from tagger.geometry import Box


def as_json(payload: object) -> Response:
    # Escaped to ASCII, since a file's name need not be UTF-8.
    return Response(json.dumps(payload), media_type="application/json")


def shot(record: Record, actions: Container[str] = ()) -> dict[str, Any]:
    """What a tile needs. A video's is the best frame of these actions, or else of any."""
    best = max(record.segments, key=lambda it: (it.action in actions, it.score), default=None)
    said = {it.action: it.confirmed for it in record.verdicts}
    tagged = {tag.action for tag in record.tags}
    return {
        "id": record.id,
        "stamp": record.identity[:6].hex(),
        "name": record.path.name,
        "kind": record.kind,
        "width": record.width,
        "height": record.height,
        "duration": record.duration,
        "taken": record.taken and record.taken.isoformat(),
        "poster": best and best.time,
        "tags": [{"action": tag.action, "source": tag.source} for tag in record.tags],
        "rejected": [name for name in said.keys() - tagged if not said[name]],
    }


def cover(choices: Iterable[Record], action: str) -> dict[str, Any] | None:
    """Prefers a large actor, and few other tags, so that two actions seldom share a cover."""

    def actor(record: Record) -> Box:
        best = max(record.people, key=lambda person: person.scores.get(action, 0), default=None)
        return best.box if best else Box(0.5, 0.5, 0.5, 0.5)

    best = max(choices, key=lambda it: (-len(it.tags), min(actor(it).area, 0.2)), default=None)
    if best is None:
        return None
    box = actor(best)
    return shot(best, [action]) | {"focus": (box.centre[0], box.y1 + box.height / 4)}


def question(record: Record) -> dict[str, Any]:
    action = record.doubted or ""
    return shot(record, [action]) | {"action": action, "score": record.scores.get(action, 0.0)}


def details(record: Record) -> dict[str, Any]:
    verdicts = [
        {"action": it.action, "confirmed": it.confirmed, "person": it.person}
        for it in record.verdicts
        if it.box is None or it.person is not None
    ]
    return shot(record) | record.as_json() | {"verdicts": verdicts}
