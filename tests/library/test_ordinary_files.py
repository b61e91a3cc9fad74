"""Files as users of other tools have reported them, and a catalog from before they were read."""

import csv
import shutil
from pathlib import Path

from alembic.migration import MigrationContext
from alembic.operations import Operations
from pytest import approx
from tagger.migrations.versions import read_again

from tagger.catalog.database import open_catalog
from tagger.media.opening import open_media, read_picture
from tests.support.cli import found, json_records, tagger
from tests.support.library import put, scan, sql
from tests.support.released import restore_released
from tests.support.sidecars import xmp
from tests.support.videos import paint


def test_every_ordinary_file_is_read_and_tagged(data):
    with (data / "ordinary/expected.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    scan(data / "ordinary")
    records = {Path(it["path"]).name: it for it in json_records("--action", "riding_horse")}
    assert records.keys() == {row["file"] for row in rows}
    for row in rows:
        record = records[row["file"]]
        assert record["width"] == int(row["width"] or record["width"]), row
        assert (record["taken"] or "").startswith(row["taken"]), row
        assert record["latitude"] == (approx(float(row["latitude"])) if row["latitude"] else None)
        assert not row["keyword"] or row["keyword"] in record["keywords"], row


def test_files_from_phones_icloud_and_camcorders_are_paired_dated_and_found(
    data, library, tmp_path
):
    for name in ("live", "pixel", "icloud", "camcorder", "caption"):
        shutil.copytree(data / "reported" / name, library / name)
    scan(library)
    assert found("--in", library / "live", "--unique") == ["IMG_7943.HEIC"]
    assert len(found("--in", library / "pixel", "--unique")) == 1
    (record,) = json_records("--in", library / "icloud")
    assert (record["taken"][:7], record["taken_source"]) == ("2019-05", "icloud")
    assert "A001C001.MXF" in found("--kind", "video", "--action", "riding_horse")
    assert found("--description", "北京") == ["zh.jpg"]
    out, filters = tmp_path / "out", ("--in", library / "pixel", "--unique")
    assert tagger("export", "links", out, "--copy", "--flat", *filters).exit_code == 0
    assert sorted(it.suffix for it in out.glob("PXL*")) == [".dng", ".jpg"]


def test_source_code_is_not_taken_for_a_damaged_video(library):
    paint(library / "recording.ts", 1, rate=2)
    for name in ("app.ts", "index.mts", "go.mod"):
        put(library / name, b"export const answer = 42;\n" * 30)
    assert scan(library).outcomes == {"analysed": 1, "skipped": 3}
    assert found() == ["recording.ts"]


def test_a_catalog_from_before_gets_pairs_and_dates_without_an_analysis(library):
    put(library / "IMG_1.jpg")
    put(library / "shutterstock_20110523.jpg")
    put(library / "IMG_1.jpg.json", b'{"photoTakenTime": {"timestamp": "1486123200"}}')
    paint(library / "IMG_1_HEVC.MOV", 1, rate=2)
    scan(library)
    right, stems = json_records(), sql("SELECT id, stem FROM files")
    sql(
        "UPDATE files SET stem = id, embedded_taken = '2011-05-23T00:00:00',"
        " sidecar_taken = NULL, sidecar_names = x'', sidecar_stamp = 0 WHERE instr(path, ?)",
        bytes(library),
    )
    with (
        open_catalog() as catalog,
        catalog.write() as connection,
        Operations.context(MigrationContext.configure(connection)),
    ):
        read_again.upgrade()
    assert scan(library).outcomes["analysed"] == 0
    assert (json_records(), sql("SELECT id, stem FROM files")) == (right, stems)


def test_a_released_catalog_gets_the_better_values_on_the_next_scan(tmp_path):
    library = tmp_path / "library"
    catalog = restore_released(library)
    identities = "SELECT files.id, identity FROM files JOIN pictures ON pictures.id = picture_id"
    before = sql(identities, catalog=catalog)
    scan(library)
    (record,) = json_records("--keyword", "Tripod")
    assert (record["taken_source"], record["taken_precision"]) == ("exif", "second")
    assert sql(identities) == before


def test_a_sidecar_that_turns_a_photo_has_it_analysed_again_and_its_verdicts_follow(library):
    path = put(library / "a.jpg", 2)
    scan(library)
    assert tagger("confirm", "smoking", path).exit_code == 0
    sql("UPDATE verdicts SET box = '[0, 0, 0.5, 0.25]'")
    put(library / "a.jpg.xmp", xmp("", 'xmp:Rating="3"'))
    assert scan(library).outcomes["analysed"] == 0

    put(library / "a.jpg.xmp", xmp("", 'xmlns:t="http://ns.adobe.com/tiff/1.0/" t:Orientation="6"'))
    assert scan(library).outcomes["analysed"] == 1
    (record,) = json_records()
    assert (record["width"], record["height"]) == read_picture(path, 512).size == (512, 510)
    shown = "FROM files JOIN pictures ON pictures.id = files.picture_id WHERE NOT missing"
    assert sql(f"SELECT identity {shown}") == [(open_media(path).identity,)]
    boxes = f"SELECT box FROM verdicts WHERE picture_id = (SELECT picture_id {shown})"
    assert sql(boxes) == [("[0.75, 0, 1, 0.5]",)]

    (library / "a.jpg.xmp").unlink()
    assert scan(library).outcomes["analysed"] == 0
    assert json_records()[0]["width"] == 510


def test_files_are_found_by_their_colour_labels(library):
    for name in "abc":
        put(library / f"{name}.jpg")
    put(library / "a.jpg.xmp", xmp("", 'xmp:Label="Rot"'))
    put(library / "b.jpg.xmp", xmp("", 'xmp:Label="To print"'))
    scan(library)
    assert found("--label", "RED") == ["a.jpg"]
    assert found("--label", "red,to print") == ["b.jpg", "a.jpg"]
    assert found("--label", "red", "--label", "to print") == []
    assert "There are red, to print." in tagger("query", "--label", "print").stderr
