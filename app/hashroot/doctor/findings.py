from collections.abc import Iterable
from enum import StrEnum

from pydantic import BaseModel

from hashroot.errors import HashrootError


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILURE = "failure"


class Finding(BaseModel):
    check: str = ""
    level: Level
    detail: str = ""
    advice: str = ""


def warning(detail: str, advice: str) -> Finding:
    return Finding(level=Level.WARNING, detail=detail, advice=advice)


def failure(detail: str, advice: str) -> Finding:
    return Finding(level=Level.FAILURE, detail=detail, advice=advice)


def checked(check: str, findings: Iterable[Finding]) -> list[Finding]:
    """A check that cannot be finished has failed, and stops no other."""
    found: list[Finding] = []
    try:
        found.extend(findings)
    except (HashrootError, OSError) as error:
        found.append(failure(str(error), "Put that right, and run this again."))
    named = {"check": check}
    return [each.model_copy(update=named) for each in found or [Finding(level=Level.OK)]]
