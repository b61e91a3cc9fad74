from pathlib import Path

import pytest

from tagger.base.paths import cache_folder
from tests.support.cli import found, tagger


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.mark.parametrize(
    "command",
    [
        "scan ~Photos",
        "service ~Photos",
        "evaluate ~Photos",
        "evaluate . --model ~Photos",
        "train ~Photos --out model",
    ],
)
def test_a_forgotten_slash_after_the_tilde_is_a_path_that_is_not_there(command):
    result = tagger(*command.split())
    assert (result.exit_code, "~Photos" in result.stderr) == (1, True)


def test_names_may_begin_with_a_tilde():
    Path("~old").mkdir()
    assert tagger("scan", "./~old").exit_code == 0
    assert found() == []
    assert tagger("backup", "./~copy.sqlite").exit_code == 0
    assert Path("~copy.sqlite").is_file()


def test_a_tilde_that_no_shell_expanded_is_the_home(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGGER_CACHE", "~/cache")
    assert cache_folder() == tmp_path / "home" / "cache"
    tagger("train", "gone", "--out=~/model")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
