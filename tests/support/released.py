"""A library and its catalog exactly as version 0.1.0 left them, from `tests/released`.

| file | what the catalog says |
| --- | --- |
| `cameraman.jpg` | looking_through_telescope; EXIF's date, position and camera; Tripod, 4 stars |
| `astronaut.jpg` | space_flight, which was taught from five photos that are gone |
| `pair.jpg` | Two people. The first confirmed playing_guitar, the second rejected photographing |
| `cat.jpg` | Nobody, but confirmed smoking |
| `clip.mp4` | One segment of looking_through_telescope |
| `damaged.jpg` | Could not be read |

The scan excluded `Private`, and `export xmp` wrote the sidecars.
"""

import json
import lzma
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tagger.catalog.files.shots import shot_columns

RELEASED = Path(__file__).parents[1] / "released"


def restore_released(library, catalog=None):
    """Puts the files in a new folder, and the catalog at TAGGER_CATALOG, not yet upgraded."""
    catalog = Path(catalog or os.environ["TAGGER_CATALOG"])
    shutil.copytree(RELEASED / "library", library)
    with closing(sqlite3.connect(catalog)) as database:
        database.executescript("PRAGMA application_id = 0x54616772; PRAGMA journal_mode = WAL")
        database.executescript(lzma.decompress((RELEASED / "catalog.sql.xz").read_bytes()).decode())
        for table in ("roots", "folders"):
            database.execute(f"UPDATE {table} SET path = ?", [os.fsencode(library)])
        for file_id, name in database.execute("SELECT id, path FROM files").fetchall():
            _point_at(database, file_id, library / Path(name.decode()).name)
        database.commit()
    return catalog


def _point_at(database, file_id, path):
    """With the copy's times, so that a scan finds the file unchanged."""
    status = path.stat()
    place = os.fsencode(path), shot_columns(path)["stem"], status.st_mtime_ns, status.st_ctime_ns
    database.execute(
        "UPDATE files SET path = ?, stem = ?, mtime_ns = ?, ctime_ns = ? WHERE id = ?",
        (*place, file_id),
    )
    database.execute(
        "UPDATE exported SET sidecars = json_set(sidecars, '$[0]', json(?)) WHERE file_id = ?",
        (json.dumps(str(path)), file_id),
    )
