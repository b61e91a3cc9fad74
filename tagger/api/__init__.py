"""The Python functions. Each calls what the command of its name calls."""

from tagger.api.reading import analyse, analyse_many, query
from tagger.catalog.database import open_catalog

__all__ = ["analyse", "analyse_many", "open_catalog", "query"]
