"""One folder's photos, videos and sidecars, found without opening any of them."""

import marshal
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import xxhash

from tagger.base.clutter import reason_to_skip
from tagger.export.manifest import FLAT_MANIFEST, skipped_names
from tagger.export.marks import IGNORE_MARKER
from tagger.library.discovery.skip_rules import SkipRules
from tagger.media.kinds import PHOTO_EXTENSIONS, SIDECAR_EXTENSIONS, VIDEO_EXTENSIONS, kind_of

_STUBS = (".icloud", ".nextcloud")  # stand in for a file that is only in the cloud
_MEDIA = PHOTO_EXTENSIONS | VIDEO_EXTENSIONS
_WANTED = _MEDIA | SIDECAR_EXTENSIONS

# Name, size, mtime, ctime and whether it is a placeholder. A plain tuple: rescans make millions.
# The ctime gives away an edit that kept the size and put the mtime back.
Entry = tuple[str, int, int, int, bool]


@dataclass(slots=True)
class Listing:
    media: list[Entry] = field(default_factory=list)
    sidecars: list[Entry] = field(default_factory=list)
    folders: list[tuple[str, bool]] = field(default_factory=list)
    """Each one's path, and whether it is a link."""
    passed_by: list[str] = field(default_factory=list)
    """The paths of the folders that are not entered, and of excluded files."""
    is_empty: bool = True
    """Nothing at all is visible in it."""

    _digest: int | None = None

    def digest(self) -> int:
        if self._digest is None:
            self._digest = digest_of(self.media + self.sidecars)
        return self._digest


def digest_of(entries: Iterable[Entry]) -> int:
    # Version 2 is the last that writes equal values as equal bytes.
    return xxhash.xxh3_64_intdigest(marshal.dumps(sorted(entries), 2)) >> 1


EMPTY = digest_of([])
"""The digest of a folder without photos or videos."""


def storable(nanoseconds: int) -> int:
    """Files do turn up dated 1601, which is past SQLite's integers."""
    return max(-(2**63), min(nanoseconds, 2**63 - 1))


def affects_listing(name: str) -> bool:
    """Whether a change to a file of this name can change a listing."""
    suffix = name[name.rfind(".") :].lower()
    return suffix in _STUBS or (name[:1] != "." and suffix in _WANTED)


def list_folder(path: str, rules: SkipRules, counts_blocks: bool) -> Listing:
    if path == rules.root and (rules.excludes_root() or reason_to_skip(path)):
        return Listing(passed_by=[path], is_empty=False)
    listing, has_exports = Listing(), False
    prefix = path.rstrip(os.sep) + os.sep
    with _entries(path) as entries:
        for entry in entries:
            name = entry.name
            suffix = name[name.rfind(".") :].lower()
            if name[0] != ".":
                listing.is_empty = False
            elif name in (IGNORE_MARKER, FLAT_MANIFEST):
                if skipped_names(Path(path)) is None:
                    return Listing(is_empty=False)
                has_exports = True
                continue
            elif suffix not in _STUBS:
                continue
            try:
                if entry.is_file():  # not a pipe, which would block whoever opens it
                    if suffix in _WANTED:
                        info = entry.stat()
                        absent = is_placeholder(info, counts_blocks)
                        (listing.media if suffix in _MEDIA else listing.sidecars).append(
                            (name, info.st_size, info.st_mtime_ns, info.st_ctime_ns, absent)
                        )
                    elif suffix in _STUBS and kind_of(meant := name[: -len(suffix)].lstrip(".")):
                        listing.media.append((meant, 0, 0, 0, True))
                elif entry.is_dir():
                    if rules.enters(prefix + name, name, entry.is_symlink()):
                        listing.folders.append((prefix + name, entry.is_symlink()))
                    else:
                        listing.passed_by.append(prefix + name)
                elif suffix in _MEDIA and entry.is_symlink():  # its drive may be away
                    listing.media.append((name, 0, 0, 0, True))
            except OSError as error:
                if not (isinstance(error, FileNotFoundError) or entry.is_symlink()):
                    raise
    if has_exports:  # asked again, since an export lists each file just before it appears
        if (exported := skipped_names(Path(path))) is None:
            return Listing(is_empty=False)
        listing.is_empty = False
        listing.media = [entry for entry in listing.media if entry[0] not in exported]
    if rules.has_excludes and (excluded := rules.among(prefix, [it[0] for it in listing.media])):
        listing.media = [entry for entry in listing.media if entry[0] not in excluded]
        listing.passed_by += (prefix + name for name in excluded)
    return listing


@contextmanager
def _entries(path: str) -> Iterator[Iterator[os.DirEntry[str]]]:
    """Through a descriptor, the system need not follow the whole path again for each file."""
    with ExitStack() as held:
        folder: str | int = path
        if sys.platform != "win32":
            folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
            held.callback(os.close, folder)
        yield held.enter_context(os.scandir(folder))


if sys.platform == "win32":

    def is_placeholder(info: os.stat_result, counts_blocks: bool) -> bool:
        offline, recall_on_open, recall_on_access = 0x1000, 0x40000, 0x400000
        return bool(info.st_file_attributes & (offline | recall_on_open | recall_on_access))

elif sys.platform == "darwin":

    def is_placeholder(info: os.stat_result, counts_blocks: bool) -> bool:
        dataless = 0x40000000
        return bool(info.st_flags & dataless)

else:

    def is_placeholder(info: os.stat_result, counts_blocks: bool) -> bool:
        # A small file may live inside its inode.
        return not info.st_blocks and counts_blocks and info.st_size > 4096
