"""From a request to a linted body or a refusal, on a hierarchy that may be out of date."""

from collections.abc import Sequence
from dataclasses import dataclass

from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy
from hashroot.authority.issuance.applicant import Applicant
from hashroot.authority.issuance.leaf_plan import LeafPlan, plan_leaf
from hashroot.authority.issuance.request import IssuanceRequest
from hashroot.errors import HashrootError
from hashroot.pkix.lint import LintedCertificate
from hashroot.pkix.template import random_serial

Parsed = Applicant | HashrootError
Undecided = tuple[IssuanceRequest, Parsed | None]
"""A request, with what came of reading it if this is not its first attempt."""


@dataclass(eq=False, slots=True)
class Draft:
    """The decision to issue: a certificate that lacks only its signature."""

    request: IssuanceRequest
    parsed: Parsed
    hierarchy: Hierarchy
    plan: LeafPlan
    linted: LintedCertificate


@dataclass(eq=False, slots=True)
class Refusal:
    """The decision not to issue. It is final once `hierarchy` is known to be the current one."""

    request: IssuanceRequest
    parsed: Parsed
    hierarchy: Hierarchy
    error: HashrootError


Decision = Draft | Refusal


def decide(
    authority: Authority, hierarchy: Hierarchy, undecided: Sequence[Undecided]
) -> list[Decision]:
    """It reads the database only for a migration, or a statement of possession."""
    # Each step runs for all requests before the next, which keeps its code in the CPU's caches.
    read = [(request, known or _read(request)) for request, known in undecided]
    plans = [_plan(authority, hierarchy, *each) for each in read]
    return [
        _lint(authority, hierarchy, *each, plan) for each, plan in zip(read, plans, strict=True)
    ]


def _read(request: IssuanceRequest) -> Parsed:
    try:
        return request.read_applicant()
    except HashrootError as error:
        return error


def _plan(
    authority: Authority, hierarchy: Hierarchy, request: IssuanceRequest, parsed: Parsed
) -> LeafPlan | HashrootError:
    if isinstance(parsed, HashrootError):
        return parsed
    try:
        return plan_leaf(hierarchy, request, parsed, authority.database.read)
    except HashrootError as error:
        return error


def _lint(
    authority: Authority,
    hierarchy: Hierarchy,
    request: IssuanceRequest,
    parsed: Parsed,
    plan: LeafPlan | HashrootError,
) -> Decision:
    if isinstance(plan, HashrootError):
        return Refusal(request, parsed, hierarchy, plan)
    serial = random_serial()
    try:
        template = plan.template(serial, authority.leaf_locations(plan.issuer, serial))
        linted = LintedCertificate(template)
    except HashrootError as error:
        return Refusal(request, parsed, hierarchy, error)
    return Draft(request, parsed, hierarchy, plan, linted)
