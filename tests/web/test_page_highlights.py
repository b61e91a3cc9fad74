"""`--highlights` on the page."""

from playwright.sync_api import expect

from tests.support.catalogs import photo
from tests.support.pages import button, expect_tiles, on_disk, total


def test_the_form_narrows_the_photos_to_their_highlights(library, page):
    on_disk(
        library,
        photo("starred.jpg", rating=4, taken="2024-07-03"),
        photo("runner.jpg", running=0.9, taken="2024-07-02"),
        photo("thing.jpg", taken="2024-07-01"),
    )
    page.goto("")
    page.get_by_role("link", name="Photos").first.click()
    button(page, "Filters").click()
    page.get_by_label("Highlights").fill("2")
    button(page, "Apply").click()
    expect_tiles(page, "starred", "runner")
    expect(total(page)).to_have_text("2 shots")
