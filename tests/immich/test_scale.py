import math
import os
from pathlib import Path

from sqlalchemy import insert, select

from tagger.catalog.files.shots import shot_columns
from tagger.catalog.storage.tables import checksums, files
from tagger.immich import account
from tests.support.catalogs import make_catalog, photo
from tests.support.immich import export

ASSETS = int(os.environ.get("TAGGER_TEST_IMMICH_ASSETS", "1000"))
PAGES = 100


def fill(fake, user):
    """A fifth each are of running and of walking. Half are uploads that were hashed before."""
    kinds = [{"running": 0.9}, {"walking": 0.9}, {}, {}, {}]
    with (
        make_catalog(*(photo(f"{n}.jpg", **it) for n, it in enumerate(kinds))) as catalog,
        catalog.write() as connection,
    ):
        copied = files.c["folder_id", "picture_id", "kind", "width", "height"]
        originals = [row._asdict() for row in connection.execute(select(*copied))]
        rows, sums = [], []
        for n in range(ASSETS):
            path, seen = Path(f"/photos/IMG_{n}.jpg"), {"size": n + 1, "mtime_ns": 0}
            rows.append(originals[n % len(kinds)] | shot_columns(path) | seen)
            if n % 2:
                fake.add_asset(user.id, f"/mnt/{path.name}", n + 1, libraryId="external")
            else:
                fake.add_asset(user.id, f"/data/upload/{n}.jpg", n + 1, checksum=str(n))
                sums.append(seen | {"picture_id": rows[-1]["picture_id"], "sha1": str(n)})
        connection.execute(insert(files), rows)
        connection.execute(insert(checksums), sums)
    for row in fake.assets.values():
        row["updatedAt"] = "2024-05-01T10:00:00.000Z"
    fake.add_asset(user.id, "/data/upload/latest.jpg", ASSETS + 1)


def test_a_run_with_no_change_sends_no_write_and_asks_by_the_page(fake, user, monkeypatch):
    monkeypatch.setattr(account, "PAGE_SIZE", math.ceil(ASSETS / PAGES))
    fill(fake, user)
    user.set_up_tagger("albums.Runs.action = 'running'")
    assert f"Tags: {ASSETS * 2 // 5:,} added" in export().stderr
    fake.requests.clear()
    assert f"Tags: {ASSETS * 2 // 5:,} unchanged" in export().stderr
    assert fake.writes == []
    # All assets, the album, each tag, and at most the tagged ones again as recent changes.
    assert len(fake.requests) <= PAGES * (1 + 1 / 5 + 2 / 5 + 2 / 5) + 10
