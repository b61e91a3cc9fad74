"""What the matcher learns from: phrases, and for each photo whether it shows them.

Most phrases are cut from the captions. A phrase stands for a set of concepts, which are the stems
of its words with synonyms joined. A photo shows it if its captions agree on all of them, and does
not if its labels rule out one.
"""

import csv
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import snowballstemmer

from tagger.actions.vocabulary import vocabulary
from tagger.actions.wording import ARTICLES, singular, wording, words_of
from tagger.scene import OBJECTS
from tagger.training.datasets.photo import LabelledPhoto
from tagger.vision.graphs.builder import Array
from tools.rebuild.documents import KINDS, Document

UNKNOWN, ABSENT, UNMENTIONED, SAID_ONCE, SAID_TWICE, SHOWN = range(6)
"""What a pair of phrase and photo may be. `UNMENTIONED`: a rare thing, in a photo whose labels do
not speak of it. `SHOWN`: said by three captions, or by a label."""

LONGEST = 5
COMBINATIONS = 500
FILLERS = frozenset(
    """a an the some and or but as at in into on onto of off to toward towards with without from by
    for over under through across along around near next beside behind between against above below
    up down out while whilst during before after is are was be being been has have having do doing
    go going get getting it its he she his her him they their them who that this there which one
    other another each very each both all just about like can s t wear wearing dressed no
    """.split()  # noqa: SIM905
)
_JOINS = frozenset({"is", "are", "and", "while", "whilst", "as", "that", "who", "has", "their"})
_stem = cache(snowballstemmer.stemmer("english").stemWord)
_OBJECT_WORDS = {
    "bike": "bike",
    "cell_phone": "phone",
    "dining_table": "table",
    "hot_dog": "hotdog",
    "mouse": "computer mouse",
    "orange": "orange fruit",
    "remote": "remote control",
    "sports_ball": "ball",
    "tie": "necktie",
}
PLAIN_TO_SEE = 0.03
"""The share of a picture from which a boxed object is what the picture shows."""
HINTING = 0.3
"""A concept hints at another that this share of its photos also have."""
RARE = 0.03
"""The share of captioned photos under which a thing is rare."""


@cache
def _kinds() -> tuple[dict[str, str], dict[str, set[str]]]:
    """For a stem, the first of its synonyms, and the broader concepts that it is a kind of."""
    first: dict[str, str] = {}
    broader: dict[str, set[str]] = {}
    with Path(__file__).with_name("kinds.tsv").open(encoding="utf-8", newline="") as table:
        rows = [[cell.split() for cell in row] for row in csv.reader(table, delimiter="\t")][1:]
    for words, _ in rows:
        name = next((first[it] for it in map(_stem, words) if it in first), _stem(words[0]))
        first |= dict.fromkeys(map(_stem, words), name)
    for words, kinds in rows:
        for kind in map(_stem, kinds):
            broader.setdefault(first.get(kind, kind), set()).add(first[_stem(words[0])])
    return first, broader


@cache
def concepts(text: str) -> frozenset[str]:
    stems = (_stem(singular(it)) for it in words_of(text) if it not in FILLERS)
    return frozenset(_kinds()[0].get(it, it) for it in stems)


def with_broader(some: Iterable[str]) -> frozenset[str]:
    found = frozenset(some)
    more = found.union(*(_kinds()[1].get(it, ()) for it in found))
    return found if more == found else with_broader(more)


def choose_phrases(captions: Mapping[Path, Sequence[str]]) -> list[str]:
    """Every word that two of a photo's captions use, and runs of words that two photos show."""
    runs = _runs(captions.values())
    photos = [LabelledPhoto(path, covers=frozenset()) for path in captions]
    states = make_pairs(runs, photos, captions, {})
    chosen = [
        run
        for run, row in zip(runs, states, strict=True)
        if ((row == SHOWN).sum() >= 2 if " " in run else row.max() >= SAID_TWICE)
    ]
    return sorted({*chosen, *_combinations(chosen), *_label_phrases()})


