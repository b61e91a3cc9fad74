"""Makes the directions of `tagger.actions.impressions`, from phrases and the fitted matcher."""

from collections.abc import Iterable, Sequence

import numpy as np

from tagger.actions.matcher import matcher
from tagger.actions.phrases import embed_phrase
from tagger.scene import Scene
from tagger.vision.embeddings import Floats, vectors
from tools.rebuild.words import update_fitted

MOVING = (
    "a person in mid action, leaping, swinging or throwing",
    "a person in a dynamic pose with arms and legs stretched out",
    "a person at the peak of a fast movement",
)
RESTING = ("a person standing still", "a person waiting", "a person at rest")
APPEALING = (
    "a joyful moment",
    "happy people smiling and having fun",
    "a beautiful well composed photograph in good light",
    "an exciting action shot",
    "a favourite family picture",
)
DULL = (
    "a boring everyday object",
    "an accidental blurry snapshot",
    "a dark cluttered room",
    "strangers seen from behind far away",
    "a dull picture of nothing in particular",
)
SCENERY = (
    "a beautiful landscape",
    "a sunset",
    "mountains",
    "a beach and the sea",
    "a lake",
    "a famous landmark",
    "a pet",
    "a wild animal",
)
PAPERWORK = (
    "a screenshot",
    "a screenshot of a chat",
    "a screenshot of a web page",
    "a document",
    "a receipt",
    "a page of text",
    "a chart or diagram",
)


def fit_impressions(scenes: Sequence[Scene]) -> None:
    """The scenes, of training photos, set the zero and the unit of vigour and of appeal."""
    people = vectors(it.people[0].embedding for it in scenes if it.people)
    fitted = {
        "vigour": _contrast(MOVING, RESTING, people),
        "appeal": _contrast(APPEALING, DULL, vectors(it.embedding for it in scenes)),
        "scenery": matcher().regressions(_embedded(SCENERY)),
        "paperwork": matcher().regressions(_embedded(PAPERWORK)),
    }
    numbers = {f"highlights.{name}_weights": it for name, (it, _) in fitted.items()}
    update_fitted(numbers | {f"highlights.{name}_biases": it for name, (_, it) in fitted.items()})


def _contrast(more: Iterable[str], less: Iterable[str], rows: Floats) -> tuple[Floats, Floats]:
    direction = _embedded(more).mean(axis=0) - _embedded(less).mean(axis=0)
    weights = direction[None] / (rows @ direction).std()
    return weights, -weights @ rows.mean(axis=0)


def _embedded(texts: Iterable[str]) -> Floats:
    return np.stack([embed_phrase(it) for it in texts])
