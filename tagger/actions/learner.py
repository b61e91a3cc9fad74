"""The one learner: what a user's examples and verdicts add to an action's base log odds.

The base is the model's score for a built-in action, and the phrase's for a taught one. Examples add
a `Concept`, which finds their kind anywhere, and each `Judged` picture corrects those like it. All
log odds here count from the action's threshold, so above 0 is a tag.
"""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tagger.actions.actors import who_acts
from tagger.actions.concept import (
    WORD_ODDS,
    Concept,
    Lesson,
    Numbers,
    Pictures,
    closeness,
    first_of_each_burst,
    toward,
)
from tagger.actions.fitted import fitted_for
from tagger.actions.matcher import matcher
from tagger.actions.outings import REPEATS, Judged
from tagger.actions.phrases import embed_actions
from tagger.actions.vocabulary import vocabulary
from tagger.base.logistic import sigmoid
from tagger.scene import EMBEDDING_SIZE, Scene
from tagger.vision.embeddings import Floats, vectors

NEVER = -20.0
"""The base log odds of a picture that has none."""
ENOUGH_MISSED = 3
"""Confirmed photos become examples once the model has missed this many, not of one burst."""
UNASKED_MARGIN = 2.0
"""Where the user only confirmed photos, a built-in action needs this many more log odds to tag."""
SOME_TRUST = 0.25
"""From this trust on, the words count in full for who acts. They need not fit the whole picture."""
FELLOW_ACTOR = 3.0
"""A person's embedding takes in their setting, so onlookers score high too. Someone whose learnt
log odds are this much lower than the likeliest person's has half of that person's score."""
MOST_COUNTERS = 60
"""A concept is learnt against at most this many rejected pictures, the most like its examples."""


@dataclass(frozen=True, slots=True)
class Said:
    """What the user said of one photo or frame. Embeddings are unit vectors."""

    picture: Floats
    shown: bool | None
    """None where they only rejected some of its people."""
    base: float = NEVER
    is_example: bool = False
    taken: float = np.nan
    people: Sequence[tuple[Floats, bool | None]] = ()
    """Each with whether they act. Empty unless the user said that of someone."""


@dataclass(frozen=True, slots=True)
class Seen:
    """One photo or frame that is to be scored."""

    scene: Scene
    base: Floats | None = None
    """The model's log odds for each of its people."""
    least: float = NEVER
    """Base log odds of the picture as a whole."""
    taken: float = np.nan
    cut: float = 0.0
    """The log odds of the threshold."""
    is_kept: bool = False
    """Whether the action had found it before an upgrade."""


@dataclass(frozen=True, slots=True)
class Kept:
    """What a taught action had found before an upgrade."""

    odds: Mapping[int, float] = field(default_factory=dict)
    """The base log odds, by picture id."""
    since: int = 0
    """The time of the upgrade, in nanoseconds."""
    survived: Sequence[int] = ()
    """The places in `Judged` of what was said before then. These tags stood in spite of it."""


@dataclass(frozen=True, slots=True)
class Library:
    """The unlabelled pictures, as unit vectors. Few lessons need them, so they are read on call."""

    closest: Callable[[Callable[[Floats], Floats]], Floats] = lambda score: vectors([])
    """Those at the `sampled_ranks` of a score."""
    tagged: Callable[["Classifier"], Floats] = lambda plain: vectors([])
    """A sample of those that the base tags."""


