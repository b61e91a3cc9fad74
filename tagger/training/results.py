"""A model's scores and tags beside the labels, and the figures that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tagger.actions.model import ActionModel
from tagger.catalog.tags.thresholds import TagRules
from tagger.scene import Scene
from tagger.training.datasets.photo import LabelledPhoto
from tagger.training.figures import Figure, average_precisions, share, shares


@dataclass(frozen=True, slots=True)
class Result:
    """What a scan at default settings would record of one labelled photo."""

    photo: LabelledPhoto
    scene: Scene
    scores: dict[str, float]
    tags: frozenset[str]

    @property
    def right(self) -> frozenset[str]:
        return self.tags & self.photo.actions

    @property
    def wrong(self) -> frozenset[str]:
        return frozenset(tag for tag in self.tags if self.photo.shows(tag) is False)

    @property
    def missed(self) -> frozenset[str]:
        return frozenset(self.photo.actions & self.scores.keys()) - self.tags


@dataclass(frozen=True, slots=True)
class ActionFigures:
    action: str
    photos: int
    """Those labelled with it."""
    false_tags: int
    average_precision: Figure
    precision: Figure
    recall: Figure


@dataclass(frozen=True, slots=True)
class Summary:
    photos: int
    actions: tuple[ActionFigures, ...]
    """Those that were labelled or wrongly tagged."""
    mean_average_precision: Figure
    precision: Figure
    recall: Figure


def result_of(model: ActionModel, photo: LabelledPhoto, scene: Scene) -> Result:
    best = model.score(scene).max(axis=0, initial=0).tolist()
    scores = dict(zip(model.manifest.actions, best, strict=True))
    tags = _rules(*model.manifest.thresholds.items()).tags(scores)
    return Result(photo, scene, scores, frozenset(tag.action for tag in tags if scene.people))


@cache
def _rules(*thresholds: tuple[str, float]) -> TagRules:
    return TagRules.of_model(dict(thresholds))


def ranking_table(
    results: Sequence[Result], actions: Sequence[str]
) -> tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_]]:
    """Scores, which are labelled, and which count at all: each (photos, actions).

    Labels are taken as given, as benchmarks do: in Stanford 40, cutting vegetables is no cooking.
    """
    shape = len(results), len(actions)
    pairs = [(result, action) for result in results for action in actions]
    return (
        np.array([result.scores.get(action, 0) for result, action in pairs], float).reshape(shape),
        np.array([action in result.photo.actions for result, action in pairs], bool).reshape(shape),
        np.array([one.photo.shows(action) is not None for one, action in pairs], bool).reshape(
            shape
        ),
    )


def summarise(results: Sequence[Result]) -> Summary:
    outcomes = [(result.right, result.wrong, result.missed) for result in results]
    actions = sorted({action for outcome in outcomes for kind in outcome for action in kind})
    right, wrong, missed = (
        np.array(
            [[name in outcome[kind] for name in actions] for outcome in outcomes], int
        ).reshape(len(results), len(actions))
        for kind in range(3)
    )
    tagged, labelled = right + wrong, right + missed
    each, mean = average_precisions(*ranking_table(results, actions))
    precisions, recalls = shares(right, tagged), shares(right, labelled)
    figures = zip(
        actions,
        labelled.sum(axis=0).tolist(),
        wrong.sum(axis=0).tolist(),
        each,
        precisions,
        recalls,
        strict=True,
    )
    return Summary(
        len(results),
        tuple(ActionFigures(*row) for row in figures),
        mean,
        share(right.sum(axis=1), tagged.sum(axis=1)),
        share(right.sum(axis=1), labelled.sum(axis=1)),
    )
