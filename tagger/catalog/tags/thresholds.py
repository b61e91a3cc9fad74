"""When a score is a tag. Records, queries, the SQL views and `evaluate` all go by `TagRules`.

The rules are applied as the catalog is read, so a change of settings needs no new analysis.
"""

import difflib
import json
import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Select,
    case,
    exists,
    func,
    or_,
    select,
    true,
)

from tagger.actions.naming import resolve_action
from tagger.actions.vocabulary import vocabulary
from tagger.base.errors import TaggerError
from tagger.base.paths import settings_path
from tagger.catalog.pictures.load import taught_names
from tagger.catalog.records import Tag
from tagger.catalog.storage import tables
from tagger.catalog.storage.scores import Scores
from tagger.catalog.storage.sql import unindexed
from tagger.catalog.storage.tables import FLOOR, pictures, scores
from tagger.settings import Settings

# A verdict takes the place of a score, beyond the reach of any threshold.
CONFIRMED = 2.0
REJECTED = -1.0

TAUGHT_THRESHOLD = 0.5


@dataclass(frozen=True)
class TagRules:
    models: Mapping[int, Mapping[str, float]]
    """The thresholds of each model with results in the catalog, the newest last."""
    taught: frozenset[str]
    settings: Settings
    min_scores: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of_model(cls, thresholds: Mapping[str, float]) -> "TagRules":
        """The rules of one model at default settings, with no catalog."""
        return cls({0: thresholds}, frozenset(), Settings())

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

    def tags_given_by(self, action: str) -> list[str]:
        """The action, and all that it implies and that are switched on."""
        chain = [action]
        while (broader := self._implies.get(chain[-1])) and broader not in chain:
            chain.append(broader)
        return [action, *(name for name in chain[1:] if self.settings.action(name).enabled)]

    def sources(self, tag: str) -> list[str]:
        """The actions that give this tag."""
        return [tag, *self._implying.get(tag, ())]

    def source(self, tag: str) -> Literal["model", "taught"]:
        return "taught" if tag in self.taught else "model"

    def tags(self, levels: Mapping[str, float], model_id: int = 0) -> tuple[Tag, ...]:
        """`levels` are scores, with verdicts in their place. The most certain tag comes first.

        A verdict on a taught action that was removed has no effect until it is taught again.
        """
        thresholds, lowest = self._thresholds[model_id], self._lowest_threshold
        high = levels.at_least(lowest) if isinstance(levels, Scores) else levels.items()
        passed = [(level, it) for it, level in high if level >= thresholds.get(it, math.inf)]
        if not passed:
            return ()
        passed.sort()
        best = {tag: level for level, action in passed for tag in self.tags_given_by(action)}
        return tuple(
            Tag(name, 1.0, "user") if level == CONFIRMED else Tag(name, level, self.source(name))
            for name, level in sorted(best.items(), key=lambda item: (-item[1], item[0]))
        )

    @cached_property
    def _implies(self) -> dict[str, str | None]:
        return {name: it.implies for name, it in vocabulary().items() if name not in self.taught}

    @cached_property
    def _implying(self) -> dict[str, list[str]]:
        narrower = defaultdict(list)
        for action in self._implies:
            for tag in self.tags_given_by(action)[1:]:
                narrower[tag].append(action)
        return narrower

    @cached_property
    def _lowest_threshold(self) -> float:
        return min(min(model.values()) for model in self._thresholds.values())

    @cached_property
    def _thresholds(self) -> dict[int, dict[str, float]]:
        return {
            model: {action: self.threshold(action, model) for action in self.known}
            for model in self.models
        }


def load_rules(connection: Connection, settings: Settings) -> TagRules:
    models = connection.execute(select(tables.models).order_by(tables.models.c.id))
    thresholds = {model.id: model.thresholds for model in models}
    rules = TagRules(thresholds, taught_names(connection), settings)
    # Any other unknown name may be an action that is yet to be taught.
    for name in settings.actions.keys() - rules.known:
        for meant in difflib.get_close_matches(name, rules.known, n=1, cutoff=0.88):
            raise TaggerError(
                f"{settings_path()}: there is no action {name}. Did you mean {meant}?"
            )
    return rules


