"""Showing a scan or a watcher: a live bar on a terminal, plain log lines otherwise."""

import sys
import time
from collections import deque
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tagger.cli.printing import LOG_SECONDS, console, plural, safe, say
from tagger.library.reports import Finished, Notice, Progress, ScanSummary

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_WATCHER_LOG_SECONDS = 60.0
_RATE_SECONDS = 30.0


class Display:
    def __init__(self, is_watching: bool) -> None:
        self._is_watching = is_watching
        self._is_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._live: Live | None = None
        self._history: deque[tuple[float, int]] = deque()
        self._logged = time.monotonic()
        self._videos: dict[str, tuple[float, float]] = {}
        """When each was first shown, and how far it was then."""
        self._tagged = 0
        self._is_closed = False

    def __call__(self, news: Notice | Finished | Progress) -> None:
        if self._is_closed:
            return
        if isinstance(news, Progress):
            self._show(news)
        elif isinstance(news, Notice):
            if news.takes_terminal:
                self._stop_live()
            self.log(news.text)
        elif news.problem:
            verb = "Cannot read" if news.outcome == "unreadable" else "Read only part of"
            self.log(f"{verb} {news.path}: {news.problem}")
        elif news.outcome == "skipped" and self._is_watching:
            self.log(f"Skipped {news.path}: see `tagger status`")
        elif news.outcome == "analysed":
            self._tagged += 1
            if news.fresh:
                self.log(f"Tagged {news.path}")

    def log(self, text: str) -> None:
        if self._is_watching:
            text = f"{datetime.now():%Y-%m-%d %H:%M:%S}  {text}"
        with suppress(OSError):  # the terminal or the log's reader has gone; the work goes on
            if self._live:
                self._live.console.print(safe(text), soft_wrap=True)
            else:
                say(text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        self._stop_live()

    def _stop_live(self) -> None:
        live, self._live = self._live, None
        if live:
            with suppress(OSError):
                live.stop()

    def _show(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.done == progress.total and progress.listed is None:
            self._history.clear()
            self._logged = now
            if self._is_terminal and self._is_watching:
                self._draw(f"Watching. {plural(self._tagged, 'file')} analysed. Ctrl-C stops.")
            return
        if progress.done:  # the rate counts from the first result, not from loading the networks
            self._history.append((now, progress.done))
            while now - self._history[0][0] > _RATE_SECONDS and self._history[1][1] < progress.done:
                self._history.popleft()
        if self._is_terminal:
            self._draw(self._bars(progress))
        elif now - self._logged > (_WATCHER_LOG_SECONDS if self._is_watching else LOG_SECONDS):
            self._logged = now
            videos = (f"{path} at {part:.0%}" for path, part in progress.videos.items())
            self.log(", ".join((self._figures(progress), *videos)))

    def _figures(self, progress: Progress) -> str:
        words = [f"{progress.done:,} of {progress.total:,}"] if progress.total else []
        now = time.monotonic()
        self._videos = {
            it: self._videos.get(it, (now, part)) for it, part in progress.videos.items()
        }
        estimates = [
            (now - since) / (progress.videos[path] - first) * (1 - progress.videos[path])
            for path, (since, first) in self._videos.items()
            if progress.videos[path] > first
        ]
        if self._history and (gained := progress.done - self._history[0][1]) > 0:
            rate = gained / (self._history[-1][0] - self._history[0][0])
            words.append(f"{rate:.1f} a second")
            estimates.append((progress.total - progress.done) / rate)
        if estimates:
            words.append(f"{_span(max(estimates))} left")
        if progress.listed is not None:
            words.append(f"{plural(progress.listed, 'file')} listed so far")
        return ", ".join(words)

    def _draw(self, view: "RenderableType") -> None:
        from rich.live import Live

        with suppress(OSError):
            if not self._live:
                self._live = Live(console=console(stderr=True), auto_refresh=False, transient=True)
                self._live.start()
            self._live.update(view, refresh=True)

    def _bars(self, progress: Progress) -> "RenderableType":
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        grid = Table.grid(padding=(0, 1))
        bar = ProgressBar(progress.total or None, progress.done, width=24)
        grid.add_row("Tagging" if progress.total else "Looking", bar, Text(self._figures(progress)))
        for path, part in progress.videos.items():
            name = Text(f"{part:.0%} of {safe(Path(path).name)}", overflow="ellipsis", no_wrap=True)
            grid.add_row("Video", ProgressBar(1, part, width=24), name)
        return grid


def summary_lines(summary: ScanSummary | None, is_stopped: bool) -> list[str]:
    if summary is None:
        return ["Stopped. What was finished is kept, and the next scan starts the rest again."]
    analysed, recognised = summary.outcomes["analysed"], summary.outcomes["recognised"]
    unreadable = summary.outcomes["unreadable"]
    counts = {
        "analysed": analysed,
        "already known by content": recognised,
        "scored by the new model": summary.rescored,
        "unreadable": unreadable,
        "gone": summary.gone,
    }
    found = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    rate = f" ({analysed / summary.seconds:.1f} a second)" if analysed >= 10 else ""
    if is_stopped:
        return [f"Stopped: {found or 'nothing new'}. The next scan goes on from here."]
    files = plural(summary.files, "file")
    lines = [f"Scanned {files} in {_span(summary.seconds)}{rate}: {found or 'nothing new'}."]
    if summary.sidecars:
        lines.append(f"Updated {plural(summary.sidecars, 'sidecar')}.")
    if summary.waiting:
        lines.append(
            f"{plural(summary.waiting, 'file')} kept changing, and will be read next time."
        )
    lines += (f"Skipped {plural(count, 'file')}: {why}." for why, count in summary.skipped.items())
    if summary.placeholders:
        lines.append(f"{plural(summary.placeholders, 'cloud placeholder')} left unopened.")
    if summary.unreadable_sidecars:
        sidecars = plural(summary.unreadable_sidecars, "sidecar")
        lines.append(f"{sidecars} could not be read: see `tagger status`.")
    if summary.failed:
        lines.append(f"{plural(summary.failed, 'file')} could not be read: see `tagger status`.")
    if summary.faults:
        lines.append(
            f"For {summary.faults:,} of them the fault is tagger's, not the file's. "
            "Please report it. Each scan tries them again."
        )
    if analysed:
        lines.append("See what was found with `tagger actions` or `tagger browse`.")
    return lines


def _span(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
