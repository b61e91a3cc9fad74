import os
import re
import unicodedata
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import PurePath

import numpy as np
import pytest

from tagger import api
from tagger.base.errors import UsageError
from tagger.catalog.database import open_catalog
from tagger.catalog.files.metadata import store_sidecar_metadata
from tagger.catalog.query import similar
from tagger.catalog.query.filters import FILTERS, parse_address, parse_query
from tagger.catalog.query.predicates import Ranking
from tagger.media.metadata import SidecarMetadata
from tests.support.catalogs import MANIFEST, add_taught, make_catalog, photo, video
from tests.support.cli import found, json_records, tagger, write_settings


@pytest.fixture(scope="module")
def library_file(tmp_path_factory):
    berlin, fiji = {"latitude": 52.52, "longitude": 13.4}, {"latitude": -17, "longitude": 179.99}
    return make_catalog(
        photo("2023/rider.jpg", riding_horse=0.9, objects=["horse"], taken="2023-12-31T23:59:59"),
        photo("2024/pool.jpg", swimming=0.8, keywords=["Emma Müller"], taken="2024-01-01", **fiji),
        photo(
            "2024/lake.jpg", swimming=0.7, keywords=["Gemma"], rating=5, taken="2024-07-14T18:30"
        ),
        photo("2024 b/band.jpg", people=[{"playing_guitar": 0.95}, {"drinking": 0.6}], rating=3),
        photo("maybe.jpg", people=[{"swimming": 0.3, "skiing": 0.01}] * 3, camera="Canon EOS 5D"),
        photo("empty.jpg", objects=["bike"], rating=-1, **berlin),
        video("ride.mov", ("riding_horse", 724, 810, 0.85), ("running", 0, 2, 0.2), duration=900),
        path=tmp_path_factory.mktemp("library") / "catalog.sqlite",
    ).path


@pytest.fixture
def library(library_file, monkeypatch):
    monkeypatch.setenv("TAGGER_CATALOG", str(library_file))


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ("", "rider pool lake band maybe empty ride"),
        ("--action|Riding Horse", "rider ride"),
        ("--action|riding-horse|--kind|video", "ride"),
        ("--action|riding_a_horse|--kind|Photo", "rider"),
        ("--action|swimming, drinking", "pool lake band"),
        ("--action|swimming|--action|drinking", ""),
        ("--action|playing_instrument|--action|drinking", "band"),
        ("--without|swimming,riding_horse|--without|playing_instrument", "maybe empty"),
        ("--object|horse", "rider"),
        ("--object|Bicycle,horse", "rider empty"),
        ("--action|swimming|--min-score|0.3", "pool lake maybe"),
        ("--action|swimming|--min-score|0.75", "pool"),
        ("--action|skiing|--min-score|0.01", "maybe"),
        ("--min-score|0.9", "rider band"),
        ("--people|0", "empty"),
        ("--people|2", "band"),
        ("--people|2+", "band maybe"),
        ("--after|2024", "pool lake"),
        ("--before|2024", "rider"),
        ("--after|2024-07|--before|2024-07-15", "lake"),
        ("--after|2024-07-14 18:31", ""),
        ("--after|2024:07:14 18:30:00", "lake"),
        ("--action|swimming|--keyword|emma|--after|2024", "pool"),
        (f"--keyword|{unicodedata.normalize('NFD', 'MÜLLER')}", "pool"),
        ("--keyword|%", ""),
        ("--keyword|' OR 1=1 --", ""),
        ("--rating|3", "lake band"),
        ("--rating|-1", "empty"),
        ("--camera|eos 5", "maybe"),
        ("--in|/photos/2024", "pool lake"),
        ("--in|/photos/2023/|--in|/photos/2024 b", "rider band"),
        ("--in|/", "rider pool lake band maybe empty ride"),
        ("--near|52.525, 13.4", "empty"),
        ("--near|52.53,13.4", ""),
        ("--near|-17,-179.99|--within|3", "pool"),
        ("--near|89,0|--within|4500", "empty"),
    ],
)
def test_each_filter_finds_its_files(library, filters, expected):
    names = found(*filter(None, filters.split("|")))
    assert sorted(name.split(".")[0] for name in names) == sorted(expected.split())


