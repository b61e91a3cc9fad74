"""Putting a line's terms together with either, not and and. What is left goes to the picture."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce
from itertools import groupby, pairwise

from sqlalchemy import Connection

from tagger.base.errors import UsageError
from tagger.catalog.query.filters import Part, Query, Reading, object_named
from tagger.catalog.query.line.english import singulars
from tagger.catalog.query.line.library import Library
from tagger.catalog.query.line.terms import (
    EITHER,
    JOURNEYS,
    NOT,
    Item,
    Term,
    TermFinder,
    describes,
    is_ordinary,
    text_of,
    words_of,
)
from tagger.catalog.query.line.tokens import Token, tokens_of

MOST_WORDS = 60


@dataclass(frozen=True)
class _Joined:
    """A term, with what stands between it and the one before."""

    term: Term
    joint: str
    """`or`, a comma, `and` or nothing."""
    negated: bool
    start: int
    """Of those words between."""


def today() -> date:
    return date.today()


def read_line(connection: Connection, line: str) -> Query:
    """The filters that it stands for. All of them may repeat, so they add to any others."""
    tokens = tokens_of(line)
    if not any(character.isalnum() for it in tokens for character in it.text):
        raise UsageError(f"{line!r} has no words to search for.")
    if len(tokens) > MOST_WORDS:
        raise UsageError(f"The search is too long. It may have {MOST_WORDS} words.")
    library = Library(connection, [words_of([it]) for it in tokens if describes(it)])
    finder = TermFinder(library, today())
    items = finder.items(tokens)
    groups = _paired(_grouped(_clauses_joined(list(_Phrases(library, finder).joined(items)))))
    query = reduce(_with, groups, Query())
    strange = (it for it in items if isinstance(it, Token) and not is_ordinary([it]))
    parts = tuple(_part(line, group, groups) for group in groups)
    return replace(
        query,
        reading=Reading(line, parts, tuple(it.text for it in strange), _only_phrase(line, groups)),
    )


class _Phrases:
    """Makes terms of the words that are left."""

    def __init__(self, library: Library, finder: TermFinder) -> None:
        self._library, self._finder = library, finder

    def joined(self, items: Sequence[Item]) -> Iterator[_Joined]:
        travels = any(isinstance(it, Term) and it.family in ("place", "date") for it in items)
        if not any(isinstance(it, Term) or describes(it) for it in items):
            tokens = [it for it in items if isinstance(it, Token)]
            yield _Joined(self._phrase(tokens, False), "", False, 0)
        between: list[Token] = []
        at, negated = 0, False
        while at < len(items):
            item = items[at]
            keys = [it.key for it in between]
            joint = (
                "or" if {"or", "nor"} & {*keys} else "and" if "and" in keys else "," * ("," in keys)
            )
            if negated and "with" in keys and joint != "or":
                joint = ""  # `without dogs and with cats` wants the cats.
            marks = [it for it in between if it.key in NOT]
            if isinstance(item, Token):
                run = _phrase_at(items, at, ends_at_and=bool(marks or (negated and joint)))
                if not run or (travels and len(run) == 1 and item.key in JOURNEYS):
                    between.append(item)
                    at += 1
                    continue
                has_article = bool(keys) and keys[-1] in ("a", "an")
                is_unwanted = bool(marks or (negated and joint))
                term = self._phrase(between[-1:] * has_article + run, is_unwanted)
                at += len(run)
            else:
                term, at = item, at + 1
            negated = bool(marks or (negated and joint))
            start = between[0].start if between else term.start
            term = replace(term, start=marks[0].start) if marks else term
            yield _Joined(term, joint, bool(marks), start)
            between = []

    def _phrase(self, run: list[Token], is_unwanted: bool) -> Term:
        """It is seen, or written, or part of it is written and the rest is seen."""
        text, telling = text_of(run), [it for it in run if describes(it)]
        action = self._library.shown_or_tagged(text)
        any_of = list(action or [Query(phrases=(text,))])
        # A dog in a corner is missed by the phrase, but not by the detector.
        if is_unwanted and len(telling) == 1:
            things = filter(None, map(object_named, singulars(telling[0].key)))
            any_of += [Query(objects=((it,),)) for it in things][:1]
        each = [self._finder.named(words_of([it])) for it in telling]
        written = [it.written[0] for it in each if it]
        named = [Query(written=tuple(written))] if telling and all(each) else []
        if not (is_unwanted or action):
            named += self._partly_named(run)
        ways = ["shows", *["is tagged"] * bool(action), *["is named"] * bool(named)]
        label = f'{" or ".join(ways)} "{text}"'
        is_literal = len(any_of) == 1 and not named
        return Term("words", (*any_of, *named), label, run[0].start, run[-1].end, is_literal)

    def _partly_named(self, run: list[Token]) -> Iterator[Query]:
        """As `birthday cake` is by any cake in a folder `Birthday`."""
        cuts = range(1, len(run))
        starts = [(run[:at], run[at:]) for at in reversed(cuts)]
        for splits in (starts, [(run[at:], run[:at]) for at in cuts]):
            for written, seen in ((_trimmed(one), _trimmed(other)) for one, other in splits):
                if seen and (named := self._finder.named(words_of(written))):
                    yield replace(named, phrases=(text_of(seen),))
                    break


def _phrase_at(items: Sequence[Item], at: int, ends_at_and: bool) -> list[Token]:
    run: list[Token] = []
    for item in items[at:] if describes(items[at]) else ():
        if (
            isinstance(item, Term)
            or item.key in EITHER | NOT
            or (ends_at_and and item.key == "and")
        ):
            break
        run.append(item)
    return _trimmed(run)


def _trimmed(run: list[Token]) -> list[Token]:
    telling = [at for at, it in enumerate(run) if describes(it)]
    return run[telling[0] : telling[-1] + 1] if telling else []


def _clauses_joined(terms: list[_Joined]) -> list[_Joined]:
    """`Emma swimming or Noah skiing` is a choice between two pairs, not of `swimming or Noah`."""
    cuts = [at for at, it in enumerate(terms) if at and it.joint in ("or", ",")]
    clauses = [terms[start:end] for start, end in pairwise([0, *cuts, len(terms)])]
    shared = set.intersection(*({it.term.family for it in clause} for clause in clauses))
    is_local = any(terms[at - 1].term.family == terms[at].term.family for at in cuts)
    if not cuts or len(shared) < 2 or is_local or any(it.negated for it in terms):
        return terms
    choices = [_grouped([it for it in clause if it.term.family in shared]) for clause in clauses]
    any_of = tuple(reduce(_with, choice, Query()) for choice in choices)
    label = " or ".join(f"({', '.join(it.term.label for it in choice)})" for choice in choices)
    first = choices[0][0]
    whole = Term("words", any_of, label, first.term.start, choices[-1][-1].term.end)
    others = [replace(it, joint="") for it in terms if it.term.family not in shared]
    return sorted([replace(first, term=whole, joint=""), *others], key=lambda it: it.start)


def _grouped(terms: list[_Joined]) -> list[_Joined]:
    """One for each set of alternatives."""
    groups: list[_Joined] = []
    family = None
    for at, it in enumerate(terms):
        is_alike, family = it.term.family == family, it.term.family
        # A file has one date, one place and one kind, so `2019 and 2021` means either.
        is_single = family in ("date", "place", "kind") or bool(groups and groups[-1].negated)
        _, listed = next(groupby(terms[at:], lambda other: other.term.family))
        needs_all = not is_single and family == "person" and any(o.joint == "and" for o in listed)
        # `without dogs and Emma` is neither, but `without dogs and Emma swimming` starts afresh.
        is_also_unwanted = (
            bool(groups and groups[-1].negated)
            and {family, groups[-1].term.family} == {"person", "words"}
            and not (terms[at + 1 :] and _is_pair([it], terms[at + 1 :]))
        )
        is_choice = {
            "or": True,
            ",": is_alike and not needs_all,
            "and": (is_alike and is_single) or is_also_unwanted,
            "": is_alike and _are_apart(groups[-1].term, it.term),
        }[it.joint]
        if groups and is_choice and not it.negated:
            last = groups[-1].term
            any_of, label = last.any_of + it.term.any_of, f"{last.label} or {it.term.label}"
            groups[-1] = replace(
                groups[-1], term=Term(family, any_of, label, last.start, it.term.end)
            )
        else:
            groups.append(it)
    return groups


def _paired(groups: list[_Joined]) -> list[_Joined]:
    """In `Emma swimming and Noah skiing`, each does only what follows their own name."""
    runs = [list(run) for _, run in groupby(groups, _role)]
    starts = [at for at, it in enumerate(pairwise(runs)) if _is_pair(*it)]
    for at in reversed(starts) if len(starts) > 1 else ():
        pair = runs[at] + runs[at + 1]
        labels = (f"not ({it.term.label})" if it.negated else it.term.label for it in pair)
        label, start, end = f"({', '.join(labels)})", pair[0].term.start, pair[-1].term.end
        whole = Term("words", (reduce(_with, pair, Query()),), label, start, end)
        runs[at : at + 2] = [[replace(pair[0], term=whole)]]
    return [it for run in runs for it in run]


def _role(it: _Joined) -> str:
    is_named = not it.negated and all(one.who for one in it.term.any_of)
    return "named" if is_named else it.term.family


def _is_pair(people: list[_Joined], doings: list[_Joined]) -> bool:
    return (_role(people[0]), _role(doings[0]), doings[0].joint) == ("named", "words", "")


def _are_apart(one: Term, other: Term) -> bool:
    """As the dates of `2019 2021` are, and those of `2015-2017 july` are not."""
    if not ((first := one.any_of[0].dates) and (second := other.any_of[0].dates)):
        return False
    return max(first.bounds[0], second.bounds[0]) >= min(first.bounds[1], second.bounds[1])


def _with(query: Query, group: _Joined) -> Query:
    """As a plain filter where there is one, since `--who` and the exports look at those."""
    any_of = group.term.any_of
    if group.negated:
        return replace(query, unless=query.unless + any_of)
    if all(it.who and it == Query(who=it.who[:1]) for it in any_of):
        return replace(query, who=(*query.who, ",".join(it.who[0] for it in any_of)))
    if len(any_of) == 1 and any_of[0].phrases and not any_of[0].who:
        return replace(query, phrases=query.phrases + any_of[0].phrases)
    return replace(query, either=(*query.either, any_of))


def _only_phrase(line: str, groups: Sequence[_Joined]) -> str | None:
    if len(groups) != 1:
        return None
    term = groups[0].term
    typed = text_of(tokens_of(line[term.start : term.end]))
    return typed if term.any_of[0].phrases == (typed,) else None


def _part(line: str, group: _Joined, groups: Sequence[_Joined]) -> Part:
    term = group.term
    others = " ".join(line[it.start : it.term.end] for it in groups if it is not group)
    typed = re.sub('["“”„«»]', "", line[term.start : term.end])
    return Part(
        f"not ({term.label})" if group.negated else term.label,
        re.sub(r"^(?:(?:of|and|with|but) |[,;] ?)+", "", others).replace(" ,", ","),
        None
        if term.is_literal and not group.negated
        else f'{line[: term.start]}"{typed}"{line[term.end :]}',
    )
