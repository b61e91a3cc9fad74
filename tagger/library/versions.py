"""Which program is running. The package's version number stays the same between commits."""

from functools import cache
from pathlib import Path

import xxhash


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
    from tagger.media.decoders import decoder_versions  # most rescans have no failed file

    return f"tagger {code_version()}, {decoder_versions()}"
