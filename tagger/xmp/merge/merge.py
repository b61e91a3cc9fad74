"""A sidecar's new bytes, from its old ones and our keywords. Touches no file."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from tagger.xmp.merge.copies import Levels, Seeds, Source
from tagger.xmp.merge.draft import Draft, Wish

_PLAIN = re.compile("[A-Za-z0-9 ]*")
"""Spelled alike in XML, in JSON and in every list."""
_BLANK = os.urandom(8).hex() + "{:04}"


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
        if not any(source.xmp or "dc:subject" in dict(source.legacy) for source in found):
            return _new(catalog, wishes, found)
        return _merge(data, catalog, wishes, sharing, lambda: found)
    return _merge(data, catalog, wishes, sharing, sources)


@lru_cache(maxsize=4096)
def _new(catalog: str, wishes: tuple[Wish, ...], sources: tuple[Source, ...]) -> Merged:
    """Photos straight from one camera get the same sidecar, with other words in its blanks."""
    words = sorted({keyword[-1] for wish in wishes for keyword in wish.keywords})
    if not _PLAIN.fullmatch("".join(words)) or not all(words) or any(it.written for it in wishes):
        return _form(catalog, wishes, sources)
    blanks = {word: _BLANK.format(rank) for rank, word in enumerate(words)}
    blanked = tuple(
        Wish(wish.file, tuple((*it[:-1], blanks[it[-1]]) for it in wish.keywords))
        for wish in wishes
    )
    form = _form(catalog, blanked, sources)
    data = form.data or b""
    for word, blank in blanks.items():
        data = data.replace(blank.encode(), word.encode())
    return Merged(data, form.vanished)


@lru_cache(maxsize=256)
def _form(catalog: str, wishes: tuple[Wish, ...], sources: tuple[Source, ...]) -> Merged:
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
