from dataclasses import replace
from pathlib import Path

from sqlalchemy import delete

from tagger.catalog.pictures.store import delete_unused_pictures
from tagger.catalog.storage.tables import files, taught_actions
from tagger.catalog.tags.verdicts import give_verdicts, judged_scenes, restore_verdicts
from tagger.geometry import Box
from tests.support.catalogs import MANIFEST, add_taught, make_catalog, photo, video
from tests.support.cli import found, json_records, tagger, write_settings

A = "/photos/a.jpg"
LEFT, RIGHT = Box(0.1, 0.1, 0.4, 0.9), Box(0.6, 0.1, 0.9, 0.9)


def actions(record_or_person):
    return {tag["action"]: tag["source"] for tag in record_or_person["tags"]}


def test_a_rejected_tag_stays_away_at_any_threshold_until_undone():
    make_catalog(photo("a.jpg", smoking=1.0))
    assert tagger("reject", "Smoking", A).exit_code == 0
    assert found("--action", "smoking") == found("--action", "smoking", "--min-score", 0) == []
    [record] = json_records("--without", "smoking")
    assert actions(record) == actions(record["people"][0]) == {}
    assert record["scores"]["smoking"] == 1
    tagger("reject", "smoking", A, "--undo")
    assert found("--action", "smoking") == ["a.jpg"]


def test_a_confirmed_tag_comes_first_and_needs_no_person_or_model():
    make_catalog(photo("a.jpg"), photo("sure.jpg", running=1.0))
    tagger("confirm", "running", A)
    assert found("--action", "running") == ["a.jpg", "sure.jpg"]
    write_settings("actions.running.enabled = false")
    [record] = json_records("--action", "running")
    assert record["tags"] == [{"action": "running", "score": 1, "source": "user"}]


def test_the_later_verdict_holds():
    make_catalog(photo("a.jpg", people=[{}, {}]))
    for verdict, expected in [
        (["confirm"], ["a.jpg"]),
        (["reject"], []),
        (["confirm", "--person", 2], ["a.jpg"]),
        (["reject", "--person", 2], []),
        (["confirm", "--person", 1], ["a.jpg"]),
        (["reject"], []),
    ]:
        tagger(*verdict, "running", A)
        assert found("--action", "running") == expected, verdict


def test_rejecting_everyone_in_a_confirmed_file_untags_it():
    make_catalog(photo("a.jpg", people=[{}, {}]))
    for verdict, expected in [
        (["confirm"], ["a.jpg"]),
        (["reject", "--person", 1], ["a.jpg"]),
        (["reject", "--person", 2], []),
        (["reject", "--person", 2, "--undo"], ["a.jpg"]),
        (["reject", "--person", 2], []),
        (["confirm"], ["a.jpg"]),
    ]:
        tagger(*verdict, "running", A)
        assert found("--action", "running") == expected, verdict


def test_verdicts_follow_implied_actions():
    make_catalog(photo("a.jpg"), photo("b.jpg", playing_guitar=0.9))
    tagger("confirm", "playing_violin", A)
    tagger("reject", "playing_instrument", "/photos/b.jpg")
    a, b = json_records("--sort", "path")
    assert actions(a) == {"playing_violin": "user", "playing_instrument": "user"}
    assert actions(b) == {}
    assert found("--action", "playing_guitar,playing_instrument") == ["a.jpg"]


def test_rejecting_one_person_leaves_the_others_their_tag():
    make_catalog(photo("a.jpg", people=[{"riding_horse": 0.9}, {"riding_horse": 0.7}]))
    tagger("reject", "riding_horse", A, "--person", 1)
    [record] = json_records("--action", "riding_horse")
    assert record["tags"][0]["score"] == 0.7
    assert [len(person["tags"]) for person in record["people"]] == [0, 1]
    tagger("reject", "riding_horse", A, "--person", 2)
    assert found("--action", "riding_horse") == []
    tagger("reject", "riding_horse", A, "--person", 1, "--undo")
    assert json_records("--action", "riding_horse")[0]["tags"][0]["score"] == 0.9


def test_a_verdict_finds_its_person_again_under_a_new_model():
    make_catalog(photo("a.jpg", people=[{"smoking": 0.9}, {}], boxes=[LEFT, RIGHT]))
    tagger("reject", "smoking", A, "--person", 1)
    tagger("confirm", "waving", A, "--person", 2)
    newer = replace(MANIFEST, version="2")
    swapped = photo(
        "a.jpg", people=[{}, {"smoking": 1.0}], boxes=[RIGHT.grown(1.1), LEFT.grown(0.9)]
    )
    make_catalog(swapped, manifest=newer)
    [record] = json_records()
    assert [actions(it) for it in (record, *record["people"])] == [{"waving": "user"}] * 2 + [{}]
    make_catalog(photo("a.jpg"), manifest=newer)
    assert found("--action", "waving") == ["a.jpg"]


def test_a_verdict_follows_a_box_that_grew_but_never_passes_to_a_neighbour():
    upper_body, embraced = LEFT._replace(y2=0.35), Box(0.15, 0.1, 0.45, 0.9)
    make_catalog(photo("a.jpg", people=[{"smoking": 0.9}], boxes=[upper_body]))
    tagger("reject", "smoking", A, "--person", 1)
    make_catalog(photo("a.jpg", people=[{}, {}], boxes=[LEFT, embraced]))
    tagger("confirm", "waving", A, "--person", 1)
    tagger("reject", "waving", A, "--person", 2)
    make_catalog(photo("a.jpg", people=[{"smoking": 0.9}], boxes=[LEFT]))
    [record] = json_records()
    assert actions(record) == actions(record["people"][0]) == {"waving": "user"}


