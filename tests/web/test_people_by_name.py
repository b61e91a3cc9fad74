import re

from playwright.sync_api import expect

from tagger.catalog.files.names import set_faces
from tagger.faces.face import Face
from tests.support.catalogs import make_catalog, video
from tests.support.faces import LEFT, RIGHT, face_of, family_photo
from tests.support.pages import button, expect_tiles, on_disk, press, tile, verdicts_on

ODD = "<i>Noah</i> & co"


def test_a_persons_tile_leads_to_what_they_do_and_their_name_is_on_them(page, library):
    swims, reads = {"swimming": 0.9}, {"reading": 0.9}
    catalog = on_disk(
        library,
        family_photo("swims.jpg", swims, reads, taken="2024-01-01"),
        family_photo("watches.jpg", {}, swims, taken="2023-01-01"),
        family_photo("unclear.jpg", {}, swims, taken="2022-01-01"),
    )
    with catalog.write() as connection:
        for file_id in (1, 2):
            set_faces(connection, file_id, "file", [face_of("Emma", LEFT), face_of(ODD, RIGHT)])
        set_faces(connection, 3, "file", [Face("Emma")])

    page.goto("")
    emma = page.get_by_role("group", name="Emma")
    expect(emma.get_by_role("link")).to_have_text([re.compile("Emma3 shots"), "Swimming"])
    expect(page.get_by_role("group", name=ODD)).to_contain_text(f"{ODD}2 shots")
    emma.get_by_role("link", name="Swimming").click()
    expect_tiles(page, "swims")
    expect(page.locator(".remarks")).to_contain_text("In 1 other shot it is unclear")
    tile(page, "swims").click()
    labels = page.locator(".overlay .person span")
    expect(labels).to_have_text(["Emma · swimming", f"{ODD} · reading"])
    expect(page.get_by_role("complementary")).to_contain_text(re.compile("Emma.*Swimming90%"))

    # That Emma does not swim says nothing of the others.
    press(page, "x", "Rejected “swimming” for Emma in swims.jpg")
    page.keyboard.press("Escape")
    button(page, "Show undecided").click()
    expect_tiles(page, "unclear")
    tile(page, "unclear").focus()
    press(page, "x", "Not stored: open the shot")
    tile(page, "unclear").click()
    expect(page.get_by_role("complementary")).to_contain_text("Also in itEmma")
    press(page, "x", "Not stored: it is unclear who is meant")
    assert (verdicts_on("swims.jpg"), verdicts_on("unclear.jpg")) == (
        [("swimming", False, True)],
        [],
    )


def test_after_a_typed_search_the_keys_judge_that_person_and_action(page, library):
    both = {"swimming": 0.8}, {"swimming": 0.9, "waving_hands": 0.99}
    catalog = on_disk(library, family_photo("pool.jpg", *both))
    with catalog.write() as connection:
        set_faces(connection, 1, "file", [face_of("Emma", LEFT), face_of("Noah", RIGHT)])

    page.goto("photos?search=Emma+swimming")
    tile(page, "pool").click()
    expect(page.locator(".overlay .person span").first).to_have_text("Emma · swimming")
    press(page, "x", "Rejected “swimming” for Emma in pool.jpg")
    assert verdicts_on("pool.jpg") == [("swimming", False, True)]


def test_a_video_shows_the_tag_that_the_typed_words_found(client):
    make_catalog(video("a.mp4", ("riding_horse", 1, 3, 0.99), ("skiing", 10, 14, 0.8)))
    (shot,) = client.get("api/shots", params={"search": "skiing"}).json()["shots"]
    assert shot["poster"] == 12
