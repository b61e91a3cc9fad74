import json
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tagger import api
from tagger.base.errors import UsageError
from tagger.catalog.database import open_catalog
from tagger.catalog.query import shown
from tagger.catalog.query.filters import Query
from tagger.catalog.query.line import read
from tagger.catalog.query.line.dates import read_date
from tagger.catalog.query.search import count, matches, understood
from tagger.catalog.storage import tables
from tagger.places.gazetteer import is_in, name_at, places_named
from tests.support import family
from tests.support.catalogs import add_taught, make_catalog, photo
from tests.support.cli import found, json_records, tagger
from tests.support.faces import LEFT, RIGHT, face_of, family_photo

LINES = family.table(family.TABLES / "lines.tsv")


@pytest.fixture(scope="module")
def family_file(data, tmp_path_factory):
    return family.family_catalog(data, tmp_path_factory.mktemp("family") / "catalog.sqlite").path


@pytest.fixture
def library(family_file, monkeypatch):
    monkeypatch.setenv("TAGGER_CATALOG", str(family_file))
    monkeypatch.setattr(read, "today", lambda: family.TODAY)
    with open_catalog() as catalog:
        yield catalog


def reading(catalog, line):
    return understood(catalog, Query(line=(line,))).reading


def said(*arguments):
    return tagger("query", *arguments).stderr


@pytest.mark.parametrize("row", LINES, ids=lambda it: it["line"])
def test_a_line_finds_what_is_meant(library, row):
    expected = set(row["expected"].split())
    assert family.ids_found(library, row["line"]) == expected, reading(library, row["line"])


@pytest.mark.parametrize("line", ["turkey dinner", "may pole", "reading", "a hot spring", "in bed"])
def test_ordinary_words_are_no_places_or_dates(library, line):
    query = understood(library, Query(line=(line,)))
    assert not any(it.near or it.dates for it in query.alternatives())


def test_it_says_how_it_read_the_line(library):
    assert said("videos of Emma swimming in Lisbon, Portugal march 2021 without dogs").startswith(
        'Read as: videos; Emma Berg; shows or is tagged "swimming"; '
        'taken in Lisbon, Lisboa, Portugal; taken in March 2021; not (shows "dogs")\n'
    )
    assert "Read as" not in said("--text", "skiing 2022")


def test_each_part_can_be_removed_or_taken_literally(library):
    parts = reading(library, "videos of horses in Turkey, 2018 without Emma").parts
    assert [(it.removed, it.literal and it.literal.split('"')[1]) for it in parts] == [
        ("horses in Turkey, 2018 without Emma", "videos"),
        ("videos in Turkey, 2018 without Emma", None),
        ("videos of horses, 2018 without Emma", "Turkey"),
        ("videos of horses in Turkey without Emma", "2018"),
        ("videos of horses in Turkey, 2018", "without Emma"),
    ]
    assert reading(library, parts[2].literal).parts[2].label == 'shows "Turkey"'


def test_a_line_goes_with_other_filters_and_every_order(library):
    assert found("skiing", "--after", 2022, "--kind", "photo", "--sort", "path") == [
        "DSC_0412.JPG",
        "DSC_0413.JPG",
    ]
    for line in ("beach", "2021", "in Italy or tirol", "Emma birthday", "not swimming"):
        each = [sorted(found(line, "--sort", it)) for it in ("score", "taken", "path", "quality")]
        assert each == [each[0]] * 4
        assert tagger("query", line, "--count").lines == [str(len(each[0]))]


def test_what_is_both_seen_and_named_comes_first(library):
    assert found("beach")[0] == "IMG_6001.JPG"


def test_a_second_text_is_needed_too(library):
    assert found("--text", "a horse", "--text", "a train") == []
    assert found("--text", "skiing", "--text", "a skier", "--before", 2020) == ["IMG_3001.JPG"]


def test_a_search_is_scored_once(library, monkeypatch):
    scored, score = [], shown.phrase_odds
    monkeypatch.setattr(shown, "phrase_odds", lambda *it: scored.append(it[1]) or score(*it))
    assert "The nearest" in said("a penguin in Italy 2016", "--format", "table")
    assert scored == ["a penguin"]


