"""The JSON file that Google Takeout puts beside each photo and video: its names and its content."""

import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tagger.faces.face import Face
from tagger.media.dates import Date, Position, from_unix_time, may_be_one_moment
from tagger.media.kinds import EDITED, LIVE_PHOTO_SECONDS, PHOTO_EXTENSIONS, kind_of
from tagger.media.partial_metadata import PartialMetadata, position

SUFFIX = ".json"
MAX_BYTES = 1_000_000

# Google cuts a JSON's name to this length, and only then adds a number and the suffix.
_CUT = 46
_LONGEST_NAME = _CUT + len(SUFFIX)  # to which it cuts a photo's name, keeping the extension
_MARK = "supplemental-metadata"
_NUMBERED = re.compile(r"(.*)\(([1-9][0-9]{0,8})\)", re.DOTALL)
_MOST_ALIKE = 100
"""Up to this many JSON files with one cut name are all read for each of their photos."""
_UPLOAD_SECONDS = 2
_WITHHELD = {
    "trashed": "deleted in Google Photos",
    "inLockedFolder": "in the Locked Folder of Google Photos",
}


def is_json(name: str) -> bool:
    return name[-len(SUFFIX) :].lower() == SUFFIX


class TakeoutNames:
    """The JSON files among the names in one folder."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_name: dict[str, list[_Name]] = defaultdict(list)
        self._by_stem: dict[tuple[str, int], list[str]] = defaultdict(list)
        names = list(names)
        for it in sorted(map(_Name.of, filter(is_json, names))):
            self._by_name[it.base.lower()].append(it)
            stem, dot, ending = it.base.lower().rpartition(".")
            is_cut = dot and _may_be_cut(it.base)
            if dot + ending in PHOTO_EXTENSIONS or (
                is_cut and any(each.startswith(dot + ending) for each in PHOTO_EXTENSIONS)
            ):
                self._by_stem[stem, it.number].append(it.name)
        self._files = set(map(_composed, names)) if self._by_name else set()

    def of(self, name: str) -> list[str]:
        """Those that may be this file's. `read_takeout` tells by their content which one is."""
        if not self._by_name:
            return []
        extension, forms = _split_extension(name)[1], _forms(name)
        for stem, number, _ in forms:
            full = stem + extension
            for key in dict.fromkeys([full, *_cuts(full), stem]):
                spelled = _without_mark(key)
                alike = self._by_name.get(spelled.lower(), [])
                is_shared = key != full and _may_be_cut(key) and len(alike) <= _MOST_ALIKE
                if is_shared and alike:
                    return [it.name for it in alike]
                alike = [it for it in alike if it.number == number]
                # `IMG_7.JPG.json` serves `IMG_7.jpg` only where there is no `IMG_7.JPG`.
                own = [it for it in alike if it.base == spelled]
                if own := own or [it for it in alike if it.file_name not in self._files]:
                    return [it.name for it in own]
        # An edit may be saved in another format, and a Live Photo's clip has no JSON of its own.
        is_video = kind_of(name) == "video"
        lenders = ((it.stem.lower(), it.number) for it in forms if is_video or it.is_edit)
        return next(filter(None, map(self._by_stem.get, lenders)), [])


class _Name(NamedTuple):
    """A JSON file's name. `IMG_1.jpg.suppl(2).json` has the number 2 and the base `IMG_1.jpg`."""

    number: int
    base: str
    name: str

    @classmethod
    def of(cls, name: str) -> "_Name":
        base, number = _split_number(_composed(name[: -len(SUFFIX)]))
        return cls(number, _without_mark(base), name)

    @property
    def file_name(self) -> str:
        stem, extension = _split_extension(self.base)
        return f"{stem}({self.number}){extension}" if self.number else self.base


class _Form(NamedTuple):
    """What a file's name may mean: the stem it had in Google Photos, and the number added to it."""

    stem: str
    number: int
    is_edit: bool = False


def _forms(name: str) -> list[_Form]:
    """The numbered ones first, since cutting a long name would drop its number."""
    stem = _split_extension(_composed(name))[0]
    base, number = _split_number(stem)
    forms = [_Form(stem, 0), _Form(base, number)]
    original, dash, ending = base.rpartition("-")
    is_cut, ending = _may_be_cut(name), ending.lower()
    if dash and any(it.startswith(ending) if is_cut else it == ending for it in EDITED):
        forms.append(_Form(original, number, True))
        if not number:
            forms.append(_Form(*_split_number(original), True))
    return sorted(dict.fromkeys(forms), key=lambda it: not it.number)


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _utf_16(name: str) -> bytes:
    return name.encode("utf-16-le", "surrogatepass")


def _cuts(name: str) -> Iterator[str]:
    """Google counts UTF-16 units, and so may halve an emoji. Some exports count bytes."""
    for form in dict.fromkeys([name, unicodedata.normalize("NFD", name)]):
        units = _utf_16(form)[: 2 * _CUT].decode("utf-16-le", "replace")
        for half in ("", "_", "?", "\N{REPLACEMENT CHARACTER}"):
            yield _composed(units.replace("\N{REPLACEMENT CHARACTER}", half))
        yield _composed(form.encode(errors="ignore")[:_CUT].decode(errors="ignore"))


