"""Memory of a scan with two workers, on 12 MP photos and on huge ones, and the catalog's size.

python benchmarks/scan_memory.py

Memory is the sum of resident memory over all processes, so shared pages count several times.

To spare time and disk, only every twentieth photo has a camera's grain. The others are smooth, and
a hole at the end makes each as long as a camera's file, so that reading it takes as much memory.
"""

import argparse
import os
import time
from contextlib import suppress
from pathlib import Path

import psutil
from PIL import Image
from watching import as_jpeg, everyday_photos, running, sql, variant, workspace

FILE_BYTES = 3_000_000


def peak_of_a_moment(process):
    """In MB. Finding the workers costs far more than asking them, so it is done once."""
    peak = 0
    with suppress(psutil.NoSuchProcess):
        family = process, *process.children()
        for _ in range(25):
            peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.02)
    return peak / 1e6


def scan_peaks(library, marks=()):
    """The peak in MB up to each number of photos since the mark before, and up to the end."""
    peaks, peak, marks = [], 0.0, list(marks)
    with running("scan", library, "--workers", 2) as scan:
        while scan.poll() is None:
            peak = max(peak, peak_of_a_moment(scan))
            is_open = Path(os.environ["TAGGER_CATALOG"]).exists()
            if marks and is_open and sql("SELECT count(*) FROM pictures")[0][0] >= marks[0]:
                peaks.append((marks.pop(0), peak))
                peak = 0.0
        assert scan.returncode == 0, scan.said()
        assert "unreadable" not in scan.said(), scan.said()
    return peaks, peak


def save_huge(source, size, path):
    Image.open(source).convert("RGB").resize(size, Image.Resampling.NEAREST).save(
        path, compress_level=1
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=10_000, help="0.5 MB of disk each")
    parser.add_argument("--originals", type=int, default=100)
    parser.add_argument("--huge", type=int, default=200, help="megapixels, or 0")
    arguments = parser.parse_args()
    sources = everyday_photos(arguments.originals)
    with workspace() as library:
        photos = [
            as_jpeg(path, 12, grain=0, quality=50) if number % 20 else as_jpeg(path, 12)
            for number, path in enumerate(sources)
        ]
        for number in range(arguments.photos):
            path = library / f"{number // 200}" / f"IMG_{number:05}.JPG"
            path.parent.mkdir(exist_ok=True)
            turn, source = divmod(number, len(sources))
            path.write_bytes(variant(photos[source], turn))
            os.truncate(path, max(FILE_BYTES, len(photos[source])))
        on_disk = sum(path.stat().st_blocks * 512 for path in library.glob("*/*"))
        print(f"{arguments.photos:,} photos of 12 MP, in {on_disk / 1e9:.2f} GB of disk")
        marks = [arguments.photos * tenths // 10 for tenths in (1, 2, 5, 9)]
        peaks, last = scan_peaks(library, marks)
        for count, peak in (*peaks, (arguments.photos, last)):
            print(f"Up to {count:,} photos: {peak:.0f} MB")
        assert sql("SELECT count(*) FROM pictures") == [(arguments.photos,)]
        size = Path(os.environ["TAGGER_CATALOG"]).stat().st_size
        print(f"Catalog: {size / arguments.photos / 1000:.2f} KB a photo")
    if arguments.huge:
        with workspace() as library:
            side = round((arguments.huge * 1e6 / 12) ** 0.5)
            for number, suffix in enumerate(("jpg", "png", "png", "tif")):
                save_huge(sources[number], (4 * side, 3 * side), library / f"{number}.{suffix}")
            for number, photo in enumerate(photos[4:44]):  # so that each worker has both networks
                (library / f"IMG_{number}.JPG").write_bytes(photo)
            _, peak = scan_peaks(library)
            print(f"Four {arguments.huge} MP pictures, after 12 MP ones: {peak:.0f} MB")


if __name__ == "__main__":
    main()
