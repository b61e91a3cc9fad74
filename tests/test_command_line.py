import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from tagger.cli.app import COMMANDS, app
from tests.support.catalogs import add_taught, make_catalog, photo
from tests.support.cli import COMMAND, tagger

DOCS = Path(__file__).parents[1] / "docs"


def leaves(name):
    command = typer.main.get_command(app).get_command(None, name)
    inner = getattr(command, "commands", None) or {"": command}
    return {f"{name} {part}".strip(): leaf for part, leaf in inner.items()}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_in_the_manual(name):
    overview = (DOCS / "commands.md").read_text(encoding="utf-8")
    manual = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    for words, command in leaves(name).items():
        assert re.search(rf"`{words}\b", overview)
        shown = [it for it in command.params if not it.hidden]
        flags = [flag for it in shown for flag in it.opts if flag.startswith("--")]
        assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", manual)] == []


@pytest.mark.parametrize(
    ("arguments", "also_unwanted"),
    [
        (["--help"], {"sqlalchemy"}),
        (["query", "--action", "running", "--format", "jsonl"], {"rich"}),
    ],
)
def test_query_and_help_load_no_heavy_library(arguments, also_unwanted):
    make_catalog(photo("a.jpg", running=0.9))
    code = (
        "import atexit, sys; from tagger.cli.main import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    run = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    loaded = set(run.stderr.split())
    assert "typer" in loaded
    assert not loaded & {"onnxruntime", "cv2", "sklearn", "numpy", "PIL", "alembic", *also_unwanted}


def test_a_scan_without_options_reports_failures_like_any_command(tmp_path):
    (tmp_path / "notes.txt").touch()
    for paths, code, words in (([], 2, "no folder"), (["notes.txt"], 1, "nothing to scan")):
        run = subprocess.run([*COMMAND, "scan", *paths], cwd=tmp_path, capture_output=True)
        assert (run.returncode, words in run.stderr.decode()) == (code, True)


def test_the_shell_completes_built_in_and_taught_actions():
    with make_catalog() as catalog:
        add_taught(catalog, "fixing_boat", {})
    words = {"COMP_WORDS": "tagger query --action fixing_", "COMP_CWORD": "3"}
    environment = os.environ | words | {"_TAGGER_COMPLETE": "complete_bash"}
    offered = subprocess.check_output(COMMAND, env=environment, text=True)
    assert offered.split() == ["fixing_bike", "fixing_boat", "fixing_car"]


def test_version_and_a_mistyped_command():
    assert re.fullmatch(r"tagger \d+\.\d+\S*\n", tagger("--version").stdout)
    result = tagger("qeury")
    assert (result.exit_code, "query" in result.stderr) == (2, True)


def test_a_fault_shows_no_traceback():
    code = "from tagger.cli import app, main; app.COMMANDS['query'] = 'gone:x', ''; main.main()"
    run = subprocess.run([sys.executable, "-c", code, "query"], capture_output=True, text=True)
    assert run.returncode == 1
    assert "Traceback" not in run.stderr
    assert "TAGGER_DEBUG=1" in run.stderr


def test_the_manual_links_only_to_pages_that_exist():
    for page in DOCS.glob("*.md"):
        for target in re.findall(r"\]\(([^):#]+)[)#]", page.read_text(encoding="utf-8")):
            assert (DOCS / target).exists(), page.name
