"""Makes a catalog of any size in about half a minute a million photos, without any photos.

A thousand random pictures are stored as a scan would store them, and SQL repeats those. As in a
real library, folders, cameras, keywords and places go with the years, which is the hard case for
sorted queries.
"""

import argparse
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from tagger.actions.manifest import Manifest
from tagger.actions.vocabulary import vocabulary
from tagger.analysis.results import Analysis, Moment
from tagger.catalog.database import open_catalog
from tagger.catalog.pictures.store import store_picture
from tagger.geometry import Box, Line
from tagger.media.metadata import Metadata
from tagger.scene import OBJECTS, Object, Part, Person, Scene

ACTIONS = tuple(vocabulary())
MANIFEST = Manifest("appearance", "generated", "generated", dict.fromkeys(ACTIONS, 0.5))
ORIGINALS = 1000

# Photo i of n is taken at `age` i/n between 2005 and 2025, and has 200 neighbours in its folder.
MULTIPLY = """
CREATE TEMP TABLE photo (id INTEGER PRIMARY KEY, original, luck, age, taken, folder);
WITH RECURSIVE counted(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM counted WHERE i < {photos})
INSERT INTO photo SELECT
    i, CASE WHEN i <= {originals} THEN i ELSE 1 + i * i % 1000003 % {originals} END,
    i * 2654435761 % 4294967296 / 4096 % 1000, 1.0 * i / {photos},
    strftime('%Y-%m-%dT%H:%M:%S', 1104537600 + 631152000 * (i - 1) / {photos}, 'unixepoch'),
    1 + (i - 1) / min(200, max({photos} / 100, 1))
FROM counted;
CREATE TEMP VIEW copy AS SELECT * FROM photo WHERE id > {originals};

INSERT INTO pictures (id, identity, model_id, people, best, scores)
    SELECT c.id, CAST(printf('%016x', c.id) AS BLOB), model_id, people, best, scores
    FROM copy c CROSS JOIN pictures p ON p.id = c.original;
-- Half of all photos are in bursts: of each hundred, one of twenty frames and six of five.
UPDATE pictures SET quality = id * 7919 % 10007 / 2,
    stack = CASE WHEN id % 100 >= 80 THEN id - id % 20 WHEN id % 100 >= 50 THEN id - id % 5 END,
    original = iif(id % 100 >= 50 AND id % 10 = 1, id - 1, NULL),
    fingerprint_0 = abs(random()) % 2097152, fingerprint_1 = abs(random()) % 2097152,
    fingerprint_2 = abs(random()) % 2097152;
INSERT INTO moments SELECT id, number, time, judged, scores, scene, own_scores
    FROM copy CROSS JOIN moments ON picture_id = original;
INSERT INTO picture_embeddings SELECT id, number, time, version, embedding
    FROM copy CROSS JOIN picture_embeddings ON picture_id = original;
INSERT INTO picture_codes SELECT id, number, code
    FROM copy CROSS JOIN picture_codes ON picture_id = original;
INSERT INTO person_embeddings SELECT id, person, version, embedding
    FROM copy CROSS JOIN person_embeddings ON picture_id = original;
INSERT INTO objects SELECT id, name FROM copy CROSS JOIN objects ON picture_id = original;
INSERT INTO people SELECT id, person, time, x1, y1, x2, y2, score
    FROM copy CROSS JOIN people ON picture_id = original;
INSERT INTO person_scores SELECT id, person, action, score, confirmed
    FROM copy CROSS JOIN person_scores ON picture_id = original;
INSERT INTO scores
    SELECT id, action, score, model_id FROM copy CROSS JOIN scores ON picture_id = original;
INSERT OR IGNORE INTO like_codes SELECT id, column1, randomblob(64)
    FROM pictures CROSS JOIN (VALUES (0), (1), (2)) WHERE column1 < people;

INSERT INTO folders (id, path) SELECT folder,
    CAST(printf('/photos/%.4s/event %05d', min(taken), folder) AS BLOB) FROM photo GROUP BY folder;
INSERT INTO cameras VALUES (1, 'Nikon D70'), (2, 'Canon EOS 5D'), (3, 'Apple iPhone 6'),
    (4, 'Google Pixel 3'), (5, 'Apple iPhone 15 Pro'), (6, 'GoPro HERO8');
INSERT INTO files (
    id, folder_id, path, stem, raw, size, mtime_ns, picture_id, kind, width, height, orientation,
    duration, camera_id, embedded_taken, embedded_latitude, embedded_longitude, embedded_rating
) SELECT
    p.id, folder, CAST(f.path || printf('/IMG_%07d.JPG', p.id) AS BLOB), p.id, 0, p.id, p.id, p.id,
    iif(luck < 30, 'video', 'photo'), 4032, 3024, 1, iif(luck < 30, 20.0, NULL),
    iif(luck = 500, 6, 1 + min(CAST(age * 5 AS INT), 4)), taken,
    iif(age > 0.4, iif(folder % 3, 52.4 + luck / 5000.0, folder * 7 % 120 - 60), NULL),
    iif(age > 0.4, iif(folder % 3, 13.3 + luck % 31 / 150.0, folder * 13 % 360 - 180), NULL),
    iif(luck % 10 = 0, 1 + luck / 10 % 5, NULL)
FROM photo p JOIN folders f ON f.id = folder;

INSERT INTO keywords SELECT id, iif(id = 1, 'Emma', iif(id = 2, 'Grandpa', 'keyword ' || id))
    FROM photo WHERE id <= 500;
INSERT INTO file_keywords SELECT id, 1, 0 FROM photo WHERE age > 0.5 AND luck % 7 = 0;
INSERT INTO file_keywords SELECT id, 2, 0 FROM photo WHERE age < 0.25 AND luck % 9 = 0;
INSERT INTO file_keywords SELECT id, 3 + folder % 497, 0 FROM photo WHERE luck % 4 = 0;
-- Noah is one of the people in a fifth of the photos.
INSERT INTO file_names SELECT id, 'Noah', luck % people
    FROM photo JOIN pictures USING (id) WHERE people AND luck % 7 < 2;
"""


