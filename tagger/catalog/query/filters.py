"""Every filter. The commands' options, Python's keywords and the page's parameters follow from it.

To add one, add a field to `Query`, with the functions that it names.
"""
# ruff: noqa: RUF009

import difflib
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from sqlalchemy import (
    ColumnElement,
    FromClause,
    and_,
    exists,
    func,
    literal_column,
    or_,
    select,
    tuple_,
)

from tagger.actions.vocabulary import plain_name
from tagger.base.errors import UsageError
from tagger.catalog.files.lookup import find_file
from tagger.catalog.files.shots import paired, shot_of
from tagger.catalog.pictures.stacks import stacks_of
from tagger.catalog.query import file_list, filter_spec, names
from tagger.catalog.query.best import is_best
from tagger.catalog.query.criteria import (
    Context,
    Criterion,
    Passes,
    Ranking,
    among,
    ranged,
    related,
)
from tagger.catalog.query.filter_spec import Filter
from tagger.catalog.records import Record
from tagger.catalog.storage import tables
from tagger.catalog.storage.functions import EARTH_RADIUS_KM
from tagger.catalog.storage.sql import unindexed
from tagger.catalog.storage.tables import files
from tagger.catalog.tags.thresholds import TagCondition, TagRules
from tagger.scene import OBJECTS
from tagger.xmp.read.labels import LABEL_COLOURS, label_name

Sort = Literal["score", "taken", "path", "quality", "doubt"]
Kind = Literal["photo", "video"]
Groups = tuple[tuple[str, ...], ...]

NEAR_KM = 1.0
LIKE_LIMIT = 100
_OBJECT_ALIASES = {
    "bicycle": "bike",
    "motorcycle": "bike",
    "laptop": "computer",
    "phone": "cell_phone",
}


class Position(NamedTuple):
    latitude: float
    longitude: float


def _enabled_actions(rules: TagRules) -> list[str]:
    return [name for name in sorted(rules.known) if rules.settings.action(name).enabled]


def _tagged(groups: Groups, context: Context) -> Iterator[Criterion]:
    # A review looks on both sides of the threshold, so the actions under review are no filter.
    groups = groups[1:] if context.query.order == "doubt" else groups
    return (_with_tag(TagCondition(context.rules, group)) for group in groups)


def _with_tag(tag: TagCondition) -> Criterion:
    return Criterion(lambda file: tag.test(file.c.picture_id), tag.pictures(), cost=3)


def _not_tagged(groups: Groups, context: Context) -> Iterator[Criterion]:
    unwanted = TagCondition(context.rules, sum(groups, ()))
    yield Criterion(lambda file: ~unwanted.test(file.c.picture_id), cost=3)


def _object_name(text: str) -> str:
    name = _OBJECT_ALIASES.get(plain_name(text), plain_name(text))
    if name in OBJECTS:
        return name
    nearest = difflib.get_close_matches(name, OBJECTS)
    hint = f"Did you mean {' or '.join(nearest)}?" if nearest else f"Try {', '.join(OBJECTS)}."
    raise UsageError(f"There is no object {text!r}. {hint}")


def _showing(group: tuple[str, ...]) -> Criterion:
    return related(tables.objects.c.picture_id, lambda it: it.c.name.in_(group))


def _parse_people(value: Any) -> tuple[int, int | None]:
    if isinstance(value, range) and value.step == 1:
        value = value.start, value.stop - 1
    if isinstance(value, tuple | list) and len(value) == 2:
        count = filter_spec.whole(0, 10**9)
        return count(value[0]), None if value[1] is None else count(value[1])
    if not (match := re.fullmatch(r"(\d{1,9})(\+?)", str(value).strip())):
        raise ValueError(f"must be a number such as 2, or 2+ for more too, not {value!r}")
    return int(match[1]), None if match[2] else int(match[1])


def _with_people(counts: tuple[int, int | None], _: Context) -> Iterator[Criterion]:
    least, most = counts[0], 2**31 if counts[1] is None else counts[1]
    yield related(tables.pictures.c.id, lambda it: it.c.people.between(least, most))


def _taken(after: datetime | None, before: datetime | None, context: Context) -> Criterion:
    """Both ends in one range, which may be rare though neither end is."""
    start, end = after.isoformat() if after else "0", before.isoformat() if before else "z"
    return ranged("taken", context, lambda taken: (taken >= start) & (taken < end))


def _with_keyword(text: str, context: Context) -> Criterion:
    ids = names.keyword_ids(context.connection, text)
    return related(tables.file_keywords.c.file_id, lambda it: it.c.keyword_id.in_(ids), "id")


