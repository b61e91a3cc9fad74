"""The names that apps give to the edited version of a photo, as values of `files.stem`."""

import os
import re
import unicodedata

from tagger.catalog.files.shots import stem_digest
from tagger.media.kinds import EDITED

_SUFFIXES = tuple(f"-{it}" for it in ("edit", *EDITED))
_APPLE = re.compile(r"img_(e?)(\d+)")


def original_stem(path: str) -> int | None:
    """That of its original, if it is named as an edit."""
    folder, stem = _split(path)
    if (apple := _APPLE.fullmatch(stem)) and apple[1]:
        return stem_digest(folder, f"img_{apple[2]}")
    suffix = next(filter(stem.endswith, _SUFFIXES), None)
    return stem_digest(folder, stem.removesuffix(suffix)) if suffix else None


def related_stems(path: str) -> list[int]:
    """Those that its original or its edits would have."""
    if (original := original_stem(path)) is not None:
        return [original]
    folder, stem = _split(path)
    stems = [stem + it for it in _SUFFIXES]
    stems += [f"img_e{apple[2]}"] if (apple := _APPLE.fullmatch(stem)) else []
    return [stem_digest(folder, it) for it in stems]


def _split(path: str) -> tuple[str, str]:
    folder, name = os.path.split(path)
    return folder, unicodedata.normalize("NFC", name.lower()).rpartition(".")[0]