def test_it_counts_what_lacks_a_date_or_a_position(library):
    assert "left out 1 file with no date" in said("reading 2020")
    assert "left out 1 file with no date" in said("a bike in may")  # Only its year is known.
    assert "no date" not in said("wedding 1985")
    assert "left out 2 files with no position" in said("a horse in Italy")
    assert "no position" not in said("tirol skiing")
    assert "unclear" not in said("Emma swimming")  # The tags say that only Noah does in IMG_1002.


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("birthdya 2023", "birthday 2023"),
        ("Emmma skiing", "Emma skiing"),
        ("a girafe", "a giraffe"),
        ("in Lisbn", "in Lisbon"),
    ],
)
def test_a_spelling_is_offered(library, typed, meant):
    assert f"Did you mean: {meant}\n" in said(typed)


def test_an_unknown_name_is_not_passed_over_in_silence(library):
    assert "tagger knows: Olivia" in said("Olivia skiing", "--min-score", 0)


def test_an_empty_result_shows_the_nearest_and_suggests_english(library):
    result = tagger("query", "Eichhörnchen", "2016")
    assert (result.stdout, result.exit_code) == ("", 0)
    assert "IMG_5001.JPG" in result.stderr
    assert "try English" in result.stderr
    assert "English" not in said("a penguin")


def test_near_misses_of_a_phrase_are_counted(library, monkeypatch):
    close, score = shown.least_odds(0.3), shown.phrase_odds

    def doubting_later_pictures(*arguments):
        odds = score(*arguments)
        odds.scores[(odds.scores > 0) & (odds.picture_ids > 2)] = close
        return odds

    monkeypatch.setattr(shown, "phrase_odds", doubting_later_pictures)
    assert "3 more files come close. Add `--min-score 0.2` for them." in said("a skier")
    assert [len(found("a skier", *it)) for it in ([], ["--min-score", 0.2])] == [2, 5]


def test_an_action_that_tags_nothing_says_what_comes_close():
    make_catalog(photo("a.jpg", boxing=0.4), photo("b.jpg", boxing=0.1))
    assert "1 file comes close" in said("--action", "boxing")
    assert said("--action", "running") == ""


def test_a_taught_action_is_found_by_its_name():
    catalog = make_catalog(photo("a.jpg", people=[{}]), photo("b.jpg", people=[{}]))
    add_taught(catalog, "milking_a_cow", {1: [0.9], 2: [0.1]})
    assert found("milking a cow") == ["a.jpg"]


def test_a_thing_is_still_found_where_nobody_plays_it(data):
    make_catalog(photo("held.jpg", embedding=family.embeddings(data)["a guitar"]))
    assert tagger("reject", "playing_guitar", "/photos/held.jpg").exit_code == 0
    assert (found("guitar"), found("playing guitar")) == (["held.jpg"], [])


def test_the_name_of_an_action_finds_its_tags_and_honours_verdicts(data):
    seen = family.embeddings(data)
    make_catalog(
        photo("seen.jpg", embedding=seen["skiing"]),
        photo("tagged.jpg", embedding=seen["a train"], skiing=0.9),
        photo("other.jpg", embedding=seen["a train"]),
    )
    assert sorted(found("skiing")) == ["seen.jpg", "tagged.jpg"]
    assert "tagged.jpg" not in found("skiing", "--min-score", 0.95)
    assert tagger("reject", "skiing", "/photos/seen.jpg").exit_code == 0
    assert tagger("confirm", "skiing", "/photos/other.jpg").exit_code == 0
    assert sorted(found("skiing")) == ["other.jpg", "tagged.jpg"]
    assert sorted(found("--text", "People skiing")) == ["other.jpg", "tagged.jpg"]
    assert found("not skiing") == found('"skiing"') == ["seen.jpg"]


def test_folders_above_the_scanned_one_do_not_count():
    catalog = make_catalog(photo("a.jpg"), folder="/home/greta/Fotos")
    with catalog.write() as connection:
        connection.execute(tables.roots.insert(), {"path": "/home/greta/Fotos"})
    assert (found("fotos"), found("greta")) == (["a.jpg"], [])


def test_without_a_position_the_season_is_that_of_most_files():
    sydney = {"latitude": -33.9, "longitude": 151.2}
    make_catalog(
        photo("home.jpg", taken="2020-04-01", **sydney),
        photo("january.jpg", taken="2020-01-10"),
        photo("july.jpg", taken="2020-07-10"),
    )
    assert found("summer 2020") == ["january.jpg"]


