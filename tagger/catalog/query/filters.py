"""What can be asked. The commands' options, Python's keywords and the page's form follow from it.

To add a filter, add a field to `Query`, and its SQL to `filter_sql.py`.
"""
# ruff: noqa: RUF009

import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from tagger.actions.vocabulary import plain_name
from tagger.base.errors import UsageError
from tagger.catalog.query import file_list, values
from tagger.catalog.query.memo import Memo
from tagger.catalog.query.periods import Dates
from tagger.catalog.records import Record
from tagger.catalog.tags.thresholds import TagRules
from tagger.places.gazetteer import Place, place_spelt_like, places_named
from tagger.scene import OBJECTS
from tagger.xmp.labels import LABEL_COLOURS, label_name

Sort = Literal["score", "taken", "path", "quality", "doubt"]
Kind = Literal["photo", "video"]
Groups = tuple[tuple[str, ...], ...]

NEAR_KM = 1.0
LIKE_LIMIT = 100
MOST_HIGHLIGHTS = 5000
NEAR_MISS = 0.2
"""The score from which a file that does not match is worth a mention."""
_OBJECT_ALIASES = {
    "bicycle": "bike",
    "motorcycle": "bike",
    "laptop": "computer",
    "phone": "cell_phone",
}


@dataclass(frozen=True, kw_only=True)
class Filter:
    """All that the commands, the page and Python know of one field of `Query`."""

    flag: str = ""
    """Such as `--min-score`, which is `min-score` in the page's address and `min_score` in Python.
    Without one, only tagger's own code sets the field."""
    python_name: str = ""
    """In place of a flag that is a reserved word."""
    metavar: str | None = None
    """None for a switch."""
    help: str = ""
    """Without one, the commands do not offer it."""
    parse: Callable[[Any], Any] = bool
    repeats: bool = False
    """The field is then a tuple of parsed values."""
    needs: str | None = None
    """Another field, without which this one means nothing."""
    choices: Callable[[TagRules], Iterable[str]] | None = None
    """For shell completion and the page's lists."""

    on_page: bool | Callable[[str], Any] = True
    """False, or a parser of its own, where `parse` would let an address read any file."""
    label: str | None = None
    """Gives it a field in the page's form."""
    example: str = ""

    @property
    def parameter(self) -> str:
        return self.flag.removeprefix("--")

    @property
    def keyword(self) -> str:
        return self.python_name or self.parameter.replace("-", "_")

    @property
    def is_switch(self) -> bool:
        return self.metavar is None

    def field(self) -> Any:
        unset = () if self.repeats else False if self.flag and self.is_switch else None
        return field(default=unset, metadata={"filter": self})


class Position(NamedTuple):
    latitude: float
    longitude: float


class Written(NamedTuple):
    """What has some words in its name or description."""

    folder_ids: tuple[int, ...]
    keyword_ids: tuple[int, ...]
    file_ids: tuple[int, ...]


class Part(NamedTuple):
    """Some words of a typed line."""

    label: str
    """What they were taken to mean."""
    removed: str
    """The line without them."""
    literal: str | None
    """The line with them in quotes, if that would change anything."""


class Reading(NamedTuple):
    line: str
    parts: tuple[Part, ...]
    unknown: tuple[str, ...]
    """Words that went to the picture, and are not English."""
    phrase: str | None
    """Where the line is one phrase and nothing else."""

    def __str__(self) -> str:
        return "; ".join(it.label for it in self.parts)


def _enabled_actions(rules: TagRules) -> list[str]:
    return [name for name in sorted(rules.known) if rules.settings.action(name).enabled]


def object_named(text: str) -> str | None:
    name = _OBJECT_ALIASES.get(plain_name(text), plain_name(text))
    return name if name in OBJECTS else None


def _object_name(text: str) -> str:
    if name := object_named(text):
        return name
    nearest = difflib.get_close_matches(plain_name(text), OBJECTS)
    hint = f"Did you mean {' or '.join(nearest)}?" if nearest else f"Try {', '.join(OBJECTS)}."
    raise UsageError(f"There is no object {text!r}. {hint}")


