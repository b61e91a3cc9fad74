"""The few shots that tell a selection best.

What the tables say of every match gives a shortlist, whose scenes and embeddings are then read.
Shots are taken one by one, and each makes those of its day, people, action and look less wanted.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Integer, cast, func, select

from tagger.actions import impressions
from tagger.actions.matcher import matcher
from tagger.catalog.pictures.load import scenes_of
from tagger.catalog.query.codes import split_ids
from tagger.catalog.query.plan import Plan
from tagger.catalog.query.predicates import among
from tagger.catalog.records import REJECTED_RATING
from tagger.catalog.storage.packing import SCORE_STEPS
from tagger.catalog.storage.sql import unindexed
from tagger.catalog.storage.tables import file_names, files, pictures, scores
from tagger.scene import Person, Scene
from tagger.vision.embeddings import Floats, vectors

Numbers = NDArray[Any]

SHORTLIST, SHORTLIST_A_SHOT = 600, 4
ACTING = 0.5
NEAR_DUPLICATE = 0.8
"""The cosine of centred embeddings from which two shots show the same."""
_SCREENSHOT = re.compile(
    r"screen.?(shot|recording)|bildschirmfoto|capture d.écran|captura de", re.I
)
CHOSEN_STARS = 2
"""From so many, even a screenshot is wanted. darktable gives every new photo one."""

# Merit. Its unit is one standard deviation of `impressions.appeal`.
A_STAR = 1000.0
"""More than all else together."""
DOING, SEEN_WELL, SHARP, LIVELY, NAMED = 1.0, 2.0, 1.5, 0.3, 0.5
SCENERY, STILL_LIFE = 2.5, -4.0
"""For a picture of nobody, in place of what its people would add."""
GOOD_QUALITY = 0.5
"""Beyond this, quality tells of texture rather than of focus."""
# What a shot loses for each doubling of those already taken that share this with it.
REPEATS = {"day": 1.0, "month": 0.5, "action": 0.8, "name": 0.5}
LOOKING_ALIKE = 3.0
"""What it loses for each unit of its cosine to the most alike of those."""


@dataclass(frozen=True)
class _Matches:
    """One value for each file."""

    file: Numbers
    picture: Numbers
    stack: Numbers
    """Its picture, where that is in none."""
    stars: Numbers
    quality: Numbers
    people: Numbers
    order: Numbers
    """Lower for a frame that `--best` is likelier to keep."""
    size: Numbers
    day: Numbers
    month: Numbers
    action: Numbers
    name: Numbers
    """These four number the groups over which the choice is spread. 0 is for files in none."""

    def __getitem__(self, rows: Numbers) -> "_Matches":
        return _Matches(*(it[rows] for it in vars(self).values()))


def choose_highlights(plan: Plan, count: int) -> list[int]:
    """Files' ids, the best first. Of the plan's matches, each is the best of its moment."""
    matches = _read_matches(plan)
    waiting = _in_order_of_promise(matches)
    size = max(SHORTLIST, SHORTLIST_A_SHOT * count)
    while True:
        shortlist, paths = _best_frames(plan, matches, waiting[:size])
        chosen = list(_choose(shortlist, *_judge(plan, shortlist, paths), count))
        if len(chosen) == count or size >= len(waiting):
            return chosen
        size *= 4


def _read_matches(plan: Plan) -> _Matches:
    """SQLite joins a column into one value far quicker than Python can fetch its rows."""
    columns = (
        files.c.id,
        pictures.c.id,
        func.coalesce(pictures.c.stack, pictures.c.id),
        func.coalesce(files.c.rating, 0),
        pictures.c.quality,
        pictures.c.people,
        pictures.c.standing * 4 + func.iif(pictures.c.original, 2, 0) + cast(files.c.raw, Integer),
        files.c.size,
        cast(func.replace(func.substr(files.c.taken, 1, 10), "-", ""), Integer),
    )
    joined = plan.select(*map(func.group_concat, columns), start=plan.rare)
    joined = joined.where(pictures.c.id == unindexed(files.c.picture_id))
    if plan.query.rating is None:
        joined = joined.where(files.c.rating.is_distinct_from(REJECTED_RATING))
    file, picture, stack, stars, quality, people, order, size, day = map(
        split_ids, plan.connection.execute(joined).one()
    )
    enabled = [it for it in plan.rules.known if plan.rules.threshold(it) <= 1]
    acting = select(scores.c.action, func.group_concat(scores.c.picture_id))
    acting = acting.where(scores.c.action.in_(enabled), scores.c.score >= ACTING)
    named = select(file_names.c.name, func.group_concat(file_names.c.file_id))
    actions, names = (
        plan.connection.execute(it.group_by(it.selected_columns[0])).all() for it in (acting, named)
    )
    # Pictures of nobody are a group too, or a large library's landscapes would never be read.
    action = _rarest(picture, actions)
    action[(action == 0) & (people == 0)] = -1
    groups = day, day // 100, action, _rarest(file, names)
    return _Matches(file, picture, stack, stars, quality, people, order, size, *groups)


def _rarest(ids: Numbers, groups: Any) -> Numbers:
    """For each id, the number of the smallest group that has it. groups: (name, joined ids)."""
    numbers = np.zeros(ids.max(initial=0) + 1, np.int64)
    is_wanted = np.bincount(ids, minlength=len(numbers)) > 0
    members = (split_ids(joined) for _, joined in sorted(groups))
    members = (it[it < len(numbers)] for it in members)
    for number, own in enumerate(sorted((it[is_wanted[it]] for it in members), key=len)[::-1], 1):
        numbers[own] = number
    return numbers[ids]


def _in_order_of_promise(matches: _Matches) -> Numbers:
    """One row for each stack. Files' sizes break ties, since ids depend on the order of a scan."""
    rows = np.lexsort((matches.size, matches.order, -matches.stars, matches.stack))
    rows = rows[np.diff(matches.stack[rows], prepend=-1) != 0]
    each = matches[rows]
    promise = _known_merit(each) + SEEN_WELL / 2 * (each.people > 0)
    order = np.lexsort((each.size, -promise))
    each, promise = each[order], promise[order]
    for name, loss in REPEATS.items():
        promise -= loss * np.log2(1 + _earlier_alike(getattr(each, name)))
    return np.asarray(rows[order[np.argsort(-promise, kind="stable")]])


