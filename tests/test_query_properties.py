"""However a query is planned, it lists what a plain reading of every record would."""

import random
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagger.actions.vocabulary import vocabulary
from tagger.base.errors import UsageError
from tagger.catalog.database import open_catalog
from tagger.catalog.query import orders, plan, ranking
from tagger.catalog.query.filters import Position, Query
from tagger.catalog.query.results import records
from tagger.catalog.query.search import count, matches
from tagger.catalog.storage.functions import distance_km
from tagger.catalog.tags.verdicts import give_verdicts
from tagger.settings import ActionSettings, Settings
from tests.support.catalogs import MANIFEST, add_taught, make_catalog, photo, video

BUILT_IN = ["running", "walking", "walking_dog", "playing_guitar", "playing_instrument", "smoking"]
ACTIONS = [*BUILT_IN, "curling"]
SCORES = [0, 0.01, 0.03, 0.05, 0.3, 0.5, 0.6, 0.6, 0.9, 1]
SETTINGS = Settings(
    actions={"smoking": ActionSettings(enabled=False), "walking": ActionSettings(threshold=0.9)}
)


def random_file(dice, number):
    metadata = {
        "taken": dice.choice([None, *(f"202{year}-01-01" for year in range(4))]),
        "keywords": dice.sample(["Emma", "Gemma", "sea"], dice.randrange(3)),
        "rating": dice.choice([None, 1, 3, 5]),
        "camera": dice.choice([None, "Canon", "Nikon"]),
        "objects": dice.sample(["horse", "dog"], dice.randrange(3)),
    }
    if dice.random() < 0.7:
        metadata |= {"latitude": dice.uniform(-90, 90), "longitude": dice.uniform(-180, 180)}
    name = f"{dice.choice(['a', 'a/b', 'a b'])}/{number}"
    if dice.random() < 0.15:
        segments = [(it, n, n + 1, dice.choice(SCORES)) for n, it in enumerate(BUILT_IN)]
        return video(f"{name}.mov", *segments, **metadata)
    people = [
        {it: dice.choice(SCORES) for it in dice.sample(BUILT_IN, 3)} for _ in range(number % 3)
    ]
    code = dice.randbytes(64) if people else None
    return photo(f"{name}.jpg", people=people, code=code, **metadata)


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    dice, path = random.Random(0), tmp_path_factory.mktemp("random") / "catalog.sqlite"
    files = [random_file(dice, number) for number in range(60)]
    copies = [replace(it, name=f"copies/{it.name}", code=None) for it in files[:8]]
    strict = replace(MANIFEST, version="2", thresholds=dict.fromkeys(MANIFEST.actions, 0.7))
    make_catalog(*files[:30], *copies, path=path)
    make_catalog(*files[30:], path=path, manifest=strict)
    with open_catalog(path, SETTINGS) as catalog:
        everything = list(records(catalog, Query()))
        taught = {it.picture_id: [dice.choice(SCORES[3:]) for _ in it.people] for it in everything}
        add_taught(catalog, "curling", taught)
        for record in dice.choices(everything, k=50):
            person = dice.choice([None, *range(len(record.people))])
            give_verdicts(catalog, dice.choice(ACTIONS), [record.id], dice.random() < 0.4, person)
        yield catalog


def some(values, most=2):
    return st.lists(values, max_size=most).map(tuple)


def rarely(values, otherwise=None):
    return st.integers(0, 5).flatmap(lambda n: values if n == 5 else st.just(otherwise))


actions = st.sampled_from(ACTIONS)
years = st.integers(2020, 2024).map(lambda year: datetime(year, 1, 1))
places = st.builds(Position, st.floats(-90, 90), st.floats(-180, 180))
queries = st.builds(
    Query,
    actions=some(st.lists(actions, min_size=1, max_size=2).map(tuple)),
    without=rarely(some(actions.map(lambda it: (it,))), ()),
    objects=rarely(st.just((("horse",),)), ()),
    min_score=st.sampled_from([None, None, 0.0, 0.02, 0.05, 0.6, 1.0]),
    people=rarely(st.sampled_from([(0, 0), (1, 1), (2, None)])),
    after=rarely(years),
    before=rarely(years),
    keywords=rarely(st.just((("Emma",),)), ()),
    rating=rarely(st.integers(1, 5)),
    camera=rarely(st.just("Canon")),
    folders=rarely(st.just((Path("/photos/a"),)), ()),
    near=rarely(places),
    within=st.floats(0, 21000),
    kind=rarely(st.sampled_from(["photo", "video"])),
    unique=st.booleans(),
    sort=st.sampled_from([None, "score", "taken", "path"]),
).filter(lambda query: query.min_score is None or query.actions)
plans = st.sampled_from([(0, 0), (0, 1000), (15, 30), (1000, 1000)])


