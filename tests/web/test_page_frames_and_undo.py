"""The page judges what it shows, undoes what it says, and keeps the selection.

The scanned library holds a video of five scenes, and photos to teach from.
"""

import os
import random
import re
import shutil
import zipfile
from itertools import combinations
from pathlib import Path
from unittest import mock

import av
import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.filming import film
from tagger.actions.vocabulary import vocabulary
from tagger.catalog.query.filters import LIKE_LIMIT
from tagger.catalog.storage.backup import back_up
from tagger.geometry import Box
from tests.support.catalogs import analysed_catalog, frame, photo, video
from tests.support.cli import found, json_records, tagger, write_settings
from tests.support.library import eventually, scan, sql
from tests.support.pages import (
    PHONE,
    button,
    double_click,
    expect_loaded,
    expect_question,
    expect_tiles,
    in_both_browsers,
    on_disk,
    open_shot,
    pick,
    press,
    select_all,
    serving,
    tile,
    total,
    trouble,
    unreachable,
    verdicts_on,
)
from tests.support.videos import paint

# In order, each with the colour of a strip along its top edge.
SCENES = {
    "riding-horse": (255, 0, 0),
    "riding-segway": (0, 255, 0),
    "playing-guitar": (0, 0, 255),
    "hitting-baseball": (255, 255, 0),
    "yoga": (0, 255, 255),
}
SECONDS, RATE, SIZE = 4, 5, (400, 280)
SEGWAY = "photos?text=riding+a+segway"


def five_scenes(data):
    for place, (name, colour) in enumerate(SCENES.items()):
        with av.open(str(data / "videos" / f"{name}-1.mp4")) as clip:
            wanted = 0
            for decoded in clip.decode(video=0):
                if wanted < SECONDS * RATE and decoded.time >= wanted / RATE:
                    picture = decoded.to_image(width=SIZE[0], height=SIZE[1])
                    picture.paste(colour, (0, 0, SIZE[0], 8))
                    yield place * SECONDS + wanted / RATE, picture
                    wanted += 1


@pytest.fixture(scope="module")
def scanned_once(data, tmp_path_factory):
    home = tmp_path_factory.mktemp("scanned")
    (home / "Drive").mkdir()
    film(home / "Drive/scenes.webm", five_scenes(data), rate=RATE, codec="libvpx-vp9")
    photos = [
        Path(shutil.copy(path, home / f"{name}{number:02}{path.suffix}"))
        for name, count, paths in (
            ("polo", 14, data.glob("lookalike/polo/*")),
            ("croquet", 4, data.glob("extra/none/croquet*")),
        )
        for number, path in enumerate(sorted(paths)[:count])
    ]
    files = {"TAGGER_CATALOG": home / "catalog.sqlite", "TAGGER_SETTINGS": home / "none.toml"}
    with mock.patch.dict(os.environ, {name: str(path) for name, path in files.items()}):
        analysed_catalog(photos)
        scan(home / "Drive")
    return home


@pytest.fixture
def scanned(scanned_once):
    """A copy of its catalog, in which only the horse and the guitar can be tags."""
    back_up(scanned_once / "catalog.sqlite", Path(os.environ["TAGGER_CATALOG"]))
    limits = {"riding_horse": 0.3, "playing_guitar": 0.3, "playing_instrument": 1, "doing_yoga": 1}
    lines = (
        f"{it}.threshold = {limits[it]}" if it in limits else f"{it}.enabled = false"
        for it in vocabulary()
    )
    write_settings("\n".join(["[actions]", *lines]))
    return scanned_once


@pytest.fixture
def polo(scanned):
    """Taught from ten photos."""
    assert tagger("teach", "my polo", *sorted(scanned.glob("polo*"))[:10]).exit_code == 0


def expect_scene(picture, name):
    def shown():
        strip = picture.evaluate("""it => {
            const canvas = new OffscreenCanvas(100, 280).getContext("2d");
            canvas.drawImage(it, 0, 0, 100, 280);
            return [...canvas.getImageData(50, 3, 1, 1).data].slice(0, 3);
        }""")
        return tuple(255 * (it > 127) for it in strip)

    eventually(lambda: shown() == SCENES[name], 60)


def segment(page, name):
    return page.get_by_role("group", name="Timeline").get_by_role("button", name=name).first


