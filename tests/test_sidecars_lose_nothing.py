"""Sidecars keep last copies, stay as private as their photos, and can always be taken back."""

import os
import shutil
import signal
import stat
import subprocess
import sys

import psutil
import pytest

from tagger.catalog.files.roots import add_root
from tagger.sidecars.export import keep_current
from tagger.xmp.packet import HIERARCHICAL, REGIONS, WINDOWS_LISTS, Packet, items, qualified
from tests.support.catalogs import photo
from tests.support.cli import tagger
from tests.support.library import has_ended, in_namespace, run
from tests.support.released import RELEASED
from tests.support.sidecars import (
    bag,
    embed,
    exiftool_set,
    export,
    library,
    read,
    reject,
    rewrite,
    save_described,
    sidecars,
    snapshot,
    xmp,
)

RATING, CAPTION = qualified("xmp:Rating"), qualified("dc:description")
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, links or signals")


def assert_described(sidecar):
    assert "Emma" in read(sidecar)
    assert "People|Emma" in read(sidecar, HIERARCHICAL)
    assert (read(sidecar, RATING), read(sidecar, CAPTION)) == (["4"], ["First ride"])


def scanned(folder, *entries):
    catalog = library(folder, *entries)
    with catalog.write() as connection:
        add_root(connection, str(folder))
    return catalog


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def cut_the_xmp_short(path):
    data = path.read_bytes()
    start, end = data.index(b"<rdf:li>Emma"), data.index(b"</x:xmpmeta>")
    path.write_bytes(data[:start] + bytes(end - start) + data[end:])


STRIPPINGS = {
    "all": lambda path: save_described(path, with_xmp=False, with_exif=False),
    "XMP only": lambda path: save_described(path, with_xmp=False),
    "replaced by the editor's": lambda path: embed(path, xmp(attributes='xmp:Rating="0"')),
    "tagged anew": lambda path: embed(path, xmp(bag("dc:subject", "Noah"))),
    "emptied": lambda path: embed(path, xmp(bag("dc:subject") + bag("dc:description", ""))),
    "damaged": cut_the_xmp_short,
}


@pytest.mark.parametrize(
    ("how", "then"),
    [(how, "export") for how in STRIPPINGS]
    + [("XMP only", it) for it in ("watch", "remove", "reject")],
)
def test_a_stripped_photos_keywords_rating_and_caption_stay_in_its_sidecar(tmp_path, how, then):
    file, sidecar = tmp_path / "a.jpg", tmp_path / "a.jpg.xmp"
    save_described(file)
    catalog = library(tmp_path, "a.jpg")
    export("xmp")
    STRIPPINGS[how](file)

    if then == "watch":
        keep_current(catalog, catalog.settings, [1])
    else:
        if then == "reject":
            reject("riding_horse", file)
        said = export("xmp", *["--remove"] * (then == "remove")).stderr
        assert f"{sidecar}: keeps keywords" in said
    assert_described(sidecar)
    assert ("riding horse" in read(sidecar)) == (then in ("export", "watch"))

    for options in ([], ["--remove"]):
        export("xmp", *options)
        assert_described(sidecar)
    assert "riding horse" not in read(sidecar)


def test_a_caption_does_not_fall_back_to_the_cameras(tmp_path):
    save_described(tmp_path / "a.jpg")
    library(tmp_path, "a.jpg")
    export("xmp")
    exiftool_set(tmp_path / "a.jpg", "-XMP:Description=")
    export("xmp")
    assert_described(tmp_path / "a.jpg.xmp")


@pytest.mark.parametrize("loss", ["stripped", "deleted"])
def test_a_shared_sidecar_keeps_what_one_of_its_files_has_lost(tmp_path, loss):
    save_described(tmp_path / "a.JPG")
    embed(tmp_path / "a.NEF", xmp(bag("dc:subject", "sea"), 'xmp:Rating="0"'))
    library(tmp_path, "a.JPG", "a.NEF")
    export("xmp", "--naming", "stem")
    STRIPPINGS["all"](tmp_path / "a.JPG") if loss == "stripped" else (tmp_path / "a.JPG").unlink()
    export("xmp")
    assert_described(tmp_path / "a.xmp")


