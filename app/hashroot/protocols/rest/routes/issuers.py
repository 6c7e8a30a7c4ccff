from typing import Annotated

from fastapi import Query, Response

from hashroot.models.common import MAX_PAGE, Page
from hashroot.models.issuers import (
    CaCertificateInfo,
    CrossCertificateRequest,
    IssuerInfo,
    IssuerPreview,
    IssuerRequest,
    Rotation,
    RotationPlan,
    RotationRequest,
)
from hashroot.models.jobs import JobInfo
from hashroot.models.revocation import (
    CrlInfo,
    PublishRequest,
    RevokedSerial,
    SerialRevocationRequest,
    ShardsRequest,
)
from hashroot.operations import Operations
from hashroot.protocols.rest.routes import jobs
from hashroot.protocols.rest.routing import Caller, fronts, router

routes = router("issuers", "/api/v1/issuers")


@routes.post(
    "",
    status_code=201,
    response_model=None,
    responses={201: {"model": IssuerInfo}, 202: {"model": JobInfo, "description": "A job"}},
)
@fronts(Operations.create_issuer)
def create_issuer(
    body: IssuerRequest,
    caller: Caller,
    response: Response,
    prefer: jobs.Prefer = None,
) -> IssuerInfo | JobInfo:
    """Make a key and certify it. A tall XMSS tree takes minutes."""
    if jobs.is_preferred(prefer):
        return jobs.accepted(response, caller.submit_issuer(body))
    response.headers["Location"] = f"{routes.prefix}/{body.name}"
    return caller.create_issuer(body)


@routes.post("/preview")
@fronts(Operations.preview_issuer)
def preview_issuer(body: IssuerRequest, caller: Caller) -> IssuerPreview:
    """The subject and constraints that it would get. No key is made."""
    return caller.preview_issuer(body)


@routes.get("")
@fronts(Operations.issuers)
def list_issuers(
    caller: Caller,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    cursor: str | None = None,
) -> Page[IssuerInfo]:
    return caller.issuers(limit, cursor)


@routes.get("/{name}")
@fronts(Operations.issuer)
def show_issuer(name: str, caller: Caller) -> IssuerInfo:
    return caller.issuer(name)


@routes.post("/{name}/certificates", status_code=201)
@fronts(Operations.cross_certify)
def cross_certify(name: str, body: CrossCertificateRequest, caller: Caller) -> CaCertificateInfo:
    """Certify an issuer under another parent, or again under the same one."""
    return caller.cross_certify(name, body)


@routes.post("/{name}/rotate")
@fronts(Operations.rotate_issuer)
def rotate_issuer(name: str, body: RotationRequest, caller: Caller) -> Rotation:
    """Make and certify a successor, and hand it all new issuance. Safe to repeat."""
    return caller.rotate_issuer(name, body)


@routes.post("/{name}/rotate/preview")
@fronts(Operations.preview_rotation)
def preview_rotation(name: str, body: RotationRequest, caller: Caller) -> RotationPlan:
    return caller.preview_rotation(name, body)


@routes.post("/{name}/revocations")
@fronts(Operations.revoke_serial)
def revoke_serial(name: str, body: SerialRevocationRequest, caller: Caller) -> RevokedSerial:
    """Revoke a serial whether or not the database has its certificate."""
    return caller.revoke_serial(name, body)


@routes.post("/{name}/crl", status_code=201)
@fronts(Operations.publish_crl)
def publish_crl(name: str, caller: Caller, body: PublishRequest | None = None) -> CrlInfo:
    """Sign a new CRL now, without waiting for the timer."""
    return caller.publish_crl(name, body or PublishRequest())


@routes.put("/{name}/crl/shards")
@fronts(Operations.set_crl_shards)
def set_crl_shards(name: str, body: ShardsRequest, caller: Caller) -> IssuerInfo:
    """Publish so many CRL shards, and have each new leaf name one. Safe to repeat."""
    return caller.set_crl_shards(name, body)
