"""Times the browse page in Chromium on a small and a large catalog, side by side.

python benchmarks/page_speed.py

From navigation until every tile on a 1440 x 900 screen shows its picture, in a fresh browser
profile. Thumbnails are in the server's cache: making them costs the same at any size, and would
hide a difference.
"""

import argparse
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import httpx
from large_catalog import generate
from PIL import Image
from playwright.sync_api import sync_playwright
from skimage.data import astronaut

from tagger.media.opening import open_media

VIEWS = ("photos", "photos?action=walking", "photos?after=2020&people=2%2B", "")
SHOWN_AT = """() => {
  const tiles = [...document.querySelectorAll(".tile, .action-tile:not(.invitation)")];
  const inSight = tiles.filter((tile) => tile.getBoundingClientRect().top < innerHeight);
  const shown = (image) => image?.complete && image.naturalWidth;
  const whole = tiles.length && inSight.every((tile) => shown(tile.querySelector("img")));
  return whole && performance.now();
}"""


def serve(stack, folder, photos):
    folder.mkdir()
    generate(folder / "catalog.sqlite", photos)
    command = [sys.executable, "-m", "tagger", "--catalog", folder / "catalog.sqlite", "browse"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    environment = os.environ | {"TAGGER_CACHE": str(folder)}
    server = subprocess.Popen([*command, "--no-open", "--port=0"], env=environment, **options)
    stack.enter_context(server)
    stack.callback(server.terminate)
    address = server.stdout.readline().strip()

    def get(path):
        return httpx.get(f"{address}api/{path}", timeout=60, trust_env=False).json()

    shots = [get(f"tile?action={it}")["cover"] for it in get("home")["actions"]]
    shots += [it for view in VIEWS[:-1] for it in get(view.replace("photos", "shots"))["shots"]]
    give_pictures(folder, {shot["file"] for shot in shots})
    return address


def give_pictures(folder, ids):
    """A generated catalog has no files, so those on the first screens are made."""
    with closing(sqlite3.connect(folder / "catalog.sqlite")) as database, database:
        for number, id_ in enumerate(ids):
            path = folder / f"{id_}.jpg"
            Image.fromarray(astronaut()).rotate(number / 3).resize((500, 375)).save(path)
            identity = open_media(path).identity
            database.execute("UPDATE files SET path = ? WHERE id = ?", (bytes(path), id_))
            database.execute("UPDATE pictures SET identity = ? WHERE id = ?", (identity, id_))


def milliseconds(browser, address):
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.goto(address, wait_until="commit")
        shown_at = page.wait_for_function(SHOWN_AT).json_value()
        page.wait_for_load_state("networkidle")
        return shown_at


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=1000)
    parser.add_argument("--large", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=5, help="the median counts")
    arguments = parser.parse_args()
    sizes = arguments.small, arguments.large
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        addresses = [serve(stack, folder / str(size), size) for size in sizes]
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=shutil.which("chromium"))
        print(f"{'photos':32}{sizes[0]:>10,}{sizes[1]:>10,}  ratio")
        for view in VIEWS:
            rounds = range(1 + arguments.repeats)
            times = [[milliseconds(browser, it + view) for it in addresses] for _ in rounds]
            small, large = map(median, zip(*times[1:], strict=True))
            print(f"/{view:31}{small:7.0f} ms{large:7.0f} ms{large / small:7.2f}", flush=True)


if __name__ == "__main__":
    main()
