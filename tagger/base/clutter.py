"""The folders that systems, NAS boxes and other programs leave among photos."""

import fnmatch
import re

# Hidden names, bins, snapshots, thumbnails and other programs' own stores.
_PATTERNS = """
    .* @eaDir @Recycle @Recently-Snapshot @tmp @sharesnap #recycle #snapshot ~snapshot $RECYCLE.BIN
    RECYCLER __MACOSX lost+found System?Volume?Information Network?Trash?Folder Temporary?Items
    *.lrdata *.lrlibrary *.lrcat-data *.photoslibrary *.photolibrary *.migratedphotolibrary
    *.aplibrary *.cocatalog *.imovielibrary *.fcpbundle *.app CaptureOne THMBNL node_modules
"""
_CLUTTER = re.compile("|".join(map(fnmatch.translate, _PATTERNS.split())), re.IGNORECASE)


def is_clutter(name: str) -> bool:
    return bool(_CLUTTER.match(name))
