"""What darktable has only in its database, which it drops when it loads a changed sidecar."""

import os
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from tagger.xmp.labels import DARKTABLE_COLOURS
from tagger.xmp.packet import Packet, items, qualified
from tagger.xmp.record import read_record

_LABEL_NUMBERS = {name.title(): number for number, name in DARKTABLE_COLOURS.items()}
_STARS, _REJECTED = 7, 8
_IMAGES = """
    SELECT filename, flags, change_timestamp > 0 AND history_end > 0,
        (SELECT group_concat(color) FROM color_labels WHERE imgid = images.id)
    FROM images JOIN film_rolls ON film_rolls.id = film_id
    WHERE folder IN (CAST(? AS TEXT), CAST(? AS TEXT)) AND version = 0
"""


class DarktableWork(NamedTuple):
    """What the user has done to one photo in darktable."""

    rating: int | None
    labels: frozenset[str]
    """Numbered as in `darktable:colorlabels`."""
    is_edited: bool

    def less_ours(self, sidecar: bytes | None) -> "DarktableWork":
        """Without the stars and label that darktable has from us."""
        marks = read_record(Packet(sidecar)).marks if sidecar else {}
        stars, label = (marks[it].value if it in marks else "" for it in ("rating", "label"))
        rating = None if str(self.rating) == stars else self.rating
        labels = frozenset(it for it in self.labels if DARKTABLE_COLOURS.get(it) != label)
        return self._replace(rating=rating, labels=labels)

    def missing_from(self, sidecar: bytes) -> list[str]:
        packet = Packet(sidecar)
        labels = set(packet.texts(qualified("darktable:colorlabels")))
        if (label := packet.text(qualified("xmp:Label"))) in _LABEL_NUMBERS:
            labels.add(_LABEL_NUMBERS[label])
        stars = packet.text(qualified("xmp:Rating"))
        lacks = {
            "stars": self.rating is not None and stars != str(self.rating),
            "color labels": not self.labels <= labels,
            "edits": self.is_edited and not items(packet.find(qualified("darktable:history"))),
        }
        return [what for what, is_missing in lacks.items() if is_missing]


def wrote(sidecar: bytes) -> bool:
    return b"darktable:xmp_version" in sidecar


def work_in(folder: Path) -> dict[str, DarktableWork]:
    """By the name of each photo's sidecar. Empty where no darktable on this machine knows them."""
    found = {}
    for library in _libraries():
        uri = f"{library.absolute().as_uri()}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as database:
            database.text_factory = os.fsdecode
            rows = database.execute(_IMAGES, (bytes(folder), bytes(folder.resolve())))
            unrated = _rating_on_import(library)
            for name, flags, is_edited, colors in rows:
                rating = -1 if flags & _REJECTED else flags & _STARS
                labels = frozenset(colors.split(",") if colors else ())
                work = DarktableWork(None if rating == unrated else rating, labels, bool(is_edited))
                found[f"{name}.xmp"] = work
    return found


def _libraries() -> list[Path]:
    """On Linux and macOS, in a Flatpak, and on Windows."""
    folders = (
        os.environ.get("XDG_CONFIG_HOME") or "~/.config",
        "~/.var/app/org.darktable.Darktable/config",
        os.environ.get("LOCALAPPDATA"),
    )
    # Unlike Path's methods, these do not raise where there is no home folder to look into.
    paths = (os.path.expanduser(f"{it}/darktable/library.db") for it in folders if it)  # noqa: PTH111
    return [Path(path) for path in paths if os.path.isfile(path)]  # noqa: PTH113


def _rating_on_import(library: Path) -> int:
    with suppress(OSError):
        settings = library.with_name("darktablerc").read_bytes()
        if match := re.search(rb"^ui_last/import_initial_rating=(\d)", settings, re.MULTILINE):
            return int(match[1])
    return 1