def heading(page):
    return page.get_by_role("heading", level=1)


def select(page, *stems):
    for stem in stems:
        page.get_by_label(f"Select {stem}").check()


def name_it(page, name):
    page.get_by_role("textbox", name="Name").fill(name)
    page.keyboard.press("Enter")


def rename(page, name):
    button(page, "Rename…").click()
    name_it(page, name)
    expect(heading(page)).to_have_text(name)


def examples():
    rows = sql("SELECT action, name FROM taught_examples ORDER BY name")
    return [(action, Path(os.fsdecode(name)).stem) for action, name in rows]


def fail_on_a_flash_of(page, text):
    """An error in the page's script fails the test."""
    page.add_init_script(f"""new MutationObserver(() => {{
      if (document.body?.textContent.includes("{text}")) throw new Error("{text}");
    }}).observe(document, {{ childList: true, subtree: true }})""")


# A video shows the frame that is meant.


@in_both_browsers
def test_review_asks_over_the_frame_of_an_action_that_is_no_tag(scanned, page):
    page.goto("review?action=doing_yoga&kind=video")
    expect_question(page, "Not tagged so far · scenes.webm")
    expect_scene(page.locator("video"), "yoga")
    expect(segment(page, "doing yoga")).to_have_accessible_name(re.compile("not tagged$"))


@in_both_browsers
def test_a_key_judges_the_scene_on_the_screen_or_refuses(scanned, page):
    open_shot(page, "scenes", SEGWAY)
    expect_scene(page.locator("video"), "riding-segway")
    press(page, "x", "Not stored: this frame shows no tag")
    segment(page, "playing guitar").click()
    expect_scene(page.locator("video"), "playing-guitar")
    press(page, "x", "Rejected “playing guitar”")
    assert verdicts_on("scenes.webm") == [("playing_guitar", False, False)]
    expect(segment(page, "playing guitar")).to_have_class("untagged")
    press(page, "x", "Withdrew the verdict on “playing guitar”")
    segment(page, "your search").click()
    expect_scene(page.locator("video"), "riding-segway")

    open_shot(page, "scenes", "photos?action=riding_horse&kind=video")
    segment(page, "playing guitar").click()
    press(page, "c", "Confirmed “playing guitar”")
    assert verdicts_on("scenes.webm") == [("playing_guitar", True, False)]


def test_a_key_spares_the_actions_other_segments(page, library):
    paint(library / "two.webm", 12, codec="libvpx-vp9")
    on_disk(library, video("two.webm", ("running", 1, 3, 0.9), ("running", 8, 11, 0.8)))
    open_shot(page, "two", "photos?action=running")
    press(page, "x", "Rejected “running”")
    assert [it["start"] for it in json_records("--action", "running")[0]["segments"]] == [8]


def test_a_tile_shows_the_scene_of_a_broader_action_or_of_the_likest_person(scanned, page):
    page.goto("photos?action=playing_instrument")
    expect_scene(tile(page, "scenes").locator("img"), "playing-guitar")
    for name, scene in (("riding_horse", "riding-horse"), ("playing_guitar", "playing-guitar")):
        open_shot(page, "scenes", f"photos?action={name}&kind=video")
        button(page, "More like this").click()
        expect_scene(page.locator(".portrait img"), scene)
    write_settings("[actions]\nriding_horse.enabled = false")
    open_shot(page, "polo01", "photos?sort=path")
    button(page, "More like this").click()
    expect(heading(page)).to_have_text("More like this")
    tile(page, "scenes").scroll_into_view_if_needed()
    expect_scene(tile(page, "scenes").locator("img"), "riding-horse")


def test_a_gallery_shows_the_frame_of_its_words_and_of_each_filter(scanned, browser, tmp_path):
    out = tmp_path / "gallery.html"
    assert tagger("export", "html", out, "--text", "riding a segway").exit_code == 0
    with browser.new_page() as page:
        page.goto(out.as_uri())
        cover = page.get_by_role("main").get_by_alt_text("scenes.webm")
        large = page.locator(".frame img")
        expect_scene(cover, "riding-segway")
        for name, scene in (("riding horse", "riding-horse"), ("playing guitar", "playing-guitar")):
            page.get_by_role("navigation").get_by_role("button", name=name).click()
            expect_scene(cover, scene)
        cover.click()
        expect_scene(large, "playing-guitar")
        page.get_by_role("button", name="Matches the search").first.click()
        expect_scene(large, "riding-segway")
        for scene in ("playing-guitar", "riding-horse", "riding-segway"):
            page.go_back()
            expect(large).to_be_hidden()
            expect_scene(cover, scene)


