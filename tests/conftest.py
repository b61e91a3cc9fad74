import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of labelled photos, camera files, sidecars and clips."""
    folder = os.environ.get("TAGGER_TEST_DATA")
    if folder:
        return Path(folder).resolve()
    if os.environ.get("CI"):
        pytest.fail("CI must set TAGGER_TEST_DATA")
    pytest.skip("TAGGER_TEST_DATA is not set")


@pytest.fixture(autouse=True)
def private_settings(tmp_path_factory, monkeypatch):
    """No test reads or writes the catalog or settings of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("TAGGER_CATALOG", str(home / "catalog.sqlite"))
    monkeypatch.setenv("TAGGER_SETTINGS", str(home / "settings.toml"))
