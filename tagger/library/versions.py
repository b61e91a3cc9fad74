"""Which program is running. The package's version number stays the same between commits."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import xxhash

_DECODERS = ("av", "brotli", "pillow", "pillow-heif", "pillow-jxl-plugin", "rawpy")


@cache
def code_version() -> str:
    """A digest of tagger's source, whatever line ends it was checked out with."""
    sources = []
    for folder, inner, names in os.walk(Path(__file__).parents[1]):
        # An installed wheel has the first two inside the package, and a clone has them beside it.
        inner[:] = set(inner) - {"migrations", "models", "__pycache__"}
        for name in (it for it in names if it.endswith(".py")):
            with open(f"{folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123  (for speed)
                sources.append(file.read().replace(b"\r", b""))
    return xxhash.xxh3_64_hexdigest(b"".join(sorted(sources)))


@cache
def reader_version() -> str:
    """When it changes, a file that failed may have become readable."""
    from importlib.metadata import PackageNotFoundError, version  # slow to load

    found = [f"tagger {code_version()}"]
    for name in _DECODERS:
        with suppress(PackageNotFoundError):
            found.append(f"{name} {version(name)}")
    return ", ".join(found)
