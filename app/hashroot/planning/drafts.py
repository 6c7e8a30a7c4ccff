"""Certificates and OCSP responses from the code that issues them, with specimen signatures.

They have the size of real ones and verify under no key.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from cryptography import x509

from hashroot import clock
from hashroot.authority.certificates import records
from hashroot.authority.context import Authority, locations
from hashroot.authority.hierarchy import Chain, Issuer, Link
from hashroot.authority.hierarchy.builtin_profiles import FIRST_PROFILES
from hashroot.authority.issuance.applicant import Applicant
from hashroot.authority.issuance.leaf_names import grant_names
from hashroot.authority.issuance.leaf_plan import LeafPlan
from hashroot.authority.issuers import ca_plan, issuer_keys, issuer_names
from hashroot.authority.revocation import responders
from hashroot.crypto import der
from hashroot.crypto.base import Family
from hashroot.errors import BadInputError
from hashroot.identity.principals import TIMER
from hashroot.models.issuers import CaConstraints
from hashroot.pkix import hybrid, names, ocsp
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.reader import Kind
from hashroot.pkix.signed import Signed
from hashroot.pkix.template import Locations, Template, random_serial
from hashroot.planning.levels import Level
from hashroot.planning.specimens import Specimen, specimen_of

_SHA1 = der.sequence(der.oid("1.3.14.3.2.26"), der.NULL)


@dataclass(frozen=True)
class Site:
    """The organization and base URL that a CA writes into its certificates."""

    organization: str
    url: str

    @classmethod
    def of(cls, authority: Authority) -> "Site":
        return cls(authority.identity.organization, authority.settings.public_http_url)


@dataclass(frozen=True, eq=False)
class DraftCa:
    """A planned CA, whose certificate has the real size but a signature that does not verify."""

    level: Level
    issuer: Issuer
    chain: Chain
    size: int
    validity: timedelta

    @cached_property
    def delegate(self) -> Specimen | None:
        """The delegated OCSP responder's key, which a CA with a costly key has."""
        costly = self.level.primary.costly
        return (
            specimen_of(responders.algorithm_for(self.issuer.keys[0].algorithm)) if costly else None
        )


def usual_name(level: Level, *, root: bool) -> str:
    """The name that such a CA has in the default hierarchy."""
    key = level.primary
    if key.family is Family.CLASSICAL and root:
        return "classic-root"
    by_name = key.family in (Family.CLASSICAL, Family.STATEFUL)
    stem = key.name.partition("-")[0].lower() if by_name else key.family.value
    return f"{stem}-root" if root else stem


def _signed(body: bytes, key: Specimen) -> Signed:
    return Signed(body, key.algorithm.signature_identifier, key.signature)


def _certificate(template: Template, signer: Level) -> bytes:
    body = template.encode()
    for second in signer.specimens[1:]:
        body = hybrid.with_signature(body, Kind.CERTIFICATE, second.signature)
    return _signed(body, signer.specimens[0]).encode()


class Drafter:
    """Builds a planned chain's certificates and OCSP response, in order to measure them."""

    def __init__(self, site: Site, leaf_names: Sequence[str], profile: str) -> None:
        if profile not in FIRST_PROFILES:
            known = ", ".join(FIRST_PROFILES)
            raise BadInputError("unknown_profile", f"plans know only the profiles {known}")
        self._site, self._now = site, clock.now()
        self._names = tuple(map(names.guess_name, leaf_names))
        self._profile = FIRST_PROFILES[profile]
        self.leaf_validity = clock.parse_duration(self._profile.validity)
        hosts = [each.value for each in self._names if isinstance(each, x509.DNSName)]
        self.server_name = hosts[0] if hosts else None

    def ca(self, level: Level, name: str, parent: DraftCa | None) -> DraftCa:
        keys = [each.public_key for each in level.specimens]
        subject = issuer_names.usual_subject(self._site.organization, name)
        issuer = issuer_keys.external(name, subject, keys, keys[0].key_identifier)
        issuer = replace(issuer, is_root=parent is None)
        chains = [parent.chain] if parent else []
        pointers = self._locations(parent, leaf=False) if parent else None
        template = ca_plan.ca_template(issuer, CaConstraints(), chains, pointers, self._now)
        certificate = Certificate(_certificate(template, parent.level if parent else level))
        row = records.row_for(certificate, TIMER, issuer.id)
        link = Link(issuer, parent.issuer if parent else issuer, row, certificate)
        chain = Chain((link, *(parent.chain.links if parent else ())))
        return DraftCa(level, issuer, chain, len(certificate.der), template.not_after - self._now)

    def leaf_size(self, level: Level, parent: DraftCa) -> int:
        applicant = Applicant(tuple(each.public_key for each in level.specimens), self._names)
        naming = grant_names(applicant, self._profile)
        period = self._now, self._now + self.leaf_validity
        plan = LeafPlan(applicant, self._profile, parent.issuer, parent.chain, naming, *period, [])
        template = plan.template(random_serial(), self._locations(parent, leaf=True))
        return len(_certificate(template, parent.level))

    def staple_size(self, parent: DraftCa) -> int:
        key, attached = parent.level.specimens[0], None
        if parent.delegate:
            key = parent.delegate
            period = self._now, parent.chain.not_after
            template = responders.template_for(parent.issuer, key.public_key, *period)
            attached = _certificate(template, parent.level)
        digest, serial = hashlib.sha1(usedforsecurity=False).digest(), random_serial()
        asked = der.sequence(_SHA1, *[der.octet_string(digest)] * 2, der.integer(serial))
        request = ocsp.Request([ocsp.SingleRequest(asked, "sha1", digest, digest, serial)], None)
        good = ocsp.status_of(known=True, revoked=None)
        body = ocsp.response_body(key.public_key, request, [good], self._now, self._now)
        return len(ocsp.response(_signed(body, key), attached))

    def _locations(self, parent: DraftCa, *, leaf: bool) -> Locations:
        return locations(self._site.url, parent.issuer.name, leaf=leaf)
