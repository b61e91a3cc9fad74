"""One run of the network on one view, and the boxes and joints that its tokens vote for."""

from dataclasses import dataclass

import numpy as np

from tagger.base.logistic import sigmoid
from tagger.geometry import Box
from tagger.scene import OBJECTS, Object
from tagger.vision import votes
from tagger.vision.views import Floats, View, centres

SAME_THING = 0.45
"""The IoU from which two votes are for one box."""


@dataclass(frozen=True, slots=True)
class Look:
    view: View
    summary: Floats
    """DINOv2's class token."""
    tokens: Floats
    votes: Floats

    def people(self, floor: float) -> list[Object]:
        scores = sigmoid(self.votes[:, votes.PERSON_SCORE][:, 0])
        boxes = self._boxes(votes.PERSON_BOX)
        return [Object("person", *found) for found in _elect(boxes, scores, floor)]

    def objects(self, floors: Floats) -> list[Object]:
        """floors: the least score for each kind."""
        scores = sigmoid(self.votes[:, votes.OBJECT_SCORES])
        best = scores.argmax(axis=1)
        boxes = self._boxes(votes.OBJECT_BOX)
        return [
            Object(OBJECTS[kind], *found)
            for kind in np.unique(best[scores.max(axis=1) >= floors[best]])
            for found in _elect(boxes, scores[:, kind] * (best == kind), float(floors[kind]))
        ]

    def subject(self) -> Box:
        """The view's subject, boxed again from this closer look."""
        boxes = self._boxes(votes.PERSON_BOX)
        match = _iou(np.array(self.view.subject, np.float32), boxes)
        scores = sigmoid(self.votes[:, votes.PERSON_SCORE][:, 0]) * (match > 0.5)
        weights = scores**2 * match**4
        if weights.sum() < 0.01:
            return self.view.subject
        return Box(*(weights @ boxes / weights.sum()).tolist())

    def joints(self) -> Floats:
        """(17, 3): x, y, and the probability that the joint is in sight."""
        heat = self.votes[:, votes.JOINT_HEAT]
        heat = np.exp(heat - heat.max(axis=0))
        steps = self.votes[:, votes.JOINT_STEP].reshape(len(heat), -1, 2)
        points = centres(self.view.grid)[:, None] + steps
        shown = sigmoid((self.votes[:, votes.JOINT_SHOWN] * heat).sum(axis=0) / heat.sum(axis=0))
        # Mean shift from the strongest vote: a plain mean would fall between two left hands.
        joints = points[heat.argmax(axis=0), np.arange(votes.JOINTS)]
        for _ in range(2):
            weights = heat * np.exp(-((points - joints) ** 2).sum(axis=2) / 3)
            joints = (points * weights[..., None]).sum(axis=0) / weights.sum(axis=0)[:, None]
        return np.column_stack([self.view.outward(joints).clip(0, 1), shown])

    def _boxes(self, channels: slice) -> Floats:
        distances = np.expm1(np.minimum(self.votes[:, channels], 4))
        corners = (
            np.tile(centres(self.view.grid), 2) + np.array(votes.OUTWARD, np.float32) * distances
        )
        return self.view.outward(corners).clip(0, 1)


def _iou(box: Floats, others: Floats) -> Floats:
    sides = np.maximum(np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2]), 0)
    shared = sides[:, 0] * sides[:, 1]
    areas = (others[:, 2] - others[:, 0]) * (others[:, 3] - others[:, 1])
    iou: Floats = shared / (areas + (box[2] - box[0]) * (box[3] - box[1]) - shared + 1e-9)
    return iou


def _elect(boxes: Floats, scores: Floats, floor: float) -> list[tuple[Box, float]]:
    """Non-maximum suppression, in which the suppressed votes refine the winner's box."""
    voting = scores > floor / 3
    boxes, scores = boxes[voting], scores[voting]
    elected = []
    while len(scores) and scores[best := scores.argmax()] >= floor:
        match = _iou(boxes[best], boxes)
        match[best] = 1
        weights = (scores * match * (match > SAME_THING)) ** 2
        box = Box(*(weights @ boxes / weights.sum()).tolist())
        if box.area > 1e-5:
            elected.append((box, float(scores[best])))
        boxes, scores = boxes[match <= SAME_THING], scores[match <= SAME_THING]
    return elected
