"""`--highlights`."""

import json
import random
from datetime import datetime, timedelta

import pytest

from benchmarks.highlights import document, screenshot
from tagger.actions.matcher import matcher
from tagger.faces.face import Face
from tagger.vision.embeddings import quantised
from tests.support.catalogs import analysed_catalog, frame, make_catalog, photo
from tests.support.cli import found, tagger
from tests.support.exports import listed, scanned
from tests.support.sidecars import export


def shot(name, day, minute, quality=0.5, **more):
    """It has no embedding, so only what is given here counts."""
    taken = datetime(2024, 7, 1) + timedelta(day, minutes=minute)
    return photo(f"{name}.jpg", quality=quality, taken=taken, **more)


def test_stars_come_first_and_rejected_files_never():
    many = (shot(n, n, n, running=0.9) for n in range(10))
    make_catalog(*many, shot("loved", 0, 20, 0.1, rating=5), shot("liked", 0, 21, 0.1, rating=2))
    make_catalog(shot("rejected", 30, 22, running=0.9, rating=-1))
    assert found("--highlights", "1") == ["loved.jpg"]
    assert set(found("--highlights", "2")) == {"loved.jpg", "liked.jpg"}
    assert len(chosen := found("--highlights", "50")) == 12
    assert "rejected.jpg" not in chosen


def test_the_choice_is_spread_over_days_and_actions():
    make_catalog(*(shot(n, 0, n, running=0.9) for n in range(700)))
    make_catalog(*(shot(f"day {n}", n * 40, 800 + n, 0.45, running=0.9) for n in (1, 2)))
    make_catalog(shot("skiing", 0, 900, 0.45, skiing=0.9))
    assert {"day 1.jpg", "day 2.jpg", "skiing.jpg"} < set(found("--highlights", "12"))


def test_a_burst_or_a_look_alike_gives_one_shot_the_best():
    alike = {"running": 0.9, "embedding": quantised(matcher().centre + matcher().reference[0] / 9)}
    burst = (frame(f"{n}.jpg", n / 4, 0.1 + n / 10, **alike) for n in range(4))
    make_catalog(*burst, frame("again.jpg", 600, 0.1, **alike), shot("other", 0, 1))
    make_catalog(shot("Screenshot_20240701", 0, 2, running=0.9))
    assert set(found("--highlights", "5")) == {"3.jpg", "other.jpg"}
    assert "rated rejected: 5 files" in tagger("query", "--highlights", "5").stderr


def test_the_same_library_gives_the_same_choice_in_whatever_order_it_was_scanned(tmp_path):
    choices = []
    for seed in range(3):
        entries = [photo(f"{n}.jpg", running=0.9) for n in range(30)]
        random.Random(seed).shuffle(entries)
        make_catalog(*entries, path=(path := tmp_path / f"{seed}.sqlite"))
        choices.append(
            tagger("--catalog", path, "query", "--highlights", "5", "--sort", "path").lines
        )
    assert len(choices[0]) == 5
    assert choices[0] == choices[1] == choices[2]


def test_it_chooses_among_the_matches_of_queries_and_exports(tmp_path):
    entries = (shot(n, n, n, **{"skiing" if n < 4 else "running": 0.9}) for n in range(8))
    scanned(tmp_path / "photos", *entries)
    chosen = found("--highlights", "3", "--action", "skiing", "--sort", "path")
    assert len(chosen) == 3
    assert set(chosen) < {f"{n}.jpg" for n in range(4)}
    assert (
        found("--highlights", "3", "--action", "skiing", "--sort", "path", "--limit", "2")
        == chosen[:2]
    )
    assert tagger("query", "--highlights", "3", "--count").lines == ["3"]
    assert not found("--highlights", "3", "--action", "cooking")
    export("links", tmp_path / "out", "--flat", "--copy", "--highlights", "3", "--action", "skiing")
    assert listed(tmp_path / "out") == chosen


@pytest.mark.parametrize("number", ["0", "2.5", "many"])
def test_a_bad_number_is_refused(number):
    assert "--highlights must be" in tagger("query", "--highlights", number).stderr


def test_people_who_act_come_before_things_and_paperwork_never(tmp_path, data):
    actions = "riding_a_horse", "jumping", "playing_guitar", "climbing"
    people = [min((data / "stanford40").rglob(f"{it}_*.[aw]*")) for it in actions]
    lines = map(json.loads, (data / "everyday" / "labels.jsonl").read_text("utf-8").splitlines())
    dull = (it for it in lines if it["split"] == "train" and it["people"] == [])
    things = [data / "everyday" / it["photo"] for it in dull if "hydrant" in str(it["objects"])][:2]
    assert things
    chance = random.Random(9)
    document(chance).save(tmp_path / "document.jpg")
    screenshot(chance).save(tmp_path / "screenshot.jpg")
    analysed_catalog([*people, *things, *tmp_path.glob("*.jpg")])
    assert set(found("--highlights", "4")) == {it.name for it in people}
    assert set(found("--highlights", "20")) == {it.name for it in people + things}


def test_someone_who_is_seldom_in_the_picture_gets_a_place():
    many = (shot(n, 0, n, running=0.9, faces=(Face("Emma"),)) for n in range(20))
    make_catalog(*many, shot("noah", 0, 30, 0.4, running=0.9, faces=(Face("Noah"),)))
    assert "noah.jpg" in found("--highlights", "4")
