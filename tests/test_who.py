"""`--who`, and names wherever a person appears."""

import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from tagger.catalog.files.names import known_names, name_counts, set_faces
from tagger.catalog.tags.verdicts import give_verdicts
from tagger.faces.face import Face
from tagger.geometry import Box
from tagger.training.cache import analyse_photos
from tests.support.catalogs import MANIFEST, add_taught, make_catalog, video
from tests.support.cli import found, json_records, tagger
from tests.support.faces import LEFT, RIGHT, face_of, family_photo

EMMA, NOAH = face_of("Emma", LEFT), face_of("Noah", RIGHT)
RUNS, READS, RESTS = {"running": 0.9}, {"reading": 0.9}, {}


def who(*filters):
    return sorted(name.partition(".")[0] for name in found("--who", *filters))


def people(name):
    (record,) = (it for it in json_records() if it["path"].endswith(name))
    return [(it["name"], [tag["action"] for tag in it["tags"]]) for it in record["people"]]


@pytest.fixture
def family():
    return make_catalog(
        family_photo("runs.jpg", RUNS, READS, faces=(EMMA, NOAH)),
        family_photo("watches.jpg", RESTS, RUNS, faces=(EMMA, NOAH)),
        family_photo("both.jpg", RUNS, RUNS, faces=(EMMA, NOAH)),
        family_photo("missed.jpg", RUNS, faces=(face_of("Emma", RIGHT),)),
        family_photo("all.jpg", RUNS, RUNS, keywords=("emma",)),
        family_photo("some.jpg", RUNS, RESTS, faces=(Face("Emma"),)),
        family_photo("behind.jpg", RUNS, faces=(Face("Emma"), face_of("Noah", LEFT))),
        family_photo("party.jpg", RUNS, keywords=("Emma's birthday",)),
        video("clip.mp4", ("running", 1, 3, 0.9), ("reading", 5, 7, 0.9), faces=(EMMA,)),
    )


def test_it_is_that_person_who_must_act(family):
    assert who("emma") == ["all", "behind", "both", "clip", "missed", "runs", "some", "watches"]
    assert who("Emma", "--action", "running") == ["all", "both", "clip", "runs"]
    assert who("Noah", "--action", "running") == ["behind", "both", "watches"]
    assert who("Emma", "--without", "running") == ["watches"]
    assert who("Emma", "--without", "smoking") == who("Emma")
    assert who("Emma", "--who", "Noah", "--action", "running") == ["both"]
    assert who("Emma,Noah", "--action", "reading") == ["clip", "runs"]
    assert who("Emma,Noah", "--action", "reading", "--action", "running") == ["clip"]


@pytest.mark.parametrize("flag", ["--action", "--without"])
def test_undecided_files_are_counted_and_can_be_listed(family, flag):
    result = tagger("query", "--who", "Emma", flag, "running")
    assert "In 3 other files it is unclear whether it is Emma" in result.stderr
    assert who("Emma", flag, "running", "--undecided") == ["behind", "missed", "some"]
    assert tagger("query", "--who", "Emma").stderr == ""
    assert "--undecided needs --who" in tagger("query", "--undecided").stderr


@pytest.mark.parametrize("line", ["Emma running", "Emma running or smoking"])
def test_a_typed_line_counts_its_undecided_files_too(family, line):
    assert "In 3 other files it is unclear" in tagger("query", line).stderr
    assert sorted(found(line, "--undecided")) == ["behind.jpg", "missed.jpg", "some.jpg"]


def test_low_thresholds_leave_nobody_out_in_silence():
    make_catalog(family_photo("a.jpg", {"running": 0.03}, RUNS, faces=(EMMA, NOAH)))
    assert who("Emma", "--action", "running", "--min-score", "0") == ["a"]
    assert who("Emma", "--without", "reading", "--min-score", "0.02") == ["a"]
    assert who("Emma", "--action", "running", "--min-score", "0.02", "--undecided") == ["a"]


def test_whom_the_papers_model_does_not_judge_is_undecided():
    entry = family_photo("a.jpg", RUNS, RESTS, faces=(EMMA, NOAH))
    make_catalog(entry, manifest=replace(MANIFEST, kind="paper"))
    assert who("Noah", "--without", "running") == []
    assert who("Noah", "--without", "running", "--undecided") == ["a"]


def test_names_are_found_by_their_words_and_slips_are_named():
    names = ["Emma Smith", "Emma Jones", "Noah", "Noah Smith", "O'Hara, Zoë %"]
    catalog = make_catalog(
        *(family_photo(f"{n}.jpg", RUNS, faces=(face_of(it, LEFT),)) for n, it in enumerate(names))
    )
    assert who("emma") == ["0", "1"]
    assert who("Noah") == ["2"]
    assert who("o'hara, zoe\u0308 %") == who("Zoë") == ["4"]
    said = tagger("query", "--who", "Emma", "--who", "Noah", "--who", "Smith,Naoh").stderr
    assert "Emma stands for Emma Jones or Emma Smith." in said
    assert "does not stand for Noah Smith" in said
    assert "Nobody in the catalog is named 'Naoh'. Did you mean Noah" in said
    assert tagger("forget", "/photos/0.jpg").exit_code == 0
    with catalog.read() as connection:
        assert known_names(connection) == sorted(names[1:])
        assert name_counts(connection) == dict.fromkeys(names[1:], 1)


