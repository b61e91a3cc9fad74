"""status, forget, backup and service."""

import os
import plistlib
import shutil
import subprocess
import sys

import pytest

from tests.support.cli import found, tagger
from tests.support.library import listed, put, scan, sql, status


def test_status_says_what_to_do_in_an_empty_catalog():
    assert "tagger scan" in tagger("status").stdout


def test_status_counts_the_library(library):
    put(library / "a.jpg", 0)
    put(library / "b.jpg", b"")
    scan(library, excludes=("*.gif",))
    now = status()
    assert (now["counts"]["photos"], now["counts"]["failed"], now["watcher"]) == (1, 1, None)
    (folder,) = now["folders"]
    assert (folder["path"], folder["files"], folder["offline"]) == (str(library), 1, None)
    text = tagger("status").stdout
    for words in (
        "1 photo, 0 videos",
        "not running",
        "excluding *.gif",
        "b.jpg: the file is empty",
    ):
        assert words in text


def test_forget_never_touches_files_and_keeps_verdicts_unless_purged(library):
    photo = put(library / "2023" / "a.jpg", 0)
    put(library / "2023 more" / "b.jpg", 1)
    scan(library)
    tagger("confirm", "swimming", photo)

    result = tagger("forget", library / "2023")
    assert "Forgot 1 file" in result.stderr
    assert "next scan will add it again" in result.stderr
    assert listed(library) == {"2023 more/b.jpg": 1}
    scan()
    assert found("--action", "swimming") == ["a.jpg"]

    assert "Dropped 1 verdict" in tagger("forget", library, "--purge").stderr
    assert (found(), status()["folders"], sql("SELECT * FROM verdicts")) == ([], [], [])
    assert photo.exists()


def test_forget_does_nothing_if_one_path_is_unknown(library):
    put(library / "a.jpg")
    scan(library)
    result = tagger("forget", library / "a.jpg", library / "typo")
    assert (result.exit_code, found()) == (1, ["a.jpg"])
    assert "typo: this is not in the catalog" in result.stderr


@pytest.mark.parametrize("command", ["forget --purge", "scan", "watch", "service"])
def test_an_empty_path_does_not_mean_the_current_folder(library, monkeypatch, command):
    put(library / "a.jpg")
    scan(library)
    monkeypatch.chdir(library.parent)
    assert tagger(*command.split(), "").exit_code == 2
    assert found() == ["a.jpg"]


def test_backup_overwrites_no_other_file(library):
    photo = put(library / "a.jpg", b"precious")
    assert tagger("backup", photo).exit_code == 1
    assert photo.read_bytes() == b"precious"


@pytest.fixture
def awkward_folder(tmp_path):
    folder = tmp_path / 'My "Photos" 100% $HOME é'
    folder.mkdir()
    return folder


def test_systemd_accepts_the_unit_and_reads_the_folders_name_as_text(awkward_folder, tmp_path):
    result = tagger("service", awkward_folder, "--xmp", "--manager", "systemd")
    assert r'/My \x22Photos\x22 100%% $$HOME \xc3\xa9" "--xmp"' in result.stdout
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    unit = put(tmp_path / "tagger.service", result.stdout_bytes)
    check = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (check.returncode, "tagger.service" in check.stderr) == (0, False)


def test_the_launchd_agent_runs_this_installation_on_this_catalog(awkward_folder):
    result = tagger("service", awkward_folder, "--manager", "launchd")
    command = plistlib.loads(result.stdout_bytes)["ProgramArguments"]
    assert command[0] == sys.executable
    assert command[-4:] == ["--catalog", os.environ["TAGGER_CATALOG"], "watch", str(awkward_folder)]


def test_a_service_is_installed_and_removed_but_a_users_own_unit_is_left(tmp_path, monkeypatch):
    systemctl = put(tmp_path / "bin" / "systemctl", b'#!/bin/sh\necho "$@" >> "$0.log"')
    systemctl.chmod(0o755)
    monkeypatch.setenv("PATH", str(systemctl.parent))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    unit = tmp_path / "systemd" / "user" / "tagger.service"
    service = ("service", tmp_path, "--manager", "systemd")

    assert tagger(*service, "--install").exit_code == 0
    assert "ExecStart=" in unit.read_text()
    assert "--user enable tagger.service" in systemctl.with_suffix(".log").read_text()
    assert tagger(*service, "--remove").exit_code == 0
    assert not unit.exists()

    unit.write_text("my own")
    assert tagger(*service, "--install").exit_code == tagger(*service, "--remove").exit_code == 1
    assert unit.read_text() == "my own"


# As the real one, it needs a moment to unload an agent, and refuses to load it until then.
LAUNCHCTL = b"""#!/bin/sh
case $1 in
bootstrap) test -e "$0.loaded" && echo "Bootstrap failed: 5" >&2 && exit 5; touch "$0.loaded";;
bootout) (sleep 0.5; rm "$0.loaded") >/dev/null 2>&1 & ;;
print) test -e "$0.loaded";;
esac
"""


def test_a_launchd_agent_is_replaced_once_the_old_one_has_gone(tmp_path, monkeypatch):
    launchctl = put(tmp_path / "bin" / "launchctl", LAUNCHCTL)
    launchctl.chmod(0o755)
    monkeypatch.setenv("PATH", str(launchctl.parent), prepend=os.pathsep)
    monkeypatch.setenv("HOME", str(tmp_path))
    service, loaded = (
        ("service", tmp_path, "--manager", "launchd"),
        launchctl.with_suffix(".loaded"),
    )

    assert [tagger(*service, "--install").exit_code for _ in range(2)] == [0, 0]
    assert loaded.exists()
    assert tagger(*service, "--remove").exit_code == 0
    assert not loaded.exists()

    loaded.touch()
    refused = tagger(*service, "--install")
    assert (refused.exit_code, "Bootstrap failed: 5" in refused.stderr) == (1, True)
