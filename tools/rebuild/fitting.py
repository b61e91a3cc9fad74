"""Fits a head to sampled views."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import BinaryIO, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from tagger.vision.graphs.builder import Array
from tagger.vision.views import Grid, View, centres
from tools.rebuild.network import Head

BATCH = 24
RATE = 1.5e-3
CHANNEL_DROPOUT = 0.15

Wanted = TypeVar("Wanted")


@dataclass(frozen=True)
class Sample(Generic[Wanted]):
    """A frozen network's tokens of a view, and what should be found in them."""

    view: View
    wanted: Wanted
    scale: Array
    store: BinaryIO
    """Holds the tokens, since tens of thousands of views would fill the memory."""
    offset: int
    size: int

    def steps(self) -> Array:
        """int8 tokens, (tokens, channels)."""
        self.store.seek(self.offset)
        return np.frombuffer(self.store.read(self.size), np.int8).reshape(-1, len(self.scale))


def stored(view: View, wanted: Wanted, taps: Array, store: BinaryIO) -> Sample[Wanted]:
    scale = np.abs(taps).max(axis=0) / 127
    offset, size = store.tell(), store.write(np.rint(taps / scale).astype(np.int8).tobytes())
    return Sample(view, wanted, scale, store, offset, size)


def fit_head(
    samples: Sequence[Sample[Wanted]],
    shape: tuple[int, int],
    judge: Callable[[Tensor, Tensor, Sequence[Wanted]], Tensor],
    passes: int,
    report: Callable[[str], None],
) -> dict[str, Array]:
    """shape: channels and blocks. judge: the loss of predictions, at tokens with these centres."""
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    # A few channels are far larger than the rest, and would drown them.
    tokens = np.concatenate([it.steps() * it.scale for it in samples[:: len(samples) // 200 + 1]])
    mean, spread = tokens.mean(axis=0), tokens.std(axis=0) + 0.05
    head = Head(len(mean), *shape)
    batches = [batch for _ in range(passes) for batch in _batches(samples, random)]
    # Muon needs far fewer steps than Adam, but only suits the matrices of hidden layers.
    inner = [head.taps.weight, *(p for p in head.blocks.parameters() if p.ndim == 2)]
    rest = [p for p in head.parameters() if not any(p is each for each in inner)]
    optimisers = (
        torch.optim.Muon(inner, RATE, 0.1, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, 2 * RATE, weight_decay=0.0, fused=True),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda step: min((step + 1) / 100, 1, 1.4 * (1 - step / len(batches)))
        )
        for each in optimisers
    ]
    recent = []
    for step, batch in enumerate(batches, start=1):
        middles = torch.from_numpy(centres(batch[0].view.grid))
        loss = judge(_predict(head, batch, mean, spread), middles, [it.wanted for it in batch])
        head.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(head.parameters(), 5.0)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        recent.append(loss.item())
        if step % 200 == 0:
            report(f"step {step} of {len(batches)}: loss {np.mean(recent[-200:]):.3f}")
    weights = {name: value.numpy() for name, value in head.state_dict().items()}
    weights["taps.weight"] /= spread
    weights["taps.bias"] -= weights["taps.weight"] @ mean
    return {name: each.astype(np.float16) for name, each in weights.items()}


def _batches(
    samples: Sequence[Sample[Wanted]], random: np.random.Generator
) -> list[list[Sample[Wanted]]]:
    by_grid: dict[Grid, list[Sample[Wanted]]] = defaultdict(list)
    for index in random.permutation(len(samples)):
        by_grid[samples[index].view.grid].append(samples[index])
    batches = [
        alike[start : start + BATCH]
        for alike in by_grid.values()
        for start in range(0, len(alike), BATCH)
    ]
    return [batches[index] for index in random.permutation(len(batches))]


def _predict(head: Head, batch: Sequence[Sample[Wanted]], mean: Array, spread: Array) -> Tensor:
    steps = torch.from_numpy(np.stack([each.steps() for each in batch]))
    scale = torch.from_numpy(np.stack([each.scale for each in batch]))[:, None]
    gain = torch.nn.functional.dropout(torch.tensor(1 / spread).expand_as(scale), CHANNEL_DROPOUT)
    shift = (torch.tensor(mean) * gain).bfloat16()
    taps = steps.bfloat16().mul_((scale * gain).bfloat16()).sub_(shift)
    cues = torch.from_numpy(np.stack([each.view.cues() for each in batch]))
    with torch.autocast("cpu", torch.bfloat16):
        predicted: Tensor = head(taps, cues, batch[0].view.grid)
    return predicted
