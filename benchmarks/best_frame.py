"""Makes bursts and copies of labelled photos, and checks what `--best` keeps and what it merges.

    python benchmarks/best_frame.py DATA [--split train]

A burst has five shifted frames: good, out of focus, shaken, too dark and too bright. All bursts
come from one camera with no pause between them, so that only their look tells them apart.
"""

import argparse
import io
import random
import tempfile
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageEnhance, ImageFilter
from sqlalchemy import insert

from tagger.actions.model import load_model
from tagger.analysis.quality import fingerprint, measure_quality
from tagger.analysis.results import Analysis, Moment
from tagger.catalog.database import open_catalog
from tagger.catalog.files.inventory import save_folder
from tagger.catalog.files.metadata import store_metadata
from tagger.catalog.files.shots import shot_columns
from tagger.catalog.pictures.moments import settle_moments
from tagger.catalog.pictures.stacks import LATER_FRAME, NEXT_FRAME, likeness
from tagger.catalog.pictures.store import store_picture
from tagger.catalog.query.filters import Query
from tagger.catalog.query.search import matches
from tagger.catalog.storage.tables import files
from tagger.media.opening import open_media
from tagger.settings import Settings
from tagger.training.cache import analyse_photos
from tagger.training.datasets.read import read_dataset
from tagger.vision.embeddings import vectors

SIDE = 960
FRAME_SECONDS = 0.25


def labelled(data, split):
    photos = (it for name in ("stanford40", "everyday") for it in read_dataset(data / name))
    paths = sorted(it.path for it in photos if it.split == split)
    random.Random(0).shuffle(paths)
    return paths


def shifted(image, chance):
    """By up to 6% of each side."""
    left, top = (chance.uniform(0, 0.06) * side for side in image.size)
    size = [round(side * SIDE / max(image.size)) for side in image.size]
    return image.resize(size, box=(left, top, left + 0.94 * image.width, top + 0.94 * image.height))


def shaken(image, chance):
    length, line = 2 * chance.randint(4, 10) + 1, np.zeros((21, 21), np.float32)
    line[10, 10 - length // 2 : 11 + length // 2] = 1
    line = np.asarray(Image.fromarray(line).rotate(chance.uniform(0, 180), Image.BILINEAR))
    return Image.fromarray(cv2.filter2D(np.asarray(image), -1, line / line.sum()))


def exposed(image, stops):
    return ImageEnhance.Brightness(image).enhance(2 ** (stops / 2.2))


FAULTS = {
    "good": lambda image, chance: image,
    "unfocused": lambda image, chance: image.filter(ImageFilter.GaussianBlur(chance.uniform(2, 5))),
    "shaken": shaken,
    "dark": lambda image, chance: exposed(image, -chance.uniform(1.5, 3)),
    "bright": lambda image, chance: exposed(image, chance.uniform(1.5, 3)),
}


def jpeg(image, taken=None, quality=90):
    exif, file = Image.Exif(), io.BytesIO()
    if taken:
        exif[ExifTags.Base.Model] = "Camera"
        details = exif.get_ifd(ExifTags.IFD.Exif)
        details[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
        details[ExifTags.Base.SubsecTimeOriginal] = f"{taken:%f}"
    image.save(file, "JPEG", quality=quality, exif=exif)
    return file.getvalue()


def bursts(paths):
    """The number of each file's scene, its kind and its bytes."""
    chance, taken = random.Random(0), datetime(2024, 7, 14)
    for scene, path in enumerate(paths):
        source = Image.open(path).convert("RGB")
        for kind in chance.sample(list(FAULTS), len(FAULTS)):
            frame = FAULTS[kind](shifted(source, chance), chance)
            yield scene, kind, jpeg(frame, taken := taken + timedelta(seconds=FRAME_SECONDS))
            if kind == "good":
                yield scene, "messenger", jpeg(frame.reduce(2), quality=60)
                edit = ImageEnhance.Color(ImageEnhance.Contrast(frame).enhance(1.2)).enhance(1.4)
                yield scene, "edit", jpeg(edit.resize([side * 3 // 4 for side in frame.size]))


def write_bursts(paths, folder):
    for scene, kind, content in bursts(paths):
        (path := folder / f"{scene}-{kind}.jpg").write_bytes(content)
        yield path


def store(catalog, paths, described=lambda path, metadata: metadata):
    """As a scan would, but in any order and with scenes from the feature cache."""
    model = load_model()
    analysed = list(zip(paths, analyse_photos(paths), strict=True))
    random.Random(0).shuffle(analysed)
    with catalog.write() as connection:
        row = {"folder_id": save_folder(connection, "/", listing=0), "size": 0, "mtime_ns": 0}
        for path, scene in analysed:
            media, scores = open_media(path), model.score(scene)
            pixels = media.pixels()
            moments = (Moment(None, scene, scores, measure_quality(pixels, scene, scores)),)
            found = media.identity, media.metadata, moments, (), model.manifest.actions, "", ""
            analysis = Analysis(*found, fingerprint=fingerprint(pixels))
            picture_id = store_picture(connection, analysis, model.manifest)
            file_id = connection.execute(insert(files), row | shot_columns(path)).lastrowid
            store_metadata(connection, file_id, picture_id, described(path, media.metadata))
        settle_moments(connection)


def check_bursts(paths):
    with (
        tempfile.TemporaryDirectory() as folder,
        open_catalog(Path(folder, "catalog.sqlite"), Settings()) as catalog,
    ):
        store(catalog, list(write_bursts(paths, Path(folder))))
        best = list(matches(catalog, Query(best=True)))
        stacks = [list(matches(catalog, Query(stack=it.file_id))) for it in best]
    kept = [tuple(Path(it.path).stem.split("-")) for it in best]
    per_scene = Counter(scene for scene, _ in kept)
    good = [scene for scene, kind in kept if kind == "good"]
    mixed = sum(len({Path(it.path).stem.split("-")[0] for it in each}) > 1 for each in stacks)
    print(f"Of {len(paths)} bursts, the good frame is kept in {len(good)},")
    print(f"and nothing else in {sum(per_scene[it] == 1 for it in good)}.")
    print(f"Kept: {dict(Counter(kind for _, kind in kept))}. Stacks that mix scenes: {mixed}.")
    print(f"In place of a good frame: {[kind for scene, kind in kept if scene not in good]}.")


def check_scenes(paths):
    """Every two photos, as if one camera had taken them one after the other."""
    embeddings = vectors(scene.embedding for scene in analyse_photos(paths))
    prints = np.array([fingerprint(open_media(path).pixels()) for path in paths], np.uint64)
    bits = np.unpackbits(prints.view(np.uint8).reshape(-1, 8), axis=1).astype(np.float32)
    differing = bits @ (1 - bits).T + (1 - bits) @ bits.T
    alike = np.triu(likeness(embeddings @ embeddings.T, differing), 1)
    merged = np.argwhere(alike >= NEXT_FRAME)
    print(f"Of all pairs of {len(paths)} photos, {len(merged)} would be stacked within a second,")
    print(f"and {(alike >= LATER_FRAME).sum()} if further apart.")
    for one, other in merged:  # The data sets hold some photos twice, so look at these.
        print(f"{alike[one, other]:.3f} {paths[one]} {paths[other]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["train", "test"], default="test")
    parser.add_argument("--bursts", type=int, default=50)
    parser.add_argument("--scenes", type=int, default=2000)
    options = parser.parse_args()
    photos = labelled(options.data, options.split)
    check_bursts(photos[: options.bursts])
    check_scenes(photos[: options.scenes])
