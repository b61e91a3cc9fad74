import io
import os
import re
import shutil
import sys

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tagger.geometry import Box
from tagger.web.read_api import PAGE
from tests.support.catalogs import photo, video
from tests.support.cli import found, json_records, tagger
from tests.support.library import scan
from tests.support.pages import on_disk
from tests.support.pictures import exif_for, stored
from tests.support.videos import paint


@pytest.fixture
def holiday(library):
    on_disk(
        library,
        photo("sprint.jpg", running=0.99, taken="2024-07-14", camera="Nikon D3"),
        photo("jog.jpg", running=0.8, taken="2023-05-01"),
        photo("maybe.jpg", running=0.45, taken="2022-05-01"),
        photo("pair.jpg", people=[{"swimming": 0.9}, {"reading": 0.7}], taken="2021-01-01"),
    )
    shutil.copy(library / "sprint.jpg", library / "sprint copy.jpg")
    on_disk(library, photo("sprint copy.jpg", running=0.99, taken="2024-07-14", camera="Nikon D3"))


def expect_tiles(page, *stems):
    tiles = page.locator(".tile a")
    expect(tiles).to_have_count(len(stems))
    for place, stem in enumerate(stems):
        expect(tiles.nth(place)).to_have_accessible_name(re.compile(f"^{stem}"))


def press(page, key, then_says):
    page.keyboard.press(key)
    expect(page.locator(".toast")).to_contain_text(then_says)


def test_an_empty_library_says_what_to_do(page):
    page.goto("")
    expect(page.get_by_role("main")).to_contain_text("tagger scan")


def test_browsing_leads_from_an_action_to_its_shots_to_who_does_what(page, holiday):
    page.goto("")
    page.get_by_role("link", name="Running 2 shots").click()
    expect_tiles(page, "sprint", "jog")
    expect(page.locator(".tile img").first).to_have_js_property("naturalWidth", 80)

    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    details = page.get_by_role("complementary")
    expect(details).to_contain_text(re.compile("Person 1.*Running99%.*Nikon D3"))
    page.keyboard.press("ArrowRight")
    expect(details).to_contain_text("Running80%")
    page.reload()
    expect(details).to_contain_text("Running80%")
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="jog.jpg")).to_be_focused()


def test_filters_are_kept_in_the_address(page, holiday, address):
    page.goto("photos")
    expect_tiles(page, "sprint", "jog", "maybe", "pair")
    page.get_by_label("Filter by action").select_option("running")
    expect_tiles(page, "sprint", "jog")
    page.get_by_role("button", name="Filters").click()
    page.get_by_label("Before").fill("2024")
    page.get_by_label("Lowest score").fill("0.4")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{address}photos?action=running&before=2024&min-score=0.4")
    page.reload()
    expect_tiles(page, "jog", "maybe")
    page.get_by_role("button", name="Remove filter Before").click()
    expect_tiles(page, "sprint", "jog", "maybe")
    page.go_back()
    expect_tiles(page, "jog", "maybe")
    page.goto("photos?after=soon")
    expect(page.get_by_role("alert")).to_contain_text("must be a date")


def test_scrolling_loads_every_shot_and_a_phone_never_scrolls_sideways(page, library):
    on_disk(library, *(photo(f"{number}.jpg") for number in range(PAGE + 5)))
    page.set_viewport_size({"width": 360, "height": 400})
    page.goto("photos")
    page.locator(".tile").nth(PAGE - 1).scroll_into_view_if_needed()
    expect(page.locator(".tile")).to_have_count(PAGE + 5)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_overlay_sits_on_the_person_of_a_photo_stored_sideways(page, library):
    upright = Image.new("RGB", (300, 400), "blue")
    upright.paste("red", (30, 200, 120, 360))
    stored(upright, 6).save(library / "a.jpg", exif=exif_for(6))
    on_disk(library, photo("a.jpg", running=0.9, boxes=[Box(0.1, 0.5, 0.4, 0.9)]))
    page.goto("photos#1")
    expect(page.locator(".frame img")).to_have_js_property("naturalHeight", 400)
    drawn = page.locator(".box.person").bounding_box()

    page.keyboard.press("o")
    expect(page.locator(".box.person")).to_be_hidden()
    screen = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), int)
    rows, columns = np.nonzero(np.abs(screen - (255, 0, 0)).sum(axis=2) < 150)
    red = columns.min(), rows.min(), np.ptp(columns), np.ptp(rows)
    assert [drawn[it] for it in ("x", "y", "width", "height")] == pytest.approx(red, abs=5)


def test_rejecting_in_bulk_is_stored_and_undo_restores_the_earlier_verdict(page, holiday, library):
    tagger("confirm", "running", library / "jog.jpg")
    page.goto("photos?action=running")
    page.locator(".tile input").first.check()
    page.locator(".tile a").last.click(modifiers=["Shift"])
    press(page, "x", "Rejected “running” for 2 shots")
    expect(page.locator(".tile.rejected")).to_have_count(2)
    assert found("--action", "running") == []

    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".tile.rejected")).to_have_count(0)
    sources = [record["tags"][0]["source"] for record in json_records("--action", "running")]
    assert sources == ["user", "model", "model"]


