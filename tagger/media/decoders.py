"""Which versions of the decoding libraries are installed."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

_DECODERS = ("av", "brotli", "pillow", "pillow-heif", "pillow-jxl-plugin", "rawpy")


def decoder_versions() -> str:
    """Such as `av 18.1.1, pillow 13.0.0`. When it changes, a file that failed may be readable."""
    found = []
    for name in _DECODERS:
        with suppress(PackageNotFoundError):
            found.append(f"{name} {version(name)}")
    return ", ".join(found)
