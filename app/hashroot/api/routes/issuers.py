import re
from typing import Annotated

from fastapi import Header, Query, Response

from hashroot.api.routes import jobs
from hashroot.api.routing import Caller, router
from hashroot.models.common import MAX_PAGE, Page
from hashroot.models.issuers import (
    CaCertificateInfo,
    CrossCertificateRequest,
    IssuerInfo,
    IssuerRequest,
    Rotation,
    RotationRequest,
)
from hashroot.models.jobs import JobInfo
from hashroot.models.revocation import (
    CrlInfo,
    PublishRequest,
    RevokedSerial,
    SerialRevocationRequest,
)

routes = router("issuers", "/api/v1/issuers")


def _prefers_async(headers: list[str]) -> bool:
    """RFC 7240: a list of preferences, each of which may have a value and parameters."""
    unquoted = re.sub(r'"(?:[^"\\]|\\.)*+"?', "", ",".join(headers))
    names = (re.split("[=;]", each)[0].strip().lower() for each in unquoted.split(","))
    return "respond-async" in names


@routes.post(
    "",
    status_code=201,
    response_model=None,
    responses={201: {"model": IssuerInfo}, 202: {"model": JobInfo, "description": "A job"}},
)
def create_issuer(
    body: IssuerRequest,
    caller: Caller,
    response: Response,
    prefer: Annotated[list[str] | None, Header(description="`respond-async` for a job.")] = None,
) -> IssuerInfo | JobInfo:
    """Make a key and certify it. A tall XMSS tree takes minutes."""
    if _prefers_async(prefer or []):
        job = caller.submit_issuer(body)
        response.status_code = 202
        response.headers["Location"] = f"{jobs.routes.prefix}/{job.id}"
        response.headers["Preference-Applied"] = "respond-async"
        return job
    response.headers["Location"] = f"{routes.prefix}/{body.name}"
    return caller.create_issuer(body)


@routes.get("")
def list_issuers(
    caller: Caller,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    cursor: str | None = None,
) -> Page[IssuerInfo]:
    return caller.issuers(limit, cursor)


@routes.get("/{name}")
def show_issuer(name: str, caller: Caller) -> IssuerInfo:
    return caller.issuer(name)


@routes.post("/{name}/certificates", status_code=201)
def cross_certify(name: str, body: CrossCertificateRequest, caller: Caller) -> CaCertificateInfo:
    """Certify an issuer under another parent, or again under the same one."""
    return caller.cross_certify(name, body)


@routes.post("/{name}/rotate")
def rotate_issuer(name: str, body: RotationRequest, caller: Caller) -> Rotation:
    """Make and certify a successor, and hand it all new issuance. Safe to repeat."""
    return caller.rotate_issuer(name, body)


@routes.post("/{name}/revocations")
def revoke_serial(name: str, body: SerialRevocationRequest, caller: Caller) -> RevokedSerial:
    """Revoke a serial whether or not the database has its certificate."""
    return caller.revoke_serial(name, body)


@routes.post("/{name}/crl", status_code=201)
def publish_crl(name: str, caller: Caller, body: PublishRequest | None = None) -> CrlInfo:
    """Sign a new CRL now, without waiting for the timer."""
    return caller.publish_crl(name, body or PublishRequest())
