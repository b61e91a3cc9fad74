"""The user's verdicts. They belong to pictures, so they follow copies, moves and metadata edits."""

import time
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, insert, select

from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import Match, find_file
from tagger.catalog.files.shots import shot_of
from tagger.catalog.pictures.load import ScoredPerson, rows_by_picture, scenes_of, started_people
from tagger.catalog.records import Verdict
from tagger.catalog.storage import tables
from tagger.catalog.storage.scores import Scores
from tagger.catalog.storage.sql import batches
from tagger.catalog.storage.tables import files, verdicts
from tagger.catalog.storage.user_data import delete_user_rows
from tagger.catalog.tags.index import retag
from tagger.catalog.tags.overrides import judged_people
from tagger.catalog.tags.taught import TaughtAction, as_it_is_now, load_taught
from tagger.catalog.tags.thresholds import load_rules
from tagger.faces.face import meant_names
from tagger.geometry import Box
from tagger.scene import Scene

_COLUMNS = [column for column in verdicts.c if column.name != "id"]


@dataclass(frozen=True, slots=True)
class VerdictChange:
    """What it takes to put the verdicts on one action back as they were before a change."""

    action: str
    taught: TaughtAction | None
    """The action, if it was taught. It may have another name by the time of the undo."""
    removed: Sequence[dict[str, Any]]
    added: Sequence[int]
    """By when they were given, which tells one verdict from all others."""
    changed: int
    """How many of the files it made a difference to."""
    pictures: Collection[int]


@dataclass(frozen=True, slots=True)
class JudgedScene:
    picture_id: int
    path: str | None
    action: str
    confirmed: bool
    scene: Scene
    person: int | None
    """An index into the scene's people, or None for a verdict on the whole picture."""
    vision: str
    time: float | None = None


def give_verdicts(
    catalog: Catalog,
    action: str,
    chosen: Iterable[Path | int | bytes],
    confirmed: bool | None,
    person: int | str | None = None,
    problems: list[TaggerError] | None = None,
    *,
    keep_people: bool = False,
) -> VerdictChange:
    """Judges each file's whole shot, or one person by index or name. None withdraws the verdict.

    A file that cannot be judged stops them all, unless there is a list for such problems.
    Withdrawing a file's verdict withdraws those on its people too, and rejecting it their
    confirmations, unless `keep_people` is set.
    """
    with catalog.write(durable=True) as connection:
        rules = load_rules(connection, catalog.settings)
        action = rules.resolve(action)
        latest = connection.scalar(select(func.max(verdicts.c.given))) or 0
        removed: list[dict[str, Any]] = []
        added: list[int] = []
        touched: set[int] = set()
        changed = 0
        for given, file in enumerate(chosen, max(time.time_ns(), latest + 1)):
            try:
                match = find_file(connection, file)
                box, moment, replaced = _subject(connection, match, action, person)
            except TaggerError as problem:
                if problems is None:
                    raise
                problems.append(problem)
                continue
            if person is None and (confirmed is not None or keep_people):
                # Verdicts on its people stay, but for confirmations that a rejection contradicts.
                rejects = confirmed is False and not keep_people
                replaced = [it for it in replaced if not it["box"] or (rejects and it["confirmed"])]
            stale = _withdraw(connection, [it["given"] for it in replaced])
            removed += [it for it in stale if it["given"] <= latest]
            # A partner that has been moved away still shares the earlier verdict.
            covered = shot_of(connection, match.picture_id) | {it["picture_id"] for it in stale}
            touched |= covered
            if confirmed is not None:
                # A picture that shared the earlier verdict may show the person turned.
                boxes = {it["picture_id"]: it["box"] for it in stale if box and it["box"]}
                boxes[match.picture_id] = box
                row = {"action": action, "confirmed": confirmed, "time": moment, "given": given}
                rows = [row | {"picture_id": it, "box": boxes.get(it, box)} for it in covered]
                connection.execute(insert(verdicts), rows)
                added.append(given)
            changed += confirmed is not None or bool(replaced)
        retag(connection, touched)
        taught = load_taught(connection).get(action)
    return VerdictChange(action, taught, removed, added, changed, touched)


def _subject(
    connection: Connection, match: Match, action: str, person: int | str | None
) -> tuple[Box | None, float | None, list[dict[str, Any]]]:
    """The box and time of who is judged, and the earlier verdicts on them."""
    rows = verdict_rows(connection, match.picture_id, action)
    if person is None:
        return None, None, rows
    people = _people(scenes_of(connection, [match.picture_id]).get(match.picture_id, []))
    people += started_people(connection, [match.picture_id]).get(match.picture_id, [])
    if isinstance(person, str):
        person = _named(connection, match, person)
    if not 0 <= person < len(people):
        shown = {0: "nobody", 1: "one person"}.get(len(people), f"{len(people)} people")
        raise UsageError(f"{match.path}: there is no such person: it shows {shown}")
    said = [_verdict(row) for row in rows]
    replaced = [row for row in rows if person in judged_people(_verdict(row), people, said)]
    return people[person].person.box, people[person].time, replaced


