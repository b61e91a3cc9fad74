"""Compares the tags that HEICs' thumbnails give with those of the pictures themselves.

    TAGGER_TEST_DATA=DATA python -m benchmarks.preview_accuracy WORK/heic-150

The folder is a library that scan_speed.py made with `--kind heic`.
"""

import os
import sys
from collections import Counter
from pathlib import Path

from benchmarks.accuracy import first_sixty
from benchmarks.watching import everyday_photos
from tagger.actions.model import load_model
from tagger.media.opening import open_media
from tagger.training.datasets.read import read_dataset
from tagger.training.results import result_of
from tagger.vision.pipeline import Vision
from tagger.vision.prepare import prepare_networks


def main():
    paths = sorted(Path(sys.argv[1]).iterdir())
    labels = {
        it.path.stem: it for it in read_dataset(Path(os.environ["TAGGER_TEST_DATA"], "everyday"))
    }
    vision, model = Vision(prepare_networks()), load_model()
    counts = {"thumbnail": Counter(), "picture": Counter()}
    for path, source in zip(paths, everyday_photos(len(paths)), strict=True):
        photo, label = open_media(path), labels[source.stem]
        scenes = photo.look(vision.analyse, print), vision.analyse(photo.pixels())
        for count, scene in zip(counts.values(), scenes, strict=True):
            result = result_of(model, label, scene)
            count["people"] += len(scene.people)
            count["right"] += len(result.right)
            count["false"] += len(result.wrong & first_sixty())
            count["missed"] += len(result.missed)
    for name, count in counts.items():
        print(f"From the {name}: {dict(count)}")


if __name__ == "__main__":
    main()