def _parse_people(value: Any) -> tuple[int, int | None]:
    if isinstance(value, range) and value.step == 1:
        value = value.start, value.stop - 1
    if isinstance(value, tuple | list) and len(value) == 2:
        count = values.whole(0, 10**9)
        return count(value[0]), None if value[1] is None else count(value[1])
    if not (match := re.fullmatch(r"(\d{1,9})(\+?)", str(value).strip())):
        raise ValueError(f"must be a number such as 2, or 2+ for more too, not {value!r}")
    return int(match[1]), None if match[2] else int(match[1])


def _parse_place(value: object) -> Position | tuple[Place, ...]:
    if not (isinstance(value, str) and re.search(r"[^\W\d]{2}", value)):
        return _parse_position(value)
    if places := places_named(value):
        return places
    if re.search(r"\d", value):
        return _parse_position(value)
    hint = f"Did you mean {it}?" if (it := place_spelt_like(value)) else "Give LAT,LON instead."
    raise ValueError(f"knows no town, region or country {value!r}. {hint}")


def _parse_position(value: object) -> Position:
    degrees = values.each(value)
    if isinstance(value, str):  # Maps and encyclopedias write a typographic minus.
        degrees = value.strip("() ").replace("\N{MINUS SIGN}", "-").split(",")
    if len(degrees) != 2:
        raise ValueError(f"must be LAT,LON in degrees, such as 52.46,13.32, not {value!r}")
    try:
        return Position(values.number(-90, 90)(degrees[0]), values.number(-180, 180)(degrees[1]))
    except ValueError as error:
        raise ValueError(f"takes a latitude, then a longitude. One {error}") from error


