"""With each change, Immich writes all the tags that it knows over a sidecar's `digiKam:TagsList`.

That erases the keywords which it has not read, and puts tagger's tags among the user's keywords.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from sqlalchemy import bindparam, delete, insert, select

from tagger.catalog.database import Catalog
from tagger.catalog.storage.sql import present
from tagger.catalog.storage.tables import files, immich_tags
from tagger.immich.account import Asset
from tagger.immich.ledger import Link
from tagger.immich.matching import File
from tagger.xmp.packet import HIERARCHICAL, TAGS_LIST, Packet, XmpError, read_sidecar


def sidecar_tags(asset: Asset, copies: list[File]) -> set[str]:
    """The tags that Immich would read from the asset's sidecar."""
    for file in (Path(it.path) for it in copies):
        for sidecar in (file.with_name(f"{file.name}.xmp"), file.with_suffix(".xmp")):
            with suppress(OSError, XmpError):  # The scan reports those that cannot be read.
                packet = Packet(read_sidecar(sidecar))
                if not asset.checksum or _is_in_media_folder(file):
                    return set(map(plain_tag, _tags(packet))) - {""}
    return set()


def note_sent_tags(
    catalog: Catalog,
    matched: Mapping[str, list[File]],
    assets: Collection[str],
    sent: Iterable[Link],
) -> None:
    """For these assets' files, so that a scan does not take them for the user's keywords."""
    ids = {file.id for asset in assets for file in matched.get(asset, ())}
    rows = {(file.id, link.tag) for link in sent for file in matched.get(link.asset, ())}
    with catalog.read() as connection:
        noted = {(id, tag) for id, tag in connection.execute(select(immich_tags))}
    stale = [{"id": id, "path": tag} for id, tag in noted - rows if id in ids]
    if stale or rows - noted:
        with catalog.write() as connection:
            if stale:
                this = (
                    immich_tags.c.file_id == bindparam("id"),
                    immich_tags.c.tag == bindparam("path"),
                )
                connection.execute(delete(immich_tags).where(*this), stale)
            kept = present(connection, files.c.id, {id for id, _ in rows - noted})
            if new := [{"file_id": id, "tag": tag} for id, tag in rows - noted if id in kept]:
                connection.execute(insert(immich_tags), new)


def plain_tag(tag: str) -> str:
    return "/".join(filter(None, map(str.strip, tag.split("/"))))


def _tags(packet: Packet) -> list[str]:
    if packet.find(TAGS_LIST) is not None:
        return packet.texts(TAGS_LIST)
    swap = str.maketrans("|/", "/|")
    return [text.translate(swap) for text in packet.texts(HIERARCHICAL)]


def _is_in_media_folder(file: Path) -> bool:
    """Otherwise it is a copy of the upload, whose sidecar Immich never sees."""
    return any((folder / ".immich").exists() for folder in file.parents)
