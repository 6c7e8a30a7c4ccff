"""Finding the newest certificates whose names fit a pattern, in which `*` is any text."""

import sys

from sqlalchemy import ColumnElement, Connection, Text, and_, cast, func, select

from hashroot.store.tables import certificate_names

_NAME, _ID = certificate_names.c.name, certificate_names.c.certificate_id

FEW = 1000
"""As many matches as are cheaper to sort than to look for among the newest names."""
RECENT = 50_000
"""As many of the newest certificates as are worth looking through for a common pattern."""

_SURROGATES = range(0xD800, 0xE000)


def matches(connection: Connection, pattern: str) -> ColumnElement[bool]:
    """With the range of an index, if the pattern has a fixed beginning or end."""
    if "*" not in pattern:
        return _NAME == pattern  # noqa: SIM300
    span = _span(connection, pattern)
    return _like(pattern) if span is None else and_(span, _like(pattern))


def newest(connection: Connection, pattern: str, below: int, limit: int) -> list[int]:
    """Certificates' ids, descending. Fewer than `limit` only if there are no more.

    A database guesses poorly how common a pattern is, and a wrong guess reads every name. So this
    finds out: few matches are sorted, and many are looked for among the newest names first.
    """

    def first(key: ColumnElement[int], *conditions: ColumnElement[bool]) -> list[int]:
        query = select(key.label("id")).where(*conditions).distinct()
        return list(
            connection.scalars(query.order_by(query.selected_columns.id.desc()).limit(limit))
        )

    fits = matches(connection, pattern)
    if "*" not in pattern:
        return first(_ID, fits, _ID < below)  # noqa: SIM300
    unindexed = _ID + 0  # so that the pattern's index is the only one that serves
    if _span(connection, pattern) is not None:
        some = select(_ID).where(fits, unindexed < below).limit(FEW).subquery()
        count, listed = connection.execute(
            select(func.count(), func.aggregate_strings(cast(some.c.certificate_id, Text), ","))
        ).one()
        if count < FEW:
            return sorted(set(map(int, listed.split(",") if count else [])), reverse=True)[:limit]
    ids = first(_ID, _like(pattern, _NAME + ""), _ID.between(below - RECENT, below - 1))
    if len(ids) == limit or below <= RECENT:
        return ids
    return first(unindexed, fits, unindexed < below)


def _span(connection: Connection, pattern: str) -> ColumnElement[bool] | None:
    head, tail = pattern.partition("*")[0], pattern.rpartition("*")[2]
    ends_indexed = connection.dialect.name == "postgresql"
    if ends_indexed and len(tail) > len(head):
        backwards = _begins(func.reverse(_NAME), tail[::-1])
        return and_(backwards, _begins(_NAME, head)) if head else backwards
    return _begins(_NAME, head) if head else None


def _like(pattern: str, name: ColumnElement[str] = _NAME) -> ColumnElement[bool]:
    for special in "!%_":
        pattern = pattern.replace(special, "!" + special)
    return name.like(pattern.replace("*", "%"), escape="!")


def _begins(text: ColumnElement[str], start: str) -> ColumnElement[bool]:
    following = ord(start[-1]) + 1
    if following > sys.maxunicode or following in _SURROGATES:
        return text >= start
    return and_(text >= start, text < start[:-1] + chr(following))
