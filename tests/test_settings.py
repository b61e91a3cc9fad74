import os
import re
from pathlib import Path

import pytest

from tagger.settings import ActionSettings, Settings, XmpSettings, load_settings
from tests.support.catalogs import make_catalog, photo
from tests.support.cli import found, json_records, tagger, write_settings

TEXT = """\
folders = ['~/Fotos', 'near']
excludes = ['*.gif']
workers = 2
rescan_interval = 3600
keyword_root = "Tätigkeiten"
[xmp]
naming = "stem"
[actions."Riding Horse"]
keyword = "Reiten"
"""


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("rescan_interval", "Rescan-Interval").replace("xmp", "XMP").encode(),
        TEXT.replace("ä", "a\u0308").replace('"stem"', '"Stem"').encode(),
    ],
)
def test_settings_read_the_same_however_they_were_saved(tmp_path, saved):
    (tmp_path / "settings.toml").write_bytes(saved)
    settings = load_settings(tmp_path / "settings.toml")
    assert settings == Settings(
        folders=(Path.home() / "Fotos", tmp_path / "near"),
        excludes=("*.gif",),
        workers=2,
        rescan_interval=3600,
        keyword_root="Tätigkeiten",
        xmp=XmpSettings(naming="stem"),
        actions={"riding_horse": ActionSettings(keyword="Reiten")},
    )
    assert (settings.keyword("riding_horse"), settings.keyword("riding_bike")) == (
        "Reiten",
        "riding bike",
    )


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (TEXT.encode("utf-16"), "saved as UTF-8"),
        (TEXT.encode("cp1252"), "saved as UTF-8"),
        (rb'folders = ["C:\Users\me"]', "single quotes"),
        (rb'folders = ["D:\travel"]', "folders must be a list of paths"),
        (b"workers = ", "line 1|end of document"),
        (b"wokers = 2", "Did you mean workers"),
        (b"folders = ['~Photos']", "Did you mean ~/Photos"),
        (b"workers = true", "whole number"),
        (b"[xmp]\nworkers = 2", "Move workers above"),
        (b"actions.running.threshold = 80", "actions.running.threshold must be a number above 0"),
        (b"actions.running.enabled = 'no'", "true or false"),
        (b"actions.running = false", "must be a table"),
        (b"actions.running.keyword = 'a|b'", "without"),
        (b"actions.smokng.enabled = false", "Did you mean smoking"),
        (b"actions.running.enabled = true\nactions.Running.enabled = false", "set twice"),
    ],
)
def test_a_mistake_in_the_settings_is_named(saved, cause):
    path = Path(os.environ["TAGGER_SETTINGS"])
    path.write_bytes(saved)
    result = tagger("query")
    assert result.exit_code == 1
    assert str(path) in result.stderr
    assert re.search(cause, result.stderr)


def test_settings_for_an_action_apply_without_a_new_analysis():
    make_catalog(photo("a.jpg", smoking=0.9, running=0.02, playing_guitar=0.7, walking_dog=0.9))
    write_settings(
        """
        [actions]
        smoking.enabled = false
        running.threshold = 0.02
        playing_guitar.threshold = 0.8
        walking.enabled = false
        """
    )
    assert [tag["action"] for tag in json_records()[0]["tags"]] == ["walking_dog", "running"]
    assert found("--action", "running") == ["a.jpg"]
    assert found("--action", "smoking,playing_instrument,walking") == []


@pytest.mark.parametrize("name", ["paper", "models/mine"])
def test_a_models_folder_starts_at_the_settings_file_wherever_tagger_runs(tmp_path, name):
    (tmp_path / "settings.toml").write_text(f"model = '{name}'")
    expected = name if name == "paper" else str(tmp_path / name)
    assert load_settings(tmp_path / "settings.toml").model == expected


def test_the_manuals_example_is_valid():
    manual = (Path(__file__).parents[1] / "docs" / "settings.md").read_text(encoding="utf-8")
    write_settings(re.search(r"```toml\n(.*?)```", manual, re.S)[1])
    assert not load_settings().action("smoking").enabled
