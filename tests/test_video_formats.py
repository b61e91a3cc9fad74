import io
from datetime import datetime
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image
from pytest import approx

from benchmarks.filming import film, silence
from tagger.export.remux import clip_suffix, cut
from tagger.media.errors import UnreadableError
from tagger.media.kinds import kind_of
from tagger.media.opening import open_media, read_picture
from tests.support.pictures import astronaut, difference, exiftool
from tests.support.videos import camcorder_video, follow, paint, painted, tagged


def ten_bit(stream):
    stream.codec_context.pix_fmt = "yuv420p10le"


def full_range(stream):
    stream.codec_context.pix_fmt = "yuvj420p"


FAST_START = {"movflags": "faststart"}
KINDS = {
    "h264.mp4": {"sound": "aac"},
    "fragments.mp4": {"container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "hevc.mov": {"codec": "libx265"},
    "ten-bit.mp4": {"codec": "libx265", "set_up": ten_bit},
    "h264.mkv": {"sound": "aac"},
    "vp9.webm": {"codec": "libvpx-vp9", "sound": "libopus"},
    "live.webm": {"codec": "libvpx-vp9", "container_options": {"live": "1"}},
    "mpeg4.avi": {"codec": "mpeg4", "sound": "pcm_s16le"},
    "h264.avi": {},
    "mjpeg.avi": {"codec": "mjpeg", "set_up": full_range},
    "h264.mts": {"sound": "ac3"},
    "interlaced.mts": {"options": {"flags": "+ildct+ilme"}},
    "open-gop.mts": {"options": {"x264-params": "open-gop=1:keyint=10"}, "key_gap": lambda _: 99},
    "mpeg2.mpg": {"codec": "mpeg2video", "rate": 25, "container_options": {"packetsize": "200"}},
    "h264.ts": {"sound": "aac"},
    "mpeg2.mxf": {"codec": "mpeg2video", "rate": 25, "sound": "pcm_s16le"},
    "mpeg4.3gp": {"codec": "mpeg4"},
    "wmv2.wmv": {"codec": "wmv2"},
}


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_video_is_read_sought_and_cut(tmp_path, name):
    video = paint(tmp_path / name, 16, (5.5, 11.5), **KINDS[name])
    timeline = follow(video)
    assert tagged(timeline) == approx([5.5, 11.5], abs=0.8)
    assert timeline.problem is None
    assert timeline.duration == approx(16, abs=0.4)
    reds = [
        read_picture(video, 64, time).getpixel((9, 9))[0] > 128 for time in (0, 5, 6, 11, 12, 99)
    ]
    assert reds == [False, False, True, True, False, False]

    clip = tmp_path / f"clip{clip_suffix(video)}"
    cut(video, 5.5, 11.5, clip)
    again = follow(clip)
    start, end = tagged(again)
    assert end - start == approx(6, abs=1.1)
    assert again.duration == approx(6.5, abs=1)
    assert again.problem is None


@pytest.mark.parametrize("name", ["tape.dv", "tape.avi"])
def test_a_dv_tape_is_read_sought_and_cut_and_knows_when_it_was_recorded(tmp_path, name):
    shots = ((time, it.resize((720, 576))) for time, it in painted(2, (1, 2), rate=25))
    tags = {"creation_time": "2003-07-14T18:30:05Z"}
    video = film(tmp_path / "tape.dv", shots, rate=25, codec="dvvideo", tags=tags)
    if name != video.name:
        cut(video, 0, 2, video := tmp_path / name)
    metadata = open_media(video).metadata
    assert (kind_of(video), metadata.duration) == ("video", approx(2, abs=0.1))
    assert (metadata.taken, metadata.taken_source) == (datetime(2003, 7, 14, 18, 30, 5), "video")
    assert [read_picture(video, 64, it).getpixel((9, 9))[0] > 128 for it in (0.5, 1.5)] == [0, 1]
    cut(video, 1, 2, clip := tmp_path / f"clip{clip_suffix(video)}")
    assert tagged(follow(clip)) == approx([0, 1], abs=0.2)


def test_an_mxf_file_is_dated_by_its_header(tmp_path):
    tags = {"creation_time": "2019-05-12T12:00:00Z"}
    video = paint(tmp_path / "a.mxf", 0.2, codec="mpeg2video", rate=25, tags=tags)
    assert open_media(video).metadata.taken.timestamp() == 1557662400


def test_recordings_joined_end_to_end_are_followed_on_one_clock(tmp_path):
    part = paint(tmp_path / "part.mts", 12, (3, 9)).read_bytes()
    (tmp_path / "joined.mts").write_bytes(part + part)
    timeline = follow(tmp_path / "joined.mts")
    assert tagged(timeline) == approx([3, 9, 15, 21], abs=1.05)
    assert timeline.duration == approx(24, abs=0.5)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotated_videos_come_out_upright(tmp_path, degrees, mirrored):
    photo = astronaut().resize((160, 120))
    stored = photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirrored else photo
    video = film(
        tmp_path / "a.mp4",
        [(0, stored.rotate(-degrees, expand=True))],
        set_up=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored),
    )
    metadata = open_media(video).metadata
    assert (metadata.width, metadata.height) == (160, 120)
    assert difference(read_picture(video, 160), photo) < 8