def common_phrases(captions: Mapping[Path, Sequence[str]], count: int) -> list[str]:
    """The words that the most photos' captions agree on."""
    counts: Counter[str] = Counter()
    for five in captions.values():
        own = Counter(word for caption in five for word in set(words_of(caption)) - FILLERS)
        counts.update(word for word, sayers in sorted(own.items()) if sayers >= 3)
    return [word for word, _ in counts.most_common(count)]


def about_people(phrases: Sequence[str], captions: Iterable[Sequence[str]]) -> list[bool | None]:
    """Whether each names a person or what one does, going by what the captions put before it."""
    before: dict[str, Counter[str | bool]] = {}
    for words in (words_of(caption) for five in captions for caption in five):
        for last, word in pairwise(it for it in words if it not in ("is", "are")):
            kind = "person" if "person" in with_broader(concepts(last)) else last in ARTICLES
            before.setdefault(singular(word), Counter())[kind] += 1
    actions = {wording(it.phrase) for it in vocabulary().values()}
    actions |= {it.removeprefix("playing ") for it in actions}

    def judge(phrase: str) -> bool | None:
        if phrase in actions or "person" in with_broader(concepts(phrase)):
            return True
        counts = before.get(first := phrase.split()[0], Counter())
        if counts[True] > counts["person"]:
            return False
        return True if counts["person"] > counts[True] and first.endswith("ing") else None

    return list(map(judge, phrases))


def _runs(captions: Iterable[Sequence[str]]) -> list[str]:
    counts: Counter[str] = Counter()
    for five in captions:
        runs = {
            wording(" ".join(words[start : start + length]))
            for words in map(words_of, five)
            for start in range(len(words))
            for length in range(1, min(LONGEST + 2, len(words) - start) + 1)
            if not {words[start], words[start + length - 1]} & FILLERS
            and not _JOINS.intersection(words[start : start + length])
        }
        counts.update(it for it in runs if len(it.split()) <= LONGEST)
    return sorted(it for it, count in counts.items() if count >= (4 if " " in it else 1))


def _combinations(phrases: Sequence[str]) -> list[str]:
    """Subjects put to the captions' verbs and places at random. Many are true of no photo, though
    each half is true of some, which teaches that a phrase needs all of its words."""
    random = Random(0)
    subjects = "child boy girl baby man woman dog kid toddler person".split()  # noqa: SIM905
    rests = sorted(
        rest
        for subject, _, rest in (it.partition(" ") for it in phrases)
        if subject in subjects and rest.partition(" ")[0].endswith(("ing", "in", "on", "with"))
    )
    return [f"{random.choice(subjects)} {random.choice(rests)}" for _ in range(COMBINATIONS)]


def _label_phrases() -> list[str]:
    """Those that the other sources speak of."""
    actions = (text for it in vocabulary().values() for text in (it.phrase, f"person {it.phrase}"))
    kinds = (word for words in KINDS.values() for word in words)
    return [wording(it) for it in (*actions, *map(_object_words, OBJECTS), *kinds)]


def make_pairs(
    phrases: Sequence[str],
    photos: Sequence[LabelledPhoto | Document],
    captions: Mapping[Path, Sequence[str]],
    notes: Mapping[Path, str],
) -> Array:
    """(phrases, photos) states. notes: a few words on some of the photos that have no captions."""
    wanted = [concepts(it) for it in phrases]
    said = [_said(photo, captions, notes) for photo in photos]
    names = sorted(frozenset().union(*wanted, *(it for own in said for it in own)))
    column = {name: place for place, name in enumerate(names)}

    def marks(sets: Iterable[Iterable[str]]) -> Array:
        """(concepts, photos)"""
        table = np.zeros((len(names), len(photos)), bool)
        for place, each in enumerate(sets):
            table[[column[it] for it in each if it in column], place] = True
        return table

    by_caption = np.stack([marks(own[number] for own in said) for number in range(5)], axis=1)
    is_captioned = np.array([photo.path in captions for photo in photos])
    hinted = _with_hints(by_caption.any(axis=1) | marks(map(_boxed, photos)), is_captioned)
    absent = ~hinted & (is_captioned | marks(map(_covered, photos)))
    is_document = np.array([isinstance(photo, Document) for photo in photos])
    absent |= ~by_caption.any(axis=1) & is_document
    is_rare = hinted[:, is_captioned].mean(axis=1) < RARE
    unmentioned = ~hinted & is_rare[:, None]

    states = np.full((len(phrases), len(photos)), UNKNOWN, np.int8)
    for row, own in zip(states, wanted, strict=True):
        places = [column[it] for it in own]
        agreeing = by_caption[places].all(axis=0).sum(axis=0)
        row[unmentioned[places].any(axis=0)] = UNMENTIONED
        row[absent[places].any(axis=0)] = ABSENT
        row[agreeing == 1], row[agreeing == 2], row[agreeing > 2] = SAID_ONCE, SAID_TWICE, SHOWN
    _add_actions(states, wanted, photos)
    return states


