"""Connections and transactions. Every write is durable when its block ends."""

import logging
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite

from hashroot import files
from hashroot.errors import BadInputError, UnavailableError
from hashroot.pulse import SILENT
from hashroot.settings import Settings

_BUSY_SECONDS = 30
# Overrides a server that acknowledges commits early, without weakening one that replicates.
DURABLY = (
    "CASE current_setting('synchronous_commit') WHEN 'off'"
    " THEN set_config('synchronous_commit', 'on', true) END"
)

# It logs a traceback for each cursor that a lost connection leaves. The loss itself is raised.
logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)


class Database:
    def __init__(self, url: URL) -> None:
        self.url = url
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self._server = None
        if self.file:
            self.engine = _sqlite_engine(self.file)
        else:
            from hashroot.store.postgresql import Postgresql  # its driver is slow to import

            self._server = Postgresql(url)
            self.engine = self._server.engine
        self._writer = threading.Lock()

    @classmethod
    def of(cls, settings: Settings) -> "Database":
        if settings.database_url is None:
            return cls.at(settings.data_dir / "hashroot.db")
        try:
            url = make_url(settings.database_url.strip())
        except (exc.ArgumentError, ValueError):
            url = None
        if url and url.get_backend_name() in ("postgresql", "postgres"):
            return cls(url.set(drivername="postgresql+psycopg"))
        if (
            url
            and url.get_backend_name() == "sqlite"
            and url.database not in (None, "", ":memory:")
        ):
            return cls(url)
        raise BadInputError(
            "bad_setting", "the database URL must look like postgresql://user:password@host/name"
        )

    @classmethod
    def at(cls, file: Path) -> "Database":
        return cls(URL.create("sqlite", database=str(file)))

    def __str__(self) -> str:
        if self.file:
            return str(self.file)
        public = self.url.difference_update_query(["password", "sslpassword"])
        return public.set(drivername="postgresql").render_as_string(hide_password=True)

    def create_file(self) -> None:
        """SQLite's file is made here alone, so that a mistyped path is an error elsewhere."""
        if self.file:
            files.make_private_directory(self.file.parent)
            os.close(os.open(self.file, os.O_CREAT, files.PRIVATE))
            files.sync_directory(self.file.parent)

    def close(self) -> None:
        self.engine.dispose()

    def limit_waits(self, seconds: float) -> None:
        """Give up on a statement that takes longer, even though the server answers others."""
        if self._server:
            self._server.longest_silence = seconds

    def read(self) -> AbstractContextManager[Connection]:
        """Each query may see a later moment. Rows can be streamed only from a snapshot."""
        return self._transaction("BEGIN" if self.file else None)

    def snapshot(self) -> AbstractContextManager[Connection]:
        """A read in which every query sees the same moment."""
        repeatable = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        return self._transaction("BEGIN" if self.file else repeatable)

    def write(self) -> AbstractContextManager[Connection]:
        """Never call the signer inside: it needs the database too, and SQLite has one writer."""
        return self._sole_write() if self.file else self._transaction(f"BEGIN; SELECT {DURABLY}")

    @contextmanager
    def _sole_write(self) -> Iterator[Connection]:
        """Writers queue here, where they hold no connection that a reader needs."""
        if not self._writer.acquire(timeout=_BUSY_SECONDS):
            raise UnavailableError("database_unavailable", f"the database {self} is too busy")
        try:
            with self._transaction("BEGIN IMMEDIATE") as connection:
                yield connection
        finally:
            self._writer.release()

    @contextmanager
    def _transaction(self, opening: str | None) -> Iterator[Connection]:
        if self._server and self._server.pulse.is_still_stopped():
            raise self._unavailable(SILENT)
        try:
            with self.engine.begin() as connection:
                if opening:
                    connection.exec_driver_sql(opening)
                yield connection
        except exc.IntegrityError:
            raise
        except exc.DataError as error:
            raise BadInputError("bad_value", _first_line(error)) from None
        except (exc.DBAPIError, exc.TimeoutError) as error:
            raise self._unavailable(_first_line(error)) from error

    def _unavailable(self, cause: str) -> UnavailableError:
        return UnavailableError("database_unavailable", f"cannot use the database {self}: {cause}")


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can take an ON CONFLICT clause."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def _first_line(error: Exception) -> str:
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


def _sqlite_engine(file: Path) -> Engine:
    def connect() -> sqlite3.Connection:
        return sqlite3.connect(
            file.absolute().as_uri() + "?mode=rw",
            uri=True,
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )

    url = URL.create("sqlite", database=str(file))
    engine = create_engine(url, creator=connect, pool_size=8, hide_parameters=True)
    pragmas = ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON")

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: Any) -> None:
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")

    return engine
