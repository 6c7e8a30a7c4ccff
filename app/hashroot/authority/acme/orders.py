"""ACME orders, from the first request to the certificate."""

import ipaddress
import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache, partial

from cryptography import x509
from cryptography.x509.oid import NameOID
from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority import issuance, records
from hashroot.authority.acme import identifiers, renewal
from hashroot.authority.acme.accounts import Client, binding_required, require_valid, unauthorized
from hashroot.authority.context import Authority
from hashroot.authority.rate_limits import Limit
from hashroot.errors import BadInputError, ConflictError, HashrootError, NotFoundError, RefusedError
from hashroot.models.certificates import CertificateInfo, CertificateRequest
from hashroot.pkix import names
from hashroot.pkix.csr import Csr, read_csr
from hashroot.pkix.reader import Kind, to_pem
from hashroot.store import acme_accounts, acme_orders, acme_steps
from hashroot.store.acme_accounts import Binding
from hashroot.store.acme_orders import Authorization, Order, Status
from hashroot.store.acme_steps import Step

LIFE = timedelta(days=1)


def _binding(authority: Authority, client: Client) -> Binding | None:
    if client.account.binding_id:
        return _terms(authority, client.account.binding_id)
    # The account is from a time when the CA was open to all.
    if authority.settings.acme.require_eab:
        raise binding_required()
    return None


@lru_cache(maxsize=256)
def _terms(authority: Authority, binding_id: str) -> Binding | None:
    """What a binding allows never changes, and revoking it revokes its accounts."""
    with authority.database.read() as connection:
        return acme_accounts.binding(connection, binding_id)


def draw_up(
    authority: Authority,
    client: Client,
    asked: Sequence[tuple[str, str]],
    profile_name: str | None,
    replaces: str | None,
) -> Order:
    """Nothing is stored yet."""
    hierarchy, now = client.hierarchy, clock.now()
    binding = _binding(authority, client)
    profile = identifiers.choose_profile(hierarchy, binding, profile_name)
    granted = identifiers.permitted_names(hierarchy, profile, binding, asked)
    order_id, trusted = secrets.token_hex(16), bool(binding and binding.preauthorized)
    return Order(
        id=order_id,
        account_id=client.account.id,
        status=Status.READY if trusted else Status.PENDING,
        profile=profile.name,
        replaces=replaces,
        expires_at=now + LIFE,
        authorizations=[
            _authorization(order_id, position, name, trusted=trusted)
            for position, name in enumerate(granted)
        ],
    )


def _limit(authority: Authority, order: Order) -> Limit:
    per_hour = authority.settings.acme.orders_per_hour
    return Limit(authority.settings, "new orders by this account", order.account_id, per_hour)


def place(authority: Authority, client: Client, order: Order) -> None:
    with authority.database.write() as connection:
        if order.replaces is not None:
            require_valid(acme_accounts.find(connection, client.account.id, hold=True))
            renewal.claim_replacement(connection, client.hierarchy, client, order)
        _limit(authority, order).spend(connection)
        acme_orders.add(connection, order)


def plan_placing(authority: Authority, order: Order) -> Step | None:
    """The step that does what `place` would, if one can."""
    if order.replaces is not None:
        return None
    return acme_steps.placing(order, _limit(authority, order).quota())


def _authorization(
    order_id: str, position: int, name: x509.GeneralName, *, trusted: bool
) -> Authorization:
    text = names.name_text(name)
    return Authorization(
        id=secrets.token_hex(16),
        order_id=order_id,
        position=position,
        type=names.NAME_TYPES[type(name)],
        value=text.removeprefix("*."),
        wildcard=text.startswith("*."),
        status=Status.VALID if trusted else Status.PENDING,
        validated_at=clock.now() if trusted else None,
        token=secrets.token_urlsafe(32),
    )


def own(order: Order | None, client: Client) -> Order:
    if order is None:
        raise NotFoundError("not_found", "there is no such order or authorization")
    if order.account_id != client.account.id:
        raise unauthorized("this belongs to another account")
    return order


def find(authority: Authority, client: Client, order_id: str) -> Order:
    with authority.database.read() as connection:
        return own(acme_orders.find(connection, order_id), client)


def list_ids(authority: Authority, client: Client, after: str, limit: int) -> list[str]:
    with authority.database.read() as connection:
        return acme_orders.usable_ids(connection, client.account.id, clock.now(), after, limit)


