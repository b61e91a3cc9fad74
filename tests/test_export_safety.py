"""No export loses a last good copy or a user's edit, and none shows what the user kept out."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.filming import film
from tagger.export import folder as folder_module
from tagger.export.marks import DRAWING_MARK, IGNORE_MARKER
from tagger.library.discovery.listing import list_folder
from tagger.library.discovery.skip_rules import SkipRules
from tagger.media.opening import open_media
from tests.support.catalogs import photo, video
from tests.support.cli import tagger
from tests.support.exports import listed, save_noise, scanned
from tests.support.library import in_namespace, run
from tests.support.pictures import encoded, linear_dng
from tests.support.released import restore_released
from tests.support.sidecars import bag, export, snapshot, xmp
from tests.support.videos import paint

EXPORTS = [
    ("links", "out"),
    ("links", "out", "--copy"),
    ("links", "out", "--copy", "--flat"),
    ("clips", "out"),
    ("html", "out"),
    ("html", "out/page.html"),
    ("coco", "out"),
    ("coco", "out/labels.json"),
]
OUT, PHOTOS = Path("out"), Path("photos")

RELEASED_LINE = (
    '["b48d94d5a95fdad5", "13b120dc91b8bfc7", "smoking", "f8cddfb6b04495c179d2304339104540", '
    '"smoking", "cat.jpg", "6478/1798906632669317524"]\n'
)
KILLED_AT_A_RENAME = """
import itertools, os, sys
from tagger.cli.main import main
renames, fatal = itertools.count(1), int(sys.argv.pop(1))
def on_event(event, arguments):
    if event == "os.rename" and ".tagger-" in str(arguments[0]) and next(renames) == fatal:
        os._exit(9)
sys.addaudithook(on_event)
main()
"""

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PHOTOS.mkdir()
    return tmp_path / PHOTOS


def with_a_video(photos, *entries):
    paint(photos / "ride.mp4", 4, (1, 3))
    scanned(photos, video("ride.mp4", ("riding_horse", 1, 3, 0.9)), *entries)


def edit_in_place(path):
    """As tools do that keep a file's size and time."""
    status, data = path.stat(), bytearray(path.read_bytes())
    data[-9] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    return bytes(data)


def contents(folder):
    return {data for data, _ in snapshot(folder).values()}


def copy_without_times(source, target):
    """As `cp -r` does."""
    shutil.copytree(source, target, symlinks=True, copy_function=shutil.copyfile)
    return Path(target)


def as_released(out):
    """Version 0.1 wrote seven fields a line, and empty markers."""
    for manifest in out.glob(".tagger-*.jsonl"):
        lines = manifest.read_text().splitlines()
        manifest.write_text("".join(f"{json.dumps(json.loads(it)[:7])}\n" for it in lines))
    for marker in out.rglob(IGNORE_MARKER):
        marker.write_bytes(b"")


def seen_by_scans(folder):
    listing = list_folder(str(folder), SkipRules(str(folder), ()), False)
    return sorted(name for name, *_ in listing.media)


def killed(rename, *arguments):
    command = [sys.executable, "-c", KILLED_AT_A_RENAME, str(rename), "export", *arguments]
    assert subprocess.run(command).returncode == 9


def truncate(path):
    path.write_bytes(path.read_bytes()[:700])


@pytest.mark.parametrize(
    "harm", [truncate, edit_in_place, lambda path: save_noise(path, "another card")]
)
def test_only_what_was_scanned_is_copied_and_a_good_copy_outlives_its_original(photos, harm):
    scanned(photos, photo("a.jpg", running=0.9, rating=1), photo("b.jpg", running=0.9, rating=5))
    good = (photos / "a.jpg").read_bytes()
    export("links", OUT, "--copy")
    harm(photos / "a.jpg")

    for options in ((), ("--rating", "5")):
        export("links", OUT, "--copy", *options)
        assert (OUT / "running/a.jpg").read_bytes() == good
    for command in (("links", "--copy"), ("html",), ("coco",)):
        assert "a.jpg: " in export(*command, command[0]).stderr
    assert listed(Path("links")) == ["running/b.jpg"]
    assert "a.jpg" not in Path("html/index.html").read_text()
    assert listed(Path("coco/images")) == ["b.jpg"]
    assert tagger("show", photos / "a.jpg", "--draw", "drawn.png").exit_code == 1