def test_with_the_drive_away_nothing_is_drawn_on_or_judged_by_a_missing_picture(scanned, page):
    page.goto("photos?action=riding_horse&kind=video")
    expect_loaded(tile(page, "scenes").locator("img"))
    away = (scanned / "Drive").rename(scanned / "Away")
    try:
        tile(page, "scenes").click()
        expect(page.locator(".box.person").first).to_be_visible()
        segment(page, "playing guitar").click()
        expect(page.locator(".note")).to_contain_text("connect it")
        expect(page.locator(".box")).to_have_count(0)
        expect(page.locator(".frame")).to_have_css("background-image", "none")
        page.keyboard.press("x")
        expect(page.locator(".toast")).to_contain_text("the picture is not on the screen")

        page.goto("photos?action=playing_guitar")
        expect(page.locator(".unavailable")).to_have_text("scenes.webm")
        tile(page, "scenes").focus()
        page.keyboard.press("x")
        expect(page.locator(".toast")).to_contain_text("the picture is not on the screen")
        page.keyboard.type("sx")
        expect(page.get_by_role("dialog")).to_contain_text("1 of them with no picture?")
        assert verdicts_on("scenes.webm") == []

        page.set_viewport_size(PHONE | {"height": 400})
        page.goto("photos")
        page.locator(".tile").last.scroll_into_view_if_needed()
        expect(heading(page)).not_to_be_in_viewport()
        expect(page.get_by_text("Connect its drive")).to_be_in_viewport(ratio=1)
    finally:
        away.rename(scanned / "Drive")


# Undo is true.


def runners(count):
    return [photo(f"run{it:02}.jpg", running=0.9 - it / 100) for it in range(count)]


@in_both_browsers
def test_a_double_click_or_a_repeated_verdict_is_one_step(page, library):
    on_disk(library, *runners(30))
    page.goto("photos?action=running")
    expect(page.locator(".tile")).to_have_count(30)
    page.keyboard.press("Control+a")
    double_click(page, button(page, "Reject"), delay=100)
    expect(page.locator(".tile.rejected")).to_have_count(30)
    tile(page, "run00").focus()
    press(page, "x", "Already rejected")
    press(page, "u", "Undone: Rejected “running” for 30 shots")
    assert len(found("--action", "running")) == 30

    page.get_by_role("link", name="Review").last.click()
    expect_question(page, "run29")
    double_click(page, button(page, "Skip"), delay=0)
    expect(total(page)).to_contain_text("1 skipped")
    expect_question(page, "run28")


def test_on_a_phone_each_step_is_undone_without_a_key(page, library):
    on_disk(library, *runners(2))
    page.set_viewport_size(PHONE | {"width": 360})
    page.goto("photos?action=running")
    for stem in ("run00", "run01"):
        select(page, stem)
        button(page, "Reject").click()
        expect(page.locator(".toast")).to_contain_text(f"Rejected “running” for {stem}")
    filters, news = (page.locator(it).bounding_box() for it in (".filters", ".toast"))
    assert news["y"] > filters["y"] + filters["height"]
    for stem in ("run01", "run00"):
        button(page, f"Take back: Rejected “running” for {stem}.jpg").click()
    expect(button(page, "Nothing to take back")).to_be_disabled()
    assert len(found("--action", "running")) == 2
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_tile_shows_its_verdicts_whoever_gave_them(page, library):
    on_disk(library, *runners(3))
    page.goto("photos?action=running")
    select(page, "run02")
    other = page.context.new_page()
    for stem in ("run02", "run00"):
        open_shot(other, stem, "photos?action=running")
        press(other, "x", "Rejected")
    pick(other, "Add an action", "wav")
    expect(other.locator(".toast")).to_contain_text("Confirmed “waving”")
    other.keyboard.press("Escape")
    expect_tiles(other, "run00.*rejected", "run01.jpg, running$")
    expect_tiles(page, "run01", "run02.*rejected")
    other.goto("photos?sort=path")
    expect_tiles(
        other, "run00.*not running, confirmed", "run01.jpg, running$", "run02.*not running"
    )


