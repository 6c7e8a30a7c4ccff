"""Issuers and their CA certificates."""

from enum import StrEnum

from pydantic import BaseModel, Field

from hashroot.models.common import Duration, Line, Name, Request, Time
from hashroot.models.revocation import CrlInfo


class IssuerStatus(StrEnum):
    ACTIVE = "active"
    FROZEN = "frozen"
    EXHAUSTED = "exhausted"
    RETIRED = "retired"
    EXPIRED = "expired"
    REVOKED = "revoked"
    PENDING = "pending"
    EXTERNAL = "external"
    DESTROYED = "destroyed"


class Terms(Request, frozen=True):
    """What a parent grants in a CA certificate."""

    validity: Duration | None = None
    path_length: int | None = Field(default=None, ge=0, le=32)
    permitted_names: list[Line] = Field(default=[], max_length=500, examples=[["example.com"]])
    excluded_names: list[Line] = Field(default=[], max_length=500)


class IssuerDefinition(Terms, frozen=True):
    name: Name
    algorithm: Line = Field(examples=["ML-DSA-65"])
    alt_algorithm: Line | None = Field(default=None, description="A second key makes it hybrid.")
    subject: Line | None = Field(default=None, description="RFC 4514, like CN=Devices,O=Example.")
    paced: bool = Field(default=True, description="Spread a stateful key's use over its life.")
    crl_reserve: int | None = Field(
        default=None, ge=0, description="How many of a stateful key's last indexes only CRLs get."
    )


class IssuerRequest(IssuerDefinition, frozen=True):
    parent: Name | None = Field(default=None, description="None makes a root.")


class CrossCertificateRequest(Terms, frozen=True):
    parent: Name


class RotationRequest(Request, frozen=True):
    successor: Name = Field(description="Made unless it exists.")
    algorithm: Line | None = Field(default=None, description="Of the same family as the old key.")
    subject: Line | None = None
    validity: Duration | None = Field(default=None, description="By default, as long as before.")
    force: bool = Field(default=False, description="Even if the successor misses some root.")


class KeyUse(BaseModel):
    capacity: int
    used: int
    remaining: int
    available: int = Field(description="How many certificates the key may sign now.")
    next_signature_at: Time | None = Field(description="Null if the key is frozen or exhausted.")
    paced: bool
    ceiling: int
    crl_reserve: int
    frozen_reason: str | None


class CaCertificateInfo(BaseModel):
    serial: str
    issuer: str = Field(description="The issuer that this certifies.")
    parent: str
    status: str
    not_before: Time
    not_after: Time
    path_length: int | None
    certificate: str


class IssuerInfo(BaseModel):
    name: str
    algorithm: str
    alt_algorithm: str | None
    status: IssuerStatus
    is_root: bool
    subject: str
    quantum_safe: bool
    experimental: bool
    certificate: str | None = Field(description="PEM, on the first live chain.")
    roots: list[str] = Field(description="Where its live chains end.")
    certificates: list[CaCertificateInfo]
    state: KeyUse | None = Field(description="For a stateful key.")
    crl: CrlInfo | None
    successor: str | None
    crl_until: Time | None = Field(description="When a retired key's last certificate expires.")
    warnings: list[str]


class Rotation(BaseModel):
    retired: IssuerInfo
    successor: IssuerInfo
    recertified: list[str] = Field(description="The CAs below, now under the successor too.")
    warnings: list[str]
