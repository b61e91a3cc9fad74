"""Exports in one file that carry their own checksum, so that an edited one is never replaced."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import xxhash

from tagger.base.atomic import replacing
from tagger.base.errors import TaggerError
from tagger.export.marks import REEL_MARK, reel_seal

_SEAL_TEXT = "Exported by tagger, checksum "
SEAL = _SEAL_TEXT + "0" * 16
"""Goes near the top of a text export. It tells one as we wrote it from one that was edited."""

HEAD_BYTES = 1024


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except FileExistsError as error:
        raise TaggerError(f"{path}: this is a file, and the export needs a folder") from error


def refuse_to_overwrite(path: Path) -> TaggerError:
    return TaggerError(
        f"{path} exists, and tagger did not make it or it was edited since. "
        "Move it away, or choose another name."
    )


def check_sealed(path: Path) -> None:
    """Raises unless `write_sealed` may replace what is there."""
    if not os.path.lexists(path):
        return
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
            if seal := re.search(f"{_SEAL_TEXT}(.{{16}})".encode(), head):
                checksum = xxhash.xxh3_64(head.replace(seal[0], SEAL.encode(), 1))
                while block := file.read(2**20):
                    checksum.update(block)
                if checksum.hexdigest().encode() == seal[1]:
                    return
    raise refuse_to_overwrite(path)


def write_sealed(path: Path, pieces: Iterable[str], mode: int = 0o666) -> None:
    """The first piece holds `SEAL`."""
    check_sealed(path)
    make_folder(path.parent)
    checksum, seal_at = xxhash.xxh3_64(), None
    with (
        replacing(path, mode=mode, check=lambda: check_sealed(path)) as scratch,
        scratch.open("wb") as file,
    ):
        for piece in pieces:
            data = piece.encode(errors="replace")
            seal_at = seal_at or data.index(SEAL.encode()) + len(_SEAL_TEXT)
            checksum.update(data)
            file.write(data)
        file.seek(seal_at or 0)
        file.write(checksum.hexdigest().encode())


def seal_video(path: Path, version: str) -> None:
    """`version`, of 16 hexadecimal digits, says what it was made from."""
    with path.open("ab") as file:
        file.write(REEL_MARK + version.encode())
    with path.open("ab") as file:
        file.write(_checksum(path, path.stat().st_size))


def check_sealed_video(path: Path) -> str | None:
    """The version of the reel that is there, if any. Raises unless it may be replaced."""
    if not os.path.lexists(path):
        return None
    if path.is_file() and (seal := reel_seal(path)):
        version, checksum = seal[:16], seal[16:]
        if checksum == _checksum(path, path.stat().st_size - len(checksum)):
            return version.decode()
    raise refuse_to_overwrite(path)


def _checksum(path: Path, length: int) -> bytes:
    checksum = xxhash.xxh3_64()
    with path.open("rb") as file:
        while block := file.read(min(2**20, length - file.tell())):
            checksum.update(block)
    return checksum.hexdigest().encode()