@in_both_browsers
def test_a_rejection_says_how_many_other_files_it_changed_and_its_undo_restores_them(
    scanned, page, tmp_path
):
    with Image.open(scanned / "polo00.webp") as rider:
        rider.transpose(Image.FLIP_LEFT_RIGHT).save(tmp_path / "mirrored.jpg")
    analysed_catalog([tmp_path / "mirrored.jpg"])
    before = found("--action", "riding_horse")
    page.goto("photos?action=riding_horse")
    tile(page, "polo00").focus()
    press(page, "x", "That took the tag off")
    after = found("--action", "riding_horse")
    assert "mirrored.jpg" in set(before) - set(after)
    expect(page.locator(".toast")).to_contain_text(f"off {len(before) - len(after) - 1} other file")
    press(page, "u", "Undone")
    assert found("--action", "riding_horse") == before


def test_each_change_to_a_taught_action_is_undone_in_turn(scanned, page):
    fail_on_a_flash_of(page, "do not work")
    page.goto("photos?sort=path")
    select(page, "polo00", "polo01", "polo02")
    page.keyboard.press("t")
    name_it(page, "Chukka")
    expect(heading(page)).to_have_text("Chukka")
    taught = examples()
    tile(page, "polo00").focus()
    press(page, "c", "Confirmed")

    page.get_by_role("link", name="Photos").click()
    select(page, "croquet00")
    page.keyboard.press("t")
    name_it(page, "chukka")
    expect(page.get_by_role("alert")).to_contain_text("You have taught “chukka” already")
    assert examples() == taught
    button(page, "Add to it").click()
    rename(page, "Ponies")
    button(page, "Examples").click()
    expect_loaded(page.get_by_alt_text("croquet00"))
    page.get_by_role("button", name="Take out croquet00").click()
    expect(page.locator(".examples img")).to_have_count(3)
    page.keyboard.press("Escape")
    button(page, "Remove…").click()
    button(page, "Remove").click()
    expect(heading(page)).to_have_text("Actions")

    press(page, "u", "Undone: Removed “ponies”")
    page.get_by_role("link", name="Ponies").click()
    press(page, "u", "Undone: Took croquet00")
    assert examples() == [("ponies", it) for it in ("croquet00", "polo00", "polo01", "polo02")]
    press(page, "u", "Undone: Renamed")
    expect(heading(page)).to_have_text("Chukka")
    press(page, "u", "Undone: Added to “chukka”")
    assert examples() == taught
    press(page, "u", "Undone: Confirmed")
    press(page, "u", "Undone: Learnt")
    expect(heading(page)).to_have_text("Photos")
    assert sql("SELECT name FROM taught_actions") == sql("SELECT * FROM verdicts") == []


def test_an_undo_follows_a_rename_and_spares_the_examples_of_another_tab(scanned, page):
    other = page.context.new_page()
    for tab, stems in ((page, ["polo00", "polo01"]), (other, ["polo01", "polo02"])):
        fail_on_a_flash_of(tab, "do not work")
        tab.goto("photos?sort=path")
        select(tab, *stems)
        tab.keyboard.press("t")
        name_it(tab, "Chukka")
        if tab is other:
            button(tab, "Add to it").click()
        expect(heading(tab)).to_have_text("Chukka")
    for key, says in (("c", "Confirmed"), ("x", "Rejected")):
        tile(page, "polo02").focus()
        press(page, key, says)
    rename(other, "Ponies")
    press(page, "u", "Undone: Rejected")
    assert sql("SELECT action, confirmed FROM verdicts") == [("ponies", 1)]
    expect(heading(page)).to_have_text("Ponies")
    press(page, "u", "Undone: Confirmed")
    press(page, "u", "Undone: Learnt")
    assert examples() == [("ponies", "polo01"), ("ponies", "polo02")]


