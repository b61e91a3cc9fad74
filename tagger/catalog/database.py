"""Opening a catalog, and transactions on it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, Engine, select
from sqlalchemy.exc import DBAPIError

from tagger.base.errors import TaggerError
from tagger.base.paths import settings_path
from tagger.catalog.files.excludes import add_excludes, hide_excluded, load_excludes, of_settings
from tagger.catalog.storage import tables
from tagger.catalog.storage.connections import cannot_make_index, is_catalog
from tagger.catalog.storage.engines import connected, make_engine, make_reading_engine
from tagger.catalog.storage.errors import NO_CATALOG, CatalogError, explain_errors
from tagger.catalog.storage.location import catalog_path, refuse_network_share
from tagger.catalog.storage.upgrade import create_or_upgrade, is_unwritten
from tagger.catalog.views import refresh_views, views_are_current
from tagger.settings import Settings, load_settings


class Catalog:
    """An open catalog. Any number of threads and processes may use one file."""

    def __init__(self, path: Path, settings: Settings | None = None) -> None:
        self.path = path
        self._settings = settings
        self._engine = make_engine(path)
        self._follows_excludes = False
        self._settings_seen: object = None

    @property
    def settings(self) -> Settings:
        """Read afresh, so that an edit reaches a running watcher or page."""
        return self._settings or load_settings()

    @cached_property
    def id(self) -> str:
        """Tells this catalog, and its backups, from any other."""
        with self.read() as connection:
            value = select(tables.properties.c.value).where(tables.properties.c.name == "id")
            return str(connection.scalar(value))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot, which writers neither change nor block."""
        if self._follows_excludes:
            self.follow_excludes()
        with explain_errors(self.path), self._reader() as connection:
            yield connection

    def follow_excludes(self) -> None:
        """From now on, no read shows a file that the settings exclude, though no scan has run."""
        self._follows_excludes = True
        try:
            info = settings_path().stat()
            if (stamp := (info.st_ino, info.st_size, info.st_mtime_ns)) == self._settings_seen:
                return
            new = set(of_settings(self.settings))
        except (OSError, TaggerError):  # Whatever needs the settings says what is wrong.
            return
        with explain_errors(self.path), self._reader() as connection:
            new.difference_update(load_excludes(connection))
        try:
            if new:
                with self.write(durable=True) as connection:
                    add_excludes(connection, new)
                    hide_excluded(connection, new)
        except CatalogError as error:
            raise CatalogError(f"{error}\nSo the settings' new excludes cannot apply.") from error
        self._settings_seen = stamp

    def _reader(self) -> Connection:
        try:
            return _begun(self._engine)
        except DBAPIError as error:
            if not cannot_make_index(error.orig):
                raise
        self.close()
        return _begun(make_reading_engine(self.path))

    @contextmanager
    def write(self, durable: bool = False) -> Iterator[Connection]:
        """All of it is stored, or none. Keep it short: other writers wait.

        A power cut may undo the last writes, which a scan redoes. What the user made is `durable`.
        """
        with explain_errors(self.path), self._engine.begin() as connection:
            connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self._engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _begun(engine: Engine) -> Connection:
    connection = engine.connect()
    try:
        connection.exec_driver_sql("BEGIN")
        connection.exec_driver_sql("PRAGMA schema_version").all()  # takes the snapshot
    except BaseException:
        connection.close()
        raise
    return connection


def open_catalog(path: Path | str | None = None, settings: Settings | None = None) -> Catalog:
    """Opens the catalog, after creating or upgrading it if need be."""
    path = catalog_path(path)
    refuse_network_share(path)
    catalog = Catalog(path, settings)
    try:
        if is_unwritten(path) or _revision(catalog) != tables.REVISION:
            catalog.close()
            create_or_upgrade(path)
    except OSError as error:
        raise CatalogError(f"{path}: cannot open the catalog: {error.strerror}") from error
    _update_views(catalog)
    catalog.follow_excludes()
    return catalog


def _revision(catalog: Catalog) -> str | None:
    with explain_errors(catalog.path):
        if not is_catalog(catalog.path):
            raise CatalogError(f"{catalog.path}: {NO_CATALOG}")
    with catalog.read() as connection:
        return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _update_views(catalog: Catalog) -> None:
    """Where the catalog is locked, damaged or cannot be written, a later command will do it."""
    with suppress(CatalogError):
        with catalog.read() as connection:
            if views_are_current(connection):
                return
        with explain_errors(catalog.path), connected(catalog.path) as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 0")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            refresh_views(connection)
