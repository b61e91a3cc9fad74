"""The choices that make the default model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Share(NamedTuple):
    units: int
    """How many of the block's principal axes the DBN sees."""
    length: float
    """The typical length of their vector."""


SHARES = {
    "picture": Share(192, 8.0),
    "person": Share(256, 10.0),
    "crop": Share(384, 12.0),
    "layout": Share(90, 3.0),
    "objects": Share(128, 3.0),
    "framing": Share(8, 2.0),
}


@dataclass(frozen=True)
class Recipe:
    shares: Mapping[str, Share] = field(default_factory=lambda: SHARES)
    whitening: float = 0.25
    """0 keeps each axis's spread, and 1 levels them."""
    hidden: tuple[int, ...] = (256, 128)
    pretraining_epochs: int = 3
    pretraining_rate: float = 0.003
    epochs: int = 16
    rate: float = 2e-3
    decay: float = 0.05
    dropout: float = 0.45
    bystander: float = 0.1
    """How firmly the others in a photo are taken not to do what its actor does."""
    complete_weight: float = 2.0
    mixing: float = 0.3
    """The share of photos whose surroundings are mixed with another's."""
