"""`export reel`: one video of a selection's best segments and photos."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tagger.base.atomic import replacing
from tagger.base.errors import TaggerError, UsageError
from tagger.catalog.database import Catalog
from tagger.catalog.query import values
from tagger.catalog.query.filters import Query
from tagger.catalog.query.search import count, highlights, matches, understood
from tagger.catalog.records import REJECTED_RATING
from tagger.export.cuts import PHOTO_SECONDS, Cut, cut_to, enough_for, stretches_of
from tagger.export.film import FRAME_RATE, Film, Size, filming, fitting
from tagger.export.names import hashed
from tagger.export.report import Report
from tagger.export.sealed import check_sealed_video, make_folder, seal_video
from tagger.export.selection import Selection
from tagger.media.photo import Photo

SHORTEST, LONGEST = 1, 3600
SIZES = ((640, 360), (1280, 720), (1920, 1080))


def export_reel(
    catalog: Catalog,
    query: Query,
    out: Path,
    length: float,
    on_progress: Callable[[float], object] = lambda share: None,
) -> Report:
    if out.suffix.lower() != ".mp4":
        raise UsageError(f"{out}: a reel's name must end in .mp4")
    try:
        length = values.number(SHORTEST, LONGEST)(length)
    except ValueError as error:
        raise UsageError(f"--length {error}") from error
    earlier = check_sealed_video(out)
    selection, cuts = plan_reel(catalog, query, length)
    report = selection.report
    _refuse_to_lose(out, earlier, report, bool(cuts))
    if not cuts:
        return report
    size, total = reel_size(cuts), sum(it.frames for it in cuts)
    mode = selection.strictest_mode({it.record.id: it.record for it in cuts}.values())
    version = hashed(repr([size, *((it.record.identity, it.start, it.frames) for it in cuts)]))
    if version == earlier and not out.stat().st_mode & ~mode & 0o066:
        report.exported, report.seconds = len({it.record.id for it in cuts}), total / FRAME_RATE
        return report
    make_folder(out.parent)
    with replacing(out, mode=mode, check=lambda: check_sealed_video(out)) as scratch:
        shown = set()
        with filming(scratch, size, lambda frames: on_progress(frames / total)) as film:
            for cut in cuts:
                with report.attempt(cut.record):
                    _add(film, selection, cut, size)
                    shown.add(cut.record.id)
            _refuse_to_lose(out, earlier, report, bool(shown))
        # One that lacks a file is made again next time.
        seal_video(scratch, hashed("") if report.problems else version)
    report.exported, report.seconds = len(shown), film.frames / FRAME_RATE
    return report


def plan_reel(catalog: Catalog, query: Query, length: float) -> tuple[Selection, list[Cut]]:
    query = understood(catalog, query)
    among = query
    if query.depends_on_order or query.highlights is not None:
        ids = tuple(it.file_id for it in matches(catalog, query))
        among = replace(query, file_ids=ids, like=None, sort=None, limit=None, highlights=None)
    # Twice as many as fit, for clips that are short and files that cannot be read.
    best = highlights(catalog, among, 2 * math.ceil(length / PHOTO_SECONDS))
    selection = Selection(catalog, replace(among, file_ids=tuple(best)))
    records = sorted(selection.records(people=True), key=lambda it: best.index(it.id))
    by_file = {it.id: stretches_of(it, selection.found_for(it)) for it in records}
    report, opened = selection.report, set[int]()
    while True:
        chosen = enough_for(length, by_file.values())
        if not (new := {it.record.id: it.record for it in chosen if it.record.id not in opened}):
            break
        for record in new.values():
            with report.attempt(record):
                selection.open(record)
                opened.add(record.id)
        by_file = {id_: own for id_, own in by_file.items() if id_ in opened or id_ not in new}
    if query.rating is None:
        selection.note_rejected(count(catalog, replace(among, rating=REJECTED_RATING)))
    return selection, cut_to(length, chosen)


def reel_size(cuts: Sequence[Cut]) -> Size:
    """Upright if most of its time is. No larger than its largest source needs."""
    upright = sum(it.frames * (1 if it.record.height > it.record.width else -1) for it in cuts) > 0
    sizes = [(height, width) if upright else (width, height) for width, height in SIZES]
    shapes = [(it.record.width, it.record.height) for it in cuts]
    enough = (size for size in sizes if all(fitting(it, size)[0] >= it[0] - 1 for it in shapes))
    return next(enough, sizes[-1])


def _add(film: Film, selection: Selection, cut: Cut, size: Size) -> None:
    if isinstance(media := selection.open(cut.record), Photo):
        shape = cut.record.width, cut.record.height
        film.add_photo(media.image(max(fitting(shape, size))), cut.frames)
    else:
        film.add_stretch(media, cut.start, cut.frames)


def _refuse_to_lose(out: Path, earlier: str | None, report: Report, has_any: bool) -> None:
    if report.problems and earlier is not None:
        advice = (
            f"{out} was left as it is, since files that belong in it cannot be read now. "
            "Connect their drive or run `tagger scan`, or export under another name."
        )
        raise TaggerError("\n".join([advice, *report.problems]))
    if report.problems and not has_any:
        raise TaggerError("\n".join(["Nothing was exported.", *report.problems]))
