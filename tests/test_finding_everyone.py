import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

from tagger.geometry import Box
from tagger.scene import Object
from tagger.vision import predictions
from tagger.vision.people import choose_people, fitted_floors
from tagger.vision.pipeline import Vision
from tagger.vision.predictions import Face, Predictions
from tagger.vision.prepare import prepare_networks
from tagger.vision.views import centres, picture_view
from tools.datasets import faces_of, pixels_of
from tools.groups import count_group, is_group, is_held_out_group

LEFT = Face(Box(0.35, 0.1, 0.45, 0.25), Box(0.25, 0.05, 0.55, 1), 0.9)
RIGHT = Face(Box(0.5, 0.1, 0.6, 0.25), Box(0.42, 0.05, 0.72, 1), 0.9)


@pytest.fixture(scope="module")
def vision():
    return Vision(prepare_networks())


def people_of(bodies, faces, presence=5):
    bodies = [Object("person", box, 0.8) for box in bodies]
    return choose_people(bodies, faces, presence, fitted_floors())


def test_one_box_around_a_couple_gives_two_people():
    people = people_of([Box(0.25, 0.05, 0.72, 1)], [LEFT, RIGHT])
    assert {person.face for person in people} == {LEFT, RIGHT}


def test_a_second_box_on_one_person_is_dropped_and_someone_turned_away_is_kept():
    turned_away = Box(0.8, 0.2, 1, 1)
    people = people_of([LEFT.body, Box(0.25, 0.05, 0.55, 0.5), turned_away], [LEFT])
    assert [person.face for person in people] == [LEFT, None]
    assert people[1].box == turned_away


def test_someone_turned_away_is_kept_though_a_smaller_person_lies_inside_their_box():
    turned_away = Box(0.1, 0, 0.95, 1)
    assert turned_away in [person.box for person in people_of([LEFT.body, turned_away], [LEFT])]


def test_a_face_starts_nobody_in_a_picture_of_nobody():
    assert people_of([], [LEFT]) == people_of([LEFT.body], [LEFT], presence=-5) == []


@given(st.floats(2, 11), st.floats(2, 11), st.floats(0.8, 2))
def test_faces_side_by_side_are_told_apart_wherever_they_lie_on_the_tokens(x, y, apart):
    view, middles = picture_view(), np.array([[x, y], [x + apart, y]])
    steps = middles[:, None] - centres(view.grid)
    channels = np.zeros((steps.shape[1], predictions.FACE_SIZE.stop), np.float32)
    channels[:, predictions.PERSON_SCORE] = -20
    channels[:, predictions.FACE_SIZE] = np.log(0.7)
    for own in steps:  # Each face is shared between two tokens.
        free = np.flatnonzero(channels[:, 0] < 0)
        tokens = free[np.linalg.norm(own[free], axis=1).argsort()[:2]]
        channels[tokens, predictions.PERSON_SCORE] = 0
        channels[tokens, predictions.FACE_STEP] = own[tokens]

    faces = sorted(Predictions(view, channels).faces(0.1))

    assert np.array([face.box.centre for face in faces]) == pytest.approx(middles / 14, abs=1e-4)
    assert [face.score for face in faces] == [1, 1]


def test_six_in_a_row_each_have_their_own_head_though_only_four_get_a_crop(vision):
    row = np.hstack([skimage.data.astronaut()[:, 150:300]] * 6)
    people = vision.analyse(row).people
    heads = sorted(person.parts["head"].box.centre[0] for person in people)
    assert heads == pytest.approx((np.arange(6) + 0.5) / 6, abs=0.04)
    assert sum(person.crop is not None for person in people) == 4


def test_a_closer_look_finds_a_row_of_more_people_than_the_picture_has_tokens_across(vision):
    row = np.hstack([skimage.data.astronaut()[:, 150:300]] * 16)
    picture = np.pad(row, ((544, 544), (0, 0), (0, 0)), constant_values=128)
    middles = sorted(person.box.centre[0] for person in vision.analyse(picture).people)
    assert middles == pytest.approx((np.arange(16) + 0.5) / 16, abs=0.03)


def test_nearly_everyone_is_found_in_groups_that_the_finder_never_saw(vision, data):
    counts = [
        count_group(faces, [person.box for person in vision.analyse(pixels_of(photo)).people])
        for photo, faces in faces_of(data).items()
        if is_held_out_group(photo) and is_group(faces)
    ]
    assert sum(it.owned for it in counts) >= 0.93 * sum(it.faces for it in counts)
    assert np.mean([it.is_exact for it in counts if it.is_exact is not None]) >= 0.73