def test_a_saved_search_counts_as_its_heading_does_and_its_undo_leads_back(scanned, page):
    stacked = "SELECT picture_id FROM library WHERE path LIKE '%croquet%'"
    sql(f"UPDATE pictures SET stack = ({stacked} LIMIT 1) WHERE id IN ({stacked})")
    fail_on_a_flash_of(page, "do not work")
    page.goto("photos?text=a+game+of+croquet")
    button(page, "Save as action").click()
    expect(page.locator(".toast")).to_contain_text("Learnt")
    said = re.search(r"tagged (\d+ shots?)", page.locator(".toast").inner_text())[1]
    expect(heading(page)).to_have_text("A game of croquet")
    expect(total(page)).to_have_text(said)
    assert len(found("--action", "a_game_of_croquet")) > int(said.split()[0])
    press(page, "u", "Undone")
    expect(button(page, "Save as action")).to_be_visible()


@in_both_browsers
def test_verdicts_given_while_the_server_is_stopped_outlast_its_restart(browser, library, tmp_path):
    on_disk(library, *runners(18))
    with browser.new_context(viewport=PHONE) as context:
        page, warnings = context.new_page(), []
        page.on("dialog", lambda it: (warnings.append(it.type), it.accept()))
        with serving(tmp_path) as first:
            page.goto(f"{first.address}photos?action=running")
            for place in range(18):
                page.locator(".tile img").nth(place).scroll_into_view_if_needed()
                expect_loaded(page.locator(".tile img").nth(place))
        tile(page, "run00").focus()
        page.keyboard.type("x" * 18)
        expect(page.get_by_text("18 verdicts are not stored")).to_be_visible()
        press(page, "u", "Undone: Rejected “running” for run17")
        expect(trouble(page)).to_have_count(2)
        for notice in trouble(page).all():
            expect(notice).to_be_in_viewport(ratio=1)

        with serving(tmp_path, httpx.URL(first.address).port) as second:
            expect(trouble(page).first).to_contain_text("This address works no longer")
            page.goto(second.address)
            assert warnings or browser.browser_type.name == "firefox"  # Its driver hides them.
            expect(trouble(page)).to_contain_text("17 verdicts are not stored")
            button(page, "Store now").click()
            eventually(lambda: found("--action", "running") == ["run17.jpg"])
            expect(page.locator(".notice:not(.toast)")).to_have_count(0)
            page.reload()
            expect(heading(page)).to_have_text("Actions")
            expect(trouble(page)).to_have_count(0)


def test_an_unsaved_verdict_does_not_overrule_a_later_one(page, library):
    on_disk(library, *runners(2))
    page.goto("photos?action=running")
    select_all(page, 2)
    with unreachable(page):
        page.keyboard.press("x")
        expect(page.locator(".tile", has_text="Not stored")).to_have_count(2)
    page.keyboard.press("Escape")
    tile(page, "run00").focus()
    press(page, "c", "Confirmed")
    button(page, "Store now").click()
    expect_tiles(page, "run00.*confirmed", "run01.*rejected")


