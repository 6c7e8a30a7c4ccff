"""Issuers and their CA certificates."""

from enum import StrEnum

from pydantic import BaseModel, Field

from hashroot.models.common import Duration, KeyPlace, KeyStore, Line, Name, Request, Time
from hashroot.models.profile_fields import Oid
from hashroot.models.revocation import CrlInfo, CrlShards

MAX_POLICIES = 20


class IssuerStatus(StrEnum):
    """Whether an issuer can issue, and if not, why."""

    ACTIVE = "active"
    FROZEN = "frozen"
    EXHAUSTED = "exhausted"
    RETIRED = "retired"
    EXPIRED = "expired"
    REVOKED = "revoked"
    PENDING = "pending"
    EXTERNAL = "external"
    DESTROYED = "destroyed"


class CaConstraints(Request, frozen=True):
    """The validity, path length, name constraints and policies of a CA certificate."""

    validity: Duration | None = None
    path_length: int | None = Field(default=None, ge=0, le=32)
    permitted_names: list[Line] = Field(
        default=[],
        max_length=500,
        description="An empty list sets no limit of its own: it does not forbid every name.",
        examples=[["example.com"]],
    )
    excluded_names: list[Line] = Field(default=[], max_length=500)
    policies: list[Oid] = Field(
        default=[],
        max_length=MAX_POLICIES,
        description="Policy OIDs. With none, it allows any policy.",
    )


class IssuerDefinition(KeyPlace, CaConstraints, frozen=True):
    """A new issuer's name, keys and constraints, without its place in the hierarchy."""

    name: Name
    algorithm: Line = Field(examples=["ML-DSA-65"])
    alt_algorithm: Line | None = Field(default=None, description="A second key makes it hybrid.")
    subject: Line | None = Field(default=None, description="RFC 4514, like CN=Devices,O=Example.")
    paced: bool = Field(default=True, description="Spread a stateful key's use over its life.")
    crl_reserve: int | None = Field(
        default=None, ge=0, description="How many of a stateful key's last indexes only CRLs get."
    )
    responder_key_store: KeyStore | None = Field(
        default=None, description="For its OCSP and CMP responders' keys. By default `key_store`."
    )


class IssuerRequest(IssuerDefinition, frozen=True):
    """A request to make a root or an intermediate."""

    parent: Name | None = Field(default=None, description="None makes a root.")


class CrossCertificateRequest(CaConstraints, frozen=True):
    """A request to certify an existing issuer under a parent."""

    parent: Name


class RotationRequest(Request, frozen=True):
    """A request to replace an issuer with a successor."""

    successor: Name = Field(description="Made unless it exists.")
    algorithm: Line | None = Field(default=None, description="Of the same family as the old key.")
    subject: Line | None = None
    validity: Duration | None = Field(default=None, description="By default, as long as before.")
    key_store: KeyStore | None = Field(default=None, description="By default the old key's.")
    force: bool = Field(default=False, description="Even if the successor misses some root.")


class IssuerRenewalRequest(Request, frozen=True):
    """A request to certify an issuer again, on the terms that it has."""

    parent: Name | None = Field(default=None, description="By default, under each of them.")
    validity: Duration | None = Field(default=None, description="By default, as long as before.")


class AutoRenewal(Request, frozen=True):
    """Whether the CA renews its intermediates' certificates by itself."""

    enabled: bool


class KeyUse(BaseModel):
    """How many of a stateful key's one-time keys are used, and how fast the rest may be."""

    capacity: int
    used: int
    remaining: int
    available: int = Field(description="How many certificates or images it may sign now.")
    next_signature_at: Time | None = Field(description="Null if the key is frozen or exhausted.")
    paced: bool
    ceiling: int
    crl_reserve: int
    frozen_reason: str | None


class CaCertificateInfo(BaseModel):
    """One certificate of an issuer, self-signed or from a parent."""

    serial: str
    issuer: str = Field(description="The issuer that this certifies.")
    parent: str
    status: str
    not_before: Time
    not_after: Time
    path_length: int | None
    certificate: str
    permitted_names: list[str] = []
    excluded_names: list[str] = []
    warnings: list[str] = Field(
        default=[],
        description="What is not as it was asked for. Only when it has just been signed.",
    )


class IssuerPreview(BaseModel):
    """The certificate that a new issuer would get. No key is made."""

    subject: str
    not_after: Time
    path_length: int | None
    permitted_names: list[str]
    excluded_names: list[str]
    inherited: list[str] = Field(description="The name constraints of the CAs above, in words.")


class IssuerInfo(BaseModel):
    """A root or an intermediate, with its certificates and the state of its key."""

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
    clients_by_root: dict[str, list[str]] = Field(
        default={}, description="The clients that can verify each of those chains."
    )
    certificates: list[CaCertificateInfo]
    state: KeyUse | None = Field(description="For a stateful key.")
    crl: CrlInfo | None
    crl_shards: CrlShards | None = None
    successor: str | None
    crl_until: Time | None = Field(description="When a retired key's last certificate expires.")
    key_store: str | None = Field(default=None, description="Null if its key is not in this CA.")
    locked: bool = Field(default=False, description="It signs only CRLs, unless it is open.")
    open_until: Time | None = None
    warnings: list[str]


class Rotation(BaseModel):
    """The result of a rotation: the retired issuer and its successor."""

    retired: IssuerInfo
    successor: IssuerInfo
    recertified: list[str] = Field(description="The CAs below, now under the successor too.")
    warnings: list[str]


class RotationPlan(BaseModel):
    """What a rotation would do. Nothing is made or signed."""

    steps: list[str]
    shortfalls: list[str] = Field(description="With any of these, it needs `force`.")


class IssuerRenewal(BaseModel):
    """The result of renewing an issuer's certificates."""

    issuer: IssuerInfo
    renewed: list[CaCertificateInfo]
    complete: bool = Field(description="False if some parent could not sign.")
    warnings: list[str]
