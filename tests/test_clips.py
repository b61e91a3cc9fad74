import av
import pytest
from pytest import approx

from tagger.export.remux import clip_suffix, cut
from tagger.media.opening import open_media, read_picture
from tests.support.pictures import exiftool
from tests.support.videos import camcorder_video, follow, paint, tagged


def packets(path, kind):
    with av.open(str(path)) as container:
        return [bytes(packet) for packet in container.demux(**{kind: 0}) if packet.size]


def test_a_clip_holds_the_original_packets_of_picture_and_sound(tmp_path):
    video = paint(tmp_path / "a.mp4", 30, (12, 18), sound="aac")
    cut(video, 12, 18, tmp_path / "clip.mp4")
    copied = packets(tmp_path / "clip.mp4", "video")
    assert 60 <= len(copied) <= 63
    assert copied == packets(video, "video")[120 : 120 + len(copied)]
    assert len(packets(tmp_path / "clip.mp4", "audio")) == approx(6 * 48_000 / 1024, abs=3)


def test_an_mp4_clip_starts_on_time_however_far_back_its_key_frame_is(tmp_path):
    video = paint(tmp_path / "a.mp4", 30, (12, 18), key_gap=lambda _: 60)
    cut(video, 12, 18, tmp_path / "clip.mp4")
    timeline = follow(tmp_path / "clip.mp4")
    assert timeline.duration == approx(6, abs=0.5)
    assert tagged(timeline) == approx([0, 6], abs=0.6)


def test_a_phone_clip_stays_upright_and_tells_its_place_only_when_asked(data, tmp_path):
    video = data / "formats/video-ipad-hevc-rot90.mov"
    cut(video, 0, 1, tmp_path / "shared.mov")
    cut(video, 0, 1, tmp_path / "located.mov", keep_location=True)
    shared, located = (
        open_media(tmp_path / name).metadata for name in ("shared.mov", "located.mov")
    )
    assert (shared.width, shared.height) == (720, 1280)
    assert shared.taken == open_media(video).metadata.taken
    assert shared.latitude is None
    assert b"52.4597" not in (tmp_path / "shared.mov").read_bytes()
    assert "GPS" not in exiftool(tmp_path / "shared.mov", "-ee")
    assert (located.latitude, located.longitude) == approx((52.4597, 13.322), abs=1e-3)


def test_the_position_that_camcorders_write_into_the_picture_stream_is_left_out(tmp_path):
    video = camcorder_video(tmp_path)
    for keep_location in (True, False):
        cut(video, 1, 7, tmp_path / "clip.mts", keep_location)
        assert (b"MDPM" in (tmp_path / "clip.mts").read_bytes()) == keep_location
        assert tagged(follow(tmp_path / "clip.mts")) == approx([0, 6], abs=0.6)


def test_every_real_video_can_be_cut_with_its_sound(data, tmp_path):
    videos = [*data.glob("formats/video-*"), data / "formats/livephoto.mov"]
    assert len(videos) == 6
    for video in videos:
        duration = open_media(video).metadata.duration
        cut(video, 0, duration + 1, clip := tmp_path / f"clip{clip_suffix(video)}")
        assert open_media(clip).metadata.duration == approx(duration, abs=0.2), video
        sound, original = (b"".join(packets(path, "audio")) for path in (clip, video))
        assert sound in original and len(sound) > 0.7 * len(original), video


@pytest.mark.parametrize("first", [3, 12, 40])
def test_clips_and_frames_of_joined_recordings_are_those_of_their_time(tmp_path, first):
    parts = [
        paint(tmp_path / "a.mts", first, sound="ac3").read_bytes(),
        paint(tmp_path / "b.mts", 20, (3, 9), sound="ac3").read_bytes(),
    ]
    (video := tmp_path / "joined.mts").write_bytes(b"".join(parts))
    reds = [read_picture(video, 64, first + at).getpixel((9, 9))[0] > 128 for at in (2, 4, 8, 10)]
    assert reds == [False, True, True, False]
    cut(video, first - 1, first + 11, clip := tmp_path / "clip.mts")
    assert tagged(follow(clip)) == approx([4, 10], abs=1.1)
    assert len(packets(clip, "audio")) == approx(12 * 48_000 / 1536, rel=0.08)


@pytest.mark.parametrize(
    ("real", "sound", "named"), [("a.mov", "pcm_mulaw", "b.mp4"), ("a.mkv", "aac", "b.webm")]
)
def test_a_clip_goes_into_a_container_that_takes_its_codecs(tmp_path, real, sound, named):
    video = paint(tmp_path / real, 4, sound=sound).rename(tmp_path / named)
    cut(video, 1, 3, clip := tmp_path / f"clip{clip_suffix(video)}")
    assert clip.suffix == real[1:]
    assert packets(clip, "audio")


@pytest.mark.parametrize(
    ("real", "named", "suffix"), [("a.mkv", "b.mp4", ".mkv"), ("a.mp4", "b.MP4", ".mp4")]
)
def test_a_clip_is_named_for_its_real_container(tmp_path, real, named, suffix):
    assert clip_suffix(paint(tmp_path / real, 1).rename(tmp_path / named)) == suffix
