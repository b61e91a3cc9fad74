"""Fits the matcher to pairs of a phrase and a photo."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from tagger.actions.matcher import POWERS, Matcher, without
from tagger.vision.embeddings import Floats, unit
from tagger.vision.graphs.builder import Array
from tools.rebuild import pairs
from tools.rebuild.lessons import Lessons

REFERENCE_PICTURES = 1000


@dataclass(frozen=True)
class Recipe:
    """Chosen by cross-validation on the captioned training photos."""

    steps: int = 150
    phrases: int = 512
    photos: int = 1536
    captioned_share: float = 0.6
    axes: int = 640
    whitening: float = 0.25
    floor: float = 2.0
    hidden: int = 512
    rate: float = 3e-4
    cut_rate: float = 1e-2
    decay: float = 50
    mlp: float = 0.2
    dropout: float = 0.3
    noise: float = 0.5
    other_sources: float = 0.3
    once: float = 0.3
    twice: float = 0.5
    unmentioned: float = 0.3
    balance: float = 0.5
    common: int = 12
    doubt: float = 0.5
    scale: float = 50
    init: float = 1.0
    text_cut: float = 0.1
    text_whitening: float = 1.0


def fit_matcher(lessons: Lessons, recipe: Recipe = Recipe(), seed: int = 0) -> Matcher:
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    share = np.where(lessons.is_captioned, recipe.captioned_share, 1 - recipe.captioned_share)
    share /= np.where(
        lessons.is_captioned, lessons.is_captioned.sum(), (~lessons.is_captioned).sum()
    )
    share /= share.sum()
    fixed = _fixed_parts(lessons, share, recipe, random)
    axes = recipe.axes
    learnt = {
        "gain": torch.zeros(axes),
        "linear": torch.zeros(axes, axes),
        "hidden": torch.randn(axes, recipe.hidden) * recipe.init,
        "output": torch.zeros(recipe.hidden, axes),
        "cut_linear": torch.zeros(axes, 2),
        "cut_hidden": torch.randn(len(POWERS) + 3, 32) * 0.3,
        "cut_output": torch.zeros(32, 2),
        "cut_biases": torch.zeros(2),
    }
    for each in learnt.values():
        each.requires_grad_()
    fixed_tensors = {name: torch.tensor(each, dtype=torch.float32) for name, each in fixed.items()}

    def assembled() -> Matcher:
        own = dict(learnt)
        own["linear"] = own["linear"] + own.pop("gain").exp().diag()
        own["output"] = own["output"] * recipe.mlp
        own["cut_linear"] = own["cut_linear"] * recipe.text_cut
        own["cut_output"] = own["cut_output"] * torch.tensor([0.1, 1.0])
        own["cut_biases"] = own["cut_biases"] * torch.tensor([1, 3.0]) + torch.tensor(
            [np.log(recipe.scale), -5.0], dtype=torch.float32
        )
        return Matcher(**fixed_tensors, **own)

    slow = [learnt[it] for it in ("linear", "output")]
    optimiser = torch.optim.AdamW(
        [
            {"params": slow, "lr": recipe.rate, "weight_decay": recipe.decay},
            {"params": [learnt["hidden"]], "lr": recipe.rate * 30, "weight_decay": 0},
            {
                "params": [learnt[it] for it in learnt if it.startswith(("cut", "gain"))],
                "lr": recipe.cut_rate,
                "weight_decay": 0,
            },
        ]
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / 10, 2 * (1 - step / recipe.steps))
    )

    # By state: unknown, absent, unmentioned, said once, said twice, shown.
    trust = torch.tensor([0, 1, recipe.unmentioned, recipe.once, recipe.twice, 1])
    source = np.where(lessons.is_captioned, 1, recipe.other_sources).astype(np.float32)
    positives = (lessons.states >= pairs.SAID_TWICE) @ source
    expected = (lessons.states >= pairs.SAID_TWICE) @ (source * share).astype(np.float32)
    boost = torch.tensor(
        (expected + 1 / lessons.is_captioned.sum()) ** -recipe.balance, dtype=torch.float32
    )
    chance = np.minimum(positives + 1, recipe.common).astype(float)
    phrases, pictures = torch.tensor(lessons.phrases), torch.tensor(lessons.pictures)
    centre, deviation = fixed_tensors["phrase_centre"], (pictures.var(0).mean()) ** 0.5
    for _ in range(recipe.steps):
        rows = random.choice(len(phrases), recipe.phrases, p=chance / chance.sum())
        columns = random.choice(len(pictures), recipe.photos, p=share)
        states = torch.tensor(lessons.states[rows][:, columns].T).long()
        # Noise on both sides keeps it from learning the phrases and photos by heart.
        blurred = centre + functional.dropout(phrases[rows] - centre, recipe.dropout)
        shaken = (
            pictures[columns]
            + torch.randn(len(columns), pictures.shape[1]) * deviation * recipe.noise
        )
        with torch.autocast("cpu", torch.bfloat16):
            odds = assembled().odds(blurred, shaken).float()
        is_shown = states >= pairs.SAID_ONCE
        weights = trust[states] * torch.tensor(source[columns])[:, None]
        # Captions pass over much, so where the matcher is sure of a thing they may well be wrong.
        weights = weights * torch.where(
            is_shown, boost[rows], 1 - recipe.doubt * odds.detach().sigmoid()
        )
        loss = functional.binary_cross_entropy_with_logits(odds, is_shown.float(), weights)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return Matcher(**{name: each.detach().numpy() for name, each in vars(assembled()).items()})


def _fixed_parts(
    lessons: Lessons, share: Array, recipe: Recipe, random: np.random.Generator
) -> dict[str, Floats]:
    centre = (share @ lessons.pictures).astype(np.float32)
    typical = unit(without(lessons.pictures - centre, lessons.compression))
    variances, axes = np.linalg.eigh((typical.T * share.astype(np.float32)) @ typical)
    variances, axes = variances[::-1][: recipe.axes], axes[:, ::-1][:, : recipe.axes]
    gains = (variances / variances.mean() + recipe.floor) ** -recipe.whitening
    gains /= np.sqrt((variances * gains**2).sum())
    return {
        "centre": centre,
        "compression": lessons.compression,
        "reference": typical[random.choice(len(typical), REFERENCE_PICTURES, False, share)],
        "phrase_centre": lessons.phrases.mean(axis=0),
        "phrase_axes": axes * gains**recipe.text_whitening,
        "picture_axes": (axes * gains).T.copy(),
    }
