"""Connections and transactions. Every write is durable when its block ends."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from sqlalchemy import URL, Connection, Table, exc
from sqlalchemy.dialects import postgresql, sqlite

from hashroot import files
from hashroot.errors import BadInputError, UnavailableError
from hashroot.liveness import SILENT
from hashroot.settings import Settings
from hashroot.store import database_url
from hashroot.store.sqlite import Sqlite

# Makes this transaction's commit wait for the disk, and for that of any synchronous standby. Only
# `remote_apply` is stronger than `on`. A warning is the only sign that the wait was cut short.
DURABLY = (
    "set_config('synchronous_commit', CASE current_setting('synchronous_commit')"
    " WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true)"
    " || set_config('client_min_messages', 'warning', true)"
)
# PostgreSQL overrates a query that has subqueries, and may compile one for a second to read no row.
_NO_JIT = "SET LOCAL jit = off"
# Whatever the server's default: a check made after waiting for a lock must see the present.
_READ_COMMITTED = "BEGIN ISOLATION LEVEL READ COMMITTED"

# The pool logs a traceback for each cursor of a lost connection. We raise the loss anyway.
logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)


class Database:
    """The CA's SQLite or PostgreSQL database, which hands out connections in transactions."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self._sqlite = Sqlite(self.file) if self.file else None
        self._server = None
        if self._sqlite:
            self.engine = self._sqlite.engine
        else:
            from hashroot.store.postgresql import Postgresql  # its driver is slow to import

            self._server = Postgresql(url)
            self.engine = self._server.engine

    @classmethod
    def of(cls, settings: Settings) -> "Database":
        if settings.database_url is None:
            return cls.at(settings.data_dir / "hashroot.db")
        return cls(database_url.parse(settings.database_url))

    @classmethod
    def at(cls, file: Path) -> "Database":
        return cls(URL.create("sqlite", database=str(file)))

    def __str__(self) -> str:
        return str(self.file) if self.file else database_url.shown(self.url)

    def create_file(self) -> None:
        """Create SQLite's file. Connecting never does, so that a mistyped path is an error."""
        if self.file:
            files.make_private_directory(self.file.parent)
            # To open and close a file that exists would drop our connections' locks on it.
            with suppress(FileExistsError):
                os.close(os.open(self.file.resolve(), os.O_CREAT | os.O_EXCL, files.PRIVATE))
            files.sync_directory(self.file.parent)

    def close(self) -> None:
        self.engine.dispose()

    def limit_waits(self, seconds: float) -> None:
        """Give up on a statement that takes longer, even though the server answers others."""
        if self._server:
            self._server.longest_silence = seconds

    def writable_servers(self) -> list[str]:
        """Asks every host of the URL. There should be one, or none for SQLite."""
        return self._server.hosts.writable() if self._server else []

    def read(self) -> AbstractContextManager[Connection]:
        """A read whose queries may each see newer data. To stream rows, use `snapshot`."""
        return self._transaction("BEGIN" if self.file else None)

    def snapshot(self) -> AbstractContextManager[Connection]:
        """A read in which every query sees the same moment."""
        repeatable = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_NO_JIT}"
        return self._transaction("BEGIN" if self.file else repeatable)

    def write(self) -> AbstractContextManager[Connection]:
        """A write transaction.

        Never call the signer inside one: it needs the database too, and SQLite has one writer.
        """
        if self._sqlite:
            return self._transaction("BEGIN IMMEDIATE", self._sqlite.sole_writer())
        return self._transaction(f"{_READ_COMMITTED}; {_NO_JIT}; SELECT {DURABLY}")

    @contextmanager
    def lone_statements(self) -> Iterator[Connection]:
        """Like `read`, for statements that lock rows, or on PostgreSQL write them DURABLY.

        Each is READ COMMITTED, and if possible a transaction by itself, which saves round trips.
        """
        with self.read() as connection:
            # A pooler's session has the server's default isolation, and is not ours to change.
            if self._server and not connection.connection.is_direct:
                connection.exec_driver_sql(_READ_COMMITTED)
            yield connection

    @contextmanager
    def _transaction(
        self, opening: str | None, source: AbstractContextManager[Connection] | None = None
    ) -> Iterator[Connection]:
        if self._server and self._server.liveness.is_still_stopped():
            raise self._unavailable(SILENT)
        try:
            with source or self.engine.begin() as connection:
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
