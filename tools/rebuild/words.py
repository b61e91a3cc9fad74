"""Makes the files of `models/words`: all that search and the actions without photos need."""

import json
import shutil
from collections.abc import Sequence
from functools import partial

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression

from tagger.actions import phrases
from tagger.actions.from_words import PhraseLeads
from tagger.actions.manifest import WORD_CALIBRATION_FILE
from tagger.actions.picture_codes import SPREAD_FILE
from tagger.actions.vocabulary import vocabulary, with_implied
from tagger.base.paths import cache_folder
from tagger.training.fitting.bags import Example
from tagger.vision.embeddings import vectors
from tagger.vision.graphs import text
from tagger.vision.networks import TEXT_RANGES_FILE
from tagger.vision.prepare import prepare_text_network
from tagger.vision.published import SIGLIP, read_weights
from tagger.vision.text import tokens
from tools.rebuild.calibration import calibrate

THRESHOLD = 0.99
"""High, since a library holds far more near misses of a rare action than the labelled sets do."""


def measure_text_ranges() -> None:
    some = [action.phrase for action in vocabulary().values()][::8]
    samples = [{"tokens": tokens(it)} for one in some for it in (f"a photo of a person {one}", one)]
    build = partial(text.text_graph, weights=read_weights(SIGLIP, prefix=text.PREFIX))
    ranges = calibrate(build, samples)
    save_file({name: each.astype(np.float16) for name, each in ranges.items()}, TEXT_RANGES_FILE)
    for folder in (*cache_folder().glob("text-*"), *cache_folder().glob("phrases-*")):
        shutil.rmtree(folder)


def embed_tables() -> None:
    network = prepare_text_network()
    embedded = {it: phrases.encode_phrase(it, network) for it in phrases.rival_phrases()}
    save_file({it: each.astype(np.float16) for it, each in embedded.items()}, phrases.PHRASES_FILE)


def measure_spread(examples: Sequence[Example]) -> None:
    pictures = vectors(scene.embedding for _, scene in examples)
    save_file({"mean": pictures.mean(axis=0), "deviation": pictures.std(axis=0)}, SPREAD_FILE)


def fit_calibration(examples: Sequence[Example]) -> None:
    """One logistic regression for all actions, on those that have both a phrase and photos."""
    labelled = {action for photo, _ in examples for action in photo.actions}
    names = [name for name in vocabulary() if name in labelled]
    leads, rows, truths = PhraseLeads(names), [], []
    for photo, scene in examples:
        if scene.people:
            implied = with_implied(photo.actions)
            for name, row in zip(names, leads.of(scene)[0], strict=True):
                if (truth := name in implied or photo.shows(name)) is not None:
                    rows.append(row)
                    truths.append(truth)
    fitted = LogisticRegression().fit(np.array(rows, np.float64), truths)
    weights, bias = fitted.coef_[0].round(3).tolist(), fitted.intercept_.round(3).item()
    fields = {"weights": weights, "bias": bias, "threshold": THRESHOLD}
    WORD_CALIBRATION_FILE.write_text(json.dumps(fields) + "\n", encoding="utf-8")
