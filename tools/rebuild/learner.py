"""Fits the learner's numbers, on lessons that are made up from labelled training photos."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from tagger.actions.concept import (
    WORD_ODDS,
    Lesson,
    Numbers,
    Pictures,
    closeness,
    coherence,
    sampled_ranks,
)
from tagger.actions.matcher import matcher
from tagger.actions.phrases import embed_phrase
from tagger.actions.vocabulary import vocabulary
from tagger.training.fitting.bags import Example
from tagger.vision.embeddings import Floats, unit, vectors

SOURCES = ("everyday", "captioned", "stanford40", "har", "extra")
LEAST_PHOTOS = 20
LESSONS, SPORT_LESSONS = 9, 36
"""For each subject. The sports have more, since users mostly teach what has a look of its own."""
AXES, SPREAD_FLOOR, RIDGE = 128, 3.0, 0.3
FEW = 3.0
"""Photos that count as found in every lesson, so that wrong tags cost where none is right."""
ROUNDS, HIDDEN, STEPS = 3, 12, 300
SETTING_SHARE, BARREN_SHARE, LOOKALIKE_SHARE, VARIED_SHARE = 0.2, 0.1, 0.2, 0.7
"""Of the lessons: one example mostly shows something else that the library holds too; the library
holds none of the subject; it holds little but the subject's look-alikes.
Of the rest: it holds many other subjects too."""
SAME_UPLOAD = 1000
"""Flickr numbers its photos as they arrive. Two that are this close came from one upload."""

Places = NDArray[np.intp]


@dataclass(frozen=True)
class Subject:
    """Something to teach: an action of one source, or a sport of `extra/none`."""

    phrase: str
    source: str
    is_sport: bool
    shown: Places
    absent: Places


@dataclass(frozen=True)
class Trial:
    """A lesson, with the answers for the library's pictures that it learns against."""

    subject: Subject
    lesson: Lesson
    near: Pictures
    truth: NDArray[np.bool_]
    counts: Floats
    """For how many of the library's pictures each stands."""
    kind: str


def fit_learner(sets: Mapping[str, Sequence[Example]], seed: int = 0) -> dict[str, Floats]:
    """sets: the training photos of each of `SOURCES`."""
    photos = Photos(sets)
    numbers = photos.likeness(photos.subjects)
    trials = list(photos.trials(photos.subjects, numbers, np.random.default_rng(seed)))
    numbers |= train_network(trials, seed)
    return {f"learner.{name}": np.asarray(it, np.float32) for name, it in numbers.items()}


