"""The browse page, served for real, over files that exist."""

import re
import threading
from contextlib import contextmanager
from dataclasses import replace

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect

from tagger.catalog.database import open_catalog
from tagger.media.opening import open_media
from tagger.web.server import PageServer
from tests.support.catalogs import make_catalog
from tests.support.library import sql

PHONE = {"width": 390, "height": 760}

in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox-esr"], indirect=True)


def on_disk(folder, *entries):
    """Catalogues the entries as the files of those names are. A lacking one is made."""
    folder.mkdir(exist_ok=True)
    for number, entry in enumerate(entries):
        path = folder / entry.name
        if not path.exists():
            Image.new("RGB", (80 + number, 60), "teal").save(path, "JPEG")
        media, given = open_media(path), entry.analysis.metadata
        metadata = replace(media.metadata, taken=given.taken, camera=given.camera)
        entry.analysis = replace(entry.analysis, identity=media.identity, metadata=metadata)
    return make_catalog(*entries, folder=folder)


@contextmanager
def serving(thumbnails, port=0):
    with open_catalog() as catalog:
        page = PageServer(catalog, thumbnails, port)
        thread = threading.Thread(target=page.serve)
        thread.start()
        try:
            yield page
        finally:
            page.stop()
            thread.join()


def client_of(address):
    """Asks as the page's own scripts do."""
    origin = str(httpx.URL(address).join("/")).rstrip("/")
    options = {"timeout": 60, "trust_env": False, "verify": False}
    return httpx.Client(base_url=address, headers={"Origin": origin}, **options)


def ids_by_name(client, **filters):
    shots = client.get("api/shots", params=filters).json()["shots"]
    return {shot["name"]: shot["id"] for shot in shots}


def tile(page, stem):
    return page.locator(f'.tile a[aria-label^="{stem}"]')


def expect_tiles(page, *stems):
    tiles = page.locator(".tile a:not(.stack)")
    expect(tiles).to_have_count(len(stems))
    for place, stem in enumerate(stems):
        expect(tiles.nth(place)).to_have_accessible_name(re.compile(f"^{stem}"))


def expect_loaded(image):
    expect(image).to_have_js_property("complete", True)
    expect(image).not_to_have_js_property("naturalWidth", 0)


def select_all(page, count):
    """Once all are drawn: the page asks before it judges a tile whose picture an outage cut off."""
    images = page.locator(".tile img")
    expect(images).to_have_count(count)
    for image in images.all():
        image.scroll_into_view_if_needed()
        expect_loaded(image)
    page.keyboard.press("Control+a")


def expect_picture(page):
    """Until the open shot or the focused tile is drawn, since a key judges nothing else."""
    expect(page.locator('.frame[aria-busy="true"]')).to_have_count(0)
    for image in page.locator(".tile a:focus img").all():
        expect_loaded(image)


def press(page, key, then_says):
    if key in ("c", "x"):
        expect_picture(page)
    page.keyboard.press(key)
    expect(page.locator(".toast")).to_contain_text(then_says)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def double_click(page, control, delay):
    """Firefox counts its driver's clicks by the clock, so on a busy machine two are two single
    ones. There the second is sent as the event that a real double click makes."""
    if page.context.browser.browser_type.name == "chromium":
        control.dblclick(delay=delay)
        return
    box = control.bounding_box()
    control.click()
    page.wait_for_timeout(delay)
    page.evaluate(
        """({ x, y, width, height }) => document.elementFromPoint(x + width / 2, y + height / 2)
            .dispatchEvent(new MouseEvent("click", { detail: 2, bubbles: true, cancelable: true }))
        """,
        box,
    )


def pick(page, label, typed):
    button(page, label).click()
    page.keyboard.type(typed)
    page.keyboard.press("Enter")


def expect_question(page, name):
    """Until Review shows it, and takes an answer."""
    expect(page.locator(".question")).to_contain_text(name)
    expect(button(page, "Reject")).to_be_enabled()


def verdicts_on(name):
    """Each as its action, whether it confirms, and whether it is on one person."""
    rows = sql(
        "SELECT action, confirmed, box IS NOT NULL AND box != 'null' FROM verdicts "
        "JOIN library USING (picture_id) WHERE path LIKE ? ORDER BY given",
        f"%{name}",
    )
    return [(action, bool(confirmed), bool(on_person)) for action, confirmed, on_person in rows]


def open_shot(page, stem, view="photos"):
    page.goto(view)
    tile(page, stem).click()
    expect(page.get_by_role("complementary")).to_contain_text(stem)


def total(page):
    return page.locator(".heading p")


def trouble(page):
    return page.locator(".notice.trouble")


@contextmanager
def unreachable(page):
    page.context.set_offline(True)
    yield
    page.context.set_offline(False)