def generate(path, photos, embeddings=(None,)):
    """Scenes hold no features but these embeddings, which only a search by words reads."""
    random = np.random.default_rng(0)
    originals = min(photos, ORIGINALS)
    with open_catalog(path) as catalog, catalog.write() as connection:
        for number in range(originals):
            embedding = embeddings[number % len(embeddings)]
            store_picture(connection, _analysis(random, number, embedding), MANIFEST)
    multiply(path, originals, photos)


def multiply(path, originals, photos):
    """Fills a catalog that holds pictures 1 to `originals`, and no files yet."""
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        made = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
        indexes = database.execute(made).fetchall()
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000;"
            + "".join(f"DROP INDEX {name};" for name, _ in indexes)
            + MULTIPLY.format(photos=photos, originals=originals)
            + "".join(f"{sql};" for _, sql in indexes)
            + "PRAGMA journal_mode = WAL;"
        )


def _analysis(random, number, embedding):
    count = random.choice(6, p=[0.3, 0.35, 0.17, 0.1, 0.05, 0.03])
    box = Box(0.2, 0.1, 0.6, 0.9)
    people = (Person(box, 0.9, {"head": Part(Line(*box), box, 0.9)}, ()),) * count
    names = [OBJECTS[min(random.geometric(0.12), len(OBJECTS)) - 1] for _ in range(number % 4)]
    scene = Scene(4 / 3, people, tuple(Object(name, box, 0.9) for name in names), embedding)
    scores = (random.random((count, len(ACTIONS))) ** 4 * 0.03).astype(np.float32)
    for person in scores:
        # Walking is in one photo of ten, and the last actions in one of a thousand.
        doing = 6 if random.random() < 0.12 else min(random.geometric(0.06), len(ACTIONS)) - 1
        person[doing] = random.beta(0.4, 0.5)
    moments = (Moment(None, scene, scores),)
    metadata = Metadata("photo", 4032, 3024)
    return Analysis(b"%016x" % (number + 1), metadata, moments, (), ACTIONS, *["generated"] * 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("photos", type=int)
    arguments = parser.parse_args()
    generate(arguments.catalog, arguments.photos)
