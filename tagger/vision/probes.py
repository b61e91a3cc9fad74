"""Two linear classifiers on SigLIP: which way a picture is up, and whether anyone is in it."""

from functools import cache

from safetensors.numpy import load_file

from tagger.base.logistic import softmax
from tagger.vision.networks import PROBES_FILE
from tagger.vision.views import Floats


def orientation(moments: Floats) -> Floats:
    """For 0 to 3 anticlockwise quarter turns, the probability that they set the picture upright."""
    return softmax(_logits("orientation", moments.ravel()))


def presence(embedding: Floats) -> float:
    """The log odds that somebody is in the picture."""
    return float(_logits("presence", embedding)[0])


def _logits(probe: str, features: Floats) -> Floats:
    return _probes()[f"{probe}.weight"] @ features + _probes()[f"{probe}.bias"]


@cache
def _probes() -> dict[str, Floats]:
    return load_file(PROBES_FILE)
