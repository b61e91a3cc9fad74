"""Small samples of photos held out of training. The floors catch a fall; they measure nothing."""

import pytest

from benchmarks import accuracy
from tagger.actions.model import load_model


@pytest.mark.parametrize(
    ("row", "photos", "bounds"),
    [
        (
            accuracy.stanford40,
            60,
            {
                "Stanford 40 mAP": (92, 100),
                "Stanford 40 photos tagged with their action": (72, 100),
            },
        ),
        (accuracy.everyday, 60, {"Everyday precision": (80, 100), "Everyday recall": (50, 100)}),
        (
            accuracy.har,
            60,
            {"har precision, 9 older actions": (85, 100), "har recall, 9 older actions": (65, 100)},
        ),
        (accuracy.limbs, 60, {"Limbs placed": (62, 100)}),
        (accuracy.right_person, 20, {"Right person": (65, 100)}),
        (accuracy.unknown, 20, {"extra/none photos given one of the first 60 tags": (0, 15)}),
    ],
    ids=["stanford40", "everyday", "har", "limbs", "right_person", "unknown"],
)
def test_the_shipped_model_stays_accurate(data, row, photos, bounds):
    bench = accuracy.Bench(data, load_model(), "guard", photos)
    measured = {title: 100 * figure.value for title, figure, _ in row(bench)}
    for title, (least, most) in bounds.items():
        assert least <= measured[title] <= most, measured
