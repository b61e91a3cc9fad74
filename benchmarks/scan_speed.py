"""Times `tagger scan` beside rclip, a stock script and decoding alone, as whole processes.

    TAGGER_TEST_DATA=DATA python benchmarks/scan_speed.py WORK

The first run makes in the folder WORK the library and an environment for each rival, which needs
`uv` and about 8 GB.
"""

import argparse
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image
from watching import TAGGER, everyday_photos

RIVALS = Path(__file__).with_name("rivals")
ENVIRONMENTS = {
    "rclip": ("3.12", "rclip>=4,<5"),
    "stock": ("3.11", "torch", "torchvision", "timm", "transformers", "onnx"),
}
PIXELS, BYTES = 12e6, 3e6


def make_photo(source, path):
    """Enlarged, with the grain that makes it as large and as slow to decode as a camera's."""
    picture = Image.open(source).convert("RGB")
    scale = (PIXELS / picture.width / picture.height) ** 0.5
    pixels = np.array(picture.resize([round(side * scale) for side in picture.size]), np.int16)
    grain = np.random.default_rng(int(path.stem)).standard_normal((*pixels.shape[:2], 1), "f4")
    strength = 4.6
    for _ in range(3):
        grainy = (pixels + np.rint(grain * strength).astype(np.int16)).clip(0, 255)
        Image.fromarray(grainy.astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=90)
        if abs(file.tell() / BYTES - 1) < 0.1:
            break
        strength *= BYTES / file.tell()
    path.write_bytes(file.getvalue())


def make_library(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:05}.jpg" for number in range(count)]
    if not all(path.exists() for path in paths):
        with ProcessPoolExecutor() as pool:
            list(pool.map(make_photo, everyday_photos(count), paths))
    return paths


def python_of(rival, work):
    folder, (version, *packages) = work / rival, ENVIRONMENTS[rival]
    if not folder.exists():
        subprocess.run(["uv", "venv", "--python", version, folder], check=True)
        subprocess.run(["uv", "pip", "install", "--python", folder, *packages], check=True)
    return folder / "bin" / "python"


def timed(*command, **variables):
    """Seconds from a fresh catalog or index, and what was printed."""
    with tempfile.TemporaryDirectory() as home:
        fresh = {"TAGGER_CATALOG": f"{home}/catalog.sqlite", "TAGGER_SETTINGS": f"{home}/none"}
        quiet = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        environment = os.environ | fresh | quiet | variables
        started = time.perf_counter()
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - started
    if done.returncode or "unreadable" in done.stderr:
        sys.exit(done.stderr)
    return seconds, done.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--photos", type=int, default=300)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--stock-photos", type=int, default=30, help="its time is scaled from these"
    )
    parser.add_argument("--rclip-data", type=Path, help="a data folder with rclip's real weights")
    options = parser.parse_args()
    work = options.work.resolve()
    library = work / f"library-{options.photos}"
    photos = make_library(library, options.photos)
    rclip, stock = python_of("rclip", work), python_of("stock", work)
    rclip_home = work / "rclip-data"
    if options.rclip_data:
        weights = [it for it in options.rclip_data.resolve().iterdir() if "sqlite" not in it.name]
    else:
        if not list(rclip_home.glob("*/visual.onnx")):
            timed(stock, RIVALS / "rclip_weights.py", rclip_home)
        weights = list(rclip_home.iterdir())

    def index():
        with tempfile.TemporaryDirectory() as home:
            for each in weights:
                Path(home, each.name).symlink_to(each)
            return timed(rclip, RIVALS / "rclip_index.py", library, RCLIP_DATADIR=home)[0]

    def scan(setting=""):
        """Not an option, since parsing one takes a little longer."""
        (settings := work / "settings.toml").write_text(setting)
        return timed(*TAGGER, "scan", library, TAGGER_SETTINGS=settings)[0]

    contenders = {
        "tagger scan": scan,
        "with one worker": lambda: scan("workers = 1"),
        "rclip" if options.rclip_data else "rclip, random weights": index,
        "decoding alone": lambda: timed(sys.executable, RIVALS / "decode.py", library)[0],
    }
    timed(*TAGGER, "scan", photos[0])  # Prepares the networks.
    rounds = [[run() for run in contenders.values()] for _ in range(options.runs)]
    seconds = dict(zip(contenders, zip(*rounds, strict=True), strict=True))
    if options.stock_photos:
        whole, printed = timed(stock, RIVALS / "stock.py", *photos[: options.stock_photos])
        seconds["stock script"] = [
            whole + float(printed) * (len(photos) / options.stock_photos - 1)
        ]

    megabytes = statistics.mean(path.stat().st_size for path in photos) / 1e6
    print(f"{len(photos)} JPEGs of 12 MP and {megabytes:.1f} MB, median of {options.runs} runs\n")
    print("| | photos/s (range) | tagger is |\n| --- | --- | --- |")
    ours = statistics.median(seconds["tagger scan"])
    for name, times in seconds.items():
        low, middle, high = (len(photos) / pick(times) for pick in (max, statistics.median, min))
        ratio = statistics.median(times) / ours
        print(f"| {name} | {middle:.2f} ({low:.1f} to {high:.1f}) | {ratio:.2f}x |")


if __name__ == "__main__":
    main()
