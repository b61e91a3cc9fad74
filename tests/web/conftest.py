import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.pages import client_of, serving

PATIENCE_MS = 90_000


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
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, timeout=PATIENCE_MS)


@pytest.fixture
def page(browser, address):
    """Fails the test on a script's error, a breach of the page's policy, or an outside request."""
    faults = []
    with browser.new_context(base_url=address, viewport={"width": 1000, "height": 640}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda it: "Security Policy" in it.text and faults.append(it.text))
        own = (address, "data:")
        page.on("request", lambda it: it.url.startswith(own) or faults.append(it.url))
        yield page
    assert not faults
