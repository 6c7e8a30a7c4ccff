"""What each signed request does.

A planner gives its resource's answer without a thread or a transaction of its own. If it has no
plan, or the plan fails, the resource itself is asked.
"""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from starlette.responses import Response

from hashroot.acme import messages, signatures, views
from hashroot.acme.admission import Plan
from hashroot.acme.exchange import Call, linked, refuse, reply
from hashroot.acme.signatures import malformed
from hashroot.authority import issuance
from hashroot.authority.acme import accounts, challenges, orders, revocation
from hashroot.authority.fleet import advice
from hashroot.crypto.jose import WebKey
from hashroot.errors import (
    ConflictError,
    HashrootError,
    RefusedError,
    ThrottledError,
    UnauthenticatedError,
    UnavailableError,
)
from hashroot.models.certificates import CertificateInfo
from hashroot.pkix.certificate import Certificate
from hashroot.store.acme_accounts import Account
from hashroot.store.acme_orders import OPEN, Authorization, Order, Status
from hashroot.store.jobs import Job

_ORDERS_PER_PAGE = 200
_POLL_SECONDS = 1


def _account(call: Call, account: Account) -> Response:
    location = call.links.to("account", account.id)
    return reply(views.account(call.links, account), location=location)


def _order(call: Call, order: Order, status: int = 200) -> Response:
    wait = _POLL_SECONDS if order.status == Status.PENDING and status == 200 else None
    location = call.links.to("order", order.id)
    shown = views.order(call.links, order, _key_algorithm(call, order))
    return reply(shown, status, location=location, retry_after=wait)


def _key_algorithm(call: Call, order: Order) -> str | None:
    hierarchy = call.client.hierarchy
    if order.profile in hierarchy.migrations:  # only then does it take a query
        return advice.key_algorithm(call.authority, order)
    profile = hierarchy.profiles.get(order.profile)
    return profile.preferred_key_algorithm if profile and order.status in OPEN else None


def _require_own_account(call: Call) -> None:
    if call.part("account") != call.client.account.id:
        raise accounts.unauthorized("this URL is another account's")


def new_account(call: Call) -> Response:
    key = call.signer
    if not isinstance(key, WebKey):
        raise malformed("this JWS must carry a jwk, and no kid")
    wanted = call.read(messages.NewAccount)
    existing = accounts.with_key(call.authority, key)
    if existing or wanted.only_return_existing:
        return _account(call, accounts.require_valid(existing))
    binding = wanted.external_account_binding
    proof = signatures.binding_proof(binding, call.url, key) if binding else None
    made = accounts.register(call.authority, key, wanted.contact or [], proof, call.address)
    echo = {"externalAccountBinding": dict(binding)} if binding else {}
    location = call.links.to("account", made.id)
    return reply(views.account(call.links, made) | echo, 201, location=location)


def account(call: Call) -> Response:
    _require_own_account(call)
    wanted = call.read(messages.AccountUpdate) if call.payload else messages.AccountUpdate()
    deactivate = wanted.status == Status.DEACTIVATED
    if wanted.contact is None and not deactivate:
        return _account(call, call.client.account)
    return _account(
        call, accounts.update(call.authority, call.client, wanted.contact, deactivate=deactivate)
    )


def account_orders(call: Call) -> Response:
    _require_own_account(call)
    call.require_empty()
    after = call.request.query_params.get("after", "")
    ids = orders.list_ids(call.authority, call.client, after, _ORDERS_PER_PAGE)
    links = []
    if len(ids) == _ORDERS_PER_PAGE:
        links.append(
            ("next", call.links.to("account", call.part("account"), f"orders?after={ids[-1]}"))
        )
    return reply({"orders": [call.links.to("order", each) for each in ids]}, links=links)


def key_change(call: Call) -> Response:
    key = signatures.next_key(call.payload, call.url, call.links, call.client)
    try:
        return _account(call, accounts.change_key(call.authority, call.client, key))
    except ConflictError as error:
        holder = accounts.with_key(call.authority, key)
        return refuse(error, call.links.to("account", holder.id) if holder else None)


def _drawn_up(call: Call) -> Order:
    wanted = call.read(messages.NewOrder)
    if wanted.not_before or wanted.not_after:
        raise malformed("notBefore and notAfter are not supported; the profile sets the validity")
    asked = [(each.type, each.value) for each in wanted.identifiers]
    return orders.draw_up(
        call.authority, call.client, asked, wanted.profile or None, wanted.replaces or None
    )


def new_order(call: Call) -> Response:
    made = _drawn_up(call)
    orders.place(call.authority, call.client, made)
    return _order(call, made, 201)


def plan_order(call: Call) -> Plan[Response] | None:
    made = _drawn_up(call)
    step = orders.plan_placing(call.authority, made)
    return Plan(_order(call, made, 201), step) if step else None


