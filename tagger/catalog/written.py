"""What a file's sidecars last got from us. Apart from its table, to import without SQLAlchemy."""

from typing import NamedTuple


class Written(NamedTuple):
    path: str
    """The file's, at the time."""
    sidecars: tuple[str, ...]
    keywords: tuple[tuple[str, ...], ...]
    """Each with its parents."""
    regions_of: int | None
    """The picture whose boxes were asked for."""
    vanished: int = 0
