"""The small linear fits that ship beside the heads."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from sklearn.linear_model import LogisticRegression

from tagger.actions.features import BLOCKS, person_features
from tagger.actions.similarity import CODE_SIZE, like_codes, squashed, weighted
from tagger.geometry import WHOLE
from tagger.scene import Scene
from tagger.training.fitting.bags import Example
from tagger.vision.crops import STEPS, dinov2_inputs
from tagger.vision.embeddings import quantised, unit
from tagger.vision.graphs import siglip
from tagger.vision.graphs.builder import Array, Graph, Weights
from tagger.vision.graphs.dinov2 import dinov2
from tagger.vision.published import DINOV2, SIGLIP, read_weights
from tagger.vision.session import open_session
from tagger.vision.views import CROP_PATCH, View, nearest_grid, picture_view
from tools.datasets import pixels_of
from tools.rebuild.heads import Embedded, Targets

TURNED_PHOTOS = 1200
FORMAT_1_GRIDS = ((10, 19), (11, 17), (12, 16), (14, 14), (16, 12), (17, 11), (19, 10))
"""Those on which the first release showed DINOv2 the whole picture."""
FORMAT_1_RANK = 256
RIDGE = 0.3


def fit_presence(embedded: Sequence[Embedded]) -> Weights:
    embeddings, weights, biases = unit(np.array([it.embedding for it in embedded])), [], []
    for shows in zip(*(it.shows for it in embedded), strict=True):
        known = [place for place, each in enumerate(shows) if each is not None]
        fitted = _logistic(embeddings[known], [shows[place] for place in known], 30)
        weights.append(fitted.coef_)
        biases.append(fitted.intercept_)
    return _probe("presence", np.concatenate(weights), np.concatenate(biases))


def fit_orientation(targets: Targets, ranges: Weights) -> Weights:
    graph = Graph(ranges)
    siglip.siglip(graph, read_weights(SIGLIP, prefix=siglip.PREFIX))
    session = open_session(graph.model().SerializeToString())
    moments, labels = [], []
    for (photo, _), turned in zip(targets[:TURNED_PHOTOS], cycle((1, 3, 1, 3, 2))):
        for turns in (0, turned):
            pixels = np.ascontiguousarray(np.rot90(pixels_of(photo), -turns))
            inputs = {"pixels": picture_view().cut(pixels)[None]}
            moments.append(session.run(["moments"], inputs)[0].ravel())
            labels.append(turns)
    mean, spread = np.mean(moments, axis=0), np.std(moments, axis=0)
    fitted = _logistic((moments - mean) / spread, labels, 0.03)
    weight = fitted.coef_ / spread
    return _probe("orientation", weight, fitted.intercept_ - weight @ mean)


def _logistic(rows: Array, labels: Sequence[int], weight: float) -> LogisticRegression:
    """weight: of each row against the penalty, whose parameter differs between versions."""
    return LogisticRegression(max_iter=500).fit(rows, labels, np.full(len(rows), weight))


def _probe(name: str, weight: Array, bias: Array) -> Weights:
    tensors = {f"{name}.weight": weight, f"{name}.bias": bias}
    return {key: np.ascontiguousarray(each, np.float32) for key, each in tensors.items()}


def fit_basis(scenes: Sequence[Scene]) -> Weights:
    """The axes of `--like`, rotated onto the shipped ones. So the codes that catalogs hold can be
    compared with new ones, also where a photo cannot be read again."""
    rows = squashed(np.concatenate([person_features(scene)[:3] for scene in scenes]))
    mean = rows.mean(axis=0)
    people = weighted(rows - mean)
    axes = np.linalg.eigh(people.T @ people).eigenvectors[:, ::-1][:, :CODE_SIZE]
    shipped = b"".join(code for scene in scenes for code in like_codes(scene)[:3])
    codes = np.frombuffer(shipped, np.int8).reshape(-1, CODE_SIZE).astype(np.float32)
    left, _, right = np.linalg.svd((people @ axes).T @ codes)
    return _halved({"mean": mean, "axes": axes @ left @ right})


def fit_format_1(examples: Sequence[Example], ranges: Weights) -> Weights:
    """Predicts from SigLIP's embeddings what models of format 1 read from DINOv2's picture."""
    graph = Graph(ranges)
    dinov2(graph, read_weights(DINOV2), FORMAT_1_GRIDS)
    session = open_session(graph.model().SerializeToString())
    old: dict[str, list[bytes]] = {"picture": [], "person": []}
    new = []
    for photo, scene in examples:
        if scene.turns or not scene.people:
            continue
        view = View(WHOLE, nearest_grid(FORMAT_1_GRIDS, scene.aspect), CROP_PATCH, WHOLE)
        [[tokens]] = session.run(["tokens"], dinov2_inputs(pixels_of(photo), view, FORMAT_1_GRIDS))
        picture = quantised(tokens[0], STEPS) + quantised(tokens[1:].mean(axis=0), STEPS)
        for person, features in zip(scene.people[:3], person_features(scene), strict=False):
            old["picture"].append(picture)
            old["person"].append(quantised(view.coverage(person.box) @ tokens[1:], STEPS))
            new.append(features)
    tensors = {}
    for name, packed in old.items():
        x = np.array(new)[:, BLOCKS[name]]
        y = np.frombuffer(b"".join(packed), np.int8).reshape(len(x), -1).astype(np.float32)
        x_mean, y_mean = x.mean(axis=0), y.mean(axis=0)
        x, y = x - x_mean, y - y_mean
        full = np.linalg.solve(x.T @ x + RIDGE * np.eye(x.shape[1]), x.T @ y)
        up = np.linalg.svd(x @ full, full_matrices=False).Vh[:FORMAT_1_RANK]
        parts = {"new_mean": x_mean, "old_mean": y_mean, "down": full @ up.T, "up": up}
        tensors |= {f"{name}.{part}": each for part, each in parts.items()}
    return _halved(tensors)


def _halved(tensors: Weights) -> dict[str, Array]:
    return {name: np.ascontiguousarray(each, np.float16) for name, each in tensors.items()}
