import os
import pickle
import struct
import subprocess
import sys
import threading
import zlib

import pytest
from PIL import Image

from tagger.media import photo as photo_module
from tagger.media.errors import UnreadableError
from tagger.media.limits import MAX_PHOTO_BYTES, huge_picture_lock
from tagger.media.opening import open_media
from tests.support.pictures import SAVERS, astronaut, astronaut_as, difference, encoded


def reason(source):
    with pytest.raises(UnreadableError) as refusal:
        open_media(source, "the-name").image(480)
    assert str(pickle.loads(pickle.dumps(refusal.value))).startswith("the-name: ")
    return refusal.value.reason


@pytest.mark.parametrize("name", SAVERS)
def test_half_a_picture_is_never_a_result(name, capfd):
    whole = astronaut_as(name)
    for share in (0.005, 0.1, 0.3):
        assert "cut off" in reason(whole[: int(len(whole) * share)])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "name", [name for name in SAVERS if name[-3:] not in ("bmp", "iff", "dng")]
)
def test_nor_is_a_copy_that_has_only_set_its_space_aside(name):
    whole = astronaut_as(name)
    assert "cut off" in reason(whole[: len(whole) // 3].ljust(len(whole), b"\0"))


def test_nor_is_a_cut_off_jpeg_that_something_has_closed():
    whole = astronaut_as("plain.jpg")
    assert "cut off" in reason(whole[: len(whole) // 2] + b"\xff\xd9")


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"subsampling": 0}, {"keep_rgb": True}]
)
def test_a_jpeg_with_a_grey_border_is_whole(mode, options):
    framed = Image.new("RGB", (640, 480), (128, 128, 128))
    framed.paste(astronaut())
    framed = framed.convert(mode)
    image = open_media(encoded(framed, "JPEG", **options)).image(480)
    assert difference(image, framed.convert("RGB")) < 3


def test_a_jpeg_that_lacks_only_its_end_marker_is_whole():
    data = astronaut_as("plain.jpg")[:-2] + b"a maker's trailer" * 9
    assert difference(open_media(data).image(480), astronaut()) < 4


def test_files_that_are_no_pictures_say_what_they_are(tmp_path):
    assert reason(b"") == "the file is empty"
    assert reason(bytes(5000)) == "the file starts with nothing but zeros"
    assert "not a photo or video" in reason(b"<html>Not found</html>")
    assert reason(tmp_path / "gone.jpg") == "no such file or directory"
    assert reason(tmp_path) == "it is not a regular file"


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def grey_png(width, height, rows=None):
    """Truecolour, made without ever holding the picture."""
    packer, row = zlib.compressobj(1), b"\0" + b"\x60" * (3 * width)
    pixels = b"".join(packer.compress(row) for _ in range(rows or height)) + packer.flush()
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = png_chunk(b"IHDR", header), png_chunk(b"IDAT", pixels), png_chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def test_a_picture_past_the_limits_is_refused_before_it_is_decoded(tmp_path):
    with pytest.raises(UnreadableError, match="40000 x 40000 pixels is past the limit of 500 mega"):
        open_media(grey_png(40_000, 40_000, rows=1))
    with pytest.raises(UnreadableError, match=r"would take 1\.9 GB to decode"):
        open_media(grey_png(22_000, 22_000, rows=1))
    (path := tmp_path / "vast.jpg").write_bytes(astronaut_as("plain.jpg"))
    os.truncate(path, MAX_PHOTO_BYTES + 10**6)
    assert reason(path) == "751 MB is past the limit of 750 MB for a photo"


@pytest.mark.parametrize(
    ("make", "most_megabytes"),
    [
        (lambda: encoded(Image.new("L", (16320, 12240), 0x60), "JPEG"), 200),
        (lambda: encoded(Image.new("L", (65000, 1500), 0x60), "JPEG"), 200),
        (lambda: grey_png(16320, 12240), 1000),
        (lambda: encoded(Image.new("RGB", (8160, 6120), "#606060"), "TIFF"), 300),
    ],
    ids=["200-megapixel JPEG", "panorama", "200-megapixel PNG", "150 MB TIFF"],
)
@pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc")
def test_huge_pictures_are_read_in_bounded_memory(tmp_path, make, most_megabytes):
    (tmp_path / "huge").write_bytes(make())
    script = """if True:
        import pathlib, re, sys
        from tagger.media.opening import open_media
        pixels = open_media(pathlib.Path(sys.argv[1])).pixels()
        peak = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
        print(max(pixels.shape), round(pixels.mean()), int(peak) // 1000)
    """
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "huge"])
    long_side, grey, megabytes = map(int, output.split())
    assert 480 <= long_side < 960
    assert grey == 0x60
    assert megabytes < most_megabytes


def test_a_huge_picture_waits_its_turn_and_says_so_while_others_go_ahead():
    huge, waiting, done = open_media(grey_png(8000, 7000)), threading.Event(), threading.Event()
    reader = threading.Thread(target=lambda: (huge.pixels(on_wait=waiting.set), done.set()))
    with huge_picture_lock(lambda: None):
        reader.start()
        assert waiting.wait(60)
        assert open_media(astronaut_as("plain.png")).pixels().shape == (384, 512, 3)
        assert not done.is_set()
    reader.join()
    assert done.is_set()


def test_turns_are_taken_in_the_chosen_cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGGER_CACHE", str(tmp_path))
    with huge_picture_lock(lambda: None):
        assert (tmp_path / "huge-picture.lock").exists()


def test_a_huge_file_that_changes_before_its_turn_is_not_mistaken(tmp_path, monkeypatch):
    monkeypatch.setattr(photo_module, "HUGE_FILE_BYTES", 1000)
    (path := tmp_path / "a.png").write_bytes(astronaut_as("plain.png"))
    photo = open_media(path)
    assert difference(photo.image(480), astronaut()) == 0
    path.write_bytes(astronaut_as("palette.png"))
    with pytest.raises(UnreadableError, match="changed while it was being read"):
        photo.pixels()
