"""For scripts: scan, give verdicts and teach."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from tagger.base.errors import UsageError
from tagger.base.paths import expanded
from tagger.catalog.database import Catalog
from tagger.catalog.query import values
from tagger.catalog.records import Record
from tagger.catalog.tags.verdicts import give_verdicts

# Scanning and teaching are imported when they are used, since they bring the networks.
if TYPE_CHECKING:
    from tagger.library.reports import ScanSummary
    from tagger.teaching.commands import Taught

File = str | os.PathLike[str] | Record
Files = File | Iterable[File]


def scan(
    catalog: Catalog,
    paths: Files | None = None,
    *,
    xmp: bool | None = None,
    workers: int | None = None,
    exclude: str | Iterable[str] = (),
    unexclude: str | Iterable[str] = (),
    model: str | Path | None = None,
    weights: str | Path | None = None,
    device: str = "cpu",
    cluster: str | None = None,
) -> ScanSummary:
    """Tags what is new or changed. Without paths, in every folder scanned before."""
    from tagger.library.options import ScanOptions
    from tagger.library.reports import Finished, Notice, Progress
    from tagger.library.scan import scan as scan_paths

    if workers is not None and workers < 1:
        raise UsageError(f"workers must be a whole number from 1, not {workers}")
    named = [] if paths is None else _paths(paths)
    if paths is not None and not named:  # A list that came out empty must not mean everything.
        raise UsageError("there is nothing to scan")
    said = []

    def report(news: Notice | Finished | Progress) -> None:
        if isinstance(news, Notice):
            said.append(news.text)
        elif isinstance(news, Finished) and news.problem:
            said.append(f"{news.path}: {news.problem}")

    patterns = tuple(values.each(exclude)), tuple(values.each(unexclude))
    model, weights = str(model) if model else None, expanded(weights) if weights else None
    options = ScanOptions(workers, *patterns, model, xmp, weights, device, cluster)
    summary = scan_paths(named, options, report, catalog_file=catalog.path)
    for sentence in said:
        warnings.warn(sentence, stacklevel=2)
    return summary


def confirm(
    catalog: Catalog,
    action: str,
    files: Files,
    *,
    person: int | str | None = None,
    undo: bool = False,
) -> int:
    """Says that files show an action. Returns to how many that made a difference."""
    return _judge(catalog, action, files, None if undo else True, person)


def reject(
    catalog: Catalog,
    action: str,
    files: Files,
    *,
    person: int | str | None = None,
    undo: bool = False,
) -> int:
    """Says that files do not show an action. Returns to how many that made a difference."""
    return _judge(catalog, action, files, None if undo else False, person)


def _judge(
    catalog: Catalog, action: str, files: Files, confirmed: bool | None, person: int | str | None
) -> int:
    change = give_verdicts(catalog, action, _paths(files), confirmed, person)
    if change.changed:
        from tagger.teaching.relearning import learn_from_verdicts

        learn_from_verdicts(catalog, change.action)
    return change.changed


def teach(
    catalog: Catalog,
    action: str,
    examples: Files = (),
    *,
    counter_examples: Files = (),
    text: str | None = None,
    within: str | None = None,
) -> Taught:
    """Learns an action from its name, from photos or from both, and tags the library with it."""
    from tagger.teaching import commands

    taught = commands.teach(
        catalog, action, _paths(examples), _paths(counter_examples), within, text
    )
    for reason in taught.left_out:
        warnings.warn(f"Left out {reason}", stacklevel=2)
    return taught


def rename_action(catalog: Catalog, action: str, name: str) -> str:
    """Gives a taught action another name, and returns that as filters spell it."""
    from tagger.teaching import editing

    return editing.rename_action(catalog, action, name).name


def remove_action(catalog: Catalog, action: str) -> None:
    """Removes a taught action and its tags."""
    from tagger.teaching import editing

    editing.remove_action(catalog, action)


def _paths(files: Files) -> list[Path]:
    given = (it.path if isinstance(it, Record) else it for it in values.each(files))
    try:
        return [expanded(values.path(it)) for it in given]
    except ValueError as error:
        raise UsageError(f"A file's name {error}") from error
