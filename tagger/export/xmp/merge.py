"""A sidecar's new bytes, from its old ones and our keywords. Touches no file."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from tagger.export.xmp.draft import Draft, Wish
from tagger.export.xmp.seeds import Levels, Seeds, Source


@dataclass(frozen=True, slots=True)
class Merged:
    data: bytes | None
    """The old bytes themselves if nothing changed. None if there should be no sidecar."""
    vanished: dict[str, set[Levels]]
    """By file, the keywords that were left away."""


def merge(
    data: bytes | None,
    catalog: str,
    wishes: tuple[Wish, ...],
    sharing: tuple[str, ...],
    sources: Callable[[], tuple[Source, ...]] | None,
) -> Merged:
    """`sharing` has all files of this sidecar. Without `sources`, copies are not refreshed."""
    if data is None and sources and all(it.keywords and not it.add_regions for it in wishes):
        found = sources()
        if not any(source.xmp for source in found):
            return _new(catalog, wishes, found)
        return _merge(data, catalog, wishes, sharing, lambda: found)
    return _merge(data, catalog, wishes, sharing, sources)


@lru_cache(maxsize=4096)
def _new(catalog: str, wishes: tuple[Wish, ...], sources: tuple[Source, ...]) -> Merged:
    """Photos straight from one camera that show the same actions get the very same sidecar."""
    return _merge(None, catalog, wishes, (), lambda: sources)


def _merge(
    data: bytes | None,
    catalog: str,
    wishes: Sequence[Wish],
    sharing: Collection[str],
    sources: Callable[[], tuple[Source, ...]] | None,
) -> Merged:
    draft = Draft(data)
    draft.take_back(catalog, wishes, sharing)
    if draft.record.claims or any(wish.keywords or draft.regions[wish.file] for wish in wishes):
        if sources:
            draft.seed(Seeds.gather(sources()), wishes)
        for wish in wishes:
            draft.claim(catalog, wish)
    return Merged(draft.finish(), draft.vanished)