class Photos:
    def __init__(self, sets: Mapping[str, Sequence[Example]]) -> None:
        self._labels = [photo for name in SOURCES for photo, _ in sets[name]]
        self._sources = np.array([name for name in SOURCES for _ in sets[name]])
        self._is_ordinary = np.isin(self._sources, SOURCES[:2])
        pictures = vectors(scene.embedding for name in SOURCES for _, scene in sets[name])
        self._centred = matcher().centred(pictures)
        self.subjects = list(self._subjects())
        own = np.stack([embed_phrase(it.phrase) for it in self.subjects])
        # The matcher has learnt these very phrases. A user's fit less well, as these blends do.
        blends = unit(own + np.random.default_rng(0).permutation(own) * 0.8)
        self._words = matcher().odds(np.vstack([own, blends]), pictures).T.clip(*WORD_ODDS)
        self._means = unit(np.stack([self._centred[it.shown].mean(0) for it in self.subjects]))

    def _subjects(self) -> Iterator[Subject]:
        found = defaultdict(list)
        for place, (photo, source) in enumerate(zip(self._labels, self._sources, strict=True)):
            for name in [photo.group] if source == "extra" else sorted(photo.actions):
                found[name, source].append(place)
        for (name, source), shown in found.items():
            if name and source != "everyday" and len(shown) >= LEAST_PHOTOS:
                is_sport = source == "extra"
                absent = [
                    it.group != name if is_sport else it.shows(name) is False for it in self._labels
                ]
                phrase = name.replace("_", " ") if is_sport else vocabulary()[name].phrase
                yield Subject(phrase, source, is_sport, np.array(shown), np.flatnonzero(absent))

    def likeness(self, subjects: Sequence[Subject]) -> dict[str, Floats]:
        """How photos of one action differ, and which cosines make a near copy and an outing."""
        groups = [self._centred[it.shown[:60]] for it in subjects]
        spread = np.vstack([it - it.mean(axis=0) for it in groups])
        variances, axes = np.linalg.eigh(spread.T @ spread)
        alike = np.concatenate([_pairs(it[:LEAST_PHOTOS] @ it[:LEAST_PHOTOS].T) for it in groups])
        apart = [_pairs(it @ it.T) for it in (unit(it - it.mean(axis=0)) for it in groups)]
        has_people = np.array([bool(it.people) for it in self._labels]) & self._is_ordinary
        ordinary, random = self._centred[has_people], np.random.default_rng(0)
        drawn = [coherence(random.choice(ordinary, 10, replace=False)) for _ in range(500)]
        snapshots = np.flatnonzero(self._sources == "captioned")
        ids = np.array([int(self._labels[it].path.stem.partition("_")[0]) for it in snapshots])
        cosines = _pairs(self._centred[snapshots] @ self._centred[snapshots].T)
        together = _pairs(abs(ids[:, None] - ids) <= SAME_UPLOAD)
        some = together | (np.arange(len(cosines)) % 100 == 0)
        outings = LogisticRegression(C=1e4, class_weight="balanced")
        return {
            "axes": axes[:, -AXES:],
            "shrinkage": 1 - (1 + variances[-AXES:] / (SPREAD_FLOOR * variances.mean())) ** -0.5,
            "ridge": np.float32([RIDGE]),
            "burst": np.percentile(alike, [99.95]),
            "near_copy": np.percentile(alike, [99]),
            "same_mistake": np.percentile(np.concatenate(apart), [95]),
            "chance": np.percentile(drawn, [95]),
            "same_outing": np.percentile(cosines[~together], [99]),
            "slope": outings.fit(cosines[some, None], together[some]).coef_[0],
        }

    def trials(
        self, subjects: Sequence[Subject], numbers: Numbers, random: np.random.Generator
    ) -> Iterator[Trial]:
        numbers = {name: np.asarray(it, np.float32) for name, it in numbers.items()}
        for subject in subjects:
            for _ in range(SPORT_LESSONS if subject.is_sport else LESSONS):
                yield self._trial(subject, numbers, random)

    def _trial(self, subject: Subject, numbers: Numbers, random: np.random.Generator) -> Trial:
        place = next(n for n, it in enumerate(self.subjects) if it is subject)
        rivals = [n for n in np.argsort(-self._means @ self._means[place]) if n != place]
        count = random.choice([1, 1, 2, 3, 5, 10, 10, 10, 15, 40])
        shown = random.permutation(subject.shown)[: count + int(_between(5, 200, random))]
        count = min(count, len(shown) - 5)
        choice = random.choice(["any", "clearest", "alike"], p=[0.65, 0.25, 0.1])
        if choice != "any":
            like = self._centred[shown if choice == "clearest" else shown[:1]].mean(axis=0)
            shown = shown[np.argsort(-self._centred[shown] @ like)]
        naming = random.choice(["fitting", "blended", "rival", "other"], p=[0.4, 0.15, 0.05, 0.4])
        phrases = place, len(self.subjects) + place, rivals[0], random.choice(rivals[20:])
        words = self._words[phrases[["fitting", "blended", "rival", "other"].index(naming)]]

        absent = self._others(subject, rivals, random)
        examples = Pictures(self._centred[shown[:count]], words[shown[:count]])
        if count > 2 and random.random() < SETTING_SHARE:
            setting = np.intersect1d(self.subjects[random.choice(rivals)].shown, subject.absent)
            setting = random.permutation(setting)[: int(_between(6, 40, random))]
            examples.centred[0] = unit(examples.centred[0] + self._centred[setting[:1]].sum(0) * 2)
            absent, choice = np.union1d(absent, setting[1:]), "setting"
        if random.random() < BARREN_SHARE:
            shown, choice = shown[:count], "barren"
        close = closeness(examples, Pictures(self._centred, words), numbers)
        nearest = absent[np.argsort(-close[absent])[: random.choice([30, 30, 300])]]
        counters = random.permutation(nearest)[: random.choice([*[0] * 8, 1, 1, 3, 3, 12, 25])]
        library = np.r_[shown[count:], np.setdiff1d(absent, counters)]
        sample = library[sampled_ranks(close[library])]
        ranks = np.searchsorted(np.sort(-close[library]), -close[sample])
        near = Pictures(self._centred[sample], words[sample])
        lesson = Lesson(examples, self._centred[counters], near, numbers)
        kind = f"{count} {choice} {naming} {len(counters)}"
        return Trial(
            subject,
            lesson,
            near,
            np.isin(sample, shown),
            np.diff(ranks, prepend=-1).clip(min=1),
            kind,
        )

    def _others(
        self, subject: Subject, rivals: Sequence[int], random: np.random.Generator
    ) -> Places:
        """A library without the subject: ordinary photos, more of its source, or look-alikes."""
        size, absent = int(_between(20, 3000, random)), random.permutation(subject.absent)
        own = absent[self._sources[absent] == subject.source]
        if random.random() < LOOKALIKE_SHARE:
            kinds = (self.subjects[it] for it in rivals)
            size = int(_between(6, 40, random))
            kinds = [it.shown[:size] for it in kinds if it.source == subject.source][:3]
            return np.union1d(np.intersect1d(np.concatenate(kinds), own), own[:20])
        ordinary = absent[self._is_ordinary[absent]][:size]
        if random.random() < VARIED_SHARE:
            # Whole other subjects, the nearest too: each is a crowd that vouches for itself.
            kinds = (self.subjects[it] for it in rivals)
            kinds = [it.shown[:40] for it in kinds if it.source == subject.source][:24]
            return np.union1d(np.intersect1d(np.concatenate(kinds), own), ordinary)
        return np.union1d(ordinary, own[: int(random.choice([0, 0.2]) * size)])


