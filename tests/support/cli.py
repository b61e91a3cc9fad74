"""Running the `tagger` command."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from typer.testing import CliRunner

from tagger.cli.app import app

COMMAND = [sys.executable, "-m", "tagger"]


@dataclass
class Result:
    exit_code: int
    stdout_bytes: bytes
    stderr: str

    @property
    def stdout(self):
        return os.fsdecode(self.stdout_bytes)

    @property
    def lines(self):
        return self.stdout.splitlines()


def tagger(*arguments, stdin=None):
    """Runs it in this process. An exception that it lets through fails the test."""
    with mock.patch.dict(os.environ):
        result = CliRunner().invoke(
            app, [str(it) for it in arguments], stdin, catch_exceptions=False
        )
    return Result(result.exit_code, result.stdout_bytes, result.stderr)


def found(*filters):
    """The names of the files that `tagger query` lists, in its order."""
    result = tagger("query", "-0", *filters)
    assert result.exit_code == 0, result.stderr
    return [Path(path).name for path in result.stdout.split("\0")[:-1]]


def json_records(*filters):
    result = tagger("query", "--format", "jsonl", *filters)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.lines]


def write_settings(text):
    Path(os.environ["TAGGER_SETTINGS"]).write_text(text, encoding="utf-8")
