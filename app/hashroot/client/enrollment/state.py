"""What is remembered between runs."""

from pathlib import Path
from typing import Final

from pydantic import AwareDatetime, BaseModel

VERSION: Final = 1


class Stored(BaseModel, extra="forbid"):
    pass


class Enrollment(Stored):
    """What `enroll` was asked for. Names are canonical, and paths absolute."""

    server: str
    names: list[str]
    key_algorithm: str
    pin_key_algorithm: bool = False
    profile: str | None = None
    root: str | None = None
    trust: Path | None = None
    ca_file: Path | None = None
    http_listen: str | None = None
    webroot: Path | None = None
    dns_hook: str | None = None
    reload_hook: str | None = None


class Failure(BaseModel):
    code: str
    detail: str


class Schedule(Stored):
    """When to renew one certificate. It lapses by itself once another is live."""

    serial: str | None = None
    window: tuple[AwareDatetime, AwareDatetime] | None = None
    explanation_url: str | None = None
    ask_at: AwareDatetime | None = None
    failures: int = 0
    last_failure: Failure | None = None
    retry_at: AwareDatetime | None = None


class State(Stored):
    version: int = VERSION
    enrollment: Enrollment
    schedule: Schedule = Schedule()
    key_algorithms: list[str] = []
    """Those that the CA has asked for. A certificate with such a key is not out of place."""
    reloaded: str | None = None
    """The last serial whose reload hook succeeded. While another is live, the hook is owed."""

    def accepts(self, key_algorithm: str) -> bool:
        return key_algorithm in (self.enrollment.key_algorithm, *self.key_algorithms)

    def accept(self, key_algorithm: str) -> None:
        if not self.accepts(key_algorithm):
            self.key_algorithms.append(key_algorithm)
