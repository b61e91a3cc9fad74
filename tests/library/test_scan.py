import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from tagger.library.reports import Finished
from tagger.library.workers.capacity import default_workers
from tests.support.cli import COMMAND, json_records, tagger, write_settings
from tests.support.library import failures, jpeg, listed, put, run, scan, status


def test_a_first_scan_tags_good_photos_and_lists_bad_ones_with_their_reasons(tmp_path):
    photos = tmp_path / "Photos"
    put(photos / "a.jpg", 0)
    put(photos / "album" / "copy of a.JPG", 0)
    Image.open(put(photos / "really a png.jpg", 1)).save(photos / "really a png.jpg", "PNG")
    put(photos / "empty.jpg", b"")
    put(photos / "cut.jpg", jpeg(2)[:9000])
    put(photos / "page.jpg", b"<html>Not found</html>")
    put(photos / "notes.txt", b"notes")

    result = tagger("scan", photos, "--workers", 2)

    assert (result.exit_code, result.stdout) == (0, "")
    assert "2 analysed, 1 already known by content, 3 unreadable" in result.stderr
    assert listed(photos) == {"a.jpg": 0, "album/copy of a.JPG": 0, "really a png.jpg": 1}
    assert all(record["people"] for record in json_records())
    assert failures().keys() == {"empty.jpg", "cut.jpg", "page.jpg"}
    assert "empty" in failures()["empty.jpg"]
    assert "cut off" in failures()["cut.jpg"]


def test_a_bad_file_is_tried_again_only_when_it_changes_or_is_named(library):
    put(library / "cut.jpg", jpeg(1)[:9000])
    assert scan(library).outcomes == {"unreadable": 1}
    again = tagger("scan")
    assert "nothing new" in again.stderr
    assert "1 file could not be read" in again.stderr
    assert scan(library / "cut.jpg").outcomes == {"unreadable": 1}
    put(library / "cut.jpg", 1)
    scan(library)
    assert (listed(library), failures()) == ({"cut.jpg": 1}, {})


def test_any_name_is_scanned_and_reported_as_text(library):
    names = ["é 🐴.jpg", "[red]x.jpg", "two\nlines.jpg", "100%'\".jpg"]
    names.append(os.fsdecode(b"caf\xe9/\xff.jpg"))
    for name in names:
        put(library / name, 0)
    put(library / os.fsdecode(b"[bold]\x1b[2J\xff.jpg"), b"")
    result = tagger("scan", library)
    assert listed(library) == dict.fromkeys(names, 0)
    for text in (result.stderr, tagger("status").stdout):
        assert r"[bold]\x1b[2J\xff.jpg: the file is empty" in text
    assert not scan(library).outcomes


def test_bins_thumbnails_and_other_programs_stores_are_skipped(library):
    skipped = """
        @eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg .thumbnails/a.jpg ._IMG_1.jpg #recycle/a.jpg
        $RECYCLE.BIN/a.jpg $Recycle.Bin/a.jpg .Trash-1000/files/a.jpg #snapshot/1/a.jpg
        .stversions/a.jpg Previews.lrdata/a.jpg Photos.photoslibrary/a.jpg a.jpg.part
    """.split()  # noqa: SIM905
    for name in [*skipped, "2024/a.jpg"]:
        put(library / name)
    os.mkfifo(library / "pipe.jpg")
    assert scan(library).files == 1
    assert listed(library) == {"2024/a.jpg": 0}


def test_a_skipped_folder_is_scanned_when_it_is_named(library):
    put(library / "a.jpg", 0)
    put(library / "Photos.photoslibrary" / "originals" / "b.jpg", 1)
    scan(library / "Photos.photoslibrary" / "originals")
    scan(library)
    assert listed(library) == {"a.jpg": 0, "Photos.photoslibrary/originals/b.jpg": 1}


def test_our_own_exports_are_not_scanned_back_in(library):
    put(library / "a.jpg")
    scan(library)
    assert tagger("confirm", "reading", library / "a.jpg").exit_code == 0
    for export in (
        ("export", "links", library / "by action", "--copy"),
        ("export", "html", library / "gallery"),
        ("show", library / "a.jpg", "--draw", library / "drawn.png"),
    ):
        assert tagger(*export).exit_code == 0
    assert scan(library).files == scan(library).files == 1
    assert (listed(library), failures()) == ({"a.jpg": 0}, {})


def test_links_are_followed_out_of_the_library_but_never_in_circles(library, tmp_path):
    put(library / "2024" / "a.jpg", 0)
    put(tmp_path / "disk" / "old" / "b.jpg", 1)
    (library / "old").symlink_to(tmp_path / "disk" / "old")
    (library / "2024" / "up").symlink_to(library)
    (library / "again").symlink_to(library / "2024")
    (library / "all").symlink_to(tmp_path)
    (library / "self").symlink_to(library / "self")
    (tmp_path / "disk" / "old" / "round").symlink_to(tmp_path / "disk" / "old")
    (tmp_path / "shortcut").symlink_to(library)
    scan(library)
    assert not scan(tmp_path / "shortcut").outcomes
    assert listed(library) == {"2024/a.jpg": 0, "old/b.jpg": 1}


