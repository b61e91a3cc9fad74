"""Times a rescan of unchanged files, as a whole process, beside `find`.

python benchmarks/rescan_speed.py
"""

import argparse
import io
import os
import statistics
import subprocess
import time

from PIL import Image
from watching import TAGGER, tagger, workspace


def measure(command):
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime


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
        wall, cpu = measure([*TAGGER, "scan", library])
        assert int(tagger("query", "--count")) == arguments.files
        print(f"First scan of {arguments.files:,} copies: {wall:.1f} s ({cpu:.1f} s of CPU)")

        commands = {
            "find": ["find", library, "-type", "f", "-printf", "%s %T@"],
            "tagger scan": [*TAGGER, "scan", library],
        }
        runs = [list(map(measure, commands.values())) for _ in range(arguments.runs)]
        for index, clock in enumerate(("Wall", "CPU")):
            find, scan = (statistics.median(run[it][index] for run in runs) for it in (0, 1))
            print(f"{clock}: find {find:.3f} s, tagger scan {scan:.3f} s, {scan / find:.1f} times")

        traced = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
        imports = subprocess.run(commands["tagger scan"], env=traced, capture_output=True).stderr
        print("Loads a network:", b"onnxruntime" in imports)


if __name__ == "__main__":
    main()
