"""Storing new leaves with their names and audit events in one round trip to PostgreSQL."""

from collections.abc import Collection, Sequence
from dataclasses import fields

from hashroot import clock
from hashroot.store import bulk
from hashroot.store.audit import Event
from hashroot.store.certificates import STORED, CertificateRow
from hashroot.store.database import DURABLY, Database
from hashroot.store.tables import audit_events, certificates

# The certificates themselves travel as they are, and not as hex in the document.
_SMALL = tuple(name for name in STORED if name != "der")
_FIELDS, _VALUES = bulk.columns(certificates, _SMALL)
_EVENT = ("at", *(each.name for each in fields(Event)))
# If the hierarchy is being changed, FOR SHARE waits and then judges the generation that results.
_STATEMENT = f"""
WITH gate AS MATERIALIZED (
    SELECT {DURABLY} FROM ca
    WHERE generation = %s
    AND NOT EXISTS (SELECT FROM banned_keys WHERE fingerprint = ANY(%b))
    FOR SHARE
), stored AS (
    INSERT INTO certificates ({", ".join(_SMALL)}, der)
    SELECT {", ".join(_VALUES)}, der
    FROM ROWS FROM (json_to_recordset(%s::json) AS ({_FIELDS}), unnest(%b::bytea[]))
    AS given({", ".join(_SMALL)}, der), gate
    RETURNING id, serial
), named AS (
    INSERT INTO certificate_names (name, certificate_id)
    SELECT name, id FROM json_to_recordset(%s::json) AS given(name text, serial text)
    JOIN stored USING (serial)
), recorded AS (
    {bulk.insertion(audit_events, _EVENT, ())}, gate
)
SELECT count(*) FROM stored
"""  # noqa: S608


def store_if_unchanged(
    database: Database,
    generation: str,
    keys: Collection[bytes],
    rows: Sequence[CertificateRow],
    names: Sequence[set[str]],
    events: Sequence[Event],
) -> bool:
    """Durably and all together, provided that the generation stands and no key is banned.

    False means that nothing was stored, as always on SQLite. The rows are of one issuer.
    """
    if database.file:
        return False
    now = clock.now()
    index = [
        {"name": name, "serial": row.serial}
        for row, its_names in zip(rows, names, strict=True)
        for name in {name.lower() for name in its_names}
    ]
    arguments = (
        generation,
        list(keys),
        bulk.document(
            certificates, [{name: getattr(row, name) for name in _SMALL} for row in rows]
        ),
        [row.der for row in rows],
        bulk.encode(index),
        bulk.document(audit_events, [{"at": now, **vars(event)} for event in events]),
    )
    with database.read() as connection:  # a lone statement commits before it answers
        return bool(connection.exec_driver_sql(_STATEMENT, arguments).scalar_one())
