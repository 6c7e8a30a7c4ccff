"""What the database server says of itself. SQLite is set up by us, and has no clock of its own."""

from datetime import datetime

from sqlalchemy import Connection, func, select

# `synchronous_commit` is not among them, because each write turns it on for itself.
_MUST_BE_ON = ("fsync", "full_page_writes")


def _setting(connection: Connection, name: str) -> str | None:
    if connection.dialect.name != "postgresql":
        return None
    value: str = connection.scalars(select(func.current_setting(name))).one()
    return value


def unsafe_settings(connection: Connection) -> list[str]:
    return [name for name in _MUST_BE_ON if _setting(connection, name) == "off"]


def is_read_only(connection: Connection) -> bool:
    return _setting(connection, "transaction_read_only") == "on"


def now(connection: Connection) -> datetime | None:
    if connection.dialect.name != "postgresql":
        return None
    moment: datetime = connection.scalars(select(func.clock_timestamp())).one()
    return moment
