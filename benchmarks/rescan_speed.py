"""Times a rescan with no change and with one, as whole processes beside `find`.

python benchmarks/rescan_speed.py
"""

import argparse
import io
import statistics

from PIL import Image
from timing import run
from watching import TAGGER, tagger, workspace


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--per-folder", type=int, default=100)
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    # A rescan opens no file, so copies of one small photo cost it what any others would.
    Image.new("RGB", (64, 48)).save(photo := io.BytesIO(), "JPEG")
    with workspace() as library:
        for number in range(arguments.files):
            event = number // arguments.per_folder
            folder = library / str(2000 + event % 25) / f"event {event}"
            if not number % arguments.per_folder:
                folder.mkdir(parents=True)
            (folder / f"IMG_{number:07}.JPG").write_bytes(photo.getvalue())
        first = run(*TAGGER, "scan", library)
        assert int(tagger("query", "--count")) == arguments.files
        print(f"First scan of {arguments.files:,} copies: {first.seconds:.1f} s")

        find, scan = (
            ("find", library, "-type", "f", "-printf", "%s %T@"),
            (*TAGGER, "scan", library),
        )

        def after_a_change():
            """In the folder that is listed last."""
            (library / "2000/event 0/IMG_0000000.JPG").rename(library / "2000/event 0/moved")
            taken = run(*scan)
            (library / "2000/event 0/moved").rename(library / "2000/event 0/IMG_0000000.JPG")
            run(*scan)
            return taken

        runs = [(run(*find), run(*scan), after_a_change()) for _ in range(arguments.runs)]
        for clock in ("seconds", "cpu_seconds"):
            floor, same, changed = (
                statistics.median(getattr(it, clock) for it in column)
                for column in zip(*runs, strict=True)
            )
            print(f"{clock}: find {floor:.3f}, no change {same:.3f} ({same / floor:.1f} times)")
            print(f"  one file gone {changed:.3f} ({changed / floor:.1f} times)")


if __name__ == "__main__":
    main()
