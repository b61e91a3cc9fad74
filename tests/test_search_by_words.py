import json
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
from PIL import Image, ImageDraw

import tagger as api
from benchmarks.highlights import screenshot
from tagger.actions import manifest, phrases, vocabulary
from tagger.actions.fitted import fitted
from tagger.actions.model import load_model, load_trained_model
from tagger.actions.wording import wording
from tagger.catalog.query import text
from tagger.catalog.query.filters import Query
from tagger.catalog.query.search import matches
from tagger.training.cache import analyse_photos
from tagger.vision.prepare import prepare_text_network
from tagger.vision.text import TextEncoder, tokens
from tests.support.catalogs import analysed_catalog, make_catalog, photo, video
from tests.support.cli import found, json_records, tagger

REFERENCE = json.loads(Path(__file__).with_name("siglip_text_reference.json").read_text("utf-8"))
"""Tokens and an embedding from `transformers`."""


@pytest.fixture(scope="module")
def sports(data):
    names = ("skydiving", "lacrosse", "sumo_wrestling", "croquet")
    return {name: sorted(data.glob(f"extra/none/{name}_*"))[2:5] for name in names}


@pytest.fixture
def catalog(sports):
    return analysed_catalog([path for paths in sports.values() for path in paths])


def names(paths):
    return {path.name for path in paths}


@pytest.fixture(scope="module")
def pair(sports, data, tmp_path_factory):
    """Lacrosse on the left, and a guitarist on the right."""
    guitarist = min(data.glob("stanford40/**/playing_guitar_*.webp"))
    joined = Image.new("RGB", (600, 300))
    for left, path in ((0, sports["lacrosse"][0]), (300, guitarist)):
        joined.paste(Image.open(path).resize((300, 300)), (left, 0))
    joined.save(path := tmp_path_factory.mktemp("pair") / "pair.png")
    return path


def test_the_text_network_agrees_with_the_published_siglip():
    for caption, expected in REFERENCE["tokens"].items():
        assert tokens(caption)[0].tolist() == expected + [1] * (64 - len(expected))
    ours = TextEncoder(prepare_text_network()).embed(REFERENCE["caption"])
    assert ours @ REFERENCE["embedding"] > 0.99


def test_a_search_ends_where_the_matches_end(catalog, sports):
    assert set(found("--text", "sumo wrestling")) == names(sports["sumo_wrestling"])
    assert set(found("--text", "a parachute jump")) <= names(sports["skydiving"])
    assert tagger("query", "--text", "sumo wrestling", "--count").lines == ["3"]
    assert found("--text", "a penguin") == found("--text", "milking a cow") == []


def test_other_wordings_of_a_phrase_find_the_same(catalog, sports):
    for phrase in (
        "playing lacrosse",
        "Playing_Lacrosse!",
        "playing a game of lacrosse",
        "lacrosse",
    ):
        assert set(found("--text", phrase)) == names(sports["lacrosse"])


def test_a_thing_is_found_where_someone_acts_with_it(data):
    for thing, action in (("a guitar", "playing_guitar"), ("a horse", "riding_a_horse")):
        photos = sorted(data.glob(f"stanford40/**/{action}_*.webp"))[:10]
        analysed_catalog(photos)
        assert len(names(photos).intersection(found("--text", thing))) >= 9


def test_a_singular_a_plural_and_an_article_find_the_same(catalog):
    for wordings in (("horse", "Horses", "a horse"), ("child on a swing", "children on swings")):
        first, *others = (json_records("--text", it, "--min-score", 0) for it in wordings)
        assert all(it == first for it in others)


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("the beaches", "beach"),
        ("puppies and cookies", "puppy and cookie"),
        ("wolves with knives", "wolf with knife"),
        ("Christmas glasses", "christmas glasses"),
        ("two dogs", "two dogs"),
        ("tennis", "tennis"),
        ("the", "the"),
    ],
)
def test_only_a_true_plural_becomes_a_singular(typed, read):
    assert wording(typed) == read


