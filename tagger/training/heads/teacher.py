"""DETR as the teacher of our head: it boxes the people and objects that nobody labelled."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from tagger.geometry import Box
from tagger.scene import Object
from tagger.training.datasets.photo import object_name
from tagger.training.heads.calibration import calibrate
from tagger.training.heads.detr import WIDTH, detr
from tagger.vision.graphs.builder import Array, Graph
from tagger.vision.published import DETR, read_weights
from tagger.vision.session import open_session
from tagger.vision.views import Pixels, resized

STRIDE = 32
COCO_NAMES = """
    - person bicycle car motorcycle airplane bus train truck boat traffic_light fire_hydrant -
    stop_sign parking_meter bench bird cat dog horse sheep cow elephant bear zebra giraffe -
    backpack umbrella - - handbag tie suitcase frisbee skis snowboard sports_ball kite baseball_bat
    baseball_glove skateboard surfboard tennis_racket bottle - wine_glass cup fork knife spoon bowl
    banana apple sandwich orange broccoli carrot hot_dog pizza donut cake chair couch potted_plant
    bed - dining_table - - toilet - tv laptop mouse remote keyboard cell_phone microwave oven
    toaster sink refrigerator - book clock vase scissors teddy_bear hair_drier toothbrush
""".split()  # noqa: SIM905


class Teacher:
    def __init__(self, calibration_photos: Sequence[Pixels]) -> None:
        build = partial(detr, weights=read_weights(DETR))
        graph = Graph(calibrate(build, map(_inputs, calibration_photos)))
        build(graph)
        self._session = open_session(graph.model().SerializeToString())

    def find(self, pixels: Pixels) -> list[Object]:
        classes, boxes = self._session.run(None, _inputs(pixels))
        named = classes[0, :, :-1]
        return confident(named.argmax(axis=1), named.max(axis=1), boxes[0])


def confident(labels: Array, scores: Array, boxes: Array) -> list[Object]:
    found: list[Object] = []
    for index in np.argsort(-scores):
        x, y, width, height = boxes[index].tolist()
        box = Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2).clipped()
        name = object_name(COCO_NAMES[labels[index]])
        doubled = any(other.name == name and other.box.iou(box) > 0.6 for other in found)
        if scores[index] > 0.7 and name != "_" and not doubled:
            found.append(Object(name, box, float(scores[index])))
    return found


def _inputs(pixels: Pixels) -> dict[str, Array]:
    """DETR was trained on large pictures, so small ones are enlarged."""
    height, width = pixels.shape[:2]
    cells = min(max(round(height * width * 1.45 / STRIDE**2), 130), 260)
    rows = round(math.sqrt(cells * height / width))
    columns = round(cells / rows)
    down = np.repeat(_waves(rows), columns, axis=0)
    across = np.tile(_waves(columns), (rows, 1))
    return {
        "pixels": resized(pixels, columns * STRIDE, rows * STRIDE)[None],
        "positions": np.concatenate([down, across], axis=1, dtype=np.float32)[None],
    }


def _waves(cells: int) -> Array:
    channels = np.arange(WIDTH // 2)
    periods = 10000 ** (channels // 2 * 2 / len(channels))
    angles = np.arange(1, cells + 1)[:, None] / cells * 2 * np.pi / periods
    return np.where(channels % 2, np.cos(angles), np.sin(angles))
