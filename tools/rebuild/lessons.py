"""Gathers what the matcher is fitted to: embeddings of phrases and photos, and their pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tagger.actions.phrases import embed_phrase
from tagger.training.cache import analyse_photos
from tagger.training.examples import TrainingOptions, is_squashed_too, load_examples
from tagger.training.fitting.bags import Example
from tagger.vision.embeddings import Floats, unit, vectors
from tagger.vision.graphs.builder import Array
from tools.captions import read_captions, read_lines
from tools.rebuild import pairs
from tools.rebuild.documents import draw_documents

DOCUMENTS = 240


@dataclass(frozen=True)
class Lessons:
    texts: Array
    phrases: Floats
    paths: Array
    pictures: Floats
    is_captioned: Array
    states: Array
    """(phrases, pictures), as in `pairs`."""
    compression: Floats

    def without_photos(self, unseen: set[Path]) -> "Lessons":
        kept = np.array([path not in unseen for path in self.paths])
        own = {it: getattr(self, it)[kept] for it in ("paths", "pictures", "is_captioned")}
        return replace(self, states=self.states[:, kept], **own)

    def without_concepts(self, unseen: set[str]) -> "Lessons":
        kept = np.array([unseen.isdisjoint(pairs.concepts(it)) for it in self.texts])
        return replace(
            self, **{it: getattr(self, it)[kept] for it in ("texts", "phrases", "states")}
        )


def gather_lessons(data: Path, examples: Sequence[Example], work: Path) -> Lessons:
    photos = [photo for photo, _ in examples]
    paths = {photo.path for photo in photos}
    captions = {it: five for it, five in read_captions(data, "train").items() if it in paths}
    texts = pairs.choose_phrases(captions)
    documents = draw_documents(pairs.common_phrases(captions, DOCUMENTS), work / "documents")
    scenes = [scene for _, scene in examples] + analyse_photos([it.path for it in documents])
    labelled = [*photos, *documents]
    return Lessons(
        np.array(texts),
        np.stack([embed_phrase(it) for it in texts]),
        np.array([it.path for it in labelled]),
        vectors(scene.embedding for scene in scenes),
        np.array([it.path in captions for it in labelled]),
        pairs.make_pairs(texts, labelled, captions, _notes(data, paths)),
        _compression([it for it in examples if it[0].path.parent.name == "everyday"]),
    )


def _notes(data: Path, paths: set[Path]) -> dict[Path, str]:
    folder = data / "everyday"
    about = {folder / it["photo"]: it["about"] or "" for it in read_lines(folder / "labels.jsonl")}
    return {path: about.get(path) or _sport(path) for path in paths}


def _sport(path: Path) -> str:
    return path.stem.rpartition("_")[0] if path.parent.name == "none" else ""


def _compression(examples: Sequence[Example]) -> Floats:
    plain = {photo: scene for photo, scene in examples if is_squashed_too(photo)}
    squashed = load_examples(list(plain), TrainingOptions(), "squashed")
    moves = vectors(it.embedding for _, it in squashed) - vectors(
        plain[it].embedding for it, _ in squashed
    )
    return unit(moves.mean(axis=0))
