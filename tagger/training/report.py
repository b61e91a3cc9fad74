"""Pictures of an evaluation: what is taken for what, each action's curve, the worst mistakes."""

import json
import math
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from sklearn.metrics import precision_recall_curve

from tagger.base.errors import TaggerError, install_command
from tagger.export.marks import DRAWING_MARK
from tagger.export.overlay import draw_scene
from tagger.media.opening import read_picture
from tagger.training.datasets.folders import NO_ACTION
from tagger.training.results import Result, Summary, ranking_table
from tagger.training.train import claim_folder

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MISTAKES_FILE = "mistakes.jsonl"
MISTAKES_SHOWN = 30
_COLUMNS = 6
_OWN_LINE = re.compile(rb'{"path": ".*", "mistake": "(false|missed)", "action": ')


class Mistake(NamedTuple):
    kind: Literal["false", "missed"]
    action: str
    score: float
    result: Result


def prepare_report(folder: Path) -> None:
    """Fails before any long work."""
    if not find_spec("matplotlib"):
        raise TaggerError(f"Reports need Matplotlib. Run: {install_command('matplotlib')}")
    claim_folder(folder, MISTAKES_FILE)
    with suppress(FileNotFoundError), (folder / MISTAKES_FILE).open("rb") as file:
        if (line := file.readline(100_000)) and not _OWN_LINE.match(line):
            raise TaggerError(f"{file.name} is no report of tagger's. Give a new or empty folder.")


def write_report(folder: Path, results: Sequence[Result], summary: Summary) -> None:
    from matplotlib import rc_context

    mistakes = worst_mistakes(results)
    _list_mistakes(folder / MISTAKES_FILE, mistakes)
    # Names are users' text, in which matplotlib would read $...$ as a formula.
    with rc_context({"text.parse_math": False, "font.size": 8}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        mark = {"Software": DRAWING_MARK.decode()}  # Scans pass these by, and no other picture.
        _confusion(results).savefig(folder / "confusion.png", metadata=mark)
        _curves(results, summary).savefig(folder / "precision-recall.png", metadata=mark)
        _sheet(mistakes[:MISTAKES_SHOWN]).savefig(folder / "mistakes.png", metadata=mark)


def confusion_counts(results: Sequence[Result]) -> Counter[tuple[str, str]]:
    """By (label, tag). A missed label is taken for the photo's false tags, or for `none`."""
    counts: Counter[tuple[str, str]] = Counter()
    for result in results:
        counts.update((action, action) for action in result.right)
        if result.missed or result.wrong or not result.photo.actions:
            labels, tags = result.missed or {NO_ACTION}, result.wrong or {NO_ACTION}
            counts.update((label, tag) for label in labels for tag in tags)
    return counts


def worst_mistakes(results: Sequence[Result]) -> list[Mistake]:
    """The surest false tags, taking turns with the widest misses."""
    false = [
        Mistake("false", it, one.scores.get(it, 0), one) for one in results for it in one.wrong
    ]
    missed = [Mistake("missed", it, one.scores[it], one) for one in results for it in one.missed]
    turns = zip_longest(
        sorted(false, key=lambda it: (-it.score, it.action)),
        sorted(missed, key=lambda it: (it.score, it.action)),
    )
    return [mistake for turn in turns for mistake in turn if mistake]


def _list_mistakes(path: Path, mistakes: Sequence[Mistake]) -> None:
    with path.open("w", encoding="ascii") as file:
        for kind, action, score, result in mistakes:
            line = {"path": str(result.photo.path.absolute()), "mistake": kind, "action": action}
            labels = sorted(result.photo.actions)
            file.write(json.dumps(line | {"score": round(score, 4), "labels": labels}) + "\n")


def _confusion(results: Sequence[Result]) -> "Figure":
    counts = confusion_counts(results)
    names = [*sorted({name for pair in counts for name in pair} - {NO_ACTION}), NO_ACTION]
    matrix = np.array([[counts[label, tag] for tag in names] for label in names])
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    figure, (axes,) = _grid(1, 3 + len(names) / 4)
    axes.imshow(shares**0.5, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(names)), map(_printable, names), rotation=90)
    axes.set_yticks(range(len(names)), map(_printable, names))
    axes.set(xlabel="Tagged", ylabel="Labelled", visible=True)
    for row, column in np.argwhere(matrix).tolist():
        colour = "white" if shares[row, column] > 0.4 else "black"
        axes.text(column, row, str(matrix[row, column]), ha="center", va="center", color=colour)
    return figure


def _curves(results: Sequence[Result], summary: Summary) -> "Figure":
    """The dot is where the action's threshold puts it."""
    labelled = [it for it in summary.actions if it.photos]
    scores, positive, counted = ranking_table(results, [it.action for it in labelled])
    figure, cells = _grid(len(labelled), 2.4)
    for column, (axes, it) in enumerate(zip(cells, labelled, strict=False)):
        rows = counted[:, column]
        precision, recall, _ = precision_recall_curve(positive[rows, column], scores[rows, column])
        axes.step(recall, precision, where="post")
        axes.plot(it.recall.value, it.precision.value, "o")
        axes.set(xlim=(0, 1.03), ylim=(0, 1.03), xlabel="Recall", ylabel="Precision", visible=True)
        axes.set_title(f"{_printable(it.action)}\nAP {it.average_precision}")
    return figure


def _sheet(mistakes: Sequence[Mistake]) -> "Figure":
    figure, cells = _grid(len(mistakes), 3.2)
    for axes, (kind, action, score, result) in zip(cells, mistakes, strict=False):
        labels = ", ".join(sorted(result.photo.actions)) or NO_ACTION
        lines = f"{kind}: {action} {score:.2f}", f"labelled: {labels}", result.photo.path.name
        axes.set_title("\n".join(_printable(line[:48]) for line in lines))
        axes.set(xticks=[], yticks=[], visible=True)
        with suppress(TaggerError):
            axes.imshow(draw_scene(read_picture(result.photo.path, 480), result.scene))
    if not mistakes:
        figure.suptitle("No mistakes")
    return figure


def _grid(count: int, inches: float) -> tuple["Figure", list["Axes"]]:
    """Square cells, each hidden until it is used."""
    from matplotlib.figure import Figure

    columns = min(max(count, 1), _COLUMNS)
    rows = math.ceil(max(count, 1) / columns)
    figure = Figure((columns * inches, rows * inches), layout="constrained")
    cells = figure.subplots(rows, columns, squeeze=False, subplot_kw={"visible": False})
    return figure, list(cells.flat)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)