def test_after_random_steps_in_two_tabs_both_agree_with_the_catalog(polo, page):
    chance, tabs, taught = random.Random(30), [page, page.context.new_page()], examples()

    def name():
        return sql("SELECT name FROM taught_actions")[0][0]

    def click(control):
        chance.choice([control.click, control.dblclick])()

    def judge_one(tab):
        tile(tab, f"polo{chance.randrange(10):02}").evaluate_all("all => all[0]?.focus()")
        tab.keyboard.type(chance.choice(["x", "c", "xx", "cx"]))

    def judge_several(tab):
        eventually(lambda: agrees(tab), 60)  # or the last step may still take tiles away
        boxes = tab.locator(".tile input:not(:checked)")
        for place in chance.sample(range(3), 2):
            if count := boxes.count():  # Rejections may have left few.
                boxes.nth(place % count).click()
        if tab.locator(".tile input:checked").count():
            click(button(tab, chance.choice(["Confirm", "Reject"])))

    def undo(tab):
        # Not the notice's button: whether that has faded would change the seeded steps.
        if chance.random() < 0.5 and (arrow := tab.get_by_title("Take back:")).count():
            click(arrow)
        else:
            tab.keyboard.press("u")

    def take_out(tab):
        click(button(tab, "Examples"))
        click(tab.get_by_role("button", name="Take out").nth(chance.randrange(5)))
        tab.keyboard.press("Escape")

    def give_a_name(tab):
        rename(tab, f"Polo {chance.randrange(10**6)}")

    def settle(tab):
        expect(tab.locator(".notice.waiting")).to_have_count(0)
        for each in tabs:
            expect(heading(each)).to_have_text(name().replace("_", " ").capitalize())

    def agrees(tab):
        records = {Path(it["path"]).name: it for it in json_records("--action", name(), "--best")}
        confirmed = {
            file: any(it["source"] == "user" and it["action"] == name() for it in record["tags"])
            for file, record in records.items()
        }
        read = "all => all.map(it => it.ariaLabel)"
        labels = tab.locator(".tile:not(.left) a:not(.stack)").evaluate_all(read)
        rejected = tab.locator(".tile.rejected a:not(.stack)").evaluate_all(read)
        return (
            {it.split(",")[0]: it.endswith("confirmed") for it in labels} == confirmed
            and total(tab).inner_text().startswith(f"{len(records)} shot")
            and all(verdicts_on(it.split(",")[0])[-1][1] is False for it in rejected)
        )

    for tab in tabs:
        tab.goto("photos?action=my_polo")
        expect(heading(tab)).to_have_text("My polo")
    steps = [judge_one] * 10 + [judge_several] * 5 + [undo] * 9 + [take_out, give_a_name] * 2
    for step in chance.sample(steps, len(steps)):
        step(tab := chance.choice(tabs))
        settle(tab)
    assert sql("SELECT * FROM verdicts")
    for tab in tabs:
        eventually(lambda tab=tab: agrees(tab), 60)

    unfinished = list(tabs)
    while unfinished:
        (tab := chance.choice(unfinished)).keyboard.press("u")
        expect(tab.locator(".notice.waiting")).to_have_count(0)
        if tab.get_by_text("Nothing to undo").count():
            unfinished.remove(tab)
    assert sql("SELECT * FROM verdicts") == []
    assert [it[1] for it in examples()] == [it[1] for it in taught]
    for tab in tabs:
        eventually(lambda tab=tab: agrees(tab), 60)


# The selection and the place hold.


def test_the_selection_outlasts_a_stack_a_filter_and_a_reload(page, library):
    paint(library / "live.mov", 2)
    burst = frame("soft.jpg", 0, 0.3), frame("sharp.jpg", 1, 0.6)
    on_disk(library, *burst, photo("live.jpg", running=0.9), video("live.mov"), *runners(1))
    for path in library.iterdir():
        stamp = path.stat().st_size, path.stat().st_mtime_ns, os.fsencode(path)
        sql("UPDATE files SET size = ?, mtime_ns = ? WHERE path = ?", *stamp)
    page.goto("photos?sort=path")
    select(page, "live.jpg")
    page.get_by_role("link", name="Open the stack").click()
    select(page, "soft")
    page.get_by_label("Order").select_option("taken")
    button(page, "Back to the list").click()
    expect_tiles(page, "live.jpg", "run00", "sharp")
    pick(page, "Filter by action", "running")
    page.reload()
    expect(page.get_by_role("toolbar")).to_contain_text("2 selected1 not in this view")
    with page.expect_download() as download:
        button(page, "Download").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert archive.namelist() == ["live.jpg", "live.mov", "soft.jpg"]

    page.keyboard.press("x")
    expect(page.get_by_role("dialog")).to_contain_text("for 2 shots, 1 of them from other views?")
    button(page, "Leave out soft.jpg").click()
    page.get_by_role("dialog").get_by_role("button", name="Reject").click()
    expect(page.locator(".toast")).to_contain_text("Rejected “running” for live.jpg")
    assert verdicts_on("soft.jpg") == []


def test_more_like_this_ends_where_it_does_after_back_and_outlives_its_example(page, library):
    codes = (bytes([number] * 64) for number in range(LIKE_LIMIT + 30))
    on_disk(library, *(photo(f"{it[0]:03}.jpg", people=[{}], code=it) for it in codes))
    open_shot(page, "000", "photos?sort=path")
    button(page, "More like this").click()
    expect(heading(page)).to_have_text("More like this")
    with page.expect_response(re.compile("cursor=")) as last:
        page.locator(".tile").last.scroll_into_view_if_needed()
    assert last.value.json()["cursor"] is None
    expect(page.locator(".tile")).to_have_count(LIKE_LIMIT)
    page.locator(".tile").last.scroll_into_view_if_needed()
    page.get_by_role("link", name="Actions").click()
    page.go_back()
    expect(page.locator(".tile")).to_have_count(LIKE_LIMIT)

    sql("UPDATE files SET missing = 1 WHERE path = ?", os.fsencode(library / "000.jpg"))
    expect(page.get_by_text("The shot to compare with has gone")).to_be_visible()
    page.get_by_role("link", name="Show all photos").click()
    expect(total(page)).to_have_text(f"{LIKE_LIMIT + 29} shots")


