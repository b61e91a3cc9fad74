"""Creating a catalog, and bringing an old one up to date, with Alembic."""

from contextlib import closing, suppress
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from tagger.catalog.storage import tables
from tagger.catalog.storage.connections import connect, copy_catalog, make_engine, replacing
from tagger.catalog.storage.errors import CatalogError, explain_errors

if TYPE_CHECKING:
    from alembic.script import ScriptDirectory

MIGRATIONS = Path(str(files("tagger.migrations")))


def create_or_upgrade(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = Path(f"{path}.upgrade-lock")
    with explain_errors(path):
        if path.exists() and path.stat().st_size:
            _refuse_newer(path, _revision(path))
        with FileLock(lock, mode=0o600):
            if path.exists() and path.stat().st_size:
                _upgrade(path)
            else:
                _create(path)
    # Two may now hold the lock at once, but the catalog is current, so neither has work to do.
    with suppress(OSError):
        lock.unlink()


def _create(path: Path) -> None:
    with replacing(path) as draft:
        with closing(connect(draft)) as connection:
            connection.executescript(
                f"""BEGIN; PRAGMA application_id = {tables.APPLICATION_ID};
                {(MIGRATIONS / "initial.sql").read_text(encoding="utf-8")}
                COMMIT; PRAGMA journal_mode = WAL"""
            )
        if _revision(draft) != tables.REVISION:
            _migrate(draft)
        # SQLite would replay the log of a deleted catalog into the new one.
        for suffix in ("-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)


def _upgrade(path: Path) -> None:
    revision = _revision(path)
    if revision == _scripts().get_current_head():
        return
    copy = path.with_name(f"{path.name}.{revision}.backup")
    copy_catalog(path, copy)
    try:
        with explain_errors(path):
            _migrate(path)
    except Exception as error:
        cause = str(error).removeprefix(f"{path}: ").partition("\n")[0]
        raise CatalogError(
            f"{path}: cannot upgrade the catalog ({cause}). It is unchanged, and {copy} is a copy."
        ) from error


def _migrate(path: Path) -> None:
    """All migrations run in one transaction, so a failure changes nothing."""
    from alembic import command
    from alembic.config import Config

    engine = make_engine(path)
    try:
        with engine.begin() as connection:
            # Migrations alter a table by copying it, and dropping the old one must not cascade.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")
    finally:
        engine.dispose()


def _refuse_newer(path: Path, revision: str) -> None:
    if revision not in {script.revision for script in _scripts().walk_revisions()}:
        raise CatalogError(
            f"{path}: this catalog was made by a newer version of tagger, so it was left alone. "
            "Upgrade tagger to open it."
        )


def _revision(path: Path) -> str:
    with closing(connect(path)) as connection:
        return str(connection.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0])


def _scripts() -> "ScriptDirectory":
    from alembic.script import ScriptDirectory

    return ScriptDirectory(MIGRATIONS)
