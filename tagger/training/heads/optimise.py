"""Fits the head to sampled views."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from tagger.geometry import Box
from tagger.scene import OBJECTS
from tagger.training.heads.losses import detection_loss, pose_loss
from tagger.training.heads.network import Head
from tagger.training.heads.samples import Sample
from tagger.vision import votes
from tagger.vision.graphs.builder import Array, Weights
from tagger.vision.views import Grid, View, centres

BATCH = 24
RATE = 1.5e-3
CHANNEL_DROPOUT = 0.15


@dataclass(frozen=True)
class Lesson:
    """A sample beside what should be found in it."""

    sample: Sample
    cues: Tensor
    people: Tensor
    objects: Tensor
    known: Tensor
    joints: Tensor | None
    guessed: bool


def make_lesson(sample: Sample) -> Lesson:
    view, target = sample.view, sample.target
    people = [(each.box, 0) for each in target.boxes if each.name == "person"]
    objects = [(o.box, OBJECTS.index(o.name)) for o in target.boxes if o.name != "person"]
    joints, guessed = None, False
    if sample.pose is not None:
        pose = target.poses[sample.pose]
        points = view.inward(pose.points)
        in_view = ((points > 0) & (points < view.grid[::-1])).all(axis=1)
        joints = torch.tensor(np.column_stack([points, pose.labelled * in_view])).float()
        guessed = pose.guessed
    known = torch.tensor([name not in target.unknown for name in OBJECTS]).float()
    boxes = _in_view(view, people), _in_view(view, objects)
    return Lesson(sample, torch.from_numpy(view.cues()), *boxes, known, joints, guessed)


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


def fit_head(
    lessons: Sequence[Lesson], passes: int, start: Weights, report: Callable[[str], None]
) -> dict[str, Array]:
    """start: the weights to go on from, or none."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    head, rate = Head(), RATE / 2 if start else RATE
    head.load_state_dict({name: torch.tensor(each) for name, each in start.items()}, bool(start))
    batches = [batch for _ in range(passes) for batch in _batches(lessons, random)]
    # Muon needs far fewer steps than Adam, but only suits the matrices of hidden layers.
    inner = [head.taps.weight, *(p for p in head.blocks.parameters() if p.ndim == 2)]
    rest = [p for p in head.parameters() if not any(p is each for each in inner)]
    optimisers = (
        torch.optim.Muon(inner, rate, 0.1, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, 2 * rate, weight_decay=0.0, fused=True),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda step: min((step + 1) / 100, 1, 1.4 * (1 - step / len(batches)))
        )
        for each in optimisers
    ]
    recent = []
    for step, batch in enumerate(batches, start=1):
        loss = _loss(head, batch)
        head.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(head.parameters(), 5.0)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        recent.append(loss.item())
        if step % 200 == 0:
            report(f"step {step} of {len(batches)}: loss {np.mean(recent[-200:]):.3f}")
    return {name: value.numpy().astype(np.float16) for name, value in head.state_dict().items()}


def _batches(lessons: Sequence[Lesson], random: np.random.Generator) -> list[list[Lesson]]:
    by_grid: dict[Grid, list[Lesson]] = defaultdict(list)
    for index in random.permutation(len(lessons)):
        by_grid[lessons[index].sample.view.grid].append(lessons[index])
    batches = [
        alike[start : start + BATCH]
        for alike in by_grid.values()
        for start in range(0, len(alike), BATCH)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def _loss(head: Head, batch: Sequence[Lesson]) -> Tensor:
    grid = batch[0].sample.view.grid
    steps = torch.from_numpy(np.stack([each.sample.steps for each in batch]))
    scale = torch.from_numpy(np.stack([each.sample.scale for each in batch]))
    scale = torch.nn.functional.dropout(scale, CHANNEL_DROPOUT)
    taps = steps.bfloat16().mul_(scale.bfloat16()[:, None])
    with torch.autocast("cpu", torch.bfloat16):
        said = head(taps, torch.stack([each.cues for each in batch]), grid)
    middles = torch.from_numpy(centres(grid))
    loss = detection_loss(
        said[..., votes.PERSON_SCORE],
        said[..., votes.PERSON_BOX],
        middles,
        pad_sequence([each.people for each in batch], batch_first=True, padding_value=-1),
        torch.ones(len(batch), 1),
    ) + 0.7 * detection_loss(
        said[..., votes.OBJECT_SCORES],
        said[..., votes.OBJECT_BOX],
        middles,
        pad_sequence([each.objects for each in batch], batch_first=True, padding_value=-1),
        torch.stack([each.known for each in batch]),
    )
    posed = {index: each.joints for index, each in enumerate(batch) if each.joints is not None}
    if posed:
        guessed = torch.tensor([batch[index].guessed for index in posed])
        joints = torch.stack(list(posed.values()))
        loss = loss + 2.5 * pose_loss(said[list(posed)], middles, joints, guessed)
    return loss
