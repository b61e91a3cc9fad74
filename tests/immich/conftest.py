import os

import pytest

from tagger.immich import tags
from tagger.immich.keys import KEY_VARIABLE
from tests.support.fake_immich import FakeImmich
from tests.support.immich import RealImmich, User


@pytest.fixture(autouse=True)
def private_key(monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.setattr(tags, "PAUSE_SECONDS", 0.01)
    server = FakeImmich()
    yield server
    server.stop()


@pytest.fixture
def server(request):
    """The real one at TAGGER_TEST_IMMICH, unless the test asks for the fake."""
    url = os.environ.get("TAGGER_TEST_IMMICH")
    if url and "fake" not in request.fixturenames:
        return RealImmich(url, os.environ["TAGGER_TEST_IMMICH_ADMIN_KEY"])
    return request.getfixturevalue("fake")


@pytest.fixture
def user(server, tmp_path):
    user = User(server, tmp_path)
    user.set_up_tagger()
    return user