def write_page(path, words):
    page = Image.new("RGB", (480, 640), "white")
    ImageDraw.Draw(page).text((30, 60), words, "black", font_size=48)
    page.save(path)
    return path


def test_a_page_that_only_mentions_a_thing_comes_after_photos_of_it(data, tmp_path):
    photos = sorted(data.glob("stanford40/**/riding_a_horse_*.webp"))[:10]
    texts = ["Invoice\n\nHorse riding\n2 lessons  80.00", "Is the horse ok?\n\nYes, see you"]
    pages = [write_page(tmp_path / f"page{number}.png", it) for number, it in enumerate(texts)]
    analysed_catalog([*photos, *pages])
    assert set(found("--text", "horse")) == names(photos)
    assert set(found("--text", "invoice", "--min-score", 0, "--limit", 1)) == {"page0.png"}
    assert "page1.png" in found("--text", "horse", "--min-score", 0.2)[len(photos) :]
    assert "page0.png" in found("--text", "horse riding invoice")


def test_no_thing_is_found_by_its_name_on_a_page(tmp_path):
    things = ("panda", "pizza", "lighthouse", "piano", "tent", "trampoline")
    analysed_catalog([write_page(tmp_path / f"{it}.png", f"Is the {it} ok?") for it in things])
    assert {it: found("--text", it) for it in things} == {it: [] for it in things}


def test_a_photo_that_was_sent_in_a_chat_is_found(data, tmp_path):
    photo = min(data.glob("stanford40/**/riding_a_horse_*.webp"))
    screenshot(Random(0), photo).save(tmp_path / "chat.png")
    analysed_catalog([tmp_path / "chat.png"])
    assert found("--text", "horse") == ["chat.png"]


def test_a_lower_score_reaches_further_in_the_same_order(catalog):
    matching, nearest = (
        found("--text", "skydiving"),
        found("--text", "skydiving", "--min-score", 0, "--limit", 7),
    )
    assert (len(matching), len(nearest), nearest[:3]) == (3, 7, matching)
    scores = [it["match"]["score"] for it in json_records("--text", "skydiving", "--min-score", 0)]
    assert scores == sorted(scores, reverse=True)
    assert scores[2] >= 0.5 > scores[3]
    assert found("--text", "skydiving", "--min-score", 1) == []


def test_a_search_combines_with_other_filters_and_orders(catalog, sports):
    by_path = [path.name for path in sports["skydiving"]]
    assert found("--text", "skydiving", "--sort", "path") == by_path
    assert found("--text", "skydiving", "--sort", "path", "--limit", 2) == by_path[:2]
    assert found("--text", "skydiving", "--kind", "video") == []
    first, *others = sports["lacrosse"]
    assert found("--text", "lacrosse", "--like", first, "--sort", "path") == [
        it.name for it in others
    ]
    assert names(it.path for it in api.query(catalog, text="skydiving")) == set(by_path)


def test_the_shortlist_loses_no_match_and_leaves_most_pictures_unread(catalog, monkeypatch):
    exact = list(matches(catalog, Query(phrases=("sumo wrestling",))))
    read, exact_odds = [], text._exact_odds
    monkeypatch.setattr(text, "ALWAYS_READ", 0)
    monkeypatch.setattr(text, "_exact_odds", lambda *it: read.extend(it[2]) or exact_odds(*it))
    assert [it.path for it in matches(catalog, Query(phrases=("sumo wrestling",)))] == [
        it.path for it in exact
    ]
    assert len(exact) == 3 <= len(read) < 6


def test_the_record_says_who_matches(pair):
    analysed_catalog([pair])
    for phrase, is_left in (("playing lacrosse", True), ("playing guitar", False)):
        [record] = json_records("--text", phrase, "--min-score", 0)
        x1, _, x2, _ = record["people"][record["match"]["person"]]["box"]
        assert ((x1 + x2) / 2 < 0.5) == is_left
    assert json_records("--text", "grass", "--min-score", 0)[0]["match"]["person"] is None


