"""Storing what analysis found in a picture."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Table, bindparam, delete, exists, insert, select, update

from tagger.catalog.pictures.load import (
    LoadedPicture,
    ScoredPerson,
    scenes_of,
    taught_names,
)
from tagger.catalog.pictures.naming import name_people
from tagger.catalog.pictures.stacks import fingerprint_columns, unsettle
from tagger.catalog.storage import tables
from tagger.catalog.storage.packing import (
    pack_code,
    pack_crop,
    pack_people_scores,
    pack_scene,
    pack_scores,
    score_columns,
    unpack_scores,
)
from tagger.catalog.storage.scores import Scores, action_order
from tagger.catalog.storage.sql import batches
from tagger.catalog.storage.tables import models, pictures
from tagger.catalog.storage.user_data import delete_user_rows
from tagger.catalog.tags.index import index_rows, reindex
from tagger.catalog.views import refresh_views
from tagger.scene import Scene
from tagger.vision.version import CROP_VERSION, EMBEDDING_VERSION

if TYPE_CHECKING:
    from tagger.actions.manifest import Manifest
    from tagger.actions.model import ActionModel
    from tagger.analysis.results import Analysis

_FIND_PICTURE = select(pictures.c.id).where(pictures.c.identity == bindparam("identity"))
_FIND_PICTURES = select(pictures.c.identity, pictures.c.id).where(
    pictures.c.identity.in_(bindparam("identities", expanding=True))
)
_TABLES = tables.metadata.tables
_FIND_MODEL = select(models.c.id).where(
    models.c.version == bindparam("version"), models.c.vision == bindparam("vision")
)
_insert = cache(insert)  # SQLAlchemy takes longer to recognise a new statement than to run it


def find_picture(connection: Connection, identity: bytes) -> int | None:
    picture_id: int | None = connection.scalar(_FIND_PICTURE, {"identity": identity})
    return picture_id


def model_id(connection: Connection, manifest: Manifest, vision: str) -> int:
    """The row of this action model on these vision networks, added if it is new."""
    key = {"version": manifest.version, "vision": vision}
    found: int | None = connection.scalar(_FIND_MODEL, key)
    if found is None:
        row = key | {"thresholds": dict(manifest.thresholds)}
        found = connection.execute(insert(models), row).lastrowid
        refresh_views(connection)
    return found


@dataclass(frozen=True, slots=True)
class PictureRows:
    """An analysis, packed for storing. That needs no catalog, so a cluster's workers do it."""

    identity: bytes
    vision: str
    problem: str | None
    picture: dict[str, Any]
    details: dict[str, list[dict[str, Any]]]
    """By the table's name."""
    index: dict[str, list[dict[str, Any]]]
    """What `reindex` would add, if no verdict or taught action bears on the picture."""


def picture_rows(analysis: Analysis, manifest: Manifest) -> PictureRows:
    scores = analysis.scores
    row = {
        "people": max((len(moment.scene.people) for moment in analysis.moments), default=0),
        **score_columns([scores.get(name, 0.0) for name in manifest.actions] if scores else []),
        "quality": round(analysis.quality * 10_000),
        **fingerprint_columns(analysis.fingerprint),
    }
    details = _details(analysis, manifest) | _features(analysis)
    index = _first_index_rows(analysis, manifest, row)
    by_name = ({table.name: rows for table, rows in it.items()} for it in (details, index))
    return PictureRows(analysis.identity, analysis.vision_version, analysis.problem, row, *by_name)


def store_picture(connection: Connection, analysis: Analysis, manifest: Manifest) -> int:
    return store_pictures(connection, [picture_rows(analysis, manifest)], manifest)[0]


def store_pictures(
    connection: Connection, batch: Sequence[PictureRows], manifest: Manifest
) -> list[int]:
    """Replaces any earlier analysis of the same pictures. Their ids and their verdicts stay."""
    model_ids = {it: model_id(connection, manifest, it) for it in {it.vision for it in batch}}
    rows = {
        it.identity: it.picture | {"identity": it.identity, "model_id": model_ids[it.vision]}
        for it in batch
    }
    earlier = _find_pictures(connection, rows)
    if new := [row for identity, row in rows.items() if identity not in earlier]:
        connection.execute(_insert(pictures), new)
    ids = _find_pictures(connection, rows)
    is_shadowed = not taught_names(connection).isdisjoint(manifest.actions)
    by_table: dict[str, list[dict[str, Any]]] = defaultdict(list)
    unindexed = []
    for it in batch:
        picture_id, details = ids[it.identity], it.details
        if it.identity in earlier:
            connection.execute(
                update(pictures).where(pictures.c.id == picture_id), rows[it.identity]
            )
            for table in map(_TABLES.__getitem__, (*details, tables.taught_scores.name)):
                connection.execute(delete(table).where(table.c.picture_id == picture_id))
        if it.identity in earlier or is_shadowed:
            unindexed.append(picture_id)
        else:
            details = details | it.index
        for name, own in details.items():
            keys = {"picture_id": picture_id}
            if name == tables.scores.name:
                keys["model_id"] = model_ids[it.vision]
            by_table[name] += [row | keys for row in own]
    for name, all_rows in by_table.items():
        if all_rows:
            connection.execute(_insert(_TABLES[name]), all_rows)
    for picture_id in earlier.values():
        name_people(connection, picture_id)
    if unindexed:
        reindex(connection, unindexed)
    return [ids[it.identity] for it in batch]


