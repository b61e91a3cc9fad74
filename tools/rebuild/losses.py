"""How far the head's predictions are from the targets. All lengths are in tokens."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from tagger.vision import predictions
from tagger.vision.views import PICTURE_GRID
from tools.rebuild.crowds import Crowd

TOKENS_PER_BOX = 7
"""How many tokens answer for one box."""
JOINT_WEIGHTS = torch.tensor([0.4] * 5 + [1.0] * 12)
"""The face's five joints lie close together, and place only one part."""
SMALLEST_FACE = 0.3
"""Lower ones count neither for nor against."""
_NOWHERE = np.full((1, 4), -9, np.float32)


def overlaps(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and generalised IoU (Rezatofighi et al. 2019)."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        sides = (high - low).clamp(min=0)
        return sides[..., 0] * sides[..., 1]

    (low, high), (other_low, other_high) = first.chunk(2, -1), second.chunk(2, -1)
    shared = area(low.maximum(other_low), high.minimum(other_high))
    union = area(low, high) + area(other_low, other_high) - shared + 1e-6
    hull = area(low.minimum(other_low), high.maximum(other_high)) + 1e-6
    return shared / union, shared / union - (hull - union) / hull


def detection_loss(
    logits: Tensor, coded: Tensor, centres: Tensor, truth: Tensor, known: Tensor
) -> Tensor:
    """Each box is taught to the tokens that already find it best (Feng et al. 2021).

    logits: (batch, tokens, classes). truth: (batch, boxes, 5) of corners and class, padded with
    class -1. known: (batch, classes), 0 where a class may be there without a box.
    """
    corners, labels = truth[..., :4], truth[..., 4].long()
    with torch.no_grad():
        low, high = corners[:, :, None].chunk(2, -1)
        reach = ((high - low) / 2).clamp(min=0.8)
        inside = ((centres - (low + high) / 2).abs() < reach).all(-1) & (labels >= 0)[..., None]
        labels = labels.clamp(min=0)
        iou = overlaps(corners[:, :, None], _boxes(coded, centres)[:, None])[0]
        belief = logits.transpose(1, 2).take_along_dim(labels[..., None], 1).sigmoid()
        fit = belief.sqrt() * (iou + 0.05) ** 3 * inside
        chosen = inside & (fit >= fit.topk(TOKENS_PER_BOX).values[..., -1:])
        owner = (iou + 1).mul(chosen).argmax(1, keepdim=True)
        fit = fit * torch.zeros_like(chosen).scatter(1, owner, True) * chosen
        best = (iou * (fit > 0)).amax(2, keepdim=True).clamp(min=0.1).sqrt()
        weight = (best * fit / fit.amax(2, keepdim=True).clamp(min=1e-12)).sum(1)
        owner = owner[:, 0]
        wanted = torch.zeros_like(logits)
        wanted.scatter_(2, labels.gather(1, owner)[..., None], weight[..., None])
        goal = corners.take_along_dim(owner[..., None], 1)
    naming = functional.binary_cross_entropy_with_logits(
        logits, wanted, known[:, None], reduction="sum"
    )
    placing = (_box_loss(coded, centres, goal) * weight).sum()
    loss: Tensor = (naming + 3 * placing) / wanted.sum().clamp(min=len(logits) * 3)
    return loss


def face_loss(predicted: Tensor, centres: Tensor, crowds: Sequence[Crowd]) -> Tensor:
    """Each face spreads a weight of one over the tokens near it, so their scores count faces."""
    faces, bodies, unknown = (
        pad_sequence([torch.from_numpy(np.vstack([it, _NOWHERE])) for it in kind], True, -9)
        * PICTURE_GRID[0]
        for kind in zip(*crowds, strict=True)
    )
    low, high = faces.chunk(2, -1)
    middles, sizes = (low + high) / 2, (high - low).clamp(min=0.1)
    is_real = sizes[..., 1] > SMALLEST_FACE
    reach = (0.18 * sizes).clamp(min=0.4)[:, :, None]
    distances = (((middles[:, :, None] - centres) / reach) ** 2).sum(-1) / 2
    shares = (-distances).softmax(2)
    wanted = (shares * is_real[..., None]).sum(1).clamp(max=1)
    edges = unknown[:, :, None]
    is_unknown = (
        ((centres > edges[..., :2] - 0.3) & (centres < edges[..., 2:] + 0.3)).all(-1).any(1)
    )
    is_unknown |= (shares * (~is_real & (low[..., 0] >= 0))[..., None]).sum(1) > 0.05
    known = (~is_unknown | (wanted > 0.02)).float()
    logits = predicted[..., predictions.PERSON_SCORE][..., 0]
    finding = functional.binary_cross_entropy_with_logits(logits, wanted, known, reduction="sum")

    # A token answers for the nearest face, also one ring further out than its weight reaches.
    near = (-distances / 2).softmax(2) * is_real[..., None]
    weight, owner = near.max(1)
    middle, size, body = (it.take_along_dim(owner[..., None], 1) for it in (middles, sizes, bodies))
    astray = (predicted[..., predictions.FACE_STEP] + centres - middle).abs() / size.clamp(min=1)
    misjudged = (predicted[..., predictions.FACE_SIZE] - size.log()).abs()
    placing = ((astray.sum(-1) + 0.5 * misjudged.sum(-1)) * weight).sum()
    coded = predicted[..., predictions.PERSON_BOX]
    boxing = (_box_loss(coded, centres, body.nan_to_num()) * weight * ~body[..., 0].isnan()).sum()
    loss: Tensor = (finding + placing + 1.5 * boxing) / (3 * len(crowds))
    return loss


def _boxes(coded: Tensor, centres: Tensor) -> Tensor:
    return centres.repeat(1, 2) + torch.tensor(predictions.OUTWARD) * coded.clamp(max=4).expm1()


def _box_loss(coded: Tensor, centres: Tensor, goal: Tensor) -> Tensor:
    distances = torch.tensor(predictions.OUTWARD) * (goal - centres.repeat(1, 2))
    miss = (coded - distances.clamp(min=-0.8).log1p()).abs().mean(-1)
    loss: Tensor = 1 - overlaps(goal, _boxes(coded, centres))[1] + miss
    return loss


def pose_loss(predicted: Tensor, centres: Tensor, joints: Tensor, guessed: Tensor) -> Tensor:
    """joints: (batch, 17, 3) of x, y and whether labelled and in view. guessed: (batch,)."""
    heat = predicted[..., predictions.JOINT_HEAT].log_softmax(1)
    shown = (predicted[..., predictions.JOINT_SHOWN] * heat.exp().detach()).sum(1)
    points, labelled = joints[..., :2], joints[..., 2]
    by_people = (~guessed)[:, None].float()
    showing = functional.binary_cross_entropy_with_logits(shown, labelled, by_people)
    # A model's guess at a joint that is out of sight is noise: follow it where we see the joint.
    weight = JOINT_WEIGHTS * labelled * (by_people + (1 - by_people) * (shown.detach() > 0))
    steps = points[:, None] - centres[None, :, None]
    near = (-(steps**2).sum(-1) / (2 * 0.6**2)).softmax(1)
    finding = -(near * heat).sum(1)
    miss = (predicted[..., predictions.JOINT_STEP].reshape_as(steps) - steps).abs().sum(-1)
    placing = (miss * (near + heat.exp().detach()) / 2).sum(1)
    loss: Tensor = ((finding + 1.5 * placing) * weight).sum() / weight.sum().clamp(min=1)
    return showing + loss
