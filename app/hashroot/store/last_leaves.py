"""Which leaves have no renewal.

In a sound fleet nearly every leaf that is about to expire has one, and asking of each would take
long. So the tally's job keeps a table of those that have none. A reader adds what the job has not
seen yet, and checks each of these few again.
"""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, delete, false, select

from hashroot.store.database import upsert
from hashroot.store.planner_hints import inline
from hashroot.store.tables import certificates, last_leaves, revocations, tallies

_COLUMN = certificates.c


def is_revoked(row_id: ColumnElement[int]) -> ColumnElement[bool]:
    # Not EXISTS, for which the planner may read every revocation to judge a few rows.
    own = revocations.alias()
    found = select(own.c.certificate_id).where(own.c.certificate_id == row_id)
    return found.correlate_except(own).scalar_subquery().is_not(None)


def is_renewed(leaf: Any) -> ColumnElement[bool]:
    """Whether a later leaf of its lineage outlasts it, unrevoked. `leaf` is a table's columns."""
    later = certificates.alias()
    found = select(later.c.id).where(
        later.c.lineage == leaf.lineage,
        later.c.id > leaf.id,
        later.c.not_after > leaf.not_after,
        # A server may offer a classical and a post-quantum leaf side by side.
        (later.c.key_is_quantum_safe == leaf.key_is_quantum_safe)
        | later.c.migration_id.is_not(None),
        ~is_revoked(later.c.id),
    )
    first = found.order_by(later.c.lineage, later.c.id).limit(1)
    return first.correlate_except(later).scalar_subquery().is_not(None)


def renewed_among(connection: Connection, ids: Collection[int]) -> set[int]:
    query = select(_COLUMN.id).where(_COLUMN.id.in_(ids), is_renewed(_COLUMN))
    return set(connection.scalars(query))


def _lineages_of_new_revocations() -> Select[int]:
    ended = certificates.alias()
    its_revocation = revocations.c.certificate_id == ended.c.id
    return select(ended.c.lineage).where(its_revocation, revocations.c.tallied == false())


def advance(connection: Connection, after_id: int, through_id: int, *, revoked: bool) -> None:
    """Call in the transaction that stores the tally, before it marks what was `revoked`."""
    added = _COLUMN.id.between(inline(after_id + 1), inline(through_id))
    changes: list[tuple[ColumnElement[bool], Select[int]]] = [
        (added, select(_COLUMN.lineage).where(added))
    ]
    if revoked:  # a leaf whose renewal is revoked has none again
        lineages = _lineages_of_new_revocations()
        changes.append((_COLUMN.lineage.in_(lineages), lineages))
    ended = is_renewed(last_leaves.c) | is_revoked(last_leaves.c.id)
    for which, lineages in changes:
        connection.execute(delete(last_leaves).where(last_leaves.c.lineage.in_(lineages), ended))
        leaves = select(*_COLUMN[*last_leaves.c.keys()]).where(
            which, _COLUMN.lineage.is_not(None), ~is_revoked(_COLUMN.id), ~is_renewed(_COLUMN)
        )
        statement = upsert(connection, last_leaves).from_select(last_leaves.c.keys(), leaves)
        connection.execute(statement.on_conflict_do_nothing())


def unseen(snapshot: Connection) -> list[ColumnElement[bool]]:
    """Conditions on `certificates`, which between them hold every leaf that the table lacks."""
    through_id = snapshot.scalar(select(tallies.c.through_id)) or 0
    return [_COLUMN.id > inline(through_id), _COLUMN.lineage.in_(_lineages_of_new_revocations())]
