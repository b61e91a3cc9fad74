"""The page over a library of more than 300 shots, which a real watcher keeps."""

import re
import shutil
import subprocess
import zipfile
from datetime import datetime, timedelta
from urllib.parse import urlencode

import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.filming import film
from tagger.catalog.database import open_catalog
from tagger.catalog.storage.packing import pack_code
from tests.support.catalogs import photo, video
from tests.support.cli import COMMAND, found, json_records, tagger
from tests.support.library import eventually, sql
from tests.support.pages import (
    PHONE,
    button,
    expect_loaded,
    expect_picture,
    expect_question,
    expect_tiles,
    in_both_browsers,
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
from tests.support.videos import paint, painted
from tests.support.watched import WatchedLibrary

WALKS = 320


def walk(number):
    """They come in the order of their numbers, by date and by score."""
    taken = datetime(2020, 12, 31) - timedelta(days=number)
    return photo(f"walk{number:03}.jpg", walking=0.99 - number / 1000, taken=taken)


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    home = tmp_path_factory.mktemp("watched")
    with pytest.MonkeyPatch.context() as patch:
        use(home, patch)
        open_catalog().close()
        library = WatchedLibrary(home)
        try:
            library.add(library.root / "2020", *map(walk, range(WALKS)))
            yield library
        finally:
            library.stop()


def use(home, patch):
    patch.setenv("TAGGER_CATALOG", str(home / "catalog.sqlite"))
    patch.setenv("TAGGER_SETTINGS", str(home / "settings.toml"))


@pytest.fixture
def folder(watched, private_settings, monkeypatch):
    """The test's own part of the library."""
    use(watched.root.parent, monkeypatch)
    yield watched.root / "Phone"
    watched.remove(watched.root / "Phone")


@pytest.fixture
def address(folder, tmp_path):
    with serving(tmp_path / "thumbnails") as served:
        yield served.address


@pytest.fixture
def add(watched, folder):
    return lambda *entries: watched.add(folder, *entries)


def expect_pressed(control, pressed=True):
    expect(control).to_have_attribute("aria-pressed", str(pressed).lower())


# A verdict is the one that was meant, and is stored or visibly not.


@in_both_browsers
def test_a_second_press_in_the_same_place_withdraws_the_verdict(page, add):
    add(photo("two.jpg", people=[{"running": 0.9, "waving": 0.8}], taken="2024-01-01"))
    open_shot(page, "two")
    reject = button(page, "Reject running")
    box = reject.bounding_box()
    for pressed in (True, False):
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        expect_pressed(reject, pressed)
    assert verdicts_on("two.jpg") == []

    press(page, "x", "Rejected “running”")
    expect_pressed(reject)
    press(page, "x", "Withdrew the verdict on “running”")
    press(page, "c", "Confirmed “running”")
    page.keyboard.type("xx")
    expect(page.locator(".toast")).to_contain_text("Withdrew")
    assert verdicts_on("two.jpg") == []


@in_both_browsers
def test_a_double_click_in_review_answers_one_question(page, add):
    add(photo("first.jpg", running=0.51), photo("second.jpg", running=0.6))
    page.goto("review?action=running")
    expect_question(page, "first.jpg")
    # The worst case: the second click comes just after the next question is drawn.
    page.evaluate("""() => new MutationObserver((_, observer) => {
      if (!document.querySelector(".question")?.textContent.includes("second.jpg")) return;
      observer.disconnect();
      document.querySelector(".question .no").click();
      document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "x", bubbles: true }));
    }).observe(document.body, { childList: true, subtree: true })""")
    button(page, "Reject").click()
    expect_question(page, "second.jpg")
    press(page, "u", "Undone: Rejected “running” for first.jpg")
    assert verdicts_on("first.jpg") + verdicts_on("second.jpg") == []


@pytest.mark.parametrize("verdict", ["Confirm", "Reject"])
def test_withdrawing_the_photos_verdict_keeps_a_persons_rejection(page, add, verdict):
    add(photo("pair.jpg", people=[{"running": 0.9}, {"running": 0.8}], taken="2024-01-01"))
    open_shot(page, "pair")
    for name, pressed in (
        ("Reject running for person 2", True),
        (f"{verdict} running", True),
        (f"{verdict} running", False),
    ):
        button(page, name).click()
        expect_pressed(button(page, name), pressed)
    expect_pressed(button(page, "Reject running for person 2"))
    assert verdicts_on("pair.jpg") == [("running", False, True)]


def test_withdrawing_the_photos_rejection_brings_back_a_persons_confirmation(page, add):
    add(photo("pair.jpg", people=[{"running": 0.9}, {"running": 0.8}], taken="2024-01-01"))
    open_shot(page, "pair")
    for name, pressed in (
        ("Confirm running for person 2", True),
        ("Reject running", True),
        ("Reject running", False),
    ):
        button(page, name).click()
        expect_pressed(button(page, name), pressed)
    assert verdicts_on("pair.jpg") == [("running", True, True)]


def test_keys_judge_a_tag_that_passes_a_filter_of_several_actions(page, add):
    add(photo("busy.jpg", phoning=0.99, running=0.8))
    open_shot(page, "busy", "photos?action=running,skiing")
    press(page, "x", "Rejected “running”")
    assert verdicts_on("busy.jpg") == [("running", False, False)]


@in_both_browsers
def test_a_verdict_never_lands_on_a_picture_that_took_the_open_ones_place(
    page, add, watched, folder
):
    add(photo("old.jpg", running=0.9))
    (other,) = watched.stage(photo("other.jpg", running=0.6))
    open_shot(page, "old", "photos?action=running")
    expect_picture(page)
    (folder / "old.jpg").write_bytes(other.read_bytes())
    other.unlink()
    eventually(lambda: [it["scores"]["running"] for it in json_records("--in", folder)] == [0.6])
    page.keyboard.press("c")
    expect(trouble(page).last).to_contain_text("Could not confirm “running” for old.jpg")
    expect(page.get_by_role("complementary")).to_contain_text("no longer in the library")
    assert verdicts_on("old.jpg") == []


@in_both_browsers
def test_a_queued_file_that_moves_is_shown_and_judged(page, add, watched, folder):
    add(photo("first.jpg", running=0.51), photo("second.jpg", running=0.6))
    page.goto("review?action=running")
    expect_question(page, "first.jpg")
    old = [folder / "first.jpg", folder / "second.jpg"]
    watched.wait_for(*(it.rename(folder / f"moved {it.name}") for it in old), gone=old)
    press(page, "x", "Rejected")
    expect_question(page, "second.jpg")
    press(page, "x", "Rejected")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert found("--action", "running") == []


class TestWithAServerProcess:
    @pytest.fixture
    def server(self, folder, tmp_path):
        command = [*COMMAND, "browse", "--no-open", "--port", "0"]
        with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            yield process
            if process.poll() is None:
                process.kill()

    @pytest.fixture
    def address(self, server):
        return server.stdout.readline().strip()

    @in_both_browsers
    def test_verdicts_wait_in_sight_while_it_is_suspended_and_fail_in_sight_once_it_stops(
        self, page, add, server
    ):
        add(*(photo(f"run{it}.jpg", running=0.9 - it / 100) for it in range(5)))
        page.goto("photos?action=running")
        expect(total(page)).to_have_text("5 shots")
        for image in page.locator(".tile img").all():
            expect_loaded(image)
        page.keyboard.press("ArrowRight")
        server.suspend()
        page.keyboard.type("xxxx")
        expect(trouble(page).last).to_contain_text("not answering")
        expect(page.locator(".waiting")).to_contain_text(re.compile("run0.*run1.*run2.*run3"))
        expect(page.locator(".tile.rejected")).to_have_count(0)

        server.resume()
        expect(page.locator(".tile.rejected")).to_have_count(4)
        expect(trouble(page)).to_have_count(0)
        assert found("--action", "running") == ["run4.jpg"]

        server.terminate()
        server.wait(60)
        page.keyboard.press("x")
        expect(trouble(page).last).to_contain_text("Could not reject “running” for run4.jpg")
        expect(page.locator(".tile.rejected")).to_have_count(4)


def test_review_works_again_when_the_server_can_be_reached_again(page, add):
    add(photo("first.jpg", running=0.51), photo("second.jpg", running=0.6))
    page.goto("review?action=running")
    expect_question(page, "first.jpg")
    with unreachable(page):
        page.keyboard.press("x")
        expect(trouble(page)).to_have_count(2)
        expect_question(page, "first.jpg")
    expect(trouble(page)).to_have_count(1)
    button(page, "Store now").click()
    expect_question(page, "second.jpg")
    press(page, "x", "Rejected")
    assert found("--action", "running") == []


def test_a_bulk_verdict_keeps_the_selection_if_it_fails_and_names_a_missing_file(
    page, add, watched, folder
):
    add(*(photo(f"run{it:02}.jpg", running=0.9) for it in range(30)))
    page.goto("photos?action=running")
    select_all(page, 30)
    with unreachable(page):
        page.keyboard.press("x")
        expect(trouble(page).last).to_contain_text("Could not reject “running” for 30 shots")
    button(page, "Discard").click()
    expect(page.get_by_role("toolbar")).to_contain_text("30 selected")

    (folder / "run07.jpg").unlink()
    watched.wait_for(gone=[folder / "run07.jpg"])
    press(page, "x", "Rejected “running” for 29 shots")
    expect(trouble(page).last).to_have_text(re.compile("run07.jpg: deleted or replaced"))
    assert found("--action", "running") == []


def test_a_verdict_undone_in_one_tab_does_not_come_back_from_another(page, add):
    add(photo("run.jpg", running=0.9, taken="2024-01-01"))
    other = page.context.new_page()
    for tab in (page, other):
        open_shot(tab, "run")
    press(page, "x", "Rejected")
    expect_pressed(button(other, "Reject running"))
    press(other, "c", "Confirmed")
    press(page, "u", "Undone: Rejected “running” for run.jpg")
    assert verdicts_on("run.jpg") == [("running", True, False)]
    press(other, "u", "Undone: Confirmed “running” for run.jpg")
    assert verdicts_on("run.jpg") == []


def test_an_overruled_verdict_loses_its_mark(page, add):
    add(photo("gig.jpg", playing_guitar=0.9, taken="2024-01-01"))
    open_shot(page, "gig")
    guitar, instrument = button(page, "Confirm playing guitar"), "Reject playing instrument"
    guitar.click()
    expect_pressed(guitar)
    button(page, instrument).click()
    expect_pressed(guitar, False)
    guitar.click()
    expect_pressed(guitar)
    expect_pressed(button(page, instrument), False)


# It shows what is true now.


@in_both_browsers
def test_new_photos_appear_moved_ones_open_and_deleted_ones_go(page, add, watched, folder):
    page.goto("photos")
    expect(total(page)).to_have_text(f"{WALKS} shots")
    add(photo("new.jpg", running=0.9, taken="2024-01-01"))
    expect(page.locator(".tile a").first).to_have_accessible_name(re.compile("^new.jpg"))
    expect(total(page)).to_have_text(f"{WALKS + 1} shots")

    (folder / "new.jpg").rename(folder / "moved.jpg")
    tile(page, "moved").click()
    expect_loaded(page.locator(".frame img"))
    (folder / "moved.jpg").rename(folder / "again.jpg")
    expect(page.locator(".viewer h2")).to_have_text("again.jpg")
    page.keyboard.press("Escape")
    (folder / "again.jpg").unlink()
    expect(tile(page, "again")).to_have_count(0)
    expect(total(page)).to_have_text(f"{WALKS} shots")


def test_counts_follow_an_undo_from_another_view_and_a_command(page, add, folder):
    add(photo("a.jpg", running=0.9), photo("b.jpg", running=0.8))
    page.goto("photos?action=running")
    tile(page, "a.jpg").focus()
    press(page, "x", "Rejected")
    page.get_by_role("link", name="Actions").click()
    expect(page.get_by_role("link", name="Running 1 shot")).to_be_visible()
    press(page, "u", "Undone")
    page.get_by_role("link", name="Running 2 shots").click()
    expect_tiles(page, "a.jpg", "b.jpg")
    tagger("reject", "running", folder / "b.jpg")
    expect_tiles(page, "a.jpg")


def test_an_unplugged_drive_is_named_and_a_copy_elsewhere_is_shown(page, add, watched, folder):
    drive = watched.root.with_name("Drive")
    drive.mkdir()
    for path in watched.stage(photo("both.jpg", running=0.9), photo("only.jpg", running=0.8)):
        path.rename(drive / path.name)
    folder.mkdir()
    watched.wait_for(shutil.copy(drive / "both.jpg", folder / "both.jpg"))
    try:
        assert tagger("scan", drive, "--workers", 1).exit_code == 0
        away = drive.rename(drive.with_name("away"))
        page.goto("photos?action=running")
        expect(page.locator(".offline")).to_contain_text(f"{drive} is offline: the folder is not")
        expect(page.locator(".unavailable")).to_have_text("only.jpg")
        expect_loaded(tile(page, "both").locator("img"))

        away.rename(drive)
        expect(page.locator(".offline")).to_be_empty()
        expect_loaded(tile(page, "only").locator("img"))
    finally:
        tagger("forget", drive)


def test_an_implied_tag_shows_the_score_behind_it_and_an_added_one_no_score(page, add):
    add(photo("chef.jpg", cutting_vegetables=0.93, cooking=0.02, taken="2024-01-01"))
    open_shot(page, "chef")
    rows = page.get_by_role("complementary").get_by_role("list").first
    expect(rows).to_contain_text("Cooking93%")
    pick(page, "Add an action", "wav")
    expect(rows).to_contain_text("WavingConfirmed")


# It keeps your place.


def scroll_to(page, number):
    """By the wheel, as the tiles load."""
    wanted = tile(page, f"walk{number:03}")
    page.mouse.move(500, 400)
    expect(page.locator(".tile").first).to_be_visible()

    tops = []

    def has_arrived():
        tops.append(top := wanted.count() and wanted.bounding_box()["y"])
        if not 100 < top < 450:
            page.mouse.wheel(0, round(top) - 300 if top else 2000)
            return False
        return tops[-3:] == [top] * 3

    eventually(has_arrived)
    return wanted


@in_both_browsers
def test_closing_after_60_steps_shows_the_last_photo_in_the_grid(page):
    open_shot(page, "walk050")
    for _ in range(60):
        page.keyboard.press("ArrowRight")
        expect(button(page, "Next")).to_be_enabled()
    expect(page.locator(".viewer h2")).to_have_text("walk110.jpg")
    page.keyboard.press("Escape")
    expect(tile(page, "walk110")).to_be_focused()
    expect(tile(page, "walk110")).to_be_in_viewport()


@in_both_browsers
def test_far_down_the_next_photo_is_still_next_after_a_reload_or_back(page):
    page.goto("photos")
    scroll_to(page, 200).click()
    title = page.locator(".viewer h2")
    expect(title).to_have_text("walk200.jpg")
    page.reload()
    expect(title).to_have_text("walk200.jpg")
    page.keyboard.press("ArrowRight")
    expect(title).to_have_text("walk201.jpg")

    page.get_by_role("complementary").get_by_role("link", name="Walking").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Walking")
    page.go_back()
    expect(title).to_have_text("walk201.jpg")
    page.keyboard.press("ArrowRight")
    expect(title).to_have_text("walk202.jpg")

    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator(".viewer h2")).to_have_text("walk202.jpg")
    other.keyboard.press("ArrowLeft")
    expect(other.locator(".viewer h2")).to_have_text("walk201.jpg")


