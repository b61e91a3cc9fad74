"""Fits `tagger.actions.writing`: which pictures are only writing, and which phrases ask for it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageChops, ImageFilter, ImageOps

from tagger.actions.phrases import embed_phrase
from tagger.training.cache import analyse_photos
from tagger.vision.embeddings import Floats, vectors
from tools.captions import read_captions
from tools.datasets import is_guard, photos_of
from tools.rebuild import pairs
from tools.rebuild.documents import KINDS, draw_documents
from tools.rebuild.words import logistic, update_fitted

PAGES, PHOTOS = 320, 800
WRITTEN = """screenshot, chat, message, email, web page, app, notification, social media post,
    invoice, receipt, bill, price list, bank statement, payslip, tax form, order confirmation,
    ticket, voucher, coupon, booking, timetable, calendar, invitation, business card, id card,
    note, list, letter, document, paperwork, form, contract, certificate, report, prescription,
    recipe, menu, instructions, article, poem, quote, slide, chart, table of figures, map, poster,
    flyer, label, text, handwriting, worksheet, address, phone number, login code, serial number"""


def fit_writing(data: Path, work: Path) -> None:
    captions, random = read_captions(data, "train"), Random(0)
    subjects = pairs.common_phrases(captions, PAGES)
    pages = [it.path for it in draw_documents(subjects, work / "pages")]
    known = (it for name in ("captioned", "everyday") for it in photos_of(data, name))
    photos = random.sample(sorted(it.path for it in known if not is_guard(it)), PHOTOS)
    pictures = [*photos, *_pictures_on_paper(pages, photos, work / "on-paper")]
    scenes = analyse_photos(pages + pictures)

    kinds = sorted({it.strip() for it in WRITTEN.split(",")}.union(*KINDS.values()))
    forms = ("{0} {1}", "{1} for {0}", "{1} about {0}")
    asking = kinds + [it.format(random.choice(subjects), kind) for kind in kinds for it in forms]
    others = [it for it in pairs.choose_phrases(captions) if it not in kinds]
    phrases = np.stack([embed_phrase(it) for it in asking + others])
    update_fitted(
        _probe("picture", vectors(it.embedding for it in scenes), len(pages))
        | _probe("phrase", phrases, len(asking))
    )


def _pictures_on_paper(
    pages: Sequence[Path], photos: Sequence[Path], folder: Path
) -> Iterator[Path]:
    """A photo that was sent in a chat, and a drawing, show their subject though they look flat."""
    folder.mkdir(exist_ok=True)
    for number, (page, photo) in enumerate(zip(pages, photos, strict=False)):
        picture = Image.open(photo).convert("RGB")
        if number % 3:
            made = Image.open(page)
            side = int(min(made.size) * Random(number).uniform(0.6, 0.9))
            made.paste(ImageOps.fit(picture, (side, side)), (20, (made.height - side) // 2))
        else:
            made = _sketch(picture)
        made.save(path := folder / f"{number}.jpg", quality=85)
        yield path


def _sketch(photo: Image.Image) -> Image.Image:
    """Dark lines on white, wherever the photo is darker than its surroundings."""
    grey = ImageOps.contain(photo.convert("L"), (448, 448))
    near, far = (grey.filter(ImageFilter.GaussianBlur(it)) for it in (1.5, 4))
    return ImageChops.subtract(far, near).point(lambda it: 0 if it > 5 else 255)


def _probe(name: str, rows: Floats, positives: int) -> dict[str, Floats]:
    """The positive rows come first. Together they count about as much as the rest."""
    is_positive = np.arange(len(rows)) < positives
    times = max(1, round(len(rows) / positives) - 1)
    fitted = logistic(rows, is_positive, 10 * np.where(is_positive, times, 1))
    return {f"writing.{name}_weights": fitted.coef_[0], f"writing.{name}_bias": fitted.intercept_}
