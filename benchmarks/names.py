"""Measures whether names reach the right person, and whether `--who` then finds what they do.

    python -m benchmarks.names DATA [--split train] [--limit N]

DATA holds the data sets that the model card lists. docs/names.md defines the rows.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from sqlalchemy import insert

from benchmarks.accuracy import Bench, actor_pairs, joined, same_person
from tagger.actions.model import load_model
from tagger.analysis.results import Analysis, Moment
from tagger.catalog.database import open_catalog
from tagger.catalog.files.inventory import save_folder
from tagger.catalog.files.metadata import store_metadata
from tagger.catalog.files.shots import shot_columns
from tagger.catalog.pictures.store import store_picture
from tagger.catalog.query.filters import parse_query
from tagger.catalog.query.search import matches
from tagger.catalog.storage.tables import files
from tagger.faces.face import Face
from tagger.faces.placing import owners
from tagger.geometry import Box
from tagger.media.metadata import Metadata
from tagger.settings import Settings
from tagger.training.figures import share
from tools.rebuild.faces import group_of, is_right, labelled_scenes, rightful_owners

SIDES = ("Left", "Right")


def as_the_standard_says(box, aspect, orientation):
    return Face("x", box.as_stored(orientation), 1 / aspect if orientation >= 5 else aspect)


WRITERS = {
    "by the standard": as_the_standard_says,
    "without a size": lambda box, _, orientation: Face("x", box.as_stored(orientation)),
    "upright, without a size": lambda box, *_: Face("x", box),
}


def groups(bench):
    """A turned photo is set upright before it is analysed, so one scene serves all eight."""
    photos = [it for it in labelled_scenes(bench.data, bench.split) if group_of(it[1])]
    cases = [(title, writer, False) for title, writer in WRITERS.items()]
    for title, writer, alone in [*cases, ("one name a photo", as_the_standard_says, True)]:
        counts = []
        for scene, faces in photos[: bench.limit]:
            rightful, named, found = rightful_owners(faces, scene), group_of(faces), []
            for orientation, numbers in product(
                range(1, 9), [[it] for it in named] if alone else [named]
            ):
                said = [writer(faces[it], scene.aspect, orientation) for it in numbers]
                found += zip(owners(said, scene, orientation), numbers, strict=True)
            placed = [(owner, rightful.get(it)) for owner, it in found if owner is not None]
            started = sum(not isinstance(owner, int) for owner, _ in placed)
            counts.append((len(found), len(placed), started, sum(is_right(*it) for it in placed)))
        every, placed, started, right = np.array(counts).T
        yield f"Groups, {title}: placed", share(placed, every), len(counts)
        yield "  on a person whom the face started", share(started, every), len(counts)
        yield "  of those placed, rightly", share(right, placed), len(counts)


def annotated(bench):
    """Here the owner of each face is labelled, and it is the face's box that is derived."""
    counts = []
    for result in bench.results(
        [it for it in bench.photos("everyday") if len(it.people or ()) > 1]
    ):
        scene = result.scene
        faces = {it: _face_from_joints(it, scene.aspect) for it in result.photo.people if it.joints}
        faces = {person: box for person, box in faces.items() if box and box.height >= 1 / 25}
        found = owners([Face("x", box, scene.aspect) for box in faces.values()], scene, 1)
        verdicts = [
            # The box that bears the name must fit this person better than any other.
            max(result.photo.people, key=lambda it: it.box.iou(scene.people[owner].box)) == person
            if isinstance(owner, int)
            else same_person(scene, person.box, least_iou=0.5) is None
            for person, owner in zip(faces, found, strict=True)
            if owner is not None
        ]
        counts += [(len(faces), len(verdicts), sum(verdicts))] if faces else []
    every, placed, right = np.array(counts).T
    yield "Everyday photos of several people: placed", share(placed, every), len(counts)
    yield "  of those placed, rightly", share(right, placed), len(counts)


def _face_from_joints(person, aspect):
    """A square around the nose, eyes and ears, if both eyes are labelled."""
    points = [complex(x * aspect, y) for x, y, shown in person.joints[:5] if shown]
    shoulders = [complex(x * aspect, y) for x, y, shown in person.joints[5:7] if shown]
    if not (person.joints[1][2] and person.joints[2][2] and shoulders):
        return None
    middle = np.mean(points)
    span = max(abs(one - other) for one in points for other in points)
    half = max(span, 0.7 * abs(np.mean(shoulders) - middle)) / 2
    x, y = middle.real, middle.imag
    return Box((x - half) / aspect, y - half, (x + half) / aspect, y + half).clipped()


def who_acts(bench):
    """Through a catalog and its queries, at default thresholds."""
    pairs = actor_pairs(bench)
    with (
        tempfile.TemporaryDirectory() as folder,
        open_catalog(Path(folder, "catalog.sqlite"), Settings()) as catalog,
    ):
        results = bench.results(
            [joined(*it, Path(folder, f"{n}.jpg")) for n, it in enumerate(pairs)]
        )
        counts = []
        for result in results:
            file_id = _store(catalog, bench.model, result)

            def finds(file_id=file_id, **filters):
                return any(it.file_id == file_id for it in matches(catalog, parse_query(**filters)))

            tagged = answered = right = 0
            for actor, names in zip(result.photo.people, (SIDES, SIDES[::-1]), strict=True):
                (action,) = actor.actions
                own, other = (finds(who=name, action=action) for name in names)
                tagged += finds(action=action)
                answered += own or other
                right += own and not other
            counts.append((tagged, answered, right))
    tagged, answered, right = np.array(counts).T
    yield "Joined photos: of the answers, the actor alone", share(right, answered), len(counts)
    yield "  of the actions tagged, the actor alone", share(right, tagged), len(counts)
    yield "  of all actions, the actor alone", share(right, 2), len(counts)


def _store(catalog, model, result):
    scene, path = result.scene, result.photo.path
    faces = tuple(
        Face(name, actor.joints and _face_from_joints(actor, scene.aspect), scene.aspect)
        for name, actor in zip(SIDES, result.photo.people, strict=True)
    )
    metadata = Metadata("photo", round(1000 * scene.aspect), 1000, faces=faces)
    moments = (Moment(None, scene, model.score(scene)),)
    analysis = Analysis(path.name.encode(), metadata, moments, (), model.manifest.actions, "", "")
    with catalog.write() as connection:
        row = {"folder_id": save_folder(connection, "/", listing=0), "size": 0, "mtime_ns": 0}
        file_id = connection.execute(insert(files), row | shot_columns(path)).lastrowid
        picture_id = store_picture(connection, analysis, model.manifest)
        store_metadata(connection, file_id, picture_id, metadata)
    return file_id


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["train", "test"], default="test")
    parser.add_argument("--limit", type=int, help="photos from each data set")
    options = parser.parse_args()
    bench = Bench(options.data, load_model(), options.split, options.limit)
    print(f"| figure, {options.split} split | % (95% interval) | photos |\n| --- | --- | --- |")
    for rows in (groups, annotated, who_acts):
        for title, figure, photos in rows(bench):
            print(f"| {title} | {figure} | {photos} |", flush=True)


if __name__ == "__main__":
    main()
