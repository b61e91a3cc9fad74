"""Searching on the page."""

import pytest
from playwright.sync_api import expect

from tagger.catalog.files.names import set_faces
from tagger.catalog.query import shown
from tests.support import family
from tests.support.catalogs import photo
from tests.support.faces import LEFT, face_of, family_photo
from tests.support.pages import button, expect_tiles, ids_by_name, on_disk, tile, total


@pytest.fixture(scope="module")
def seen(data):
    return family.embeddings(data)


@pytest.fixture
def catalog(library, seen):
    rider = {"embedding": seen["a horse"], "person_embeddings": [seen["a horse"]]}
    catalog = on_disk(
        library,
        family_photo("rider.jpg", {"riding_horse": 0.9}, taken="2021-05-01", **rider),
        photo("pony.jpg", embedding=seen["a horse"], taken="2019-05-01"),
        photo("foal.jpg", embedding=seen["a horse"], taken=None),
        photo("train.jpg", embedding=seen["a train"], taken="2021-06-01", boxing=0.4),
    )
    with catalog.write() as connection:
        set_faces(connection, 1, "file", [face_of("Emma", LEFT)])
    return catalog


def search(page, line):
    page.keyboard.press("/")
    page.keyboard.type(line)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(line)


def expect_chips(page, *texts):
    expect(page.locator(".chip span")).to_have_text(list(texts))


def test_enter_searches_and_each_part_can_be_removed_or_taken_literally(catalog, page):
    page.goto("")
    expect(page.get_by_role("heading", level=1)).to_have_text("Actions")
    search(page, "horse")
    expect(total(page)).to_have_text("3 shots")
    expect(button(page, "Save as action")).to_be_visible()

    tile(page, "pony").click()  # The key works over an open shot too.
    expect(page.get_by_role("complementary")).to_contain_text("pony")
    search(page, "photos of a horse 2021")
    expect_tiles(page, "rider")
    expect_chips(page, "Photos", 'Shows "a horse"', "Taken in 2021")
    expect(total(page)).to_have_text("1 shot, leaving out 1 with no date")
    expect(button(page, "Save as action")).to_have_count(0)

    button(page, 'Only look in the picture: photos of a horse "2021"').click()
    expect_chips(page, "Photos", 'Shows "a horse"', 'Shows "2021"')
    page.go_back()
    button(page, 'Remove filter Shows "a horse"').click()
    expect_tiles(page, "train", "rider")


def test_the_box_keeps_filters_and_text_and_offers_actions_and_people(catalog, page):
    page.goto("photos?after=2020")
    expect_tiles(page, "train", "rider")
    search(page, "a horse")
    expect_tiles(page, "rider")

    page.goto("review")
    expect(page.get_by_role("heading", level=1)).to_have_text("Review")
    page.keyboard.press("/")
    expect(page.get_by_role("combobox", name="Type to find")).to_have_value("a horse")
    expect(page.get_by_role("option", name="Emma 1")).to_be_visible()
    page.keyboard.type("horse")
    expect(page.get_by_role("option")).to_have_text(
        ["Search for “horse”", "Feeding horse0", "Riding horse1"]
    )

    page.goto("photos?after=2020&search=a+horse")
    button(page, "Search").click()
    page.get_by_role("option", name="Emma").click()
    expect_chips(page, "After: 2020", "Who: Emma")
    page.keyboard.press("/")
    page.get_by_role("option", name="Search the whole library").click()
    expect(total(page)).to_have_text("3 shots")


def test_what_is_left_out_is_one_button_away(catalog, page):
    page.goto("photos?action=boxing")
    expect(page.locator(".remarks")).to_contain_text("1 shot comes close")
    button(page, "Show near misses").click()
    expect_tiles(page, "train")

    page.goto("photos?search=Emmma+2021")
    button(page, "Emma 2021").click()
    expect_chips(page, "Emma", "Taken in 2021")
    expect_tiles(page, "rider")

    page.goto("photos?search=Eichhörnchen+2019")
    expect(page.locator(".nearest")).to_contain_text("try English")
    expect(total(page)).to_have_text("0 shots")
    tile(page, "pony").click()
    expect(page.get_by_role("complementary")).to_contain_text("pony")


def test_a_search_is_scored_once_until_the_catalog_changes(catalog, client, monkeypatch):
    scored, score = [], shown.phrase_odds
    monkeypatch.setattr(shown, "phrase_odds", lambda *it: scored.append(it[1]) or score(*it))
    line = {"search": "Emma riding a horse"}
    assert [*ids_by_name(client, **line)] == ["rider.jpg"]
    assert client.get("api/shots", params=line).json()["sort"] == "score"
    assert client.get("api/count", params=line).json()["count"] == 1
    assert scored == ["riding a horse"]

    with catalog.write() as connection:
        set_faces(connection, 1, "file", [face_of("Mia", LEFT)])
    assert client.get("api/shots", params=line).json()["reading"]["phrase"] == line["search"]
