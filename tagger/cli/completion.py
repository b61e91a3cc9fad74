"""Shell completion of names."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import typer

from tagger.base.errors import TaggerError
from tagger.catalog.database import open_catalog
from tagger.catalog.storage.location import catalog_path
from tagger.catalog.tags.thresholds import TagRules, load_rules


def completer(choices: Callable[[TagRules], Iterable[str]]) -> Callable[..., list[str]]:
    """Completes the last name of a list such as `skiing,snow`."""

    def complete(ctx: typer.Context, incomplete: str) -> list[str]:
        rules = TagRules.of_model({})
        path = catalog_path(ctx.find_root().params.get("catalog"))
        if path.is_file():
            with suppress(TaggerError), open_catalog(path) as catalog, catalog.read() as connection:
                rules = load_rules(connection, catalog.settings)
        earlier, comma, last = incomplete.rpartition(",")
        return [earlier + comma + name for name in choices(rules) if name.startswith(last)]

    return complete


complete_action = completer(lambda rules: sorted(rules.known))