def test_a_copy_follows_a_rescanned_original_but_keeps_what_that_has_lost(photos):
    for caption in ("", "short", "a longer caption"):
        save_noise(photos / "a.jpg", "a", comment=caption)
        scanned(photos, "a.jpg")
        export("links", OUT, "--copy", "--flat")
        assert (OUT / "a.jpg").read_bytes() == (photos / "a.jpg").read_bytes()
    assert listed(OUT) == ["a (2).jpg", "a.jpg"]
    assert b"short" in (OUT / "a (2).jpg").read_bytes()


def shoot(path, seed):
    """A file of the kind that its name says, with bytes that its identity does not cover."""
    path.parent.mkdir(exist_ok=True)
    noise = np.random.default_rng(seed).integers(0, 255, (24, 480, 3), "u1")
    if path.suffix == ".dng":
        path.write_bytes(linear_dng(picture := Image.fromarray(noise), preview=picture))
    elif path.suffix == ".heic":
        path.write_bytes(encoded(Image.fromarray(noise[:, :64]), "HEIF"))
    elif path.suffix == ".mp4":
        lossless = {"qp": "0", "preset": "ultrafast", "g": "1"}
        frames = (Image.fromarray(np.roll(noise, n, 0).reshape(96, 120, 3)) for n in range(60))
        film(path, ((n / 20, it) for n, it in enumerate(frames)), rate=20, options=lossless)
    else:
        save_noise(path, f"{seed}", xmp=xmp(bag("dc:subject", "Emma")))