@dataclass(frozen=True, slots=True)
class Classifier:
    phrase: Floats | None
    by_words: bool
    """Whether a match of the phrase is a tag. Examples mostly take over from it."""
    concept: Concept | None
    judged: Judged
    kept: Kept = Kept()

    @property
    def only_lowers(self) -> bool:
        return not (self.by_words or self.concept or self.judged.lifts)

    def general(self, pictures: Floats, base: Floats | float = NEVER) -> Floats:
        """Log odds before any verdict's reach. A concept only ever adds to the base."""
        return self._general(pictures, base, is_people=False)

    def odds(self, pictures: Floats, base: Floats, taken: ArrayLike = np.nan) -> Floats:
        times = np.broadcast_to(np.asarray(taken, np.float64), len(pictures))
        centred = matcher().centred(pictures)
        return self.judged.corrected(self.general(pictures, base), centred, times)

    def may_change(
        self, pictures: Floats, has_base: NDArray[np.bool_], floor: float
    ) -> NDArray[np.bool_]:
        """Whether each is worth scoring, where log odds below `floor` are of no interest."""
        found = self.general(pictures) >= floor
        if len(self.judged.signs):
            found |= self.judged.may_change(matcher().centred(pictures), has_base)
        return found

    def scores(self, seen: Sequence[Seen]) -> list[Floats]:
        """Each picture's probabilities, person by person. A picture of nobody has a single one."""
        pictures = vectors(it.scene.embedding for it in seen)
        people = vectors(person.embedding for it in seen for person in it.scene.people)
        starts = np.cumsum([len(it.scene.people) for it in seen])[:-1]
        looks = np.split(self._general(people, NEVER, is_people=True), starts)
        centred = np.split(matcher().centred(people), starts), matcher().centred(pictures)
        evidence, best = [], []
        for it, odds, own, picture in zip(seen, looks, *centred, strict=True):
            base = np.full(len(own), NEVER, np.float32) if it.base is None else it.base
            odds = np.maximum(odds - max(odds.max(initial=0) - FELLOW_ACTOR, 0), base)
            evidence.append(self.judged.corrected_people(odds, own, picture))
            # What the model saw in a rejected person no longer speaks for the picture.
            best.append((base + np.minimum(evidence[-1] - odds, 0)).max(initial=it.least))
        bases, taken = np.array(best, np.float32), [it.taken for it in seen]
        shown = self.odds(pictures, bases, taken)
        if self.kept.survived:
            later = replace(self, judged=self.judged.without_rejections(self.kept.survived))
            is_kept = [it.is_kept for it in seen]
            shown = np.where(is_kept, later.odds(pictures, bases, taken), shown)
        return [
            who_acts(whole + it.cut, own[:, None] + it.cut)[:, 0]
            if len(own)
            else sigmoid(whole + it.cut)
            for it, whole, own in zip(seen, shown[:, None], evidence, strict=True)
        ]

    def _general(self, rows: Floats, base: Floats | float, is_people: bool) -> Floats:
        odds = np.broadcast_to(np.asarray(base, np.float32), len(rows))
        if not (self.by_words or self.concept):
            return odds
        words = _word_odds(self.phrase, rows)
        if self.by_words:
            odds = np.maximum(odds, words)
        if self.concept:
            learnt = self.concept.odds(matcher().centred(rows), words)
            # An example shows its onlookers too, so only the words can tell them from the actor.
            odds = np.maximum(
                odds, learnt + is_people * min(1, self.concept.trust / SOME_TRUST) * words
            )
        return odds

    def to_bytes(self) -> bytes:
        parts: dict[str, Any] = {"by_words": self.by_words, "kept": list(self.kept.odds.items())}
        parts |= {"since": self.kept.since, "survived": self.kept.survived}
        parts |= asdict(self.judged)
        parts |= asdict(self.concept) if self.concept else {}
        parts |= {} if self.phrase is None else {"phrase": self.phrase}
        np.savez(packed := io.BytesIO(), **parts)
        return packed.getvalue()

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        stored = np.load(io.BytesIO(packed))
        parts = {name: it if it.ndim else it.item() for name, it in stored.items()}
        concept = Concept(*map(parts.pop, Concept.__slots__)) if "direction" in parts else None
        judged = Judged(*map(parts.pop, Judged.__slots__))
        found = {int(id_): float(odds) for id_, odds in parts["kept"]}
        kept = Kept(found, parts.get("since", 0), list(parts.get("survived", ())))
        return cls(parts.get("phrase"), parts["by_words"], concept, judged, kept)