def test_one_person_is_judged_in_the_photo_view(page, holiday):
    page.goto("photos?action=swimming")
    page.locator(".tile a").click()
    reject = page.get_by_role("button", name="Reject reading for person 2")
    reject.click()
    expect(reject).to_have_attribute("aria-pressed", "true")
    assert (found("--action", "reading"), found("--action", "swimming")) == ([], ["pair.jpg"])
    page.get_by_role("button", name="Undo").click()
    expect(reject).to_have_attribute("aria-pressed", "false")
    press(page, "x", "Rejected “swimming”")
    assert (found("--action", "reading"), found("--action", "swimming")) == (["pair.jpg"], [])


def test_review_asks_the_least_certain_first_and_undo_asks_again(page, holiday):
    page.goto("review?action=running")
    question = page.locator(".question")
    expect(question).to_contain_text("maybe.jpg")
    press(page, "c", "Confirmed")
    expect(question).to_contain_text("jog.jpg")
    assert "maybe.jpg" in found("--action", "running")
    press(page, "u", "Undone")
    expect(question).to_contain_text("maybe.jpg")
    assert "maybe.jpg" not in found("--action", "running")


def test_a_key_held_down_judges_one_shot(page, holiday):
    page.goto("review?action=running")
    question = page.locator(".question")
    expect(question).to_contain_text("maybe.jpg")
    page.keyboard.down("x")
    expect(question).to_contain_text("jog.jpg")
    page.keyboard.down("x")
    page.keyboard.up("x")
    press(page, "u", "Undone")
    expect(question).to_contain_text("maybe.jpg")


def test_a_click_on_a_segment_seeks_the_video(page, library):
    paint(library / "a.mp4", 8, (5, 7))
    on_disk(library, video("a.mp4", ("running", 1, 2, 0.9), ("riding_horse", 5, 7, 0.9)))
    page.goto("photos#1")
    expect(page.locator("video")).to_have_js_property("videoWidth", 128)
    page.get_by_role("button", name="riding horse, 0:05 to 0:07").click()
    expect(page.locator("video")).to_have_js_property("currentTime", 5)


def test_a_video_that_the_browser_cannot_play_is_shown_as_stills(page, library, client):
    paint(library / "a.avi", 8, (4.5, 7), codec="mpeg4")
    on_disk(library, video("a.avi", ("riding_horse", 5, 7, 0.9)))
    page.goto("photos#1")
    expect(page.get_by_text("cannot play")).to_be_visible()
    page.get_by_role("button", name="riding horse, 0:05 to 0:07").click()
    still = page.locator(".frame img")
    expect(still).to_have_attribute("src", re.compile("time=5"))
    assert (
        Image.open(io.BytesIO(client.get(still.get_attribute("src")).content)).getpixel((9, 9))[0]
        > 200
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_file_names_and_exif_text_stay_text(page, library):
    markup = '"><img src=x onerror=alert(1)><b>'
    on_disk(library, photo(markup + os.fsdecode(b"\xff.jpg"), running=0.9, camera=markup))
    page.goto("photos")
    page.locator(".tile a").click()
    expect(page.locator(".viewer h2")).to_contain_text(markup)
    expect(page.locator("b")).to_have_count(0)
    page.get_by_role("complementary").get_by_role("link", name=markup).click()
    expect(page.locator(".chip")).to_contain_text(markup)
    expect(page.locator(".tile")).to_have_count(1)
    expect(page.locator("b")).to_have_count(0)


def test_selected_photos_teach_an_action_and_find_more_like_them(page, library, data):
    for sport, count in {"sumo_wrestling": 9, "skydiving": 3, "croquet": 3, "luge": 3}.items():
        for path in sorted((data / "extra/none").glob(f"{sport}*"))[:count]:
            shutil.copy(path, library)
    scan(library)
    page.goto("photos?sort=path&people=1%2B")
    for place in range(6):
        page.get_by_label("Select sumo").nth(place).check()
    page.keyboard.press("t")
    page.get_by_label("Name").fill("Running")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("taken by a built-in action")
    page.get_by_label("Name").fill("Sumo")
    page.keyboard.press("Enter")

    expect(page.get_by_role("heading", level=1)).to_have_text("Sumo")
    tagged = found("--action", "sumo")
    assert len(tagged) > 6
    assert all(name.startswith("sumo") for name in tagged)
    expect(page.locator(".tile")).to_have_count(len(tagged))
    page.locator(".tile a").first.click()
    page.get_by_role("button", name="More like this").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("More like this")
    expect(page.locator(".tile a").nth(1)).to_have_accessible_name(re.compile("^sumo"))