@dataclass(frozen=True)
class TagCondition:
    """`TagRules` in SQL: whether a picture is tagged with any of the named actions."""

    rules: TagRules
    named: Collection[str]

    @cached_property
    def actions(self) -> list[str]:
        return sorted({source for name in self.named for source in self.rules.sources(name)})

    @cached_property
    def is_indexed(self) -> bool:
        """Whether every score that passes has a row in `scores`."""
        return all(min(self._thresholds(action).values()) >= FLOOR for action in self.actions)

    @cached_property
    def passes_any_score(self) -> bool:
        return any(max(self._thresholds(action).values()) <= 0 for action in self.actions)

    def passes(self, row: FromClause, *actions: str) -> ColumnElement[bool]:
        """Whether a row of `scores` is such a tag, of the given actions or of any."""
        alike = defaultdict(list)
        for action in actions or self.actions:
            alike[tuple(self._thresholds(action).values())].append(action)
        tests = []
        for thresholds, names in alike.items():
            test = row.c.action.in_(names) & (row.c.score >= min(thresholds))
            own = self._threshold(names[0], row.c.model_id)
            tests.append(test if isinstance(own, float) else test & (row.c.score >= own))
        return or_(*tests)

    def pictures(self) -> Select[Any] | None:
        return select(scores.c.picture_id).where(self.passes(scores)) if self.is_indexed else None

    def carried_by(self, picture_id: ColumnElement[Any]) -> ColumnElement[bool]:
        """As `test`, but quicker where all pictures that pass are wanted."""
        found = self.pictures()
        return self.test(picture_id) if found is None else picture_id.in_(found)

    def test(self, picture_id: ColumnElement[Any]) -> ColumnElement[bool]:
        if not self.is_indexed:
            return func.coalesce(self.strength(picture_id), -1) >= 0
        row = scores.alias()
        is_tag = row.c.picture_id == picture_id, unindexed(self.passes(row))
        return exists().where(*is_tag).correlate_except(row)

    def indexed_strength(self, picture_id: ColumnElement[Any]) -> ColumnElement[Any]:
        """The best score among the tags that have a row in `scores`."""
        row = scores.alias()
        best = select(func.max(row.c.score)).where(row.c.picture_id == picture_id)
        return best.where(unindexed(self.passes(row))).correlate_except(row).scalar_subquery()

    def strength(self, picture_id: ColumnElement[Any]) -> ColumnElement[Any]:
        """The best score among the tags."""
        if self.is_indexed:
            return self.indexed_strength(picture_id)
        indexed = func.coalesce(self.indexed_strength(picture_id), -1)
        return func.max(indexed, func.coalesce(self._unindexed_strength(picture_id), -1))

    def _unindexed_strength(self, picture_id: ColumnElement[Any]) -> ColumnElement[Any]:
        """The same for scores too low for a row, which only the packed scores hold."""
        named = set(self.actions) - self.rules.taught
        wanted = {
            model_id: {
                action: (column, self.rules.threshold(action, model_id))
                for column, action in enumerate(model)
                if action in named
            }
            for model_id, model in self.rules.models.items()
        }
        picture, row = pictures.alias(), scores.alias()
        # As JSON, since SQLite takes neither hundreds of arguments nor as many subqueries well.
        by_model = {model_id: json.dumps(actions) for model_id, actions in wanted.items()}
        listed = case(by_model or {0: "{}"}, value=picture.c.model_id)
        each = func.json_each(listed).table_valued("key", "value")
        column, threshold = (func.json_extract(each.c.value, f"$[{it}]") for it in (0, 1))
        level = func.packed_score(picture.c.scores, column)
        has_row = exists().where(row.c.picture_id == picture.c.id, row.c.action == each.c.key)
        best = select(func.max(level)).select_from(picture.join(each, true()))
        best = best.where(picture.c.id == picture_id, level >= threshold, ~has_row)
        return best.correlate_except(picture, each).scalar_subquery()

    def _thresholds(self, action: str) -> dict[int, float]:
        return {it: self.rules.threshold(action, it) for it in self.rules.models or [0]}

    def _threshold(self, action: str, model_id: ColumnElement[Any]) -> float | ColumnElement[Any]:
        by_model, newest = self._thresholds(action), float(self.rules.threshold(action))
        if set(by_model.values()) == {newest}:
            return newest
        return case(by_model, value=model_id, else_=newest)
