"""Which program is running. The package's version number stays the same between commits."""

from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import xxhash

_DECODERS = ("av", "brotli", "pillow", "pillow-heif", "pillow-jxl-plugin", "rawpy")


@cache
def code_version() -> str:
    """A digest of tagger's source, whatever line ends it was checked out with."""
    package = Path(__file__).parents[1]
    # An installed wheel has these two inside the package, and a clone has them beside it.
    sources = [
        path.read_bytes().replace(b"\r", b"")
        for path in package.rglob("*.py")
        if path.relative_to(package).parts[0] not in ("migrations", "models")
    ]
    return xxhash.xxh3_64_hexdigest(b"".join(sorted(sources)))


@cache
def reader_version() -> str:
    """When it changes, a file that failed may have become readable."""
    found = [f"tagger {code_version()}"]
    for name in _DECODERS:
        with suppress(PackageNotFoundError):
            found.append(f"{name} {version(name)}")
    return ", ".join(found)