def test_results_come_by_score_with_an_action_and_newest_first_without(library):
    assert found("--action", "swimming,riding_horse") == [
        "rider.jpg",
        "ride.mov",
        "pool.jpg",
        "lake.jpg",
    ]
    assert found("--limit", 3) == ["lake.jpg", "pool.jpg", "rider.jpg"]
    assert found("--sort", "path", "--limit", 2) == ["rider.jpg", "band.jpg"]
    assert found("--sort", "score", "--limit", 2) == ["band.jpg", "rider.jpg"]


def test_count_prints_only_the_number(library):
    assert tagger("query", "--count", "--action", "swimming").stdout == "2\n"
    assert tagger("query", "--count", "--action", "phoning").stdout == "0\n"


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ("--action ridng_horse", "Did you mean riding_horse"),
        ("--action ridng", "Did you mean riding_bike or riding_horse"),
        ("--object hors", "Did you mean horse"),
        ("--after 14/07/2024", "such as 2024, 2024-07"),
        ("--before 2024-02-30", "is no date"),
        ("--people many", "such as 2"),
        ("--min-score 90", "from 0 to 1"),
        ("--min-score nan", "from 0 to 1"),
        ("--near 52,5,13,4", "LAT,LON"),
        ("--near 113,52", "latitude"),
        ("--within 5", "needs --near"),
        ("--rating 6", "from -1 to 5"),
        ("--limit -1", "--limit"),
        ("--kind movie", "photo or video"),
        ("--format csv -0", "cannot go with"),
    ],
)
def test_a_filter_that_makes_no_sense_is_explained(library, filters, message):
    result = tagger("query", *filters.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_folder_may_be_relative_or_reached_through_a_link(tmp_path, monkeypatch):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    make_catalog(photo("real/a.jpg"), photo("b.jpg"), folder=os.path.realpath(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert found("--in", "real") == found("--in", "link") == ["a.jpg"]


def test_a_sidecar_corrects_the_date_and_position_and_adds_keywords():
    embedded = photo(
        "a.jpg", taken="2001-01-01", latitude=1, longitude=1, keywords=["old"], rating=4
    )
    taken = embedded.analysis.metadata.taken.replace(year=2024)
    sidecar = SidecarMetadata(("new",), 0, taken=taken, latitude=0.0, longitude=5.0)
    with make_catalog(embedded) as catalog:
        with catalog.write() as connection:
            store_sidecar_metadata(connection, 1, sidecar)
        filters = "--after 2024 --near 0,5 --keyword old --keyword new --rating 0"
        assert found(*filters.split()) == ["a.jpg"]
        with catalog.write() as connection:
            store_sidecar_metadata(connection, 1, None)
    [record] = json_records()
    assert (record["taken"][:4], record["latitude"], record["keywords"]) == ("2001", 1, ["old"])


def test_results_of_an_older_model_keep_its_thresholds():
    strict = replace(MANIFEST, version="2", thresholds=dict.fromkeys(MANIFEST.actions, 0.8))
    make_catalog(photo("old.jpg", running=0.6))
    make_catalog(photo("new.jpg", running=0.7), photo("sure.jpg", running=0.9), manifest=strict)
    assert found("--action", "running") == ["sure.jpg", "old.jpg"]


def test_a_taught_action_is_queried_like_any_other():
    with make_catalog(photo("a.jpg", people=[{}, {}]), photo("b.jpg", walking=0.9)) as catalog:
        add_taught(catalog, "bowling", {1: [0.1, 0.75], 2: [0.01]})
    [record] = json_records("--action", "Bowling")
    assert record["tags"] == [{"action": "bowling", "score": 0.75, "source": "taught"}]
    assert [len(person["tags"]) for person in record["people"]] == [0, 1]
    assert found("--without", "bowling") == ["b.jpg"]
    write_settings("[actions.bowling]\nthreshold = 0.8")
    assert found("--action", "bowling") == []


def test_unique_lists_one_file_for_each_shot():
    noon, later = "2024-07-14T12:00", "2025-01-01T12:00"
    make_catalog(
        photo("album/a.jpg", content="a"),
        photo("copy of a.jpg", content="a"),
        photo("IMG_1.CR2", taken=noon, running=0.9),
        photo("img_1.jpg", taken=noon),
        photo("IMG_2.HEIC", taken=noon),
        video("IMG_2.MOV", duration=2.5, taken="2024-07-14T10:00"),
        photo("IMG_3.JPG", taken=noon),
        video("IMG_3.MOV", duration=300, taken=noon),
        photo("IMG_4.CR2", taken=noon),
        photo("IMG_4.JPG", taken=later),
        photo("scan.jpg"),
        photo("scan.png"),
    )
    assert set(found()) - set(found("--unique")) == {"copy of a.jpg", "IMG_1.CR2", "IMG_2.MOV"}
    assert found("--unique", "--action", "running") == ["IMG_1.CR2"]


def test_like_ranks_by_the_stored_codes_and_obeys_other_filters():
    def posed(name, *code, **more):
        return photo(name, people=[{}], code=bytes(value % 256 for value in code) * 32, **more)

    make_catalog(
        posed("example.jpg", 100, 0),
        posed("far.jpg", -100, 0, rating=5),
        posed("near.jpg", 90, -40),
        posed("z between.jpg", 0, 100, rating=5),
        photo("nobody.jpg"),
    )
    # Codes keep their meaning from one version of the networks to the next.
    older = posed("older.jpg", -90, 40)
    make_catalog(replace(older, analysis=replace(older.analysis, vision_version="earlier")))
    like = "--like", "/photos/example.jpg"
    assert found(*like) == ["near.jpg", "z between.jpg", "older.jpg", "far.jpg"]
    assert found(*like, "--rating", 5, "--limit", 1) == ["z between.jpg"]
    assert found(*like, "--limit", 2, "--sort", "taken") == ["z between.jpg", "near.jpg"]
    result = tagger("query", "--like", "/photos/nobody.jpg")
    assert result.exit_code == 1
    assert "nobody.jpg: there is nobody" in result.stderr


def test_a_very_low_min_score_needs_no_action():
    make_catalog(
        photo("a.jpg", running=0.02), photo("b.jpg", hiking=0.03), photo("c.jpg", waving=0.004)
    )
    assert found("--min-score", 0.01, "--sort", "score") == ["b.jpg", "a.jpg"]


def test_a_keyword_may_be_typed_with_its_parents():
    make_catalog(photo("a.jpg", keywords=["People", "Emma"]), photo("b.jpg", keywords=["Emma"]))
    assert found("--keyword", "People|Emma") == ["a.jpg"]


SLIPS = [
    ("--in", "/photos/lbi", "There is no folder /photos/lbi. Did you mean /photos/lib?"),
    ("--in", "/fotos", "There is no folder /fotos. Did you mean /photos?"),
    ("--keyword", "Emmma", "No file has the keyword 'Emmma'. Did you mean Emma Smith?"),
    ("--keyword", "Poeple|Emma", "No file has the keyword 'Poeple'. Did you mean People?"),
    ("--camera", "cannon", "from a camera named 'cannon'. Did you mean Canon EOS 5D?"),
]


@pytest.fixture
def named():
    return make_catalog(
        photo("lib/2024/a.jpg", keywords=["Emma Smith", "People"], camera="Canon EOS 5D"),
        photo("b.jpg", keywords=["Sea"], camera="Nikon D70"),
    )


@pytest.mark.parametrize(("option", "value", "message"), SLIPS)
def test_a_name_that_no_file_has_stops_every_export(named, tmp_path, option, value, message):
    for kind in ("xmp", "html", "links", "clips", "coco"):
        result = tagger("export", kind, *([tmp_path / kind] * (kind != "xmp")), option, value)
        assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("option", "value", "message"), SLIPS)
def test_a_script_may_ask_for_a_name_that_no_file_has_and_is_told(named, option, value, message):
    result = tagger("query", "--count", option, value)
    assert (result.exit_code, result.stdout, message in result.stderr) == (0, "0\n", True)
    with named, pytest.warns(UserWarning, match=re.escape(message)):
        assert list(api.query(named, **{option[2:].replace("in", "folder"): value})) == []


def test_one_unscanned_folder_among_several_is_named(named, tmp_path):
    folders = "--in", "/photos/lib", "--in", tmp_path
    result = tagger("query", *folders)
    assert result.lines == ["/photos/lib/2024/a.jpg"]
    assert f"no file in {tmp_path}. Run `tagger scan`" in result.stderr
    assert tagger("export", "links", tmp_path / "out", *folders).exit_code == 2
    assert "--in is empty" in tagger("export", "links", tmp_path / "out", "--in", "").stderr


def test_a_date_filter_says_how_many_undated_files_it_left_out(library):
    assert "left out 4 files with no date" in tagger("query", "--after", "2016").stderr
    result = tagger("query", "--before", "2030", "--action", "riding_horse", "--limit", 1)
    assert "left out 1 file with no date" in result.stderr
    assert tagger("query", "--after", "2016", "--action", "swimming").stderr == ""


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"near": (52.52, 13.4)}, "empty"),
        ({"near": np.array([-17, -179.99]), "within": np.float32(3)}, "pool"),
        ({"after": date(2024, 1, 1), "before": datetime(2024, 7, 14, 18, 30)}, "pool"),
        ({"after": datetime(2024, 7, 14, 18, 29, 59, 5, UTC)}, "lake"),
        ({"before": 2024}, "rider"),
        ({"people": 0}, "empty"),
        ({"people": (2, None)}, "band maybe"),
        ({"people": range(2, 3)}, "band"),
        ({"action": [("swimming", "drinking")], "without": {"playing_guitar"}}, "pool lake"),
        ({"action": (it for it in ["drinking", "playing_guitar"])}, "band"),
        ({"object": [["horse", "bike"]], "min_score": 0.9}, "rider"),
        ({"keyword": ["emma", "müller"], "action": [], "rating": None}, "pool"),
        ({"folder": PurePath("/photos/2023"), "unique": True}, "rider"),
        ({"folder": [b"/photos/2023", "/photos/2024 b"], "rating": np.int64(3)}, "band"),
        ({"limit": 1, "sort": "path"}, "rider"),
    ],
)
def test_a_script_gives_filters_as_python_values(library, filters, expected):
    with open_catalog() as catalog:
        assert {it.path.stem for it in api.query(catalog, **filters)} == set(expected.split())


