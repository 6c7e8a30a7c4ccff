"""Revocations and CRLs."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from hashroot.models.common import Duration, Line, Request, Time
from hashroot.pkix.crl import Reason
from hashroot.pkix.shards import COUNTS

FINAL_REASONS = [r for r in Reason if r not in (Reason.CERTIFICATE_HOLD, Reason.REMOVE_FROM_CRL)]


def _reason(given: object) -> Reason:
    spelled = "".join(filter(str.isalnum, str(given or Reason.UNSPECIFIED))).lower()
    for reason in FINAL_REASONS:
        if spelled == reason.lower():
            return reason
    raise ValueError(f"must be one of {', '.join(FINAL_REASONS)}; a revocation is never lifted")


def _count(count: int) -> int:
    if count not in COUNTS:
        raise ValueError(f"must be one of {', '.join(map(str, COUNTS))}")
    return count


class RevocationRequest(Request, frozen=True):
    """A request to revoke a certificate, with a reason code of RFC 5280, 5.3.1."""

    reason: Annotated[Reason, BeforeValidator(_reason)] = Reason.UNSPECIFIED


class SerialRevocationRequest(RevocationRequest, frozen=True):
    """A request to revoke a serial, whether or not the database has its certificate."""

    serial: Line


class RevokedSerial(BaseModel):
    """A serial that an issuer has revoked."""

    issuer: str
    serial: str = Field(description="In hex.")
    known: bool = Field(default=True, description="False if the database has no such certificate.")
    warnings: list[str]


class PublishRequest(Request, frozen=True):
    """A request to sign a new CRL now."""

    validity: Duration | None = Field(default=None, description="Longer, for an offline root.")


class CrlInfo(BaseModel):
    """The number and dates of an issuer's current CRL."""

    number: str
    this_update: Time
    next_update: Time
    up_to_date: bool = Field(description="False while a revocation is waiting for the next CRL.")


class ShardsRequest(Request, frozen=True):
    """A request to say among how many CRL shards an issuer spreads its new leaves."""

    count: Annotated[int, AfterValidator(_count)] | None = Field(
        description="A power of two from 2 to 256. With null, new leaves name the whole CRL."
    )


class CrlShards(BaseModel):
    """How the shards of an issuer's CRL stand."""

    count: int | None = Field(description="For new leaves. Null if they name the whole CRL.")
    published: list[int] = Field(description="Every count that has been used.")
    next_update: Time | None = Field(description="Of the shard that expires first.")
    largest_bytes: int
    up_to_date: bool = Field(
        description="False while a shard is missing, or is waiting to be signed."
    )
