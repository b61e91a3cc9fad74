"""Records who is doing what in photos and videos."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# Both libraries report home by default, and read these only when they are first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

# The Python API. Names are imported on first use, since every worker imports this package.
_HOMES = {
    "Catalog": "tagger.catalog.database",
    "Record": "tagger.catalog.records",
    "TaggerError": "tagger.base.errors",
    "analyse": "tagger.api",
    "analyse_many": "tagger.api",
    "open_catalog": "tagger.catalog.database",
    "query": "tagger.api",
}

if TYPE_CHECKING:
    from tagger.api import analyse, analyse_many, query
    from tagger.base.errors import TaggerError
    from tagger.catalog.database import Catalog, open_catalog
    from tagger.catalog.records import Record

__all__ = ["Catalog", "Record", "TaggerError", "analyse", "analyse_many", "open_catalog", "query"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'tagger' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
