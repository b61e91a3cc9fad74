"""Fits the matcher to pairs of a phrase and a photo."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tagger.actions.matcher import POWERS, TOPS, Learnt, Matcher, without
from tagger.actions.phrases import embed_actions
from tagger.actions.vocabulary import vocabulary
from tagger.vision.embeddings import Floats, unit
from tagger.vision.graphs.builder import Array
from tools.rebuild import pairs
from tools.rebuild.lessons import Lessons

LOGIT_SCALE, LOGIT_BIAS = 117.33, -12.93
"""SigLIP's own, from a cosine to the log odds that a caption belongs to a picture."""
REFERENCE_PICTURES, REFERENCE_PHRASES = 1000, 128
RECALL_WEIGHT = 0.8
"""Beside 1 for precision, in the F score by which a search's cut is chosen."""
TRUST = (0, 1, 0.3, 0.3, 0.5, 1)
"""The weight of a pair in each of the states of `pairs`."""


@dataclass(frozen=True)
class Recipe:
    """Chosen by cross-validation on the training photos."""

    steps: int = 180
    phrases: int = 512
    photos: int = 1536
    """In each step, all pairs of these many are scored."""
    captioned_share: float = 0.6
    other_sources: float = 0.3
    """The weight of a pair whose photo has labels in place of captions."""
    axes: int = 640
    whitening: float = 0.25
    hidden: int = 512
    rate: float = 3e-4
    decay: float = 50
    cut_rate: float = 0.015
    dropout: float = 0.3
    noise: float = 0.8
    """On the phrases and on the pictures, so that neither are learnt by heart."""
    balance: float = 0.4
    """A phrase's photos are weighted by their rarity to this power."""
    doubt: float = 0.5
    """Captions miss much, so a negative that looks like a sure match loses this much weight."""
    plain: float = 0.4
    offset: float = 0.5
    """The weight of SigLIP's own logit, and the share of the reference phrases' that comes off.
    They are added after training, which would otherwise learn to undo them."""


def fit_matcher(lessons: Lessons, recipe: Recipe | None = None) -> Matcher:
    """Its matches do not yet end in the best place: see `fit_profile_weights`."""
    recipe, random = recipe or Recipe(), np.random.default_rng(0)
    torch.manual_seed(0)
    captioned = lessons.is_captioned
    share = np.where(captioned, recipe.captioned_share, 1 - recipe.captioned_share)
    share /= np.where(captioned, captioned.sum(), (~captioned).sum())
    centre = (share @ lessons.pictures).astype(np.float32)
    typical = unit(without(lessons.pictures - centre, lessons.compression))
    some_phrases = lessons.phrases[random.permutation(len(lessons.phrases))[:REFERENCE_PHRASES]]
    parameters = _Parameters(lessons.phrases, typical, share, recipe)
    plain = recipe.plain * LOGIT_SCALE, LOGIT_SCALE, recipe.plain * recipe.offset
    matcher = Matcher(
        parameters.learnt(),
        centre,
        lessons.compression,
        lessons.pictures[random.choice(len(typical), REFERENCE_PICTURES, False, share)],
        np.vstack([embed_actions(vocabulary()), some_phrases]),
        np.float32([*plain, recipe.plain * (1 - recipe.offset) * LOGIT_BIAS]),
        np.zeros(len(TOPS) + 3, np.float32),
    )
    _train(parameters, matcher, lessons, share, recipe, random)
    learnt = (each.detach().numpy() for each in vars(parameters.learnt()).values())
    return replace(matcher, learnt=Learnt(*learnt))


class _Parameters(torch.nn.Module):
    """They start as the cosine of the centred embeddings, a little whitened."""

    def __init__(self, phrases: Floats, pictures: Floats, share: Array, recipe: Recipe) -> None:
        super().__init__()
        variances, axes = np.linalg.eigh((pictures.T * share.astype(np.float32)) @ pictures)
        variances, axes = variances[-recipe.axes :], axes[:, -recipe.axes :]
        gains = (variances / variances.mean() + 2) ** -recipe.whitening
        axes = axes * gains / np.sqrt(variances @ gains**2)
        self.fixed = [torch.tensor(it) for it in (phrases.mean(axis=0), axes, axes.T.copy())]
        self.start = torch.tensor([np.log(50), -5], dtype=torch.float32)
        self.gain = torch.nn.Parameter(torch.zeros(recipe.axes))
        self.linear = torch.nn.Parameter(torch.zeros(recipe.axes, recipe.axes))
        self.hidden = torch.nn.Parameter(torch.randn(recipe.axes, recipe.hidden))
        self.output = torch.nn.Parameter(torch.zeros(recipe.hidden, recipe.axes))
        self.cut_linear = torch.nn.Parameter(torch.zeros(recipe.axes, 2))
        self.cut_hidden = torch.nn.Parameter(torch.randn(len(POWERS) + 3, 32) * 0.3)
        self.cut_output = torch.nn.Parameter(torch.zeros(32, 2))
        self.cut_biases = torch.nn.Parameter(torch.zeros(2))

    def learnt(self) -> Learnt:
        """The factors set how quickly each part learns."""
        return Learnt(
            *self.fixed,
            self.linear + self.gain.exp().diag(),
            self.hidden,
            self.output * 0.2,
            self.cut_linear * 0.1,
            self.cut_hidden,
            self.cut_output * torch.tensor([0.1, 1]),
            self.cut_biases * torch.tensor([1, 3]) + self.start,
        )

    def optimiser(self, recipe: Recipe) -> torch.optim.Optimizer:
        cuts = self.gain, self.cut_linear, self.cut_hidden, self.cut_output, self.cut_biases
        groups = [
            {"params": [self.linear, self.output], "lr": recipe.rate, "weight_decay": recipe.decay},
            {"params": [self.hidden], "lr": recipe.rate * 30},
            {"params": cuts, "lr": recipe.cut_rate},
        ]
        return torch.optim.AdamW(groups, weight_decay=0)


