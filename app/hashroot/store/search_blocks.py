"""Summaries of blocks of certificates, by which a search on PostgreSQL skips most of them.

A timer summarises each block of ids once it is full, so issuance never waits for it. A summary has
the kinds of certificate in the block with their dates, and *marks*: hashes of its requesters, its
fingerprints and every short run of its text. A summary only ever rules a block out. The rows of
the others, and of the newest blocks that have none, are still tested one by one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any
from zlib import crc32

from sqlalchemy import ColumnElement, Connection, delete, false, func, or_, select

from hashroot.store import bulk, ca, statistics
from hashroot.store.database import Database
from hashroot.store.planner_hints import inline
from hashroot.store.tables import block_groups, block_marks, certificates

BITS = 8
_RUNS = (3, 5)
_MARK_MASK = 2**21 - 1
_BLOCKS_AT_ONCE = 16
_FIRST_BATCH, _LARGEST_BATCH = 4, 256

_ID = certificates.c.id
_KIND = ("issuer_id", "root_id", "profile", "key_algorithm", "key_is_quantum_safe")
_READ = ("id", "not_before", "not_after", "requested_by", "search_text", "sha256", "sha1", *_KIND)


def mark(value: bytes) -> int:
    return crc32(value) & _MARK_MASK


def marks_of_text(texts: Iterable[bytes]) -> set[int]:
    """Those of any text that contains these are among its own."""
    runs = {text[i : i + n] for text in texts for n in _RUNS for i in range(len(text) - n + 1)}
    return set(map(mark, runs))


def summarise_some(database: Database) -> bool:
    """False if no full block was left. Several may run at once: they store the same."""
    if database.file:
        return False
    with database.read() as connection:
        generation = ca.generation(connection)
        start = connection.scalar(select(func.min(_ID)).where(_summarised(connection) <= _ID))
    end = statistics.settled_id(database) >> BITS << BITS
    if start is None or start >= end:
        return False
    end = min(end, (start >> BITS) + _BLOCKS_AT_ONCE << BITS)
    query = select(*certificates.c[_READ]).where(inline(start) <= _ID, inline(end) > _ID)
    with database.read() as connection:
        rows = connection.execute(query.order_by(_ID)).all()
    blocks = [(block, list(its)) for block, its in groupby(rows, lambda row: row.id >> BITS)]
    if not blocks:  # they were archived this moment
        return True
    marks = [{"block": block, "marks": _marks(its)} for block, its in blocks]
    groups = [group for block, its in blocks for group in _groups(block, its)]
    with database.write() as connection:
        # Archived leaves may have been put back meanwhile, and earlier summaries forgotten.
        if ca.generation(connection, hold=True) != generation:
            return True
        for table, new in ((block_marks, marks), (block_groups, groups)):
            statement = bulk.insertion(table, tuple(new[0]), ()) + " ON CONFLICT DO NOTHING"
            connection.exec_driver_sql(statement, (bulk.document(table, new),))
    return True


def forget_emptied(connection: Connection, deleted: Iterable[int]) -> None:
    """All but the last block, which says how far the summaries reach."""
    tail = _summarised(connection) >> BITS
    for block in {each >> BITS for each in deleted if (each >> BITS) + 1 < tail}:
        if connection.scalar(select(_ID).where(_within([block])).limit(1)) is None:
            for table in (block_marks, block_groups):
                connection.execute(delete(table).where(table.c.block == block))


def forget_from(connection: Connection, row_id: int) -> None:
    for table in (block_marks, block_groups):
        connection.execute(delete(table).where(table.c.block >= row_id >> BITS))


def _marks(rows: Sequence[Any]) -> list[int]:
    whole = {each for row in rows for each in (row.requested_by.encode(), row.sha256, row.sha1)}
    return sorted(marks_of_text(row.search_text for row in rows) | set(map(mark, whole)))


def _groups(block: int, rows: Sequence[Any]) -> Iterator[dict[str, Any]]:
    kinds = defaultdict(list)
    for row in rows:
        kinds[row[-len(_KIND) :]].append(row)
    for part, (kind, its) in enumerate(kinds.items()):
        yield {
            "block": block,
            "part": part,
            **dict(zip(_KIND, kind, strict=True)),
            "first_expiry": min(row.not_after for row in its),
            "last_expiry": max(row.not_after for row in its),
            "last_start": max(row.not_before for row in its),
        }


def _summarised(connection: Connection) -> int:
    """The first id that has no summary."""
    last = connection.scalar(select(func.max(block_marks.c.block)))
    return 0 if last is None else last + 1 << BITS


@dataclass(frozen=True)
class Candidates:
    """Where matches can be: in these blocks, and from `tail` on."""

    blocks: list[int]
    """Newest first."""
    tail: int

    @property
    def anywhere(self) -> ColumnElement[bool]:
        return _within(self.blocks) | (inline(self.tail) <= _ID)

    def batches(self, below: int | None) -> Iterator[ColumnElement[bool]]:
        """Conditions for more and more blocks at once, newest first."""
        blocks = [each for each in self.blocks if below is None or each << BITS < below]
        size = _FIRST_BATCH
        while blocks:
            yield _within(blocks[:size])
            blocks, size = blocks[size:], min(4 * size, _LARGEST_BATCH)


def _within(blocks: Sequence[int]) -> ColumnElement[bool]:
    runs = ([b for _, b in run] for _, run in groupby(enumerate(blocks), sum))
    spans = ((run[-1] << BITS, (run[0] + 1 << BITS) - 1) for run in runs)
    return or_(false(), *(_ID.between(inline(first), inline(last)) for first, last in spans))


def candidates(
    snapshot: Connection,
    kinds: Sequence[ColumnElement[bool]] = (),
    every_mark: Collection[int] = (),
    some_mark: Collection[int] = (),
    ids: Collection[int] = (),
) -> Candidates:
    """`kinds` are conditions on `block_groups`. The blocks of `ids` need no mark."""
    tail = 0 if snapshot.dialect.name == "sqlite" else _summarised(snapshot)
    if not tail:
        return Candidates([], 0)
    query = select(func.array_agg(block_groups.c.block.distinct())).where(*kinds)
    if every_mark or some_mark:
        marked = _marked(snapshot, every_mark, some_mark) | {each >> BITS for each in ids}
        if not (kinds and marked):
            return Candidates(sorted((b for b in marked if b << BITS < tail), reverse=True), tail)
        query = query.where(block_groups.c.block.between(inline(min(marked)), inline(max(marked))))
        found = marked.intersection(snapshot.scalar(query) or ())
    else:
        found = set(snapshot.scalar(query) or ())
    return Candidates(sorted(found, reverse=True), tail)


def _marked(snapshot: Connection, every: Collection[int], some: Collection[int]) -> set[int]:
    marks, query = block_marks.c.marks, select(func.array_agg(block_marks.c.block))
    if every:
        query = query.where(marks.contains(sorted(every)))
    if some:
        query = query.where(marks.overlap(sorted(some)))
    # The planner sees a short table, and not how long each array takes to unpack.
    snapshot.exec_driver_sql("SET LOCAL enable_seqscan = off")
    found = snapshot.scalar(query)
    snapshot.exec_driver_sql("SET LOCAL enable_seqscan TO DEFAULT")
    return set(found or ())
