"""What each signed request does."""

import asyncio

from starlette.responses import Response

from hashroot.acme import messages, signatures, views
from hashroot.acme.exchange import Call, linked, refuse, reply
from hashroot.acme.signatures import malformed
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
from hashroot.pkix.certificate import Certificate
from hashroot.store.acme_accounts import Account
from hashroot.store.acme_orders import Order, Status

_ORDERS_PER_PAGE = 200
_POLL_SECONDS = 1


def _account(call: Call, account: Account) -> Response:
    location = call.links.to("account", account.id)
    return reply(views.account(call.links, account), location=location)


def _order(call: Call, order: Order, status: int = 200) -> Response:
    wait = _POLL_SECONDS if order.status == Status.PENDING and status == 200 else None
    location = call.links.to("order", order.id)
    shown = views.order(call.links, order, advice.key_algorithm(call.authority, order))
    return reply(shown, status, location=location, retry_after=wait)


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


def new_order(call: Call) -> Response:
    wanted = call.read(messages.NewOrder)
    if wanted.not_before or wanted.not_after:
        raise malformed("notBefore and notAfter are not supported; the profile sets the validity")
    asked = [(each.type, each.value) for each in wanted.identifiers]
    made = orders.create(
        call.authority, call.client, asked, wanted.profile or None, wanted.replaces or None
    )
    return _order(call, made, 201)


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


def challenge(call: Call) -> Response:
    identifier, kind = call.part("authorization"), call.part("kind")
    if call.payload:
        call.read(messages.Message)
        found = challenges.answer(call.authority, call.client, identifier, kind)
    else:
        _, found = challenges.find(call.authority, call.client, identifier)
        challenges.require_offered(found, kind)
    shown = views.challenge(call.links, found, kind)
    wait = _POLL_SECONDS if shown["status"] == Status.PROCESSING else None
    up = [("up", call.links.to("authz", identifier))]
    return reply(shown, location=shown["url"], links=up, retry_after=wait)


async def finalize(call: Call) -> Response:
    subject = (call.authority, call.client, call.part("order"))
    csr = call.read(messages.Finalization).csr
    work = await asyncio.to_thread(orders.finalization, *subject, csr)
    outcome = await call.door.issue(work) if work else None
    failed = isinstance(outcome, HashrootError)
    # Look again: a twin request may have got the certificate, which then answers this one too.
    work = await asyncio.to_thread(orders.finalization, *subject, csr) if failed else None
    if work and isinstance(outcome, HashrootError):
        raise _as_finalize_error(outcome)
    return _order(call, await asyncio.to_thread(orders.find, *subject))


def _as_finalize_error(error: HashrootError) -> HashrootError:
    if isinstance(error, ThrottledError | UnauthenticatedError) or error.code == "name_not_allowed":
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
