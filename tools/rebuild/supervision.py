"""What the detector and the pose head should find in a view, and their loss on a batch of views."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from tagger.geometry import Box
from tagger.scene import OBJECTS
from tagger.vision import predictions
from tagger.vision.views import View
from tools.rebuild.losses import detection_loss, pose_loss
from tools.rebuild.samples import Shot


@dataclass(frozen=True)
class Supervised:
    people: Tensor
    objects: Tensor
    known: Tensor
    joints: Tensor | None
    guessed: bool


def supervised(shot: Shot) -> Supervised:
    view, target = shot.view, shot.example.target
    people = [(box, 0) for box in target.people]
    objects = [(o.box, OBJECTS.index(o.name)) for o in target.boxes if o.name != "person"]
    joints, guessed = None, False
    if shot.pose is not None:
        pose = target.poses[shot.pose]
        points = view.inward(pose.points)
        in_view = ((points > 0) & (points < view.grid[::-1])).all(axis=1)
        joints = torch.tensor(np.column_stack([points, pose.labelled * in_view])).float()
        guessed = pose.guessed
    known = torch.tensor([name not in target.unknown for name in OBJECTS]).float()
    boxes = _in_view(view, people), _in_view(view, objects)
    return Supervised(*boxes, known, joints, guessed)


def _in_view(view: View, boxes: Sequence[tuple[Box, int]]) -> Tensor:
    """Those mostly in view and not far smaller than a token, and one row of padding."""
    rows = [[0.0, 0.0, 1.0, 1.0, -1.0]]
    for box, label in boxes:
        corners = view.inward(np.array(box, np.float32)).clip(0, view.grid[::-1] * 2)
        seen = Box(*corners.tolist())
        shows = box.overlap(view.region) > 0.3 * min(box.area, view.region.area)
        if shows and seen.area > 0.15:
            rows.append([*seen, label])
    return torch.tensor(rows[:25])


def supervised_loss(predicted: Tensor, middles: Tensor, batch: Sequence[Supervised]) -> Tensor:
    loss = detection_loss(
        predicted[..., predictions.PERSON_SCORE],
        predicted[..., predictions.PERSON_BOX],
        middles,
        pad_sequence([each.people for each in batch], batch_first=True, padding_value=-1),
        torch.ones(len(batch), 1),
    ) + 0.7 * detection_loss(
        predicted[..., predictions.OBJECT_SCORES],
        predicted[..., predictions.OBJECT_BOX],
        middles,
        pad_sequence([each.objects for each in batch], batch_first=True, padding_value=-1),
        torch.stack([each.known for each in batch]),
    )
    posed = {index: each.joints for index, each in enumerate(batch) if each.joints is not None}
    if posed:
        guessed = torch.tensor([batch[index].guessed for index in posed])
        joints = torch.stack(list(posed.values()))
        loss = loss + 2.5 * pose_loss(predicted[list(posed)], middles, joints, guessed)
    return loss
