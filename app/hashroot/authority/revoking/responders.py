"""Delegated OCSP responders, for issuers whose own signatures are scarce or slow.

A responder's key lives in the signer beside its issuer's and is no more exposed. Its certificate
therefore lasts as long as the issuer's, and costs a stateful key one index in all.
"""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from hashroot import clock
from hashroot.authority import records, signing
from hashroot.authority.access import TIMER, Actor
from hashroot.authority.certifying import issuer_state
from hashroot.authority.context import Authority, changing_hierarchy
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.crypto.algorithms import load_public_key
from hashroot.crypto.base import Algorithm, PublicKey
from hashroot.crypto.classical import P256
from hashroot.crypto.lattice import ML_DSA_65
from hashroot.errors import HashrootError
from hashroot.models.issuers import IssuerStatus
from hashroot.pkix.extensions import RawExtension
from hashroot.pkix.lint import LintedCertificate
from hashroot.pkix.template import Template, key_usage
from hashroot.signer.messages import KeySpec, Role
from hashroot.store import audit, certificates, issuers, leases

PROFILE = "ocsp-responder"

_RENEWAL_NOTICE = timedelta(days=30)

logger = logging.getLogger(__name__)


def renew_due(authority: Authority, actor: Actor = TIMER) -> None:
    """Never called for a stranger's request. A failure waits for the next round."""
    for issuer in list(_due(authority.hierarchy())):
        try:
            issuer_state.require_signature(authority, issuer)
            with leases.claim(authority.database, [f"responder:{issuer.name}"]) as held:
                if held and any(each.id == issuer.id for each in _due(authority.hierarchy())):
                    _renew(authority, actor, issuer)
        except HashrootError as error:
            logger.debug("the OCSP responder of %s has to wait: %s", issuer.name, error.detail)


def _lasts_until(hierarchy: Hierarchy, issuer: Issuer, now: datetime) -> datetime | None:
    return max((chain.not_after for chain in hierarchy.live_chains(issuer, now)), default=None)


def _due(hierarchy: Hierarchy) -> Iterator[Issuer]:
    now = clock.now()
    for issuer in hierarchy.issuers.values():
        if issuer.is_root or issuer.status != IssuerStatus.ACTIVE:
            continue
        if issuer.signatory.public_key.algorithm.costly and (
            end := _lasts_until(hierarchy, issuer, now)
        ):
            current = hierarchy.responders.get(issuer.id)
            if current is None or current.certificate.not_after < min(end, now + _RENEWAL_NOTICE):
                yield issuer


def algorithm_for(issuer: Issuer) -> Algorithm:
    return ML_DSA_65 if issuer.signatory.public_key.algorithm.quantum_safe else P256


def _subject(issuer: Issuer) -> bytes:
    unit = x509.NameAttribute(NameOID.ORGANIZATIONAL_UNIT_NAME, "OCSP responder")
    rdns = [*x509.Name.from_bytes(issuer.subject).rdns, x509.RelativeDistinguishedName([unit])]
    return x509.Name(rdns).public_bytes()


def template_for(issuer: Issuer, key: PublicKey, now: datetime, until: datetime) -> Template:
    return Template(
        signatory=issuer.signatory,
        subject=_subject(issuer),
        public_key=key,
        key_identifier=key.key_identifier,
        not_before=signing.backdated(now),
        not_after=until,
        key_usage=key_usage("digital_signature"),
        extensions=[
            RawExtension.of(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.OCSP_SIGNING])),
            RawExtension.of(x509.OCSPNoCheck()),
        ],
    )


def _renew(authority: Authority, actor: Actor, issuer: Issuer) -> None:
    now, hierarchy = clock.now(), authority.hierarchy()
    algorithm, subject = algorithm_for(issuer), _subject(issuer)
    spec = KeySpec(
        issuer=issuer.name, algorithm=algorithm.name, role=Role.RESPONDER, subject=subject
    )
    info = authority.signer.create_key(spec)
    key = load_public_key(info.spki)
    try:
        template = template_for(issuer, key, now, _lasts_until(hierarchy, issuer, now) or now)
        (signed,) = signing.sign_certificates(
            authority.signer, issuer, [LintedCertificate(template)]
        )
        certificate = signing.unwrap(signed)
    except HashrootError:
        authority.signer.destroy_key(info.key_id)
        raise
    with authority.database.write() as connection:
        previous = changing_hierarchy(connection).by_id[issuer.id].responder_key_id
        row = records.row_for(certificate, actor, issuer.id, profile=PROFILE)
        certificates.add(connection, [row], [set()])
        issuers.change(
            connection, issuer.id, responder_key_id=info.key_id, responder_serial=row.serial
        )
        event = actor.event("certificate.issue", row.serial, issuer=issuer.name, profile=PROFILE)
        audit.record(connection, event)
    if previous:
        authority.signer.destroy_key(previous)
