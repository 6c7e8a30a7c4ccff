"""The audit trail."""

from typing import Any

from pydantic import BaseModel, Field, model_validator

from hashroot.errors import BadInputError, refuse_newer
from hashroot.models.certificates import TimeText
from hashroot.models.common import MAX_PAGE, Line, Request

_CHECKPOINT_VERSION = 1


class AuditEntry(BaseModel):
    """One event in the audit trail: who did what to what, when and from where."""

    id: int = Field(description="The order of writing, which searches follow.")
    position: int | None = Field(description="In the chain; null for a moment, until it joins.")
    at: str
    actor: str
    address: str | None
    action: str
    target: str
    details: dict[str, Any]
    hash: str | None


class AuditFilter(Request, frozen=True):
    """Which entries of the audit trail are meant. Every filter given must match."""

    actor: Line | None = Field(default=None, description="Like user:dana, or only dana.")
    action: Line | None = Field(default=None, description="Or its beginning, like `key.`")
    target: Line | None = Field(default=None, description="Also a host, or a serial in any form.")
    since: TimeText | None = None


class AuditQuery(AuditFilter, frozen=True):
    """One page of a search of the audit trail."""

    limit: int = Field(default=50, ge=1, le=MAX_PAGE)
    cursor: str | None = Field(default=None, pattern=r"^[0-9a-f]{1,15}$")


class Checkpoint(Request, frozen=True):
    """A signed statement of the audit trail's hash at one position.

    Keep one outside the CA. It later proves that nothing up to `position` has changed.
    """

    version: int = Field(default=_CHECKPOINT_VERSION, ge=1, le=_CHECKPOINT_VERSION)
    ca: Line
    position: int = Field(ge=1, lt=2**63)
    hash: str = Field(pattern=r"^[0-9a-f]{64}$")
    at: Line
    public_key: str = Field(description="SubjectPublicKeyInfo, in base64url.")
    signature: str

    @model_validator(mode="before")
    @classmethod
    def _not_newer(cls, fields: object) -> object:
        refuse_newer("the checkpoint", fields, _CHECKPOINT_VERSION, BadInputError)
        return fields


class TrailCheck(Request, frozen=True):
    """A request to verify the audit trail, also against checkpoints that were kept elsewhere."""

    checkpoints: list[Checkpoint] = Field(default=[], max_length=100)


class TrailVerdict(BaseModel):
    """Whether the audit trail is intact, and if not, what is wrong with it."""

    intact: bool
    entries: int
    checkpointed: int = Field(description="How many of them a signature covers.")
    unchained: int = Field(description="Events too new to have joined the chain.")
    archived: int = Field(default=0, description="The first so many are in archive files.")
    problems: list[str]
