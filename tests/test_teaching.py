import io
import json
import os
import shutil
from collections import Counter
from pathlib import Path
from unittest import mock

import pytest
from PIL import Image
from skimage import data as samples

from benchmarks.filming import film
from tagger.catalog.database import open_catalog
from tagger.catalog.storage.backup import back_up
from tagger.catalog.tags.index import store_taught_scores
from tagger.catalog.tags.verdicts import give_verdicts, restore_verdicts
from tagger.teaching import commands
from tagger.teaching.editing import remove_action, remove_examples, rename_action, undo_change
from tagger.teaching.relearning import learn_from_verdicts, upgrade_actions
from tests.support.catalogs import add_taught, analysed_catalog, make_catalog, photo
from tests.support.cli import found, json_records, tagger, write_settings
from tests.support.library import Running, jpeg, put, scan, sql

SPORTS = {"sumo_wrestling": 16, "olympic_wrestling": 8, "croquet": 5, "luge": 4, "lacrosse": 5}


def photos_of(data, sport):
    return sorted((data / "extra/none").glob(f"{sport}*"))


@pytest.fixture(scope="module")
def scanned(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    photos = [
        Path(shutil.copy(path, folder))
        for sport, count in SPORTS.items()
        for path in photos_of(data, sport)[:count]
    ]
    catalog = tmp_path_factory.mktemp("scanned") / "catalog.sqlite"
    with mock.patch.dict(os.environ, TAGGER_SETTINGS=str(folder / "none.toml")):
        analysed_catalog(photos, catalog)
    return folder, catalog


@pytest.fixture
def library(scanned):
    folder, catalog = scanned
    with open_catalog(catalog) as original:
        back_up(original.path, Path(os.environ["TAGGER_CATALOG"]))
    return folder


@pytest.fixture
def examples(library, tmp_path):
    """Copies of eight of the library's sumo photos."""
    (tmp_path / "examples").mkdir()
    for name in sumo_photos()[:8]:
        shutil.copy(library / name, tmp_path / "examples")
    return tmp_path / "examples"


def sumo_photos():
    return [name for name in found("--people", "1+", "--sort", "path") if name.startswith("sumo")]


def teach(*arguments):
    result = tagger("teach", *arguments)
    assert result.exit_code == 0, result.stderr
    return result.stderr


def scores(action):
    return {Path(it["path"]).name: it["scores"].get(action, 0) for it in json_records()}


def test_a_few_examples_tag_the_rest_of_the_library_without_reading_it(examples, library, tmp_path):
    library.rename(tmp_path / "away")
    try:
        assert "from the words 'Sumo Bout' and 8 examples" in teach("Sumo Bout", examples)
    finally:
        (tmp_path / "away").rename(library)
    records = json_records("--action", "sumo-bout")
    ceremonies = {f"sumo_wrestling_{number:02}.webp" for number in (8, 10, 14)}
    assert set(sumo_photos()) - set(found("--action", "sumo-bout")) <= ceremonies
    assert len(records) >= 13
    # They are near enough to be asked about, and no sport is but wrestling.
    asked = {name for name, it in scores("sumo_bout").items() if it >= 0.05}
    assert {it.name for it in library.glob("sumo*")} <= asked
    assert all("wrestling" in name for name in asked)
    for record in records:
        assert Path(record["path"]).name.startswith("sumo")
        assert {"action": "sumo_bout", "score": mock.ANY, "source": "taught"} in record["tags"]
        tags = [it["action"] for one in record["people"] for it in one["tags"]]
        assert "sumo_bout" in tags or not record["people"]


def test_teaching_changes_no_built_in_score_and_undo_leaves_no_trace(examples):
    before = json_records()
    teach("sumo", examples)
    for old, new in zip(before, json_records(), strict=True):
        assert old["scores"].items() <= new["scores"].items()
    teach("sumo", "--undo")
    assert json_records() == before
    assert tagger("query", "--action", "sumo").exit_code == 2


def test_verdicts_outlast_an_undo_and_count_again_when_it_is_taught_again(examples, library):
    before, odd = json_records(), next(library.glob("croquet*"))
    teach("sumo", examples)
    tagger("confirm", "sumo", odd)
    assert "verdicts on 1 file" in teach("sumo", "--undo")
    assert json_records() == before
    teach("sumo", examples)
    assert odd.name in found("--action", "sumo")


def test_each_change_is_undone_under_any_name_and_leaves_what_others_added(examples, library):
    def stored():
        return sql("SELECT action, identity, positive FROM taught_examples ORDER BY identity")

    photos, odd, undone = sorted(examples.iterdir()), next(library.glob("croquet*")), set()
    with open_catalog() as catalog:
        first = commands.teach(catalog, "sumo", photos[:3]).change
        give_verdicts(catalog, "sumo", [odd], False)
        withdrawal = give_verdicts(catalog, "sumo", [odd], None)
        second = commands.teach(catalog, "sumo", photos[2:4]).change
        renaming = rename_action(catalog, "sumo", "bout")
        assert restore_verdicts(catalog, withdrawal) == "bout"
        assert sql("SELECT action FROM verdicts") == [("bout",)]

        learn_from_verdicts(catalog, "bout")
        before = stored(), found("--action", "bout")
        fewer = remove_examples(catalog, "bout", [stored()[0][1]])
        assert stored() == before[0][1:]
        for change in (remove_action(catalog, "bout"), fewer):
            undo_change(catalog, change, undone)
        assert (stored(), found("--action", "bout")) == before

        undo_change(catalog, first, undone)
        undo_change(catalog, renaming, undone)
        assert [it[0] for it in stored()] == ["sumo", "sumo"]
        undo_change(catalog, second, undone)
    assert sql("SELECT name FROM taught_actions") == stored() == []


def test_verdicts_sharpen_it_for_photos_that_got_none(examples, library):
    teach("grappling", examples, "--text", "club night")
    olympic = sorted(library.glob("olympic*"))
    judged, others = olympic[:5], [path.name for path in olympic[5:]]

    def others_score():
        return sum(scores("grappling")[name] for name in others)

    at_first = others_score()
    tagger("confirm", "grappling", *judged)
    assert others_score() > at_first + 1
    tagger("reject", "grappling", *judged)
    assert others_score() <= at_first


@pytest.mark.parametrize("earlier, later", [("confirm", "reject"), ("reject", "confirm")])
def test_a_verdict_that_a_later_one_overturned_is_not_learnt_from(
    examples, library, earlier, later
):
    teach("sumo", examples)
    alone = library / next(it for it in found("--people", 1) if not it.startswith("sumo"))
    tagger(later, "sumo", alone, "--person", 1)
    from_the_later_alone = scores("sumo")
    tagger(later, "sumo", alone, "--undo")
    tagger(earlier, "sumo", alone)
    tagger(later, "sumo", alone, "--person", 1)
    assert scores("sumo") == from_the_later_alone


def test_an_action_stays_usable_when_every_example_is_rejected(examples, library):
    teach("sumo", examples)
    rejected = {path.name for path in examples.iterdir()}
    assert tagger("reject", "sumo", *(library / name for name in rejected)).exit_code == 0
    assert not rejected & set(found("--action", "sumo"))
    assert tagger("confirm", "sumo", library / min(rejected), "--person", 1).exit_code == 0
    assert min(rejected) in found("--action", "sumo")


def test_a_video_gets_the_tag_where_its_frames_show_the_action(examples, data, tmp_path):
    stills = [photos_of(data, "croquet")[0]] * 8 + [min(examples.iterdir())] * 4
    film(tmp_path / "clip.mp4", enumerate(Image.open(it).convert("RGB") for it in stills), rate=1)
    scan(tmp_path / "clip.mp4")
    teach("sumo", examples)
    (record,) = json_records("--kind", "video", "--action", "sumo")
    starts = [it["start"] for it in record["segments"] if it["action"] == "sumo"]
    assert min(starts) >= 6


def test_within_and_not_tell_kinds_of_one_action_apart(examples, library):
    sumo, olympic = sorted(library.glob("sumo*")), sorted(library.glob("olympic*"))
    teach("grappling", examples, *olympic[:6])
    teach("sumo", examples, "--within", "grappling", *(f"--not={path}" for path in olympic[:3]))
    tagged = found("--action", "sumo")
    assert len(tagged) > 10
    assert set(tagged) <= set(found("--action", "grappling")) & {path.name for path in sumo}

    tagger("reject", "grappling", library / tagged[-1])
    assert tagged[-1] not in found("--action", "sumo")
    assert "undo that first" in tagger("teach", "grappling", "--undo").stderr


def sports_of(action):
    return Counter(name.rpartition("_")[0] for name in found("--action", action))


def test_words_alone_make_a_tag_and_more_words_or_photos_change_it(library):
    assert "from the words 'Sumo Wrestling', and tagged" in teach("Sumo Wrestling")
    assert sports_of("sumo_wrestling").keys() == {"sumo_wrestling"}
    assert sports_of("sumo_wrestling")["sumo_wrestling"] > SPORTS["sumo_wrestling"] / 2

    teach("lawn", "--text", "playing lacrosse")
    assert sports_of("lawn").keys() == {"lacrosse"}
    teach("lawn", "--text", "playing croquet")
    assert sports_of("lawn").keys() == {"croquet"}
    croquet = sorted(library.glob("croquet*"))
    assert "and 1 example," in teach("lawn", croquet[0])
    assert "and 2 examples," in teach("lawn", *croquet[:2])
    assert sports_of("lawn").keys() == {"croquet"}
    assert sports_of("lawn")["croquet"] >= 4


def test_words_alone_tag_what_a_search_shows_even_with_nobody_in_it(library, tmp_path):
    Image.fromarray(samples.chelsea()).save(tmp_path / "cat.jpg")
    analysed_catalog([tmp_path / "cat.jpg"])
    for name, text in (("Tom", "a tabby cat"), ("bout", "sumo wrestlers"), ("mat", "wrestling")):
        teach(name, "--text", text)
        assert set(found("--action", name)) == set(found("--text", text)) != set()
    assert found("--action", "tom", "--people", 0) == ["cat.jpg"]
    assert sql("SELECT * FROM library_person_scores WHERE action = 'tom'") == []


def test_photos_under_a_built_in_name_sharpen_that_action_until_they_are_removed(examples):
    before = json_records()
    assert "Sharpened the built-in building_snowman" in teach("building a snowman", examples)
    records = json_records("--action", "building_snowman")
    assert len(records) >= 13 and sports_of("building_snowman").keys() == {"sumo_wrestling"}
    assert {tag["source"] for it in records for tag in it["tags"]} == {"model"}
    assert "keeps its name" in tagger("teach", "building_snowman", "--rename", "x").stderr
    assert "Removed your 8 examples" in teach("building_snowman", "--undo")
    assert json_records() == before
    assert sql("SELECT * FROM taught_actions") == []


@pytest.mark.parametrize("then", [("--rename", "horses"), ("--undo",)])
def test_verdicts_stay_with_their_action_where_an_earlier_version_let_it_take_a_name(then):
    with make_catalog(photo("baby.jpg"), photo("horse.jpg")) as catalog:
        tagger("confirm", "holding_baby", "/photos/baby.jpg")
        add_taught(catalog, "holding_baby", {})
    tagger("confirm", "holding_baby", "/photos/horse.jpg")
    said = teach("holding_baby", *then)
    if then == ("--undo",):
        assert "count again if you teach old_holding_baby" in said
        add_taught(catalog, "old_holding_baby", {})
    assert found("--action", "holding_baby") == ["baby.jpg"]
    assert found("--action", "horses" if then[1:] else "old_holding_baby") == ["horse.jpg"]


def test_a_rename_takes_neither_a_built_in_name_nor_a_removed_actions_verdicts():
    with make_catalog(photo("a.jpg")) as catalog:
        add_taught(catalog, "polo", {})
        tagger("confirm", "polo", "/photos/a.jpg")
        teach("polo", "--undo")
        add_taught(catalog, "mine", {})
        for name in ("holding_baby", "Building a Snowman"):
            assert "taken by a built-in" in tagger("teach", "mine", "--rename", name).stderr
        renaming = rename_action(catalog, "mine", "polo")
        assert found("--action", "polo") == []
        undo_change(catalog, renaming, set())
    assert sql("SELECT action FROM verdicts") == [("polo",)]


def test_a_name_that_says_nothing_and_the_clearest_photos_find_the_rest(library):
    clearest = found("--text", "sumo wrestlers in a bout")[:6]
    teach("club night", *(library / it for it in clearest))
    tagged = sports_of("club_night")
    assert tagged.pop("sumo_wrestling") >= 13
    assert tagged <= Counter(olympic_wrestling=2)


@pytest.mark.parametrize("version", ["", "1"], ids=["0.1.0", "the release after it"])
def test_an_upgrade_keeps_what_an_action_found_until_it_is_rejected(examples, library, version):
    teach("sumo", examples)
    odd = library / next(it for it in found("--people", 1) if it.startswith("croquet"))
    [(picture_id,)] = sql("SELECT picture_id FROM files WHERE path = ?", os.fsencode(odd))
    with open_catalog() as catalog, catalog.write() as connection:
        store_taught_scores(connection, "sumo", {picture_id: [0.9]})
    before = set(found("--action", "sumo"))
    sql("UPDATE taught_actions SET version = ?, classifier = x''", version)

    with open_catalog() as catalog:
        upgrade_actions(catalog, print, None)
    tagger("confirm", "sumo", library / sumo_photos()[-1])
    assert set(found("--action", "sumo")) >= before >= {odd.name}
    tagger("reject", "sumo", odd)
    assert odd.name not in found("--action", "sumo")


def test_rejections_alone_sharpen_an_action_of_words(library):
    teach("bout", "--text", "wrestling")
    olympic = sorted(library.glob("olympic*"))
    before = scores("bout")
    tagger("reject", "bout", *olympic[:4])
    after = scores("bout")
    assert sum(before[it.name] - after[it.name] for it in olympic[4:]) > 1


def test_the_setting_of_one_example_is_not_taken_for_the_action(library):
    [odd, *others] = sorted(library.glob("croquet*"))
    teach("sumo", "--text", "sumo wrestling", *sorted(library.glob("sumo*"))[:4], odd)
    assert {it.name for it in others}.isdisjoint(found("--action", "sumo"))
    assert sports_of("sumo")["sumo_wrestling"] >= 12


def test_a_lone_example_that_the_words_miss_takes_none_of_their_tags_away(library):
    teach("bout", "--text", "sumo wrestling")
    before, odd = set(found("--action", "bout")), min(library.glob("croquet*"))
    assert len(before) > SPORTS["sumo_wrestling"] / 2
    teach("bout", odd)
    assert set(found("--action", "bout")) >= before | {odd.name}


def test_a_baby_at_the_zoo_does_not_make_giraffes_babies(data, tmp_path):
    lines = (data / "everyday/labels.jsonl").read_text().splitlines()
    about = {data / "everyday" / it["photo"]: it["about"] or "" for it in map(json.loads, lines)}
    at_the_zoo = next(it for it in about if "baby watching giraffes" in about[it])
    giraffes = [it for it in about if "giraffe" in about[it] and it != at_the_zoo]
    babies = [data / f"everyday/{number}.webp" for number in (87144, 463618, 482319, 546475)]
    analysed_catalog([*giraffes, *babies, at_the_zoo], Path(os.environ["TAGGER_CATALOG"]))

    teach("cuddles", "--text", "holding a baby", *babies, at_the_zoo)

    levels = scores("cuddles")
    assert len(giraffes) == 9 and max(levels[it.name] for it in giraffes) < 0.5
    assert min(levels[it.name] for it in babies) > 0.5


def test_the_one_who_does_it_gets_the_tag(data, tmp_path):
    pair = Image.new("RGB", (448, 224))
    pair.paste(Image.open(io.BytesIO(jpeg())).resize((224, 224)))
    pair.paste(Image.open(photos_of(data, "sumo")[0]), (224, 0))
    pair.save(tmp_path / "pair.jpg")
    analysed_catalog([tmp_path / "pair.jpg"])
    for name, is_left in (("wearing an astronaut's suit", True), ("sumo wrestling", False)):
        teach(name, tmp_path / "pair.jpg")
        [record] = json_records("--action", name)
        action = name.replace(" ", "_")
        tagged = [it for it in record["people"] if it["scores"][action] > 0.5]
        assert {it["box"][0] < 0.4 for it in tagged} == {is_left}


def test_a_renamed_action_keeps_its_tags_verdicts_examples_and_kinds(examples, library):
    teach("bout", examples)
    teach("ritual", min(examples.iterdir()), "--within", "bout")
    tagger("confirm", "bout", odd := next(library.glob("luge*")))
    before = json.dumps(json_records())

    assert "Renamed bout to match" in teach("bout", "--rename", "Match")

    assert json_records() == json.loads(before.replace('"bout"', '"match"'))
    assert "undo that first" in tagger("teach", "match", "--undo").stderr
    assert "taken by an action" in tagger("teach", "match", "--rename", "ritual").stderr
    assert "the words 'bout' and 9 examples" in teach("match", odd)
    assert tagger("query", "--action", "bout").exit_code == 2


def test_the_settings_can_switch_a_taught_action_off(examples):
    teach("sumo", examples)
    write_settings("[actions.sumo]\nenabled = false\n")
    assert found("--action", "sumo") == []


def test_a_running_watcher_tags_arrivals_with_what_was_taught_since(examples, data, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    put(inbox / "first.jpg")
    watcher = Running(tmp_path / "log", ["watch", inbox, "--workers", "1"])
    try:
        watcher.until(lambda: found("--in", inbox))
        teach("sumo", examples)
        shutil.rmtree(examples)
        for path in photos_of(data, "sumo")[16:] + photos_of(data, "croquet")[-1:]:
            shutil.copy(path, inbox)
        watcher.until(lambda: len(found("--in", inbox)) == 6)
    finally:
        watcher.stop()
    tagged = found("--in", inbox, "--action", "sumo")
    assert len(tagged) >= 3
    assert all(name.startswith("sumo") for name in tagged)


def test_an_action_can_be_taught_before_the_first_scan(data, tmp_path):
    sumo = photos_of(data, "sumo")
    teach("sumo", *sumo[:10])
    for path in sumo[10:] + photos_of(data, "croquet")[:3]:
        shutil.copy(path, tmp_path)
    scan(tmp_path)
    assert sorted(found("--action", "sumo")) == [path.name for path in sumo[10:]]


def test_an_action_outlives_its_example_files_and_a_new_version_of_vision(library, data, tmp_path):
    gone = [shutil.copy(path, tmp_path) for path in photos_of(data, "lacrosse")[10:18]]
    teach("lacrosse", *gone)
    for path in gone:
        Path(path).unlink()
    before = set(found("--action", "lacrosse"))
    sql("UPDATE taught_actions SET version = 'earlier', classifier = x''")
    sql("UPDATE taught_examples SET embedding = x'', people = x''")
    sql("DELETE FROM scores WHERE action = 'lacrosse'")

    put(tmp_path / "new" / "a.jpg")
    scan(tmp_path / "new")
    assert len(before & set(found("--action", "lacrosse"))) >= 3


def test_copies_of_a_photo_do_not_hide_each_other(examples, library, tmp_path):
    teach("sumo", examples)
    alone = set(found("--action", "sumo"))
    teach("sumo", "--undo")
    for path in sorted(library.glob("sumo*"))[8:]:
        Image.open(path).save(tmp_path / f"{path.stem}.jpg", quality=95)
    scan(*tmp_path.glob("*.jpg"))
    teach("sumo", examples)
    assert len(alone - set(found("--action", "sumo"))) <= 1


def test_useless_examples_are_named_and_the_rest_are_learnt_from(examples):
    Image.new("RGB", (300, 200), "skyblue").save(examples / "sky.jpg")
    (examples / "broken.jpg").write_bytes(b"not a photo")
    put(examples / "._hidden.jpg", b"resource fork")
    said = teach("sumo", examples)
    assert "sky.jpg: there is nobody" in said
    assert "broken.jpg" in said
    assert "hidden" not in said
    assert "and 8 examples" in said


def test_examples_with_nothing_in_common_are_refused(data):
    labels = map(json.loads, (data / "everyday/labels.jsonl").read_text().splitlines())
    photos = [it["photo"] for it in labels if it["split"] == "train" and it["poses"]][:15]
    result = tagger("teach", "anything", *(data / "everyday" / name for name in photos))
    assert (result.exit_code, "too little in common" in result.stderr) == (2, True)


def test_copies_count_once_and_useless_photos_alone_are_refused(tmp_path):
    put(tmp_path / "broken.jpg", b"not a photo")
    result = tagger("teach", "flying", tmp_path)
    assert (result.exit_code, "broken.jpg" in result.stderr) == (2, True)
    for number in range(4):
        put(tmp_path / f"{number}.jpg", number % 2)
    assert "and 2 examples" in teach("flying", tmp_path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Riding a Horse", ".", "--text", "a horse"], "taken by a built-in action"),
        (["holding_baby", "--text", "a horse"], "holding_baby is taken by a built-in action"),
        (["building a snowman"], "building_snowman is taken by a built-in action"),
        (["a,b", "."], "will not do as a name"),
        (["../up", "."], "will not do as a name"),
        (["", "."], "will not do as a name"),
        (["polo", "nowhere"], "nowhere: there is no such file"),
        (["polo", ".", "--within", "ridng_horse"], "Did you mean riding_horse"),
        (["polo", "--text", " "], "text is empty"),
        (["running", "--rename", "jog"], "was not taught"),
        (["running", "--undo"], "was not taught"),
        (["polo", ".", "--undo"], "only the action's name"),
    ],
)
def test_wrong_usage_gets_its_cause(arguments, cause):
    result = tagger("teach", *arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr


def test_a_taught_name_is_not_overwritten_nor_a_photo_used_both_ways(examples):
    assert "both an example and" in tagger("teach", "sumo", examples, "--not", examples).stderr
    teach("sumo", examples)
    assert "taught already" in tagger("teach", "SUMO").stderr
