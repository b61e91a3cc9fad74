"""Shell completion of names."""

from contextlib import suppress

import typer

from tagger.actions.vocabulary import vocabulary
from tagger.base.errors import TaggerError
from tagger.catalog.storage.location import catalog_path
from tagger.scene import OBJECTS


def complete_action(ctx: typer.Context, incomplete: str) -> list[str]:
    known = frozenset(vocabulary())
    path = catalog_path(ctx.find_root().params.get("catalog"))
    if path.is_file():
        from tagger.catalog.database import open_catalog
        from tagger.catalog.tags.thresholds import load_rules

        with suppress(TaggerError), open_catalog(path) as catalog, catalog.read() as connection:
            known = load_rules(connection, catalog.settings).known
    return _completed(incomplete, known)


def complete_object(incomplete: str) -> list[str]:
    return _completed(incomplete, frozenset(OBJECTS))


def _completed(incomplete: str, names: frozenset[str]) -> list[str]:
    earlier, comma, last = incomplete.rpartition(",")
    return [earlier + comma + name for name in sorted(names) if name.startswith(last)]