def _may_be_cut(name: str) -> bool:
    """A cut by bytes drops up to three more, so as not to split a character."""
    size = len(unicodedata.normalize("NFD", name).encode(errors="replace"))
    return size >= (_CUT - 1 if name.isascii() else _CUT - 3)


def _split_extension(name: str) -> tuple[str, str]:
    return os.path.splitext(name)  # noqa: PTH122  (making a Path is slow)


def _split_number(stem: str) -> tuple[str, int]:
    found = _NUMBERED.fullmatch(stem)
    return (found[1], int(found[2])) if found else (stem, 0)


def _without_mark(base: str) -> str:
    """Less what is left of `.supplemental-metadata`, which may be only its dot."""
    rest, dot, ending = base.rpartition(".")
    return rest if dot and _MARK.startswith(ending.lower()) else base


class _Json(NamedTuple):
    name: _Name
    title: str
    """The file's whole name in Google Photos. Empty if the JSON has been renamed since."""
    said: PartialMetadata


def read_takeout(
    paths: Iterable[Path],
    file: Path,
    date: Date | None,
    duration: float | None,
    problems: dict[str, str],
) -> PartialMetadata:
    """From the one that describes `file`, whose own `date` and `duration` these are."""
    jsons = [it for path in paths if (it := _read(path, problems))]
    for form in _forms(file.name) if jsons else ():
        for it in _matching(jsons, form, file.suffix):
            if _describes(it, file, None if form.is_edit and len(jsons) == 1 else date, duration):
                return it.said
    return PartialMetadata()


def _read(path: Path, problems: dict[str, str]) -> _Json | None:
    try:
        fields = json.loads(path.read_bytes()) if path.stat().st_size <= MAX_BYTES else None
    except (OSError, ValueError, RecursionError) as error:
        problems[path.name] = getattr(error, "strerror", None) or f"not valid JSON: {error}"
        return None
    if not _is_takeout(fields):
        return None
    people = _field(fields, "people")
    names = [_text(it, "name") for it in people] if isinstance(people, list) else []
    said = PartialMetadata(
        _dates(fields),
        position=_position(fields, "geoData") or _position(fields, "geoDataExif"),
        keywords=names,
        faces=tuple(map(Face, names)),
        description=_text(fields, "description").strip() or None,
        withheld=next((why for it, why in _WITHHELD.items() if _field(fields, it) is True), None),
    )
    name, title = _Name.of(path.name), _composed(_text(fields, "title"))
    is_named_by_title = _plain(title).startswith(_plain(name.base[:-1]))  # the last may be halved
    return _Json(name, title if is_named_by_title else "", said)


def _plain(name: str) -> str:
    """Google replaces some punctuation in the names of files."""
    return re.sub(r"\W", "_", name.lower())


def _matching(jsons: Sequence[_Json], form: _Form, extension: str) -> Iterator[_Json]:
    """The likeliest first. Where cutting has made their names alike, their titles differ."""
    if not any(_may_be_cut(it.name.base) and not kind_of(it.name.base) for it in jsons):
        yield from jsons
        return
    stem, name = _plain(form.stem), form.stem + extension
    is_cut = _may_be_cut(name) and len(_utf_16(name)) <= 2 * _LONGEST_NAME

    def has_stem(title: str) -> bool:
        whole = _plain(_split_extension(title)[0] if kind_of(title) else title)
        return not title or whole == stem or (is_cut and whole.startswith(stem))

    tests: list[Callable[[str], bool]] = [
        lambda title: title == name,
        lambda title: _plain(title) == _plain(name),
        lambda title: has_stem(title) and title.endswith(extension),
        has_stem,
    ]
    for fits in tests:
        # JSON files are numbered among all that are cut alike, and photos among their namesakes.
        others = [it.name.number for it in jsons if not fits(it.title)]
        for it in (it for it in jsons if fits(it.title)):
            if it.name.number - sum(other < it.name.number for other in others) == form.number:
                yield it


def _describes(json: _Json, file: Path, date: Date | None, duration: float | None) -> bool:
    """Cameras reuse names, so the JSON of a file with another extension is taken with care."""
    owner = next((it for it in (json.name.base, json.title) if kind_of(it)), file.name)
    if (extension := _split_extension(owner)[1]) == file.suffix:
        return True
    if date and not all(may_be_one_moment(date, it) for it in json.said.dates):
        return False
    if kind_of(owner) != kind_of(file):
        return kind_of(file) == "video" and (duration or 0) <= LIVE_PHOTO_SECONDS
    with suppress(OSError):  # Without the owner beside it, this is the owner in another format.
        return file.with_suffix(extension).samefile(file)
    return True


def _is_takeout(fields: Any) -> bool:
    return any(_field(fields, it) for it in ("photoTakenTime", "creationTime", "geoData"))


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
