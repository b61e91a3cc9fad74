"""The formats of `tagger query`. Each writer streams, and returns how many files it wrote."""

from __future__ import annotations

import csv
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING

import orjson

from tagger.base.ascii_json import ascii_json
from tagger.base.timecode import clock
from tagger.catalog.storage.scores import Scores
from tagger.cli.printing import for_terminal, safe

if TYPE_CHECKING:
    from tagger.catalog.files.lookup import Match
    from tagger.catalog.records import Record

SCREENFUL = 50
_FORMULA = re.compile(r"(^|[;\n])([\s\"]*[=+@-])")
CSV_COLUMNS = (
    "path,kind,width,height,duration,taken,camera,latitude,longitude,rating,keywords,"
    "actions,scores,sources,segments,quality,stack"
)
# `writerow` returns what `write` returns.
_CSV = csv.writer(SimpleNamespace(write=str.encode))


def write_paths(matches: Iterable[Match], null: bool) -> int:
    """The names' own bytes, except on a terminal."""
    if sys.stdout.isatty() and not null:
        return _stream(for_terminal(safe(match.path)) for match in matches)
    end = b"\0" if null else b"\n"
    return _stream(os.fsencode(match.path) + end for match in matches)


def write_jsonl(records: Iterable[Record]) -> int:
    return _stream(ascii_json(it.as_json(_scores_as_json)) + b"\n" for it in records)


def _scores_as_json(scores: Mapping[str, float]) -> object:
    return orjson.Fragment(scores.as_json_text()) if isinstance(scores, Scores) else scores


def write_csv(records: Iterable[Record]) -> int:
    # Excel takes a file for UTF-8 only by its byte-order mark.
    header = f"{CSV_COLUMNS}\r\n".encode("utf-8-sig")
    return _stream(map(_csv_row, records), header)


def write_table(records: Iterable[Record]) -> int:
    header = for_terminal(_table_row("TAKEN", "ACTIONS", "FILE"))
    return _stream(map(_table_rows, records), header, even_if_empty=False)


WRITERS = {"jsonl": write_jsonl, "csv": write_csv, "table": write_table}


def _stream(entries: Iterator[bytes], header: bytes = b"", even_if_empty: bool = True) -> int:
    """The first screenful goes out at once, and shows whether anyone is still reading."""
    written, pending = 0, []
    for written, entry in enumerate(entries, 1):
        pending.append(entry)
        if written <= SCREENFUL or written % SCREENFUL == 0:
            _put(header + b"".join(pending))
            header, pending = b"", []
    _put((header if even_if_empty else b"") + b"".join(pending))
    return written


def _put(output: bytes) -> None:
    sys.stdout.buffer.write(output)
    sys.stdout.buffer.flush()


def _csv_row(record: Record) -> bytes:
    line: bytes = _CSV.writerow(
        [
            _cell(str(record.path)),
            record.kind,
            record.width,
            record.height,
            record.duration,
            record.taken,
            _cell(record.camera or ""),
            record.latitude,
            record.longitude,
            record.rating,
            _cell("; ".join(record.keywords)),
            _cell("; ".join(tag.action for tag in record.tags)),
            "; ".join(f"{tag.score:.4f}" for tag in record.tags),
            "; ".join(tag.source for tag in record.tags),
            _cell("; ".join(f"{it.action} {it.start:.1f}-{it.end:.1f}" for it in record.segments)),
            record.quality,
            record.stack,
        ]
    )
    return line


def _cell(text: str) -> str:
    """Text that no spreadsheet runs as a formula, even one that splits cells at semicolons."""
    if not text:
        return text
    if not text.isprintable():
        text = "\n".join(map(safe, text.split("\n")))
    return _FORMULA.sub(r"\1'\2", text) if _FORMULA.search(text) else text


def _table_rows(record: Record) -> bytes:
    taken = record.taken_text[:16] or "-"
    tags = ", ".join(
        f"{tag.action} {'(you)' if tag.source == 'user' else f'{tag.score:.2f}'}"
        for tag in record.tags
    )
    rows = [_table_row(taken, safe(tags) or "-", safe(record.path))]
    rows += (
        _table_row(
            "", f"  {safe(it.action)} {it.score:.2f}", f"  {clock(it.start)} to {clock(it.end)}"
        )
        for it in record.segments
    )
    if match := record.match:
        who = "" if match.person is None else f", person {match.person + 1}"
        when = ", ".join(" to ".join(dict.fromkeys(map(clock, span))) for span in match.spans)
        rows.append(_table_row("", f"  matches {match.score:.2f}{who}", f"  {when}").rstrip())
    return b"".join(map(for_terminal, rows))


def _table_row(taken: str, tags: str, path: str) -> str:
    return f"{taken:<16}  {tags:<44}  {path}"
