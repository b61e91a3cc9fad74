"""`--who`: files with a named person, who must be the one that does what the query asks.

Whether they do has three answers. A file is *undecided* where it shows the action, but it is not
known if this person takes part: their name is on no one, or nobody has judged what they do.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    FromClause,
    and_,
    case,
    exists,
    false,
    func,
    or_,
    select,
    true,
    union,
)

from tagger.actions.naming import actions_named
from tagger.catalog.query.meant import Meant, meant_people
from tagger.catalog.query.predicates import Context, Predicate, bound_ids
from tagger.catalog.storage import tables
from tagger.catalog.storage.sql import unindexed
from tagger.catalog.storage.tables import file_keywords, file_names, files
from tagger.catalog.tags.thresholds import CONFIRMED, REJECTED, TagCondition

Test = ColumnElement[bool]
Value = ColumnElement[Any]


class _Answer(NamedTuple):
    """Where neither holds, it is undecided."""

    yes: Test
    no: Test


def who_predicates(context: Context, surely: bool) -> Iterator[Predicate]:
    """Without `surely`, the undecided files pass too."""
    query, rules = context.query, context.rules
    everyone = [meant_people(context.connection, text) for text in query.who]
    # A review looks on both sides of the threshold, so the actions under review are no filter.
    wanted = [TagCondition(rules, it) for it in query.actions[query.order == "doubt" :]]
    unwanted = [TagCondition(rules, sum(query.without, ()))] if query.without else []
    actors = _actors(context, everyone) if query.phrases and surely else []
    spelt = _spelt(context) if query.phrases else []

    def may_match(meant: Meant) -> Predicate:
        candidates = select(_files_of(meant).subquery())
        return Predicate(lambda file: acts(meant, file, surely=False), candidates, "id", cost=4)

    def acts(meant: Meant, file: FromClause, surely: bool) -> Test:
        def fits(person: Value | None) -> Test:
            answers = [_does(tag, file, person) for tag in wanted]
            answers += (_Answer(*reversed(_does(tag, file, person))) for tag in unwanted)
            # Where the file has the tag that words spell, it tells better than they do who acts.
            rests = (it.test(file.c.picture_id) & _does(it, file, person).no for it in spelt)
            # So does a rejection, even one that has left the file without the tag.
            rejected = [] if person is None else [_is_rejected(it, file, person) for it in spelt]
            may_act = ~or_(false(), *rests, *rejected)
            return and_(may_act, *(it.yes if surely else ~it.no for it in answers))

        named = file_names.alias()
        placed = _has(named, file, meant.names, named.c.person.is_not(None), fits(named.c.person))
        return placed | (_is_unplaced(meant, file) & fits(None))

    def is_decided(file: FromClause) -> Test:
        tests = [acts(meant, file, surely=True) for meant in everyone if wanted or unwanted]
        return and_(true(), *tests, *(_is_actor(it, everyone, file) for it in actors))

    yield from map(may_match, everyone)
    if surely:
        yield Predicate(is_decided, cost=5)


def _files_of(meant: Meant) -> Any:
    return union(
        select(file_names.c.file_id).where(file_names.c.name.in_(meant.names)),
        select(file_keywords.c.file_id).where(file_keywords.c.keyword_id.in_(meant.keyword_ids)),
    )


def _exists(table: FromClause, *tests: Test) -> Test:
    """Any other table in the tests is one of an enclosing query, however far out."""
    return exists().select_from(table).where(*tests).correlate_except(table)


def _has(table: FromClause, file: FromClause, names: Sequence[str], *tests: Test) -> Test:
    return _exists(table, table.c.file_id == file.c.id, unindexed(table.c.name).in_(names), *tests)


def _is_unplaced(meant: Meant, file: FromClause) -> Test:
    """Whether the file has the name on no one, or only as a keyword."""
    named, word, face = file_names.alias(), file_keywords.alias(), tables.faces.alias()
    is_keyword = word.c.file_id == file.c.id, unindexed(word.c.keyword_id).in_(meant.keyword_ids)
    # A face's name is a keyword too, also after a sidecar has given that face another.
    only_as_keyword = _exists(word, *is_keyword) & ~_has(face, file, meant.spellings)
    return _has(named, file, meant.names, named.c.person.is_(None)) | only_as_keyword


def _head_count(file: FromClause) -> Value:
    picture = tables.pictures.alias()
    count = select(picture.c.people).where(picture.c.id == file.c.picture_id)
    return count.correlate_except(picture).scalar_subquery()


def _has_nameless_person(file: FromClause) -> Test:
    named = file_names.alias()
    count = select(func.count(named.c.person.distinct())).where(named.c.file_id == file.c.id)
    return count.correlate_except(named).scalar_subquery() < _head_count(file)


def _levels() -> FromClause:
    """Each person's scores, laid out like `scores`, with verdicts in their place."""
    own, picture = tables.person_scores.alias(), tables.pictures.alias()
    level = case((own.c.confirmed, CONFIRMED), (~own.c.confirmed, REJECTED), else_=own.c.score)
    columns = *own.c["picture_id", "person", "action"], level.label("score"), picture.c.model_id
    return select(*columns).join_from(own, picture).subquery()


