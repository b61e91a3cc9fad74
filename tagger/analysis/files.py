"""Analysing one file in this process."""

from functools import cache
from pathlib import Path

from tagger.actions.model import load_model
from tagger.analysis.analyser import Analyser
from tagger.analysis.results import Analysis
from tagger.media.opening import open_media
from tagger.vision.prepare import prepare_networks


def analyse(file: Path | str | bytes, model: str | Path = "default") -> Analysis:
    """The first call loads the networks, and later calls reuse them."""
    media = open_media(file if isinstance(file, bytes) else Path(file))
    return _analyser(model).analyse(media)


@cache
def _analyser(model: str | Path) -> Analyser:
    return Analyser(prepare_networks(), load_model(model))
