"""What a head predicts at each token of a view, decoded into boxes and joints."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tagger.base.logistic import sigmoid
from tagger.geometry import Box
from tagger.scene import OBJECTS, Object
from tagger.vision.views import Floats, View, centres

JOINTS = 17
"""COCO's: the nose, then the left and right eye, ear, shoulder, elbow, wrist, hip, knee, ankle."""

# A head's channels. Lengths are in tokens, and scores are logits.
PERSON_SCORE = slice(0, 1)
PERSON_BOX = slice(1, 5)
"""log(1 + distance) to the left, top, right and bottom edge."""
OBJECT_SCORES = slice(5, 5 + len(OBJECTS))
OBJECT_BOX = slice(OBJECT_SCORES.stop, OBJECT_SCORES.stop + 4)
JOINT_HEAT = slice(OBJECT_BOX.stop, OBJECT_BOX.stop + JOINTS)
"""A softmax over the tokens tells which lie on the joint. The detector has no joint channels."""
JOINT_STEP = slice(JOINT_HEAT.stop, JOINT_HEAT.stop + 2 * JOINTS)
JOINT_SHOWN = slice(JOINT_STEP.stop, JOINT_STEP.stop + JOINTS)
# The finder's first five channels are the token's share of one face, and that person's box.
FACE_STEP = slice(5, 7)
"""To the face's centre."""
FACE_SIZE = slice(7, 9)
"""The logarithms of its width and height."""
OUTWARD = (-1.0, -1.0, 1.0, 1.0)

SAME_OBJECT, SAME_PERSON = 0.45, 0.55
"""The IoU from which two tokens' boxes are of one thing. People stand closer than objects."""
SAME_FACE, NEAREST_FACES = 0.6, 0.5
"""Tokens point at one face if they agree to within this share of its size, or so many tokens."""


class Face(NamedTuple):
    box: Box
    body: Box
    score: float


@dataclass(frozen=True, slots=True)
class Predictions:
    view: View
    channels: Floats
    """(tokens, channels)"""

    def people(self, floor: float) -> list[Object]:
        scores = sigmoid(self.channels[:, PERSON_SCORE][:, 0])
        boxes = self._boxes(PERSON_BOX)
        return [Object("person", *found) for found in _suppress(boxes, scores, floor, SAME_PERSON)]

    def faces(self, floor: float) -> list[Face]:
        """The finder's. A face's score is the sum of the shares of the tokens that point at it."""
        shares = sigmoid(self.channels[:, PERSON_SCORE][:, 0])
        middles = centres(self.view.grid) + self.channels[:, FACE_STEP]
        sizes = np.exp(np.minimum(self.channels[:, FACE_SIZE], 4))
        boxes = self.view.outward(np.hstack([middles - sizes / 2, middles + sizes / 2])).clip(0, 1)
        bodies = self._boxes(PERSON_BOX)
        reach = np.maximum(SAME_FACE * sizes, NEAREST_FACES)[:, None]
        found = []
        left = np.flatnonzero(shares > 0.005)
        agrees = (((middles[left] - middles[left, None]) / reach[left]) ** 2).sum(axis=2) < 1
        shares, corners = shares[left], np.hstack([boxes, bodies])[left]
        while (agrees @ shares >= floor).any():
            # Weighted by the token's own share, since one between two faces may agree with both.
            votes = shares * agrees[(shares * (agrees @ shares)).argmax()]
            shares = shares - votes
            if not votes.any():
                break
            if votes.sum() >= floor:
                face, body = (votes**2 @ corners / (votes**2).sum()).reshape(2, 4)
                body = np.concatenate([np.minimum(face, body)[:2], np.maximum(face, body)[2:]])
                score = min(float(votes.sum()), 1)
                found.append(Face(Box(*face.tolist()), Box(*body.tolist()), score))
        return [each for each in found if each.box.area > 0]

    def objects(self, floors: Floats) -> list[Object]:
        """floors: the least score for each kind."""
        scores = sigmoid(self.channels[:, OBJECT_SCORES])
        best = scores.argmax(axis=1)
        boxes = self._boxes(OBJECT_BOX)
        return [
            Object(OBJECTS[kind], *found)
            for kind in np.unique(best[scores.max(axis=1) >= floors[best]])
            for found in _suppress(
                boxes, scores[:, kind] * (best == kind), float(floors[kind]), SAME_OBJECT
            )
        ]

    def subject(self) -> Object:
        """The view's subject, boxed and scored again from their crop."""
        boxes = self._boxes(PERSON_BOX)
        match = _iou(np.array(self.view.subject, np.float32), boxes)
        scores = sigmoid(self.channels[:, PERSON_SCORE][:, 0]) * (match > 0.5)
        weights = scores**2 * match**4
        box = self.view.subject
        if weights.sum() >= 0.01:
            box = Box(*(weights @ boxes / weights.sum()).tolist())
        return Object("person", box, float(scores.max()))

    def joints(self) -> Floats:
        """(17, 3): x, y, and the probability that the joint is in sight."""
        heat = self.channels[:, JOINT_HEAT]
        heat = np.exp(heat - heat.max(axis=0))
        steps = self.channels[:, JOINT_STEP].reshape(len(heat), -1, 2)
        points = centres(self.view.grid)[:, None] + steps
        shown = sigmoid((self.channels[:, JOINT_SHOWN] * heat).sum(axis=0) / heat.sum(axis=0))
        # Mean shift from the hottest token: a plain mean would fall between two left hands.
        joints = points[heat.argmax(axis=0), np.arange(JOINTS)]
        for _ in range(2):
            weights = heat * np.exp(-((points - joints) ** 2).sum(axis=2) / 3)
            joints = (points * weights[..., None]).sum(axis=0) / weights.sum(axis=0)[:, None]
        return np.column_stack([self.view.outward(joints).clip(0, 1), shown])

    def _boxes(self, channels: slice) -> Floats:
        distances = np.expm1(np.minimum(self.channels[:, channels], 4))
        corners = np.tile(centres(self.view.grid), 2) + np.array(OUTWARD, np.float32) * distances
        return self.view.outward(corners).clip(0, 1)


def _iou(box: Floats, others: Floats) -> Floats:
    sides = np.maximum(np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2]), 0)
    shared = sides[:, 0] * sides[:, 1]
    areas = (others[:, 2] - others[:, 0]) * (others[:, 3] - others[:, 1])
    iou: Floats = shared / (areas + (box[2] - box[0]) * (box[3] - box[1]) - shared + 1e-9)
    return iou


def _suppress(boxes: Floats, scores: Floats, floor: float, same: float) -> list[tuple[Box, float]]:
    """Non-maximum suppression, in which the suppressed boxes refine the winner's box."""
    candidates = scores > floor / 3
    boxes, scores = boxes[candidates], scores[candidates]
    kept = []
    while len(scores) and scores[best := scores.argmax()] >= floor:
        match = _iou(boxes[best], boxes)
        match[best] = 1
        weights = (scores * match * (match > same)) ** 2
        box = Box(*(weights @ boxes / weights.sum()).tolist())
        if box.area > 1e-5:
            kept.append((box, float(scores[best])))
        boxes, scores = boxes[match <= same], scores[match <= same]
    return kept
