import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagger.actions.layout import SLOTS, flipped, layout, object_line, person_layout
from tagger.geometry import Box, Line
from tagger.scene import PAPER_OBJECTS, PARTS, Object, Person, Scene
from tagger.vision.views import person_view

fraction = st.integers(0, 1000).map(lambda n: n / 1000)
aspects = st.floats(0.3, 4)
lines = st.builds(Line, fraction, fraction, fraction, fraction)
boxes = lines.filter(lambda it: it.x1 != it.x2 and it.y1 != it.y2).map(
    lambda it: Box(min(it.x1, it.x2), min(it.y1, it.y2), max(it.x1, it.x2), max(it.y1, it.y2))
)
heads = lines.filter(lambda it: math.dist(it[:2], it[2:]) > 0.02)
bodies = st.fixed_dictionaries({"head": heads}, optional=dict.fromkeys(PARTS[1:], lines))


def assert_same(one, other):
    one, other = one.reshape(15, 6), other.reshape(15, 6)
    assert one[:, :5] == pytest.approx(other[:, :5], abs=0.01)
    # An angle of pi is one of -pi, and a part centred on the head lies in no direction.
    apart = np.abs(one[:, 1:3] + one[:, 3:5]).sum(axis=1) > 0.1
    assert np.cos(one[apart, 5] - other[apart, 5]) == pytest.approx(1, abs=1e-3)


def test_the_layout_is_equation_1_with_a_head_of_50_pixels():
    found = {"head": Line(0.5, 0.1, 0.5, 0.2), "left_lower_arm": Line(0.55, 0.15, 0.6, 0.15)}
    slots = dict(zip(SLOTS, layout(found, aspect=2).reshape(15, 6).tolist(), strict=True))
    assert slots.pop("head") == pytest.approx([1, 0, -25, 0, 25, 0], abs=1e-4)
    assert slots.pop("left_lower_arm") == pytest.approx([1, 50, 0, 100, 0, -math.pi / 2], abs=1e-4)
    assert list(slots.values()) == [[0] * 6] * 13


@given(bodies, aspects, fraction, fraction, st.floats(0.1, 5))
def test_shifting_and_scaling_a_person_changes_nothing(body, aspect, right, down, scale):
    moved = {name: Line(*(np.array(it) * scale + [right, down] * 2)) for name, it in body.items()}
    assert_same(layout(moved, aspect), layout(body, aspect))


@given(bodies, st.dictionaries(st.sampled_from(PAPER_OBJECTS), boxes), aspects)
def test_a_flip_mirrors_the_layout_and_swaps_left_and_right(body, things, aspect):
    things = {k: it for k, it in things.items() if abs(it.width * aspect - it.height) > 1e-6}
    swap = {"left": "right", "right": "left"}
    mirrored = {
        "_".join(swap.get(word, word) for word in name.split("_")): line.mirrored()
        for name, line in body.items()
    } | {name: object_line(box.mirrored(), aspect) for name, box in things.items()}
    plain = body | {name: object_line(box, aspect) for name, box in things.items()}
    assert_same(flipped(layout(plain, aspect)), layout(mirrored, aspect))


def test_a_person_with_no_parts_gets_an_estimated_head_and_the_horse_under_them():
    far, near = (
        Object("horse", Box(0, 0.5, 0.31, 0.6), 0.99),
        Object("horse", Box(0.2, 0.4, 0.8, 0.9), 0.7),
    )
    rider = Person(Box(0.4, 0.1, 0.6, 0.7), 0.9, {}, (0, 1), b"")
    slots = person_layout(Scene(1.0, (rider,), (far, near), b""), rider).reshape(15, 6)
    assert [SLOTS[index] for index in np.flatnonzero(slots[:, 0])] == ["head", "horse"]
    _, x1, _, x2, _, _ = slots[SLOTS.index("horse")]
    assert x1 == pytest.approx(-x2) and x1 < 0


@given(boxes, boxes)
def test_iou_is_a_symmetric_share_that_a_mirror_keeps(one, other):
    assert 0 <= one.iou(other) <= 1 + 1e-9
    assert one.iou(one) == pytest.approx(1)
    assert one.iou(other) == pytest.approx(other.mirrored().iou(one.mirrored()), abs=1e-9)


@given(boxes, aspects)
def test_a_persons_crop_holds_them_and_maps_back_to_the_picture(person, aspect):
    view = person_view(aspect, person)
    assert view.region == view.region.clipped()
    assert view.region.overlap(person) == pytest.approx(person.area)
    corners = np.array(person, np.float32)
    assert view.outward(view.inward(corners)) == pytest.approx(corners, abs=1e-5)
    assert view.cut(np.zeros((3, 2, 3), np.uint8)).shape == (*(14 * n for n in view.grid), 3)
