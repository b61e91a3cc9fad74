"""The actions that a catalog knows, and how many files carry each."""

from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy import func, select

from tagger.actions.manifest import read_manifest
from tagger.actions.vocabulary import vocabulary
from tagger.catalog.database import Catalog
from tagger.catalog.storage.tables import files
from tagger.catalog.tags.thresholds import TagCondition, load_rules


@dataclass(frozen=True, slots=True)
class ActionCount:
    name: str
    count: int
    threshold: float | None
    """None where it is switched off, or no model in the catalog knows it."""
    enabled: bool
    source: Literal["model", "taught"]
    meaning: str


def action_counts(catalog: Catalog) -> list[ActionCount]:
    """By name."""
    counts, settings = [], catalog.settings
    with catalog.read() as connection:
        rules = load_rules(connection, settings)
        if not rules.models:
            rules = replace(rules, models={0: read_manifest(settings.model).thresholds})
        for name in sorted(rules.known):
            test = TagCondition(rules, [name]).carried_by(files.c.picture_id)
            carrying = select(func.count()).select_from(files).where(test, ~files.c.missing)
            threshold = rules.threshold(name)
            counts.append(
                ActionCount(
                    name,
                    connection.scalars(carrying).one(),
                    threshold if threshold <= 1 else None,
                    rules.settings.action(name).enabled,
                    rules.source(name),
                    vocabulary()[name].meaning if name in vocabulary() else "",
                )
            )
    return counts