@in_both_browsers
def test_the_scroll_position_outlasts_back_a_reload_arrivals_and_an_arrow_key(page, add):
    page.goto("photos")
    tile(page, "walk000").focus()
    wanted = scroll_to(page, 150)
    page.get_by_role("link", name="Actions").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Actions")
    page.go_back()
    expect(wanted).to_be_in_viewport()
    top = wanted.bounding_box()["y"]
    page.reload()
    expect(wanted).to_be_in_viewport()
    add(*(photo(f"new{it}.jpg", taken="2024-01-01") for it in range(40)))
    expect(total(page)).to_have_text(f"{WALKS + 40} shots")
    expect(tile(page, "new")).to_have_count(40)
    assert wanted.bounding_box()["y"] == pytest.approx(top, abs=2)

    page.keyboard.press("ArrowRight")
    scroll_to(page, 250)
    page.keyboard.press("ArrowRight")
    expect(page.locator(".tile a:focus")).to_be_in_viewport()
    expect(tile(page, "walk250")).to_be_in_viewport()


def test_turning_the_phone_keeps_the_place(page):
    page.set_viewport_size(PHONE)
    page.goto("photos")
    tile(page, "walk070").evaluate("it => scrollBy(0, it.getBoundingClientRect().top - 70)")
    eventually(lambda: page.evaluate("Object.values(sessionStorage).join()").count('"top"'))
    top = tile(page, "walk070").bounding_box()["y"]
    page.set_viewport_size({"width": PHONE["height"], "height": PHONE["width"]})
    expect(tile(page, "walk070")).to_be_in_viewport()
    page.set_viewport_size(PHONE)
    eventually(lambda: abs(tile(page, "walk070").bounding_box()["y"] - top) < 2, 30)


