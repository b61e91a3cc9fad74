"""Searches in `captioned`, judged by the rules of `queries.tsv`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tagger.actions.phrases import embed_phrase
from tagger.vision.graphs.builder import Array
from tools.captions import read_rules

QUERIES = Path(__file__).with_name("queries.tsv")


class Answers(NamedTuple):
    """Both (photos, queries). Where the captions leave it open, a photo is in neither."""

    shown: Array
    absent: Array

    def precisions(self, found: Array) -> Array:
        """For each query. One that finds nothing has none."""
        right, wrong = (found & self.shown).sum(axis=0), (found & self.absent).sum(axis=0)
        return np.where(right + wrong, right / np.maximum(right + wrong, 1), np.nan)

    def recalls(self, found: Array) -> Array:
        """For each query. One that no photo shows has none."""
        right, shown = (found & self.shown).sum(axis=0), self.shown.sum(axis=0)
        return np.where(shown, right / np.maximum(shown, 1), np.nan)


def queries() -> list[str]:
    return list(read_rules(QUERIES))


def embedded_queries() -> Array:
    return np.stack([embed_phrase(it) for it in queries()])


def answers(captions: Sequence[Sequence[str]]) -> Answers:
    rules = read_rules(QUERIES).values()
    verdicts = np.array([[rule.judge(own) for rule in rules] for own in captions], float)
    return Answers(verdicts == 1, verdicts == 0)