def passes(record, query):
    tags = {tag.action for tag in record.tags}
    people = max((sum(p.time == q.time for q in record.people) for p in record.people), default=0)
    near, (least, most) = query.near, query.people or (0, None)
    position = record.latitude, record.longitude
    return all(
        [
            all(tags & set(group) for group in query.actions),
            not tags & set(sum(query.without, ())),
            not query.objects or "horse" in {it.name for it in record.objects},
            least <= people and (most is None or people <= most),
            not query.after or (record.taken and record.taken >= query.after),
            not query.before or (record.taken and record.taken < query.before),
            set(sum(query.keywords, ())) <= set(record.keywords),
            not query.rating or (record.rating or 0) >= query.rating,
            query.camera in (None, record.camera),
            all(record.path.is_relative_to(folder) for folder in query.folders),
            query.kind in (None, record.kind),
            not near
            or (
                record.latitude is not None
                and distance_km(*position, near.latitude, near.longitude) <= query.within
            ),
        ]
    )


def every_record(catalog, query):
    """With the tags that the query's --min-score gives."""
    named = set(sum(query.actions + query.without, ())) if query.min_score is not None else set()
    named |= {it.name for it in vocabulary().values() if it.implies in named}
    lowered = {name: replace(SETTINGS.action(name), threshold=query.min_score) for name in named}
    with open_catalog(catalog.path, Settings(actions=SETTINGS.actions | lowered)) as plain:
        return list(records(plain, Query(sort="path")))


def in_pages(catalog, query, size):
    listed, cursor = [], None
    while page := list(matches(catalog, replace(query, limit=size), cursor)):
        listed, cursor = listed + page, page[-1].cursor
    return listed


@settings(max_examples=120)
@given(queries, plans)
def test_a_query_lists_exactly_the_matching_files_in_order_and_in_pages(catalog, query, limits):
    expected = [record for record in every_record(catalog, query) if passes(record, query)]
    if query.unique:
        expected = list({record.picture_id: record for record in reversed(expected)}.values())
    with mock.patch.object(plan, "FEW", limits[0]), mock.patch.object(orders, "MANY", limits[1]):
        listed = list(records(catalog, query, people=False))
        assert [it.file_id for it in in_pages(catalog, query, 11)] == [it.id for it in listed]
        assert count(catalog, query) == len(expected)
    assert sorted((it.id, it.tags) for it in listed) == sorted((it.id, it.tags) for it in expected)

    sort = query.sort or ("score" if query.actions else "taken")
    if sort == "path":
        keys = [str(it.path) for it in reversed(listed)]
    elif sort == "taken":
        keys = [it.taken or datetime.min for it in listed]
    elif query.actions:
        named = [[tag for tag in it.tags if tag.action in query.actions[0]] for it in listed]
        keys = [max((tag.source == "user", tag.score) for tag in tags) for tags in named]
    else:
        keys = [max(it.scores.get(action, 0) for action in BUILT_IN) for it in listed]
    assert keys == sorted(keys, reverse=True)


@pytest.mark.parametrize("named", [("running",), ("running", "curling")])
def test_the_review_queue_holds_the_unjudged_least_certain_first(catalog, named):
    thresholds = {"running": 0.7, "curling": 0.5}
    query = Query(actions=(named,), sort="doubt")
    queue = list(records(catalog, query))
    expected = {
        (record.id, action)
        for record in records(catalog, Query())
        for action in named
        if record.scores.get(action, 0) >= 0.05
        and action not in {verdict.action for verdict in record.verdicts}
    }
    assert sorted((it.id, it.doubted) for it in queue) == sorted(expected)
    doubts = [round(abs(it.scores[it.doubted] - thresholds[it.doubted]), 4) for it in queue]
    assert doubts == sorted(doubts)
    assert [it.file_id for it in in_pages(catalog, query, 7)] == [it.id for it in queue]


@pytest.mark.parametrize("rating", [None, 5])
def test_likeness_pages_as_it_streams(catalog, rating):
    example = next(matches(catalog, Query(people=(1, 1), kind="photo")))
    query = Query(like=example.file_id, rating=rating)
    whole = list(matches(catalog, query))
    with mock.patch.object(ranking, "FIRST_BATCH", 2):
        assert in_pages(catalog, query, 3) == whole != []


@pytest.mark.parametrize(
    "cursor", ["x", "1", "[1]", '["\\ud800", 1]', '["", 1e99]', f'["", {2**64}]']
)
def test_a_cursor_from_elsewhere_is_refused(catalog, cursor):
    with pytest.raises(UsageError, match="cursor"):
        list(matches(catalog, Query(), cursor))