def learn(
    said: Sequence[Said], phrase: Floats | None, is_built_in: bool, library: Library
) -> Classifier:
    pictures, judged = _rows([it.picture for it in said]), _judged(said)
    has_examples = any(it.shown and it.is_example for it in said)
    shown, rejected, numbers = judged.signs > 0, judged.signs < 0, fitted_for("learner")
    take_over = has_examples and _can_replace_words(_with_words(phrase, pictures[shown]), numbers)
    plain = Classifier(phrase, not (is_built_in or take_over), None, judged)
    before, concept = plain.general(pictures, judged.before), None
    missed = first_of_each_burst(judged.pictures[shown & (before < 0)], numbers).sum()
    if has_examples or missed >= (ENOUGH_MISSED if is_built_in else 1):
        examples = _with_words(phrase, pictures[shown])
        sample = library.closest(lambda it: closeness(examples, _with_words(phrase, it), numbers))
        near = _with_words(phrase, sample)
        concept = Lesson(examples, vectors([]), near, numbers).learn()
        if rejected.any():
            # What the examples alone would tag tells which rejections were of tags.
            before = np.where(
                rejected, replace(plain, concept=concept).general(pictures, before), before
            )
            counters = judged.pictures[rejected]
            counters = counters[
                np.argsort(-counters @ toward(examples.centred, numbers))[:MOST_COUNTERS]
            ]
            concept = Lesson(examples, counters, near, numbers).learn()
        if is_built_in and not has_examples:
            concept = replace(concept, offset=concept.offset - UNASKED_MARGIN)
    # A lone confirmation of a built-in action may be a mere note, so it tags no other file.
    judged = replace(judged, before=before, lifts=bool(concept) or not is_built_in)
    # Without a base, the concept is all there is, and it has been set against the mistakes.
    if (is_built_in or plain.by_words) and len(mistakes := judged.rejected_outings()) >= REPEATS:
        tagged = np.vstack([library.tagged(plain), pictures[shown]])
        if len(tagged):
            judged = replace(judged, mistakes=mistakes, usual=matcher().centred(tagged).mean(0))
    return replace(plain, concept=concept, judged=judged)


def built_in_phrase(action: str) -> Floats | None:
    """None for an action that only a user's own model knows."""
    return embed_actions([action])[0] if action in vocabulary() else None


def log_odds(probabilities: ArrayLike) -> Floats:
    """Finite, and exact to the four digits that a score is stored with."""
    bounded = np.clip(np.asarray(probabilities, np.float64), 1e-5, 1 - 1e-5)
    return np.asarray(np.log(bounded / (1 - bounded)), np.float32)


def _can_replace_words(examples: Pictures, numbers: Numbers) -> bool:
    """A lone example that the words miss may be an odd one, so it only adds to what they find.

    It takes a second scene to show that the words are a pet name.
    """
    is_lone = first_of_each_burst(examples.centred, numbers).sum() == 1
    return bool(not is_lone or examples.words.max() > 0)


def _judged(said: Sequence[Said]) -> Judged:
    people = [(row, *person) for row, it in enumerate(said) for person in it.people]
    return Judged(
        matcher().centred(_rows([it.picture for it in said])),
        np.array([it.taken for it in said], np.float64),
        _signs([it.shown for it in said]),
        np.array([it.base for it in said], np.float32),
        matcher().centred(_rows([it[1] for it in people])),
        _signs([it[2] for it in people]),
        np.array([it[0] for it in people], np.intp),
        np.zeros(0, np.intp),
        np.zeros(EMBEDDING_SIZE, np.float32),
    )


def _with_words(phrase: Floats | None, pictures: Floats) -> Pictures:
    return Pictures(matcher().centred(pictures), _word_odds(phrase, pictures))


def _word_odds(phrase: Floats | None, pictures: Floats) -> Floats:
    if phrase is None:
        return np.full(len(pictures), WORD_ODDS[0], np.float32)
    return matcher().odds(phrase[None], pictures)[:, 0]


def _rows(some: Sequence[Floats]) -> Floats:
    return np.vstack([vectors([]), *some])


def _signs(said: Sequence[bool | None]) -> Floats:
    return np.array([{True: 1, False: -1, None: 0}[it] for it in said], np.float32)