def test_folders_and_excludes_come_from_the_settings(library):
    put(library / "a.jpg")
    put(library / "b.gif")
    write_settings(f"folders = ['{library}']\nexcludes = ['*.gif']")
    assert tagger("scan").exit_code == 0
    assert listed(library) == {"a.jpg": 0}


def test_files_can_be_scanned_by_name_and_are_checked_by_later_scans(library):
    for number, name in enumerate("abc"):
        put(library / f"{name}.jpg", number)
    result = tagger("scan", library / "a.jpg", library / "b.jpg", put(library / "x.txt", b""))
    assert "x.txt: skipped" in result.stderr
    assert listed(library) == {"a.jpg": 0, "b.jpg": 1}
    (library / "a.jpg").unlink()
    scan()
    assert listed(library) == {"b.jpg": 1}


def test_more_folders_can_be_named_than_sqlite_takes_in_a_chain(library):
    folders = [library / str(number) for number in range(1100)]
    for folder in folders:
        folder.mkdir()
    put(folders[-1] / "a.jpg")
    scan(*folders)
    assert listed(library) == {"1099/a.jpg": 0}


def test_wrong_arguments_are_named(library):
    assert tagger("scan").exit_code == 2
    for arguments, named in [
        ([library / "typo"], "typo: No such file"),
        ([library, "--model", "typo"], "typo: no such model"),
    ]:
        result = tagger("scan", *arguments)
        assert result.exit_code == 1
        assert named in result.stderr
    assert status()["folders"] == []


def test_the_newest_photos_go_first_whatever_their_folder(library, monkeypatch):
    monkeypatch.setattr("tagger.library.workers.process.FILES_PER_WORKER", 1)
    monkeypatch.setattr("tagger.library.discovery.scheduler._HEAD_START", 60)
    years = {"b/2.jpg": 2025, "a/1.jpg": 2020, "c/3.jpg": 2010, "a/4.jpg": 1960}
    for name, year in years.items():
        os.utime(put(library / name), (0, (year - 1970) * 365 * 86400))
    news = []
    scan(library, report=news.append)
    done = [Path(it.path) for it in news if isinstance(it, Finished)]
    assert done == [library / name for name in years]


def test_a_terminal_gets_a_live_bar_with_rate_and_time_left(library):
    # Results are counted once a second, and a rate takes two counts before the last.
    write_settings("workers = 1")
    for number in range(10, 130):
        put(library / f"{number}.jpg", number)
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    process = subprocess.Popen([*COMMAND, "scan", library], stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with pytest.raises(OSError, match="Input/output"), os.fdopen(ours, "rb", 0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert process.wait() == 0
    for words in (b"Tagging", b"of 120", b" a second, ", b" left", b"120 analysed"):
        assert words in shown


def traced(tmp_path, calls, *arguments):
    if not shutil.which("strace"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs strace")
    trace = tmp_path / "trace"
    result = run(*arguments, prefix=["strace", "-f", "--seccomp-bpf", "-e", calls, "-o", trace])
    assert result.returncode == 0, result.stderr
    return trace.read_text()


def test_a_later_scan_touches_no_network_and_reads_each_original_once(library, tmp_path):
    put(library / "new.jpg", 20)
    trace = traced(tmp_path, "%network,%file", "scan", library, "--xmp")
    assert listed(library) == {"new.jpg": 20}
    assert "onnxruntime" in trace
    for call in ("connect(", "sendto(", "sendmsg(", "SOCK_DGRAM"):
        assert call not in trace
    opens = [line for line in trace.splitlines() if "openat(" in line and 'new.jpg"' in line]
    assert all("O_RDONLY" in line for line in opens)
    put(library / "newer.jpg", 0)
    assert traced(tmp_path, "openat", "scan", library).count('newer.jpg"') == 1


def test_an_unchanged_rescan_starts_no_worker_and_opens_no_photo(library, tmp_path):
    put(library / "a.jpg")
    put(library / "bad.jpg", b"")
    scan(library)
    trace = traced(tmp_path, "openat,execve", "scan", library)
    assert trace.count("execve(") == 1
    for absent in (".jpg", "/onnxruntime/", "/numpy/", "/alembic/", "/PIL/"):
        assert absent not in trace


@pytest.mark.parametrize(
    "limits",
    [
        {"proc/self/cgroup": "0::/a/b", "sys/fs/cgroup/a/cpu.max": "50000 100000"},
        {"proc/self/cgroup": "0::/", "sys/fs/cgroup/memory.max": str(700 << 20)},
        {
            "proc/self/cgroup": "1:cpu,cpuacct:/docker/1",
            "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "100000",
            "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
        },
        {"proc/self/cgroup": "4:memory:/", "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000"},
    ],
)
def test_workers_stay_within_a_containers_limits(tmp_path, monkeypatch, limits):
    monkeypatch.setattr("psutil.Process.cpu_affinity", lambda _: [0, 1], raising=False)
    put(tmp_path / "proc/self/cgroup", b"0::/")
    put(tmp_path / "sys/fs/cgroup/cpu.max", b"max 100000")
    assert default_workers(tmp_path) == 2
    for name, text in limits.items():
        put(tmp_path / name, text.encode())
    assert default_workers(tmp_path) == 1
