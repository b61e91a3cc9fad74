import shutil
from contextlib import closing

import pytest

from tagger.catalog.database import open_catalog
from tagger.immich import follower
from tagger.settings import load_settings
from tests.support.catalogs import photo
from tests.support.cli import tagger
from tests.support.library import eventually
from tests.support.watched import WatchedLibrary

RUNS = "albums.Runs.action = 'running'"
RUNNING = "Actions/running"


@pytest.fixture
def said():
    return []


@pytest.fixture
def step(said, monkeypatch):
    """What a watcher does for Immich every few seconds."""
    monkeypatch.setattr(follower, "POLL_SECONDS", 0)
    with open_catalog() as catalog, closing(follower.Follower(catalog.path, said.append)) as it:
        yield lambda: it.step(load_settings())


def test_a_phones_upload_gets_its_tags_and_joins_its_albums_unattended(user, tmp_path):
    user.set_up_tagger(RUNS)
    library = WatchedLibrary(tmp_path)
    try:
        (staged,) = library.stage(photo("a.jpg", running=0.9))
        user.assets["a.jpg"] = user.server.upload(user.id, staged)
        user.server.wait_until_idle()
        path = shutil.copy(staged, library.root)
        eventually(lambda: user.tags() == {"a.jpg": {RUNNING}})
        assert user.albums() == {"Runs": {"a.jpg"}}
        tagger("reject", "running", path)
        eventually(lambda: user.tags() == {})
        assert user.albums() == {"Runs": set()}
    finally:
        library.stop()


def test_a_name_that_immich_recognises_after_the_upload_fills_the_album(user, step):
    user.upload(photo("a.jpg", running=0.9), photo("b.jpg", running=0.9))
    user.add_face("a.jpg", emma := user.add_person("Emma"), 80)
    user.set_up_tagger("tags = false\nalbums.Emma.who = 'Emma'")
    step()
    user.add_face("b.jpg", emma, 80)
    step()
    assert user.albums() == {"Emma": {"a.jpg", "b.jpg"}}


def test_a_server_that_is_away_or_refuses_is_mentioned_once_and_caught_up(fake, user, step, said):
    user.set_up_tagger(RUNS)
    user.upload(photo("a.jpg", running=0.9))
    step()
    user.upload(photo("b.jpg", running=0.9))
    fake.stop()
    step()
    step()
    fake.intercept = lambda *_: (502, None, {})
    fake.start()
    step()
    assert ["no answer" in it for it in said] == [True]
    fake.intercept = lambda *_: None
    owner = fake.keys.pop(user.key)
    step()
    step()
    assert ["refuses this key" in it for it in said] == [False, True]
    fake.keys[user.key] = owner
    step()
    assert said[2:] == ["Immich has caught up."]
    assert (user.albums(), set(user.tags())) == ({"Runs": {"a.jpg", "b.jpg"}}, {"a.jpg", "b.jpg"})


def test_an_idle_watcher_only_asks_for_changes(fake, user, step):
    user.set_up_tagger(RUNS)
    user.upload(photo("a.jpg", running=0.9))
    step()
    fake.requests.clear()
    for _ in range(3):
        step()
    assert set(fake.requests) == {("POST", "/api/search/metadata")}


@pytest.mark.parametrize("settings", ["", f"watch = false\n{RUNS}"])
def test_an_address_alone_makes_no_watcher_contact_the_server(fake, user, step, settings):
    user.set_up_tagger(settings)
    user.upload(photo("a.jpg", running=0.9))
    fake.requests.clear()
    step()
    assert tagger("status").exit_code == tagger("query", "--action", "running").exit_code == 0
    assert fake.requests == []
