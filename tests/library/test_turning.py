"""A photo whose orientation alone has changed keeps what the user said of it."""

import io

from PIL import Image

from tagger.media.opening import open_media
from tests.support.cli import found, json_records, tagger
from tests.support.library import jpeg, put, scan, sql
from tests.support.released import restore_released

ORIENTATION = 0x0112


def turned(photo, orientation):
    """The same coded pixels, behind an EXIF block that holds only the orientation."""
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    block = exif.tobytes()
    return photo[:2] + b"\xff\xe1" + (len(block) + 2).to_bytes(2) + block + photo[2:]


def tags_of_people():
    [record] = json_records()
    return [
        [tag["action"] for tag in it["tags"] if tag["source"] == "user"] for it in record["people"]
    ]


def test_a_verdict_stays_with_its_person_when_a_photo_is_mirrored_and_renamed(tmp_path):
    pair = Image.new("RGB", (640, 320))
    pair.paste(Image.open(io.BytesIO(jpeg())).resize((320, 320)))
    pair.save(out := io.BytesIO(), "JPEG")
    path = put(tmp_path / "a.jpg", out.getvalue())
    scan(tmp_path)
    tagger("confirm", "smoking", path, "--person", 1)
    tagger("confirm", "skiing", path, "--person", 1)

    path.unlink()
    path = put(tmp_path / "b.jpg", turned(out.getvalue(), 2))
    scan(tmp_path)
    assert json_records()[0]["people"][0]["box"][0] > 0.45
    assert tags_of_people()[0] == ["skiing", "smoking"]

    # Verdicts that change meanwhile hold once it is turned back.
    tagger("confirm", "skiing", path, "--undo")
    tagger("reject", "smoking", path, "--person", 1)
    tagger("confirm", "smoking", path, "--person", 1)
    tagger("confirm", "running", path, "--person", 1)
    put(path, out.getvalue())
    scan(tmp_path)
    assert tags_of_people()[0] == ["running", "smoking"]

    assert tagger("forget", "--purge", path).exit_code == 0
    assert sql("SELECT count(*) FROM pictures") == [(0,)]


def test_a_rejected_tag_does_not_return_and_a_counter_example_stays_one(tmp_path):
    restore_released(library := tmp_path / "library")
    path = library / "astronaut.jpg"
    tagger("reject", "smoking", path)
    first = "SELECT min(name) FROM taught_examples"
    counter_example = (
        f"UPDATE taught_examples SET identity = ?, positive = 0 WHERE name = ({first})"
    )
    sql(counter_example, open_media(path).identity)
    assert tagger("backup", tmp_path / "backup").exit_code == 0

    put(path, turned(path.read_bytes(), 2))
    scan(path)
    assert "astronaut.jpg" not in found("--action", "smoking", "--min-score", 0)
    assert found("--action", "space_flight") == []
    examples = sql("SELECT identity, positive FROM taught_examples")
    assert len(examples) == 5
    assert (open_media(path).identity, 0) in examples
    assert tagger("backup", tmp_path / "backup").exit_code == 0