def _parse_example(value: object) -> Path | int:
    if isinstance(value, Record):
        return value.path
    return value if type(value) is int else values.path(value)


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    """A file matches when it passes every filter that is set."""

    line: tuple[str, ...] = Filter(
        flag="--search",
        metavar="WORDS",
        help='A search in plain words, such as "Emma swimming in Italy 2022".',
        parse=values.text,
        repeats=True,
    ).field()
    """It filters nothing itself: `read_line` adds the filters that it stands for."""
    actions: Groups = Filter(
        flag="--action",
        metavar="A",
        help="Tagged with A. Repeat for all, or A,B for either.",
        parse=values.names,
        repeats=True,
        choices=_enabled_actions,
    ).field()
    without: Groups = Filter(
        flag="--without",
        metavar="A",
        help="Not tagged with A.",
        parse=values.names,
        repeats=True,
        choices=_enabled_actions,
        label="Without",
    ).field()
    who: tuple[str, ...] = Filter(
        flag="--who",
        metavar="NAME",
        help="Shows this person, who must be the one that acts. Repeat for all, or A,B for either.",
        parse=values.text,
        repeats=True,
        label="Who",
        example="Emma",
    ).field()
    undecided: bool = Filter(
        flag="--undecided",
        help="Instead, the files in which it is unclear whether that person acts.",
        parse=values.switch,
        needs="who",
    ).field()
    objects: Groups = Filter(
        flag="--object",
        metavar="O",
        help="Shows this object, such as horse.",
        parse=lambda value: tuple(map(_object_name, values.names(value))),
        repeats=True,
        choices=lambda _: sorted(OBJECTS),
        label="Object",
    ).field()
    min_score: float | None = Filter(
        flag="--min-score",
        metavar="P",
        help="In place of the threshold of an action or a phrase, 0 to 1.",
        parse=values.number(0, 1),
        label="Lowest score",
        example="0 to 1",
    ).field()
    people: tuple[int, int | None] | None = Filter(
        flag="--people",
        metavar="N",
        help="Shows N people, or N+ for at least N.",
        parse=_parse_people,
        label="People",
        example="2 or 3+",
    ).field()
    after: datetime | None = Filter(
        flag="--after",
        metavar="DATE",
        help="Taken in or after 2024, 2024-07 or 2024-07-14.",
        parse=values.moment,
        label="After",
        example="2024-07-14",
    ).field()
    before: datetime | None = Filter(
        flag="--before",
        metavar="DATE",
        help="Taken before DATE began.",
        parse=values.moment,
        label="Before",
        example="2025",
    ).field()
    keywords: Groups = Filter(
        flag="--keyword",
        metavar="TEXT",
        help="One of your own keywords has these words.",
        parse=lambda value: tuple(map(values.text, values.text(value).split("|"))),
        repeats=True,
        label="Keyword",
        example="Emma",
    ).field()
    rating: int | None = Filter(
        flag="--rating",
        metavar="N",
        help="You gave it N stars or more.",
        parse=lambda value: values.whole(-1, 5)(str(value).removesuffix("+")),
        choices=lambda _: "12345",
        label="Rating",
    ).field()
    labels: Groups = Filter(
        flag="--label",
        metavar="COLOUR",
        help="You gave it this colour label. Repeat for all, or red,green for either.",
        parse=lambda value: tuple(label_name(it) for it in values.names(value)),
        repeats=True,
        choices=lambda _: LABEL_COLOURS,
        label="Colour label",
    ).field()
    description: str | None = Filter(
        flag="--description",
        metavar="TEXT",
        help="Your description of it has these words.",
        parse=values.text,
        label="Description",
        example="birthday",
    ).field()
    camera: str | None = Filter(
        flag="--camera",
        metavar="TEXT",
        help="The camera's name contains TEXT.",
        parse=values.text,
        label="Camera",
        example="Nikon",
    ).field()
    folders: tuple[Path, ...] = Filter(
        flag="--in",
        python_name="folder",
        metavar="FOLDER",
        help="Anywhere inside this folder.",
        parse=values.path,
        repeats=True,
        label="In folder",
        example="~/Pictures/2024",
    ).field()
    files_from: file_list.FileList | None = Filter(
        flag="--files-from",
        metavar="LIST",
        help="Named in this text file, one path a line. Use - for standard input.",
        parse=file_list.parse,
        on_page=False,
    ).field()
    near: Position | tuple[Place, ...] | None = Filter(
        flag="--near",
        metavar="PLACE",
        help="Taken in this town, region or country, or near LAT,LON.",
        parse=_parse_place,
        label="Near",
        example="Lisbon or 52.52,13.40",
    ).field()
    within: float | None = Filter(
        flag="--within",
        metavar="KM",
        help=f"How near: for LAT,LON, {NEAR_KM:g} km by default.",
        parse=values.number(0, 40_000),
        needs="near",
        label="Within km",
        example="10",
    ).field()
    kind: Kind | None = Filter(
        flag="--kind",
        metavar="photo|video",
        help="Only photos, or only videos.",
        parse=values.choice(get_args(Kind)),
        choices=lambda _: get_args(Kind),
        label="Kind",
    ).field()
    like: Path | int | None = Filter(
        flag="--like",
        metavar="FILE",
        help=f"The {LIKE_LIMIT} files, or --limit, with people most like the main person there.",
        parse=_parse_example,
        on_page=values.whole(0, 10**15),
    ).field()
    """A path, or a file's id."""
    person: int | None = Filter(
        flag="--person", metavar="INDEX", parse=values.whole(0, 10**9), needs="like"
    ).field()
    """An index into the people of `like`. By default the main person."""
    phrases: tuple[str, ...] = Filter(
        flag="--text",
        metavar="PHRASE",
        help='Shows what the words say, such as "opening presents". Repeat for all.',
        parse=values.text,
        repeats=True,
        label="Shows",
        example="a red tent",
    ).field()
    unique: bool = Filter(
        flag="--unique",
        help="One file a shot: fold copies, RAW and Live Photos.",
        parse=values.switch,
    ).field()
    best: bool = Filter(
        flag="--best",
        help="One file for each moment of a burst, and no near-duplicates: the best that matches.",
        parse=values.switch,
    ).field()
    highlights: int | None = Filter(
        flag="--highlights",
        metavar="N",
        help="The N shots that tell the matches best, spread over days, people and actions.",
        parse=values.whole(1, MOST_HIGHLIGHTS),
        label="Highlights",
        example="30",
    ).field()
    """It filters nothing itself: `search.planned` puts the files that it chooses in its place."""
    stack: Path | int | None = Filter(
        flag="--stack",
        metavar="FILE",
        help="FILE's burst and near-duplicates, among which --best chooses.",
        parse=_parse_example,
        on_page=values.whole(0, 10**15),
    ).field()
    sort: Sort | None = Filter(
        flag="--sort",
        metavar="score|taken|path|quality",
        help="By default score with --action, or taken.",
        parse=values.choice(get_args(Sort)),
        choices=lambda _: get_args(Sort),
    ).field()
    """`doubt` is the review queue: not yet judged, and nearest to the threshold first."""
    limit: int | None = Filter(
        flag="--limit", metavar="N", help="At most N files.", parse=values.whole(0, 10**12)
    ).field()
    file_ids: tuple[int, ...] | None = Filter().field()
    picture_ids: tuple[int, ...] | None = Filter().field()
    undated: bool | None = Filter().field()
    unplaced: bool | None = Filter().field()
    dates: Dates | None = Filter().field()
    unsure_of: Dates | None = Filter().field()
    """The file's date is unknown, or too vague to tell whether it is one of these."""
    written: tuple[Written, ...] = Filter(repeats=True).field()
    either: tuple[tuple["Query", ...], ...] = Filter(repeats=True).field()
    """Of each group, the file must match one."""
    unless: tuple["Query", ...] = Filter(repeats=True).field()
    nearest: bool | None = Filter().field()
    """Each phrase takes the pictures that come closest to it, whether or not they match."""
    reading: Reading | None = field(default=None, compare=False)
    memo: Memo = field(default_factory=Memo, compare=False, repr=False)
    """Queries that `replace` makes from this one share its scores, so a search is scored once."""

    def given(self) -> Iterator[tuple[str, Any]]:
        """The field and the value of each filter that is set."""
        for it in fields(self):
            value = getattr(self, it.name)
            if it.metadata and value is not it.default and not (it.default == () and not value):
                yield it.name, value

    def alternatives(self) -> Iterator["Query"]:
        """Itself, and each query in `either`, however deep."""
        yield self
        for group in self.either:
            for one in group:
                yield from one.alternatives()

    @property
    def actions_of_alternatives(self) -> Groups:
        return tuple(group for it in self.alternatives() if it is not self for group in it.actions)

    @property
    def has_phrases(self) -> bool:
        return any(it.phrases for it in self.alternatives())

    @property
    def is_ranked(self) -> bool:
        return self.like is not None or self.has_phrases

    @property
    def order(self) -> Sort:
        by_score = self.actions or (self.min_score is not None and not self.without)
        return self.sort or ("score" if by_score or self.is_ranked else "taken")

    @property
    def most(self) -> int | None:
        """Every picture is somewhat like an example, so `like` has a limit of its own."""
        return LIKE_LIMIT if self.limit is None and self.like is not None else self.limit

    @property
    def depends_on_order(self) -> bool:
        """Whether another order would give other files."""
        return self.most is not None or self.sort == "doubt"


