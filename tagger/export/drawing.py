"""`show --draw`: a photo with what was found in it, or a contact sheet of a video."""

import io
import os
from math import ceil
from pathlib import Path

import xxhash
from PIL import Image, ImageDraw
from PIL.PngImagePlugin import PngInfo

from tagger.base.atomic import replacing
from tagger.base.errors import UsageError
from tagger.base.paths import expanded
from tagger.base.timecode import clock
from tagger.catalog.records import Record
from tagger.export.marks import DRAWING_MARK
from tagger.export.originals import mode_for, open_scanned
from tagger.export.overlay import INK, PALETTE, WHITE, draw_scene, font, words
from tagger.export.previews import picture_of
from tagger.export.sealed import HEAD_BYTES, make_folder, refuse_to_overwrite
from tagger.media.opening import Media
from tagger.scene import Object, Person, Scene

LONG_SIDE = 1600
SMALLEST_LONG_SIDE = 1000
"""Smaller photos are enlarged, so that labels don't cover them."""
MOST_FRAMES = 24

_CHECKED_MARK = DRAWING_MARK + b", checksum "
_CELL, _GAP, _ROW = 640, 16, 34
_GREY, _TRACK = (158, 163, 173), (44, 48, 56)


def draw_file(record: Record, out: Path) -> None:
    """The drawing carries none of the original's metadata, though it shows people's names."""
    out = expanded(out)
    if out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise UsageError(f"{out}: a drawing's name must end in .png or .jpg")
    if os.path.lexists(out) and not _is_unedited_drawing(out):
        raise refuse_to_overwrite(out)
    media = open_scanned(record.path, record.identity)
    if record.kind == "video":
        image = _contact_sheet(record, media)
    else:
        image = _frame(record, media, None, SMALLEST_LONG_SIDE, LONG_SIDE)
    image.info.clear()
    # The checksum covers what follows the comment, so a first encoding gives it.
    kind = "PNG" if out.suffix.lower() == ".png" else "JPEG"
    drawing = _encoded(image, kind, _comment(_encoded(image, kind, _comment(b""))))
    make_folder(out.parent)
    with replacing(out, mode=mode_for(record.path)) as scratch:
        scratch.write_bytes(drawing)


def _encoded(image: Image.Image, kind: str, comment: bytes) -> bytes:
    text, encoded = PngInfo(), io.BytesIO()
    text.add_text("Comment", comment.decode())
    image.save(encoded, kind, pnginfo=text, compress_level=3, comment=comment, quality=92)
    return encoded.getvalue()


def _comment(drawing: bytes) -> bytes:
    return _CHECKED_MARK + xxhash.xxh3_64_hexdigest(drawing[HEAD_BYTES:]).encode()


def _is_unedited_drawing(path: Path) -> bool:
    """Image editors keep the comment. Those of version 0.1 have no checksum."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        if _CHECKED_MARK in head:
            return _comment(head + file.read()) in head
    return DRAWING_MARK in head


def _frame(record: Record, media: Media, time: float | None, least: int, most: int) -> Image.Image:
    picture = picture_of(media, most, time)
    if (scale := least / max(picture.size)) > 1:
        size = (round(picture.width * scale), round(picture.height * scale))
        picture = picture.resize(size, Image.Resampling.BICUBIC)
    people = {n: person for n, person in enumerate(record.people, 1) if person.time == time}
    things = {index: thing for index, thing in enumerate(record.objects) if thing.time == time}
    first = min(things, default=0)
    scene = Scene(
        picture.width / picture.height,
        tuple(
            Person(it.box, it.score, it.parts, tuple(index - first for index in it.objects), b"")
            for it in people.values()
        ),
        tuple(Object(it.name, it.box, it.score) for it in things.values()),
        b"",
    )
    tags = [{tag.action: tag.score for tag in person.tags} for person in people.values()]
    names = [person.name for person in people.values()]
    return draw_scene(picture, scene, tags, min(people, default=1), names)


def _moments(record: Record) -> list[float]:
    """The best frame of the best segments or, without any, frames from all through the video."""
    best = sorted(record.segments, key=lambda segment: -segment.score)
    times = [segment.time for segment in best] or [it.time or 0.0 for it in record.people]
    evenly = [(record.duration or 0.0) * (step + 0.5) / 6 for step in range(6)]
    return sorted(list(dict.fromkeys(times or evenly))[:MOST_FRAMES])


def _contact_sheet(record: Record, media: Media) -> Image.Image:
    times = _moments(record)
    columns = min(len(times), 2 if len(times) == 4 else 3)
    side = _CELL * 2 if columns == 1 else _CELL
    frames = [_frame(record, media, time, side, side) for time in times]
    step_x = max(frame.width for frame in frames) + _GAP
    step_y = max(frame.height for frame in frames) + _ROW + _GAP
    actions = list(dict.fromkeys(segment.action for segment in record.segments))
    top = _GAP * 2 + _ROW * (len(actions) + 1)
    size = (max(columns * step_x + _GAP, _CELL), top + ceil(len(times) / columns) * step_y)
    sheet = Image.new("RGB", size, INK)
    pen = ImageDraw.Draw(sheet)

    name = "".join(letter if letter.isprintable() else "?" for letter in record.path.name)
    length = record.timeline_length
    pen.text((_GAP, _GAP), name, WHITE, font(22))
    pen.text((sheet.width - _GAP, _GAP), clock(length), _GREY, font(22), "ra")
    left = _GAP * 2 + max((pen.textlength(words(it), font(18)) for it in actions), default=0)
    scale = (sheet.width - _GAP - left) / length
    for row, action in enumerate(actions, 1):
        y = _GAP + _ROW * (row + 0.5)
        pen.text((_GAP, y), words(action), WHITE, font(18), "lm")
        pen.rounded_rectangle((left, y - 7, sheet.width - _GAP, y + 7), 4, _TRACK)
        for it in (segment for segment in record.segments if segment.action == action):
            bar = (left + it.start * scale, y - 7, left + it.end * scale + 2, y + 7)
            pen.rounded_rectangle(bar, 4, PALETTE[(row - 1) % len(PALETTE)])

    for number, (time, frame) in enumerate(zip(times, frames, strict=True)):
        x, y = _GAP + number % columns * step_x, top + number // columns * step_y
        sheet.paste(frame, (x, y))
        spans = [
            f"{clock(it.start)} to {clock(it.end)}" for it in record.segments if it.time == time
        ]
        pen.text((x, y + frame.height + 8), next(iter(spans), clock(time)), _GREY, font(18))
    return sheet
