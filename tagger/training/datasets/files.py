"""Finding the photos that labels speak of, and reading label files."""

import hashlib
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import xxhash
from lxml import etree
from pydantic import BaseModel, ConfigDict, ValidationError

from tagger.base.clutter import is_clutter
from tagger.base.errors import TaggerError
from tagger.base.paths import expanded
from tagger.geometry import Box
from tagger.media.kinds import kind_of


class LabelSchema(BaseModel):
    """A piece of a JSON label file."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


Schema = TypeVar("Schema", bound=LabelSchema)


def is_visible(name: str) -> bool:
    return not is_clutter(name)


def is_photo(name: str) -> bool:
    return is_visible(name) and kind_of(name) == "photo"


def stem_of(name: str) -> str:
    """A photo's name without its extension, since data sets get converted after labelling."""
    name = unicodedata.normalize("NFC", name.strip())
    return name.rpartition(".")[0] if is_photo(name) else name


def content_key(path: Path) -> str | None:
    """The same for copies of a file. `None` for one that cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
    return None


class PhotoFinder:
    """Looks photos up in some folders by name, else by stem. Lists each folder once."""

    def __init__(self, *folders: Path) -> None:
        self._folders = folders
        self._listings: dict[Path, dict[str, str]] = {}

    def find(self, name: str) -> Path:
        """A photo that is not there keeps its name, and is reported when it is read."""
        relative = Path(name.strip().replace("\\", "/"))
        if relative.parts[:1] == ("~",):
            relative = expanded(relative)
        for folder in self._folders:
            listing = self._listing(folder / relative.parent)
            if found := listing.get(relative.name) or listing.get(stem_of(relative.name)):
                return folder / relative.parent / found
        return self._folders[0] / name

    def _listing(self, folder: Path) -> dict[str, str]:
        if folder not in self._listings:
            names = sorted(filter(is_photo, os.listdir(folder))) if folder.is_dir() else []  # noqa: PTH208
            self._listings[folder] = {key: name for name in names for key in (stem_of(name), name)}
        return self._listings[folder]


@contextmanager
def reading(source: Path | str) -> Iterator[None]:
    """Turns whatever is wrong with a label file into an error that names it."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(str(step) for step in first["loc"])
        raise TaggerError(f"{source}: {field}{': ' if field else ''}{first['msg']}") from error
    except OSError as error:
        raise TaggerError(f"{error.filename or source}: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise TaggerError(f"{source}: not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, etree.XMLSyntaxError) as error:
        raise TaggerError(f"{source}: {error}") from error


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    with reading(path):
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


def read_records(path: Path, kind: type[Schema]) -> list[Schema]:
    """A file of one JSON record a line."""
    records = []
    for number, line in read_lines(path):
        with reading(f"{path}, line {number}"):
            records.append(kind.model_validate_json(line))
    return records


def checked_box(edges: tuple[float, ...], width: float = 1, height: float = 1) -> Box:
    """The part inside the picture of the box x1, y1, x2, y2."""
    x1, y1, x2, y2 = edges
    box = Box(x1 / width, y1 / height, x2 / width, y2 / height).clipped()
    if not (x1 <= x2 and y1 <= y2 and x1 <= width and y1 <= height and x2 >= 0 and y2 >= 0):
        raise ValueError(
            f"the box from ({x1:g}, {y1:g}) to ({x2:g}, {y2:g}) is inside out, "
            f"or outside the picture of {width:g} by {height:g}"
        )
    return box
