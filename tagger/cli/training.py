"""`tagger train` and `tagger evaluate`."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tagger.base.errors import UsageError
from tagger.base.paths import expanded
from tagger.cli.actions import Format
from tagger.cli.printing import console, plural, safe, say

if TYPE_CHECKING:
    from tagger.training.examples import TrainingOptions
    from tagger.training.figures import Figure
    from tagger.training.results import Summary

_LAYOUTS = "A folder per action, a Stanford 40 or VOC folder, COCO JSON or labels.jsonl."
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same model.")]
Workers = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="For analysing photos. By default, all cores."),
]


class Kind(StrEnum):
    default = "default"
    paper = "paper"


class SplitName(StrEnum):
    train = "train"
    validation = "validation"
    test = "test"


def train(
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the model goes.")],
    datasets: Annotated[list[Path] | None, typer.Argument(metavar="DATASET", help=_LAYOUTS)] = None,
    verdicts: Annotated[
        bool, typer.Option("--verdicts", help="Correct the shipped model by your verdicts.")
    ] = False,
    kind: Annotated[
        Kind, typer.Option(help="The paper's kind sees geometry alone.")
    ] = Kind.default,
    seed: Seed = 0,
    workers: Workers = None,
) -> None:
    """Build a model from labelled photos, for `scan --model`."""
    if not (datasets or verdicts):
        raise UsageError("Give labelled photos to learn from, or --verdicts.")
    from tagger.catalog.database import open_catalog
    from tagger.training.train import train

    out = expanded(out)
    with (
        open_catalog() if verdicts else nullcontext() as catalog,
        _options(seed, workers) as options,
    ):
        manifest = train(list(map(expanded, datasets or ())), out, kind.value, options, catalog)
    say(f"It knows {plural(len(manifest.actions), 'action')}. Use it with --model {out.absolute()}")


def evaluate(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help=_LAYOUTS)],
    model: Annotated[str, typer.Option(metavar="NAME_OR_FOLDER")] = "default",
    split: Annotated[
        SplitName | None, typer.Option(help="By default test, else validation, else every photo.")
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(
            min=2, metavar="N", help="Cross-validate: retrain this kind of model N times."
        ),
    ] = None,
    also: Annotated[
        list[Path] | None,
        typer.Option(metavar="DATASET", help="More photos for each fold to train on. Repeatable."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Draw the confusions, curves and worst mistakes."),
    ] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.table,
    seed: Seed = 0,
    workers: Workers = None,
) -> None:
    """Measure a model on labelled photos: AP for each action, precision and recall."""
    if also and not folds:
        raise UsageError("--also needs --folds. Without it, nothing is trained.")
    from tagger.training.evaluate import measure

    dataset, report = expanded(dataset), report and expanded(report)
    also = list(map(expanded, also or ()))
    with _options(seed, workers) as options:
        summary = measure(dataset, model, options, split and split.value, folds, also, report)
    if format is Format.json:
        print(json.dumps(_fields(summary) | {"folds": folds}, indent=2))
    else:
        _print_table(summary, f", by {folds}-fold cross-validation" if folds else "")


@contextmanager
def _options(seed: int, workers: int | None) -> Iterator["TrainingOptions"]:
    from rich.progress import MofNCompleteColumn, Progress

    from tagger.library.workers.capacity import default_workers
    from tagger.training.examples import TrainingOptions

    errors = console(stderr=True)
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=errors,
        transient=True,
        disable=not errors.is_terminal,
    )
    task = bar.add_task("Analysing")

    def progress(done: int, total: int) -> None:
        if done == 1:
            say(f"Analysing {plural(total, 'photo')}")
            bar.reset(task, total=total)
            bar.start()
        bar.update(task, completed=done)
        if done == total:
            bar.stop()

    try:
        yield TrainingOptions(seed, workers or default_workers(), say, progress)
    finally:
        bar.stop()


def _print_table(summary: "Summary", method: str) -> None:
    from rich.table import Column, Table

    headings = ("photos", "false tags", "AP", "precision", "recall")
    columns = (Column(heading, justify="right") for heading in headings)
    table = Table("action", *columns, box=None, pad_edge=False)
    for it in summary.actions:
        figures = it.photos, it.false_tags, it.average_precision, it.precision, it.recall
        table.add_row(safe(it.action), *map(str, figures))
    output = console()
    output.width = max(output.width, 120)
    output.print(table)
    print(f"\n{plural(summary.photos, 'photo')}{method}. In per cent, with 95% intervals:")
    print(f"mAP        {summary.mean_average_precision}")
    print(f"precision  {summary.precision}\nrecall     {summary.recall}")


def _fields(summary: "Summary") -> dict[str, object]:
    def numbers(**figures: "Figure") -> dict[str, object]:
        return {
            name: None if math.isnan(it.value) else it._asdict() for name, it in figures.items()
        }

    actions = {
        it.action: {"photos": it.photos, "false_tags": it.false_tags}
        | numbers(ap=it.average_precision, precision=it.precision, recall=it.recall)
        for it in summary.actions
    }
    totals = numbers(
        map=summary.mean_average_precision, precision=summary.precision, recall=summary.recall
    )
    return {"photos": summary.photos, **totals, "actions": actions}
