"""A selection as a zip file, streamed, with each shot's RAW, clip and sidecars."""

import io
import zipfile
from collections.abc import Iterator

from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import Original, originals_with_raw
from tagger.catalog.query.filters import Query
from tagger.catalog.query.search import matches
from tagger.export.names import UniqueNames, shot_key, sidecar_name
from tagger.export.originals import SidecarFinder, check_unchanged, open_scanned, whole_sidecar
from tagger.export.report import Report

PROBLEMS = "Not included.txt"
_BLOCK_BYTES = 2**20


def zip_stream(catalog: Catalog, query: Query) -> Iterator[bytes]:
    """Exact copies in one flat folder. Files that cannot be read are listed in `PROBLEMS`.

    The query runs at once, so that a bad one raises before the first byte is sent.
    """
    chosen = list(matches(catalog, query))
    found = [originals_with_raw(catalog, it.file_id, clips=True) for it in chosen]
    return _zipped(list(dict.fromkeys(original for shot in found for original in shot)))


def _zipped(originals: list[Original]) -> Iterator[bytes]:
    pipe, report, names, sidecars = _ZipBuffer(), Report(), UniqueNames(), SidecarFinder()
    # Photos and videos are compressed already.
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_STORED) as archive:
        for original in originals:
            path, members = original.path, []
            with report.attempt(original):
                check_unchanged(original)
                open_scanned(path, original.identity)
                name = names.choose(shot_key(path.parent, path.name), _portable(path.name))
                members.append((path, name))
                for sidecar in sidecars.of(path):
                    with report.attempt(original):
                        whole_sidecar(sidecar)
                        if names.claim(beside := sidecar_name(sidecar.name, name)):
                            members.append((sidecar, beside))
            # A failure within a member ends the download: the rest would look whole.
            for path, name in members:
                info = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
                with path.open("rb") as source, archive.open(info, "w") as member:
                    while block := source.read(_BLOCK_BYTES):
                        member.write(block)
                        yield pipe.take()
        if report.problems:
            archive.writestr(PROBLEMS, _listed(report))
    yield pipe.take()


def _listed(report: Report) -> bytes:
    """Without their folders, since the zip may be passed on."""
    lines = (
        problem.replace(str(file.path)[: -len(file.path.name)], "")
        for problem, file in zip(report.problems, report.failed, strict=True)
    )
    return "".join(f"{line}\r\n" for line in dict.fromkeys(lines)).encode(errors="replace")


def _portable(name: str) -> str:
    """A zip's names are UTF-8, and may be unpacked on Windows."""
    return "".join(it if it.isprintable() and it not in '\\:*?"<>|' else "_" for it in name)


class _ZipBuffer(io.RawIOBase):
    """Cannot seek, which makes `zipfile` write each member's checksum after its data."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)
