from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tagger.actions.layout import SLOTS
from tagger.actions.model import load_model
from tagger.actions.paper import scored_layout
from tagger.geometry import Box
from tagger.scene import LEGS, CropFeatures, Object, Person, Scene
from tagger.training.datasets.photo import Joint, LabelledPerson, LabelledPhoto
from tagger.training.paper.fit import ACTIONS, PaperRecipe, fit_paper, training_set
from tagger.training.paper.samples import ScoredLayout, augmented
from tagger.vision.parts import body_parts
from tests.support.cli import json_records, tagger

FACE = [(0.5, 0.2), (0.51, 0.19), (0.49, 0.19), (0.53, 0.2), (0.47, 0.2)]
BODY = [(0.5 + side * 0.08, y) for y in (0.3, 0.42, 0.54, 0.56, 0.72, 0.88) for side in (1, -1)]
BOX = Box(0.35, 0.1, 0.65, 0.9)
QUICK = PaperRecipe(pretraining_epochs=5, epochs=80)


def scene(*objects, leg_score=0.9, score=0.9):
    joints = np.array([(x, y, leg_score if y > 0.6 else 0.9) for x, y in FACE + BODY])
    things = tuple(Object(name, Box(0.2, 0.5, 0.8, 0.95), score) for name in objects)
    crop = CropFeatures(*[b""] * len(CropFeatures._fields))
    person = Person(BOX, 0.9, body_parts(joints, 1), tuple(range(len(things))), b"", crop)
    return Scene(1, (person,), things, b"")


def examples(action, its_scene, **labels):
    photo = LabelledPhoto(Path(action), actions=frozenset([action]), **labels)
    return [(photo, its_scene)] * 6


RIDERS = examples("riding_horse", scene("horse")) + examples("riding_bike", scene("bike"))


def test_the_shipped_model_has_the_papers_shape_and_actions():
    model = load_model("paper")
    assert [layer.shape for layer in model.dbn.weights] == [(90, 200), (200, 50), (50, 7)]
    assert model.dbn.direct is None
    assert (model.manifest.actions, model.inputs.floors.shape) == (ACTIONS, (15,))


def test_a_scan_with_the_papers_model_finds_the_rider(data):
    photo = data / "fullsize/people-nikon-d3s-horse-rider.jpg"
    assert tagger("scan", photo, "--model", "paper", "--workers", 1).exit_code == 0
    (record,) = json_records()
    assert [tag["action"] for tag in record["tags"]] == ["riding_horse"]
    assert sum(record["scores"].values()) == pytest.approx(1, abs=0.01)


def test_it_learns_from_objects_and_scores_the_same_once_saved(tmp_path):
    model = fit_paper(RIDERS, recipe=QUICK)
    model.save(tmp_path)
    scores = load_model(tmp_path).score(scene("horse"))
    assert scores[0, model.manifest.actions.index("riding_horse")] > 0.9
    assert np.array_equal(scores, model.score(scene("horse")))
    assert model.score(replace(scene(), people=())).shape == (0, 2)


def test_without_objects_it_cannot_see_them():
    model = fit_paper(RIDERS, recipe=replace(QUICK, objects=False))
    assert np.array_equal(model.score(scene("horse")), model.score(scene("bike")))


def test_doubtful_legs_make_an_upper_body():
    legs = [SLOTS.index(name) for name in LEGS]
    for leg_score, is_full in ((0.9, True), (0.35, False)):
        seen = scene(leg_score=leg_score)
        assert scored_layout(seen, seen.people[0])[1][legs].any() == is_full


def test_cross_validation_raises_the_floor_of_an_object_that_is_seen_falsely():
    walkers = examples("walking", scene("horse", score=0.6))
    data = training_set(RIDERS + walkers, QUICK, np.random.default_rng(0))
    assert 0.6 < data.inputs.floors[SLOTS.index("horse")] < 0.9
    assert data.inputs.floors[SLOTS.index("bike")] == 0


def test_a_photo_gives_twenty_samples_and_labelled_joints_give_half_of_them():
    upper_body = tuple(Joint(x, y, 2 * (y < 0.6)) for x, y in FACE + BODY)
    runners = examples("running", scene(), people=(LabelledPerson(BOX, upper_body),))
    for labelled, without_legs in ((True, 6 * 10), (False, 0)):
        recipe = replace(QUICK, labelled_layouts=labelled)
        data = training_set(RIDERS + runners, recipe, np.random.default_rng(0))
        assert data.visible.shape == (18 * 20, 90)
        assert (data.visible[:, 6 * SLOTS.index("left_lower_leg")] < 0.5).sum() == without_legs


def test_jitter_moves_parts_by_ten_pixels_at_most_and_a_flip_swaps_their_scores():
    seen = scene()
    layout, scores = scored_layout(seen, seen.people[0])
    left, right = (SLOTS.index(f"{side}_lower_arm") for side in ("left", "right"))
    scores[left] = 0.5
    layouts, all_scores = augmented([ScoredLayout(layout, scores)] * 200, np.random.default_rng(0))
    moved = np.abs(layouts[:200] - layout).reshape(200, 15, 6)[..., 1:5]
    assert 15 < moved.max() <= 20  # The head, from which all is measured, moves too.
    assert (all_scores[:200, left] == 0.5).all() and (all_scores[200:, right] == 0.5).all()