def test_a_verdict_takes_a_name(family):
    assert tagger("confirm", "running", "/photos/watches.jpg", "--person", "emma").exit_code == 0
    assert tagger("reject", "running", "/photos/both.jpg", "--person", "Emma").exit_code == 0
    assert who("Emma", "--action", "running") == ["all", "clip", "runs", "watches"]
    assert "both" in who("Noah", "--action", "running")
    files = "/photos/some.jpg", "/photos/party.jpg", "/photos/runs.jpg"
    result = tagger("confirm", "smoking", *files, "--person", "Emma")
    assert "some.jpg: it is unclear which person is Emma" in result.stderr
    assert "party.jpg: nobody in it is named 'Emma'" in result.stderr
    assert (result.exit_code, found("--action", "smoking")) == (1, ["runs.jpg"])


def test_a_confirmed_file_says_who_only_if_it_shows_one_person(family):
    assert tagger("confirm", "smoking", "/photos/behind.jpg", "/photos/both.jpg").exit_code == 0
    assert who("Noah", "--action", "smoking") == ["behind"]
    assert who("Noah", "--action", "smoking", "--undecided") == ["both"]


def test_a_verdict_on_a_started_person_outlives_the_name_and_the_analysis():
    # Her guessed box lies mostly on her brother's, who must not get her verdict.
    brother, sister = Box(0.2, 0.1, 0.6, 0.95), Box(0.35, 0.45, 0.75, 1.0)
    faces = face_of("Noah", brother), face_of("Emma", sister)
    catalog = make_catalog(family_photo("a.jpg", RUNS, boxes=[brother], faces=faces))
    assert found("--people", "2") == ["a.jpg"]
    assert tagger("confirm", "reading", "/photos/a.jpg", "--person", "Emma").exit_code == 0
    assert people("a.jpg") == [("Noah", ["running"]), ("Emma", ["reading"])]
    assert who("Emma", "--action", "reading") == ["a"]

    with catalog.write() as connection:
        assert set_faces(connection, 1, "file", [])
    assert people("a.jpg") == [(None, ["running"]), (None, ["reading"])]
    make_catalog(family_photo("a.jpg", RESTS, RUNS, boxes=[sister, brother], faces=faces))
    assert people("a.jpg") == [("Emma", ["reading"]), ("Noah", ["running"])]


def test_a_copy_shares_the_people_and_not_the_names():
    catalog = make_catalog(
        family_photo("named.jpg", RUNS, faces=(EMMA, NOAH), content="x"),
        family_photo("bare.jpg", RUNS, content="x"),
    )
    assert people("named.jpg") == [("Emma", ["running"]), ("Noah", [])]
    assert people("bare.jpg") == [(None, ["running"]), (None, [])]
    assert who("Emma") == ["named"]
    assert tagger("forget", "--purge", "/photos/named.jpg").exit_code == 0
    catalog.close()
    assert b"Emma" not in catalog.path.read_bytes()


def test_sources_add_up_and_the_later_app_wins():
    catalog = make_catalog(family_photo("a.jpg", RUNS, READS, faces=(EMMA,), keywords=("Emma",)))

    def say(source, *faces):
        with catalog.write() as connection:
            return set_faces(connection, 1, source, faces)

    assert say("immich", EMMA._replace(name="Emma Smith"), NOAH)
    assert not say("immich", EMMA._replace(name="Emma Smith"), NOAH)
    assert people("a.jpg") == [("Emma Smith", ["running"]), ("Noah", ["reading"])]
    assert who("Emma", "--action", "running") == ["a"]
    say("immich")
    say("sidecar", EMMA._replace(name="Mia"))
    assert people("a.jpg") == [("Mia", ["running"]), (None, ["reading"])]
    assert who("Emma") == []
    say("immich", NOAH)
    make_catalog(family_photo("a.jpg", RUNS, READS, content="another picture"))
    assert json_records()[0]["names"] == []


