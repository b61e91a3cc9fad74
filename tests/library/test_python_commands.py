"""A script can do what the commands do."""

import shutil

import pytest

import tagger
from tests.support.catalogs import photo
from tests.support.exports import listed, scanned
from tests.support.pictures import astronaut
from tests.support.sidecars import sidecars


def names(catalog, **filters):
    return sorted(it.path.name for it in tagger.query(catalog, **filters))


def test_a_script_scans_and_teaches_its_own_catalog(tmp_path, data):
    (photos := tmp_path / "photos").mkdir()
    astronaut().save(photos / "a.jpg")
    shutil.copy(data / "formats" / "bmp-example.bmp", photos / "b.bmp")
    (photos / "broken.jpg").write_bytes(b"no picture")
    with tagger.open_catalog(tmp_path / "own.sqlite") as catalog:
        with pytest.warns(UserWarning, match="broken.jpg"):
            summary = tagger.scan(catalog, photos, workers=1)
        assert (summary.outcomes["analysed"], summary.failed) == (2, 1)

        assert tagger.teach(catalog, "Our Thing", photos / "a.jpg").action == "our_thing"
        assert tagger.rename_action(catalog, "our_thing", "Her Thing") == "her_thing"
        assert "a.jpg" in names(catalog, action="her_thing")
        tagger.remove_action(catalog, "her_thing")
        with pytest.raises(tagger.TaggerError, match="her_thing"):
            names(catalog, action="her_thing")
    with tagger.open_catalog() as usual:
        assert not names(usual)


def test_a_script_gives_verdicts_and_exports(tmp_path):
    photos = tmp_path / "photos"
    catalog = scanned(photos, "a.jpg", "b.jpg", photo("c.jpg", people=[{}, {}]))
    assert tagger.reject(
        catalog, "riding horse", tagger.query(catalog, files_from=[photos / "a.jpg"])
    )
    assert tagger.confirm(catalog, "riding_horse", str(photos / "c.jpg"), person=1) == 1
    (record,) = tagger.query(catalog, people=2)
    assert [bool(it.tags) for it in record.people] == [False, True]

    report = tagger.export_links(catalog, tmp_path / "out", copy=True, action="riding_horse")
    assert report.exported == 2
    assert [it.rpartition("/")[2] for it in listed(tmp_path / "out")] == ["b.jpg", "c.jpg"]
    assert tagger.export_html(catalog, tmp_path / "all.html", title="Ours").exported == 3
    assert tagger.export_coco(catalog, tmp_path / "labels.json", people=2).exported == 1
    assert len(tagger.export_xmp(catalog, naming="stem", set_label="red").changes) == 3
    assert sidecars(photos) == ["a.xmp", "b.xmp", "c.xmp"]
    tagger.remove_xmp(catalog)
    assert not sidecars(photos)

    assert tagger.reject(catalog, "riding_horse", photos / "a.jpg", undo=True) == 1
    (photos / "b.jpg").unlink()
    with pytest.warns(UserWarning, match="b.jpg"):
        assert tagger.export_links(catalog, tmp_path / "new", copy=True, flat=True).exported == 2


@pytest.mark.parametrize(
    "slip",
    [
        lambda it: tagger.scan(it, []),
        lambda it: tagger.scan(it, ""),
        lambda it: tagger.confirm(it, "running", 3),
        lambda it: tagger.export_links(it, ""),
        lambda it: tagger.export_clips(it, "out", keyword="nobody's"),
        lambda it: tagger.export_xmp(it, naming="short"),
        lambda it: tagger.export_xmp(it, set_ratings=3),
    ],
)
def test_a_slip_raises_and_changes_nothing(tmp_path, monkeypatch, slip):
    catalog = scanned(tmp_path, "a.jpg")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tagger.TaggerError):
        slip(catalog)
    assert [it.name for it in tmp_path.iterdir()] == ["a.jpg"]
