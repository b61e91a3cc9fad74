import os
import shutil
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.pages import client_of, serving

PATIENCE_MS = 20_000


@pytest.fixture
def library(tmp_path):
    folder = tmp_path / "library"
    folder.mkdir()
    return folder


@pytest.fixture
def address(tmp_path):
    with serving(tmp_path / "thumbnails") as served:
        yield served.address


@pytest.fixture
def client(address):
    with client_of(address) as client:
        yield client


# Not for the whole session: Playwright's event loop would be in the way of other tests' own.
@pytest.fixture(scope="module")
def launch():
    """Starts each of the system's browsers once, when it is first asked for."""

    @cache
    def launch(program):
        if not (path := shutil.which(program)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
        if program == "chromium":
            return playwright.chromium.launch(executable_path=path, timeout=PATIENCE_MS)
        options = {"channel": "moz-firefox", "executable_path": path, "timeout": PATIENCE_MS}
        return playwright.firefox.launch(**options)

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield launch


@pytest.fixture
def browser(launch, request):
    return launch(getattr(request, "param", "chromium"))


@pytest.fixture
def page(browser, address):
    """Fails the test on a script's error, a breach of the page's policy, or an outside request."""
    faults = []
    with browser.new_context(base_url=address, viewport={"width": 1000, "height": 640}) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda it: faults.append(it.error))
        context.on("console", lambda it: "Security" in it.text and faults.append(it.text))
        own = (address, "data:")
        context.on("request", lambda it: it.url.startswith(own) or faults.append(it.url))
        yield context.new_page()
    assert not faults
