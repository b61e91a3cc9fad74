"""Date, camera and position, as phones and cameras put them in a video's container."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta

from tagger.media.capture import Capture, camera_name, clock_time, position

_APPLE = "com.apple.quicktime."
_ISO_6709 = re.compile(r"([+-])(\d{2,6}(?:\.\d+)?)([+-])(\d{3,7}(?:\.\d+)?)")
_UTC_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)")
_UNSET_CLOCKS = (datetime(1904, 1, 1), datetime(1970, 1, 1))


def read_capture(container_tags: Mapping[str, str]) -> Capture:
    tags = {name.lower(): value for name, value in container_tags.items()}

    def first(*names: str) -> str:
        return next((tags[name] for name in names if tags.get(name)), "")

    # In UTC by the standard, but most cameras write their own clock and name no zone.
    created = clock_time(first("creation_time"))
    if created in _UNSET_CLOCKS:
        created = None
    if created and (offset := _UTC_OFFSET.match(first("com.samsung.android.utc_offset"))):
        shift = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        created += shift if offset[1] == "+" else -shift
    return Capture(
        clock_time(first(_APPLE + "creationdate", "date")),
        camera_name(
            first(_APPLE + "make", "com.android.manufacturer", "make"),
            first(_APPLE + "model", "com.android.model", "model"),
        ),
        _position(first(_APPLE + "location.iso6709", "location")),
        created,
    )


def _position(text: str) -> tuple[float, float] | None:
    if not (found := _ISO_6709.match(text)):
        return None
    return position(_degrees(found[1], found[2], 2), _degrees(found[3], found[4], 3))


def _degrees(sign: str, number: str, degree_digits: int) -> float:
    """Further whole digits are minutes, then seconds."""
    places = (len(number.partition(".")[0]) - degree_digits) // 2
    rest, angle = float(number), 0.0
    for _ in range(places):
        rest, part = divmod(rest, 100)
        angle = (angle + part) / 60
    return (rest + angle) * (-1 if sign == "-" else 1)
