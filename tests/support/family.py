"""A family's library, on which typed lines are tried. `typed_lines/library.tsv` lists its files.

    python -m tests.support.family DATA FOLDER [LINES.tsv]

makes FOLDER/family.sqlite for `tagger --catalog`, and tries a table of lines like `lines.tsv`.
Each file has the embedding of a real photo of what it `shows`. Its people are made up, and the
first who is named is the one who acts.
"""

import csv
import sys
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from unittest import mock

from tagger import api
from tagger.catalog.database import open_catalog
from tagger.catalog.query.line import read
from tagger.training.cache import analyse_photos
from tests.support.catalogs import make_catalog, video
from tests.support.faces import LEFT, RIGHT, face_of, family_photo

TODAY = date(2026, 10, 15)
TABLES = Path(__file__).parents[1] / "typed_lines"
SUBJECTS = {
    "skiing": ("everyday/785.webp", "skiing"),
    "swimming": ("extra/swimming/004.webp", "swimming"),
    "reading": ("stanford40/JPEGImages/reading_007.webp", "reading"),
    "a guitar": ("stanford40/JPEGImages/playing_guitar_001.webp", "playing_guitar"),
    "a bike": ("stanford40/JPEGImages/riding_a_bike_004.webp", "riding_bike"),
    "a horse": ("stanford40/JPEGImages/riding_a_horse_003.webp", "riding_horse"),
    "a beach": ("captioned/3088322308.avif", None),
    "a cake": ("everyday/92.webp", None),
    "a dog": ("everyday/219578.webp", None),
    "a giraffe": ("everyday/163497.webp", None),
    "a train": ("everyday/71.webp", None),
}
"""A photo of each, and the action that it is tagged with."""


def table(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE, restval=""))


FILES = table(TABLES / "library.tsv")


def embeddings(data):
    scenes = analyse_photos([data / photo for photo, _ in SUBJECTS.values()])
    return {subject: scene.embedding for subject, scene in zip(SUBJECTS, scenes, strict=True)}


def family_catalog(data, path):
    seen = embeddings(data)
    return make_catalog(*(_entry(row, seen) for row in FILES), path=path)


def _entry(row, seen):
    position = [float(it) for it in row["where"].split(",") if it] or [None, None]
    is_year = len(row["taken"]) == 4
    metadata = {
        "taken": datetime(int(row["taken"]), 1, 1) if is_year else row["taken"] or None,
        "taken_precision": "year" if is_year else None,
        "latitude": position[0],
        "longitude": position[1],
        "keywords": tuple(filter(None, [row["keywords"]])),
        "description": row["description"] or None,
        "rating": int(row["stars"]) if row["stars"] else None,
    }
    own, (_, action) = seen[row["shows"]], SUBJECTS[row["shows"]]
    if row["path"].lower().endswith((".mov", ".mp4")):
        entry = video(row["path"], (action, 0, 6, 0.9), duration=6.0, **metadata)
        entry.analysis = replace(entry.analysis, frames=dict.fromkeys((1.0, 3.0, 5.0), own))
        return entry
    names = [it for it in row["who"].split(";") if it]
    doings = [{action: 0.9} if action else {}, {}][: max(len(names), bool(action))]
    return family_photo(
        row["path"],
        *doings,
        embedding=own,
        person_embeddings=[own, seen["a train"]][: len(doings)],
        faces=tuple(map(face_of, names, (LEFT, RIGHT))),
        **metadata,
    )


def ids_found(catalog, line):
    """As on TODAY."""
    ids = {Path("/photos", it["path"]): it["id"] for it in FILES}
    with mock.patch.object(read, "today", lambda: TODAY):
        return {ids[it.path] for it in api.query(catalog, line)}


def main(data, folder, lines=None):
    path = Path(folder, "family.sqlite")
    path.parent.mkdir(exist_ok=True)
    catalog = open_catalog(path) if path.exists() else family_catalog(Path(data), path)
    rows, right = table(lines) if lines else [], 0
    for row in rows:
        expected, found = set(row["expected"].split()), ids_found(catalog, row["line"])
        right += expected == found
        if expected != found:
            wrong = f"lacks {sorted(expected - found)}, adds {sorted(found - expected)}"
            sys.stdout.write(f"{row['line']}: {wrong}\n")
    sys.stdout.write(f"{right} of {len(rows)} lines are right on {path}, as on {TODAY}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
