"""Photoshop's resource blocks, the wrapping in which JPEG and PNG carry IPTC."""

import re

_IPTC_RESOURCE = re.compile(rb"8BIM\x04\x04(.)", re.DOTALL)


def iptc_records(resources: bytes) -> bytes | None:
    if resources.startswith(b"\x1c"):
        return resources
    if not (found := _IPTC_RESOURCE.search(resources)):
        return None
    name_length = found[1][0]
    start = found.end() + (name_length | 1) + 4
    return resources[start : start + int.from_bytes(resources[start - 4 : start])]