def test_easter_falls_on_its_sundays():
    for sunday in map(date.fromisoformat, ("1954-04-18", "1981-04-19", "2008-03-23", "2038-04-25")):
        [days] = read_date(["easter", str(sunday.year)], family.TODAY, south=False).periods
        assert (sunday - days.start).days == 2


def test_near_takes_a_name_and_the_record_names_the_place(library):
    [record] = json_records("--near", "munich")
    assert record["place"] == "Munich, Bayern, Germany"
    assert [len(found("--near", "Lisbon", *it)) for it in ([], ["--within", 40])] == [2, 3]
    result = tagger("query", "--near", "Lisbn")
    assert (result.exit_code, "Did you mean Lisbon?" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("position", "name"),
    [
        ((40.72, -74.05), "Jersey City, New Jersey, United States"),
        ((42.89, -78.88), "Buffalo, New York, United States"),
        ((63.1, -151), "Alaska, United States"),
        ((-17, -179.99), "Northern, Fiji"),
        ((0, -30), None),
        ((90, 0), None),
    ],
)
def test_a_position_is_named_as_closely_as_is_known(position, name):
    assert name_at(*position) == name
    assert not name or any(is_in(*position, it.id) for it in places_named(name))


@pytest.mark.parametrize(
    ("typed", "name"),
    [("Cologne", "Köln"), ("Frankfurt", "Frankfurt am Main"), ("Washington DC", "Washington")],
)
def test_a_city_goes_by_its_everyday_name(typed, name):
    assert places_named(typed)[0].name == name


WORDS = """Emma noah or , and not without in near of the a may summer last 2021 2015-2017 to since
31 february 0000-00 9999 between Italy turkey " ' - % _ ( \\ videos no people 5 stars 旅行 \udcff
ago years 999 this day easter tirol new year's before 1850 2021/2019""".split()  # noqa: SIM905


def test_any_line_is_answered_or_refused_in_words():
    rome = {"latitude": 41.9, "longitude": 12.5, "taken": datetime(2021, 5, 1)}
    catalog = make_catalog(photo("Tirol/a.jpg", **rome), photo("b.jpg", keywords=["Emma"]))

    @hypothesis_settings(max_examples=150)
    @given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=7).map(" ".join))
    def answer(line):
        try:
            query = understood(catalog, Query(line=(line,)))
        except UsageError as error:
            assert "no words" in str(error)
            return
        assert query.reading.parts, "a line must never mean every file"
        assert count(catalog, query) == len(list(matches(catalog, query)))
        json.dumps([it.as_json() for it in api.query(catalog, line)])

    answer()


def test_each_person_does_what_follows_their_name():
    faces = face_of("Emma", LEFT), face_of("Noah", RIGHT)
    runs, reads = {"running": 0.9}, {"reading": 0.9}
    make_catalog(
        family_photo("meant.jpg", runs, reads, faces=faces),
        family_photo("swapped.jpg", reads, runs, faces=faces),
    )
    assert found("Emma running and Noah reading") == ["meant.jpg"]
    assert sorted(found("without skiing and with running")) == ["meant.jpg", "swapped.jpg"]


@pytest.mark.parametrize(
    ("line", "labels"),
    [
        ("2021-13", ['shows "2021-13"']),
        ("1995-13", ["taken from 1995 to 2013"]),
        ("forget me not", ['shows "forget me not"']),
        ("trick or treating 2021", ['shows or is tagged "trick or treating"', "taken in 2021"]),
        ("without dogs and Emma", ['not (shows "dogs" or Emma)']),
        ("without Emma and dogs", ['not (Emma or shows "dogs")']),
        ("without dogs and with Emma", ['not (shows "dogs")', "Emma"]),
        ("without dogs and Emma waiting", ['not (shows "dogs")', "Emma", 'shows "waiting"']),
    ],
)
def test_no_word_is_dropped_or_turned_round(line, labels):
    catalog = make_catalog(family_photo("a.jpg", {}, faces=[face_of("Emma", LEFT)]))
    assert [it.label for it in reading(catalog, line).parts] == labels