def test_the_views_and_show_have_the_names(family):
    def rows(sql):
        with closing(sqlite3.connect(family.path)) as database:
            return database.execute(sql.format("path LIKE '%/runs.jpg'")).fetchall()

    assert rows("SELECT name FROM library_people WHERE {}") == [("Emma",), ("Noah",)]
    for view in ("library_person_tags", "library_person_scores"):
        said = rows(f"SELECT name, action FROM {view} WHERE {{}} ORDER BY name")
        assert said == [("Emma", "running"), ("Noah", "reading")]
    assert rows("SELECT name, person FROM library_names WHERE {}") == [("Emma", 1), ("Noah", 2)]
    assert "Person 2, Noah (right): reading" in tagger("show", "/photos/runs.jpg").stdout
    assert "Emma (right): known only by" in tagger("show", "/photos/missed.jpg").stdout
    assert "Also in it: Emma" in tagger("show", "/photos/some.jpg").stdout


def test_queries_agree_with_the_records():
    """Seeded. With implied and taught actions, verdicts, and every order."""
    rng, actions = random.Random(1), ["walking", "walking_dog", "running"]

    def doing():
        return {it: rng.choice([0, 0.3, 0.9]) for it in actions}

    entries = [family_photo(f"{n}.jpg", doing(), doing(), faces=(EMMA, NOAH)) for n in range(40)]
    catalog = make_catalog(*entries)
    add_taught(catalog, "hopping", {n: [rng.random(), rng.random()] for n in range(1, 41)})
    actions.append("hopping")
    for _ in range(25):
        said = rng.choice(actions), [rng.randrange(1, 41)], rng.random() < 0.5
        give_verdicts(catalog, *said, rng.choice(["Emma", "Noah"]))
    records = json_records()
    for name, action in [(name, action) for name in ("Emma", "Noah") for action in actions]:
        doers = sorted(
            Path(record["path"]).stem
            for record in records
            for person in record["people"]
            if person["name"] == name and action in [tag["action"] for tag in person["tags"]]
        )
        order = rng.choice(["score", "taken", "path", "quality"])
        assert 0 < len(doers) < 40
        assert who(name, "--action", action, "--sort", order, "--unique") == doers
        assert sorted(who(name, "--without", action, "--best") + doers) == who(name)


def test_words_about_an_action_are_about_the_person_who_matches_them(data):
    """Real embeddings, in one picture: a guitarist on the left and a climber on the right."""
    stems = "playing_guitar_*", "climbing_*"
    scenes = analyse_photos([min(data.glob(f"stanford40/**/{it}.webp")) for it in stems])
    seen = {
        "embedding": scenes[0].embedding,
        "person_embeddings": [scene.people[0].embedding for scene in scenes],
    }
    make_catalog(
        family_photo("plays.jpg", RESTS, RESTS, faces=(EMMA, NOAH), **seen),
        family_photo("either.jpg", RESTS, RESTS, keywords=("Emma",), **seen),
        family_photo("alone.jpg", RESTS, keywords=("Emma",), embedding=scenes[0].embedding),
    )
    words = "--text", "strumming a guitar"
    assert who("Emma", *words) == ["alone", "plays"]
    assert who("Noah", *words) == []
    assert who("Noah", "--who", "Emma", *words) == ["plays"]
    assert "In 1 other file it is unclear" in tagger("query", "--who", "Emma", *words).stderr
    assert who("Noah", "--text", "a guitar") == ["plays"], "a thing is nobody's"


def test_words_that_spell_a_tag_need_each_person_to_have_it(data):
    (scene,) = analyse_photos([min(data.glob("stanford40/**/playing_guitar_*.webp"))])
    seen = {"embedding": scene.embedding, "person_embeddings": [scene.people[0].embedding] * 2}
    plays = {"playing_guitar": 0.9}
    make_catalog(
        family_photo("duet.jpg", plays, plays, faces=(EMMA, NOAH), **seen),
        family_photo("solo.jpg", plays, RESTS, faces=(EMMA, NOAH), **seen),
    )
    assert found("Emma and Noah playing guitar") == ["duet.jpg"]
    assert found("Noah not playing guitar") == ["solo.jpg"]
    assert who("Emma", "--text", "playing guitar") == ["duet", "solo"]


def test_words_do_not_find_someone_who_was_rejected(data):
    (scene,) = analyse_photos([min(data.glob("stanford40/**/playing_guitar_*.webp"))])
    seen = {"embedding": scene.embedding, "person_embeddings": [scene.people[0].embedding] * 2}
    plays = {"playing_guitar": 0.9}
    make_catalog(family_photo("solo.jpg", plays, RESTS, faces=(EMMA, NOAH), **seen))
    tagger("reject", "playing_guitar", "/photos/solo.jpg", "--person", "Emma")
    assert found("Emma playing guitar") == found("Emma playing guitar", "--undecided") == []


def test_a_place_is_not_taken_for_its_namesake():
    make_catalog(
        family_photo("friend.jpg", RUNS, faces=(face_of("Florence", LEFT),)),
        family_photo("town.jpg", RUNS, faces=(EMMA,), latitude=43.77, longitude=11.25),
    )
    assert found("Emma in Florence") == ["town.jpg"]
    assert found("Florence") == ["friend.jpg"]
