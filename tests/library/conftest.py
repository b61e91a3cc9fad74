import os
from contextlib import suppress

import psutil
import pytest

from tagger.library.options import ScanOptions
from tagger.library.scan import scan as scan_paths
from tests.support.library import KNOWN_PHOTOS, Running, put, sql


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, prefix=()):
        started.append(Running(tmp_path / f"{len(started)}.log", arguments, prefix))
        return started[-1]

    yield start
    for running in started:
        with suppress(psutil.NoSuchProcess):
            running.process.kill()
        running.process.wait()


@pytest.fixture(scope="session")
def analysed_catalog(tmp_path_factory):
    """It knows the first photos by content, as it would after they were deleted."""
    folder = tmp_path_factory.mktemp("analysed")
    for number in range(KNOWN_PHOTOS):
        put(folder / "photos" / f"{number}.jpg", number)
    catalog = folder / "catalog.sqlite"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TAGGER_SETTINGS", str(folder / "settings.toml"))
        scan_paths([folder / "photos"], ScanOptions(workers=1), catalog_file=catalog)
    sql("UPDATE files SET missing = 1, ctime_ns = 0", catalog=catalog)
    sql("DELETE FROM roots", catalog=catalog)
    return catalog


@pytest.fixture
def library(tmp_path, analysed_catalog, private_settings):
    """An empty folder. Scans of the first photos in it are real, yet need not load a network."""
    sql("VACUUM INTO ?", os.environ["TAGGER_CATALOG"], catalog=analysed_catalog)
    sql("PRAGMA journal_mode = WAL")
    folder = tmp_path / "Photos"
    folder.mkdir()
    return folder