def _find_pictures(connection: Connection, identities: Collection[bytes]) -> dict[bytes, int]:
    found = (connection.execute(_FIND_PICTURES, {"identities": it}) for it in batches(identities))
    return {identity: picture_id for rows in found for identity, picture_id in rows}


def _first_index_rows(
    analysis: Analysis, manifest: Manifest, row: dict[str, Any]
) -> dict[Table, list[dict[str, Any]]]:
    def named(packed: bytes) -> Scores:
        return Scores(action_order(tuple(manifest.actions)), packed)

    picture = LoadedPicture(analysis.identity, 0, named(row["scores"]))
    picture.people = [
        ScoredPerson(moment.time, person, named(pack_scores(scores)))
        for moment in analysis.moments
        for person, scores in zip(moment.scene.people, moment.scores.tolist(), strict=True)
    ]
    return index_rows(picture, {}, ())


def _judged(scene: Scene, manifest: Manifest) -> int:
    """The paper's model judges a picture's main person only."""
    return len(scene.people[:1] if manifest.kind == "paper" else scene.people)


def _details(analysis: Analysis, manifest: Manifest) -> dict[Table, list[dict[str, Any]]]:
    scenes = [moment.scene for moment in analysis.moments]
    return {
        tables.moments: [
            {
                "number": number,
                "time": moment.time,
                "judged": _judged(moment.scene, manifest),
                "scores": pack_people_scores(moment.scores.ravel().tolist()),
                "scene": pack_scene(moment.scene),
            }
            for number, moment in enumerate(analysis.moments)
        ],
        tables.objects: [
            {"name": name} for name in {it.name for scene in scenes for it in scene.objects}
        ],
        tables.segments: [
            {
                "action": it.action,
                "start": round(it.start, 3),
                "end": round(it.end, 3),
                "score": unpack_scores(pack_scores([it.score]))[0],
                "time": it.time,
                "person": it.person,
            }
            for it in analysis.segments
        ],
    }


def _features(analysis: Analysis) -> dict[Table, list[dict[str, Any]]]:
    scenes = [moment.scene for moment in analysis.moments]
    people = list(enumerate(person for scene in scenes for person in scene.people))
    return {
        tables.picture_embeddings: [
            {"number": number, "time": time, "version": EMBEDDING_VERSION, "embedding": embedding}
            for number, (time, embedding) in enumerate(analysis.embeddings.items())
        ],
        tables.picture_codes: [
            {"number": number, "code": code}
            for number, code in enumerate(_picture_codes(analysis.embeddings.values()))
        ],
        tables.person_embeddings: [
            {"person": number, "version": EMBEDDING_VERSION, "embedding": person.embedding}
            for number, person in people
            if person.embedding
        ],
        tables.crop_features: [
            {"person": number, "version": CROP_VERSION, "features": pack_crop(person.crop)}
            for number, person in people
            if person.crop
        ],
        tables.like_codes: [
            {"person": number, "code": pack_code(code)}
            for number, code in enumerate(code for scene in scenes for code in _like_codes(scene))
        ],
    }


def _picture_codes(embeddings: Collection[bytes]) -> list[bytes]:
    if not embeddings:
        return []
    from tagger.actions.picture_codes import picture_codes  # NumPy, as below
    from tagger.vision.embeddings import vectors

    return picture_codes(vectors(embeddings))


def _like_codes(scene: Scene) -> list[bytes]:
    if not any(person.embedding for person in scene.people):
        return []
    from tagger.actions.similarity import like_codes  # NumPy, which a rescan can do without

    return like_codes(scene)


def rescore_picture(connection: Connection, picture_id: int, model: ActionModel) -> None:
    """Scores a photo with another action model, from its stored scene."""
    ((_, scene),) = scenes_of(connection, [picture_id])[picture_id]
    found = model.score(scene)
    vision = select(models.c.vision).join(pictures).where(pictures.c.id == picture_id)
    row = {
        "model_id": model_id(connection, model.manifest, connection.scalars(vision).one()),
        **score_columns(found.max(axis=0).tolist() if scene.people else []),
    }
    connection.execute(update(pictures).where(pictures.c.id == picture_id), row)
    connection.execute(
        update(tables.moments).where(tables.moments.c.picture_id == picture_id),
        {
            "scores": pack_people_scores(found.ravel().tolist()),
            "own_scores": None,
            "judged": _judged(scene, model.manifest),
        },
    )
    unsettle(connection, [picture_id])
    reindex(connection, [picture_id])


def delete_unused_pictures(
    connection: Connection, picture_ids: Collection[int], purge: bool = False
) -> None:
    """Deletes those that no file shows. Only `purge` deletes one that has verdicts."""
    verdicts = tables.verdicts
    for batch in batches(picture_ids):
        unused = select(pictures.c.id).where(
            pictures.c.id.in_(batch), ~exists().where(tables.files.c.picture_id == pictures.c.id)
        )
        if purge:
            delete_user_rows(connection, verdicts, verdicts.c.picture_id.in_(unused))
        unjudged = ~exists().where(verdicts.c.picture_id == pictures.c.id)
        ids = connection.scalars(unused.where(unjudged)).all()
        connection.execute(delete(pictures).where(pictures.c.id.in_(ids)))