def finalization(
    authority: Authority, client: Client, order_id: str, request: bytes
) -> tuple[Order, issuance.Order | None]:
    """The order, and what to issue: None if this repeats the request that made its certificate.

    The order turns valid in the transaction that stores its certificate, so it never has two.
    A bad CSR or a failure on our side leaves it ready for another try.
    """
    order = find(authority, client, order_id)
    if order.serial is None:
        _require_ready(order, clock.now())
    wanted = [identifiers.to_name(each.type, each.name) for each in order.authorizations]
    # Check the very text that is passed on: the bare bytes could be read as another CSR.
    pem = to_pem(request, Kind.CSR)
    csr = _matching_csr(authority, pem, wanted)
    if order.serial:
        with authority.database.read() as connection:
            issued = records.find_row(connection, order.serial)
        if issued.key_fingerprint == csr.public_key.fingerprints[0]:
            return order, None
        _require_ready(order, clock.now())
    hierarchy = client.hierarchy
    profile = identifiers.choose_profile(hierarchy, _binding(authority, client), order.profile)
    issuers = (hierarchy.current(each.issuer) for each in identifiers.routes(hierarchy, profile))
    # It takes two commits to keep a twin request from the signer, which few keys are worth.
    costly = any(key.algorithm.costly for issuer in issuers for key in issuer.keys)
    return order, issuance.Order(
        client.actor,
        CertificateRequest(csr=pem, profile=order.profile),
        idempotency_key=f"order {order.id}" if costly else None,
        proven_names=tuple(wanted),
        csr=csr,
        on_store=partial(_settle, order),
    )


def _require_ready(order: Order, now: datetime) -> None:
    if (status := order.status_at(now)) is not Status.READY:
        raise _not_ready(status)


def _not_ready(status: Status) -> ConflictError:
    return ConflictError("order_not_ready", f"the order is {status}, not ready")


def _matching_csr(authority: Authority, pem: str, wanted: list[x509.GeneralName]) -> Csr:
    try:
        csr = read_csr(pem)
    except (BadInputError, RefusedError) as error:
        raise RefusedError("bad_csr", error.detail) from None
    # The common name is compared as text, so that nothing unproven can ride in it.
    asked = {names.name_text(name) for name in csr.alt_names}
    asked |= {_canonical(text) for text in csr.fields(NameOID.COMMON_NAME)}
    ordered = set(map(names.name_text, wanted))
    if csr.left_out:
        raise RefusedError("bad_csr", f"the CSR has a name of type {csr.left_out[0]}; remove it")
    if asked != ordered or not set(csr.alt_names) <= set(wanted):
        differing = ", ".join(sorted(asked ^ ordered)[:5])[:500]
        raise RefusedError(
            "bad_csr",
            f"the CSR must name exactly the order's identifiers; they differ in {differing}",
        )
    with authority.database.read() as connection:
        if any(acme_accounts.with_key(connection, key.fingerprints[0]) for key in csr.keys):
            raise RefusedError("bad_csr", "a certificate's key must not be an ACME account's key")
    return csr


def _canonical(common_name: str) -> str:
    """A profile may copy it as it is written, so only harmless spellings are folded."""
    if not common_name.isascii():
        raise RefusedError("bad_csr", "the CSR's common name holds raw Unicode; use A-labels")
    with suppress(ValueError):
        return str(ipaddress.ip_address(common_name))
    return common_name.lower().removesuffix(".")


def _settle(order: Order, connection: Connection, serial: str) -> HashrootError | None:
    try:
        require_valid(acme_accounts.find(connection, order.account_id, hold=True))
        if not acme_orders.settle(connection, order.id, serial, clock.now()):
            found = acme_orders.find(connection, order.id)
            raise _not_ready(found.status_at(clock.now()) if found else Status.INVALID)
    except HashrootError as error:
        return error
    return None


def certificate(
    authority: Authority, client: Client, serial: str, root: str | None
) -> CertificateInfo:
    with authority.database.read() as connection:
        row = acme_orders.issued(connection, records.parse_serial(serial), client.actor.name)
        if row is None:
            records.find_row(connection, serial)  # raises if there is none at all
            raise unauthorized("this certificate belongs to another account")
    return records.describe(client.hierarchy, row, root)
