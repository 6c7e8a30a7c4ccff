"""The files to which retention moves expired leaves and old audit entries."""

from typing import Literal

from pydantic import BaseModel, Field

from hashroot.models.certificates import CertificateSummary
from hashroot.models.common import Time


class ArchiveInfo(BaseModel):
    """One archive file."""

    name: str
    kind: Literal["leaves", "audit"]
    created_at: Time
    records: int
    size: int = Field(description="In bytes.")
    sha256: str
    earliest: Time = Field(description="The first expiry of a leaf, or time of an entry.")
    latest: Time


class ArchivedLeaf(CertificateSummary):
    """A leaf that was found in an archive."""

    archive: str
    certificate: str


class ArchivedLeaves(BaseModel):
    """What a search of the archives has found."""

    items: list[ArchivedLeaf]
    unread: list[str] = Field(description="Why each of the files that were not searched was not.")


class Restored(BaseModel):
    """What putting an archive's leaves back has changed."""

    restored: int = Field(description="The leaves that the database lacked.")
    revoked: int = Field(description="Certificates revoked now, for an earlier compromise.")


class ArchiveVerdict(BaseModel):
    """Whether every archive is there, and is what the audit trail says was written."""

    intact: bool
    files: int
    leaves: int
    entries: int
    problems: list[str]
    warnings: list[str]
