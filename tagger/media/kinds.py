"""The extensions of photos and videos. Once a file is open, its content decides what it is."""

import os
from pathlib import PurePath
from typing import Literal

Kind = Literal["photo", "video"]


def _extensions(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


RAW_EXTENSIONS = _extensions(
    "3fr arw cr2 cr3 crw dcr dng erf fff iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl "
    "sr2 srf srw"
)
PHOTO_EXTENSIONS = RAW_EXTENSIONS | _extensions(
    "avif bmp gif heic heif hif jfif jpe jpeg jpg jxl mpo png tif tiff webp"
)
VIDEO_EXTENSIONS = _extensions(
    "3g2 3gp avi dv m2t m2ts m4v mkv mod mov mp4 mpeg mpg mts mxf tod ts vob webm wmv"
)
SOURCE_CODE_EXTENSIONS = _extensions("mod mts ts")
"""Of videos, and also of TypeScript and of Go's modules."""
SIDECAR_EXTENSIONS = _extensions("xmp json csv")
"""Of XMP, of Google Takeout's metadata and of iCloud's tables."""
EDITED = (
    *("edited", "effects", "smile", "mix", "bearbeitet", "bewerkt", "edytowane", "modifié"),
    *("modificato", "ha editado", "editado", "editada", "editat", "redigerad", "redigeret"),
    *("redigert", "muokattu", "upraveno", "szerkesztett", "измененный"),
    *("編集済み", "수정됨", "已修改"),
)
"""What Google Photos adds to the name of an edited photo, after a dash."""
LIVE_PHOTO_SECONDS = 6.0
"""The longest that the clip of a Live Photo can be."""


def kind_of(name: str | PurePath) -> Kind | None:
    extension = os.path.splitext(name)[1].lower()  # noqa: PTH122  (making a Path is slow)
    if extension in PHOTO_EXTENSIONS:
        return "photo"
    return "video" if extension in VIDEO_EXTENSIONS else None