@pytest.mark.parametrize("left", [0, 700, None])
def test_what_was_copied_from_another_sidecar_outlives_it(tmp_path, left):
    library(tmp_path, "a.CR2")
    export("xmp")
    theirs = xmp(bag("dc:subject", "Emma", "Noah" * 200, "Mia"))
    (tmp_path / "a.xmp").write_bytes(theirs)
    export("xmp")
    (tmp_path / "a.xmp").write_bytes(theirs[:left])
    if left is None:
        (tmp_path / "a.xmp").unlink()
    export("xmp", "--remove")
    assert read(tmp_path / "a.CR2.xmp") == ["Emma", "Noah" * 200, "Mia"]


def test_two_sidecars_of_a_stripped_photo_do_not_rely_on_each_other(tmp_path):
    save_described(tmp_path / "a.jpg")
    library(tmp_path, "a.jpg")
    export("xmp")
    export("xmp", "--naming", "stem")
    STRIPPINGS["all"](tmp_path / "a.jpg")
    for options in ([], [], ["--remove"]):
        export("xmp", *options)
    assert_described(tmp_path / "a.jpg.xmp")
    assert_described(tmp_path / "a.xmp")


def test_a_value_that_an_app_appended_beside_our_copy_is_an_edit(tmp_path):
    save_described(tmp_path / "a.jpg")
    library(tmp_path, "a.jpg")
    export("xmp")
    second = '<rdf:Description xmlns:a="http://ns.adobe.com/xap/1.0/" a:Rating="5"/>'
    rewrite(tmp_path / "a.jpg.xmp", "</rdf:RDF>", f"{second}</rdf:RDF>")
    export("xmp", "--remove")
    assert b'Rating="5"' in (tmp_path / "a.jpg.xmp").read_bytes()


def test_a_dngs_undone_edit_leaves_its_sidecar(tmp_path):
    raw = 'xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" dc:format="image/dng"'
    embed(tmp_path / "a.dng", xmp(attributes=f'{raw} crs:Version="9" crs:CropTop="0.1"'))
    library(tmp_path, "a.dng")
    export("xmp")
    assert read(tmp_path / "a.dng.xmp", qualified("crs:CropTop")) == ["0.1"]
    embed(tmp_path / "a.dng", xmp(attributes=f'{raw} crs:Version="9"'))
    export("xmp")
    assert read(tmp_path / "a.dng.xmp", qualified("crs:CropTop")) == []


@posix
@pytest.mark.parametrize("private", ["from the start", "later", "beside the user's sidecar"])
def test_a_shared_sidecar_is_as_private_as_its_most_private_file(tmp_path, private):
    library(tmp_path, "a.JPG")
    save_described(tmp_path / "a.NEF")
    if private == "later":
        export("xmp", "--naming", "stem")
    elif private != "from the start":
        (tmp_path / "a.xmp").write_bytes(xmp())
    (tmp_path / "a.NEF").chmod(0o600)
    export("xmp", "--naming", "stem")
    assert "Emma" in read(tmp_path / "a.xmp")
    assert mode(tmp_path / "a.xmp") == 0o600
    assert "1 unchanged" in export("xmp").stderr


@posix
def test_the_users_sidecar_keeps_its_mode_while_nothing_private_is_copied_in(tmp_path):
    library(tmp_path, "a.jpg")
    (tmp_path / "a.jpg").chmod(0o600)
    (tmp_path / "a.xmp").write_bytes(xmp())
    (tmp_path / "a.xmp").chmod(0o644)
    export("xmp")
    assert mode(tmp_path / "a.xmp") == 0o644


@posix
def test_a_photo_for_one_group_gets_a_sidecar_for_that_group(tmp_path):
    library(tmp_path, "a.jpg")
    groups = [it for it in os.getgroups() if it != os.getegid()] if os.geteuid() else [4242]
    if not groups:
        pytest.skip("needs a second group")
    os.chown(tmp_path / "a.jpg", -1, groups[0])
    (tmp_path / "a.jpg").chmod(0o640)
    export("xmp")
    sidecar = tmp_path / "a.jpg.xmp"
    assert (sidecar.stat().st_gid, mode(sidecar)) == (groups[0], 0o640)