def test_files_that_are_being_moved_stay_on_show_and_can_be_judged(page, add, watched, folder):
    start = datetime(2024, 12, 31)
    add(*(photo(f"run{it:02}.jpg", running=0.9, taken=start - timedelta(it)) for it in range(100)))
    page.goto("photos?action=running&sort=taken")
    wanted = tile(page, "run70")
    wanted.focus()
    expect_picture(page)
    expect(page.locator(".tile")).to_have_count(100)
    top = wanted.bounding_box()["y"]
    page.evaluate("""() => new MutationObserver(() => {
      if (document.querySelectorAll(".tile:not(.left)").length < 100) throw new Error("Tiles went");
    }).observe(document.body, { childList: true, subtree: true })""")
    (folder / "Sorted").mkdir()
    moved = [it.rename(folder / "Sorted" / it.name) for it in sorted(folder.glob("*.jpg"))]
    watched.wait_for(gone=[folder / "run70.jpg"])
    page.keyboard.press("c")
    watched.wait_for(*moved)
    expect(wanted).to_have_accessible_name(re.compile("confirmed"))
    expect(total(page)).to_have_text("100 shots")
    assert wanted.bounding_box()["y"] == pytest.approx(top, abs=2)
    page.close()  # before the files are cleared away


def test_a_confirmed_shot_stays_where_it_is(page, add):
    add(photo("a.jpg", running=0.9), photo("b.jpg", running=0.8), photo("c.jpg", running=0.7))
    page.goto("photos?action=running")
    for stem in ("c.jpg", "b.jpg"):
        tile(page, stem).focus()
        expect_picture(page)
    page.keyboard.type("cx")
    expect(total(page)).to_have_text("2 shots")
    expect_tiles(page, "a.jpg", "b.jpg.*confirmed", "c.jpg.*rejected")