# No dead ends.


def test_review_has_questions_on_an_action_that_tags_only_its_examples(polo, page):
    """As when the clearest photos teach it so narrowly that no other score is stored."""
    shown = "SELECT id FROM pictures JOIN taught_examples USING (identity)"
    for table in ("scores", "taught_scores"):
        sql(f"DELETE FROM {table} WHERE action = 'my_polo' AND picture_id NOT IN ({shown})")
    page.goto("review?action=my_polo")
    expect_question(page, re.compile("Not tagged so far · polo1"))
    expect(total(page)).to_have_text(re.compile("0 answered, [1-9][0-9]? to go"))
    press(page, "c", "Confirmed “my polo” for polo1")


def test_review_does_not_round_scores_on_either_side_to_the_same_figure(page, library):
    on_disk(library, photo("a.jpg", running=0.9921), photo("b.jpg", running=0.991))
    write_settings("[actions]\nrunning.threshold = 0.992")
    page.goto("review?action=running")
    expect(page.locator(".question p")).to_have_text("Tagged so far · a.jpg")
    button(page, "Skip").click()
    expect(page.locator(".question p")).to_have_text("Not tagged so far · b.jpg")


def test_messages_give_no_command_line_advice(page, library, tmp_path):
    on_disk(library, *runners(1))
    (tmp_path / "unscanned").mkdir()
    page.goto(f"photos?in={tmp_path / 'unscanned'}")
    expect(page.locator(".empty p")).to_have_text(re.compile(r"has no file in [^`]*\.$"))
    Image.new("RGB", (50, 50)).save(library / "run00.jpg")
    open_shot(page, "run00", "photos?action=running")
    expect(page.locator(".note")).to_have_text(re.compile(r"has changed since it was scanned\.$"))


@pytest.mark.parametrize("where", ["page", "gallery"])
def test_peoples_labels_do_not_cover_each_other(page, library, tmp_path, where):
    boxes = [Box(0.5 + it / 20, 0.3, 0.7 + it / 20, 0.9) for it in range(5)]
    on_disk(library, photo("team.jpg", people=[{"playing_guitar": 0.9}] * 5, boxes=boxes))
    if where == "page":
        open_shot(page, "team")
    else:
        assert tagger("export", "html", tmp_path / "team.html").exit_code == 0
        page = page.context.browser.new_page()
        page.goto((tmp_path / "team.html").as_uri())
        page.get_by_alt_text("team.jpg").click()

    def are_apart():
        drawn = page.locator(".frame, .frame span").evaluate_all("""all => all
          .map(it => it.getBoundingClientRect()).map(it => [it.x, it.y, it.right, it.bottom])""")
        picture, *labels = (Box(*it) for it in drawn)
        inside = all(it.overlap(picture) > 0.98 * it.area for it in labels)
        return (
            len(labels) == 5
            and inside
            and not any(a.overlap(b) for a, b in combinations(labels, 2))
        )

    eventually(are_apart, 30)
    page.set_viewport_size(PHONE)
    eventually(are_apart, 30)
    page.close()


def test_on_a_phone_the_circle_and_the_stacks_number_are_apart_and_fit_a_finger(
    browser, address, library
):
    on_disk(library, frame("soft.jpg", 0, 0.3), frame("sharp.jpg", 1, 0.6))
    sql("UPDATE files SET width = 300, height = 600")
    with browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as context:
        page = context.new_page()
        page.goto(f"{address}photos")
        circle, number = (page.locator(it).bounding_box() for it in (".tile input", ".stack"))
        assert min(it[side] for it in (circle, number) for side in ("width", "height")) >= 44
        assert number["y"] - circle["y"] - circle["height"] >= 24
        page.locator(".stack").tap()
        expect_tiles(page, "sharp", "soft")