@posix
def test_only_links_that_stay_in_the_library_are_written_through(tmp_path):
    folder = tmp_path / "library"
    scanned(folder, "2024/in.jpg", "2024/out.jpg", "2024/dangling.jpg")
    for name, target in {"in": folder / "stored", "out": tmp_path / "elsewhere"}.items():
        target.write_bytes(xmp())
        (folder / f"2024/{name}.xmp").symlink_to(target)
    (folder / "2024/dangling.jpg.xmp").symlink_to(tmp_path / "absent")

    said = export("xmp").stderr

    assert read(folder / "stored") == ["riding horse"]
    assert (tmp_path / "elsewhere").read_bytes() == xmp()
    assert not (tmp_path / "absent").exists()
    assert "out.xmp: left alone: it is a link to" in said
    assert "dangling.jpg.xmp" in said


def test_remove_reaches_renamed_deleted_and_excluded_photos(tmp_path):
    names = ["kept.jpg", "renamed.jpg", "both.jpg", "old/moved.jpg", "gone.jpg", "Private/a.jpg"]
    scanned(tmp_path, *names)
    (tmp_path / "renamed.xmp").write_bytes(xmp(bag("dc:subject", "Emma")))
    export("xmp")
    for old, new in [("renamed.jpg", "x.jpg"), ("old", "new"), ("both.jpg", "y.jpg")]:
        (tmp_path / old).rename(tmp_path / new)
    (tmp_path / "both.jpg.xmp").rename(tmp_path / "y.jpg.xmp")
    (tmp_path / "gone.jpg").unlink()
    assert tagger("forget", tmp_path / "Private").exit_code == 0
    (tmp_path / "Private/.tagger-ignore").touch()
    (tmp_path / "#snapshot").mkdir()
    shutil.copyfile(tmp_path / "kept.jpg.xmp", tmp_path / "#snapshot/kept.jpg.xmp")
    (tmp_path / "unrelated.xmp").write_bytes(b"not XML")

    before = snapshot(tmp_path)
    assert len(export("xmp", "--remove", "--dry-run").lines) == 6
    assert snapshot(tmp_path) == before
    assert "unrelated" not in export("xmp", "--remove").stderr

    left = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.xmp")}
    assert left == {"renamed.xmp", "unrelated.xmp", "#snapshot/kept.jpg.xmp"}
    assert read(tmp_path / "renamed.xmp") == ["Emma"]


def test_remove_reaches_a_forgotten_folder_by_name_and_no_other(tmp_path):
    library(tmp_path, "one/a.jpg", "two/b.jpg")
    export("xmp")
    assert tagger("forget", tmp_path / "one", tmp_path / "two").exit_code == 0
    assert "--in FOLDER" in run("export", "xmp", "--remove").stderr
    assert tagger("export", "xmp", "--remove", "--in", tmp_path / "oen").exit_code == 1
    export("xmp", "--remove", "--in", tmp_path / "one")
    assert (sidecars(tmp_path / "one"), sidecars(tmp_path / "two")) == ([], ["b.jpg.xmp"])


@pytest.mark.parametrize("by", ["export", "watcher"])
@pytest.mark.parametrize("found_again", [True, False])
def test_reject_takes_back_what_an_earlier_catalog_wrote(tmp_path, by, found_again):
    old = tmp_path / "old.sqlite"
    (tmp_path / "a.xmp").write_bytes(xmp(bag("dc:subject", "reading")))
    library(tmp_path, photo("a.jpg", walking_dog=0.9, waving=0.9, reading=0.9), path=old)
    assert tagger("--catalog", old, "export", "xmp", "--regions").exit_code == 0
    catalog = library(tmp_path, photo("a.jpg", walking_dog=0.9 if found_again else 0.1))

    def sync():
        export("xmp") if by == "export" else keep_current(catalog, catalog.settings, None)

    sync()
    for action in ("walking_dog", "reading"):
        reject(action, tmp_path / "a.jpg")
    sync()

    assert read(tmp_path / "a.xmp") == ["reading", "waving"]
    assert b"walking" not in (tmp_path / "a.xmp").read_bytes()
    assert "stay in 1 sidecar" in export("xmp", "--remove").stderr
    export("xmp", "--remove", "--any-catalog")
    assert read(tmp_path / "a.xmp") == ["reading"]
    assert b"Record" not in (tmp_path / "a.xmp").read_bytes()


@pytest.fixture
def released(tmp_path):
    """Version 0.1.0 wrote these with `--regions`, for `save_described` photos that were tagged
    running and waving. `users.jpg.xmp` was there before, with Noah and two stars.
    """
    for name in ("made.jpg", "users.jpg"):
        save_described(tmp_path / name)
        shutil.copyfile(RELEASED / "sidecars" / f"{name}.xmp", tmp_path / f"{name}.xmp")
    library(tmp_path, *(photo(it, running=0.9, waving=0.9) for it in ("made.jpg", "users.jpg")))
    return tmp_path / "made.jpg.xmp", tmp_path / "users.jpg.xmp"