def test_changing_the_order_keeps_the_selection(page):
    page.goto("photos")
    page.get_by_label("Select walk003").check()
    page.get_by_label("Order").select_option("path")
    expect(page).to_have_url(re.compile("sort=path"))
    expect(page.get_by_label("Select walk003")).to_be_checked()
    expect(page.get_by_role("toolbar")).to_contain_text("1 selected")


# Videos


def scenes(watched, name, **how):
    """Each segment starts in the scene before its action: riding is red, and running blue."""
    paint(watched.staging / name, 12, (2, 4), blue=[(8, 10)], **how)
    return video(name, ("riding_horse", 1, 5, 0.9), ("running", 7, 11, 0.8), duration=12)


def expect_colour(page, picture, channel):
    def is_shown():
        # Not by a screenshot, for which the driver adds a style that the page's policy forbids.
        red, _, blue, _ = picture.evaluate("""it => {
            const canvas = new OffscreenCanvas(30, 30).getContext("2d");
            canvas.drawImage(it, 0, 0, 30, 30);
            return [...canvas.getImageData(15, 10, 1, 1).data];
        }""")
        return (red > 200, blue > 200) == (channel == "red", channel == "blue")

    eventually(is_shown, 60)


@in_both_browsers
def test_a_video_opens_at_its_actions_frame_and_a_segment_seeks_to_its_best(page, add, watched):
    add(scenes(watched, "clip.webm", codec="libvpx-vp9"))
    open_shot(page, "clip", "photos?action=running")
    player = page.locator("video")
    expect_colour(page, player, "blue")
    page.get_by_role("button", name="riding horse, 0:01 to 0:05").click()
    expect_colour(page, player, "red")
    assert player.evaluate("it => it.currentTime") == pytest.approx(3, abs=0.01)

    for paused in (False, True):
        page.keyboard.press("Space")
        expect(player).to_have_js_property("paused", paused)
    page.set_viewport_size(PHONE)
    for name in ("Previous", "Next"):
        box = button(page, name).bounding_box()
        assert box["y"] + box["height"] <= player.bounding_box()["y"]