def _labelled(group: tuple[str, ...]) -> Criterion:
    def test(file: FromClause) -> ColumnElement[bool]:
        lines = "\n" + file.c.labels + "\n"
        has_one = or_(*(func.instr(lines, f"\n{label}\n") > 0 for label in group))
        return (file.c.labels != literal_column("''")) & has_one  # as the index has it

    other = files.alias()
    return Criterion(test, select(other.c.id).where(test(other)), "id", cost=2)


def _described(text: str, context: Context) -> Iterator[Criterion]:
    yield among("id", names.described_ids(context.connection, text))


def _rated(stars: int, _: Context) -> Iterator[Criterion]:
    if stars > 0:
        yield Criterion(lambda file: file.c.rating >= stars)
    else:
        yield Criterion(lambda file: func.coalesce(file.c.rating, 0) == stars)


def _from_camera(text: str, context: Context) -> Iterator[Criterion]:
    ids = names.camera_ids(context.connection, text)
    yield Criterion(lambda file: file.c.camera_id.in_(ids))


def _parse_position(value: object) -> Position:
    degrees = filter_spec.each(value)
    if isinstance(value, str):  # Maps and encyclopedias write a typographic minus.
        degrees = value.strip("() ").replace("\N{MINUS SIGN}", "-").split(",")
    if len(degrees) != 2:
        raise ValueError(f"must be LAT,LON in degrees, such as 52.46,13.32, not {value!r}")
    try:
        return Position(
            filter_spec.number(-90, 90)(degrees[0]), filter_spec.number(-180, 180)(degrees[1])
        )
    except ValueError as error:
        raise ValueError(f"takes a latitude, then a longitude. One {error}") from error


def _near(place: Position, context: Context) -> Iterator[Criterion]:
    km = NEAR_KM if context.query.within is None else context.query.within
    reach = km / EARTH_RADIUS_KM + 1e-9
    south, north = place.latitude - math.degrees(reach), place.latitude + math.degrees(reach)
    across = 180.0
    if south > -90 and north < 90:
        across = math.degrees(math.asin(math.sin(reach) / math.cos(math.radians(place.latitude))))

    def test(file: FromClause) -> ColumnElement[bool]:
        apart = func.abs(file.c.longitude - place.longitude)
        in_box = file.c.latitude.between(south, north) & (func.min(apart, 360 - apart) <= across)
        return in_box & (func.distance_km(file.c.latitude, file.c.longitude, *place) <= km)

    yield Criterion(test, cost=1)


def _parse_example(value: object) -> Path | int:
    if isinstance(value, Record):
        return value.path
    return value if type(value) is int else filter_spec.path(value)


def _by_similarity(example: Path | int, context: Context) -> Ranking:
    # Imported here, since other queries start sooner without NumPy.
    from tagger.catalog.query.similar import rank_by_similarity

    return rank_by_similarity(example, context)


def _by_text(text: str, context: Context) -> Ranking:
    from tagger.catalog.query.text import rank_by_text  # NumPy, as above

    return rank_by_text(text, context)


def _stacked_with(file: Path | int, context: Context) -> Iterator[Criterion]:
    shot = shot_of(context.connection, find_file(context.connection, file).picture_id)
    yield among("picture_id", shot.union(*stacks_of(context.connection, shot).values()))