def test_sidecars_of_the_first_release_are_mended_and_can_be_taken_back(released, tmp_path):
    made, users = released
    assert read(made, qualified("photoshop:DateCreated"))
    assert len(items(Packet(made.read_bytes()).find(REGIONS))) == 2
    reject("running", tmp_path / "made.jpg")

    export("xmp")
    assert_described(made)
    assert read(made, qualified("photoshop:DateCreated")) == []
    assert read(made, WINDOWS_LISTS[0]) == ["People/Emma", "Actions/waving"]
    assert read(users, WINDOWS_LISTS[0]) == ["Noah", "Actions/running", "Actions/waving"]

    export("xmp", "--remove", "--any-catalog")
    assert not made.exists()
    left = Packet(users.read_bytes())
    assert [left.texts(it.tag) for it in left.properties()] == [["2"], ["Noah"], ["Noah"]]


@pytest.mark.parametrize("how", STRIPPINGS)
def test_sidecars_of_the_first_release_keep_their_last_copies(released, tmp_path, how):
    STRIPPINGS[how](tmp_path / "made.jpg")
    for options in ([], ["--remove", "--any-catalog"]):
        export("xmp", *options)
        assert_described(released[0])


KILLED_AT_THE_RENAME = """
import os, pathlib, sys
from tagger.cli.main import main
pathlib.Path.replace = lambda *_: os._exit(9)
main()
"""


def test_the_next_export_clears_what_a_killed_one_left(tmp_path):
    library(tmp_path, "a.jpg")
    (tmp_path / "a.xmp").write_bytes(xmp())
    subprocess.run([sys.executable, "-c", KILLED_AT_THE_RENAME, "export", "xmp"])
    assert len(list(tmp_path.glob(".tagger-*"))) == 1
    assert (tmp_path / "a.xmp").read_bytes() == xmp()
    assert export("xmp", "--remove").stderr.endswith("1 unchanged.\n")
    assert not list(tmp_path.glob(".*"))


KILLED_WITH_WORKERS = """
import os, time
from tagger.sidecars.export import _run_batches
for worker in _run_batches(lambda _: os.getpid(), iter([[]]), 2):
    print(worker, flush=True)
    time.sleep(600)
"""


@posix
def test_workers_do_not_outlive_a_killed_export():
    command = [sys.executable, "-c", KILLED_WITH_WORKERS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        worker = psutil.Process(int(process.stdout.readline()))
        process.send_signal(signal.SIGKILL)
        process.wait()
        process.stdout.read()  # Ends once every worker has closed it.
    psutil.wait_procs([worker], timeout=1)
    assert has_ended(worker)


def test_a_full_disk_names_the_sidecar_and_leaves_the_old_one(tmp_path):
    folder, kept = tmp_path / "photos", tmp_path / "kept"
    library(folder, "a.jpg", "b.jpg")
    (folder / "a.xmp").write_bytes(xmp())
    shutil.copytree(folder, kept)
    fill = 'mount -t tmpfs -o size=64k x "$1" && cp "$2"/* "$1" && ! cat /dev/zero > "$1/full"'
    then_list = ["sh", "-c", '"$@"; ls -A "$0"; cat "$0/a.xmp"', str(folder)]

    result = run("export", "xmp", prefix=in_namespace(fill, folder, kept) + then_list)

    for name in ("a.xmp", "b.jpg.xmp"):
        assert f"{folder / name}: No space left on device" in result.stderr
    assert result.stdout == f"a.jpg\na.xmp\nb.jpg\nfull\n{xmp().decode()}"


def test_a_sidecar_with_100_000_keywords_is_merged_like_any_other(tmp_path):
    """In quadratic time, this would take hours."""
    words = [f"word {number}" for number in range(100_000)]
    (tmp_path / "a.xmp").write_bytes(xmp(bag("dc:subject", *words)))
    library(tmp_path, "a.jpg")
    export("xmp")
    assert read(tmp_path / "a.xmp", HIERARCHICAL) == [*words, "Actions|riding horse"]
    export("xmp", "--remove")
    assert (read(tmp_path / "a.xmp"), read(tmp_path / "a.xmp", HIERARCHICAL)) == (words, [])