def test_a_video_whose_timestamps_start_late_seeks_from_its_first_frame(page, add, watched):
    frames = [(time + 10, image) for time, image in painted(16, (7, 9))]
    film(watched.staging / "late.webm", frames, codec="libvpx-vp9")
    add(video("late.webm", ("riding_horse", 6, 10, 0.9), duration=16))
    open_shot(page, "late", "photos?action=riding_horse")
    expect_colour(page, page.locator("video"), "red")


def test_a_video_that_cannot_be_played_gives_a_still_for_each_click(page, add, watched):
    add(scenes(watched, "clip.avi", codec="mpeg4"))
    open_shot(page, "clip", "photos?action=running")
    expect(page.get_by_text("cannot play")).to_be_visible()
    still = page.locator(".frame img")
    expect_colour(page, still, "blue")
    segment = page.get_by_role("button", name="riding horse, 0:01 to 0:05")
    for colour in ("red", "neither"):
        segment.click(position={"x": 10, "y": 10})
        expect_colour(page, still, colour)


# No dead ends.


def test_the_folder_filter_is_picked_from_the_librarys_folders(page, add):
    add(photo("a.jpg"))
    page.goto("photos")
    button(page, "Filters").click()
    button(page, "In folder").click()
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_count(4)
    page.keyboard.type("Phone")
    page.keyboard.press("Enter")
    button(page, "Apply").click()
    expect_tiles(page, "a.jpg")
    expect(page.locator(".chip")).to_have_text("In folder: Phone")