def test_anamorphic_pixels_are_widened(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    video = film(tmp_path / "a.mts", [(0, astronaut().resize((120, 90)))], set_up=widen)
    assert read_picture(video, 500).size == (160, 90)


def test_interlaced_frames_show_no_combing(tmp_path):
    fields = np.zeros((96, 128, 3), np.uint8)
    fields[::2] = 255
    shots = [(0, Image.fromarray(fields))]
    video = film(tmp_path / "a.mp4", shots, options={"flags": "+ildct+ilme"})
    assert np.asarray(read_picture(video, 128)).std() < 10


def hlg(light):
    scene = (light * 0.203) ** (1 / 1.2)
    logarithmic = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithmic)


def pq(light):
    power = (light * 0.0203) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


@pytest.mark.parametrize(("transfer", "curve"), [(16, pq), (18, hlg)])
def test_hdr_video_looks_like_the_ordinary_picture(tmp_path, transfer, curve):
    photo = astronaut().resize((160, 120))
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    light = (np.asarray(photo) / 255) ** 2.2 @ np.transpose(to_bt2020)
    coded = Image.fromarray((255 * curve(light)).round().astype(np.uint8))

    def hdr(stream):
        ten_bit(stream)
        stream.codec_context.color_primaries, stream.codec_context.color_trc = 9, transfer

    video = film(
        tmp_path / "a.mp4",
        [(index / 10, coded) for index in range(5)],
        codec="libx265",
        options={"crf": "8"},
        set_up=hdr,
    )
    assert difference(read_picture(video, 160), photo) < 7 < difference(coded, photo) / 2


@pytest.mark.parametrize(
    ("location", "position"),
    [
        ("-33.4535+025.7646/", (-33.4535, 25.7646)),
        ("+4012.5-07530.0+12.0/", (40.208333, -75.5)),
        ("+00.0000+000.0000/", (None, None)),
    ],
)
def test_date_camera_and_position_are_read(tmp_path, location, position):
    tags = {
        "creation_time": "2024-07-14T10:30:00Z",
        "make": "Acme",
        "model": "Z1",
        "location": location,
    }
    metadata = open_media(paint(tmp_path / "a.mkv", 1, tags=tags)).metadata
    assert (metadata.taken, metadata.camera) == (datetime(2024, 7, 14, 10, 30), "Acme Z1")
    assert (metadata.latitude, metadata.longitude) == approx(position)


def test_a_camcorders_log_is_read_as_exiftool_reads_it(tmp_path):
    video = camcorder_video(tmp_path)
    found = open_media(video).metadata
    fields = "$DateTimeOriginal|$Make|$GPSLatitude#|$GPSLongitude#"
    taken, *rest = exiftool(video, "-p", fields).strip().split("|")
    assert taken.startswith(f"{found.taken:%Y:%m:%d %H:%M:%S}")
    assert (
        rest
        == [found.camera, str(found.latitude), str(found.longitude)]
        == ["Sony", "48.5", "-3.25"]
    )


