"""Times `tagger export xmp` beside one batch run of ExifTool that writes the same keywords.

Both are whole processes on the same photos. ExifTool gets each file's keywords from one JSON file.
It is timed twice on new sidecars: doing tagger's job, which includes copying each photo's embedded
metadata, and writing bare keywords without opening the photos. The two take turns, each run starts
from the same files and catalog, and the median counts.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1]))

from timing import run

from tests.support.catalogs import ACTIONS, make_catalog, photo
from tests.support.sidecars import bag, exiftool_read, xmp

FROM_PHOTOS, BARE, EXISTING = "new, from the photos", "new, bare keywords", "existing sidecars"

# As long as a raw developer's sidecar.
EDITED = xmp(
    bag("dc:subject", "Emma", "holiday") + bag("lr:hierarchicalSubject", "People|Emma", "holiday"),
    'xmp:Rating="3" xmlns:crs="http://ns.adobe.com/camera-raw-settings/1.0/" '
    + " ".join(f'crs:Setting{number}="{number}"' for number in range(100)),
)


def make_library(folder: Path, photos: int) -> dict[Path, list[str]]:
    exif = Image.Exif()
    exif[0x010F], exif[0x013B] = "Camera", "Photographer"
    Image.effect_noise((640, 480), 40).save(folder / "source", "JPEG", exif=exif)
    chance, entries = random.Random(0), []
    for number in range(photos):
        path = folder / f"{number // 500}" / f"IMG_{number}.jpg"
        path.parent.mkdir(exist_ok=True)
        shutil.copyfile(folder / "source", path)
        entries.append(
            photo(path, **dict.fromkeys(chance.sample(ACTIONS, chance.randint(1, 2)), 0.9))
        )
    make_catalog(*entries, folder=folder)
    listing = subprocess.check_output(
        [sys.executable, "-m", "tagger", "query", "--format", "jsonl"]
    )
    return {
        Path(f"{record['path']}.xmp"): [tag["action"].replace("_", " ") for tag in record["tags"]]
        for record in map(json.loads, listing.splitlines())
    }


def tagger_command(folder: Path) -> list[str]:
    """On a copy of the catalog, which has yet to note what it wrote."""
    copy = Path(tempfile.mkdtemp(dir=folder), "catalog.sqlite")
    tagger = [sys.executable, "-m", "tagger"]
    subprocess.run([*tagger, "backup", str(copy)], check=True, capture_output=True)
    return [*tagger, "--catalog", str(copy), "export", "xmp"]


def exiftool_command(folder: Path, sidecars: dict[Path, list[str]], job: str) -> list[str]:
    rows = [
        {
            "SourceFile": str(path),
            "XMP-dc:Subject": words,
            "XMP-lr:HierarchicalSubject": [f"Actions|{word}" for word in words],
        }
        for path, words in sidecars.items()
    ]
    (folder / "keywords.json").write_text(json.dumps(rows))
    (folder / "files.txt").write_text("".join(f"{path}\n" for path in sidecars))
    values = f"-json{'+' * (job == EXISTING)}={folder / 'keywords.json'}"
    copy = ["-tagsFromFile", "%d%f", "-all"] if job == FROM_PHOTOS else []
    return ["exiftool", "-q", "-overwrite_original", *copy, values, "-@", str(folder / "files.txt")]


def timed(
    command: list[str], sidecars: dict[Path, list[str]], existing: bool
) -> tuple[float, float]:
    """Seconds on the clock and of CPU."""
    # Moved aside: just after many deletions, ext4 is slow to create files.
    aside = Path(tempfile.mkdtemp(dir=next(iter(sidecars)).parents[1]))
    for path in sidecars:
        if path.exists():
            path.rename(aside / path.name)
        if existing:
            path.write_bytes(EDITED)
    os.sync()
    taken = run(*command)
    sample = list(sidecars)[:: max(len(sidecars) // 20, 1)]
    for path, seen in zip(sample, exiftool_read(*sample), strict=True):
        expected = sidecars[path] + ["Emma", "holiday"] * existing
        if sorted(seen["XMP-dc:Subject"]) != sorted(expected):
            sys.exit(f"{command[0]} wrote the wrong keywords to {path}")
    return taken.seconds, taken.cpu_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        os.environ["TAGGER_CATALOG"] = str(folder / "catalog.sqlite")
        os.environ["TAGGER_SETTINGS"] = str(folder / "settings.toml")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed tagger is compiled.
        sidecars = make_library(folder, options.photos)
        print(f"{options.photos:,} photos, seconds on the clock (of CPU)")
        for name in (BARE, FROM_PHOTOS, EXISTING):
            our_runs, their_runs, existing = [], [], name == EXISTING
            for _ in range(options.runs):
                our_runs.append(timed(tagger_command(folder), sidecars, existing))
                their_runs.append(
                    timed(exiftool_command(folder, sidecars, name), sidecars, existing)
                )
            ours, theirs = statistics.median_low(our_runs), statistics.median_low(their_runs)
            print(
                f"{name:21} tagger {ours[0]:.2f} ({ours[1]:.2f})"
                f"   ExifTool {theirs[0]:.2f} ({theirs[1]:.2f})"
                f"   {theirs[0] / ours[0]:.1f}x ({theirs[1] / ours[1]:.1f}x)"
            )


if __name__ == "__main__":
    main()