def test_review_shows_its_progress_and_offers_what_was_skipped(page, add):
    add(*(photo(f"{it}.jpg", running=0.51 + it / 100) for it in range(3)))
    page.goto("review?action=running")
    expect(total(page)).to_have_text("0 answered, 3 to go")
    expect_question(page, "0.jpg")
    press(page, "c", "Confirmed")
    for name in ("1.jpg", "2.jpg"):
        expect_question(page, name)
        page.keyboard.press("ArrowRight")
    expect(total(page)).to_have_text("1 answered, 2 skipped, 0 to go")
    expect(page.get_by_text("You skipped 2 questions")).to_be_visible()
    button(page, "Ask them again").click()
    expect_question(page, "1.jpg")


@in_both_browsers
def test_on_a_phone_the_total_and_every_control_are_on_the_screen(page):
    page.set_viewport_size(PHONE)
    page.goto("photos?action=walking&after=2019&people=1&kind=photo")
    expect(total(page)).to_have_text(f"{WALKS} shots")
    for control in (button(page, "Filters"), button(page, "Search"), page.get_by_label("Order")):
        expect(control).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@in_both_browsers
def test_typing_on_the_action_list_finds_what_starts_so(page):
    page.goto("photos")
    button(page, "Filter by action").focus()
    page.keyboard.type("rid")
    expect(page.get_by_role("listbox").get_by_role("option").first).to_contain_text("Riding")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("action=riding_"))


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ("after=soon", "^“After” must be a date"),
        ("within=3", "^“Within km” needs “Near”"),
        ("action=qqq", r"^There is no action 'qqq'\.[^`]*$"),
    ],
)
def test_errors_name_the_pages_fields(page, filters, message):
    page.goto(f"photos?{filters}")
    expect(page.get_by_role("alert").first).to_have_text(re.compile(message))


def test_an_open_photo_shows_its_keywords_and_rating(page, add, folder):
    folder.mkdir()
    (folder / "emma.jpg.xmp").write_text(
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:subject><rdf:Bag>'
        "<rdf:li>Birthday</rdf:li></rdf:Bag></dc:subject></rdf:Description></rdf:RDF>"
    )
    add(photo("emma.jpg", rating=4, taken="2024-01-01"))
    open_shot(page, "emma")
    expect(page.locator(".facts")).to_contain_text("Rating★★★★☆")
    page.get_by_role("link", name="Birthday").click()
    expect_tiles(page, "emma")


def test_more_like_this_compares_the_actor_shows_whom_and_is_offered_only_if_it_works(page, add):
    crowd = photo("crowd.jpg", people=[{}, {"running": 0.9}, {"waving": 0.9}], taken="2024-01-01")
    add(crowd, photo("runner.jpg", running=0.8), photo("idler.jpg", people=[{}]))
    one, other = pack_code(bytes([100, 0] * 32)), pack_code(bytes([0, 100] * 32))
    for name, person, code in (
        ("crowd", 0, one), ("crowd", 1, other), ("runner", 0, other), ("idler", 0, one),
    ):  # fmt: skip
        owner = "SELECT picture_id, ?, ? FROM library WHERE path LIKE ?"
        sql(f"INSERT INTO like_codes {owner}", person, code, f"%{name}.jpg")
    open_shot(page, "crowd", "photos?action=running")
    expect(page.get_by_role("link", name="More like person")).to_have_count(2)
    button(page, "More like this").click()
    expect_loaded(page.get_by_alt_text("Person 2 in crowd.jpg"))
    expect_tiles(page, "runner", "idler")

    open_shot(page, "crowd", "photos?action=waving")
    expect(button(page, "More like this")).to_be_disabled()


