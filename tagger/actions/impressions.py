"""What an embedding says of a picture's worth to a viewer. `tools.rebuild.highlights` makes the
directions from phrases, so nothing here needs the text network."""

from functools import cache

from tagger.actions.fitted import fitted_for
from tagger.actions.matcher import matcher
from tagger.vision.embeddings import Floats


def vigour(people: Floats) -> Floats:
    """How far each person is in mid-movement rather than at rest, in standard deviations."""
    return _scores("vigour", people)[:, 0]


def appeal(pictures: Floats) -> Floats:
    """How much each is a picture that one would show to others, in standard deviations."""
    return _scores("appeal", pictures)[:, 0]


def scenery_odds(pictures: Floats) -> Floats:
    """The log odds that each shows a landscape, a sight or an animal."""
    return _best("scenery", pictures)


def paperwork_odds(pictures: Floats) -> Floats:
    """The log odds that each is a screenshot or a document."""
    return _best("paperwork", pictures)


def _best(name: str, rows: Floats) -> Floats:
    best: Floats = _scores(name, rows).max(axis=1) - matcher().offsets(rows)
    return best


def _scores(name: str, rows: Floats) -> Floats:
    """(rows, phrases), from unit vectors."""
    return rows @ _numbers()[f"{name}_weights"].T + _numbers()[f"{name}_biases"]


@cache
def _numbers() -> dict[str, Floats]:
    return fitted_for("highlights")
