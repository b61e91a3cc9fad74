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
                "Stanford 40 mAP": (96, 100),
                "Stanford 40 photos tagged with their action": (78, 100),
            },
        ),
        (accuracy.everyday, 70, {"Everyday precision": (89, 100), "Everyday recall": (73, 100)}),
        (
            accuracy.captioned,
            120,
            {
                "Captioned precision, the first 64 actions": (90, 100),
                "Captioned recall, the first 64 actions": (67, 100),
                "Captioned precision, the other actions": (72, 100),
                "Captioned recall, the other actions": (60, 100),
            },
        ),
        (
            accuracy.har,
            60,
            {"har precision, 9 older actions": (93, 100), "har recall, 9 older actions": (80, 100)},
        ),
        (accuracy.limbs, 60, {"Limbs placed": (74, 100)}),
        (accuracy.right_person, 40, {"Right person": (91, 100)}),
        (accuracy.unknown, 20, {"extra/none photos given one of the first 60 tags": (0, 15)}),
    ],
    ids=["stanford40", "everyday", "captioned", "har", "limbs", "right_person", "unknown"],
)
def test_the_shipped_model_stays_accurate(data, row, photos, bounds):
    bench = accuracy.Bench(data, load_model(), "guard", photos)
    measured = {title: 100 * figure.value for title, figure, _ in row(bench)}
    for title, (least, most) in bounds.items():
        assert least <= measured[title] <= most, measured
