"""The exported gallery, in a browser."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.support.catalogs import photo, video
from tests.support.exports import scanned
from tests.support.sidecars import export
from tests.support.videos import paint

MARKUP = '"><img src=x onerror=alert(1)>.jpg'


@pytest.mark.parametrize(("out", "start"), [("site", "site/index.html"), ("one.html", "one.html")])
def test_a_gallery_works_with_the_originals_gone_and_no_network(browser, tmp_path, out, start):
    photos = tmp_path / "photos"
    scanned(photos, photo(MARKUP, running=0.9), "b.jpg")
    paint(photos / "c.mp4", 12, (2, 6))
    scanned(
        photos, video("c.mp4", ("riding_horse", 2, 6, 0.9), ("waving", 8, 11, 0.8), duration=12)
    )
    export("html", tmp_path / out, "--title", "<Summer> $2024", "--sort", "path")
    shutil.rmtree(photos)

    faults = []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.on(
            "request", lambda it: it.url.startswith(("file:", "data:")) or faults.append(it.url)
        )
        page.goto((tmp_path / start).as_uri())
        expect(page.get_by_role("heading")).to_have_text("<Summer> $2024")
        expect(page.get_by_alt_text(MARKUP)).to_have_js_property("naturalWidth", 40)

        page.get_by_role("button", name="riding horse 2").click()
        expect(page.locator("figure:visible")).to_have_count(2)
        page.get_by_alt_text("b.jpg").click()
        page.keyboard.press("ArrowRight")
        view = page.get_by_role("dialog")
        expect(view.get_by_role("heading")).to_have_text("c.mp4")
        expect(view.locator(".frame")).to_have_text("riding horse")
        view.get_by_role("button", name="waving 0:08 to 0:11").click()
        expect(view.locator(".frame")).to_have_text("waving")
        view.locator("video").evaluate("it => { it.muted = true; return it.play() }")
        page.wait_for_function("document.querySelector('video').currentTime > 8.1", timeout=7000)
        expect(view.locator("video")).to_have_js_property("videoWidth", 128)
        expect(view.locator(".frame")).to_have_text("")

        page.go_back()
        expect(view).to_be_hidden()
        page.go_forward()
        expect(view.get_by_role("heading")).to_have_text("c.mp4")
        page.keyboard.press("Escape")
        page.wait_for_function("history.state === null")
        assert page.url == (tmp_path / start).as_uri() + "#riding%20horse"
    assert not faults
