"""From a catalog that version 0.1.0 wrote to this version's networks."""

import json
import shutil
import threading
from pathlib import Path

import pytest
from PIL import Image, ImageOps

import tagger as api
from tagger.library.options import ScanOptions
from tagger.library.reports import Finished
from tagger.library.scan import scan as scan_paths
from tests.support.cli import found, json_records, tagger
from tests.support.library import put, scan, sql, status
from tests.support.released import RELEASED, restore_released


@pytest.fixture
def library(tmp_path):
    restore_released(tmp_path / "library")
    return tmp_path / "library"


def by_name(*filters):
    return {Path(it["path"]).name: it for it in json_records(*filters)}


def tags(record_or_person):
    return {tag["action"]: tag["source"] for tag in record_or_person["tags"]}


def test_queries_are_answered_as_the_release_answered_them(library):
    answers = json.loads((RELEASED / "answers.json").read_text())
    records = by_name()
    for name, earlier in answers["records"].items():
        for segment in records[name]["segments"]:
            del segment["time"]  # a new field
        for person in records[name]["people"]:
            assert person.pop("name") is None  # likewise
        assert {key: records[name][key] for key in earlier} == earlier
    for name, ranking in answers["like"].items():
        assert found("--like", library / name) == ranking


def test_an_embedding_that_the_release_took_is_kept(library):
    def embeddings():
        with api.open_catalog() as catalog:
            return {it.path.name: it.embedding for it in api.query(catalog, embeddings=True)}

    before = {name: it for name, it in embeddings().items() if it is not None}
    assert "cameraman.jpg" in before
    assert "cat.jpg" not in before
    scan(library)
    after = embeddings()
    assert after["cameraman.jpg"] @ before["cameraman.jpg"] > 0.98
    assert after["cat.jpg"] @ after["cameraman.jpg"] < 0.7


def test_what_the_user_made_outlasts_the_new_analysis(library):
    Image.open(library / "astronaut.jpg").transpose(Image.FLIP_LEFT_RIGHT).save(library / "new.jpg")
    verdicts = sql("SELECT * FROM verdicts")

    scan(library)

    records = by_name()
    assert (status()["outdated"], sql("SELECT * FROM verdicts")) == (0, verdicts)
    assert {"astronaut.jpg", "new.jpg"} <= set(found("--action", "space_flight"))
    assert {"cameraman.jpg", "cat.jpg"}.isdisjoint(found("--action", "space_flight"))
    assert tags(records["cat.jpg"]) == {"smoking": "user"}
    left, right = sorted(records["pair.jpg"]["people"][:2], key=lambda it: it["box"])
    guitarist = json.loads((RELEASED / "answers.json").read_text())["records"]["pair.jpg"]
    first, second = (left, right) if guitarist["people"][0]["box"][0] < 0.3 else (right, left)
    assert tags(first)["playing_guitar"] == "user"
    assert {"playing_guitar", "photographing"}.isdisjoint(tags(second))
    assert tagger("export", "xmp").exit_code == 0
    assert "Tripod" in (library / "cameraman.jpg.xmp").read_text()


def test_new_files_go_first_and_an_interrupted_upgrade_goes_on(library):
    put(library / "new.jpg", 1)
    stop, finished = threading.Event(), []

    def report(news):
        if isinstance(news, Finished) and news.outcome == "analysed":
            finished.append(Path(news.path).name)
            stop.set()

    scan_paths([library], ScanOptions(workers=1), report, stop)
    assert "new.jpg" in finished
    assert "astronaut.jpg" in found("--action", "space_flight")
    scan(library)
    assert status()["outdated"] == 0
    assert "astronaut.jpg" in found("--action", "space_flight")


def test_photos_on_an_absent_drive_keep_their_tags_and_are_found_by_likeness(library, tmp_path):
    before = by_name()
    library.rename(tmp_path / "unplugged")
    (tmp_path / "inbox").mkdir()
    with Image.open(tmp_path / "unplugged/astronaut.jpg") as astronaut:
        ImageOps.mirror(astronaut).save(tmp_path / "inbox/new.jpg")

    scan(tmp_path / "inbox")
    tagger("scan")
    tagger("confirm", "space_flight", tmp_path / "inbox/new.jpg")

    assert by_name("--in", library) == before
    ranking = found("--like", tmp_path / "inbox/new.jpg")
    assert ranking.index("astronaut.jpg") < ranking.index("cameraman.jpg")


def test_a_file_from_elsewhere_finds_its_like_before_any_scan(library, tmp_path):
    for name, other in (("astronaut.jpg", "cameraman.jpg"), ("cameraman.jpg", "astronaut.jpg")):
        ranking = found("--like", shutil.copy(library / name, tmp_path))
        assert ranking.index(name) < ranking.index(other)


def test_a_taught_action_keeps_a_name_that_is_now_built_in(library):
    for table, column in (
        ("taught_actions", "name"),
        *((it, "action") for it in ("taught_examples", "taught_scores", "scores")),
    ):
        sql(f"UPDATE {table} SET {column} = 'laughing' WHERE {column} = 'space_flight'")
    scan(library)
    assert tags(by_name()["astronaut.jpg"])["laughing"] == "taught"
    assert tagger("teach", "laughing", "--rename", "space flight").exit_code == 0
    assert tags(by_name()["astronaut.jpg"])["space_flight"] == "taught"
    assert tags(by_name()["astronaut.jpg"]).get("laughing") != "taught"
