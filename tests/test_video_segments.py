import gc
import weakref

import pytest
from PIL import ImageOps
from pytest import approx

from benchmarks.filming import film
from tagger.media.opening import read_picture
from tests.support.videos import Viewer, follow, paint, painted, tagged


@pytest.mark.parametrize("key_gap", [0.1, 0.5, 1, 2, 3, 8.3, 60])
def test_actions_get_their_times_wherever_the_key_frames_are(tmp_path, key_gap):
    video = paint(
        tmp_path / "a.mp4", 50, (7.3, 12.4), (41, 50), blue=[(0, 21.7)], key_gap=lambda _: key_gap
    )
    timeline = follow(video)
    assert tagged(timeline) == approx([7.3, 12.4, 41, 50], abs=1.05)
    assert tagged(timeline, "running") == approx([0, 21.7], abs=1.05)
    assert timeline.problem is None
    assert timeline.duration == approx(50, abs=0.2)


def test_close_and_distant_key_frames_may_alternate(tmp_path):
    gaps = lambda time: 11 if 10 <= time % 30 < 12 else 1  # noqa: E731
    video = paint(tmp_path / "a.mp4", 60, (4, 13), (18.5, 26), (43, 49), key_gap=gaps)
    assert tagged(follow(video)) == approx([4, 13, 18.5, 26, 43, 49], abs=1.05)


@pytest.mark.parametrize("key_gap", [1, 2, 10])
def test_odd_frames_are_no_tag_even_where_they_are_the_ones_looked_at(tmp_path, key_gap):
    odd = [(time, time + 0.1) for time in (0, 10, 20, 31, 38)]
    timeline = follow(paint(tmp_path / "a.mp4", 40, *odd, key_gap=lambda _: key_gap))
    assert timeline.segments == ()


@pytest.mark.parametrize(("seconds", "key_gap"), [(2, 1), (2, 10), (3, 1), (0.1, 1), (0.5, 1)])
def test_a_short_clip_gets_its_tag(tmp_path, seconds, key_gap):
    video = paint(tmp_path / "a.mp4", seconds, (0, seconds), key_gap=lambda _: key_gap)
    assert tagged(follow(video)) == approx([0, seconds], abs=0.11)


def test_an_odd_frame_is_no_tag_in_a_short_clip_either(tmp_path):
    for key_gap, odd in ((1, 0), (1, 1), (10, 0), (10, 0.8)):
        video = paint(tmp_path / "a.mp4", 2, (odd, odd + 0.1), key_gap=lambda _, gap=key_gap: gap)
        assert tagged(follow(video)) == []


def test_a_short_dip_or_doubt_does_not_split_a_segment(tmp_path):
    video = paint(tmp_path / "a.mp4", 40, (5, 11.5), (13, 20), (20, 24, 0.45), (24, 33))
    assert tagged(follow(video)) == approx([5, 33], abs=1.05)


def test_a_doubtful_scene_next_to_an_action_is_not_taken_into_it(tmp_path):
    video = paint(tmp_path / "a.mp4", 30, (4, 10, 0.5), (10, 24))
    assert tagged(follow(video)) == approx([10, 24], abs=1.05)


def test_a_clear_action_is_found_amid_a_long_doubtful_stretch(tmp_path):
    video = paint(tmp_path / "a.mp4", 40, (0, 40, 0.4), (20, 26))
    assert tagged(follow(video)) == approx([20, 26], abs=1.05)


def test_a_doubtful_stretch_is_kept_with_its_score_for_lower_thresholds(tmp_path):
    (segment,) = follow(paint(tmp_path / "a.mp4", 20, (6, 15, 0.4))).segments
    assert (segment.start, segment.end) == approx((6, 15), abs=1.05)
    assert segment.score == approx(0.4, abs=0.03)


def test_a_segment_comes_with_its_best_frame(tmp_path):
    video = paint(tmp_path / "a.mp4", 30, (5, 25, 0.7), (17.5, 20.5))
    timeline = follow(video)
    (segment,) = timeline.segments
    assert 17.5 <= segment.time < 20.5
    assert segment.time in [moment.time for moment in timeline.moments]
    assert read_picture(video, 64, segment.time).getpixel((9, 9))[0] > 240


@pytest.mark.parametrize("key_gap", [0.1, 0.5, 1, 2])
def test_close_key_frames_cost_no_more_looks(tmp_path, key_gap):
    follow(paint(tmp_path / "a.mp4", 40, key_gap=lambda _: key_gap), viewer := Viewer())
    assert 18 <= len(viewer.times) <= 22


def test_frames_that_hardly_differ_are_analysed_once(tmp_path):
    viewer = Viewer()
    timeline = follow(paint(tmp_path / "a.mp4", 40, (21, 40), moving=False), viewer)
    assert len(viewer.times) == 2
    assert tagged(timeline) == approx([21, 40], abs=0.6)


def test_closer_looks_are_taken_only_around_a_change(tmp_path):
    viewer = Viewer()
    follow(paint(tmp_path / "a.mp4", 21, (11, 21)), viewer)
    assert sorted(viewer.times) == approx(sorted([*range(0, 21, 2), 11]))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
@pytest.mark.parametrize("key_gap", [1, 60])
def test_a_frame_counts_for_as_long_as_a_variable_rate_shows_it(tmp_path, suffix, key_gap):
    shots = [shot for shot in painted(40, (10, 25)) if not 10 < shot[0] < 25]
    video = film(tmp_path / f"a{suffix}", shots, key_gap=lambda _: key_gap)
    assert tagged(follow(video)) == approx([10, 25], abs=1.05)


def test_black_bars_are_left_out_and_boxes_still_fit_the_frame(tmp_path):
    shots = [(time, ImageOps.expand(picture, (64, 0))) for time, picture in painted(4, (0, 4))]
    timeline = follow(film(tmp_path / "a.mp4", shots))
    assert timeline.segments[0].score > 0.95
    assert timeline.moments[0].scene.people[0].box == approx((0.25, 0, 0.75, 1), abs=0.02)
    assert timeline.moments[0].scene.aspect == approx(256 / 96, rel=0.05)


def test_progress_rises_steadily_and_its_callback_can_stop_the_job(tmp_path):
    video = paint(tmp_path / "a.mp4", 30, key_gap=lambda _: 20)
    fractions = []
    follow(video, on_progress=fractions.append)
    assert len(fractions) >= 25
    assert fractions == sorted(fractions)
    assert 0 <= fractions[0] < 0.5 < fractions[-1] <= 1

    def stop(fraction):
        raise InterruptedError

    viewer = Viewer()
    with pytest.raises(InterruptedError):
        follow(video, viewer, stop)
    assert viewer.times == []


def test_frames_are_let_go_as_the_video_goes_by(tmp_path):
    scores, most = [], 0

    def viewer(pixels, time):
        nonlocal most
        moment = Viewer()(pixels, time)
        scores.append(weakref.ref(moment.scores))
        most = max(most, sum(reference() is not None for reference in scores))
        return moment

    gc.collect()
    follow(paint(tmp_path / "a.mp4", 200, (0, 200), rate=2), viewer)
    assert len(scores) > 80
    assert most < 20  # about 8 are read ahead, and 6 are kept
