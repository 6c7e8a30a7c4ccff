"""Keeping the database's planner on the index that a query was written for."""

from typing import Any

from sqlalchemy import ColumnElement


def pinned(column: ColumnElement[Any], value: object) -> ColumnElement[bool]:
    """Equality, after which `ORDER BY column, id` still names the index on those two.

    Given `=`, PostgreSQL drops the column from the order and may walk the primary key instead.
    """
    return column.in_([value, value])
