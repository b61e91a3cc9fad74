"""Creating a catalog, and bringing an old one up to date with Alembic."""

import os
import secrets
from contextlib import closing, suppress
from importlib.resources import files
from pathlib import Path

from sqlalchemy import insert

from tagger.base.atomic import PRIVATE, replacing
from tagger.catalog.storage import tables
from tagger.catalog.storage.backup import TargetRefusedError, back_up
from tagger.catalog.storage.connections import APPLICATION_ID, connect_to_read
from tagger.catalog.storage.engines import connected
from tagger.catalog.storage.errors import CatalogError, explain_errors
from tagger.catalog.storage.watcher_lock import running_watcher

MIGRATIONS = Path(str(files("tagger.migrations")))


def create_or_upgrade(path: Path) -> None:
    from filelock import FileLock  # It imports asyncio, which is slow to load.

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = Path(f"{path}.upgrade-lock")
    with explain_errors(path):
        if not is_unwritten(path):
            _refuse_newer(path, _revision(path))
            if not os.access(path.parent, os.W_OK):
                raise CatalogError(
                    f"{path}: this catalog has to be upgraded, and its folder is read-only. "
                    "`tagger backup FILE` makes a copy that `--catalog FILE` can use."
                )
        with FileLock(lock, mode=PRIVATE):
            if is_unwritten(path):
                _create(path)
            else:
                _upgrade(path)
    # Two may now hold the lock at once, but the catalog is current, so neither has work to do.
    with suppress(OSError):
        lock.unlink()


def is_unwritten(path: Path) -> bool:
    return not path.exists() or (path.is_file() and not path.stat().st_size)


def _create(path: Path) -> None:
    with replacing(path, mode=PRIVATE) as draft:
        with connected(draft) as connection:
            run = connection.exec_driver_sql
            run("BEGIN")
            run(f"PRAGMA application_id = {APPLICATION_ID}")
            tables.metadata.create_all(connection, checkfirst=False)
            connection.execute(
                insert(tables.properties), {"name": "id", "value": secrets.token_hex(16)}
            )
            run("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
            run("INSERT INTO alembic_version VALUES (?)", (tables.REVISION,))
            run("COMMIT")
            run("PRAGMA journal_mode = WAL")
        # SQLite would replay the log of a deleted catalog into the new one.
        for suffix in ("-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)


def _upgrade(path: Path) -> None:
    revision = _revision(path)
    if revision == tables.REVISION:
        return
    if process := running_watcher(path):
        raise CatalogError(
            f"{path}: the watcher of an earlier version of tagger (process {process}) is using "
            "this catalog, which has to be upgraded. Restart that watcher, or stop it."
        )
    copy = _keep_copy(path, revision)
    try:
        with explain_errors(path):
            _migrate(path)
    except Exception as error:
        cause = str(error).removeprefix(f"{path}: ").partition("\n")[0]
        raise CatalogError(
            f"{path}: cannot upgrade the catalog ({cause}). It is unchanged, and {copy} is a copy."
        ) from error


def _keep_copy(path: Path, revision: str, number: int = 1) -> Path:
    """A restored backup is upgraded too, and its copy must not replace that of a later state."""
    copy = path.with_name(f"{path.name}.{revision}{f'.{number}' if number > 1 else ''}.backup")
    try:
        back_up(path, copy)
    except TargetRefusedError:
        return _keep_copy(path, revision, number + 1)
    return copy


def _migrate(path: Path) -> None:
    """All revisions run in one transaction, so a failure changes nothing."""
    # Alembic is imported only for an upgrade, since it would double every command's start-up.
    from alembic import command
    from alembic.config import Config

    with connected(path) as connection:
        run = connection.exec_driver_sql
        # A revision alters a table by copying it, and dropping the old one must not cascade.
        run("PRAGMA foreign_keys = OFF")
        run("BEGIN IMMEDIATE")
        # SQLite refuses to alter a table while a view is broken, so views are set aside.
        views = run("SELECT name, sql FROM sqlite_master WHERE type = 'view'").all()
        for view in views:
            run(f"DROP VIEW {connection.dialect.identifier_preparer.quote(view.name)}")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
        for view in views:
            run(view.sql)


def _refuse_newer(path: Path, revision: str) -> None:
    if revision == tables.REVISION:
        return
    from alembic.script import ScriptDirectory

    if revision not in {script.revision for script in ScriptDirectory(MIGRATIONS).walk_revisions()}:
        raise CatalogError(
            f"{path}: this catalog was made by a newer version of tagger, so it was left alone. "
            "Upgrade tagger to open it."
        )


def _revision(path: Path) -> str:
    with closing(connect_to_read(path)) as connection:
        return str(connection.execute("SELECT version_num FROM alembic_version").fetchone()[0])
