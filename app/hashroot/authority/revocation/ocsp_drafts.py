"""What an OCSP response says, and who is to sign it.

Without a nonce, the same facts give the same bytes for an hour, on every node,
unless `reuse_ocsp_answers` is off.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from cryptography.x509.ocsp import OCSPResponseStatus

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.authority.keys.signing import backdated
from hashroot.authority.revocation.dating import Dating
from hashroot.crypto.base import PublicKey
from hashroot.models.issuers import IssuerStatus
from hashroot.pkix import ocsp
from hashroot.pkix.certificate import format_serial
from hashroot.pkix.crl import Reason, Revoked
from hashroot.store import revocations, statuses
from hashroot.store.revocations import Revocation
from hashroot.store.statuses import Status

_LIFE = timedelta(hours=12)
_PERIOD_SECONDS = 3600

_Named = tuple[int, str]
"""An issuer's id and a serial."""


@dataclass(frozen=True)
class Signatory:
    """The issuer's own key, or its delegated responder's."""

    key_id: str
    key: PublicKey
    certificate: bytes | None = None
    not_before: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A ResponseData that is not yet signed."""

    signatory: Signatory
    body: bytes
    floor: datetime
    """Its thisUpdate, had nothing been revoked."""
    this_update: datetime
    next_update: datetime
    states_revocation: bool


def draft_all(
    authority: Authority, requests: Sequence[ocsp.Request]
) -> list[Draft | OCSPResponseStatus]:
    hierarchy = authority.hierarchy()
    # Roots publish CRLs only.
    answering = [
        each
        for each in hierarchy.issuers.values()
        if each.status == IssuerStatus.ACTIVE and not each.is_root
    ]
    issuers = [_asked_about(answering, request) for request in requests]
    named = [
        [(issuer.id, format_serial(each.serial)) for each in request.requests] if issuer else []
        for issuer, request in zip(issuers, requests, strict=True)
    ]
    facts = _read(authority, {each for its in named for each in its})
    now, reused = clock.now(), authority.is_on(authority.settings.reuse_ocsp_answers)

    def draft(
        request: ocsp.Request, issuer: Issuer | None, its: list[_Named]
    ) -> Draft | OCSPResponseStatus:
        if issuer is None:
            return OCSPResponseStatus.UNAUTHORIZED
        if (signatory := _signatory(hierarchy, issuer, now)) is None:
            return OCSPResponseStatus.TRY_LATER
        made = _period_start(request, now) if reused and not request.nonce else now
        return _draft(signatory, request, [facts.get(each) for each in its], made, now)

    return list(map(draft, requests, issuers, named))


def _asked_about(issuers: Sequence[Issuer], request: ocsp.Request) -> Issuer | None:
    """One response speaks for one issuer."""
    for issuer in issuers:
        key = issuer.signatory.public_key
        if all(each.is_about(issuer.subject, key) for each in request.requests):
            return issuer
    return None


def _signatory(hierarchy: Hierarchy, issuer: Issuer, now: datetime) -> Signatory | None:
    if not (key := issuer.signatory.public_key).algorithm.costly:
        # The signer would refuse, but a kept signature would hide that from the operator.
        locked = hierarchy.locks.refusal(issuer.name, now)
        return None if locked else Signatory(str(issuer.key_id), key)
    responder = hierarchy.responders.get(issuer.id)
    if responder is None or (own := responder.certificate).not_after < now:
        return None
    return Signatory(responder.key_id, own.public_key, own.der, own.not_before)


def _read(authority: Authority, named: set[_Named]) -> Mapping[_Named, Status | Revocation]:
    """A serial can be revoked although the database lacks its certificate."""
    if not named:
        return {}
    with authority.database.read() as connection:
        stored = statuses.by_serial(connection, {serial for _, serial in named})
        known = {(each.issuer_id, each.serial): each for its in stored.values() for each in its}
        return {**revocations.find_all(connection, named - known.keys()), **known}


def _draft(
    signatory: Signatory,
    request: ocsp.Request,
    facts: Sequence[Status | Revocation | None],
    made: datetime,
    now: datetime,
) -> Draft:
    # Not dated before the certificates that it speaks of, or that vouch for it.
    starts = [signatory.not_before, *(x.not_before for x in facts if isinstance(x, Status))]
    floor = max([backdated(made), *(each for each in starts if each and each <= backdated(now))])
    dating = Dating(now, floor=floor)
    revoked = [
        Revoked(int(each.serial, 16), dating.state(each.revoked_at), Reason(str(each.reason)))
        if each and each.revoked_at
        else None
        for each in facts
    ]
    said = [
        ocsp.status_of(known=fact is not None, revoked=entry)
        for fact, entry in zip(facts, revoked, strict=True)
    ]
    return Draft(
        signatory=signatory,
        body=ocsp.response_body(signatory.key, request, said, dating.this_update, made + _LIFE),
        floor=floor,
        this_update=dating.this_update,
        next_update=made + _LIFE,
        states_revocation=any(revoked),
    )


def _period_start(request: ocsp.Request, now: datetime) -> datetime:
    """Each serial's hour begins at a second of its own, so that they do not all end together."""
    elapsed = (int(now.timestamp()) - request.requests[0].serial) % _PERIOD_SECONDS
    return now.replace(microsecond=0) - timedelta(seconds=elapsed)
