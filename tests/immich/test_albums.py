import pytest

from tagger import TaggerError, export_immich, open_catalog, remove_immich
from tests.support.catalogs import photo
from tests.support.cli import tagger
from tests.support.immich import NEEDED, export

RUNS = "--album", "Runs", "--action", "running"


def test_an_album_follows_its_search_and_keeps_the_users_edits(user):
    a, b, _, _, e = user.upload(
        *(photo(f"{name}.jpg", running=0.9) for name in "abc"),
        photo("d.jpg"),
        photo("e.jpg"),
        photo("rejected.jpg", running=0.9, rating=-1),
    )[:5]
    assert [it.split()[:2] for it in export(*RUNS, "--dry-run").lines] == [["add", "Runs:"]] * 3
    assert user.albums() == {}
    assert "rated rejected" in export(*RUNS).stderr
    assert (user.albums(), user.tags()) == ({"Runs": {"a.jpg", "b.jpg", "c.jpg"}}, {})

    user.set_in_album("b.jpg", "Runs", "DELETE")
    user.set_in_album("d.jpg", "Runs")
    user.call("PATCH", user.album_path("Runs"), {"albumName": "Our runs"})
    tagger("reject", "running", a)
    tagger("confirm", "running", b, e)
    assert "1 added, 1 removed, 1 unchanged, 1 left out" in export(*RUNS).stderr
    assert user.albums() == {"Our runs": {"c.jpg", "d.jpg", "e.jpg"}}

    export("--remove")
    assert user.albums() == {"Our runs": {"d.jpg"}}
    export(*RUNS)
    assert user.albums() == {"Our runs": {"c.jpg", "d.jpg", "e.jpg"}}


def test_removal_deletes_only_the_untouched_albums_that_tagger_made(user):
    user.upload(photo("a.jpg", running=0.9), photo("b.jpg", running=0.9))
    user.call("POST", "/albums", {"albumName": "Mine"})
    user.call("POST", "/albums", {"albumName": "Begun", "assetIds": [user.assets["a.jpg"]]})
    for name in ("Mine", "Begun", "Runs", "Kept"):
        export("--album", name, "--action", "running")
    assert "'Runs'" in export("--remove", "--album", "Rusn", exit_code=2).stderr
    export("--remove", "--album", "Runs")
    assert user.albums() == {name: {"a.jpg", "b.jpg"} for name in ("Mine", "Begun", "Kept")}
    user.set_up_tagger(keys=[user.server.add_key(user.id, NEEDED)])
    assert 'Album "Kept" is empty now' in export("--remove").stderr
    user.set_up_tagger()
    export("--remove")
    assert user.albums() == {"Mine": set(), "Begun": {"a.jpg"}}


def test_the_settings_list_albums_and_one_that_fails_stops_no_other(user):
    user.upload(
        photo("a.jpg", running=0.9, taken="2021-05-01"),
        photo("b.jpg", running=0.9, taken="2024-05-01"),
        photo("undated.jpg", running=0.9),
    )
    for _ in range(2):
        user.call("POST", "/albums", {"albumName": "Twice"})
    user.set_up_tagger("""tags = false
        [immich.albums]
        Typo = { action = "runing" }
        Twice = { action = "running" }
        Stranger = "Wilhelmyna running"
        "That year" = "2021"
        Recent = { action = "running", after = 2022, min-score = 0.8 }
        Nothing = { action = "skiing" }""")
    said = export(exit_code=1).stderr
    for cause in ("Did you mean running", "2 albums of that name", "Wilhelmyna"):
        assert cause in said
    assert 'Album "That year" shows: taken in 2021' in said
    assert "left out 1 file with no date" in said
    assert user.albums() == {"Twice": set(), "That year": {"a.jpg"}, "Recent": {"b.jpg"}}
    assert user.tags() == {}


def test_an_album_that_the_user_deleted_comes_back_only_when_named(user):
    user.upload(photo("a.jpg", running=0.9))
    user.set_up_tagger("tags = false\nalbums.Runs.action = 'running'")
    export()
    user.call("DELETE", user.album_path("Runs"))
    assert "was deleted in Immich" in export().stderr
    assert user.albums() == {}
    export("--album", "Runs")
    assert user.albums() == {"Runs": {"a.jpg"}}


def test_files_that_leave_the_catalog_and_assets_in_the_bin_stay_in_the_album(user):
    a, *_ = user.upload(*(photo(f"{name}.jpg", running=0.9) for name in "abc"))
    export(*RUNS)
    tagger("forget", a)
    user.call("DELETE", "/assets", {"ids": [user.assets["b.jpg"]]})
    said = export(*RUNS).stderr
    assert 'Album "Runs": 1 unchanged.' in said
    assert 'Album "Runs" still holds' in said and "1 more" not in said
    assert user.albums() == {"Runs": {"a.jpg", "c.jpg"}}
    assert len(export("--remove", "--dry-run").lines) == 3


def test_python_does_what_the_command_does(user):
    user.upload(photo("a.jpg", running=0.9), photo("b.jpg"))
    with open_catalog() as catalog:
        assert (
            len(export_immich(catalog, album="Runs", action="running", dry_run=True).planned) == 1
        )
        assert user.albums() == {}
        export_immich(catalog, album="Runs", action="running")
        assert export_immich(catalog).tallies["Tags"]["add"] == 1
        assert (user.albums(), user.tags()) == ({"Runs": {"a.jpg"}}, {"a.jpg": {"Actions/running"}})
        with pytest.raises(TaggerError, match="Say what belongs"):
            export_immich(catalog, album="All")
        remove_immich(catalog)
    assert (user.albums(), user.tags()) == ({}, {})


def test_a_limit_counts_only_what_immich_has(user):
    user.scanned("elsewhere", photo("best.jpg", running=0.99))
    user.upload(photo("a.jpg", running=0.9), photo("b.jpg", running=0.8))
    export(*RUNS, "--limit", "1")
    assert user.albums() == {"Runs": {"a.jpg"}}


def test_a_listing_that_skips_a_photo_does_not_make_it_the_users(fake, user):
    (a,) = user.upload(photo("a.jpg", running=0.9))
    export(*RUNS)

    def skip_once(method, path):
        if fake.requests[-1:] == [("GET", "/api/albums")]:
            fake.requests.clear()
            return 200, {"assets": {"items": [], "nextPage": None}}, {}
        return None

    fake.intercept = skip_once
    tagger("reject", "running", a)
    export(*RUNS)
    assert user.albums() == {"Runs": set()}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--album", "All"], "Say what belongs"),
        (["--album", " ", "--action", "running"], "is empty"),
        (["--album", "Listed", "--action", "running"], "The settings give"),
        (["--album", "New", "--keyword", "nobody"], "nobody"),
    ],
)
def test_a_slip_changes_nothing(fake, user, arguments, cause):
    user.upload(photo("a.jpg", running=0.9))
    user.set_up_tagger("albums.Listed = '2021'")
    assert cause in export(*arguments, exit_code=2).stderr
    assert fake.writes == []
