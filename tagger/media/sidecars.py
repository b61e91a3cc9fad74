"""What a file's sidecars say of it: XMP files, Google Takeout's JSON and iCloud's tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from pathlib import Path

from tagger.media.dates import Date, Position, best_date
from tagger.media.icloud import is_photo_details, read_photo_details
from tagger.media.kinds import LIVE_PHOTO_SECONDS, kind_of
from tagger.media.metadata import SidecarMetadata
from tagger.media.partial_metadata import combined, date_fields, from_xmp
from tagger.media.takeout import is_json, read_takeout
from tagger.xmp.packet import XmpError
from tagger.xmp.user_metadata import UserMetadata, sidecar_metadata


def read_sidecars(
    file: Path,
    names: Sequence[str],
    date: Date | None = None,
    position: Position | None = None,
    duration: float | None = None,
) -> SidecarMetadata | None:
    """The last three arguments are the file's own. The result has a date only if it is better.

    Keywords add up. Otherwise the last XMP file wins, and Takeout's JSON fills the gaps.
    """
    if not names:
        return None
    paths = [file.with_name(name) for name in names]
    problems: dict[str, str] = {}
    xmps = list(_read_xmps(paths, problems))
    if (duration or 0) > LIVE_PHOTO_SECONDS:  # `IMG_1.xmp` may say that it is an unrelated photo's
        xmps = [it for it in xmps if kind_of(f"a.{it.for_extension}") != "photo"]
    jsons = (it for it in paths if is_json(it.name))
    takeout = read_takeout(jsons, file, date, duration, problems)
    tables = (it for it in paths if is_photo_details(it.name))
    icloud = read_photo_details(tables, file.name, duration, problems)
    found = combined([*(from_xmp(xmp, "sidecar") for xmp in xmps), takeout, icloud])
    own = date
    if date and date.source == "video_utc" and found.position and not position:
        with suppress(OSError, OverflowError):  # it was made local by this machine's zone
            own = replace(date, time=date.time.astimezone(UTC))
    best = best_date([*filter(None, [own]), *found.dates], found.position or position)
    latitude, longitude = found.position or (None, None)
    turned = _turning(xmps, file.name)
    copied = combined([from_xmp(it.with_copies, "sidecar") for it in xmps if it.with_copies])
    copies = SidecarMetadata(
        tuple(copied.keywords), copied.rating, description=copied.description, faces=copied.faces
    )
    return SidecarMetadata(
        keywords=tuple(found.keywords),
        rating=found.rating,
        labels=found.labels,
        description=found.description,
        latitude=latitude,
        longitude=longitude,
        orientation=turned.orientation if turned else None,
        faces=found.faces,
        withheld=found.withheld,
        problems=problems,
        only_in_tags=_only_in_tags(xmps, takeout.keywords),
        copies=None if copies == SidecarMetadata() else copies,
        **date_fields(None if best == date else best),
    )


def usual_sidecars(file: Path) -> list[Path]:
    """Where apps put a file's XMP, in the order of a scan, for want of its folder's listing."""
    bases = [file.stem, *(file.stem + it for it in (file.suffix.lower(), file.suffix))]
    return [file.with_name(base + it) for base in dict.fromkeys(bases) for it in (".XMP", ".xmp")]


def turning_sidecar(sidecars: Iterable[Path], name: str) -> UserMetadata | None:
    """The one, if any, that turns the photo called `name`."""
    return _turning(_read_xmps(sidecars, {}), name)


def _only_in_tags(xmps: Sequence[UserMetadata], others: Iterable[str]) -> dict[str, list[str]]:
    mentions = Counter([*others, *(word for it in xmps for word in it.keywords)])
    paths = defaultdict(list)
    for path in (path for it in xmps for path in it.tags_list):
        for level in path.split("/"):
            paths[level].append(path)
    return {word: own for word, own in paths.items() if len(own) == mentions[word]}


def _turning(xmps: Iterable[UserMetadata], name: str) -> UserMetadata | None:
    """Ignores orientation 1, which many apps write by default, and a RAW's sidecar for its JPEG."""
    extension = name.rpartition(".")[2].lower()
    own = (it for it in xmps if it.for_extension.lower() in ("", extension))
    return next((it for it in own if it.orientation not in (None, 1)), None)


def _read_xmps(paths: Iterable[Path], problems: dict[str, str]) -> Iterator[UserMetadata]:
    """The last first."""
    for path in reversed([it for it in paths if it.suffix.lower() == ".xmp"]):
        try:
            yield sidecar_metadata(path)
        except OSError as error:
            problems[path.name] = str(error.strerror)
        except XmpError as error:
            problems[path.name] = str(error)
