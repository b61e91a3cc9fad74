"""Precision and recall of actions taught from 10 photos, through the `tagger` command.

python benchmarks/teach_accuracy.py DATA

The library is `unknown`, `everyday` and `extra/none`, all squashed to the same square. Then
`lookalike` joins it, and each kind of riding is taught within riding_horse, with the other two
kinds' examples as counter-examples. Examples never count towards a figure.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

from PIL import Image

EXAMPLES = 10
SQUARE = (224, 224)


def tagger(work, *arguments):
    command = [sys.executable, "-m", "tagger", "--catalog", work / "catalog.sqlite", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return {Path(line) for line in done.stdout.splitlines()}


def squash(source, target):
    target.mkdir(parents=True, exist_ok=True)
    for path in source.glob("*.webp"):
        if not (copy := target / f"{path.stem}.png").exists():
            Image.open(path).convert("RGB").resize(SQUARE).save(copy, compress_level=1)
    return sorted(target.iterdir())


def measure(work, activities, draws, within=None):
    figures = {name: [] for name in activities}
    for seed in range(draws):
        drawn = {name: random.Random(seed).sample(it, EXAMPLES) for name, it in activities.items()}
        for name, photos in activities.items():
            others = [path for other in drawn if within and other != name for path in drawn[other]]
            options = [f"--within={within}", *(f"--not={it}" for it in others)] if within else []
            tagger(work, "teach", f"my {name}", *drawn[name], *options)
            tagged = tagger(work, "query", "--action", f"my {name}") - {*drawn[name], *others}
            tagger(work, "teach", f"my {name}", "--undo")
            right = len(tagged & set(photos))
            figures[name].append((right / max(len(tagged), 1), right / (len(photos) - EXAMPLES)))
    by_draw = [
        [mean(it) for it in zip(*draw, strict=True)] for draw in zip(*figures.values(), strict=True)
    ]
    print(f"\n{'':16}{'precision':>18}{'recall':>18}    mean (least to most) of {draws} draws")
    for name, pairs in (figures | {"mean": by_draw}).items():
        cells = (f"{mean(it):.1%} ({min(it):.0%}-{max(it):.0%})" for it in zip(*pairs, strict=True))
        print(f"{name:16}", *(f"{cell:>17}" for cell in cells), flush=True)


def run(data, work, draws):
    library = work / "library"

    def activities(folder):
        kinds = sorted((data / folder).iterdir())
        return {it.name: squash(it, library / folder / it.name) for it in kinds}

    for folder in ("everyday", "extra/none"):
        squash(data / folder, library / folder)
    unknown, kinds = activities("unknown"), activities("lookalike")
    tagger(work, "scan", *(library / it for it in ("everyday", "extra", "unknown")))
    measure(work, unknown, draws)

    tagger(work, "scan", library / "lookalike")
    measure(work, kinds, draws, within="riding_horse")
    riding = tagger(work, "query", "--action", "riding_horse", "--in", library / "lookalike")
    print(f"{len(riding)} of {sum(map(len, kinds.values()))} carry riding_horse, which caps recall")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=3, help="how often examples are drawn")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        run(arguments.data, Path(folder).resolve(), arguments.draws)
