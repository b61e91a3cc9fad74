"""Full records of the files that a query matches."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby, islice
from pathlib import Path

from sqlalchemy import Connection, literal_column, select

from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import Match, find_file
from tagger.catalog.pictures.load import LoadedPicture, load_pictures
from tagger.catalog.query.filters import Query
from tagger.catalog.query.plan import Plan
from tagger.catalog.query.search import planned, run
from tagger.catalog.records import ObjectRecord, PersonRecord, Record, SegmentRecord, Tag, Verdict
from tagger.catalog.storage import tables
from tagger.catalog.storage.packing import SCORE_STEPS
from tagger.catalog.storage.scores import Scores
from tagger.catalog.storage.sql import GIVEN_IDS, given_ids
from tagger.catalog.storage.tables import cameras, file_keywords, file_names, files, keywords
from tagger.catalog.tags.overrides import (
    EffectiveScores,
    apply_verdicts,
    broader_actions,
    judged_people,
)
from tagger.catalog.tags.thresholds import TagRules, load_rules

FIRST_BATCH, LATER_BATCHES = 50, 400
_WHOLE_SECONDS = len("2024-07-14T18:30:00")

_DETAILS = (
    select(
        *files.c["id", "kind", "width", "height", "orientation", "duration"],
        *files.c["taken", "taken_source", "taken_precision", "latitude", "longitude"],
        *files.c["rating", "labels", "description"],
        cameras.c.name.label("camera"),
        *tables.pictures.c["quality", "stack"],
    )
    .select_from(files.join(tables.pictures).outerjoin(cameras))
    .where(files.c.id.in_(GIVEN_IDS))
)
_KEYWORDS = (
    select(file_keywords.c.file_id, keywords.c.name)
    .join(keywords)
    .where(file_keywords.c.file_id.in_(GIVEN_IDS))
)
_NAMES = (
    select(file_names).where(file_names.c.file_id.in_(GIVEN_IDS)).order_by(literal_column("rowid"))
)


def records(
    catalog: Catalog,
    query: Query,
    cursor: str | None = None,
    people: bool = True,
    embeddings: bool = False,
) -> Generator[Record, None, None]:
    """Streams them. Without `people`, records come quicker and hold no people or objects."""
    with planned(catalog, query) as plan:
        found, size = run(plan, cursor), FIRST_BATCH
        while batch := list(islice(found, size)):
            own = _records(plan.connection, batch, plan.rules, people)
            own = _with_matches(plan, own) if plan.query.has_phrases else own
            own = own if query.like is None else _with_likeness(plan, query.like, own)
            yield from _with_embeddings(plan.connection, own) if embeddings else own
            size = LATER_BATCHES


def tags_of(catalog: Catalog, query: Query) -> Iterator[tuple[Match, tuple[Tag, ...]]]:
    """Each match with its tags alone, at half the cost of a record."""
    with planned(catalog, query) as plan:
        found, rules, broader = run(plan), plan.rules, broader_actions(plan.connection)
        while batch := list(islice(found, LATER_BATCHES)):
            ids = {match.picture_id for match in batch}
            pictures = load_pictures(plan.connection, ids, rules.models, people=False)
            for match in batch:
                picture = pictures[match.picture_id]
                yield match, rules.tags(apply_verdicts(picture, broader).file, picture.model_id)


def record_of(catalog: Catalog, file: Path | int, embeddings: bool = False) -> Record:
    """By path or by id."""
    with catalog.read() as connection:
        rules = load_rules(connection, catalog.settings)
        own = _records(connection, [find_file(connection, file)], rules, people=True)
        return next(_with_embeddings(connection, own) if embeddings else own)


def _with_embeddings(connection: Connection, batch: Iterator[Record]) -> Iterator[Record]:
    from tagger.catalog.query.embeddings import with_embeddings  # NumPy, which is slow to load

    return with_embeddings(connection, list(batch))


def _with_matches(plan: Plan, batch: Iterator[Record]) -> Iterator[Record]:
    from tagger.catalog.query.shown import with_matches  # NumPy, as above

    return with_matches(plan, list(batch))


def _with_likeness(plan: Plan, example: Path | int, batch: Iterator[Record]) -> Iterator[Record]:
    from tagger.catalog.query.similar import with_likeness  # NumPy, as above

    return with_likeness(plan, example, list(batch))


def _records(
    connection: Connection, batch: Sequence[Match], rules: TagRules, people: bool
) -> Iterator[Record]:
    ids = given_ids([match.file_id for match in batch])
    rows = {row[0]: row for row in connection.execute(_DETAILS, ids).all()}
    words = defaultdict(set)
    for file_id, word in connection.execute(_KEYWORDS, ids).all():
        words[file_id].add(word)
    named = defaultdict(list)
    for file_id, name, person in connection.execute(_NAMES, ids).all():
        named[file_id].append((person, name))
    pictures = load_pictures(connection, {it.picture_id for it in batch}, rules.models, people)
    broader = broader_actions(connection)

    for match in batch:
        picture = pictures[match.picture_id]
        # By position, since reading a row by name takes a tenth of a dump's time.
        _, kind, width, height, orientation, duration, taken, *details = rows[match.file_id]
        source, precision, latitude, longitude, rating, labels, description, *details = details
        camera, quality, stack = details
        levels = apply_verdicts(picture, broader)
        tags = rules.tags(levels.file, picture.model_id)
        names = named.get(match.file_id, ())
        shown = dict(reversed(names))  # a person's first
        yield Record(
            match.file_id,
            match.picture_id,
            picture.identity,
            Path(match.path),
            kind,
            width,
            height,
            orientation,
            duration,
            datetime.fromisoformat(taken[:_WHOLE_SECONDS]) if taken else None,
            source,
            precision,
            camera,
            latitude,
            longitude,
            rating,
            tuple(labels.split("\n")) if labels else (),
            description,
            tuple(sorted(words.get(match.file_id, ()))),
            tags,
            _with_taught(picture.scores, rules),
            tuple(_people(picture, levels, tags, rules, shown))
            if people and picture.people
            else (),
            _objects(picture) if people else (),
            _segments(levels.segments, tags, rules, picture, duration),
            _verdicts(picture, rules) if picture.verdicts else (),
            tuple(sorted({name for _, name in names})),
            quality / SCORE_STEPS or None,
            stack,
            match.key,
            match.doubted,
            candidates=tuple(it for it, _ in picture.segments) if picture.segments else (),
        )


def _objects(picture: LoadedPicture) -> tuple[ObjectRecord, ...]:
    found = ((it, time) for time, scene in picture.scenes for it in scene.objects)
    return tuple([ObjectRecord(it.name, it.box, it.score, time) for it, time in found])


def _verdicts(picture: LoadedPicture, rules: TagRules) -> tuple[Verdict, ...]:
    return tuple(
        replace(it, person=next(iter(judged_people(it, picture.people, picture.verdicts)), None))
        for it in picture.verdicts
        if it.action in rules.known
    )


def _with_taught(scores: Scores, rules: TagRules) -> Scores:
    """Very low scores of taught actions are not stored."""
    if not (rules.taught and scores):
        return scores
    return scores | {it: 0.0 for it in sorted(rules.taught) if it not in scores}


def _people(
    picture: LoadedPicture,
    levels: EffectiveScores,
    file_tags: Sequence[Tag],
    rules: TagRules,
    names: Mapping[int | None, str],
) -> Iterator[PersonRecord]:
    # One odd frame of a video is no tag, for its people either.
    allowed = {tag.action for tag in file_tags}
    first_object, objects = {}, 0
    for time, scene in picture.scenes:
        first_object[time] = objects
        objects += len(scene.objects)
    for number, (scored, own) in enumerate(zip(picture.people, levels.people, strict=True)):
        person = scored.person
        yield PersonRecord(
            person.box,
            person.score,
            tuple(it for it in rules.tags(own, picture.model_id) if it.action in allowed)
            if allowed
            else (),
            _with_taught(scored.scores, rules),
            person.parts,
            tuple(first_object[scored.time] + index for index in person.objects),
            scored.time,
            scored.judged,
            names.get(number),
        )


def _segments(
    candidates: Sequence[SegmentRecord],
    tags: Sequence[Tag],
    rules: TagRules,
    picture: LoadedPicture,
    duration: float | None,
) -> tuple[SegmentRecord, ...]:
    """Those that pass. A tag that has none, being confirmed or implied, gets its best candidate."""
    if not candidates:
        return ()
    shown = {}
    for tag in tags:
        own = sorted((it for it in candidates if it.action == tag.action), key=lambda it: it.score)
        threshold = rules.threshold(tag.action, picture.model_id)
        passing = [it for it in own if it.score >= threshold] or own[-1:]
        if tag.action in rules.taught:
            passing = list(
                _continuous(passing, [time or 0.0 for time, _ in picture.scenes], duration)
            )
        for segment in passing:
            shown[segment.start, segment.action] = segment
    return tuple(shown[key] for key in sorted(shown))


def _continuous(
    pieces: Sequence[SegmentRecord], times: Sequence[float], duration: float | None
) -> Iterator[SegmentRecord]:
    """A taught action is judged in a few stored frames, and goes on until one lacks it."""
    best = {it.time: it for it in sorted(pieces, key=lambda it: it.score)}
    for passes, frames in groupby(sorted(times), best.__contains__):
        if passes:
            run = [best[time] for time in frames]
            end = run[-1].end
            if len(run) > 1 and run[-1].time == max(times):
                # The last frame stands for as long a stretch as each before it.
                end += (run[-1].time - run[0].time) / (len(run) - 1)
            top = max(run, key=lambda it: it.score)
            yield replace(top, start=run[0].start, end=round(min(end, duration or end), 2))