def train_network(trials: Sequence[Trial], seed: int) -> dict[str, Floats]:
    """Each round's weights are trained on the guesses that the round before it leaves."""
    torch.manual_seed(seed)
    truth, counts = (_padded([getattr(it, name) for it in trials]) for name in ("truth", "counts"))
    layers = []
    for _ in range(ROUNDS):
        studied = [it.lesson.study() for it in trials]
        signals = _padded([_signals(it, own) for it, (own, _) in zip(trials, studied, strict=True)])
        facts = np.stack([it for _, it in studied])
        layers.append(_train_round(signals, torch.tensor(facts), truth, counts))
        weights = np.hstack([facts, np.tanh(facts @ layers[-1][0])]) @ layers[-1][1]
        for trial, (directions, _), own in zip(trials, studied, weights, strict=True):
            trial.lesson.conclude(directions, own)
    return dict(zip(("hidden", "output"), map(np.stack, zip(*layers, strict=True)), strict=True))


def _signals(trial: Trial, directions: Floats) -> Floats:
    pictures, words = trial.near
    return np.c_[pictures @ directions.T, trial.lesson.trust * words, np.ones(len(words))]


def _train_round(
    signals: torch.Tensor, facts: torch.Tensor, truth: torch.Tensor, counts: torch.Tensor
) -> tuple[Floats, Floats]:
    """For the lessons' mean F1 score, and a little for log odds that can be believed."""
    # The first fact is always 1, so one matrix standardises the others.
    standard = torch.diag(1 / (facts.std(0) + 0.01))
    standard[0] = -facts.mean(0) * standard.diagonal()
    standard[0, 0] = 1
    inputs, positives = facts @ standard, (truth * counts).sum(1)
    hidden = (torch.randn(facts.shape[1], HIDDEN) * 0.15).requires_grad_()
    output = torch.zeros(facts.shape[1] + HIDDEN, signals.shape[2], requires_grad=True)
    scale = 1 / signals[counts > 0].square().mean(0).sqrt()
    optimiser = torch.optim.AdamW([hidden, output], weight_decay=1.0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.08, total_steps=STEPS)
    for _ in range(STEPS):
        weights = torch.cat([inputs, (inputs @ hidden).tanh()], 1) @ output * scale
        odds = (signals @ weights[:, :, None])[..., 0]
        tagged = odds.sigmoid() * counts
        found, wanted = (tagged * truth).sum(1) + FEW, positives + FEW
        score = 2 * found / (tagged.sum(1) + FEW + wanted)
        surprise = torch.nn.functional.binary_cross_entropy_with_logits(
            odds, truth, counts, reduction="none"
        )
        loss = (0.3 * surprise.sum(1) / (positives + 10) - score).mean()
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    folded = torch.block_diag(standard, torch.eye(HIDDEN)) @ output * scale  # type: ignore[no-untyped-call]
    return (standard @ hidden).detach().numpy(), folded.detach().numpy()


def _padded(rows: Sequence[NDArray[np.generic]]) -> torch.Tensor:
    tensors = [torch.tensor(it, dtype=torch.float32) for it in rows]
    return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True)


def _pairs(square: NDArray[np.generic]) -> NDArray[np.generic]:
    return square[np.tri(len(square), k=-1, dtype=bool)]


def _between(least: float, most: float, random: np.random.Generator) -> float:
    """Evenly on a logarithmic scale."""
    return float(least * (most / least) ** random.random())
