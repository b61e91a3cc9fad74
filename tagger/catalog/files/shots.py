"""Files that are one shot: copies, a RAW and its JPEG, a Live Photo's still and clip."""

import os
import re
import unicodedata
from pathlib import PurePath
from typing import Any

import xxhash
from sqlalchemy import ColumnElement, Connection, FromClause, bindparam, case, func, select

from tagger.catalog.storage.tables import files
from tagger.media.kinds import LIVE_PHOTO_SECONDS, RAW_EXTENSIONS

# A clip or a RAW file may keep its date in UTC.
TIME_ZONE_DAYS = 15 / 24
# What phones add to the name of one file of a shot: `IMG_1_HEVC.MOV` is the clip of `IMG_1.HEIC`,
# `PXL_1.MP.jpg` goes with `PXL_1.dng`, and `PXL_1.RAW-01.COVER.jpg` with `….RAW-02.ORIGINAL.dng`.
_ROLE = re.compile(r"_hevc(?=\.mov$)|\.raw-\d\d(\.mp)?\.(cover|original)|\.mp(?=\.jpg$)")


def shot_columns(path: str | PurePath) -> dict[str, Any]:
    """The columns of `files` that follow from its path."""
    folder, name = os.path.split(path)
    name = _ROLE.sub("", unicodedata.normalize("NFC", name.lower()))
    stem, extension = os.path.splitext(name)  # noqa: PTH122
    return {"path": path, "stem": stem_digest(folder, stem), "raw": extension in RAW_EXTENSIONS}


def stem_digest(folder: str, stem: str) -> int:
    return xxhash.xxh3_64_intdigest(os.fsencode(f"{folder}/{stem}")) >> 1


def paired(one: FromClause, other: FromClause) -> ColumnElement[bool]:
    """Whether two rows of `files` are forms of one shot. A name alone does not prove it."""
    a, b = one.c, other.c
    # A date that comes from the name is the same in both, and proves nothing.
    a_taken, b_taken = (
        case((it.embedded_taken_source == "file_name", None), else_=it.embedded_taken)
        for it in (a, b)
    )
    days_apart = func.abs(func.julianday(a_taken) - func.julianday(b_taken))
    same_day = func.coalesce(days_apart, 0) <= TIME_ZONE_DAYS
    is_short = func.coalesce(a.duration, b.duration) <= LIVE_PHOTO_SECONDS
    return (
        (a.stem == b.stem)
        & (a.picture_id != b.picture_id)
        & case(
            (a.kind != b.kind, is_short & same_day),
            (a.raw != b.raw, same_day),
            else_=func.substr(a_taken, 1, 19) == func.substr(b_taken, 1, 19),
        )
    )


_other = files.alias("other")
_PARTNERS = (
    select(_other.c.picture_id)
    .join(files, paired(files, _other))
    .where(files.c.picture_id == bindparam("picture_id"), ~files.c.missing, ~_other.c.missing)
)


def shot_of(connection: Connection, picture_id: int) -> set[int]:
    """The picture, and those paired with any copy of it."""
    return {picture_id, *connection.scalars(_PARTNERS, {"picture_id": picture_id})}