def _first_of_its_shot(_: bool, passes: Passes) -> ColumnElement[bool]:
    """A photo before a clip, a JPEG before a RAW, then by path."""
    other = files.alias("other")
    ranks = [tuple_(it.c.kind, it.c.raw, unindexed(it.c.path)) for it in (other, files)]
    same_shot = other.c.picture_id == files.c.picture_id, paired(files, other)
    return and_(*(~exists().where(it, ranks[0] < ranks[1], passes(other)) for it in same_shot))


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    """A file matches when it passes every filter that is set."""

    actions: Groups = Filter(
        flag="--action",
        metavar="A",
        help="Tagged with A. Repeat for all, or A,B for either.",
        parse=filter_spec.names,
        repeats=True,
        choices=_enabled_actions,
        where=_tagged,
    ).field()
    without: Groups = Filter(
        flag="--without",
        metavar="A",
        help="Not tagged with A.",
        parse=filter_spec.names,
        repeats=True,
        choices=_enabled_actions,
        label="Without",
        where=_not_tagged,
    ).field()
    objects: Groups = Filter(
        flag="--object",
        metavar="O",
        help="Shows this object, such as horse.",
        parse=lambda value: tuple(map(_object_name, filter_spec.names(value))),
        repeats=True,
        choices=lambda _: sorted(OBJECTS),
        label="Object",
        where=lambda groups, _: map(_showing, groups),
    ).field()
    min_score: float | None = Filter(
        flag="--min-score",
        metavar="P",
        help="In place of the threshold of an action or a phrase, 0 to 1.",
        parse=filter_spec.number(0, 1),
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
        where=_with_people,
    ).field()
    after: datetime | None = Filter(
        flag="--after",
        metavar="DATE",
        help="Taken in or after 2024, 2024-07 or 2024-07-14.",
        parse=filter_spec.moment,
        label="After",
        example="2024-07-14",
        where=lambda after, it: [_taken(after, it.query.before, it)],
    ).field()
    before: datetime | None = Filter(
        flag="--before",
        metavar="DATE",
        help="Taken before DATE began.",
        parse=filter_spec.moment,
        label="Before",
        example="2025",
        where=lambda before, it: [] if it.query.after else [_taken(None, before, it)],
    ).field()
    keywords: Groups = Filter(
        flag="--keyword",
        metavar="TEXT",
        help="One of your own keywords has these words.",
        parse=lambda value: tuple(map(filter_spec.text, filter_spec.text(value).split("|"))),
        repeats=True,
        label="Keyword",
        example="Emma",
        where=lambda paths, it: [_with_keyword(text, it) for text in sum(paths, ())],
        unknown=lambda paths, it: [names.unknown_keyword(it, text) for text in sum(paths, ())],
    ).field()
    rating: int | None = Filter(
        flag="--rating",
        metavar="N",
        help="You gave it N stars or more.",
        parse=lambda value: filter_spec.whole(-1, 5)(str(value).removesuffix("+")),
        choices=lambda _: "12345",
        label="Rating",
        where=_rated,
    ).field()
    labels: Groups = Filter(
        flag="--label",
        metavar="COLOUR",
        help="You gave it this colour label. Repeat for all, or red,green for either.",
        parse=lambda value: tuple(label_name(it) for it in filter_spec.names(value)),
        repeats=True,
        choices=lambda _: LABEL_COLOURS,
        label="Colour label",
        where=lambda groups, _: map(_labelled, groups),
        unknown=lambda groups, it: [names.unknown_label(it, group) for group in groups],
    ).field()
    description: str | None = Filter(
        flag="--description",
        metavar="TEXT",
        help="Your description of it has these words.",
        parse=filter_spec.text,
        label="Description",
        example="birthday",
        where=_described,
    ).field()
    camera: str | None = Filter(
        flag="--camera",
        metavar="TEXT",
        help="The camera's name contains TEXT.",
        parse=filter_spec.text,
        label="Camera",
        example="Nikon",
        where=_from_camera,
        unknown=lambda text, it: [names.unknown_camera(it, text)],
    ).field()
    folders: tuple[Path, ...] = Filter(
        flag="--in",
        python_name="folder",
        metavar="FOLDER",
        help="Anywhere inside this folder.",
        parse=filter_spec.path,
        repeats=True,
        label="In folder",
        example="~/Pictures/2024",
        where=lambda folders, it: [ranged("path", it, names.inside(folders))],
        unknown=lambda folders, it: [names.unknown_folder(it, folder) for folder in folders],
    ).field()
    files_from: file_list.FileList | None = Filter(
        flag="--files-from",
        metavar="LIST",
        help="Named in this text file, one path a line. Use - for standard input.",
        parse=file_list.parse,
        on_page=False,
        where=lambda listed, it: [among("id", listed.resolve(it.connection).file_ids)],
        unknown=lambda listed, connection: listed.resolve(connection).unknown,
    ).field()
    near: Position | None = Filter(
        flag="--near",
        metavar="LAT,LON",
        help="Taken near this position.",
        parse=_parse_position,
        label="Near",
        example="52.52,13.40",
        where=_near,
    ).field()
    within: float | None = Filter(
        flag="--within",
        metavar="KM",
        help=f"How near: {NEAR_KM:g} km by default.",
        parse=filter_spec.number(0, 40_000),
        needs="near",
        label="Within km",
        example="10",
    ).field()
    kind: Kind | None = Filter(
        flag="--kind",
        metavar="photo|video",
        help="Only photos, or only videos.",
        parse=filter_spec.choice(get_args(Kind)),
        choices=lambda _: get_args(Kind),
        label="Kind",
        where=lambda kind, _: [Criterion(lambda file: file.c.kind == kind)],
    ).field()
    like: Path | int | None = Filter(
        flag="--like",
        metavar="FILE",
        help=f"The {LIKE_LIMIT} files, or --limit, with people most like the main person there.",
        parse=_parse_example,
        on_page=filter_spec.whole(0, 10**15),
        rank=_by_similarity,
        default_limit=LIKE_LIMIT,
    ).field()
    """A path, or a file's id."""
    person: int | None = Filter(
        flag="--person", metavar="INDEX", parse=filter_spec.whole(0, 10**9), needs="like"
    ).field()
    """An index into the people of `like`. By default the main person."""
    text: str | None = Filter(
        flag="--text",
        metavar="PHRASE",
        help='Shows what the words say, such as "opening presents". English works best.',
        parse=filter_spec.text,
        label="Shows",
        example="a red tent",
        rank=_by_text,
        ends=True,
    ).field()
    unique: bool = Filter(
        flag="--unique",
        help="One file a shot: fold copies, RAW and Live Photos.",
        parse=filter_spec.switch,
        keep=_first_of_its_shot,
    ).field()
    best: bool = Filter(
        flag="--best",
        help="One file a burst or set of near-duplicates: the best that matches.",
        parse=filter_spec.switch,
        keep=is_best,
    ).field()
    stack: Path | int | None = Filter(
        flag="--stack",
        metavar="FILE",
        help="FILE's burst and near-duplicates, among which --best chooses.",
        parse=_parse_example,
        on_page=filter_spec.whole(0, 10**15),
        where=_stacked_with,
    ).field()
    sort: Sort | None = Filter(
        flag="--sort",
        metavar="score|taken|path|quality",
        help="By default score with --action, or taken.",
        parse=filter_spec.choice(get_args(Sort)),
        choices=lambda _: get_args(Sort),
    ).field()
    """`doubt` is the review queue: not yet judged, and nearest to the threshold first."""
    limit: int | None = Filter(
        flag="--limit", metavar="N", help="At most N files.", parse=filter_spec.whole(0, 10**12)
    ).field()
    file_ids: tuple[int, ...] | None = Filter(where=lambda ids, _: [among("id", ids)]).field()
    picture_ids: tuple[int, ...] | None = Filter(
        where=lambda ids, _: [among("picture_id", ids)]
    ).field()
    undated: bool | None = Filter(
        where=lambda _, it: [ranged("taken", it, lambda taken: taken == "")]
    ).field()

    def given(self) -> Iterator[tuple[str, Filter, Any]]:
        """The field, the declaration and the value of each filter that is set."""
        for it in fields(self):
            value = getattr(self, it.name)
            if value is not it.default and not (it.default == () and not value):
                yield it.name, FILTERS[it.name], value

    @property
    def is_ranked(self) -> bool:
        return any(filter.rank for _, filter, _ in self.given())

    @property
    def order(self) -> Sort:
        by_score = self.actions or (self.min_score is not None and not self.without)
        return self.sort or ("score" if by_score or self.is_ranked else "taken")

    @property
    def most(self) -> int | None:
        """The limit, or else that of a filter which has one of its own."""
        own = (filter.default_limit for _, filter, _ in self.given())
        return self.limit if self.limit is not None else min(filter(None, own), default=None)

    @property
    def depends_on_order(self) -> bool:
        """Whether another order would give other files."""
        return self.most is not None or self.sort == "doubt"