@pytest.mark.parametrize("name", [it.keyword for it in FILTERS.values() if it.help])
def test_a_value_of_the_wrong_type_is_a_bad_filter(name):
    with pytest.raises(UsageError):
        parse_query(**{"near": "0,0", name: object()})


def test_a_mistyped_filter_is_a_bad_filter():
    with pytest.raises(UsageError, match="Did you mean keyword"):
        parse_query(keywords="Emma")


def test_the_page_takes_the_commands_filters_but_names_no_file_by_its_path():
    address = [("in", "/a"), ("in", "/b"), ("min-score", "0.5"), ("like", "7")]
    assert parse_address(address) == parse_query(folder=["/a", "/b"], min_score=0.5, like=7)
    with pytest.raises(UsageError, match="must be a number"):
        parse_address([("like", "/photos/a.jpg")])


def test_a_ranking_goes_with_other_filters_and_orders(library, monkeypatch):
    scores = Ranking(np.array([1, 2, 3, 4]), np.array([-0.5, 0.25, -0.125, 0.251]))
    monkeypatch.setattr(similar, "rank_by_similarity", lambda *_: scores)
    assert found("--like", "x") == ["band.jpg", "pool.jpg", "lake.jpg", "rider.jpg"]
    assert found("--like", "x", "--action", "swimming") == ["pool.jpg", "lake.jpg"]
    by_path = "--like", "x", "--sort", "path"
    assert found(*by_path) == ["rider.jpg", "band.jpg", "lake.jpg", "pool.jpg"]
    assert found(*by_path, "--limit", 2) == ["band.jpg", "pool.jpg"]


def test_a_folder_on_an_offline_drive_is_not_called_mistyped():
    make_catalog(photo("a.jpg"))
    assert tagger("query", "--in", "/photos", "--kind", "video").stderr == ""
