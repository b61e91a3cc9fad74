"""Sets the cost of scanning each photo format beside its floor: decoding plus the networks.

    python benchmarks/format_speed.py DATA

All figures are milliseconds of CPU a photo. The scan is a whole process with one worker, less a
scan of the first few photos, which takes out the start. `scan_speed.py` covers HEIC.
"""

import argparse
import io
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rawpy
import tifffile
from PIL import Image, ImageChops, ImageOps
from scanning import scan
from threadpoolctl import threadpool_limits
from timing import stopwatch

from tagger.actions.model import load_model
from tagger.analysis.analyser import Analyser
from tagger.media.opening import open_media
from tagger.training.datasets.read import read_dataset
from tagger.vision.prepare import prepare_networks

FULL = (4032, 3024)
WARM_UP = 2


def enlarged(photo: Image.Image, size: tuple[int, int], grain: int) -> Image.Image:
    noise = np.random.default_rng(0).integers(0, grain, size[::-1], np.uint8)
    return ImageChops.add(ImageOps.fit(photo, size), Image.fromarray(noise).convert("RGB"))


def save_raw(photo: Image.Image, path: Path) -> None:
    """24 MB of sensor data behind a 1620 x 1215 preview."""
    preview = io.BytesIO()
    enlarged(photo, (1620, 1215), 10).save(preview, "JPEG", quality=90)
    mosaic = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (271, "s", 0, "Acme"), (272, "s", 0, "Z1")]
    with tifffile.TiffWriter(path) as dng:
        room = np.zeros((1215, 1620, 3), np.uint8)
        dng.write(room, rowsperstrip=len(room), subfiletype=1, subifds=1, extratags=tags)
        sensor = np.asarray(ImageOps.fit(photo.convert("L"), FULL)).astype(np.uint16) << 8
        dng.write(sensor, photometric="cfa", extratags=mosaic)
    with tifffile.TiffFile(path, mode="r+") as dng:  # tifffile has no JPEG encoder of its own
        page = dng.pages[0]
        dng.filehandle.seek(page.dataoffsets[0])
        dng.filehandle.write(preview.getvalue())
        page.tags["StripByteCounts"].overwrite(preview.tell())
        page.tags["Compression"].overwrite(tifffile.COMPRESSION.JPEG)
        page.tags["PhotometricInterpretation"].overwrite(tifffile.PHOTOMETRIC.YCBCR)


def decode_with_pillow(file: Path | io.BytesIO) -> None:
    image = Image.open(file)
    factor = max(1, max(image.size) // 480)
    image.draft(None, (image.width // factor, image.height // factor))
    image.load()


def decode_raw(path: Path) -> None:
    with rawpy.imread(str(path)) as raw:
        decode_with_pillow(io.BytesIO(raw.extract_thumb().data))


FORMATS = {
    "dng": ("RAW, 12 MP", save_raw, decode_raw),
    "png": (
        "PNG, 3 MP",
        lambda photo, path: enlarged(photo, (2048, 1536), 4).save(path, compress_level=3),
        decode_with_pillow,
    ),
    "jpg": (
        "JPEG, 640 px",
        lambda photo, path: enlarged(photo, (640, 480), 4).save(path),
        decode_with_pillow,
    ),
    "webp": (
        "WebP, 640 px",
        lambda photo, path: enlarged(photo, (640, 480), 4).save(path),
        decode_with_pillow,
    ),
}


def milliseconds(work: Callable, inputs: list) -> float:
    work(inputs[0])
    with stopwatch() as taken:
        for each in inputs:
            work(each)
    return 1000 * taken.cpu_seconds / len(inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds everyday/")
    parser.add_argument("--photos", type=int, default=40, help="of each format")
    parser.add_argument("--formats", nargs="*", choices=FORMATS, default=list(FORMATS))
    options = parser.parse_args()
    sources = read_dataset(options.data / "everyday")[: options.photos + WARM_UP]
    threadpool_limits(1)  # As in a worker. Idle BLAS threads spin, which would raise the floor.
    analyser = Analyser(prepare_networks(), load_model())
    print(f"{'':14}{'MB':>6}{'decode':>8}{'networks':>10}{'scan':>7}{'over the floor':>16}")
    for suffix in options.formats:
        title, save, decode = FORMATS[suffix]
        with tempfile.TemporaryDirectory() as many, tempfile.TemporaryDirectory() as few:
            paths = [Path(many, f"{index}.{suffix}") for index in range(len(sources))]
            for source, path in zip(sources, paths, strict=True):
                save(Image.open(source.path).convert("RGB"), path)
            for path in paths[:WARM_UP]:
                shutil.copy(path, few)
            paths = paths[WARM_UP:]
            decoding = milliseconds(decode, paths)
            networks = milliseconds(
                analyser.analyse_pixels, [open_media(it).pixels() for it in paths]
            )
            start, whole = (scan(Path(it), "--workers", "1") for it in (few, many))
            assert len(whole.records) == len(sources)
            cost = 1000 * (whole.cpu_seconds - start.cpu_seconds) / len(paths)
            size = sum(path.stat().st_size for path in paths) / len(paths) / 1e6
        excess = cost / (decoding + networks) - 1
        print(f"{title:14}{size:6.1f}{decoding:8.1f}{networks:10.1f}{cost:7.1f}{excess:16.0%}")


if __name__ == "__main__":
    main()
