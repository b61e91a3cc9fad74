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
    "analyse": "tagger.api.reading",
    "analyse_many": "tagger.api.reading",
    "confirm": "tagger.api.tagging",
    "export_clips": "tagger.api.exporting",
    "export_coco": "tagger.api.exporting",
    "export_html": "tagger.api.exporting",
    "export_immich": "tagger.api.exporting",
    "export_links": "tagger.api.exporting",
    "export_reel": "tagger.api.exporting",
    "export_xmp": "tagger.api.exporting",
    "open_catalog": "tagger.catalog.database",
    "query": "tagger.api.reading",
    "reject": "tagger.api.tagging",
    "remove_action": "tagger.api.tagging",
    "remove_immich": "tagger.api.exporting",
    "remove_xmp": "tagger.api.exporting",
    "rename_action": "tagger.api.tagging",
    "scan": "tagger.api.tagging",
    "teach": "tagger.api.tagging",
}

if TYPE_CHECKING:
    from tagger.api.exporting import (
        export_clips,
        export_coco,
        export_html,
        export_immich,
        export_links,
        export_reel,
        export_xmp,
        remove_immich,
        remove_xmp,
    )
    from tagger.api.reading import analyse, analyse_many, query
    from tagger.api.tagging import confirm, reject, remove_action, rename_action, scan, teach
    from tagger.base.errors import TaggerError
    from tagger.catalog.database import Catalog, open_catalog
    from tagger.catalog.records import Record

__all__ = [
    "Catalog",
    "Record",
    "TaggerError",
    "analyse",
    "analyse_many",
    "confirm",
    "export_clips",
    "export_coco",
    "export_html",
    "export_immich",
    "export_links",
    "export_reel",
    "export_xmp",
    "open_catalog",
    "query",
    "reject",
    "remove_action",
    "remove_immich",
    "remove_xmp",
    "rename_action",
    "scan",
    "teach",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'tagger' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