def _train(
    parameters: _Parameters,
    matcher: Matcher,
    lessons: Lessons,
    share: Array,
    recipe: Recipe,
    random: np.random.Generator,
) -> None:
    optimiser = parameters.optimiser(recipe)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / 10, 2 * (1 - step / recipe.steps))
    )
    source = np.where(lessons.is_captioned, 1, recipe.other_sources).astype(np.float32)
    photos, frequency = (
        np.stack([source, np.float32(source * share)]) @ (lessons.states >= pairs.SAID_TWICE).T
    )
    boost = (frequency + 1 / lessons.is_captioned.sum()) ** -recipe.balance
    # A phrase with one photo teaches little, and one with hundreds must not drown the rest.
    chance = np.minimum(photos + 1, 12, dtype=float)
    arrays = lessons.phrases, lessons.pictures - matcher.centre, matcher.reference, boost
    phrases, pictures, reference, boost = (torch.tensor(np.float32(it)) for it in arrays)
    noise = pictures.var(0).mean() ** 0.5 * recipe.noise
    for _ in range(recipe.steps):
        rows = random.choice(len(phrases), recipe.phrases, p=chance / chance.sum())
        columns = random.choice(len(pictures), recipe.photos, p=share)
        learnt, own, shown = parameters.learnt(), phrases[rows], pictures[columns]
        blurred = learnt.phrase_centre + functional.dropout(
            own - learnt.phrase_centre, recipe.dropout
        )
        with torch.autocast("cpu", torch.bfloat16):
            weights, biases = learnt.regressions(blurred, reference)
            odds = ((shown + torch.randn_like(shown) * noise) @ weights.T).float() + biases
        states = torch.tensor(lessons.states[rows][:, columns].T).long()
        optimiser.zero_grad()
        _loss(odds, states, boost[rows], torch.tensor(source[columns]), recipe.doubt).backward()
        optimiser.step()
        schedule.step()


def _loss(odds: Tensor, states: Tensor, boost: Tensor, source: Tensor, doubt: float) -> Tensor:
    is_shown = states >= pairs.SAID_ONCE
    weights = torch.where(is_shown, boost, 1 - doubt * odds.detach().sigmoid())
    weights = weights * torch.tensor(TRUST)[states] * source[:, None]
    return functional.binary_cross_entropy_with_logits(odds, is_shown.float(), weights)


def fit_profile_weights(odds: Floats, states: Array, profiles: Floats) -> Floats:
    """Training's loss counts pairs in photos that it has seen, but a user counts each search on
    new ones. So this places each phrase's cut where its F score is best.

    odds and states: (pictures, phrases), from matchers that have not seen the picture.
    """
    cuts = np.arange(-3, 9, 0.25, dtype=np.float32)
    right, wrong = (
        np.stack([((odds > cut) & (states == state)).sum(axis=0) for cut in cuts], axis=1)
        for state in (pairs.SHOWN, pairs.ABSENT)
    )
    shown = (states == pairs.SHOWN).sum(axis=0)
    # Some of the wrong ones are right, and only the captions have missed it.
    merit = (
        (1 + RECALL_WEIGHT**2)
        * right
        / (RECALL_WEIGHT**2 * shown[:, None] + right + 0.7 * wrong + 1e-6)
    )
    # A phrase that no photo shows should find nothing.
    merit = torch.tensor(np.where(shown[:, None], merit, 1 / (1 + wrong / 6)))
    weights = torch.tensor(np.where(shown, shown.clip(max=20) * (shown >= 3), 4))
    mean, spread = np.r_[0, profiles[:, 1:].mean(axis=0)], np.r_[1, profiles[:, 1:].std(axis=0)]
    rows = torch.tensor((profiles - mean) / spread, dtype=torch.float64)
    fitted = torch.tensor([2.0] + [0] * (len(mean) - 1), dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.Adam([fitted], 0.05)
    for _ in range(150):
        nearness = torch.softmax(
            -(((torch.tensor(cuts) - (rows @ fitted)[:, None]) / 0.6) ** 2) / 2, 1
        )
        optimiser.zero_grad()
        gain = (nearness * merit).sum(1) @ weights.double() / weights.sum()
        (2e-4 * (fitted[1:] ** 2).sum() - gain).backward()
        optimiser.step()
    result = fitted.detach().numpy() / spread
    result[0] -= result @ mean
    return result.astype(np.float32)
