"""The JSON file that Google Takeout puts beside each photo and video: its names and its content."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tagger.faces.face import Face
from tagger.media.dates import Date, Position, from_unix_time
from tagger.media.kinds import kind_of
from tagger.media.partial_metadata import PartialMetadata, position

SUFFIX = ".json"
MAX_BYTES = 1_000_000

# Google cuts a JSON's name to this length, and only then adds a number and the suffix.
_CUT = 46
_MARK = "supplemental-metadata"
_NUMBERED = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)
_EDITED = (
    *("edited", "effects", "smile", "mix", "bearbeitet", "bewerkt", "edytowane", "modifié"),
    *("modificato", "ha editado", "editado", "editada", "editat", "redigerad", "redigeret"),
    *("redigert", "muokattu", "upraveno", "szerkesztett", "измененный"),
    *("編集済み", "수정됨", "已修改"),
)
_MOST_ALIKE = 20
_UPLOAD_SECONDS = 2


def is_json(name: str) -> bool:
    return name[-len(SUFFIX) :].lower() == SUFFIX


class TakeoutNames:
    """The JSON files of one folder."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_name: dict[str, dict[str, list[str]]] = defaultdict(dict)
        self._by_stem: dict[tuple[str, str], list[str]] = {}
        for name in sorted(filter(is_json, names)):
            base, number = _split_number(_folded(name[: -len(SUFFIX)]))
            base = _without_mark(base)
            self._by_name[base].setdefault(number, []).append(name)
            if kind_of(base) == "photo":
                self._by_stem.setdefault((base.rpartition(".")[0], number), [name])

    def of(self, name: str) -> list[str]:
        """Several where cutting has made names alike. `read_takeout` tells those apart."""
        if not self._by_name:
            return []
        stem, dot, extension = _folded(name).rpartition(".")
        originals = list(_originals(stem, is_cut=len(name) > _CUT))
        # Numbered forms come first, since cutting a long name would drop its number.
        forms = sorted([(stem, ""), _split_number(stem), *originals], key=lambda it: not it[1])
        for base, number in forms:
            full = base + dot + extension
            for key in (full, full[:_CUT], _cut_as_bytes(full), base):
                alike = self._by_name.get(_without_mark(key), {})
                if number in alike:
                    is_unsure = key not in (full, base) and not number and len(alike) <= _MOST_ALIKE
                    return [
                        it for n in (sorted(alike) if is_unsure else [number]) for it in alike[n]
                    ]
        # An edit may be saved in another format, and a Live Photo's clip has no JSON of its own.
        borrowers = [(stem, ""), _split_number(stem)] if kind_of(name) == "video" else originals
        return next((self._by_stem[it] for it in borrowers if it in self._by_stem), [])


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def _cut_as_bytes(name: str) -> str:
    return name.encode(errors="ignore")[:_CUT].decode(errors="ignore")


def _split_number(stem: str) -> tuple[str, str]:
    found = _NUMBERED.fullmatch(stem)
    return (found[1], found[2] or "") if found else (stem, "")


def _without_mark(base: str) -> str:
    """Less what is left of `.supplemental-metadata`, which may be only its dot."""
    rest, dot, ending = base.rpartition(".")
    return rest if dot and _MARK.startswith(ending) else base


def _originals(stem: str, is_cut: bool) -> Iterator[tuple[str, str]]:
    """If this is an edited copy: what its original may be called, and its number."""
    base, number = _split_number(stem)
    original, dash, ending = base.rpartition("-")
    if dash and any(it.startswith(ending) if is_cut else it == ending for it in _EDITED):
        yield original, number
        if not number:
            yield _split_number(original)


def read_takeout(paths: Iterable[Path], name: str, problems: dict[str, str]) -> PartialMetadata:
    """From the first that is Takeout's and describes the file `name`. Others say nothing."""
    for path in paths:
        try:
            fields = json.loads(path.read_bytes()) if path.stat().st_size <= MAX_BYTES else None
        except (OSError, ValueError, RecursionError) as error:
            problems[path.name] = getattr(error, "strerror", None) or f"not valid JSON: {error}"
            continue
        if _is_takeout(fields) and not _is_of_another(_text(fields, "title"), name):
            people = _field(fields, "people")
            names = [_text(it, "name") for it in people] if isinstance(people, list) else []
            return PartialMetadata(
                _dates(fields),
                position=_position(fields, "geoData") or _position(fields, "geoDataExif"),
                keywords=names,
                faces=tuple(map(Face, names)),
                description=_text(fields, "description").strip() or None,
                trashed=_field(fields, "trashed") is True,
            )
    return PartialMetadata()


def _is_takeout(fields: Any) -> bool:
    return any(_field(fields, it) for it in ("photoTakenTime", "creationTime", "geoData"))


def _is_of_another(title: str, name: str) -> bool:
    """Whether the title and the name differ only after the place where the JSON's name was cut."""
    stems = (_split_number(_folded(it).rpartition(".")[0])[0] for it in (title, name))
    title, name = (re.sub(r"\W", "_", it) for it in stems)  # Google replaces some punctuation
    return title[:_CUT] == name[:_CUT] and not (title.startswith(name) or name.startswith(title))


def _field(fields: Any, name: str) -> Any:
    return fields.get(name) if isinstance(fields, dict) else None


def _text(fields: Any, name: str) -> str:
    return value if isinstance(value := _field(fields, name), str) else ""


def _number(fields: Any, group: str, name: str) -> float | None:
    try:
        return float(_field(_field(fields, group), name))
    except (TypeError, ValueError, OverflowError):
        return None


def _dates(fields: Any) -> tuple[Date, ...]:
    taken = _number(fields, "photoTakenTime", "timestamp") or 0
    uploaded = _number(fields, "creationTime", "timestamp") or 0
    # Where Google Photos knows no date, it gives that of the upload.
    is_known = taken and abs(taken - uploaded) > _UPLOAD_SECONDS
    return from_unix_time(taken or uploaded, "takeout" if is_known else "upload")


def _position(fields: Any, group: str) -> Position | None:
    latitude, longitude = (_number(fields, group, axis) for axis in ("latitude", "longitude"))
    return None if latitude is None or longitude is None else position(latitude, longitude)
