"""Writing one file of an export: whole or not at all, and never over someone else's."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import xxhash

from tagger.base.atomic import replacing
from tagger.base.errors import TaggerError
from tagger.media.errors import UnreadableError

_SEAL_TEXT = "Exported by tagger, checksum "
SEAL = _SEAL_TEXT + "0" * 16
"""Goes near the top of a text export. It tells one as we wrote it from one that was edited."""

HEAD_BYTES = 1024


@dataclass(slots=True)
class Report:
    exported: int = 0
    removed: int = 0
    problems: list[str] = field(default_factory=list)

    @contextmanager
    def attempt(self, path: Path) -> Iterator[None]:
        """A file that fails is listed, and the rest go on."""
        try:
            yield
        except TaggerError as error:
            self.problems.append(str(error))
        except OSError as error:
            self.problems.append(f"{path}: {error.strerror or error}")


def check_local(path: Path | str, placeholders: Collection[str]) -> None:
    if str(path) in placeholders:
        raise UnreadableError(str(path), "it is only in the cloud, and was not downloaded")


def scratch_name() -> str:
    return f".tagger-{os.urandom(8).hex()}.tmp"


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


def write_sealed(path: Path, pieces: Iterable[str]) -> None:
    """The first piece holds `SEAL`."""
    check_sealed(path)
    make_folder(path.parent)
    checksum, seal_at = xxhash.xxh3_64(), None
    with replacing(path, check=lambda: check_sealed(path)) as scratch, scratch.open("wb") as file:
        for piece in pieces:
            data = piece.encode(errors="replace")
            seal_at = seal_at or data.index(SEAL.encode()) + len(_SEAL_TEXT)
            checksum.update(data)
            file.write(data)
        file.seek(seal_at or 0)
        file.write(checksum.hexdigest().encode())
