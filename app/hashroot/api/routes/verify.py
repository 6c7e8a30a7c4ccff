import time
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from hashroot.api.problems import problem_for
from hashroot.api.routing import MIB, Charge, TheAuthority, router
from hashroot.api.throttling import VERIFYING, units_for_verifying
from hashroot.authority import verification
from hashroot.errors import BadInputError, HashrootError, TooLargeError, describe_invalid
from hashroot.models.certificates import MAX_BATCH
from hashroot.models.common import Problem
from hashroot.models.verification import VerifyBatchRequest, VerifyBatchResults, VerifyRequest
from hashroot.pkix.validation import Report, Work

# Anyone may send a batch, so it may cost only as much as this many of the hardest single chains.
_BUDGETS_PER_BATCH = 16

routes = router("verify", "/api/v1/verify", public=True, body_limit=16 * MIB, allowance=VERIFYING)


@contextmanager
def _paid_for(charge: Charge) -> Iterator[None]:
    began = time.thread_time()
    try:
        yield
    finally:
        charge(VERIFYING, units_for_verifying(time.thread_time() - began))


@routes.post("")
def verify_chain(body: VerifyRequest, authority: TheAuthority, charge: Charge) -> Report:
    """Verify anyone's chain. An invalid chain is an answer, not an error."""
    with _paid_for(charge):
        return verification.verify(authority, body)


@routes.post("/batch")
def verify_batch(
    body: VerifyBatchRequest, authority: TheAuthority, charge: Charge
) -> VerifyBatchResults:
    """For each request, in order, the report that it would get by itself, or a problem."""
    if len(body.requests) > MAX_BATCH:
        raise TooLargeError("batch_too_large", f"a batch holds at most {MAX_BATCH} requests")
    charge(VERIFYING, len(body.requests))
    results: list[Report | Problem] = []
    spent = 0.0
    for fields in body.requests:
        work = Work()
        try:
            if spent >= _BUDGETS_PER_BATCH:
                raise TooLargeError(
                    "batch_too_costly", "earlier requests used up the batch's work; send this again"
                )
            with _paid_for(charge):
                results.append(verification.verify(authority, _parse(fields), work))
        except HashrootError as error:
            results.append(problem_for(error))
        spent += work.share_spent
    return VerifyBatchResults(results=results)


def _parse(fields: object) -> VerifyRequest:
    try:
        return VerifyRequest.model_validate(fields)
    except ValidationError as error:
        raise BadInputError("invalid_request", describe_invalid(error.errors())) from None