def test_the_record_of_a_video_says_when(sports):
    sky, lawn = (analyse_photos(sports[it])[0].embedding for it in ("skydiving", "croquet"))
    clip, frames = video("clip.mp4"), {0.0: lawn, 2.0: sky, 4.0: sky, 6.0: lawn, 8.0: sky}
    clip.analysis = replace(clip.analysis, frames=frames)
    make_catalog(clip, photo("no embedding.jpg"))
    [record] = json_records("--text", "skydiving")
    assert (record["match"]["time"], record["match"]["spans"]) == (2, [[2, 4], [8, 8]])
    assert "0:02 to 0:04, 0:08\n" in tagger("query", "skydiving", "--format", "table").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["?!"], "no words"),
        ([" "], "is empty"),
        (["a dog " * 50], "too long"),
        (["--action", "cycling"], "Did you mean riding_bike?"),
        (["--action", "jogging"], "Did you mean running?"),
        (["--action", "milking a cow"], "tagger query 'milking a cow'"),
    ],
)
def test_what_cannot_be_searched_for_is_explained(arguments, message):
    prepare_text_network()
    make_catalog(photo("a.jpg", embedding=bytes([1] * 768)))
    result = tagger("query", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_the_table_names_only_actions_that_it_has():
    actions = vocabulary.vocabulary()
    assert len(actions) >= 150
    for action in actions.values():
        assert {action.implies, *action.goes_with} <= {None, *actions}


def test_neither_a_scan_nor_a_repeated_search_runs_the_text_network(sports, monkeypatch):
    first = phrases.embed_phrase("a purple wheelbarrow")
    monkeypatch.delattr(phrases, "encode_phrase")
    needed = (phrases.plain_phrase(phrases.action_phrase(it)) for it in vocabulary.vocabulary())
    assert all(f"phrase.{it}" in fitted() for it in needed), "run words.embed_actions"
    assert phrases.embed_phrase("A purple  wheelbarrow").tolist() == first.tolist()


def test_an_action_without_photos_is_tagged_and_changes_no_trained_score(catalog, sports):
    assert set(found("--action", "playing_lacrosse")) == names(sports["lacrosse"])
    [scene] = analyse_photos(sports["lacrosse"][:1])
    trained = load_trained_model("default").score(scene)
    assert np.array_equal(load_model().score(scene)[:, : trained.shape[1]], trained)


def test_a_bystander_does_not_inherit_it(pair):
    [scene], model = analyse_photos([pair]), load_model()
    scores = model.score(scene)[:, model.manifest.actions.index("playing_lacrosse")]
    is_left = np.array([person.box.centre[0] < 0.5 for person in scene.people])
    assert scores[is_left].max() > 10 * scores[~is_left].max()


def test_a_new_line_in_the_table_is_a_new_action(sports, tmp_path, monkeypatch):
    before = manifest.read_manifest()
    table = tmp_path / "actions.tsv"
    table.write_bytes(
        vocabulary.ACTIONS_FILE.read_bytes() + b"sumo\twrestling\t\t\t\tsumo wrestling\t\n"
    )
    try:
        for module in (vocabulary, manifest):
            monkeypatch.setattr(module, "ACTIONS_FILE", table)
        vocabulary.vocabulary.cache_clear()
        assert manifest.read_manifest().version != before.version
        analysed_catalog([*sports["sumo_wrestling"], *sports["croquet"]])
        likely = set(found("--action", "sumo", "--min-score", "0.5"))
        assert set() < set(found("--action", "sumo")) <= likely == names(sports["sumo_wrestling"])
    finally:
        vocabulary.vocabulary.cache_clear()


def test_a_search_before_the_first_scan_prepares_no_network(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGGER_CACHE", str(tmp_path))
    assert "is empty" in tagger("query", "a red tent").stderr
    assert not list(tmp_path.glob("text-*"))
