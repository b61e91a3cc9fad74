"""A varied training photo must keep its labels on the same pixels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagger.geometry import Box
from tagger.scene import Object
from tools.rebuild.targets import Pose, Target
from tools.rebuild.variations import Example, mirrored, side_by_side, tilted

LEFT_WRIST, RIGHT_WRIST = 9, 10
places = st.tuples(st.floats(0.35, 0.65), st.floats(0.35, 0.65))


def with_a_dot(x, y, width=300, height=200):
    pixels = np.zeros((height, width, 3), np.uint8)
    row, column = round(y * height), round(x * width)
    pixels[row - 2 : row + 2, column - 2 : column + 2] = 255
    box = Box(x - 0.1, y - 0.1, x + 0.1, y + 0.1)
    points, labelled = np.zeros((17, 2), np.float32), np.zeros(17, np.float32)
    points[LEFT_WRIST], labelled[LEFT_WRIST] = (x, y), 1
    return Example(
        pixels, Target((Object("cup", box, 1),), (Pose(box, points, labelled, False),), ())
    )


def assert_on_dots(example, joint):
    height, width = example.pixels.shape[:2]
    for pose, cup in zip(example.target.poses, example.target.boxes, strict=True):
        assert np.flatnonzero(pose.labelled).tolist() == [joint]
        x, y = pose.points[joint]
        assert example.pixels[int(y * height), int(x * width), 0] > 200
        assert cup.box.centre == pytest.approx((x, y), abs=1e-5)


@given(places, st.floats(-45, 45))
def test_labels_turn_with_the_photo(place, degrees):
    assert_on_dots(tilted(with_a_dot(*place), degrees), LEFT_WRIST)


@given(places)
def test_a_mirror_makes_the_left_wrist_the_right_one(place):
    assert_on_dots(mirrored(with_a_dot(*place)), RIGHT_WRIST)


@given(places, places)
def test_two_photos_side_by_side_keep_both_their_labels(left, right):
    both = side_by_side(with_a_dot(*left), with_a_dot(*right, width=150, height=220))
    assert len(both.target.poses) == 2
    assert_on_dots(both, LEFT_WRIST)