FILTERS: dict[str, Filter] = {it.name: it.metadata["filter"] for it in fields(Query) if it.metadata}
"""By the name of the field."""


def parse_query(**given: Any) -> Query:
    """From the commands' options or a script's values, by their names in Python."""
    by_keyword = {it.keyword: name for name, it in FILTERS.items() if it.help}
    parsed = {}
    for keyword, value in given.items():
        name = _field_name(keyword, by_keyword)
        if value is not None:
            parsed[name] = _parsed(FILTERS[name], FILTERS[name].parse, value)
    return _checked(parsed)


def parse_address(parameters: Iterable[tuple[str, str]]) -> Query:
    """From the page's address."""
    by_parameter = {it.parameter: name for name, it in FILTERS.items() if it.flag and it.on_page}
    parsed: dict[str, Any] = {}
    for parameter, text in parameters:
        filter = FILTERS[name := _field_name(parameter, by_parameter)]
        value = _parsed(filter, filter.on_page if callable(filter.on_page) else filter.parse, text)
        parsed[name] = parsed.get(name, ()) + value if filter.repeats else value
    return _checked(parsed)


def _field_name(word: str, known: dict[str, str]) -> str:
    if word not in known:
        nearest = difflib.get_close_matches(word, known, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else f"There are {', '.join(known)}."
        raise UsageError(f"There is no filter {word!r}. {hint}")
    return known[word]


def _parsed(filter: Filter, parse: Any, value: object) -> Any:
    try:
        return tuple(map(parse, values.each(value))) if filter.repeats else parse(value)
    except ValueError as error:
        raise UsageError(f"{filter.flag} {error}") from error


def _checked(parsed: dict[str, Any]) -> Query:
    given = {*parsed, "who"} if parsed.get("line") else parsed  # A line may name someone.
    for name in parsed:
        if (needed := FILTERS[name].needs) and needed not in given and parsed[name] is not False:
            other = FILTERS[needed]
            raise UsageError(f"{FILTERS[name].flag} needs {other.flag} {other.metavar}")
    return Query(**parsed)
