"""Where the catalog is, and where it may not be."""

import os
from pathlib import Path

import platformdirs

from tagger.base.errors import TaggerError
from tagger.base.paths import expanded

CATALOG_VARIABLE = "TAGGER_CATALOG"

_NETWORK_FILE_SYSTEMS = frozenset(
    """
    9p afpfs afs ceph cifs davfs fuse.gcsfuse fuse.glusterfs fuse.gvfsd-fuse fuse.rclone fuse.s3fs
    fuse.sshfs glusterfs lustre nfs nfs4 smb3 smbfs webdav
    """.split()  # noqa: SIM905
)


def catalog_path(given: Path | str | None = None) -> Path:
    given = given or os.environ.get(CATALOG_VARIABLE)
    if not given:
        given = platformdirs.user_data_path("tagger", appauthor=False) / "catalog.sqlite"
    return Path(os.path.realpath(expanded(given)))


def refuse_network_share(path: Path) -> None:
    """SQLite's write-ahead log needs shared memory, and corrupts a catalog without it."""
    import psutil  # Slow to load, and `tagger --help` imports this module.

    # Of mounts on one point, the last hides the others.
    mounts = {Path(mount.mountpoint): mount for mount in psutil.disk_partitions(all=True)}
    mount = next((mounts[place] for place in (path, *path.parents) if place in mounts), None)
    remote = mount and (mount.fstype in _NETWORK_FILE_SYSTEMS or "remote" in mount.opts.split(","))
    if remote or path.drive.startswith("\\\\"):
        raise TaggerError(
            f"{path}: a catalog on a network share would get corrupted. "
            "Keep it on a local disk; the photos may stay on the share."
        )
