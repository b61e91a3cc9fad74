"""Times `tagger teach` on a large catalog beside `tagger scan` on 200 photos, as whole processes.

python benchmarks/teach_speed.py DATA

The catalog repeats the features of the training photos of `everyday` and `extra/none`, so that a
true share of it resembles the examples. The examples are not in it, and have to be analysed. The
scanned photos are everyday ones as they are, 512 px wide, which scan faster than a camera's.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import timing
from large_catalog import multiply
from scanning import scan

from tagger.actions.model import load_model
from tagger.analysis.results import Analysis, Moment
from tagger.catalog.database import open_catalog
from tagger.catalog.pictures.store import store_picture
from tagger.media.metadata import Metadata
from tagger.training.cache import analyse_photos
from tagger.vision.version import VISION_VERSION

SPORTS = ("croquet", "lacrosse", "sumo_wrestling")


def fill(path, originals, photos):
    model = load_model()
    made_by = model.manifest.actions, VISION_VERSION, model.manifest.version
    with open_catalog(path) as catalog, catalog.write() as connection:
        for number, scene in enumerate(analyse_photos(originals), 1):
            moments = (Moment(None, scene, model.score(scene)),)
            analysis = Analysis(b"%016x" % number, Metadata("photo", 4, 3), moments, (), *made_by)
            store_picture(connection, analysis, model.manifest)
    multiply(path, len(originals), photos)


def run(data, work, photos, scanned):
    labels = map(json.loads, (data / "everyday/labels.jsonl").read_text().splitlines())
    everyday = [data / "everyday" / it["photo"] for it in labels if it["split"] == "train"]
    sports = sorted((data / "extra/none").iterdir())
    examples = {name: [it for it in sports if it.name.startswith(name)][:10] for name in SPORTS}
    originals = everyday + sorted(set(sports).difference(*examples.values()))
    fill(work / "catalog.sqlite", originals, photos)

    (work / "photos").mkdir()
    for path in everyday[:scanned]:
        shutil.copy(path, work / "photos")
    baseline = scan(work / "photos")
    print(
        f"scan of {scanned} photos: {baseline.seconds:.2f} s, {baseline.cpu_seconds:.2f} s of CPU"
    )
    teach = [sys.executable, "-m", "tagger", "--catalog", work / "catalog.sqlite", "teach"]
    for name, paths in examples.items():
        taken = timing.run(*teach, f"my {name}", *paths)
        seconds, cpu = taken.seconds, taken.cpu_seconds
        print(
            f"teach {name} in {photos:,} photos: {seconds:.2f} s, {cpu:.2f} s of CPU, "
            f"{seconds / baseline.seconds:.2f} times the scan"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=100_000)
    parser.add_argument("--scanned", type=int, default=200)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run(arguments.data, Path(folder), arguments.photos, arguments.scanned)