FILTERS: dict[str, Filter] = {it.name: it.metadata["filter"] for it in fields(Query)}
"""By the name of the field."""


def parse_query(**given: Any) -> Query:
    """From the commands' options or a script's values, by their names in Python."""
    by_keyword = {it.keyword: name for name, it in FILTERS.items() if it.help}
    values = {}
    for keyword, value in given.items():
        name = _field_name(keyword, by_keyword)
        if value is not None:
            values[name] = _parsed(FILTERS[name], FILTERS[name].parse, value)
    return _checked(values)


def parse_address(parameters: Iterable[tuple[str, str]]) -> Query:
    """From the page's address."""
    by_parameter = {it.parameter: name for name, it in FILTERS.items() if it.flag and it.on_page}
    values: dict[str, Any] = {}
    for parameter, text in parameters:
        filter = FILTERS[name := _field_name(parameter, by_parameter)]
        value = _parsed(filter, filter.on_page if callable(filter.on_page) else filter.parse, text)
        values[name] = values.get(name, ()) + value if filter.repeats else value
    return _checked(values)


def _field_name(word: str, known: dict[str, str]) -> str:
    if word not in known:
        nearest = difflib.get_close_matches(word, known, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else f"There are {', '.join(known)}."
        raise UsageError(f"There is no filter {word!r}. {hint}")
    return known[word]


def _parsed(filter: Filter, parse: Any, value: object) -> Any:
    try:
        return tuple(map(parse, filter_spec.each(value))) if filter.repeats else parse(value)
    except ValueError as error:
        raise UsageError(f"{filter.flag} {error}") from error


def _checked(values: dict[str, Any]) -> Query:
    for name in values:
        if (needed := FILTERS[name].needs) and needed not in values:
            other = FILTERS[needed]
            raise UsageError(f"{FILTERS[name].flag} needs {other.flag} {other.metavar}")
    return Query(**values)
