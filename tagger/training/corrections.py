"""Turns labels and verdicts into corrections, and keeps those that hold on photos left out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from tagger.actions.corrected import CorrectedModel, learn_correction, packed
from tagger.actions.learner import Said, Seen, log_odds
from tagger.actions.manifest import Manifest
from tagger.actions.model import load_model
from tagger.actions.vocabulary import with_implied
from tagger.base.errors import TaggerError
from tagger.scene import Scene
from tagger.training.datasets.photo import LabelledPhoto
from tagger.training.fit import deal_folds
from tagger.training.fitting.bags import Example, detected_person, named_actions
from tagger.vision.embeddings import Floats, vectors
from tagger.vision.version import VISION_VERSION

NEW_THRESHOLD = 0.5
MOST_CASES = 300
"""For each action and answer. The cases that the shipped model gets most wrong are taken."""


@dataclass(frozen=True)
class _Case:
    photo: LabelledPhoto
    scene: Scene
    base: Floats
    """Each person's log odds under the shipped model, from its threshold."""
    shown: bool | None
    """None where the label says only of some people that they do not act."""
    acts: Mapping[int, bool]
    """For those of the people whom the label is about."""

    def surest(self, by_person: Floats) -> float:
        return float((by_person[list(self.acts)] if self.shown is None else by_person).max())

    def is_wrong(self, odds: Floats) -> bool:
        return (self.surest(odds) >= 0) != bool(self.shown)


def fit_corrections(
    examples: Sequence[Example], seed: int, report: Callable[[str], None]
) -> CorrectedModel:
    examples = [(photo, scene) for photo, scene in examples if scene.people]
    if not examples:
        raise TaggerError("Training needs a verdict or a label on a photo with people.")
    shipped, random, kept = load_model(), np.random.default_rng(seed), {}
    thresholds = dict(shipped.manifest.thresholds)
    new = [it for it in named_actions(examples) if it not in thresholds]
    thresholds |= dict.fromkeys(new, NEW_THRESHOLD)
    scores = (np.pad(shipped.score(scene), [(0, 0), (0, len(new))]) for _, scene in examples)
    odds = [log_odds(it) - log_odds(list(thresholds.values())) for it in scores]
    for column, action in enumerate(thresholds):
        cases = _cases(action, examples, [it[:, column] for it in odds])
        if not (before := sum(it.is_wrong(it.base) for it in cases)):
            continue
        said = [_said(it, action in new) for it in cases]
        after = _mistakes_left(action, cases, said, random)
        found = f"{action}: {before} of {len(cases)} wrong with the shipped model"
        if after > before:
            report(f"{found}, and {after} with corrections. It is left as shipped.")
            continue
        report(f"{found}, and {after} with corrections from the other photos.")
        kept[action] = said
    version = xxhash.xxh3_64_hexdigest(packed(kept))
    return CorrectedModel(
        Manifest("corrected", version, VISION_VERSION, thresholds), shipped.score, kept
    )


def _cases(action: str, examples: Sequence[Example], odds: Sequence[Floats]) -> list[_Case]:
    cases = []
    for (photo, scene), base in zip(examples, odds, strict=True):
        shown = photo.shows(action)
        is_covered = shown or photo.covers == frozenset([action])
        acts = {
            person: action in with_implied(it.actions)
            for it in (photo.people if is_covered else None) or ()
            if it.actions is not None and (person := detected_person(scene, it)) is not None
        }
        if shown is not None or acts:
            cases.append(_Case(photo, scene, base, shown, acts))
    cases.sort(key=lambda it: it.surest(it.base))
    yes, no = ([it for it in cases if bool(it.shown) is answer] for answer in (True, False))
    return yes[:MOST_CASES] + no[-MOST_CASES:]


def _said(case: _Case, is_new: bool) -> Said:
    people = enumerate(vectors(it.embedding for it in case.scene.people) if case.acts else ())
    each = [(it, case.acts.get(number)) for number, it in people]
    picture = vectors([case.scene.embedding])[0]
    return Said(picture, case.shown, float(case.base.max()), is_new, people=each)


def _mistakes_left(
    action: str, cases: Sequence[_Case], said: Sequence[Said], random: np.random.Generator
) -> int:
    """With each case corrected from the photos of the other folds."""
    folds, wrong = deal_folds(np.array([str(it.photo.path) for it in cases]), random), 0
    for fold in np.unique(folds):
        classifier = learn_correction(
            action, [said[it] for it in np.flatnonzero(folds != fold).tolist()]
        )
        held = [cases[it] for it in np.flatnonzero(folds == fold).tolist()]
        scores = classifier.scores([Seen(it.scene, it.base) for it in held])
        wrong += sum(it.is_wrong(log_odds(own)) for own, it in zip(scores, held, strict=True))
    return wrong
