import itertools

import pytest

from tagger.immich import tags
from tests.support.catalogs import photo
from tests.support.cli import tagger
from tests.support.immich import export

RUNNING, WALKING = "Actions/running", "Actions/walking"


def cut_off(fake, last, how):
    """From this write on, no answer comes. To the ledger that is the same as a killed run."""
    writes, is_away = itertools.count(), False

    def intercept(method, path):
        nonlocal is_away
        if not is_away and method != "GET" and "/search/" not in path and next(writes) == last:
            is_away = True
            fake.drops_answers, fake.drops_jobs = how != "request lost", how == "server died"
            if fake.drops_answers:
                return None
        return (502, None, {}) if is_away else None

    fake.intercept = intercept


@pytest.mark.parametrize("how", ["request lost", "answer lost", "server died"])
@pytest.mark.parametrize("last", range(8))
def test_a_run_that_is_cut_off_at_any_write_goes_on_and_still_knows_its_own(fake, user, last, how):
    a, b, _ = user.upload(photo("a.jpg", running=0.9), photo("b.jpg"), photo("c.jpg", running=0.9))
    user.set_tag("c.jpg", RUNNING)
    user.set_up_tagger("albums.Runs.action = 'running'")
    cut_off(fake, last, how)
    stopped = []

    def export_to_the_end():
        if (result := tagger("export", "immich")).exit_code:
            stopped.append(result.stderr)
            fake.intercept, fake.drops_answers, fake.drops_jobs = lambda *_: None, False, False
            assert "still at work" not in export().stderr
        fake.read_metadata()  # which leaves only the tags that were stored
        fake.wait_until_idle()

    export_to_the_end()
    assert user.albums() == {"Runs": {"a.jpg", "c.jpg"}}
    assert user.tags() == {"a.jpg": {RUNNING}, "c.jpg": {RUNNING}}
    tagger("reject", "running", a)
    tagger("confirm", "running", b)
    tagger("confirm", "walking", b)
    export_to_the_end()
    assert ["will go on where this one stopped" in it for it in stopped] == [True]
    assert user.albums() == {"Runs": {"b.jpg", "c.jpg"}}
    assert user.tags() == {"b.jpg": {RUNNING, WALKING}, "c.jpg": {RUNNING}}
    export("--remove")
    assert user.tags() == {"c.jpg": {RUNNING}}
    assert not any(user.albums().values())


def test_a_change_of_the_last_run_that_is_stored_during_this_one_is_not_left_open(
    fake, user, monkeypatch
):
    _, b = user.upload(photo("a.jpg", running=0.9), photo("b.jpg"))
    fake.is_paused = True
    with monkeypatch.context() as patch:
        patch.setattr(tags, "PATIENCE_SECONDS", 0.05)
        assert "still at work" in export().stderr

    def resume_at_the_first_write(method, path):
        fake.is_paused &= method != "PUT"

    fake.intercept = resume_at_the_first_write
    tagger("confirm", "walking", b)
    assert "still at work" not in export().stderr
    assert user.tags() == {"a.jpg": {RUNNING}, "b.jpg": {WALKING}}


def test_a_refresh_completes_the_changes_whose_jobs_immich_has_lost(fake, user, monkeypatch):
    user.upload(photo("a.jpg", running=0.9, walking=0.9))
    with monkeypatch.context() as patch:
        patch.setattr(tags, "PATIENCE_SECONDS", 0.05)
        patch.setattr(fake, "drops_jobs", True)
        assert "still at work" in export().stderr
    assert "Tags: 2 added" in export("--refresh").stderr
    fake.read_metadata()
    assert user.tags() == {"a.jpg": {RUNNING, WALKING}}
