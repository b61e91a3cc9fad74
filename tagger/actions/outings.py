"""How a verdict reaches the pictures that are like the judged one, and no others.

Its *reach* to a picture is the odds that the picture shares it. A near copy, such as the next frame
of a burst, is reached whenever it was taken. A picture that is only alike is reached if it was
taken within hours: by looks alone, the rest of an outing cannot be told from the same action on
another day. Only a mistake that was rejected on several outings is looked for on all others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tagger.actions.fitted import fitted_for
from tagger.vision.embeddings import Floats, unit

OUTING_SECONDS = 3 * 3600
MARGIN = 3.0
"""A rejection spares a picture whose log odds are this much higher than the rejected one's."""
FAINT = 0.25
"""Taken off every reach, so that an unlike picture keeps exactly the score that it had."""
REPEATS = 3
"""A picture is of a mistaken kind if it is like this many rejected tags, of different outings."""

Times = NDArray[np.float64]
"""When each picture was taken, in seconds, or NaN."""


@dataclass(frozen=True, slots=True)
class Judged:
    """The pictures that the user said something of. All pictures and people here are centred."""

    pictures: Floats
    taken: Times
    signs: Floats
    """1 where the action is shown, -1 where it is not, and 0 where only people were judged."""
    before: Floats
    """Each one's log odds before its verdict."""
    people: Floats
    """Everyone in those of the pictures in which someone was judged."""
    people_signs: Floats
    people_pictures: NDArray[np.intp]
    mistakes: NDArray[np.intp]
    """The indexes of rejected tags, one for each outing."""
    usual: Floats
    """The mean of the pictures that carry the tag."""
    lifts: bool = True
    """Whether a confirmation passes to near copies. If not, it only protects from rejections."""

    def may_change(self, pictures: Floats, has_score: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether a verdict could reach each picture, whenever it was taken."""
        cosines = pictures @ self.pictures.T
        lifted = self.lifts * _reach(_nearest(cosines, self.signs > 0), "near_copy")
        lowered = _reach(cosines.max(axis=1, initial=0), "same_outing") + self._mistaken(pictures)
        return np.asarray((lifted > 0) | (has_score & (lowered > 0)))

    def corrected(self, odds: Floats, pictures: Floats, taken: Times) -> Floats:
        """The pictures' log odds after the verdicts that reach them.

        Only a rejected tag reaches a whole outing. A confirmation there does no more than protect
        from rejections, since the setting stays while people go on to do other things. A verdict
        that agrees with the score does not overrule a much surer one, even on a near copy.
        """
        copy, outing = self._reaches(pictures, taken)
        confirmed, rejected = self.signs > 0, self.signs < 0
        is_news = self.signs * self.before < 0
        is_same_case = self.signs * (odds[:, None] - self.before) > -MARGIN
        spread = np.where(rejected & is_news & is_same_case, outing, copy)
        spread *= is_news | is_same_case
        lifted = self.lifts * _nearest(spread, confirmed) / (1 + _nearest(copy, rejected))
        lowered = np.maximum(_nearest(spread, rejected), self._mistaken(pictures))
        lowered /= 1 + _nearest(outing, confirmed)
        return _mixed(odds, lifted, lowered)

    def corrected_people(self, odds: Floats, people: Floats, picture: Floats) -> Floats:
        """One picture's people share the verdicts on their counterparts in its nearest copy."""
        if not len(self.people):
            return odds
        cosines = (self.pictures @ picture)[self.people_pictures]
        own = self.people_pictures == self.people_pictures[cosines.argmax()]
        signs = self.people_signs[own][(people @ self.people[own].T).argmax(axis=1)]
        reach = _reach(cosines.max(keepdims=True), "near_copy")
        return _mixed(odds, reach * (signs > 0) * self.lifts, reach * (signs < 0))

    def without_rejections(self, places: Sequence[int]) -> Self:
        """As if none of the pictures at these places had been rejected."""
        signs = self.signs.copy()
        signs[places] = signs[places].clip(0)
        return replace(self, signs=signs, mistakes=self.mistakes[signs[self.mistakes] < 0])

    def rejected_outings(self) -> NDArray[np.intp]:
        """The index of the first rejected tag of each outing."""
        wrong = (self.signs < 0) & (self.before > 0)
        is_reached = self._reaches(self.pictures[wrong], self.taken[wrong])[1][:, wrong] > 1
        return np.flatnonzero(wrong)[~np.tril(is_reached, -1).any(axis=1)]

    def _reaches(self, pictures: Floats, taken: Times) -> tuple[Floats, Floats]:
        """Both (pictures, judged): as a near copy, and as that or as a part of the same outing."""
        cosines = pictures @ self.pictures.T
        copy, is_near = (
            _reach(cosines, "near_copy"),
            abs(taken[:, None] - self.taken) <= OUTING_SECONDS,
        )
        return copy, np.where(is_near, _reach(cosines, "same_outing"), copy)

    def _mistaken(self, pictures: Floats) -> Floats:
        """The reach of a repeated mistake. What all tagged pictures share is no likeness here."""
        if len(self.mistakes) < REPEATS:
            return np.zeros(len(pictures), np.float32)
        cosines = unit(pictures - self.usual) @ unit(self.pictures[self.mistakes] - self.usual).T
        return _reach(np.sort(cosines, axis=1)[:, -REPEATS], "same_mistake")


def _reach(cosines: Floats, level: str) -> Floats:
    """level: names the fitted cosine at which the odds are about even."""
    numbers = fitted_for("learner")
    odds = np.exp(numbers["slope"] * (cosines - numbers[level]))
    return np.asarray(np.maximum(odds - FAINT, 0), np.float32)


def _nearest(reach: Floats, chosen: NDArray[np.bool_]) -> Floats:
    """Not the sum, or enough verdicts would reach every picture of the action."""
    return np.asarray(reach[:, chosen].max(axis=1, initial=0), np.float32)


def _mixed(odds: Floats, lifted: Floats, lowered: Floats) -> Floats:
    """Log odds of a mixture: the picture's own probability, 1 and 0, by 1 : lifted : lowered."""
    with np.errstate(divide="ignore"):
        shown = np.logaddexp(-np.logaddexp(0, -odds), np.log(lifted))
        not_shown = np.logaddexp(-np.logaddexp(0, odds), np.log(lowered))
    return np.asarray(shown - not_shown, np.float32)
