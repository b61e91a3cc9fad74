"""A file is written whole or not at all, whatever happens to its writer."""

import errno
import os
import subprocess
import sys
import time

import pytest

from tagger.base.atomic import PRIVATE, clear_abandoned, replacing

WRITER = """
import sys, pathlib
from tagger.base.atomic import replacing
with replacing(pathlib.Path(sys.argv[1])) as scratch:
    scratch.write_text("new")
    print(flush=True)
    input()
"""


def half_way(target):
    command = [sys.executable, "-c", WRITER, target]
    writer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    writer.stdout.readline()
    return writer


def test_what_a_killed_writer_left_is_cleared_while_another_goes_on(tmp_path):
    (tmp_path / "a").write_text("old")
    killed, running = half_way(tmp_path / "a"), half_way(tmp_path / "b")
    killed.kill()
    killed.communicate()
    assert len(list(tmp_path.glob(".tagger-*"))) == 2

    with replacing(tmp_path / "c") as scratch:
        scratch.write_text("third")
    running.communicate(b"\n")

    found = {it.name: it.read_text() for it in tmp_path.iterdir()}
    assert found == {"a": "old", "b": "new", "c": "third"}


def test_a_scratch_file_of_an_unknown_writer_stays_for_a_day(tmp_path, monkeypatch):
    others = {".tagger-ignore", ".tagger-links.jsonl", ".tagger-notes.tmp"}
    scratch = {f".tagger-{'a' * 16}.tmp", f".tagger-{'a' * 16}-00000000-999999999.jpg"}
    for name in others | scratch:
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, 0))
    clear_abandoned(tmp_path)
    assert {it.name for it in tmp_path.iterdir()} == others | scratch

    tomorrow = time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    clear_abandoned(tmp_path)
    assert {it.name for it in tmp_path.iterdir()} == others


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
@pytest.mark.parametrize(
    ("old", "mode", "expected"),
    [(None, PRIVATE, 0o600), (0o640, 0o666, 0o640), (0o664, 0o666, 0o664), (0o644, PRIVATE, 0o600)],
)
def test_a_file_is_never_more_public_than_the_old_one_or_its_mode(tmp_path, old, mode, expected):
    target = tmp_path / "a"
    if old:
        target.touch()
        target.chmod(old)
    with replacing(target, mode=mode, durable=True) as scratch:
        assert scratch.stat().st_mode & 0o777 == expected
    assert target.stat().st_mode & 0o777 == expected


def test_a_failure_names_the_target_and_leaves_it_alone(tmp_path):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    (target := tmp_path / "a").write_text("old")
    with pytest.raises(OSError) as failure, replacing(target, check=full) as scratch:
        scratch.write_text("new")
    assert failure.value.filename == str(target)
    assert [it.read_text() for it in tmp_path.iterdir()] == ["old"]

    with pytest.raises(FileNotFoundError) as failure, replacing(target := tmp_path / "no" / "a"):
        pass
    assert failure.value.filename == str(target)
