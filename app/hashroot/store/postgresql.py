"""Connections to PostgreSQL that never wait for good on a server that has hung or vanished."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout
from sqlalchemy import URL, create_engine, event, exc

from hashroot import files
from hashroot.pulse import QUIET_SECONDS, SILENT, Pulse

T = TypeVar("T")

_CONNECT_SECONDS = 5
_TRUSTED_SECONDS = 0.5
# The URL may override these. Keepalives find a connection whose other end has gone without a word.
_DEFAULTS = {
    "connect_timeout": _CONNECT_SECONDS,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}


class _SilenceError(psycopg.OperationalError):
    pass


class _Connection(psycopg.Connection[Any]):
    gives_up: Callable[[float], bool]
    """Is told now and then for how many seconds the server has been silent."""

    def wait(self, gen: PQGen[T], *arguments: Any, **options: Any) -> T:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, exchange: PQGen[T]) -> PQGen[T]:
        """The driver resumes an exchange several times a second, even when nothing is ready."""
        heard_at = time.monotonic()
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    heard_at = time.monotonic()
                elif self.gives_up(time.monotonic() - heard_at):
                    self.pgconn.finish()
                    raise _SilenceError(SILENT)
                wanted = exchange.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result


class Postgresql:
    def __init__(self, url: URL) -> None:
        self.longest_silence = math.inf
        """For one statement, on a server that answers others."""
        self.pulse = Pulse(self._probe_times_out)
        self.engine = create_engine(
            url,
            creator=self._connect_for_pool,
            pool_size=8,
            pool_use_lifo=True,
            pool_timeout=_CONNECT_SECONDS,
            hide_parameters=True,
        )
        _, given = self.engine.dialect.create_connect_args(url)
        self._options: dict[str, Any] = {**_DEFAULTS, **given}
        event.listen(self.engine, "checkout", _check_alive)

    def _connect(self, gives_up: Callable[[float], bool]) -> _Connection:
        # We begin each transaction ourselves, so that a lone query is one round trip.
        connection = _Connection.connect(autocommit=True, **self._options)
        connection.gives_up = gives_up
        return connection

    def _connect_for_pool(self) -> _Connection:
        try:
            return self._connect(self._gives_up)
        except ConnectionTimeout:
            self.pulse.note_stopped()
            raise

    def _gives_up(self, silence: float) -> bool:
        return silence > self.longest_silence or (
            silence > QUIET_SECONDS and self.pulse.has_stopped()
        )

    def _probe_times_out(self) -> bool:
        try:
            # A pooler takes connections without asking the server, so there is a query too.
            with closing(self._connect(lambda silence: silence > _CONNECT_SECONDS)) as connection:
                connection.execute("SELECT 1")
        except psycopg.Error as error:  # a refusal, as of one connection too many, is an answer
            return isinstance(error, ConnectionTimeout | _SilenceError)
        return False


def _check_alive(connection: Any, record: Any, _proxy: Any) -> None:
    """A connection that was in use a moment ago, and has not hung up, needs no ping."""
    now = time.monotonic()
    rested = now - record.info.get("used_at", now) > _TRUSTED_SECONDS
    record.info["used_at"] = now
    try:
        if rested or files.has_input(connection.fileno()):
            connection.execute("")
    except _SilenceError:
        raise  # a new connection would only be waited for too
    except psycopg.Error as error:
        raise exc.DisconnectionError from error