def plan_reading(resource: Callable[[Call], Response], call: Call) -> Plan[Response] | None:
    """For a resource that writes nothing unless it is sent a payload."""
    return None if call.payload else Plan(resource(call))


def order(call: Call) -> Response:
    call.require_empty()
    return _order(call, orders.find(call.authority, call.client, call.part("order")))


def authorization(call: Call) -> Response:
    wanted = call.read(messages.AuthorizationUpdate).status if call.payload else None
    if wanted not in (None, Status.DEACTIVATED):
        raise malformed("an authorization's status can be changed only to deactivated")
    act = challenges.deactivate if wanted else challenges.find
    its_order, found = act(call.authority, call.client, call.part("authorization"))
    wait = _POLL_SECONDS if found.challenge and found.status == Status.PENDING else None
    return reply(views.authorization(call.links, its_order, found), retry_after=wait)


def plan_answer(call: Call) -> Plan[tuple[Authorization, Job | None]] | None:
    if not call.payload:
        return None
    call.read(messages.Message)
    subject = (call.authority, call.client, call.part("authorization"))
    return Plan(*challenges.plan_answer(*subject, call.part("kind")))


def _answer(call: Call) -> tuple[Authorization, Job | None]:
    subject = (call.authority, call.client, call.part("authorization"))
    if call.payload:
        call.read(messages.Message)
        return challenges.answer(*subject, call.part("kind"))
    _, found = challenges.find(*subject)
    challenges.require_offered(found, call.part("kind"))
    return found, None


async def challenge(call: Call, planned: tuple[Authorization, Job | None] | None) -> Response:
    identifier, kind = call.part("authorization"), call.part("kind")
    found, job = planned or await asyncio.to_thread(_answer, call)
    if job:
        found = await call.door.validators.start(found, job)
    shown = views.challenge(call.links, found, kind)
    wait = _POLL_SECONDS if shown["status"] == Status.PROCESSING else None
    up = [("up", call.links.to("authz", identifier))]
    return reply(shown, location=shown["url"], links=up, retry_after=wait)


def _finalization(call: Call) -> tuple[Order, issuance.Order | None]:
    csr = call.read(messages.Finalization).csr
    return orders.finalization(call.authority, call.client, call.part("order"), csr)


def plan_issuance(call: Call) -> Plan[tuple[Order, issuance.Draft]] | None:
    its_order, work = _finalization(call)
    if work is None or work.idempotency_key:
        return None
    draft = issuance.draft_in_haste(call.authority, call.client.hierarchy, work)
    return Plan((its_order, draft)) if draft else None


async def finalize(call: Call, planned: tuple[Order, issuance.Draft] | None) -> Response:
    def settled(its_order: Order, serial: str) -> Response:
        return _order(call, replace(its_order, status=Status.VALID, serial=serial))

    outcome = await call.door.complete(planned[1]) if planned else None
    if planned and isinstance(outcome, CertificateInfo):
        return settled(planned[0], outcome.serial)
    if isinstance(outcome, UnavailableError):  # a second try would only wait as long again
        raise _as_finalize_error(outcome)
    its_order, work = await asyncio.to_thread(_finalization, call)
    if work is None:
        return _order(call, its_order)
    outcome = await call.door.issue(work)
    if isinstance(outcome, CertificateInfo):
        return settled(its_order, outcome.serial)
    # Look again: a twin request may have got the certificate, which then answers this one too.
    its_order, work = await asyncio.to_thread(_finalization, call)
    if work:
        raise _as_finalize_error(outcome)
    return _order(call, its_order)


def _as_finalize_error(error: HashrootError) -> HashrootError:
    if isinstance(error, ThrottledError | UnauthenticatedError):
        return error
    if error.code in ("name_not_allowed", "invalid_profile"):
        return error
    if error.code.startswith("key_") and isinstance(error, RefusedError):
        return RefusedError("bad_csr", error.detail)
    if error.code in ("verify_only_algorithm", "no_default_issuer"):
        return RefusedError("bad_csr", error.detail)
    return UnavailableError(error.code, error.detail, retry_at=error.retry_at)


def certificate(call: Call) -> Response:
    call.require_empty()
    serial, root = call.part("serial"), call.request.path_params.get("root")
    found = orders.certificate(call.authority, call.client, serial, root)
    # A blank line between certificates, as Boulder has: shell clients split the chain there.
    chain = "\n".join([found.certificate, *found.chain])
    alternates = [
        ("alternate", call.links.to("certificate", found.serial, r)) for r in found.other_roots
    ]
    return linked(Response(chain, media_type="application/pem-certificate-chain"), alternates)


def revoke(call: Call) -> Response:
    wanted = call.read(messages.Revocation)
    shown = Certificate(wanted.certificate)
    revocation.revoke(call.authority, call.signer, shown, wanted.reason or 0, call.address)
    return Response()
