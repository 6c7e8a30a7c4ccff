"""What this CA's own records say of the certificates that it is asked to verify."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.errors import RefusedError
from hashroot.models.issuers import IssuerStatus
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.crl import Crl, Reason
from hashroot.pkix.validation.crl_scope import Scope
from hashroot.store import revocations
from hashroot.store.database import Database
from hashroot.store.revocations import CrlMetadata


class Records:
    """The revocations among some certificates, read at one moment."""

    def __init__(
        self, authority: Authority, hierarchy: Hierarchy, certificates: Iterable[Certificate]
    ) -> None:
        self._hierarchy, self._database = hierarchy, authority.database
        named = {
            (issuer.id, each.serial)
            for each in set(certificates)
            if (issuer := hierarchy.signer_of(each))
        }
        any_outside = not all(issuer.key_id for issuer in hierarchy.by_id.values())
        with authority.database.read() as connection:
            self._reasons = revocations.reasons(connection, named)
            self._crls = revocations.latest_crls(connection) if any_outside else {}

    def reason(self, certificate: Certificate) -> str | None:
        """By issuer and serial: anyone can give an ECDSA certificate another fingerprint."""
        if self._revoked_subject(certificate):
            return Reason.CA_COMPROMISE
        issuer = self._hierarchy.signer_of(certificate)
        return self._reasons.get((issuer.id, certificate.serial)) if issuer else None

    def proven_reason(self, certificate: Certificate, at: datetime | None) -> str | None:
        """For a path to other roots, where a CA with the name of one of ours may be a stranger.

        With `at`, only what had been revoked by then.
        """
        subject = self._revoked_subject(certificate)
        if subject and subject.spki == certificate.tbs.spki:
            dates = (link.row.revoked_at for link in self._hierarchy.links(subject))
            if at is None or all(date <= at for date in dates if date):
                return Reason.CA_COMPROMISE
        issuer = self._hierarchy.signer_of(certificate)
        reason = self._reasons.get((issuer.id, certificate.serial)) if issuer else None
        if not (issuer and reason and _signed(issuer, certificate)):
            return None
        with self._database.read() as connection:
            found = revocations.find(connection, issuer.id, certificate.serial) if at else None
        return None if at and found and at < found.revoked_at else reason

    def cover(self, ca: Certificate, certificate: Certificate) -> bool:
        """Whether a revocation by this CA would be known: it signs here, or its CRL is current."""
        issuer = self._hierarchy.subject_of(ca)
        if issuer is None or issuer.spki != ca.tbs.spki:
            return False
        if issuer.key_id:
            return True
        crl = self._crls.get(issuer.id)
        if crl is None or crl.next_update < clock.now():
            return False
        return _scope(self._database, issuer.id, crl).covers(certificate)

    def _revoked_subject(self, certificate: Certificate) -> Issuer | None:
        # An old root has no basic constraints.
        may_issue = certificate.is_ca or certificate.tbs.subject == certificate.tbs.issuer
        subject = self._hierarchy.subject_of(certificate) if may_issue else None
        return subject if subject and subject.status == IssuerStatus.REVOKED else None


@lru_cache(maxsize=64)
def _scope(database: Database, issuer_id: int, _version: CrlMetadata) -> Scope:
    with database.read() as connection:
        return Scope.of(Crl(revocations.crl(connection, issuer_id) or b""))


def _signed(issuer: Issuer, certificate: Certificate) -> bool:
    try:
        certificate.signed.verify(issuer.signatory.public_key)
    except RefusedError:
        return False
    return True
