"""Libraries whose catalog knows each file's true identity, size and time, as exports require."""

import os
import zlib
from dataclasses import replace

import numpy as np
from PIL import Image
from sqlalchemy import update

from tagger.catalog.storage.tables import files
from tagger.media.opening import open_media
from tests.support.catalogs import make_catalog, photo


def save_noise(path, seed, **options):
    """Each seed gives another picture."""
    pixels = np.random.default_rng(zlib.crc32(os.fsencode(seed))).integers(
        0, 255, (30, 40, 3), "u1"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, "JPEG", **options)


def scanned(folder, *entries):
    """Catalogs the entries as a scan would. Each that has no file yet gets a picture of its own."""
    entries = [photo(it, riding_horse=0.9) if isinstance(it, str) else it for it in entries]
    for entry in entries:
        if not (path := folder / entry.name).exists():
            save_noise(path, entry.name)
        entry.analysis = replace(entry.analysis, identity=open_media(path).identity)
    catalog = make_catalog(*entries, folder=folder)
    with catalog.write() as connection:
        for path in (folder / entry.name for entry in entries):
            seen = {"size": path.stat().st_size, "mtime_ns": path.stat().st_mtime_ns}
            connection.execute(update(files).where(files.c.path == path).values(seen))
    catalog.close()
    return catalog


def listed(folder):
    """The visible files in an export."""
    found = (it for it in folder.rglob("[!.]*") if not it.is_dir())
    return sorted(it.relative_to(folder).as_posix() for it in found)
