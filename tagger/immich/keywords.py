"""The keywords in a sidecar that a change of tags would erase or hide, if Immich lacks them.

With each change, Immich writes all the tags that it knows over the sidecar's `digiKam:TagsList`.
"""

from contextlib import suppress
from pathlib import Path

from tagger.immich.account import Asset
from tagger.immich.matching import File
from tagger.xmp.read.packet import HIERARCHICAL, TAGS_LIST, Packet, XmpError, read_sidecar


def sidecar_tags(asset: Asset, copies: list[File]) -> set[str]:
    """The tags that Immich would read from the asset's sidecar."""
    for file in (Path(it.path) for it in copies):
        for sidecar in (file.with_name(f"{file.name}.xmp"), file.with_suffix(".xmp")):
            with suppress(OSError, XmpError):  # The scan reports those that cannot be read.
                packet = Packet(read_sidecar(sidecar))
                if not asset.checksum or _is_in_media_folder(file):
                    return set(map(plain_tag, _tags(packet))) - {""}
    return set()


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
