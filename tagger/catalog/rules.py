"""When a score is a tag. Applied as the catalog is read, so settings need no new analysis."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import Connection, select

from tagger.actions.vocabulary import resolve_action, vocabulary
from tagger.base.errors import TaggerError
from tagger.catalog import tables
from tagger.catalog.records import Tag
from tagger.settings import Settings, settings_path

# A verdict takes the place of a score, beyond the reach of any threshold.
CONFIRMED = 2.0
REJECTED = -1.0

TAUGHT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Rules:
    models: Mapping[int, Mapping[str, float]]
    """The thresholds of each model with results in the catalog, the newest last."""
    taught: frozenset[str]
    settings: Settings
    min_scores: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def known(self) -> frozenset[str]:
        return self.taught.union(vocabulary(), *self.models.values())

    def resolve(self, text: str) -> str:
        return resolve_action(text, self.known)

    def threshold(self, action: str, model_id: int | None = None) -> float:
        """Under the given model, or else the newest that knows the action."""
        chosen = self.settings.action(action)
        if not chosen.enabled:
            return CONFIRMED
        if action in self.min_scores:
            return self.min_scores[action]
        if chosen.threshold is not None:
            return chosen.threshold
        if action in self.taught:
            return TAUGHT_THRESHOLD
        models = reversed(list(self.models.values()))
        own = self.models.get(model_id or 0, {})
        return next((model[action] for model in (own, *models) if action in model), CONFIRMED)

    def sources(self, action: str) -> list[str]:
        """The action, and those that bring it along."""
        if not self.settings.action(action).enabled:
            return [action]
        return [action, *(it.name for it in vocabulary().values() if it.implies == action)]

    def tags(self, levels: Mapping[str, float], model_id: int) -> tuple[Tag, ...]:
        """`levels` are scores, with verdicts in their place.

        A verdict on an action that was untaught lies dormant, until it is taught again.
        """
        thresholds, lowest = self._thresholds[model_id], self._lowest_threshold
        passed = {
            name: level
            for name, level in levels.items()
            if level >= lowest and level >= thresholds.get(name, math.inf)
        }
        for name, level in list(passed.items()):
            implied = vocabulary()[name].implies if name in vocabulary() else None
            if implied and self.settings.action(implied).enabled:
                passed[implied] = max(level, levels.get(implied, 0.0))
        return tuple(
            Tag(name, 1.0, "user")
            if level == CONFIRMED
            else Tag(name, level, "taught" if name in self.taught else "model")
            for name, level in sorted(passed.items(), key=lambda item: (-item[1], item[0]))
        )

    @cached_property
    def _lowest_threshold(self) -> float:
        return min(min(model.values()) for model in self._thresholds.values())

    @cached_property
    def _thresholds(self) -> dict[int, dict[str, float]]:
        return {
            model: {action: self.threshold(action, model) for action in self.known}
            for model in self.models
        }


def load_rules(connection: Connection, settings: Settings) -> Rules:
    models = connection.execute(select(tables.models).order_by(tables.models.c.id))
    thresholds = {model.id: model.thresholds for model in models}
    taught = frozenset(connection.scalars(select(tables.taught_actions.c.name)))
    rules = Rules(thresholds, taught, settings)
    # Any other unknown name may be an action that is yet to be taught.
    for name in settings.actions.keys() - rules.known:
        for meant in difflib.get_close_matches(name, rules.known, n=1, cutoff=0.88):
            raise TaggerError(
                f"{settings_path()}: there is no action {name}. Did you mean {meant}?"
            )
    return rules
