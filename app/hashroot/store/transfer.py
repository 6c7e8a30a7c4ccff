"""Copying every row out of one database and into another, of either kind."""

import warnings
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, MetaData, func, insert, select

from hashroot.store import tables
from hashroot.store.tables import as_utc, metadata

Rows = list[dict[str, Any]]

_CHUNK = 200
# What belongs to running processes, and what a timer makes again.
_LEFT_OUT = (
    *(tables.leases, tables.sessions, tables.form_outcomes, tables.shared_keys, tables.signers),
    *(tables.block_groups, tables.block_marks),
    *(tables.censuses, tables.census_holders, tables.census_backlog),
)


def dump(connection: Connection) -> Iterator[tuple[str, Rows]]:
    """Chunks of rows, each table after those that it refers to."""
    for table in metadata.sorted_tables:
        if table not in _LEFT_OUT:
            result = connection.execute(select(table).execution_options(yield_per=_CHUNK))
            for chunk in result.mappings().partitions():
                yield table.name, [{str(k): value for k, value in row.items()} for row in chunk]


class Loader:
    """An importer of dumped rows. It uses the database's own schema, which may be an older one."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._schema = MetaData()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*expression-based index")  # only columns matter
            self._schema.reflect(connection)

    def load(self, table: str, rows: Rows) -> None:
        in_utc = [
            {k: as_utc(value) if isinstance(value, datetime) else value for k, value in row.items()}
            for row in rows
        ]
        self._connection.execute(insert(self._schema.tables[table]), in_utc)

    def finish(self) -> None:
        """Advance PostgreSQL's sequences past the loaded ids, which it does not do itself."""
        if self._connection.dialect.name != "postgresql":
            return
        for table in self._schema.tables.values():
            if (column := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, column.name)
                self._connection.execute(select(func.setval(sequence, func.max(column))))
