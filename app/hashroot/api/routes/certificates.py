import asyncio
from itertools import starmap
from typing import Annotated

from fastapi import Header, Query, Response
from pydantic import SkipValidation, ValidationError

from hashroot.api.problems import problem_for
from hashroot.api.routing import MIB, Caller, TheService, router
from hashroot.authority.issuance import Order
from hashroot.authority.signing import unwrap
from hashroot.errors import (
    BadInputError,
    ForbiddenError,
    HashrootError,
    TooLargeError,
    describe_invalid,
)
from hashroot.models.certificates import (
    MAX_BATCH,
    BatchResults,
    CertificateInfo,
    CertificateQuery,
    CertificateRequest,
    CertificateSummary,
)
from hashroot.models.common import Page, Problem, Request
from hashroot.models.overview import Preview
from hashroot.models.revocation import RevocationRequest

routes = router("certificates", "/api/v1/certificates")
batch_routes = router("certificates", "/api/v1/certificates", body_limit=32 * MIB)

IdempotencyKey = Annotated[
    str | None,
    Header(
        pattern=r"^[ -~]{1,255}$",
        description="Repeating a request with the same key returns the same certificate.",
    ),
]


class BatchRequest(Request, frozen=True):
    # Each is validated by itself, so that one bad request does not refuse the others.
    requests: list[SkipValidation[CertificateRequest]]


@routes.post("", status_code=201)
async def issue_certificate(
    body: CertificateRequest,
    caller: Caller,
    service: TheService,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> CertificateInfo:
    issued = unwrap(await service.issue(Order(caller.actor, body, idempotency_key)))
    response.headers["Location"] = f"{routes.prefix}/{issued.serial}"
    return issued


@routes.post("/preview")
def preview_certificate(body: CertificateRequest, caller: Caller) -> Preview:
    """What this request would get. Nothing is signed."""
    return caller.preview(body)


@batch_routes.post("/batch", response_model=BatchResults)
async def issue_batch(
    body: BatchRequest, caller: Caller, service: TheService, idempotency_key: IdempotencyKey = None
) -> Response:
    if len(body.requests) > MAX_BATCH:
        raise TooLargeError("batch_too_large", f"a batch holds at most {MAX_BATCH} requests")

    async def issue(position: int, fields: object) -> CertificateInfo | Problem:
        try:
            request = CertificateRequest.model_validate(fields)
        except ValidationError as error:
            return problem_for(BadInputError("invalid_request", describe_invalid(error.errors())))
        # No header holds a line break, so these never meet the key of a single request.
        key = idempotency_key and f"{idempotency_key}\n{position}"
        outcome = await service.issue(Order(caller.actor, request, key))
        if isinstance(outcome, ForbiddenError):
            await service.record_refusal(caller.actor, f"request {position} of a batch", outcome)
        return problem_for(outcome) if isinstance(outcome, HashrootError) else outcome

    results: list[CertificateInfo | Problem] = []
    with service.batch() as portion:
        while len(results) < len(body.requests):
            start = len(results)
            part = enumerate(body.requests[start : start + portion()], start)
            results += await asyncio.gather(*starmap(issue, part))
    return Response(BatchResults(results=results).model_dump_json(), media_type="application/json")


@routes.get("")
def search_certificates(
    query: Annotated[CertificateQuery, Query()], caller: Caller
) -> Page[CertificateSummary]:
    """Leaves, newest first."""
    return caller.certificates(query)


@routes.get("/{serial}")
def show_certificate(serial: str, caller: Caller, root: str | None = None) -> CertificateInfo:
    return caller.certificate(serial, root)


@routes.post("/{serial}/revoke")
def revoke_certificate(
    serial: str, caller: Caller, body: RevocationRequest | None = None
) -> CertificateInfo:
    """A leaf or a CA certificate. A compromise revokes every certificate of the same key."""
    return caller.revoke(serial, body or RevocationRequest())
