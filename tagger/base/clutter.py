"""The folders that systems, NAS boxes and other programs leave among photos."""

import fnmatch
import os
import re

# Hidden names, bins, snapshots, thumbnails and other programs' own stores.
_PATTERNS = """
    .* @eaDir @Recycle @Recently-Snapshot @tmp @sharesnap #recycle #snapshot ~snapshot $RECYCLE.BIN
    RECYCLER __MACOSX lost+found System?Volume?Information Network?Trash?Folder Temporary?Items
    *.lrdata *.lrcat-data *.app CaptureOne THMBNL node_modules
"""
_APPLE_LIBRARIES = (".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary")
_STORES = (*_APPLE_LIBRARIES, ".lrlibrary", ".cocatalog", ".imovielibrary", ".fcpbundle")
_IMMICH_DERIVED = ("thumbs", "encoded-video", "profile")
_GOOGLE_WITHHELD = {
    "Bin": "deleted photos",
    "Trash": "deleted photos",
    "Locked Folder": "photos that were locked in Google Photos",
}
_CLUTTER = re.compile("|".join(map(fnmatch.translate, _PATTERNS.split())), re.IGNORECASE)


def is_clutter(name: str) -> bool:
    return bool(_CLUTTER.match(name)) or holds_originals(name)


def reason_to_skip(folder: str) -> str | None:
    """Why a folder is skipped even if it is named, as `tagger scan Folder/*` names them all."""
    parent, _, name = folder.rpartition(os.sep)
    if name.lower() == "recently deleted":
        return "deleted photos"
    # Takeout may put a photo's JSON, which says the same in any language, into another archive.
    if name in _GOOGLE_WITHHELD and parent.endswith(f"{os.sep}Google Photos"):
        return _GOOGLE_WITHHELD[name]
    if name in _IMMICH_DERIVED and _is_immichs(parent, folder):
        return "Immich's previews and other copies"
    if parent.lower().endswith(_APPLE_LIBRARIES) and name.lower() not in ("originals", "masters"):
        return "the previews and other copies of Apple's photo library"
    return None


def holds_originals(name: str) -> bool:
    """Whether it is a program's own store that is skipped, though it may hold the only copies."""
    return name.lower().endswith(_STORES) and not name.startswith(".")


def _is_immichs(parent: str, folder: str) -> bool:
    """Older versions of Immich leave no marker file."""
    siblings = (f"{parent}{os.sep}{it}" for it in ("upload", "thumbs", "encoded-video"))
    return os.path.lexists(f"{folder}{os.sep}.immich") or all(map(os.path.lexists, siblings))
