"""`tagger export`."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tagger.base.errors import UsageError
from tagger.base.paths import expanded
from tagger.base.timecode import clock
from tagger.catalog.database import Catalog, open_catalog
from tagger.catalog.query.filters import Query
from tagger.catalog.query.search import count
from tagger.cli.filters import mention_left_out, mention_near_misses, read_aloud, with_filters
from tagger.cli.immich import immich
from tagger.cli.printing import console, for_terminal, plural, progress_bar, safe, say
from tagger.export.checks import checked_query
from tagger.media.kinds import RAW_EXTENSIONS

if TYPE_CHECKING:
    from tagger.export.report import Report
    from tagger.sidecars.batch import Outcome

app = typer.Typer(no_args_is_help=True, help="Take the tags to other apps and other people.")

Out = Annotated[Path, typer.Argument(metavar="OUT", readable=False, callback=expanded)]
Names = Annotated[bool, typer.Option("--names", help="Include the names of people.")]


@app.command()
@with_filters
def xmp(
    query: Query,
    naming: Annotated[
        Literal["full", "stem"] | None,
        typer.Option(
            case_sensitive=False,
            help="New sidecars: IMG_1.jpg.xmp (darktable, digiKam, Immich; the default) "
            "or IMG_1.xmp (Lightroom, Capture One).",
        ),
    ] = None,
    regions: Annotated[
        bool, typer.Option("--regions", help="Add the boxes of people, parts and objects.")
    ] = False,
    set_rating: Annotated[
        int | None, typer.Option(metavar="N", help="Give N stars to the files that have none.")
    ] = None,
    set_label: Annotated[
        str | None,
        typer.Option(
            metavar="COLOUR",
            help="Give the files that have no label a red, yellow, green, blue or purple one.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would change, and change nothing.")
    ] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="Take back all that this catalog added.")
    ] = False,
    any_catalog: Annotated[
        bool,
        typer.Option("--any-catalog", help="With --remove: also what other catalogs added."),
    ] = False,
) -> None:
    """Write the tags as keywords into XMP sidecars, for photo apps."""
    from tagger.library.workers.capacity import default_workers
    from tagger.sidecars.export import export_xmp, remove_xmp, selects_whole_folders

    if any_catalog and not remove:
        raise UsageError("--any-catalog needs --remove")
    if remove and (set_rating is not None or set_label is not None):
        raise UsageError("--remove takes back tagger's stars and labels too, and gives none")
    # A folder that the catalog has forgotten is no error here, since its sidecars remain.
    sweeps = remove and selects_whole_folders(query)
    with open_catalog() if sweeps else _working("Checking sidecars", query) as catalog:
        chosen, cores = naming or catalog.settings.xmp.naming, default_workers()
        if remove:
            outcome = remove_xmp(
                catalog, query, any_catalog=any_catalog, dry_run=dry_run, cores=cores
            )
        else:
            outcome = export_xmp(
                catalog,
                query,
                naming=naming,
                regions=regions,
                set_rating=set_rating,
                set_label=set_label,
                dry_run=dry_run,
                cores=cores,
            )
    if dry_run:
        for change, path in outcome.changes:
            typer.echo(for_terminal(f"{change} {safe(path)}"), nl=False)
    counts = Counter(change for change, _ in outcome.changes)
    done = [f"{n:,} to {change}" if dry_run else f"{n:,} {change}d" for change, n in counts.items()]
    summary = f"Sidecars: {', '.join([*done, f'{outcome.unchanged:,} unchanged'])}."
    have = "would get" if dry_run else "got"
    if set_rating is not None:
        rated = plural(outcome.marked["rating"], "file")
        say(f"{rated} {have} tagger's stars. Files that you have rated keep yours.")
    if set_label is not None:
        labelled = plural(outcome.marked["label"], "file")
        say(f"{labelled} {have} tagger's label. Files that you have labelled keep yours.")
    for note in _sidecar_notes(outcome, chosen, remove):
        say(note)
    _conclude(summary, outcome.problems, len(outcome.changes) + outcome.unchanged)


@app.command()
@with_filters
def coco(
    out: Out,
    query: Query,
    full_paths: Annotated[
        bool, typer.Option("--full-paths", help="Name each photo by its absolute path.")
    ] = False,
    names: Names = False,
) -> None:
    """Write boxes, joints and actions as COCO JSON: OUT.json, or a folder with the photos too."""
    from tagger.export.coco import export_coco

    with _working("Writing labels", query) as catalog:
        report = export_coco(catalog, query, out, full_paths=full_paths, names=names)
    _summarise(report, "photo", out)


@app.command()
@with_filters
def links(
    out: Out,
    query: Query,
    copy: Annotated[
        bool, typer.Option("--copy", help="Copy the files instead, with their RAW and sidecars.")
    ] = False,
    flat: Annotated[
        bool, typer.Option("--flat", help="Put all files in OUT itself, not in subfolders.")
    ] = False,
) -> None:
    """Fill a folder for each action with links to its files."""
    from tagger.export.links import export_links

    with _working("Filling folders", query) as catalog:
        report = export_links(catalog, query, out, copy=copy, flat=flat)
    _summarise(report, "file" if report.copies else "link", out)


@app.command()
@with_filters
def html(
    out: Out,
    query: Query,
    title: Annotated[str, typer.Option(metavar="TEXT", help="The page's heading.")] = "Gallery",
    names: Names = False,
) -> None:
    """Make a gallery to share: a folder with index.html, or OUT.html as a single file."""
    from tagger.export.gallery import export_gallery

    with _working("Making pictures", query) as catalog:
        report = export_gallery(catalog, query, out, title, names=names)
    _summarise(report, "file", out)


@app.command()
@with_filters
def clips(
    out: Out,
    query: Query,
    keep_location: Annotated[
        bool, typer.Option("--keep-location", help="Leave the GPS position in the clips.")
    ] = False,
) -> None:
    """Cut the tagged segments out of videos, without re-encoding, into a folder for each action."""
    from tagger.export.clips import export_clips

    with _working("Cutting clips", query) as catalog:
        report = export_clips(catalog, query, out, keep_location=keep_location)
    _summarise(report, "clip", out)


@app.command()
@with_filters
def reel(
    out: Annotated[Path, typer.Argument(metavar="OUT.mp4", readable=False, callback=expanded)],
    query: Query,
    length: Annotated[float, typer.Option(metavar="SECONDS", help="How long it is.")] = 60,
) -> None:
    """Make one video of the best segments and photos, in order of time."""
    from tagger.export.reel import export_reel

    with _checked(query) as catalog, progress_bar("Making the reel") as show:
        report = export_reel(catalog, query, out, length, show)
    if report.exported and report.seconds < length - 1:
        say(f"What matches fills only {clock(report.seconds)} of the {clock(length)}.")
    _summarise(report, "file", out)


app.command()(immich)


@contextmanager
def _working(doing: str, query: Query) -> Iterator[Catalog]:
    with _checked(query) as catalog:
        if sys.stderr.isatty():
            with console(stderr=True).status(doing):
                yield catalog
        else:
            yield catalog


@contextmanager
def _checked(query: Query) -> Iterator[Catalog]:
    with open_catalog() as catalog:
        query = checked_query(catalog, query, read_aloud)
        mention_left_out(catalog, query)
        if query.has_phrases or query.actions or query.reading:
            mention_near_misses(catalog, query, count(catalog, query))
        yield catalog


def _sidecar_notes(outcome: "Outcome", naming: str, remove: bool) -> Iterator[str]:
    for path in outcome.last_copies:
        yield f"{path}: keeps keywords or other values that its photo no longer has."
    if remove and outcome.with_other_catalogs:
        yield (
            f"Another catalog's keywords stay in {plural(outcome.with_other_catalogs, 'sidecar')}. "
            "Add `--any-catalog` to take those back too."
        )
    created = [Path(path) for change, path in outcome.changes if change == "create"]
    kinds = {path.with_suffix("").suffix.lower() for path in created}
    if naming == "full" and kinds & (RAW_EXTENSIONS - {".dng"}):
        yield (
            "RAW files get sidecars such as IMG_1.CR2.xmp, which Lightroom and Capture One don't "
            "read. For those, use `--naming stem`."
        )
    if naming == "full" and created and outcome.met_darktable:
        yield (
            "Some photos have darktable's sidecars and others had none, so darktable may hold "
            "stars and labels that no sidecar has. If it asks about the new sidecars, keep its "
            "database edit. Then press `write sidecar files` for all photos, and export again."
        )


def _summarise(report: "Report", noun: str, out: Path) -> None:
    removed = f" Removed {report.removed:,} left from an earlier export." if report.removed else ""
    summary = f"{plural(report.exported, noun)} in {out}.{removed}"
    if not report.exported and not report.problems:
        summary = f"There is nothing to export, so nothing was removed from {out}."
    for note, files in report.notes.items():
        say(f"{note}: {plural(files, 'file')}.")
    _conclude(summary, report.problems, report.exported)


def _conclude(summary: str, problems: Sequence[str], succeeded: int) -> None:
    for problem in dict.fromkeys(problems):
        say(problem)
    say(
        f"{summary} {plural(len(set(problems)), 'problem')}, listed above." if problems else summary
    )
    if problems and not succeeded:
        raise typer.Exit(1)