def _with_hints(present: Array, is_captioned: Array) -> Array:
    """A photo of a surfer may well show the sea, though no caption says so."""
    seen = present[:, is_captioned].astype(np.float32)
    common = np.flatnonzero(seen.sum(axis=1) >= 4)
    together = seen[common] @ seen[common].T
    hints = together >= np.maximum(HINTING * together.diagonal(), 3)
    # Nearly everything goes with "person", which says nothing of this photo.
    hints &= together / together.diagonal() >= 2 * together.diagonal()[:, None] / seen.shape[1]
    hinted = present.copy()
    hinted[common] |= hints.astype(np.float32) @ present[common].astype(np.float32) > 0
    return hinted


def _add_actions(
    states: Array, wanted: Sequence[frozenset[str]], photos: Sequence[LabelledPhoto | Document]
) -> None:
    """For an action's own phrase, its labels are better than the captions' words."""
    for action in vocabulary().values():
        own = concepts(action.phrase) - {"person"}
        rows = [place for place, it in enumerate(wanted) if it - {"person"} == own]
        shows = [isinstance(it, LabelledPhoto) and it.shows(action.name) for it in photos]
        states[np.ix_(rows, [it is True for it in shows])] = SHOWN
        # `running` is also true of a dog, and `swinging` of a bat. `person running` is not.
        for row in rows:
            open_to = states[row] < SAID_ONCE if "person" not in wanted[row] else True
            states[row, np.array([it is False for it in shows]) & open_to] = ABSENT


def _said(
    photo: LabelledPhoto | Document,
    captions: Mapping[Path, Sequence[str]],
    notes: Mapping[Path, str],
) -> list[frozenset[str]]:
    """The concepts of five captions. A sure label counts as three, and a note as two."""
    if isinstance(photo, Document):
        texts = [" ".join(KINDS[photo.kind])] * 5
    elif photo.path in captions:
        texts = list(captions[photo.path])
    else:
        large = [_object_words(it.name) for it in photo.objects or () if it.box.area > PLAIN_TO_SEE]
        if photo.actions or any(it.box.area > PLAIN_TO_SEE for it in photo.people or ()):
            large.append("person")
        sure = " ".join(large + [vocabulary()[it].phrase for it in photo.actions])
        texts = [sure] + [f"{sure} {notes.get(photo.path, '')}"] * 2 + ["", ""]
    return [with_broader(concepts(it)) for it in texts]


def _boxed(photo: LabelledPhoto | Document) -> frozenset[str]:
    if isinstance(photo, Document):
        return frozenset()
    texts = [_object_words(it.name) for it in photo.objects or ()]
    texts += [vocabulary()[it].phrase for it in photo.arguable]
    return with_broader(concepts(" ".join(texts + ["person"] * bool(photo.people))))


def _covered(photo: LabelledPhoto | Document) -> frozenset[str]:
    """The concepts that would have a box if the photo showed them."""
    if isinstance(photo, Document) or photo.objects is None:
        return frozenset()
    names = [_object_words(it) for it in OBJECTS if it not in ("camera", "instrument")]
    people = "person man woman child boy girl baby toddler crowd" if not photo.people else ""
    return concepts(" ".join([*(it for it in names if " " not in it), people]))


def _object_words(name: str) -> str:
    return _OBJECT_WORDS.get(name, name.replace("_", " "))