@pytest.mark.parametrize("name", ["h264.mp4", "fragments.mp4", "h264.mkv", "mpeg4.avi", "h264.mts"])
def test_a_cut_off_video_says_so_and_its_start_is_used(tmp_path, name):
    how = KINDS[name] | ({"container_options": FAST_START} if name == "h264.mp4" else {})
    video = paint(tmp_path / name, 40, (2, 9), (33, 40), **how)
    whole, identity = video.read_bytes(), open_media(video).identity
    video.write_bytes(whole[: len(whole) * 6 // 10 | 1])
    timeline = follow(video)
    assert tagged(timeline) == approx([2, 9], abs=1.05)
    assert 8 < timeline.duration < 33
    assert open_media(video).identity != identity
    if name != "fragments.mp4":  # which may end with any fragment
        assert "cut off at 0:" in timeline.problem


def test_a_copy_that_has_not_filled_its_space_is_not_taken_for_whole(tmp_path):
    video = paint(tmp_path / "a.mp4", 40, (2, 9), (15, 40), container_options=FAST_START)
    whole, identity = video.read_bytes(), open_media(video).identity
    video.write_bytes(whole[:-3000] + bytes(3000))
    timeline = follow(video)
    assert "damaged at 0:" in timeline.problem
    assert tagged(timeline)[-1] < 38
    assert open_media(video).identity != identity


def test_a_video_whose_index_is_yet_to_come_says_so(tmp_path):
    video = paint(tmp_path / "a.mp4", 10)
    video.write_bytes(video.read_bytes()[:2000])
    with pytest.raises(UnreadableError, match=r"a\.mp4: .*cut off or still being written"):
        open_media(video)


def test_a_file_with_sound_only_says_so(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("aac", 48_000, layout="mono")
        container.mux(stream.encode(silence(0)) + stream.encode(None))
    with pytest.raises(UnreadableError, match="sound only"):
        open_media(tmp_path / "a.mp4")


def test_names_that_ffmpeg_would_take_for_an_address_are_plain_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    video = paint(tmp_path / "a.mp4", 3, (0, 3)).rename("concat:12:30 \udcff.MOV")
    assert tagged(follow(video)) == approx([0, 3], abs=0.1)


@pytest.mark.parametrize("name", ["a.mp4", "a.mov"])
def test_a_video_keeps_its_identity_through_metadata_edits_but_not_a_turn(tmp_path, name):
    video = paint(tmp_path / name, 3, container_options=FAST_START)
    before = open_media(video)
    exiftool(video, "-XMP:Rating=4", "-XMP:Subject=Zoë", "-Keys:GPSCoordinates=48.5, -3.25")
    after = open_media(video)
    assert after.identity == before.identity
    assert (after.metadata.rating, after.metadata.keywords) == (4, ("Zoë",))
    assert (after.metadata.latitude, after.metadata.longitude) == (48.5, -3.25)
    exiftool(video, "-Rotation=90")
    assert open_media(video).identity != before.identity
    assert open_media(video).turned_identities() == before.turned_identities()
    assert open_media(paint(tmp_path / name, 3, (1, 2))).identity != before.identity


def test_recognising_a_long_video_reads_little_of_it(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (20, 240, 320, 3), np.uint8)
    shots = [(index / 10, Image.fromarray(noise[index % 20])) for index in range(150)]
    video = film(tmp_path / "a.mp4", shots, options={"preset": "ultrafast", "qp": "1"})
    read = 0

    class Counting(io.FileIO):
        def read(self, size=-1):
            nonlocal read
            data = super().read(size)
            read += len(data)
            return data

    monkeypatch.setattr(type(video), "open", lambda path, *_, **__: Counting(path))
    open_media(video)
    assert 0 < read < video.stat().st_size / 8


def test_tags_that_are_not_utf_8_are_read_and_cut(tmp_path):
    video = paint(tmp_path / "a.mkv", 3, (0, 3), tags={"make": "AcXme", "kXy": "v"})
    video.write_bytes(
        video.read_bytes()
        .replace(b"AcXme", b"Ac\xe9me")
        .replace(b"KXY", b"K\xe9Y")
        .replace(b"Lavf", b"L\xe4vf")
    )
    assert open_media(video).metadata.camera == "Acéme"
    cut(video, 0, 2, tmp_path / "clip.mkv")
    assert tagged(follow(tmp_path / "clip.mkv")) == approx([0, 2], abs=0.5)


def test_a_wrong_call_to_a_library_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    video = paint(tmp_path / "a.mp4", 1)
    monkeypatch.setattr(av, "open", lambda: None)
    with pytest.raises(UnreadableError, match=r"a\.mp4: a fault in tagger .*TypeError") as refusal:
        open_media(video)
    assert not refusal.value.lasting


@pytest.mark.parametrize("start", [5, 3600])
@pytest.mark.parametrize("name", ["h264.mkv", "vp9.webm", "live.webm", "wmv2.wmv"])
def test_a_video_has_its_true_length_whenever_its_clock_starts(tmp_path, name, start):
    shots = [(start + time, image) for time, image in painted(12, (4, 9))]
    video = film(tmp_path / name, shots, **KINDS[name] | {"sound": None})
    assert open_media(video).metadata.duration == approx(12, abs=0.2)
    timeline = follow(video)
    assert (tagged(timeline), timeline.problem) == (approx([4, 9], abs=0.8), None)
    reds = [read_picture(video, 64, time).getpixel((9, 9))[0] > 128 for time in (3.8, 4, 8.8, 9)]
    assert reds == [False, True, True, False]


@pytest.mark.parametrize(
    ("name", "made_as"), [("A.VOB", "vob"), ("A.MOD", "vob"), ("A.TOD", "m2ts")]
)
def test_dvd_and_camcorder_files_are_videos(tmp_path, name, made_as):
    video = paint(tmp_path / f"a.{made_as}", 4, (0, 4), **KINDS["mpeg2.mpg"] | {"sound": "ac3"})
    assert kind_of(name) == "video"
    assert tagged(follow(video.rename(tmp_path / name))) == approx([0, 4], abs=0.3)
