"""What every export checks before it changes anything."""

from collections.abc import Callable

from tagger.base.errors import TaggerError
from tagger.catalog.database import Catalog
from tagger.catalog.query.filters import Query
from tagger.catalog.query.search import count, require_known_names, understood


def checked_query(
    catalog: Catalog, query: Query, read: Callable[[Catalog, Query], Query] = understood
) -> Query:
    """With its typed line read. After a slip, an export would clear out the one before it."""
    if not count(catalog, Query(limit=1)):
        raise TaggerError(f"The catalog {catalog.path} is empty. Run `tagger scan FOLDER`.")
    query = read(catalog, query)
    require_known_names(catalog, query)
    return query
