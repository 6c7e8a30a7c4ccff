"""Who may revoke a certificate over ACME (RFC 8555, 7.6)."""

from hashroot import clock
from hashroot.authority.access import Actor
from hashroot.authority.acme.accounts import Client, unauthorized
from hashroot.authority.context import Authority
from hashroot.authority.revoking import revocation
from hashroot.crypto.jose import WebKey
from hashroot.errors import ConflictError, NotFoundError, RefusedError
from hashroot.models.access import Role
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.crl import Reason
from hashroot.store import acme_orders, certificates
from hashroot.store.certificates import CertificateRow

_REASONS = {
    0: Reason.UNSPECIFIED,
    1: Reason.KEY_COMPROMISE,
    3: Reason.AFFILIATION_CHANGED,
    4: Reason.SUPERSEDED,
    5: Reason.CESSATION_OF_OPERATION,
}


def revoke(
    authority: Authority,
    signer: Client | WebKey,
    shown: Certificate,
    code: int,
    address: str | None,
) -> None:
    if code not in _REASONS:
        allowed = ", ".join(f"{number} ({reason})" for number, reason in _REASONS.items())
        raise RefusedError("bad_revocation_reason", f"the reason must be one of {allowed}")
    reason = _REASONS[code]
    with authority.database.read() as connection:
        rows = certificates.with_serial(connection, shown.serial)
    # Everything is decided on our own copy: anyone can make a certificate with this serial.
    row = next(
        (r for r in rows if r.root_id and Certificate(r.der).signed.tbs == shown.signed.tbs), None
    )
    if row is None:
        raise NotFoundError("not_found", "this is not a leaf that this CA issued")
    if isinstance(signer, WebKey):
        if signer.public_key.fingerprints[0] != row.key_fingerprint:
            raise unauthorized("the request is not signed with the certificate's key")
        actor = Actor("acme:certificate-key", address, role=Role.REQUESTER)
    else:
        actor = signer.actor
        if row.requested_by != actor.name:
            _require_every_name(authority, signer, row)
        # A compromise ends every certificate of the key, and anyone can replay another's CSR.
        ended = revocation.reach(authority, row.serial, reason) if reason.is_compromise else ()
        if any(each.requested_by != actor.name for each in ended):
            raise unauthorized(
                "others have ordered certificates for this key; "
                "to report a compromise, sign the request with the key itself"
            )
    if not revocation.is_news(Reason(row.reason) if row.reason else None, reason):
        raise ConflictError("already_revoked", "the certificate is revoked already")
    revocation.revoke(authority, actor, row.serial, reason)


def _require_every_name(authority: Authority, client: Client, row: CertificateRow) -> None:
    profile = authority.hierarchy().profiles.get(row.profile or "")
    with authority.database.read() as connection:
        bases = [name.removeprefix("*.") for name in row.names]
        proven = acme_orders.proven_names(connection, client.account.id, bases, clock.now())
    if not (row.names and profile and profile.acme and set(row.names) <= proven):
        raise unauthorized(
            "the account neither ordered this certificate nor has proved all its names"
        )
