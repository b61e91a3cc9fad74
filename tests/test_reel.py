"""`export reel`, judged by decoding what it wrote."""

import av
import numpy as np
import pytest
from PIL import Image

from benchmarks.filming import film
from tagger.export.film import filming
from tagger.library.workers.protocol import Open, Skipped
from tagger.library.workers.reading import open_file
from tagger.media.opening import open_media
from tests.support.catalogs import photo, video
from tests.support.cli import tagger
from tests.support.exports import scanned
from tests.support.sidecars import export
from tests.support.videos import camcorder_video, paint


def seen(path):
    """The frames, as small arrays, and the loudness of each tenth of a second."""
    with av.open(str(path)) as reel:
        frames = [it.to_ndarray(width=64, height=36, format="rgb24") for it in reel.decode(video=0)]
    with av.open(str(path)) as reel:
        sound = np.concatenate([it.to_ndarray()[0] for it in reel.decode(audio=0)])
    return np.array(frames), abs(sound[: len(sound) // 4800 * 4800]).reshape(-1, 4800).max(axis=1)


def colours(frames):
    """Which of red, green and blue fills the middle of each."""
    return "".join("rgb"[it[18, 32].argmax()] for it in frames)


def with_tone(path, start, end, seconds=12):
    """Red while a tone sounds, and else blue. In mono at 22 kHz, and 25 frames a second."""
    with av.open(str(path), "w") as clip:
        pictures = clip.add_stream("libx264", 25, width=128, height=96)
        sound = clip.add_stream("aac", 22_050, layout="mono")
        for number in range(seconds * 25):
            is_on = start <= number / 25 < end
            image = Image.new("RGB", (128, 96), "red" if is_on else "blue")
            clip.mux(pictures.encode(av.VideoFrame.from_image(image)))
            wave = np.sin((np.arange(882, dtype=np.float32) + number * 882) / 8)[None] * 0.5 * is_on
            frame = av.AudioFrame.from_ndarray(wave, "fltp", "mono")
            frame.sample_rate, frame.pts = 22_050, number * 882
            clip.mux(sound.encode(frame))
        clip.mux([*pictures.encode(None), *sound.encode(None)])


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    Image.new("RGB", (300, 400), "lime").save(folder / "a.jpg")
    scanned(folder, photo("a.jpg", running=0.9, taken="2024-07-02"))
    return folder


def test_the_best_segments_and_photos_play_in_order_of_time_with_their_sound(photos, tmp_path):
    with_tone(photos / "b.mp4", 6, 9)
    paint(photos / "c.mkv", 8, blue=[(2, 5)], rate=50, moving=False)
    scanned(
        photos,
        video("b.mp4", ("riding_horse", 6, 9, 0.9), duration=12, taken="2024-07-03"),
        video("c.mkv", ("running", 2, 5, 0.9), duration=8, taken="2024-07-01"),
        photo("rejected.jpg", running=0.9, rating=-1),
    )
    said = export("reel", out := tmp_path / "reel.mp4", "--length", "9").stderr

    frames, loudness = seen(out)
    assert colours(frames) == "b" * 90 + "g" * 90 + "r" * 90
    assert loudness[:59].max() < 0.01
    assert loudness[61:89].min() > 0.2
    assert not frames[100, :, :10].any()  # The upright photo is not stretched.
    assert "rated rejected (`--rating -1` exports those): 1 file" in said
    with av.open(str(out)) as reel:
        pictures, sound = (it.codec_context for it in reel.streams)
        assert (pictures.name, pictures.pix_fmt, sound.name) == ("h264", "yuv420p", "aac")
        assert (pictures.framerate, pictures.width, pictures.height) == (30, 640, 360)
    assert out.read_bytes().index(b"moov") < out.read_bytes().index(b"mdat")

    said = export("reel", out, "--length", "20", "--action", "riding_horse").stderr
    assert colours(seen(out)[0]) == "r" * 90
    assert "fills only 0:03 of the 0:20" in said


def test_a_short_reel_takes_the_starred_and_is_as_long_as_asked(photos, tmp_path):
    Image.new("RGB", (300, 400), "red").save(photos / "starred.jpg")
    scanned(photos, photo("starred.jpg", rating=4, width=300, height=400))
    export("reel", out := tmp_path / "reel.mp4", "--length", "1.5")
    assert colours(seen(out)[0]) == "r" * 45
    assert open_media(out).metadata.height == 640


@pytest.mark.parametrize("turn", [(0, False), (90, False), (180, False), (-90, False), (90, True)])
def test_a_turned_video_is_upright(tmp_path, turn):
    image = Image.new("RGB", (96, 64), "blue")
    image.paste("red", (0, 0, 48, 32))
    shots = [(n / 10, image) for n in range(3)]
    source = open_media(
        film(tmp_path / "a.mp4", shots, set_up=lambda it: it.set_display_rotation(*turn))
    )
    with filming(tmp_path / "out.mp4", (source.metadata.width, source.metadata.height)) as out:
        out.add_stretch(source, 0, 3)
    made = open_media(tmp_path / "out.mp4")
    assert made.metadata.orientation == 1
    assert abs(np.array(made.image(96, 0), int) - np.array(source.image(96, 0))).mean() < 8


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_hdr_looks_as_its_stills_do(tmp_path, transfer):
    def set_up(stream):
        codec = stream.codec_context
        codec.pix_fmt = "yuv420p10le"
        codec.color_trc, codec.color_primaries, codec.colorspace = transfer, 9, 9

    shots = [(n / 10, Image.new("RGB", (96, 64), (140, 110, 90))) for n in range(3)]
    source = open_media(film(tmp_path / "a.mp4", shots, codec="libx265", set_up=set_up))
    with filming(tmp_path / "out.mp4", (96, 64)) as out:
        out.add_stretch(source, 0, 3)
    wanted, made = (
        np.array(it.image(96, 0), int)[32, 48] for it in (source, open_media(tmp_path / "out.mp4"))
    )
    assert abs(wanted - (140, 110, 90)).max() > 12
    assert abs(made - wanted).max() < 5


def test_real_cameras_files_make_a_reel_that_tells_no_position(photos, tmp_path, data):
    names = "video-ipad-hevc-rot90.mov", "video-h264-gps.mp4", "video-sample.3gp", "livephoto.mov"
    sources = [camcorder_video(tmp_path), *(data / "formats" / it for it in names)]
    with filming(out := tmp_path / "reel.mp4", (320, 180)) as reel:
        for source in sources:
            reel.add_stretch(open_media(source), 0.1, 9)
    assert len(seen(out)[0]) == 45
    assert open_media(out).metadata.latitude is None
    assert b"MDPM" not in out.read_bytes()


def test_it_replaces_only_its_own_unedited_reel_and_is_not_scanned(photos):
    export("reel", out := photos / "reel.mp4", "--length", "1")
    first = out.stat()
    export("reel", out, "--length", "1")
    assert "nothing to export" in export("reel", out, "--action", "skiing").stderr
    assert out.stat().st_mtime_ns == first.st_mtime_ns
    assert isinstance(open_file(Open(1, str(out), first.st_size, first.st_mtime_ns, ())), Skipped)

    export("reel", out, "--length", "2")
    assert len(seen(out)[0]) == 60
    out.write_bytes(edited := out.read_bytes().replace(b"isom", b"mp42", 1))
    original = paint(photos / "holiday.mp4", 1).read_bytes()
    for path in (out, photos / "holiday.mp4"):
        assert "did not make it or it was edited" in tagger("export", "reel", path).stderr
    assert (out.read_bytes(), (photos / "holiday.mp4").read_bytes()) == (edited, original)


def test_a_file_that_cannot_be_read_is_named_and_costs_no_earlier_reel(photos, tmp_path):
    scanned(photos, photo("gone.jpg", rating=5))
    export("reel", out := tmp_path / "reel.mp4", "--length", "1")
    before = out.read_bytes()
    (photos / "gone.jpg").unlink()
    assert "was left as it is" in tagger("export", "reel", out, "--length", "1").stderr
    assert out.read_bytes() == before
    assert "gone.jpg" in export("reel", new := tmp_path / "new.mp4", "--length", "1").stderr
    assert colours(seen(new)[0]) == "g" * 30


@pytest.mark.skipif("sys.platform == 'win32'")
def test_it_is_no_more_public_than_its_originals(photos, tmp_path):
    export("reel", out := tmp_path / "reel.mp4", "--length", "1")
    (photos / "a.jpg").chmod(0o600)
    export("reel", out, "--length", "1")
    assert out.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "arguments", [("a.mov",), ("a.mp4", "--length", "0"), ("a.mp4", "--length", "nan")]
)
def test_a_bad_name_or_length_is_refused(photos, tmp_path, arguments):
    assert tagger("export", "reel", tmp_path / arguments[0], *arguments[1:]).exit_code == 2


def test_a_gallery_plays_the_best_of_a_long_video_and_says_so(photos, tmp_path):
    paint(photos / "long.mp4", 200, (150, 156), blue=[(0, 150)], rate=1, moving=False)
    scanned(photos, video("long.mp4", ("riding_horse", 150, 156, 0.9), duration=200))
    export("html", tmp_path / "site")
    (played,) = (tmp_path / "site" / "pictures").glob("*.mp4")
    assert colours(seen(played)[0]) == "r" * 180
    assert "Plays the best 0:06 of 3:20" in (tmp_path / "site" / "index.html").read_text("utf-8")
