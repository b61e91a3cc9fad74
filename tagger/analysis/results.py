"""What analysing a file yields: all that the catalog stores of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tagger.media.metadata import Metadata
from tagger.scene import Scene


@dataclass(frozen=True, slots=True, eq=False)
class Moment:
    """A photo, or one frame of a video."""

    time: float | None
    scene: Scene
    scores: NDArray[np.float32]
    """(people, actions)"""
    quality: float = 0.0


@dataclass(frozen=True, slots=True)
class Segment:
    """A stretch of a video, in seconds. It is a tag only if its score passes the threshold."""

    action: str
    start: float
    end: float
    score: float
    time: float
    """That of the moment which shows it best."""
    person: int
    """Who does it, as an index into that moment's people."""


@dataclass(frozen=True, slots=True, eq=False)
class Analysis:
    identity: bytes
    metadata: Metadata
    moments: tuple[Moment, ...]
    segments: tuple[Segment, ...]
    actions: tuple[str, ...]
    """The columns of the moments' scores."""
    vision_version: str
    model_version: str
    problem: str | None = None
    """Why a video could be read only in part."""
    frames: Mapping[float, bytes] = field(default_factory=dict)
    """The embedding of every analysed frame of a video, by its time."""
    fingerprint: int | None = None
    """Of a photo."""

    @property
    def quality(self) -> float:
        """Of a photo, or of a video's best moment."""
        return max((moment.quality for moment in self.moments), default=0.0)

    @property
    def embeddings(self) -> dict[float | None, bytes]:
        """Of a photo, or of a video's analysed frames, in order of time."""
        moments = {it.time: it.scene.embedding for it in self.moments if it.scene.embedding}
        return dict(sorted([*self.frames.items(), *moments.items()], key=lambda it: it[0] or 0.0))

    @property
    def scores(self) -> dict[str, float]:
        """Of a photo's best person, or a video's best segment. Empty where there is nobody."""
        if not any(moment.scene.people for moment in self.moments):
            return {}
        if self.metadata.kind == "photo":
            return dict(zip(self.actions, self.moments[0].scores.max(axis=0).tolist(), strict=True))
        best = dict.fromkeys(self.actions, 0.0)
        for segment in self.segments:
            best[segment.action] = max(best[segment.action], segment.score)
        return best