def test_a_selection_is_downloaded_as_a_zip_of_exact_copies(page, watched):
    page.goto("photos")
    for name in ("walk001", "walk004"):
        page.get_by_label(f"Select {name}").check()
    with page.expect_download() as download:
        button(page, "Download").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert archive.namelist() == ["walk001.jpg", "walk004.jpg"]
        assert archive.read("walk004.jpg") == (watched.root / "2020/walk004.jpg").read_bytes()


def test_an_action_is_checked_undone_reviewed_sharpened_and_removed(page, watched, folder, data):
    """The only photos here that the networks analyse."""
    folder.mkdir()
    for sport, count in {"sumo_wrestling": 8, "skydiving": 2, "croquet": 2}.items():
        for path in sorted((data / "extra/none").glob(f"{sport}*"))[:count]:
            shutil.copy(path, folder)
    watched.wait_for(*folder.iterdir())
    of_other_tests = sql(verdicts := "SELECT action, confirmed FROM verdicts")

    def teach(name):
        page.get_by_role("textbox", name="Name").fill(name)
        page.keyboard.press("Enter")

    def select_examples():
        for place in range(6):
            page.get_by_label("Select sumo").nth(place).check()

    page.goto(f"photos?{urlencode({'in': folder, 'sort': 'path', 'people': '1+'})}")
    select_examples()
    examples = [it.get_attribute("aria-label")[7:] for it in page.locator("input:checked").all()]
    pick(page, "Action to confirm or reject", "waving")
    press(page, "c", "Confirmed “waving” for 6 shots")
    select_examples()
    page.keyboard.press("t")
    teach("Running")
    expect(page.get_by_role("alert").first).to_contain_text("“running” is built in")
    pick(page, "A kind of", "riding horse")
    teach("Sumo")
    expect(page.get_by_role("alert").first).to_contain_text("6 of these 6 lack")
    pick(page, "A kind of", "none")
    teach("Sumo")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sumo")

    press(page, "Control+z", "Undone: Learnt “sumo”")
    assert tagger("query", "--action", "sumo").exit_code == 2
    assert sorted(sql(verdicts)) == sorted(of_other_tests + [("waving", 1)] * 6)
    assert set(examples) <= set(found("--action", "waving"))

    expect(page.get_by_role("heading", level=1)).to_have_text("Photos")
    select_examples()
    page.keyboard.press("t")
    teach("Sumo")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sumo")
    tagged = found("--action", "sumo")
    assert len(tagged) > 6
    assert all(name.startswith("sumo") for name in tagged)
    expect(page.locator(".tile")).to_have_count(len(tagged))
    asked = [it["name"] for it in page.request.get("api/review?action=sumo").json()["shots"]]
    assert set(tagged) - set(examples) <= set(asked)
    assert not set(examples) & set(asked)

    tile(page, min(set(tagged) - set(examples))).focus()
    learnt = sql("SELECT * FROM taught_actions")
    press(page, "x", "Rejected “sumo”")
    eventually(lambda: sql("SELECT * FROM taught_actions") != learnt)
    sharpened = len(found("--action", "sumo"))
    expect(total(page)).to_have_text(f"{sharpened} shots")
    expect(page.locator(".tile:not(.rejected)")).to_have_count(sharpened)

    tile(page, examples[0]).click()
    button(page, "More like this").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("More like this")
    expect(page.locator(".tile a").first).to_have_accessible_name(re.compile("^sumo"))
    page.go_back()
    expect(page.locator(".viewer h2")).to_have_text(examples[0])
    page.keyboard.press("Escape")
    sumo = page.url.partition("#")[0]

    page.goto("photos?text=a+game+of+croquet")
    button(page, "Save as action").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("A game of croquet")
    button(page, "Rename…").click()
    teach("Lawn game")
    expect(page.get_by_role("heading", level=1)).to_have_text("Lawn game")
    assert {name.partition("_")[0] for name in found("--action", "lawn_game")} == {"croquet"}
    tagger("teach", "lawn_game", "--undo")

    page.goto(sumo)
    button(page, "Remove…").click()
    button(page, "Remove").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Actions")
    assert tagger("query", "--action", "sumo").exit_code == 2