def _named(connection: Connection, match: Match, text: str) -> int:
    named = select(*tables.file_names.c["name", "person"]).filter_by(file_id=match.file_id)
    rows = connection.execute(named).all()
    meant = meant_names(text, {row.name for row in rows})
    people = {row.person for row in rows if row.name in meant}
    if not people:
        others = f" It names {', '.join(sorted({row.name for row in rows}))}." if rows else ""
        raise UsageError(f"{match.path}: nobody in it is named {text!r}.{others}")
    if len(people) > 1 or None in people:
        raise UsageError(
            f"{match.path}: it is unclear which person is {text}. "
            "Give their number, as in `tagger show`."
        )
    return int(people.pop())


def restore_verdicts(catalog: Catalog, change: VerdictChange, undone: Container[float] = ()) -> str:
    """Verdicts given since stay. Those whose times are in `undone` were undone, and stay away.

    Returns the name that the action has now.
    """
    with catalog.write(durable=True) as connection:
        action = as_it_is_now(connection, change.taught).name if change.taught else change.action
        withdrawn = _withdraw(connection, change.added)
        judged = {it["picture_id"] for it in change.removed}
        present = set(rows_by_picture(connection, tables.pictures, judged))
        if change.added:
            # Where the user has since withdrawn the verdict, nothing is left to undo.
            held = {it for it in present if verdict_rows(connection, it, action)}
            present &= held | {it["picture_id"] for it in withdrawn}
        rows = [it | {"action": action} for it in change.removed if it["picture_id"] in present]
        if rows := [it for it in rows if it["given"] not in undone]:
            connection.execute(insert(verdicts), rows)
        retag(connection, {it["picture_id"] for it in withdrawn + rows})
    return action


def _withdraw(connection: Connection, times: Sequence[int]) -> list[dict[str, Any]]:
    """Deletes the verdicts given at these times, from every picture that shares them."""
    rows: list[dict[str, Any]] = []
    for batch in batches(times):
        stale = verdicts.c.given.in_(batch)
        rows += [row._asdict() for row in connection.execute(select(*_COLUMNS).where(stale))]
        delete_user_rows(connection, verdicts, stale)
    return rows


_other = files.alias("other")
_PICTURE_AMONG_JUDGED = select(files.c.picture_id).where(
    files.c.id == bindparam("file_id"),
    exists().where(_other.c.stem == files.c.stem, verdicts.c.picture_id == _other.c.picture_id),
)


def spread_verdicts(connection: Connection, file_id: int) -> None:
    """Shares all verdicts between a file that has just arrived or moved and its shot."""
    picture_id = connection.scalar(_PICTURE_AMONG_JUDGED, {"file_id": file_id})
    if picture_id is None:
        return
    held = {it: verdict_rows(connection, it) for it in shot_of(connection, picture_id)}
    every = {row["given"]: row for rows in held.values() for row in rows}
    for partner, rows in held.items():
        if lacking := every.keys() - {row["given"] for row in rows}:
            copies = [every[given] | {"picture_id": partner} for given in lacking]
            connection.execute(insert(verdicts), copies)
            retag(connection, [partner])


def judged_scenes(connection: Connection, action: str | None = None) -> Iterator[JudgedScene]:
    """Verdicts with the scenes that they speak of, the earliest of each picture first."""
    judged = select(verdicts.c.picture_id).distinct().order_by(verdicts.c.picture_id)
    if action:
        judged = judged.where(verdicts.c.action == action)
    path = select(func.min(files.c.path)).where(
        files.c.picture_id == tables.pictures.c.id, ~files.c.missing
    )
    about = select(tables.pictures.c.id, path.scalar_subquery(), tables.models.c.vision)
    for batch in batches(connection.scalars(judged).all(), 200):
        scenes, started = scenes_of(connection, batch), started_people(connection, batch)
        chosen = about.join(tables.models).where(tables.pictures.c.id.in_(batch))
        for picture_id, name, vision in connection.execute(chosen).all():
            given = [_verdict(row) for row in verdict_rows(connection, picture_id, action)]
            for place, verdict in enumerate(given):
                later = (it for it in given[place + 1 :] if it.action == verdict.action)
                if verdict.confirmed and any(not (it.box or it.confirmed) for it in later):
                    continue  # The whole picture was rejected since.
                for moment, scene in scenes.get(picture_id, []):
                    everyone = _people([(moment, scene)]) + started.get(picture_id, [])
                    people = judged_people(verdict, everyone, given)
                    # A started person has no features to learn from.
                    people = [it for it in people if it < len(scene.people)]
                    if people or verdict.box is None:
                        said = verdict.action, verdict.confirmed
                        person = people[0] if people else None
                        yield JudgedScene(picture_id, name, *said, scene, person, vision, moment)


def verdict_rows(
    connection: Connection, picture_id: int, action: str | None = None
) -> list[dict[str, Any]]:
    own = select(*_COLUMNS).where(verdicts.c.picture_id == picture_id).order_by(verdicts.c.given)
    return [row._asdict() for row in connection.execute(own) if action in (None, row.action)]


def _verdict(row: dict[str, Any]) -> Verdict:
    return Verdict(row["action"], row["confirmed"], row["box"] and Box(*row["box"]), row["time"])


def _people(scenes: Iterable[tuple[float | None, Scene]]) -> list[ScoredPerson]:
    return [
        ScoredPerson(moment, person, Scores())
        for moment, scene in scenes
        for person in scene.people
    ]
