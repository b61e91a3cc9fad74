"""Makes `models/words`: the matcher, and every other number that rests on the embeddings."""

import shutil
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from sklearn.linear_model import LogisticRegression

from tagger.actions import phrases
from tagger.actions.fitted import fitted
from tagger.actions.from_words import PhraseEvidence
from tagger.actions.manifest import WORD_THRESHOLD
from tagger.actions.matcher import Matcher, matcher
from tagger.actions.vocabulary import FITTED_FILE, vocabulary
from tagger.base.paths import cache_folder
from tagger.training.fitting.bags import Example
from tagger.vision.embeddings import Floats
from tagger.vision.graphs import text
from tagger.vision.graphs.builder import Array
from tagger.vision.networks import TEXT_RANGES_FILE
from tagger.vision.prepare import prepare_text_network
from tagger.vision.published import SIGLIP, read_weights
from tagger.vision.text import tokens
from tagger.vision.version import EMBEDDING_VERSION
from tools import searches
from tools.captions import read_captions
from tools.rebuild import pairs
from tools.rebuild.calibration import calibrate
from tools.rebuild.lessons import Lessons
from tools.rebuild.matcher import RECALL_WEIGHT, fit_matcher, fit_profile_weights

FOLDS = 4
TAG_RECALL_WEIGHT = 0.7
"""Beside 1 for precision, in the F score by which the cut of tags is chosen."""


def update_fitted(numbers: Mapping[str, Array]) -> None:
    """Replaces all numbers whose names start as one of these does, as in `matcher.`."""
    users = {name.partition(".")[0] for name in numbers}
    earlier = load_file(FITTED_FILE) if FITTED_FILE.exists() else {}
    kept = {name: each for name, each in earlier.items() if name.partition(".")[0] not in users}
    for name, each in numbers.items():
        kept[name] = np.ascontiguousarray(each, np.float16 if np.size(each) > 500 else np.float32)
    save_file(kept, FITTED_FILE, {"embedding": EMBEDDING_VERSION})
    fitted.cache_clear()
    matcher.cache_clear()


def measure_text_ranges() -> None:
    some = [action.phrase for action in vocabulary().values()][::8]
    samples = [{"tokens": tokens(it)} for one in some for it in (f"a photo of a person {one}", one)]
    build = partial(text.text_graph, weights=read_weights(SIGLIP, prefix=text.PREFIX))
    ranges = calibrate(build, samples)
    save_file({name: each.astype(np.float16) for name, each in ranges.items()}, TEXT_RANGES_FILE)
    for folder in (*cache_folder().glob("text-*"), *cache_folder().glob("phrases-*")):
        shutil.rmtree(folder)


def embed_actions() -> None:
    network = prepare_text_network()
    texts = [it.phrase for it in vocabulary().values()]
    texts += map(phrases.action_phrase, vocabulary())
    plain = map(phrases.plain_phrase, texts)
    update_fitted({f"phrase.{it}": phrases.encode_phrase(it, network) for it in plain})


class Folds:
    """Matchers that have each been fitted without a quarter of the photos."""

    def __init__(self, lessons: Lessons) -> None:
        self.lessons = lessons
        self._folds = np.array([fold_of(it) for it in lessons.paths])
        unseen = (set(lessons.paths[self._folds == fold]) for fold in range(FOLDS))
        self.matchers = [fit_matcher(lessons.without_photos(it)) for it in unseen]

    def odds(self, embedded: Floats) -> Floats:
        """(captioned photos, phrases), each from the matcher that has not seen the photo."""
        pictures, folds = (
            it[self.lessons.is_captioned] for it in (self.lessons.pictures, self._folds)
        )
        odds = np.empty((len(pictures), len(embedded)), np.float32)
        for fold, own in enumerate(self.matchers):
            odds[folds == fold] = own.odds(embedded, pictures[folds == fold])
        return odds

    def cut_by(self, weights: Floats) -> None:
        self.matchers = [replace(it, profile_weights=weights) for it in self.matchers]

    def fit_cuts(self, data: Path) -> Floats:
        """The training phrases show how cuts differ. `queries.tsv` then moves them all alike, since
        its rules tell better which photos are truly wrong."""
        lessons = self.lessons
        states, profiles = (
            lessons.states[:, lessons.is_captioned].T,
            self.matchers[0].profiles(lessons.phrases),
        )
        self.cut_by(weights := fit_profile_weights(self.odds(lessons.phrases), states, profiles))
        captions = read_captions(data, "train")
        answers = searches.answers([captions[it] for it in lessons.paths[lessons.is_captioned]])
        odds = self.odds(searches.embedded_queries())

        def merit(cut: float) -> Array:
            means = map(np.nanmean, (answers.precisions(odds > cut), answers.recalls(odds > cut)))
            return _f_score(*means, RECALL_WEIGHT)

        weights[0] += max(np.arange(-2, 2, 0.05), key=merit)
        self.cut_by(weights)
        return weights


def fold_of(path: Path) -> int:
    return zlib.crc32(path.name.encode()) % FOLDS


def fit_words(data: Path, folds: Folds) -> None:
    lessons = folds.lessons
    whole = dict(vars(replace(fit_matcher(lessons), profile_weights=folds.fit_cuts(data))))
    whole |= vars(whole.pop("learnt"))
    numbers = {f"matcher.{name}": each for name, each in whole.items()}
    numbers["codes.mean"] = lessons.pictures.mean(axis=0)
    numbers["codes.deviation"] = lessons.pictures.std(axis=0)

    labels = pairs.about_people(lessons.texts.tolist(), read_captions(data, "train").values())
    known = np.array([it is not None for it in labels])
    people = logistic(lessons.phrases[known], np.array(labels)[known].astype(bool), 100)
    update_fitted(numbers | {"people.weights": people.coef_[0], "people.bias": people.intercept_})


def word_signs(
    examples: Sequence[Example], names: Sequence[str], matchers: Sequence[Matcher]
) -> tuple[Array, Array]:
    """For each pair of a photo and an action that its labels decide: the signs, and the truth."""
    evidence = [PhraseEvidence(names, it) for it in matchers]
    peopled = [(photo, scene) for photo, scene in examples if scene.people]
    signs = np.stack([evidence[fold_of(photo.path)].of(scene)[0] for photo, scene in peopled])
    truth = np.array([[photo.shows(it) for it in names] for photo, _ in peopled], float)
    return signs[~np.isnan(truth)], truth[~np.isnan(truth)] == 1


def fit_tags(examples: Sequence[Example], trained: Collection[str], folds: Folds) -> None:
    """One logistic regression for all the actions that are scored from their phrases."""
    names = [it for it in vocabulary() if it not in trained]
    signs, truth = word_signs(examples, names, folds.matchers)
    weights = logistic(signs, truth, 1).coef_[0]
    odds = signs @ weights
    order = np.argsort(-odds)
    right = truth[order].cumsum()
    merit = _f_score(right / np.arange(1, len(right) + 1), right / right[-1], TAG_RECALL_WEIGHT)
    bias = np.log(WORD_THRESHOLD / (1 - WORD_THRESHOLD)) - odds[order[merit.argmax()]]
    update_fitted({"tags.weights": weights, "tags.bias": np.array([bias])})


def _f_score(precision: Array, recall: Array, weight: float) -> Array:
    return precision * recall / (weight**2 * precision + recall + 1e-9)


def logistic(rows: Array, labels: Array, weight: float | Array) -> LogisticRegression:
    """weight: of each row against the penalty, whose parameter differs between versions."""
    return LogisticRegression(max_iter=500).fit(
        np.float64(rows), labels, np.full(len(rows), weight)
    )
