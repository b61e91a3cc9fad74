"""Contact sheets of `--highlights 30` and of the 30 sharpest, for a blind comparison.

    python -m benchmarks.highlights DATA OUT KEY.txt [--sets 1 2 3]

A set is a made-up summer of 300 training photos, on 25 days: people, things and places, with a few
bursts, screenshots and documents. No two sets share a photo. Set 0 is the one that the weights of
`catalog/query/highlights.py` were set on. KEY.txt says which of a set's two sheets is which.
"""

import argparse
import random
import tempfile
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from benchmarks.best_frame import shifted, store
from tagger.catalog.database import open_catalog
from tagger.catalog.query.filters import Query
from tagger.catalog.query.search import matches
from tagger.media.opening import read_picture
from tagger.settings import Settings
from tools.datasets import photos_of

PHOTOS = {"everyday": 170, "stanford40": 70, "groups": 45}
DAYS, SHOWN, CELL = 25, 30, (300, 240)
WAYS = {
    "highlights": {"highlights": SHOWN},
    "sharpest": {"best": True, "sort": "quality", "limit": SHOWN},
}
WORDS = (Path(__file__).parents[1] / "docs" / "queries.md").read_text("utf-8").split()


def training_photos(data, name):
    random.Random(0).shuffle(paths := sorted(it.path for it in photos_of(data, name)))
    return paths


def document(chance):
    page = Image.new("RGB", (840, 1188), (236, 232, 222))
    pen = ImageDraw.Draw(page)
    pen.text((70, 60), " ".join(chance.sample(WORDS, 3)), "black", ImageFont.load_default(40))
    for top in range(150, 1100, 28):
        pen.text(
            (70, top), " ".join(chance.sample(WORDS, 12))[:75], "#222", ImageFont.load_default(18)
        )
    return page.rotate(chance.uniform(-5, 5), Image.BICUBIC, fillcolor=(110, 80, 50))


def screenshot(chance, photo=None):
    """Of a chat, in which someone may have sent a photo."""
    screen, font = Image.new("RGB", (590, 1280), "white"), ImageFont.load_default(24)
    pen = ImageDraw.Draw(screen)
    pen.rectangle((0, 0, 590, 130), "#eee")
    pen.text((30, 15), "9:41" + " " * 62 + "5G  82%", "black", font)
    pen.text((30, 75), "<   Messages", "#07f", font)
    for top in range(160, 1150, 110):
        left, colour, ink = chance.choice([(20, "#e5e5ea", "black"), (170, "#0a84ff", "white")])
        pen.rounded_rectangle((left, top, left + 400, top + 90), 28, colour)
        lines = "\n".join(" ".join(chance.sample(WORDS, 5))[:28] for _ in range(2))
        pen.text((left + 20, top + 15), lines, ink, font)
    pen.rounded_rectangle((20, 1190, 570, 1250), 30, outline="grey", width=2)
    if photo:
        screen.paste(ImageOps.fit(Image.open(photo).convert("RGB"), (400, 310)), (20, 380))
    return screen


def summer(data, number, folder):
    """The date of each of its files."""
    chance = random.Random(number)
    days = [datetime(2024, 6, 1) + timedelta(it) for it in chance.sample(range(92), DAYS)]

    def some_time():
        (day,) = chance.choices(days, [1 / (it + 2) for it in range(DAYS)])
        return day + timedelta(seconds=chance.randrange(8 * 3600, 20 * 3600))

    photos = [
        it for name, n in PHOTOS.items() for it in training_photos(data, name)[number * n :][:n]
    ]
    dates = {it: some_time() for it in photos}
    made = {f"document {n}": (document(chance), some_time()) for n in range(3)}
    for n, photo in enumerate([None, None, *chance.sample(photos, 2)]):
        made[f"screenshot {n}"] = screenshot(chance, photo), some_time()
    for n, photo in enumerate(chance.sample(photos, 8)):
        frame = shifted(Image.open(photo).convert("RGB"), chance)
        made[f"burst {n}"] = frame, dates[photo] + timedelta(seconds=chance.choice([1, 20]))
    for name, (image, date) in made.items():
        image.save(path := folder / f"{name}.jpg", quality=90)
        dates[path] = date
    return dates


def contact_sheet(paths):
    sheet = Image.new("RGB", (6 * CELL[0], 5 * CELL[1]), "#222")
    for n, path in enumerate(paths):
        cell = ImageOps.pad(read_picture(Path(path), 600), (CELL[0] - 6, CELL[1] - 6), color="#222")
        sheet.paste(cell, (n % 6 * CELL[0] + 3, n // 6 * CELL[1] + 3))
    return sheet


def compare(data, number, out):
    with (
        tempfile.TemporaryDirectory() as folder,
        open_catalog(Path(folder, "catalog.sqlite"), Settings()) as catalog,
    ):
        dates = summer(data, number, Path(folder))
        store(catalog, list(dates), lambda path, it: replace(it, taken=dates[path]))
        for letter, way in zip("AB", random.SystemRandom().sample(list(WAYS), 2), strict=True):
            chosen = matches(catalog, Query(**WAYS[way]))
            paths = sorted((Path(it.path) for it in chosen), key=dates.get)
            contact_sheet(paths).save(out / f"set{number}-{letter}.png")
            paperwork = sum(it.name.startswith(("document", "screenshot")) for it in paths)
            days = len({dates[it].date() for it in paths})
            yield f"set{number}-{letter}: {way}, {days} days, {paperwork} of paperwork\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "out", "key"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--sets", type=int, nargs="+", default=[1, 2, 3])
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    lines = (line for it in options.sets for line in compare(options.data, it, options.out))
    options.key.write_text("".join(lines), "utf-8")