def rot(path):
    """Damages it, and leaves its size and identity as they are."""
    identity, whole = open_media(path).identity, path.read_bytes()
    headers = [whole.find(mark) + 30 for mark in (b"hvcC", b"<dc:subject") if mark in whole]
    for at in (*headers, *range(len(whole) * 3 // 5, len(whole), 2000)):
        path.write_bytes(
            whole[:at] + bytes(it ^ 0x55 for it in whole[at : at + 8]) + whole[at + 8 :]
        )
        if open_media(path).identity == identity:
            return
    raise AssertionError(f"the identity of {path} covers all of it")


@pytest.mark.parametrize("options", [(), ("--rating", "5")], ids=["replaced", "removed"])
@pytest.mark.parametrize("name", ["a.dng", "a.heic", "a.mp4", "a.jpg"])
def test_a_good_copy_outlives_damage_that_a_scan_cannot_see(photos, name, options):
    shoot(photos / name, 0)
    good, entries = (photos / name).read_bytes(), (name, photo("b.jpg", running=0.9, rating=5))
    scanned(photos, *entries)
    export(*EXPORTS[2])
    rot(photos / name)
    scanned(photos, *entries)
    assert "Kept" in export(*EXPORTS[2], *options).stderr
    assert good in contents(OUT)
    assert options or (OUT / name).read_bytes() == (photos / name).read_bytes()


@pytest.mark.parametrize("is_damaged", [False, True])
@pytest.mark.parametrize("options", [("--keep-location",), ("--without", "running")])
def test_a_clip_goes_only_while_its_video_has_all_of_it(photos, options, is_damaged):
    shoot(photos / "a.mp4", 0)
    with_a_video(photos, entry := video("a.mp4", ("running", 0.6, 2.9, 0.9)))
    export("clips", OUT)
    [clip] = OUT.glob("running/*.mp4")
    good = clip.read_bytes()
    if is_damaged:
        rot(photos / "a.mp4")
        scanned(photos, entry)
    assert ("Kept" in export("clips", OUT, *options).stderr) == is_damaged
    assert len(list(OUT.glob("running/*.mp4"))) == is_damaged + ("--keep-location" in options)
    assert good in contents(OUT) or not is_damaged


@pytest.mark.parametrize(
    ("command", "released"),
    [*((it, False) for it in (EXPORTS[1], EXPORTS[3], EXPORTS[4], EXPORTS[6])), (EXPORTS[1], True)],
)
def test_an_edit_that_kept_size_and_time_is_not_deleted(photos, command, released):
    with_a_video(photos, "a.jpg")
    export(*command)
    if released:
        as_released(OUT)
    edited = {edit_in_place(it) for it in OUT.glob("*/*") if it.suffix in (".jpg", ".mp4")}
    paint(photos / "run.mp4", 3, (1, 2))
    scanned(photos, photo("b.jpg", running=0.9), video("run.mp4", ("running", 1, 2, 0.9)))

    export(*command, "--without", "riding_horse")

    assert edited and edited < contents(OUT)


@pytest.mark.parametrize("command", EXPORTS)
def test_a_run_that_matches_nothing_removes_nothing(photos, command):
    with_a_video(photos, "a.jpg")
    export(*command)
    before = snapshot(OUT)
    assert "nothing was removed" in export(*command, "--people", "7").stderr
    assert before and snapshot(OUT) == before


@pytest.mark.parametrize("command", EXPORTS[1:7])
def test_nothing_shrinks_while_one_of_two_drives_is_away(photos, tmp_path, command):
    with_a_video(photos, "a.jpg")
    (other := tmp_path / "other").mkdir()
    paint(other / "run.mp4", 3, (1, 2))
    scanned(other, "b.jpg", video("run.mp4", ("running", 1, 2, 0.9)))
    export(*command)
    before = contents(OUT)
    other.rename("away")

    result = tagger("export", *command)

    assert contents(OUT) == before
    if command[1].endswith(".html"):
        assert result.exit_code == 1
        assert "was left as it is" in result.stderr and "b.jpg: no such file" in result.stderr


def test_a_file_that_a_gallery_never_showed_does_not_hold_it_up(photos):
    scanned(photos, "a.jpg")
    export("html", "page.html")
    scanned(photos, "b.jpg", "gone.jpg")
    (photos / "gone.jpg").unlink()
    assert "1 problem" in export("html", "page.html").stderr
    assert 'alt="b.jpg"' in Path("page.html").read_text()


def two_photos(photos):
    scanned(photos, photo("public.jpg", running=0.9), photo("secret.jpg", cooking=0.9))


def assert_holds_only_the_public_photo(gallery):
    export("html", gallery, "--action", "running")
    pictures = {it.name for it in (gallery / "pictures").iterdir()}
    assert pictures == {IGNORE_MARKER, "1.jpg", "1-small.jpg"}
    assert not any(b"secret" in it.read_bytes() for it in gallery.iterdir() if it.is_file())


@pytest.mark.parametrize("released", [False, True])
def test_a_copied_gallery_drops_the_pictures_that_it_no_longer_shows(photos, released):
    two_photos(photos)
    export("html", OUT)
    if released:
        as_released(OUT)
    assert_holds_only_the_public_photo(copy_without_times(OUT, "copy"))


@pytest.mark.parametrize("rename", [2, 5])
def test_a_killed_gallery_leaves_no_picture_behind_after_the_next_run(photos, rename):
    two_photos(photos)
    killed(rename, "html", "out")
    assert list(OUT.rglob(".tagger-*-*-*"))
    assert_holds_only_the_public_photo(OUT)


def test_a_copy_that_a_killed_run_was_replacing_is_still_known(photos):
    for caption in ("", "new"):
        save_noise(photos / "a.jpg", "a", comment=caption)
        scanned(photos, "a.jpg")
        export(*EXPORTS[2]) if not caption else killed(1, *EXPORTS[2])
    export(*EXPORTS[2])
    assert {it.name for it in OUT.glob("*.jpg")} == {"a.jpg"}
    assert (OUT / "a.jpg").read_bytes() == (photos / "a.jpg").read_bytes()


def test_a_second_export_into_a_busy_folder_is_refused(photos, monkeypatch):
    two_photos(photos)
    prune, second = folder_module.OutputFolder.prune, []

    def prune_beside_another_export(folder):
        second.append(tagger("export", "html", OUT))
        prune(folder)

    with monkeypatch.context() as patch:
        patch.setattr(folder_module.OutputFolder, "prune", prune_beside_another_export)
        export("html", OUT, "--action", "running")
    assert second[0].exit_code == 1 and "another export is writing here" in second[0].stderr
    assert_holds_only_the_public_photo(OUT)


@pytest.mark.parametrize("command", [it for it in EXPORTS if it[0] != "clips"])
def test_photos_rated_as_rejected_are_exported_only_when_asked_for(photos, command):
    def shown():
        texts = [it.read_text() for it in OUT.rglob("*") if it.suffix in (".html", ".json")]
        return {it for it in ("good.jpg", "bad.jpg") if it in " ".join(texts + listed(OUT))}

    scanned(photos, "good.jpg", photo("bad.jpg", riding_horse=0.9, rating=-1))
    assert "rated rejected (`--rating -1` exports those): 1 file." in export(*command).stderr
    assert shown() == {"good.jpg"}
    export(*command, "--rating", "-1")
    assert shown() == {"bad.jpg"}


@posix_only
@pytest.mark.parametrize("is_rerun", [False, True])
@pytest.mark.parametrize("command", EXPORTS[1:7])
def test_what_is_made_from_a_private_file_is_private(photos, command, is_rerun):
    with_a_video(photos, "a.jpg")
    if is_rerun:
        export(*command)
    for original in photos.iterdir():
        original.chmod(0o600)
    export(*command)
    assert tagger("show", photos / "a.jpg", "--draw", OUT / "drawn.png").exit_code == 0
    assert {(OUT / it).stat().st_mode & 0o777 for it in listed(OUT)} == {0o600}


@posix_only
def test_a_gallery_of_public_photos_is_as_public_as_any_new_file(photos):
    scanned(photos, "a.jpg")
    export("html", OUT)
    assert {(OUT / it).stat().st_mode for it in listed(OUT)} == {(photos / "a.jpg").stat().st_mode}


def test_an_empty_folder_of_the_users_gets_no_marker(photos):
    scanned(photos, "a.jpg")
    (photos / "riding_horse").mkdir()
    export("links", photos)
    assert list((photos / "riding_horse").iterdir()) == []


@pytest.mark.parametrize(
    ("options", "released"), [((), False), ((), True), (("--copy", "--flat"), False)]
)
def test_scans_skip_exported_files_but_not_photos_put_beside_them(photos, options, released):
    scanned(photos, "x/a.jpg")
    export("links", photos, *options)
    if released:
        as_released(photos)
    folder = photos if "--flat" in options else photos / "riding_horse"
    assert (folder / "a.jpg").exists() and seen_by_scans(folder) == []

    save_noise(folder / "mine.jpg", "mine")
    (folder / "more").mkdir()

    assert seen_by_scans(folder) == ["mine.jpg"]
    assert SkipRules(str(photos), ()).reaches(str(folder / "more"))


def test_a_marker_of_the_users_own_keeps_hiding_and_is_named(photos):
    save_noise(photos / "riding_horse/private.jpg", "private")
    scanned(photos, "a.jpg")
    export("links", "elsewhere")
    # Version 0.1 filled a folder that the user had marked.
    for path in (*Path("elsewhere").glob(".*"), *Path("elsewhere").glob("*/*")):
        path.rename(photos / path.relative_to("elsewhere"))
    as_released(photos)

    for _ in range(2):
        assert seen_by_scans(photos / "riding_horse") == []
        assert "Not scanned until you delete" in export("links", photos).stderr


def test_the_marker_goes_with_the_last_exported_file(photos):
    scanned(photos, "a.jpg", photo("b.jpg", running=0.9))
    export("links", OUT)
    (OUT / "running/notes.txt").touch()
    export("links", OUT, "--without", "running")
    assert [it.name for it in (OUT / "running").iterdir()] == ["notes.txt"]


def test_a_folder_that_the_released_version_wrote_is_recognised(tmp_path):
    restore_released(library := tmp_path / "library")
    (OUT / "smoking").mkdir(parents=True)
    (OUT / "smoking" / IGNORE_MARKER).touch()
    shutil.copyfile(library / "cat.jpg", OUT / "smoking/cat.jpg")
    (OUT / ".tagger-links.jsonl").write_text(RELEASED_LINE)

    export("links", OUT, "--action", "smoking")
    assert listed(OUT) == ["smoking/cat.jpg", "smoking/cat.jpg.xmp"]
    assert not (OUT / "smoking/cat.jpg").is_symlink()
    export("links", OUT, "--without", "smoking")
    assert not (OUT / "smoking").exists()


def test_matches_without_a_tag_get_a_folder_or_are_counted(photos):
    scanned(photos, photo("a.jpg", running=0.9, rating=4), photo("b.jpg", rating=4))
    assert "no tag (`--flat` or a filter takes those): 1 file." in export("links", OUT).stderr
    assert listed(OUT) == ["running/a.jpg"]
    export("links", OUT, "--rating", "4")
    assert listed(OUT) == ["running/a.jpg", "untagged/b.jpg"]


@pytest.mark.parametrize(
    ("command", "size", "named"),
    [
        (EXPORTS[1], "8k", "out/riding_horse/ride.mp4"),
        (EXPORTS[3], "8k", "out/riding_horse/ride 00m01s-00m03s.mp4"),
        (EXPORTS[4], "8k", "out/index.html"),
        (EXPORTS[5], "4k", "out/page.html"),
    ],
)
def test_a_full_disk_ends_the_export_and_names_the_file(photos, command, size, named):
    with_a_video(photos)
    OUT.mkdir()
    small_disk = in_namespace('mount -t tmpfs -o size=$1 none "$2"', size, OUT)
    result = run("export", *command, prefix=small_disk)
    assert (result.returncode, result.stderr) == (1, f"Error: {named}: No space left on device\n")


@pytest.mark.parametrize("name", ["drawn.png", "drawn.jpg"])
def test_a_drawing_that_the_user_painted_on_is_not_replaced(photos, name):
    scanned(photos, "a.jpg")
    Image.new("RGB", (9, 9)).save(name, "JPEG", comment=DRAWING_MARK)  # as version 0.1 marked it
    assert tagger("show", photos / "a.jpg", "--draw", name).exit_code == 0
    edited = edit_in_place(Path(name))
    assert tagger("show", photos / "a.jpg", "--draw", name).exit_code == 1
    assert Path(name).read_bytes() == edited


@pytest.mark.parametrize("seed", range(4))
def test_no_history_of_copies_loses_a_photo_or_an_edit(photos, seed):
    chance, out, precious = random.Random(seed), OUT, set()
    names = ["x/a.jpg", "y/a.jpg", "x/b.dng", "y/b.heic", "y/c.mp4"]
    intact = set()
    for step in range(45):
        original = photos / (name := chance.choice(names))
        copies = [out / it for it in listed(out)]
        event = chance.choice(
            ["shoot"] * 2 + ["export"] * 4 + ["harm", "rot", "rot", "edit", "cp", "downgrade"]
        )
        if event == "shoot" or not step:
            if original.exists() and original.read_bytes() not in contents(out):
                precious.discard(original.read_bytes())
            shoot(original, step)
            intact.add(original.read_bytes())
            action = chance.choice(["running", "cooking"])
            scanned(photos, photo(name, rating=chance.randint(-1, 5), **{action: 0.9}))
        elif event == "harm" and original.exists() and original.stat().st_size > 700:
            if original.read_bytes() not in contents(out):
                precious.discard(original.read_bytes())
            chance.choice([truncate, edit_in_place, Path.unlink])(original)
        elif event == "rot" and original.exists() and original.read_bytes() in intact:
            if original.read_bytes() not in contents(out):
                precious.discard(original.read_bytes())
            rot(original)
            scanned(photos, photo(name, rating=chance.randint(-1, 5), running=0.9))
        elif event == "edit" and copies:
            precious.discard((copy := chance.choice(copies)).read_bytes())
            precious.add(edit_in_place(copy))
        elif event == "cp" and copies:
            out = copy_without_times(out, f"copy {step}")
        elif event == "downgrade":
            as_released(out)
        elif event == "export":
            options = chance.choice([(), ("--flat",), ("--action", "running"), ("--rating", "3")])
            tagger("export", "links", out, "--copy", *options)
            precious |= contents(out)
        assert precious <= contents(out) | contents(photos), (step, event)
    assert precious


@pytest.mark.parametrize("options", [(), ("--rating", "5")], ids=["replaced", "removed"])
@pytest.mark.parametrize("holder", ["a.jpg", "a.xmp"])
def test_a_copy_stays_when_the_library_has_a_larger_file_without_its_keywords(
    photos, holder, options
):
    def export_with(keyword, stars, *options):
        packet = xmp(bag("dc:subject", *keyword), f'xmp:Rating="{stars}"')
        save_noise(photos / "a.jpg", "a.jpg", xmp=packet if holder == "a.jpg" else b"")
        if holder == "a.xmp":
            (photos / holder).write_bytes(packet)
        scanned(photos, photo("a.jpg", running=0.9), photo("b.jpg", running=0.9, rating=5))
        export("links", OUT, "--copy", *options)

    export_with(["Emma"], 3)
    first = listed(OUT)
    export_with(["Emma", "sea"], 4)
    assert listed(OUT) == first
    export_with(["another, longer keyword" * 9], 4, *options)
    assert any(b"Emma" in data for data in contents(OUT))