def _earlier_alike(groups: Numbers) -> Numbers:
    """For each, how many before it are of its group."""
    order = np.argsort(groups, kind="stable")
    counts = np.empty_like(order)
    counts[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return counts


def _known_merit(each: _Matches) -> Numbers:
    quality = (each.quality / SCORE_STEPS).clip(0.05, GOOD_QUALITY) / GOOD_QUALITY
    people = DOING * (each.action > 0) + NAMED * (each.name > 0)
    return np.asarray(A_STAR * each.stars + SHARP * np.log2(quality) + people)


def _best_frames(plan: Plan, matches: _Matches, rows: Numbers) -> tuple[_Matches, list[str]]:
    """For each of these rows, a file that `--best` keeps of its stack. With their sorted paths."""
    culling = replace(plan, query=replace(plan.query, best=True))

    def kept(some: Numbers) -> dict[int, str]:
        start = among("id", matches.file[some].tolist())
        found = culling.select(files.c.id, files.c.path, start=start)
        return {it.id: it.path for it in plan.connection.execute(found)}

    paths = kept(rows)
    beaten = rows[~np.isin(matches.file[rows], list(paths))]
    paths |= kept(np.isin(matches.stack, matches.stack[beaten]))
    found = np.flatnonzero(np.isin(matches.file, list(paths))).tolist()
    found.sort(key=lambda it: paths[int(matches.file[it])])
    return matches[np.array(found, int)], sorted(paths.values())


def _judge(plan: Plan, shortlist: _Matches, paths: list[str]) -> tuple[Numbers, Floats]:
    """Each one's merit and look. A video counts by its best stored frame."""
    stored = scenes_of(plan.connection, shortlist.picture.tolist())
    each = [
        [it for _, it in stored.get(id_, ())] or [Scene(1, (), ())] for id_ in shortlist.picture
    ]
    scenes = [scene for own in each for scene in own]
    owners = np.repeat(np.arange(len(each)), [len(it) for it in each])
    looks = vectors(it.embedding for it in scenes)
    subjects = [max(it.people, key=_visibility, default=None) for it in scenes]
    seen = np.array([_visibility(it) if it else 0.0 for it in subjects])
    lively = impressions.vigour(vectors(it.embedding if it else None for it in subjects)).clip(
        -1, 2
    )
    without_people = np.where(impressions.scenery_odds(looks) > 0, SCENERY, STILL_LIFE)
    # Passers-by do not make a picture of a bus one of people.
    merit = seen * (SEEN_WELL + LIVELY * lively) + (1 - 2 * seen).clip(0) * without_people
    is_known = np.asarray(looks.any(axis=1))
    merit += impressions.appeal(looks).clip(-3, 2.5) * is_known + _known_merit(shortlist)[owners]
    # It takes more to rule out someone who reads a letter than the letter alone.
    is_paperwork = is_known & (impressions.paperwork_odds(looks) > 4 * seen - 0.5)
    is_named_so = np.array([bool(_SCREENSHOT.search(Path(it).name)) for it in paths], bool)
    is_paperwork |= is_named_so[owners]
    merit[is_paperwork & (shortlist.stars[owners] < CHOSEN_STARS)] = -np.inf
    order = np.lexsort((-merit, owners))
    best = order[np.diff(owners[order], prepend=-1) != 0]
    return merit[best], matcher().centred(looks[best]) * is_known[best, None]


def _visibility(person: Person) -> float:
    """From 0 to 1: large enough, with their head in the picture, and not cut off at its side."""
    size = min(person.box.area**0.5 / 0.4, 1.0)
    return float(size * (1 if "head" in person.parts else 0.4) * (0.6 if person.is_at_edge else 1))


def _choose(shortlist: _Matches, merit: Numbers, looks: Floats, count: int) -> Iterator[int]:
    taken = {name: np.zeros(len(merit)) for name in REPEATS}
    nearest, merit = np.zeros(len(merit)), merit.copy()
    for _ in range(count):
        if not np.isfinite(merit).any():
            return
        repeats = sum(loss * np.log2(1 + taken[name]) for name, loss in REPEATS.items())
        best = int((merit - repeats - LOOKING_ALIKE * nearest).argmax())
        yield int(shortlist.file[best])
        nearest = np.maximum(nearest, looks @ looks[best])
        merit[(shortlist.stack == shortlist.stack[best]) | (nearest >= NEAR_DUPLICATE)] = -np.inf
        for name in REPEATS:
            groups = getattr(shortlist, name)
            taken[name] += groups == groups[best]