def test_a_verdict_covers_copies_and_the_whole_shot_even_what_arrives_later():
    def shot(name, content=None):
        return photo(name, smoking=0.9, content=content)

    make_catalog(shot("a.jpg"), shot("album/x.jpg", "a.jpg"), shot("a.CR2"), shot("b.jpg"))
    tagger("reject", "smoking", "/photos/album/x.jpg")
    make_catalog(video("a.MOV", ("smoking", 0, 2, 0.9), duration=2))
    assert found("--action", "smoking") == ["b.jpg"]
    tagger("reject", "smoking", "/photos/a.CR2", "--undo")
    assert len(found("--action", "smoking")) == 5


def test_an_edited_picture_does_not_inherit_verdicts_by_its_path():
    make_catalog(photo("a.jpg"))
    tagger("confirm", "running", A)
    make_catalog(photo("a.jpg", content="another picture"))
    assert found("--action", "running") == []


def test_verdicts_outlive_their_files_unless_purged():
    def forget(purge):
        with make_catalog() as catalog, catalog.write() as connection:
            connection.execute(delete(files))
            delete_unused_pictures(connection, [1], purge)
        make_catalog(photo("moved.jpg", content="a.jpg"))
        return found("--action", "running")

    make_catalog(photo("a.jpg"))
    tagger("confirm", "running", A)
    assert forget(purge=False) == ["moved.jpg"]
    assert forget(purge=True) == []


def test_rejecting_a_person_in_a_video_drops_only_their_segment():
    make_catalog(video("a.mov", ("running", 0, 4, 0.9), ("running", 20, 30, 0.7)))
    tagger("reject", "running", "/photos/a.mov", "--person", 1)
    [record] = json_records("--action", "running")
    assert [(it["start"], it["score"]) for it in record["segments"]] == [(20, 0.7)]
    tagger("reject", "running", "/photos/a.mov")
    assert json_records()[0]["segments"] == []


def test_a_file_that_cannot_be_judged_is_named_and_the_rest_go_on(tmp_path):
    make_catalog(photo("a.jpg", people=[{}]), photo("b.jpg"))
    (tmp_path / "new.jpg").touch()
    result = tagger("confirm", "running", tmp_path / "new.jpg", "/photos/b.jpg", A, "--person", 1)
    assert result.exit_code == 1
    assert "new.jpg: this is not in the catalog" in result.stderr
    assert "b.jpg: there is no such person: it shows nobody" in result.stderr
    assert found("--action", "running") == ["a.jpg"]
    assert tagger("confirm", "runing", A).exit_code == 2


def test_undo_on_the_page_restores_the_earlier_verdicts_exactly():
    with make_catalog(photo("a.jpg", people=[{}, {}]), photo("b.jpg", running=0.9)) as catalog:
        give_verdicts(catalog, "running", [Path(A)], True, person=1)
        before = json_records()
        earlier = give_verdicts(catalog, "running", [1, 2], False)
        assert found("--action", "running") == []
        restore_verdicts(catalog, earlier)
    assert json_records() == before


def test_undo_on_the_page_keeps_verdicts_given_since_and_reaches_late_partners():
    with make_catalog(photo("a.jpg", people=[{}]), photo("b.jpg")) as catalog:
        earlier = give_verdicts(catalog, "running", [1, 2, 2], True)
        tagger("confirm", "running", A, "--person", 1)
        make_catalog(photo("b.CR2"))
        assert len(found("--action", "running")) == 3
        restore_verdicts(catalog, earlier)
    assert found("--action", "running") == ["a.jpg"]


def test_training_reads_verdicts_with_their_scenes():
    catalog = make_catalog(photo("a.jpg", people=[{}, {}], boxes=[LEFT, RIGHT]))
    tagger("confirm", "running", A, "--person", 2)
    tagger("reject", "smoking", A)
    with catalog, catalog.read() as connection:
        judged = list(judged_scenes(connection))
    said = [(it.path, it.action, it.confirmed, it.person, len(it.scene.people)) for it in judged]
    assert said == [(A, "running", True, 1, 2), (A, "smoking", False, None, 2)]


def test_verdicts_on_an_untaught_action_lie_dormant():
    with make_catalog(photo("a.jpg")) as catalog:
        add_taught(catalog, "curling", {})
        give_verdicts(catalog, "curling", [1], True)
        with catalog.write() as connection:
            connection.execute(delete(taught_actions))
        assert json_records()[0]["tags"] == []
        add_taught(catalog, "curling", {})
    assert found("--action", "curling") == ["a.jpg"]


def test_an_undo_does_not_revive_what_was_withdrawn_since():
    catalog, path = make_catalog(photo("a.jpg", running=0.1)), Path("/photos/a.jpg")
    give_verdicts(catalog, "running", [path], True)
    rejection = give_verdicts(catalog, "running", [path], False)
    give_verdicts(catalog, "running", [path], None)
    restore_verdicts(catalog, rejection)
    assert found("--action", "running") == []
