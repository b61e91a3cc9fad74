"""Which drive or share a folder is on, by a name that outlasts a restart."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil

from tagger.base.paths import is_within

NOT_MOUNTED = "its drive is not mounted"
EMPTY_ROOT = "the folder is empty, so its drive may be away"

# Here a file that takes no space has no content. Other file systems say so of every file.
_COUNT_BLOCKS = frozenset({"apfs", "btrfs", "drvfs", "ext3", "ext4", "overlay", "tmpfs", "xfs"})
_LOCAL = _COUNT_BLOCKS | {"hfs", "zfs"}


@dataclass(frozen=True, slots=True)
class Volume:
    mount: str
    serial: int
    """Tells apart two drives that take turns at one mount point. A remount may change it."""
    counts_blocks: bool

    @property
    def name(self) -> str:
        return f"{self.mount}:{self.serial:x}"

    def is_mounted_like(self, name: str) -> bool:
        return name.rpartition(":")[0] == self.mount


class Volumes:
    """The mounts of one moment."""

    def __init__(self) -> None:
        self._types = {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}

    def around(self, folder: str) -> list[tuple[str, str]]:
        """The mounts above and below a folder, with their types. It touches no disk."""
        return [
            (mount, kind)
            for mount, kind in sorted(self._types.items())
            if is_within(folder, mount) or is_within(mount, folder)
        ]

    def is_mount(self, folder: str) -> bool:
        return folder in self._types

    def is_local(self, folder: str) -> bool:
        above = [kind for mount, kind in self.around(folder) if is_within(folder, mount)]
        return bool(above) and above[-1] in _LOCAL

    def of(self, folder: str, parent: Volume | None = None) -> Volume:
        """`parent` is the volume of the folder above, unless this one is a link."""
        if parent and folder not in self._types:
            return parent
        path = Path(os.path.realpath(folder))
        mount = str(next((p for p in (path, *path.parents) if str(p) in self._types), path.anchor))
        if sys.platform == "win32":
            serial = path.stat().st_dev
        else:
            serial = os.statvfs(mount).f_fsid
        return Volume(mount, serial, self._types.get(mount) in _COUNT_BLOCKS)


def absence_of(root: str) -> str | None:
    """Why a scanned folder looks as if its drive were away."""
    try:
        with os.scandir(root) as entries:
            return EMPTY_ROOT if all(entry.name.startswith(".") for entry in entries) else None
    except OSError as error:
        return reason_of(error)


def reason_of(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "the folder is not there"
    return str(error.strerror).lower()
