"""The line that was probably meant, where some of its words are unknown."""

import re

from sqlalchemy import Connection

from tagger.base.spelling import bare, bare_words, one_slip_from
from tagger.catalog.query.filters import Reading
from tagger.catalog.query.line.english import action_words, english_among
from tagger.catalog.query.line.library import Library
from tagger.places.gazetteer import place_spelt_like, places_named

_SHORTEST, _LONGEST = 3, 30
_SHORTEST_GUESS = 6
"""A shorter word of any language is one slip from some English word."""


def respelt(connection: Connection, reading: Reading, found_nothing: bool) -> str | None:
    library, line = Library(connection, ()), reading.line
    for typed in reading.unknown:
        if not (typed.isalpha() and _SHORTEST <= len(typed) <= _LONGEST):
            continue
        if meant := _meant(library, typed, found_nothing or len(typed) >= _SHORTEST_GUESS):
            meant = meant.title() if typed.istitle() else meant
            line = re.sub(rf"(?<!\w){typed}(?!\w)", meant, line)
    return line if line != reading.line else None


def _meant(library: Library, typed: str, may_guess: bool) -> str | None:
    """The library's own words are likelier than any other."""
    near = one_slip_from(bare(typed))
    own = library.writings.all_heading_words().union(*map(bare_words, library.names))
    if found := [it for it in near if it in own]:
        return found[0]
    if not may_guess:
        return None
    if found := [it for it in near if it in action_words()] or english_among(near):
        return found[0]
    place = place_spelt_like(typed) if library.has_positions else None
    return place if place and library.was_at(places_named(place)) else None
