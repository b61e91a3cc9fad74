import io
import os
import re
import shutil
import sys
from string import ascii_lowercase

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tagger.geometry import Box
from tagger.web.paging import PAGE
from tests.support.catalogs import ACTIONS, add_taught, analysed_catalog, frame, photo
from tests.support.cli import found, json_records, tagger
from tests.support.pages import expect_question, expect_tiles, on_disk, pick, press
from tests.support.pictures import exif_for, stored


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
    pick(page, "Filter by action", "running")
    expect_tiles(page, "sprint", "jog")
    page.get_by_role("button", name="Filters").click()
    page.get_by_label("Before").fill("2024")
    page.get_by_label("Lowest score").fill("0.4")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{address}photos?action=running&min-score=0.4&before=2024")
    page.reload()
    expect_tiles(page, "jog", "maybe")
    page.get_by_role("button", name="Remove filter Before").click()
    expect_tiles(page, "sprint", "jog", "maybe")
    page.go_back()
    expect_tiles(page, "jog", "maybe")
    page.goto("photos?after=soon")
    expect(page.get_by_role("alert")).to_contain_text("must be a date")


def test_a_burst_is_one_stack_that_opens(page, library):
    frames = frame("soft.jpg", 0, 0.3), frame("sharp.jpg", 1, 0.6), frame("blurred.jpg", 2, 0.1)
    on_disk(library, *frames, photo("alone.jpg"))
    page.goto("photos")
    expect_tiles(page, "sharp", "alone")
    page.get_by_role("link", name="Open the stack of 3 shots").click()
    expect_tiles(page, "sharp", "soft", "blurred")
    page.go_back()
    expect_tiles(page, "sharp", "alone")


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
    page.goto("photos")
    page.locator(".tile a").click()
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
    press(page, "x", "Rejected “running” for jog.jpg, sprint copy.jpg")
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
    expect_question(page, "maybe.jpg")
    press(page, "c", "Confirmed")
    expect_question(page, "jog.jpg")
    assert "maybe.jpg" in found("--action", "running")
    press(page, "u", "Undone")
    expect_question(page, "maybe.jpg")
    assert "maybe.jpg" not in found("--action", "running")


def test_a_key_held_down_judges_one_shot(page, holiday):
    page.goto("review?action=running")
    expect_question(page, "maybe.jpg")
    page.keyboard.down("x")
    expect_question(page, "jog.jpg")
    page.keyboard.down("x")
    page.keyboard.up("x")
    press(page, "u", "Undone")
    expect_question(page, "maybe.jpg")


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


def test_with_150_actions_the_home_page_and_the_lists_stay_short(page, library):
    catalog = on_disk(library, *(photo(f"{it}.jpg", **{it: 0.9}) for it in ACTIONS[:20]))
    for number in range(150 - len(ACTIONS[:20])):
        add_taught(
            catalog, f"{ascii_lowercase[number % 26]}_game_{number}", {1 + number % 20: [0.9]}
        )
    page.set_viewport_size({"width": 1440, "height": 900})
    page.goto("")
    index = page.get_by_role("region", name="A to Z")
    expect(index.get_by_role("link", name="Z game 25 Taught")).to_be_visible()
    assert index.get_by_role("link").count() >= 150
    expect(page.locator(".action-tile")).to_have_count(12)
    assert page.evaluate("document.documentElement.scrollHeight") < 2 * 900

    page.keyboard.press("/")
    expect(page.get_by_role("option").first).to_be_in_viewport()
    in_sight = """all => all.filter(it => it.getBoundingClientRect().bottom
        <= it.closest(".options").getBoundingClientRect().bottom).length"""
    assert page.get_by_role("option").evaluate_all(in_sight) > 70
    page.keyboard.type("game 25")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Z game 25")


def test_a_search_by_words_starts_from_any_view(library, page, data):
    library.mkdir(exist_ok=True)
    for name in ("sumo_wrestling_00", "croquet_00"):
        shutil.copy(data / "extra" / "none" / f"{name}.webp", holder := library / f"{name}.webp")
        analysed_catalog([holder])
    for view in ("./", "review"):
        page.goto(view)
        page.get_by_role("button", name="Search").click()
        page.get_by_label("Type to find").fill("sumo wrestlers")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("sumo wrestlers")
        expect(page.locator(".tile a").first).to_have_accessible_name(re.compile("^sumo"))