def _does(tag: TagCondition, file: FromClause, person: Value | None) -> _Answer:
    """Without a person, it is asked of someone who may be anyone in the file."""
    is_tagged, level = tag.test(file.c.picture_id), _levels()
    doers = level.c.picture_id == file.c.picture_id, tag.passes(level)
    # Every tag of a file with one person is theirs, even one that was confirmed for no one.
    is_alone = _head_count(file) == 1
    if person is None:
        # In a video, everyone must do it in one frame that shows as many people as any does.
        seen = tables.people.alias()
        is_seen = seen.c.picture_id == level.c.picture_id, seen.c.person == level.c.person
        everyone = select(seen.c.time).where(*doers, *is_seen).correlate_except(level, seen)
        everyone = everyone.group_by(seen.c.time)
        everyone = everyone.having(func.count(seen.c.person.distinct()) >= _head_count(file))
        all_do = is_alone | everyone.exists() | tag.passes_any_score
        return _Answer(is_tagged & all_do & _has_nameless_person(file), ~is_tagged)

    own = level.c.picture_id == file.c.picture_id, level.c.person == person
    is_rejected = _is_rejected(tag, file, person)
    moment = tables.moments.alias()
    is_judged = _exists(moment, moment.c.picture_id == file.c.picture_id, person < moment.c.judged)
    does = is_alone | _exists(level, *own, tag.passes(level))
    does |= ~is_rejected if tag.passes_any_score else false()
    # Scores under FLOOR have no rows, so against a lower threshold their lack proves nothing.
    others_do = is_judged & _exists(level, *doers) & tag.is_indexed
    return _Answer(is_tagged & does, ~is_tagged | (~does & (is_rejected | others_do)))


def _is_rejected(tag: TagCondition, file: FromClause, person: Value) -> Test:
    level = _levels()
    own = level.c.picture_id == file.c.picture_id, level.c.person == person
    rejections = select(func.count()).where(*own, level.c.action.in_(tag.named), level.c.score < 0)
    return rejections.correlate_except(level).scalar_subquery() == len({*tag.named})


def _spelt(context: Context) -> list[TagCondition]:
    """For each phrase that is the name of an action, that action."""
    from tagger.catalog.query.shown import about_people  # NumPy, which other queries do without

    named = (actions_named(text, context.rules.known) for text in about_people(context))
    return [TagCondition(context.rules, it) for it in named if it]


def _actors(context: Context, everyone: Sequence[Meant]) -> list[Mapping[int, int | None]]:
    """For each phrase about an action, who matches it best in each picture that has the names."""
    from tagger.catalog.query.shown import best_people  # NumPy, as above

    named = select(files.c.picture_id).where(files.c.picture_id.is_not(None))
    named = named.where(*(files.c.id.in_(_files_of(it)) for it in everyone))
    return list(best_people(context, set(context.connection.scalars(named))))


def _is_actor(best: Mapping[int, int | None], everyone: Sequence[Meant], file: FromClause) -> Test:
    """A phrase singles out one person. That this is someone else does not show that ours rests."""
    named, names = file_names.alias(), [name for meant in everyone for name in meant.names]
    step = 1 + max(filter(None, best.values()), default=0)
    pairs = bound_ids([id_ * step + person for id_, person in best.items() if person is not None])
    is_best = (named.c.person < step) & (file.c.picture_id * step + named.c.person).in_(pairs)
    is_only_one = (_head_count(file) == 1) & or_(
        _has_nameless_person(file), _has(named, file, names, named.c.person == 0)
    )
    return is_only_one | _has(named, file, names, is_best)
