"""Telling which words of a line are dates, kinds, people, places and names of files or folders.

Those that can mean nothing else are taken first. Then a word such as `may`, `turkey` or `video`
is taken only if its neighbours do not make it part of a description.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise, product, takewhile
from typing import Literal

from tagger.base.spelling import bare, bare_words
from tagger.catalog.query.filters import Kind, Query
from tagger.catalog.query.line.dates import NUMBERS, read_date
from tagger.catalog.query.line.english import GLUE, is_english
from tagger.catalog.query.line.library import Library
from tagger.catalog.query.line.tokens import Token
from tagger.catalog.query.periods import Dates
from tagger.places.gazetteer import Place, places_named

Family = Literal["date", "kind", "person", "place", "stars", "words"]

EITHER = frozenset({"or", "nor", ","})
NOT = frozenset({"without", "not", "no", "except", "excluding", "neither"})
JOURNEYS = frozenset({"trip", "holiday", "holidays", "vacation", "visit"})
"""Beside a place or a season, these add nothing that a picture shows."""
AROUND_KM = 30.0

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("photo", "photograph", "picture", "pic", "image"), "photo"),
    **dict.fromkeys(("video", "clip", "movie", "film", "footage"), "video"),
}
_HANDLES_PICTURES = re.compile(
    "(tak|watch|mak|draw|paint|hang|edit|record|shoot|hold|fram)(ing|ed)"
)
_BEFORE_A_PLACE = frozenset({"in", "at", "from", "to", "near", "around"})
_ALSO_OTHER_THINGS = re.compile("[a-z]{3}|march|fall|spring")
_STARS = re.compile(
    r"(?P<rated>rated )?(?:at least )?(?P<count>[1-5]|one|two|three|four|five)\+?"
    r"(?: or more)?(?P<stars>[ -]stars?)?(?: (?:or|and) (?:more|better|higher|above|up))? "
)
_LONGEST_NAME = 5


@dataclass(frozen=True)
class Term:
    family: Family
    any_of: tuple[Query, ...]
    label: str
    start: int
    end: int
    """Of its words in the line."""
    is_literal: bool = False


Item = Token | Term


def words_of(tokens: Sequence[Token]) -> list[str]:
    return [word for it in tokens for word in bare_words(it.key.removesuffix("'s"))]


def is_ordinary(tokens: Sequence[Token]) -> bool:
    """English words, or small numbers."""
    return all(is_english(it) or (it.isdecimal() and len(it) < 3) for it in words_of(tokens))


def text_of(tokens: Sequence[Token]) -> str:
    return " ".join(it.text for it in tokens).replace(" ,", ",")


def describes(item: Item | None) -> bool:
    """Whether it is a word that may be part of what a picture shows."""
    return isinstance(item, Token) and not any(item.key in it for it in (GLUE, EITHER, NOT))


class _Cursor:
    """A place in the line, and the words from there up to the next term."""

    def __init__(self, items: Sequence[Item], at: int) -> None:
        self._items, self._at = items, at
        self.tokens = [it for it in takewhile(_is_token, items[at:]) if isinstance(it, Token)]
        self.keys = [it.key for it in self.tokens]

    def key_before(self, back: int = 1) -> str:
        item = self._item(-back)
        return item.key if isinstance(item, Token) else ""

    @property
    def ends_a_phrase(self) -> bool:
        """As `spring` does in `hot spring`, but not in `skiing spring`."""
        return self.key_before() in ("a", "an") or self._is_noun_or_adjective(-1)

    def starts_a_phrase(self, words: int) -> bool:
        """As `may` does in `may pole`, but not in `may swimming`."""
        return self._is_noun_or_adjective(words)

    def stands_alone(self, words: int) -> bool:
        neighbours = describes(self._item(-1)) or describes(self._item(words))
        return not (neighbours or self.ends_a_phrase)

    def runs(self) -> list[list[Token]]:
        """Those that may be a name, the longest first."""
        words = list(takewhile(lambda it: it.key not in NOT | {"or"}, self.tokens[:_LONGEST_NAME]))
        runs = (words[:length] for length in range(len(words), 0, -1))
        return [it for it in runs if describes(it[0]) and describes(it[-1])]

    def term(self, words: int, family: Family, label: str, *any_of: Query | None) -> Term:
        first, last = self.tokens[0], self.tokens[words - 1]
        return Term(family, tuple(filter(None, any_of)), label, first.start, last.end)

    def _is_noun_or_adjective(self, offset: int) -> bool:
        item = self._item(offset)
        if not (isinstance(item, Token) and describes(item)):
            return False
        is_verb = item.key.endswith("ing") and not re.fullmatch("(morn|even|stock)ing", item.key)
        return not (is_verb or item.key in JOURNEYS or item.key.removesuffix("s") in _KINDS)

    def _item(self, offset: int) -> Item | None:
        return self._items[at] if 0 <= (at := self._at + offset) < len(self._items) else None


def _is_token(item: Item) -> bool:
    return isinstance(item, Token)


class TermFinder:
    def __init__(self, library: Library, today: date) -> None:
        self._library, self._today = library, today

    def items(self, tokens: Sequence[Token]) -> list[Item]:
        """The line, with a term in place of the words of each."""
        items: list[Item] = [*self._with_plain_words(tokens)]
        finders: list[Callable[[_Cursor], Term | None]] = [
            _quoted,
            _stars,
            _nobody,
            _alone,
            lambda it: self._date(it, only_if_sure=True),
            self._person,
            _kind,
            self._place,
            lambda it: self._date(it, only_if_sure=False),
            self._place,  # again, since `turkey` stands alone once `summer` is a date
            self._name,
        ]
        for find in finders:
            at = 0
            while at < len(items):
                if isinstance(items[at], Token) and (term := find(_Cursor(items, at))):
                    items[at:] = [term, *(it for it in items[at:] if it.start >= term.end)]
                at += 1
        # `outside Italy` is not in Italy, but `playing outside` is a picture.
        for at, (item, following) in enumerate(pairwise(items)):
            is_before_place = isinstance(following, Term) and following.family == "place"
            if is_before_place and isinstance(item, Token) and item.key == "outside":
                items[at] = item._replace(key="not")
        return items

    def _with_plain_words(self, tokens: Sequence[Token]) -> list[Token]:
        """Nothing is a choice in `trick or treating`, and nothing negated in `forget me not`."""
        keys = [it.key for it in tokens]
        if not (signs := {at for at, it in enumerate(keys) if it in EITHER | NOT}):
            return list(tokens)
        plain = {len(keys) - 1} if keys[-1] == "not" else set()
        for name, at in product(self._library.action_wordings, range(len(keys))):
            if keys[at : at + len(name)] == name:
                plain.update(range(at, at + len(name)))
        plain &= signs
        # No typed word has a key that ends in a full stop, so these are signs no longer.
        return [it._replace(key=it.key + "." * (at in plain)) for at, it in enumerate(tokens)]

    def _date(self, here: _Cursor, only_if_sure: bool) -> Term | None:
        north = read_date(here.keys, self._today, south=False)
        if not (north and (south := read_date(here.keys, self._today, south=True))):
            return None
        tokens, word = here.tokens[: north.words], here.keys[0]
        if north.is_bare and not any(it.key[0].isdecimal() for it in tokens):
            is_led = here.key_before() in ("in", "during")
            is_month = not north.is_occasion
            is_doubtful = north.words == 1 and _ALSO_OTHER_THINGS.fullmatch(word)
            if (
                (only_if_sure and not (is_led and is_month))
                or ((is_doubtful or not is_month) and here.starts_a_phrase(north.words))
                or (is_doubtful and here.ends_a_phrase)
            ):
                return None
        is_season = north.periods != south.periods
        dates = Dates(north.periods, south.periods, is_season and self._library.lives_south)
        own = dates.south if dates.lives_south else dates.north
        label = " or ".join(map(str, own)) if len(own) <= 2 else f"in {text_of(tokens)}"
        label = f"taken {label}"
        if is_season:
            other = "north" if dates.lives_south else "south"
            label = f"{text_of(tokens)} ({label}, or in that season {other} of the equator)"
        # A folder `Christmas 2020` or `Wedding 1985` may hold other days, or scans with no date.
        headings = [words_of(tokens)] if north.is_occasion else []
        if north.words == 1 and word.isdecimal():
            beside = bare_words(here.key_before()), words_of(here.tokens[1:2])
            headings = [beside[0] + [word], [word] + beside[1]]
            headings = [it for it in headings if len(it) > 1 and not GLUE.intersection(it)]
        named = [self.named(it, headings_only=True) for it in headings]
        label += ", or so named" * any(named)
        return here.term(north.words, "date", label, Query(dates=dates), *named)

    def _person(self, here: _Cursor) -> Term | None:
        for run in here.runs() if self._library.names else ():
            text = re.sub("['\u2019]s?$", "", text_of(run))
            if "," in text or not (people := self._library.people_called(text)):
                continue
            if here.key_before() == "in" and text == text_of(run) and self._place(here):
                return None  # `in Florence`, though a friend has that name
            # `green` is not Emma Green, nor is the flower in `a red rose` Rose.
            if is_ordinary(run) and len(run) == 1:
                people = [it for it in people if bare_words(it)[:1] == words_of(run)]
                if not people or (here.ends_a_phrase and not text.istitle()):
                    continue
                if self._library.is_action(text_of(here.tokens[:2])):
                    continue
            is_as_typed = all(text.casefold() in it.casefold() for it in people)
            who = text if is_as_typed else ",".join(it.replace(",", " ") for it in people)
            return here.term(len(run), "person", " or ".join(people), Query(who=(who,)))
        return None

    def _place(self, here: _Cursor) -> Term | None:
        has_article = here.key_before() == "the"
        lead = here.key_before(1 + has_article)
        is_led = lead in _BEFORE_A_PLACE
        for run in here.runs():
            text = text_of(run)
            if not (places := self._places_meant(here, run, is_led, has_article)):
                continue
            name = (
                places[0].full_name
                if len(places) == 1
                else text.title()
                if text.islower()
                else text
            )
            within = AROUND_KM if lead in ("near", "around") else None
            named = self.named(words_of(list(takewhile(lambda it: it.key != ",", run))))
            # Alone, `turkey` may as well be the bird.
            is_seen = is_ordinary(run) and not is_led and text.islower()
            shown = Query(phrases=(text,)) if is_seen else None
            label = f"taken {'near' if within else 'in'} {name}"
            label += ", or so named" * bool(named) + f', or shows "{text}"' * is_seen
            return here.term(
                len(run), "place", label, Query(near=places, within=within), named, shown
            )
        return None

    def _places_meant(
        self, here: _Cursor, run: list[Token], is_led: bool, has_article: bool
    ) -> tuple[Place, ...]:
        library, text = self._library, text_of(run)
        is_word, is_capital = is_ordinary(run), text[0].isupper()
        is_marked = is_capital and (is_led or here.tokens[0].start > 0)
        if is_word and not is_marked:
            is_apart = not here.starts_a_phrase(len(run)) if is_led else here.stands_alone(len(run))
            if not is_apart or (has_article and len(run) == 1):
                return ()
        if not is_led and (not library.has_positions or library.is_action(text)):
            return ()
        if is_word and not (library.has_positions or is_capital):
            return ()
        places = places_named(text)
        if is_word and not (is_led and is_capital):
            # There is a Beach in North Dakota, and a Lake County in many states.
            places = tuple(it for it in places if it.is_well_known and not _is_district(it))
        # That no file was taken there is the answer, where a place is surely meant.
        is_famous = any(it.is_well_known and not _is_district(it) for it in places)
        is_country = any(it.kind == "country" for it in places)
        is_sure = is_country or (is_famous if is_word and is_capital else not is_word)
        return places if (is_led and is_sure) or library.was_at(places) else ()

    def _name(self, here: _Cursor) -> Term | None:
        """A word that no picture shows, such as `DSC_0412` or a pet's name."""
        token = here.tokens[0]
        if not (describes(token) and (words := words_of([token]))):
            return None
        if is_ordinary([token]):
            # `Max swimming`, where Max is a keyword.
            is_name = token.text.istitle() and "".join(here.keys[1:2]).endswith("ing")
            is_action = self._library.is_action(text_of(here.tokens[:2]))
            if not is_name or is_action or not self._library.writings.is_keyword(bare(token.text)):
                return None
        is_code = bool(re.search(r"[a-z]_?\d{4}", token.key))
        if not (named := self.named(words)) and not is_code:
            return None
        return here.term(1, "words", f'named "{token.text}"', named or Query(file_ids=()))

    def named(self, words: Sequence[str], headings_only: bool = False) -> Query | None:
        written = self._library.writings.holding(words, headings_only) if words else None
        return written and Query(written=(written,))


