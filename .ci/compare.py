"""Checks that two installations read and tagged every file of one folder alike.

Usage: compare.py FOLDER ONE.jsonl OTHER.jsonl, the last two from `tagger query --format jsonl`.
"""

import json
import sys
from pathlib import Path

# Decoders and int8 kernels round differently, so the networks' own numbers are not compared.
INEXACT = {"tags", "scores", "people", "objects", "segments", "quality"}
QUALITY_TOLERANCE = 0.02  # Quality is measured inside a box that the networks find.


def read(listing):
    records = map(json.loads, Path(listing).read_bytes().splitlines())
    return {Path(record["path"]).name: record for record in records}


def facts(record):
    exact = {field: value for field, value in record.items() if field not in INEXACT}
    # A stack's number depends on the order in which the workers finish.
    exact["stack"] = record["stack"] is not None
    exact["has quality"] = record["quality"] is not None
    return exact | {"tags": sorted(tag["action"] for tag in record["tags"])}


def differences(name, one, other):
    if not (one and other):
        return [f"{name}: not read by {'the second' if one else 'the first'}"]
    if abs((one["quality"] or 0) - (other["quality"] or 0)) > QUALITY_TOLERANCE:
        return [f"{name}: quality {one['quality']} and {other['quality']}"]
    one, other = facts(one), facts(other)
    return [f"{name}: {it} {one[it]!r} and {other[it]!r}" for it in one if one[it] != other[it]]


def main(folder, *listings):
    one, other = map(read, listings)
    names = sorted(file.name for file in Path(folder).iterdir())
    if found := [line for it in names for line in differences(it, one.get(it), other.get(it))]:
        sys.exit("\n".join(found))
    gaps = [
        abs(score - other[name]["scores"].get(action, 0))
        for name in names
        for action, score in one[name]["scores"].items()
    ]
    if not (tags := sum(len(record["tags"]) for record in one.values())):
        sys.exit("Neither gave any tag.")
    print(
        f"{len(names)} files and their {tags} tags agree. Scores differ by {max(gaps):.3f} at most."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
