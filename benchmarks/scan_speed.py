"""Times `tagger scan` beside its rivals, as whole processes.

    TAGGER_TEST_DATA=DATA python benchmarks/scan_speed.py WORK [--kind heic] [--avx2-only]

JPEGs are set beside rclip, a stock script and decoding alone, and HEICs beside tagger 0.1.0. The
first run makes in the folder WORK the library and an environment for each rival, which needs `uv`
and about 8 GB. `--avx2-only` hides newer instructions from every contender, which needs `cc`, Linux
and a processor that lists `cpuid_fault`.
"""

import argparse
import io
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pillow_heif
import timing
from PIL import Image, ImageOps
from watching import TAGGER, everyday_photos

RIVALS = Path(__file__).with_name("rivals")
ENVIRONMENTS = {
    "rclip": ("3.12", "rclip>=4,<5"),
    "stock": ("3.11", "torch", "torchvision", "timm", "transformers", "onnx"),
    "released": ("3.11", f"git+{RIVALS.resolve().parents[1].as_uri()}@c14e501", "pillow<13"),
}


def enlarged(source, pixels, file_bytes):
    """With the grain that makes its JPEG as large and as slow to decode as a camera's."""
    picture = Image.open(source).convert("RGB")
    scale = (pixels / picture.width / picture.height) ** 0.5
    levels = np.array(picture.resize([round(side * scale) for side in picture.size]), np.int16)
    grain = np.random.default_rng(int(source.stem)).standard_normal((*levels.shape[:2], 1), "f4")
    strength = 4.6
    for _ in range(3):
        grainy = (levels + np.rint(grain * strength).astype(np.int16)).clip(0, 255)
        picture = Image.fromarray(grainy.astype(np.uint8))
        picture.save(file := io.BytesIO(), "JPEG", quality=90)
        if abs(file.tell() / file_bytes - 1) < 0.1:
            break
        strength *= file_bytes / file.tell()
    return picture


def save_jpeg(source, path):
    enlarged(source, 12e6, 3e6).save(path, quality=90)


def save_heic(source, path):
    """A grid of tiles with a small thumbnail, as an iPhone writes it."""
    picture = enlarged(source, 12e6, 3e6)
    picture = ImageOps.fit(
        picture, (4032, 3024) if picture.width > picture.height else (3024, 4032)
    )
    options = {"tile_size": 512, "thumbnails": [320], "enc_params": {"preset": "ultrafast"}}
    pillow_heif.from_pillow(picture).save(path, quality=50, **options)


KINDS = {
    "jpeg": ("JPEGs of 12 MP", "jpg", save_jpeg),
    "heic": ("HEICs of 12 MP with a thumbnail", "heic", save_heic),
}


def make_library(folder, count, kind="jpeg"):
    _, suffix, save = KINDS[kind]
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:05}.{suffix}" for number in range(count)]
    if not all(path.exists() for path in paths):
        with ProcessPoolExecutor() as pool:
            list(pool.map(save, everyday_photos(count), paths))
    return paths


def python_of(rival, work):
    folder, (version, *packages) = work / rival, ENVIRONMENTS[rival]
    if not folder.exists():
        subprocess.run(["uv", "venv", "--python", version, folder], check=True)
        subprocess.run(["uv", "pip", "install", "--python", folder, *packages], check=True)
    return folder / "bin" / "python"


def hide_newer_instructions(work):
    """From every process that starts after this."""
    source, library = Path(__file__).with_name("avx2_only.c"), work / "avx2_only.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source], check=True)
    os.environ["LD_PRELOAD"] = str(library)


def timed(*command, **variables):
    """Seconds from a fresh catalog or index, and what was printed."""
    with tempfile.TemporaryDirectory() as home:
        fresh = {"TAGGER_CATALOG": f"{home}/catalog.sqlite", "TAGGER_SETTINGS": f"{home}/none"}
        quiet = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        environment = os.environ | fresh | quiet | variables
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Every contender keeps its bytecode.
        with Path(home, "printed").open("w+") as printed:
            done = timing.run(*command, stdout=printed, env=environment)
            if "unreadable" in done.stderr:
                sys.exit(done.stderr)
            printed.seek(0)
            return done.seconds, printed.read()


def rclip_indexer(work, library, real_weights):
    rclip, home = python_of("rclip", work), real_weights or work / "rclip-data"
    if not real_weights and not list(home.glob("*/visual.onnx")):
        timed(python_of("stock", work), RIVALS / "rclip_weights.py", home)

    def index():
        with tempfile.TemporaryDirectory() as fresh:
            for each in home.resolve().iterdir():
                if "sqlite" not in each.name:
                    Path(fresh, each.name).symlink_to(each)
            return timed(rclip, RIVALS / "rclip_index.py", library, RCLIP_DATADIR=fresh)[0]

    return index


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--kind", choices=KINDS, default="jpeg")
    parser.add_argument("--photos", type=int, default=300)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--stock-photos", type=int, default=0, help="its time is scaled from these")
    parser.add_argument("--rclip-data", type=Path, help="a data folder with rclip's real weights")
    parser.add_argument("--avx2-only", action="store_true", help="as without AVX-512 and VNNI")
    options = parser.parse_args()
    work = options.work.resolve()
    library = work / f"{options.kind}-{options.photos}"
    photos = make_library(library, options.photos, options.kind)

    def scan(setting=""):
        """Not an option, since parsing one takes a little longer."""
        (settings := work / "settings.toml").write_text(setting)
        return timed(*TAGGER, "scan", library, TAGGER_SETTINGS=settings)[0]

    timed(*TAGGER, "scan", photos[0])  # Prepares the networks.
    contenders = {"tagger scan": scan}
    if options.kind == "heic":
        released = python_of("released", work).with_name("tagger"), "scan"
        timed(*released, photos[0])
        contenders["tagger 0.1.0"] = lambda: timed(*released, library)[0]
    else:
        name = "rclip" if options.rclip_data else "rclip, random weights"
        contenders[name] = rclip_indexer(work, library, options.rclip_data)
        contenders["with one worker"] = lambda: scan("workers = 1")
        contenders["decoding alone"] = lambda: timed(sys.executable, RIVALS / "decode.py", library)[
            0
        ]
    if options.avx2_only:
        hide_newer_instructions(work)
    rounds = [[run() for run in contenders.values()] for _ in range(options.runs)]
    seconds = dict(zip(contenders, zip(*rounds, strict=True), strict=True))
    if options.stock_photos:
        stock = python_of("stock", work)
        whole, printed = timed(stock, RIVALS / "stock.py", *photos[: options.stock_photos])
        seconds["stock script"] = [
            whole + float(printed) * (len(photos) / options.stock_photos - 1)
        ]

    megabytes = statistics.mean(path.stat().st_size for path in photos) / 1e6
    title = KINDS[options.kind][0] + (", with AVX2 alone" if options.avx2_only else "")
    print(f"{len(photos)} {title}, {megabytes:.1f} MB each, median of {options.runs} runs\n")
    print("| | photos/s (range) | tagger is |\n| --- | --- | --- |")
    ours = statistics.median(seconds["tagger scan"])
    for name, times in seconds.items():
        low, middle, high = (len(photos) / pick(times) for pick in (max, statistics.median, min))
        ratio = statistics.median(times) / ours
        print(f"| {name} | {middle:.2f} ({low:.1f} to {high:.1f}) | {ratio:.2f}x |")


if __name__ == "__main__":
    main()