def _is_district(place: Place) -> bool:
    return place.kind == "region" and place.region is not None


def _quoted(here: _Cursor) -> Term | None:
    text, _, start, end = token = here.tokens[0]
    if not token.is_quoted:
        return None
    return Term("words", (Query(phrases=(text,)),), f'shows "{text}"', start, end, True)


def _stars(here: _Cursor) -> Term | None:
    said = _STARS.match(" ".join(here.keys) + " ")
    if not (said and (said["rated"] or said["stars"])):
        return None
    count = NUMBERS.get(said["count"]) or int(said["count"])
    return here.term(len(said[0].split()), "stars", f"rated {count} or more", Query(rating=count))


def _nobody(here: _Cursor) -> Term | None:
    said = re.match(
        "(nobody|no one|(no|without)( any)? (people|person|anyone)) ", " ".join(here.keys) + " "
    )
    return said and here.term(len(said[1].split()), "person", "nobody", Query(people=(0, 0)))


def _alone(here: _Cursor) -> Term | None:
    return (
        here.term(1, "person", "one person", Query(people=(1, 1)))
        if here.keys[0] == "alone"
        else None
    )


def _kind(here: _Cursor) -> Term | None:
    word, before = here.keys[0], here.key_before()
    if not (kind := _KINDS.get(word.removesuffix("s"))):
        return None
    is_handled = _HANDLES_PICTURES.fullmatch(here.key_before(1 + (before in ("a", "an", "the"))))
    is_described = before in ("a", "an") and here.keys[1:2] != ["of"]
    if is_handled or is_described or (not word.endswith("s") and here.starts_a_phrase(1)):
        return None  # taking photos, holding a picture, video games
    return here.term(1, "kind", f"{kind}s", Query(kind=kind))
