"""The last failure of each timed task for an issuer, so that every node can say why it is late."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import Connection, delete, select

from hashroot import clock
from hashroot.errors import HashrootError
from hashroot.store.database import Database, upsert
from hashroot.store.tables import setbacks

THE_CA = 0

_NOTED_EVERY = timedelta(minutes=1)


class Task(StrEnum):
    """What a timer does for an issuer, or for `THE_CA`."""

    CRL = "crl"
    SHARDS = "shards"
    RESPONDER = "responder"
    RENEWAL = "renewal"
    RETENTION = "retention"


@dataclass(frozen=True)
class Setback:
    """A success does not remove it. It counts while the work that it failed at is still due."""

    task: str
    issuer_id: int
    at: datetime
    detail: str


def latest(connection: Connection) -> dict[tuple[str, int], Setback]:
    rows = connection.execute(select(setbacks))
    return {(row.task, row.issuer_id): Setback(**row._asdict()) for row in rows}


@contextmanager
def recording(database: Database, task: Task, issuer_id: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        detail = (
            error.detail if isinstance(error, HashrootError) else "an internal error, as logged"
        )
        with suppress(HashrootError):
            _note(database, Setback(task, issuer_id, clock.now(), detail))
        raise


def forget(connection: Connection, task: Task, issuer_id: int) -> None:
    """For work of which no other node can tell whether it is still due."""
    connection.execute(delete(setbacks).filter_by(task=task, issuer_id=issuer_id))


def _note(database: Database, setback: Setback) -> None:
    with database.read() as connection:
        known = latest(connection).get((setback.task, setback.issuer_id))
    if known and known.detail == setback.detail and abs(setback.at - known.at) < _NOTED_EVERY:
        return
    with database.write() as connection:
        statement = upsert(connection, setbacks).values(vars(setback))
        key = ["task", "issuer_id"]
        connection.execute(statement.on_conflict_do_update(index_elements=key, set_=vars(setback)))
