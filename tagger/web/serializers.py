"""Records as the page's scripts take them.

The page knows a shot by its picture's identity, in hex. A file's id would not do: a move may change
it, and an overwritten file keeps it.
"""

import json
from collections.abc import Collection, Container, Iterable
from dataclasses import asdict
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import Field
from starlette.responses import Response

from tagger.actions.vocabulary import with_implied
from tagger.catalog.poster import found_for, poster_of
from tagger.catalog.query.filters import Filter
from tagger.catalog.records import Record
from tagger.catalog.tags.taught import Example
from tagger.catalog.tags.thresholds import TagRules
from tagger.geometry import Box

MOST_SELECTED = 20_000

ShotIds = Annotated[list[str], Field(max_length=MOST_SELECTED)]


def identity_of(shot_id: str) -> bytes:
    """What is no id gives an identity that no picture has."""
    try:
        return bytes.fromhex(shot_id)
    except ValueError:
        return b""


def as_json(payload: object) -> Response:
    # Escaped to ASCII, since a file's name need not be UTF-8.
    return Response(json.dumps(payload), media_type="application/json")


def shot(
    record: Record, actions: Collection[str] = (), spelt: Collection[str] = ()
) -> dict[str, Any]:
    """What a tile needs, in a view that is filtered by `actions`, or by words that spell some."""
    poster = poster_of(record, found_for(record, actions, spelt))
    return {
        "id": record.identity.hex(),
        "file": record.id,
        "name": record.path.name,
        "kind": record.kind,
        "width": record.width,
        "height": record.height,
        "duration": record.duration,
        "taken": record.taken and record.taken.isoformat(),
        "taken_precision": record.taken_precision,
        "poster": poster.time,
        "segment": poster.segment and asdict(poster.segment),
        "words": record.match and {"time": record.match.time, "spans": record.match.spans},
        "matching": record.match and record.match.person,
    } | state(record, actions)


def state(record: Record, actions: Collection[str]) -> dict[str, Any]:
    """Its tags, and what the user has said of these actions or, without them, of any."""
    tagged = {tag.action for tag in record.tags}
    rejected = {it.action for it in record.verdicts if not it.confirmed} - tagged
    confirmed = {tag.action for tag in record.tags if tag.source == "user"}
    return {
        "tags": [{"action": tag.action, "source": tag.source} for tag in record.tags],
        "rejected": sorted(rejected & with_implied(actions) if actions else rejected),
        "confirmed": bool(confirmed.intersection(actions) if actions else confirmed),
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
    return shot(record) | {"action": record.doubted}


def example(stored: Example) -> dict[str, Any]:
    name = PurePath(stored.name).name
    return {"id": stored.identity.hex(), "name": name, "positive": stored.positive}


def portrait(record: Record, index: int) -> dict[str, Any]:
    person = record.people[index]
    return shot(record) | {"person": index, "box": list(person.box), "poster": person.time}


def details(record: Record, copies: Iterable[Record], comparable: Container[int]) -> dict[str, Any]:
    shown = shot(record) | record.as_json()
    for index, person in enumerate(shown["people"]):
        person["comparable"] = index in comparable
    return shown | {
        "verdicts": holding_verdicts(record),
        "copies": [str(it.path) for it in copies],
    }


def holding_verdicts(record: Record) -> list[dict[str, Any]]:
    """The verdicts that no later one has overruled, on the same action or on a related one."""
    latest = {
        (it.action, it.person): it.confirmed
        for it in record.verdicts
        if it.box is None or (it.person is not None and record.people)
    }
    holding = []
    for (action, person), confirmed in latest.items():
        tags = record.tags if person is None else record.people[person].tags
        source = next((tag.source for tag in tags if tag.action == action), None)
        if source == ("user" if confirmed else None):
            verdict = "confirm" if confirmed else "reject"
            holding.append({"action": action, "person": person, "verdict": verdict})
    return holding


def form_field(filter: Filter, rules: TagRules) -> dict[str, Any]:
    return {
        "name": filter.parameter,
        "label": filter.label,
        "example": filter.example,
        "choices": list(filter.choices(rules)) if filter.choices else None,
        "isSwitch": filter.is_switch,
    }
