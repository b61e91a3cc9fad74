"""Which of the catalog's files each asset is: uploads by checksum, external ones by path."""

import base64
import hashlib
import os
import time
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import insert, select

from tagger.catalog.database import Catalog
from tagger.catalog.storage.sql import present
from tagger.catalog.storage.tables import checksums, files, pictures
from tagger.immich.account import Asset
from tagger.immich.report import Report

Parts = tuple[str, ...]

_SAME_SECONDS = 2.0  # FAT rounds file times this much
_SECONDS_PER_COMMIT = 2.0


class File(NamedTuple):
    id: int
    picture_id: int
    size: int
    mtime_ns: int
    path: str
    placeholder: bool
    rating: int | None
    width: int
    height: int
    sha1: str | None


@dataclass(frozen=True, slots=True)
class Matches:
    files: dict[str, list[File]]
    """By asset. An upload matches each of its copies."""
    unmatched: list[File]
    prefixes: Counter[tuple[str, str]]
    """For each pair of Immich's folder and a local one, how many external assets it matched."""


def match(catalog: Catalog, assets: Collection[Asset], report: Report) -> Matches:
    known = _load_files(catalog)
    uploads = [it for it in assets if it.checksum]
    sizes = {it.size for it in uploads}
    by_checksum: dict[str | None, list[File]] = defaultdict(list)
    for file, sha1 in _checksums(catalog, [it for it in known if it.size in sizes], report):
        by_checksum[sha1].append(file)
    found = {it.id: by_checksum[it.checksum] for it in uploads if it.checksum in by_checksum}
    prefixes = Counter[tuple[Parts, Parts]]()
    if external := [it for it in assets if not it.checksum]:
        for asset, file, prefix in _by_path(external, known, catalog.settings.immich.paths):
            found[asset.id] = [file]
            prefixes[prefix] += 1
    matched = {file.id for copies in found.values() for file in copies}
    return Matches(
        found,
        [file for file in known if file.id not in matched],
        Counter({(_folder(a, "/"), _folder(b, os.sep)): n for (a, b), n in prefixes.items()}),
    )


def _load_files(catalog: Catalog) -> list[File]:
    is_current = [files.c[name] == checksums.c[name] for name in ("picture_id", "size", "mtime_ns")]
    rows = (
        select(*files.c[File._fields[:-1]], checksums.c.sha1)
        .outerjoin(checksums, is_current[0] & is_current[1] & is_current[2])
        .where(files.c.picture_id.is_not(None), ~files.c.missing)
    )
    with catalog.read() as connection:
        return list(map(File._make, connection.execute(rows)))


def _checksums(catalog: Catalog, wanted: list[File], report: Report) -> Iterator[tuple[File, str]]:
    yield from ((it, it.sha1) for it in wanted if it.sha1)
    due = [it for it in wanted if not it.sha1 and not it.placeholder]
    hashed: list[File] = []
    committed = time.monotonic()
    for number, file in enumerate(due, 1):
        report.on_step(f"Hashing file {number:,} of {len(due):,}")
        try:
            if sha1 := _sha1(file):
                hashed.append(file._replace(sha1=sha1))
                yield file, sha1
        except FileNotFoundError:
            pass  # moved since the scan, as Immich's storage template does with each upload
        except OSError as error:
            report.warnings[f"Cannot be read, to be matched: {error.strerror}"].add(file.path)
        if hashed and (number == len(due) or time.monotonic() - committed > _SECONDS_PER_COMMIT):
            _store(catalog, hashed)
            hashed, committed = [], time.monotonic()


def _sha1(file: File) -> str | None:
    """None if the file is no longer the one that was scanned."""

    def is_unchanged() -> bool:
        status = Path(file.path).stat()
        return (status.st_size, status.st_mtime_ns) == (file.size, file.mtime_ns)

    if not is_unchanged():
        return None
    with Path(file.path).open("rb") as stream:
        digest = hashlib.file_digest(stream, lambda: hashlib.sha1(usedforsecurity=False))
    return base64.b64encode(digest.digest()).decode() if is_unchanged() else None


def _store(catalog: Catalog, hashed: list[File]) -> None:
    with catalog.write() as connection:
        kept = present(connection, pictures.c.id, {it.picture_id for it in hashed})
        if rows := [it._asdict() for it in hashed if it.picture_id in kept]:
            connection.execute(insert(checksums).prefix_with("OR IGNORE"), rows)


def _by_path(
    assets: Iterable[Asset], known: Iterable[File], given: Mapping[str, Path]
) -> Iterator[tuple[Asset, File, tuple[Parts, Parts]]]:
    """The size must agree too: two cameras' folders may hold different photos under one name."""
    local = {_parts(file.path, os.sep): file for file in known}
    remote = [(_parts(asset.path, "/"), asset) for asset in assets]
    folders_for = defaultdict(list)
    stated = [(_parts(theirs, "/"), _parts(str(ours), os.sep)) for theirs, ours in given.items()]
    for theirs, ours in (*stated, *_likely_prefixes(remote, local)):
        folders_for[theirs].append(ours)
    for parts, asset in remote:
        tries = (
            (file, (parts[:cut], folder))
            for cut in range(1, len(parts))
            for folder in folders_for.get(parts[:cut], ())
            if (file := local.get(folder + parts[cut:])) and file.size == asset.size
        )
        if first := next(tries, None):
            yield asset, *first


def _likely_prefixes(
    remote: Iterable[tuple[Parts, Asset]], local: Mapping[Parts, File]
) -> list[tuple[Parts, Parts]]:
    """From files that agree with an asset in name, size and time. The commonest comes first."""
    alike = defaultdict(list)
    for parts, file in local.items():
        alike[parts[-1], file.size].append((parts, file.mtime_ns / 1e9))
    votes = Counter[tuple[Parts, Parts]]()
    for theirs, asset in remote:
        twins = alike.get((theirs[-1], asset.size or -1), ())
        pairs = [
            _without_common_end(theirs, ours)
            for ours, modified in twins
            if abs(modified - asset.modified) <= _SAME_SECONDS
        ]
        if pairs:
            votes[min(pairs, key=lambda pair: (len(pair[0]), len(pair[1])))] += 1
    return [pair for pair, _ in votes.most_common()]


def _without_common_end(one: Parts, other: Parts) -> tuple[Parts, Parts]:
    while min(len(one), len(other)) > 1 and one[-1] == other[-1]:
        one, other = one[:-1], other[:-1]
    return one, other


def _parts(path: str, separator: str) -> Parts:
    """With accents composed, since a Mac spells them apart on a share."""
    return tuple(unicodedata.normalize("NFC", path).rstrip(separator).split(separator))


def _folder(parts: Parts, separator: str) -> str:
    return separator.join(parts) or separator
