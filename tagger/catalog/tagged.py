"""`Rules`, said in SQL: whether a picture carries an action."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, FromClause, Select, case, exists, func, or_, select

from tagger.catalog.rules import Rules
from tagger.catalog.scores import FLOOR
from tagger.catalog.tables import pictures, scores, unindexed


@dataclass(frozen=True)
class Tagged:
    """With any of the named actions."""

    rules: Rules
    named: Collection[str]

    @cached_property
    def actions(self) -> list[str]:
        return sorted({source for name in self.named for source in self.rules.sources(name)})

    @cached_property
    def is_indexed(self) -> bool:
        """Whether every score that passes has a row in `scores`."""
        return all(min(self._thresholds(action).values()) >= FLOOR for action in self.actions)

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

    def test(self, picture_id: ColumnElement[Any]) -> ColumnElement[bool]:
        if not self.is_indexed:
            return func.coalesce(self.strength(picture_id), -1) >= 0
        row = scores.alias()
        return exists().where(row.c.picture_id == picture_id, unindexed(self.passes(row)))

    def indexed_strength(self, picture_id: ColumnElement[Any]) -> ColumnElement[Any]:
        """The best score among the tags that have a row in `scores`."""
        row = scores.alias()
        best = select(func.max(row.c.score)).where(row.c.picture_id == picture_id)
        return best.where(unindexed(self.passes(row))).scalar_subquery()

    def strength(self, picture_id: ColumnElement[Any]) -> ColumnElement[Any]:
        """The best score among the tags."""
        if self.is_indexed:
            return self.indexed_strength(picture_id)
        picture = pictures.alias()
        levels = [self._passing_level(picture, action) for action in self.actions]
        strongest = select(func.max(-1, *levels)).where(picture.c.id == picture_id)
        return strongest.correlate_except(picture).scalar_subquery()

    def _passing_level(self, picture: FromClause, action: str) -> ColumnElement[Any]:
        row = scores.alias()
        indexed = select(row.c.score).where(
            row.c.picture_id == picture.c.id, row.c.action == action
        )
        columns = {
            model_id: list(model).index(action)
            for model_id, model in self.rules.models.items()
            if action in model
        }
        column = case(columns, value=picture.c.model_id) if columns else None
        level = func.coalesce(
            indexed.scalar_subquery(), func.packed_score(picture.c.scores, column)
        )
        return case((level >= self._threshold(action, picture.c.model_id), level), else_=-1)

    def _thresholds(self, action: str) -> dict[int, float]:
        return {it: self.rules.threshold(action, it) for it in self.rules.models or [0]}

    def _threshold(self, action: str, model_id: ColumnElement[Any]) -> float | ColumnElement[Any]:
        by_model, newest = self._thresholds(action), float(self.rules.threshold(action))
        if set(by_model.values()) == {newest}:
            return newest
        return case(by_model, value=model_id, else_=newest)
