"""A catalog in one line, with chosen scores and no networks:

make_catalog(photo("a.jpg", running=0.9), video("b.mov", ("skiing", 3, 9, 0.8)), folder=tmp_path)
"""

import hashlib
import os
import time
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import zip_longest
from pathlib import Path

import numpy as np
from sqlalchemy import insert, select

from tagger.actions.manifest import Manifest, read_manifest
from tagger.analysis.results import Analysis, Moment, Segment
from tagger.catalog.database import open_catalog
from tagger.catalog.files.metadata import store_metadata
from tagger.catalog.files.shots import shot_columns
from tagger.catalog.pictures.moments import settle_moments
from tagger.catalog.pictures.store import store_picture
from tagger.catalog.storage import tables
from tagger.catalog.storage.packing import pack_code
from tagger.catalog.tags.index import store_taught_scores
from tagger.catalog.views import refresh_views
from tagger.geometry import Box, Line
from tagger.media.metadata import Metadata
from tagger.scene import EMBEDDING_SIZE, Object, Part, Person, Scene

ACTIONS = read_manifest().actions
MANIFEST = Manifest("appearance", "test", "test", dict.fromkeys(ACTIONS, 0.5))
HEAD = Part(Line(0.2, 0.1, 0.2, 0.2), Box(0.15, 0.1, 0.25, 0.2), 0.9)


@dataclass
class Entry:
    name: str
    analysis: Analysis
    code: bytes | None = None


def photo(
    name,
    *,
    people=None,
    boxes=None,
    objects=(),
    content=None,
    code=None,
    embedding=None,
    person_embeddings=(),
    quality=0.0,
    fingerprint=None,
    **more,
):
    """`people` lists each person's scores. Scores given by keyword make one person.

    Photos with the same `content` are copies. Other keywords are fields of `Metadata`.
    """
    scores = {action: more.pop(action) for action in ACTIONS if action in more}
    people = [scores] if scores else people or []
    moment = _moment(None, people, objects, boxes, embedding, person_embeddings)
    analysis = _analysis("photo", content or name, (replace(moment, quality=quality),), (), more)
    return Entry(name, replace(analysis, fingerprint=fingerprint), code)


def frame(name, seconds, quality, scene=0, bits=0, **more):
    """A photo that can join a stack. Its fingerprint is the scene's, with `bits` flipped."""
    random = np.random.default_rng(scene)
    usual = {
        "camera": "Nikon D3",
        "taken": None if seconds is None else datetime(2024, 7, 14) + timedelta(seconds=seconds),
        "embedding": random.integers(-20, 21, EMBEDDING_SIZE, np.int8).tobytes(),
        "fingerprint": int(random.integers(2**63)) ^ bits,
    }
    return photo(name, quality=quality, **usual | more)


def video(name, *segments, content=None, duration=60.0, objects=(), **metadata):
    """Each segment is (action, start, end, score), with one person at its middle."""
    moments, found = {}, []
    for action, start, end, score in segments:
        time = (start + end) / 2
        moments.setdefault(time, {})[action] = score
        found.append(Segment(action, start, end, score, time, 0))
    frames = tuple(_moment(time, [moments[time]], objects) for time in sorted(moments))
    metadata["duration"] = duration
    return Entry(name, _analysis("video", content or name, frames, tuple(found), metadata))


def make_catalog(*entries, folder="/photos", path=None, manifest=MANIFEST):
    """Adds to the catalog at TAGGER_CATALOG, and returns it open. No photo files are written."""
    catalog = open_catalog(path)
    with catalog.write() as connection:
        for entry in entries:
            picture_id = store_picture(connection, entry.analysis, manifest)
            if entry.code:
                row = {"picture_id": picture_id, "person": 0, "code": pack_code(entry.code)}
                connection.execute(insert(tables.like_codes), row)
            file_id = _file_id(connection, Path(folder, entry.name))
            store_metadata(connection, file_id, picture_id, entry.analysis.metadata)
        settle_moments(connection)
    catalog.close()  # it reconnects when used
    return catalog


def analysed_catalog(photos, path=None):
    """Adds real photos as a scan would, but from the feature cache."""
    from tagger.actions.model import load_model
    from tagger.media.opening import open_media
    from tagger.training.cache import analyse_photos
    from tagger.vision.version import VISION_VERSION

    model, entries = load_model(), []
    made_by = model.manifest.actions, VISION_VERSION, model.manifest.version
    for file, scene in zip(photos, analyse_photos(photos), strict=True):
        media, moments = open_media(file), (Moment(None, scene, model.score(scene)),)
        entries.append(Entry(file, Analysis(media.identity, media.metadata, moments, (), *made_by)))
    return make_catalog(*entries, path=path, manifest=model.manifest)


def add_taught(catalog, action, scores, within=None):
    """A taught action with the given scores, person by person, for each picture's id."""
    row = {
        "phrase": action,
        "classifier": b"",
        "version": "",
        "library_size": 0,
        "judged": 0,
        "taught_at": time.time(),
    }
    with catalog.write() as connection:
        connection.execute(insert(tables.taught_actions), row | {"name": action, "within": within})
        store_taught_scores(connection, action, scores)
        refresh_views(connection)


def _file_id(connection, path):
    files, folders = tables.files, tables.folders
    if known := connection.scalar(select(files.c.id).where(files.c.path == path)):
        return known
    connection.execute(insert(folders).prefix_with("OR IGNORE"), {"path": path.parent})
    folder_id = connection.scalar(select(folders.c.id).where(folders.c.path == path.parent))
    row = {"folder_id": folder_id, "size": 0, "mtime_ns": 0} | shot_columns(path)
    return connection.execute(insert(files), row).lastrowid


def _moment(time, people, objects, boxes=None, embedding=None, person_embeddings=()):
    count = len(people)
    boxes = boxes or [
        Box((n + 0.125) / count, 0.125, (n + 0.875) / count, 0.875) for n in range(count)
    ]
    within_reach = tuple(range(len(objects)))
    scene = Scene(
        4 / 3,
        tuple(
            Person(box, 0.99, {"head": HEAD}, within_reach, own)
            for box, own in zip_longest(boxes, person_embeddings)
        ),
        tuple(Object(name, Box(0.25, 0.5, 0.75, 1.0), 0.9) for name in objects),
        embedding,
    )
    scores = np.array([[it.get(action, 0) for action in ACTIONS] for it in people], np.float32)
    return Moment(time, scene, scores.reshape(count, len(ACTIONS)))


def _analysis(kind, content, moments, segments, fields):
    if isinstance(fields.get("taken"), str):
        fields["taken"] = datetime.fromisoformat(fields["taken"])
    metadata = Metadata(kind, **{"width": 400, "height": 300} | fields)
    identity = hashlib.sha256(os.fsencode(content)).digest()[:16]
    return Analysis(identity, metadata, moments, segments, ACTIONS, "test", "test")
