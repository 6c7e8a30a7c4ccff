"""Which certificates a CRL covers, and for which reasons (RFC 5280, 6.3.3 (b) and (d))."""

import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from cryptography import x509

from hashroot.pkix.certificate import Certificate
from hashroot.pkix.crl import Crl
from hashroot.pkix.distinguished import CanonicalName, canonical

Reasons = frozenset[x509.ReasonFlags]

ALL_REASONS: Reasons = frozenset(x509.ReasonFlags) - {
    x509.ReasonFlags.unspecified,
    x509.ReasonFlags.remove_from_crl,
}

_SCHEME_AND_HOST = re.compile(r"^[^:/?#]+:(//[^/?#@]*(?=[/?#]|$))?")


@dataclass(frozen=True)
class DistributionPoint:
    """A CRL distribution point of a certificate, with its names ready to compare."""

    names: frozenset[Hashable]
    reasons: Reasons
    delegates: frozenset[Hashable] | None = None
    """The cRLIssuer names, where an indirect CRL is issued by another than the certificate's CA."""


@dataclass(frozen=True, kw_only=True)
class Scope:
    """A CRL's scope: its issuer and its issuing distribution point."""

    issuer: Hashable
    names: frozenset[Hashable] | None = None
    reasons: Reasons = ALL_REASONS
    leaves: bool = True
    cas: bool = True
    indirect: bool = False

    @classmethod
    def of(cls, crl: Crl) -> "Scope":
        issuer = canonical(crl.issuer)
        point = crl.extension(x509.IssuingDistributionPoint)
        if point is None:
            return cls(issuer=issuer)
        return cls(
            issuer=issuer,
            names=_point_names(point, issuer),
            reasons=ALL_REASONS if point.only_some_reasons is None else point.only_some_reasons,
            leaves=not (point.only_contains_ca_certs or point.only_contains_attribute_certs),
            cas=not (point.only_contains_user_certs or point.only_contains_attribute_certs),
            indirect=point.indirect_crl,
        )

    def covers(self, certificate: Certificate) -> bool:
        """Whether such a CRL would list the certificate, whatever it was revoked for."""
        return DistributionPoints(certificate).reasons_in(self) == ALL_REASONS


class DistributionPoints:
    """All of one certificate's distribution points."""

    def __init__(self, certificate: Certificate) -> None:
        self._issuer = canonical(certificate.issuer)
        self._is_ca = certificate.is_ca
        self._points = list(self._read(certificate))
        self.size = sum(1 + len(point.names) for point in self._points)

    def reasons_in(self, scope: Scope) -> Reasons | None:
        """The reasons for which a CRL covers the certificate, or None if it is not about it."""
        if not (scope.cas if self._is_ca else scope.leaves):
            return None
        matching = [point.reasons for point in self._points if self._leads_to(point, scope)]
        return scope.reasons & frozenset().union(*matching) if matching else None

    def _leads_to(self, point: DistributionPoint, scope: Scope) -> bool:
        if point.delegates is None:
            right_issuer = scope.issuer == self._issuer
        else:
            right_issuer = scope.indirect and scope.issuer in point.delegates
        return right_issuer and (scope.names is None or not scope.names.isdisjoint(point.names))

    def _read(self, certificate: Certificate) -> Iterator[DistributionPoint]:
        for point in certificate.extension(x509.CRLDistributionPoints) or ():
            delegates = None if point.crl_issuer is None else _keys(point.crl_issuer)
            named = (n.value for n in point.crl_issuer or () if isinstance(n, x509.DirectoryName))
            names = _point_names(point, next(map(canonical, named), self._issuer))
            reasons = ALL_REASONS if point.reasons is None else point.reasons
            yield DistributionPoint(
                (delegates or frozenset()) if names is None else names, reasons, delegates
            )
        # RFC 5280, 6.3.3 assumes one more distribution point, named after the issuer.
        aliases = _keys(certificate.extension(x509.IssuerAlternativeName) or ())
        yield DistributionPoint(aliases | {self._issuer}, ALL_REASONS)


def _point_names(
    point: x509.DistributionPoint | x509.IssuingDistributionPoint, crl_issuer: CanonicalName
) -> frozenset[Hashable] | None:
    if point.relative_name is not None:
        return frozenset({crl_issuer + canonical(x509.Name([point.relative_name]))})
    return None if point.full_name is None else _keys(point.full_name)


def _keys(names: Iterable[x509.GeneralName]) -> frozenset[Hashable]:
    return frozenset(map(_key, names))


def _key(name: x509.GeneralName) -> Hashable:
    match name:
        case x509.DirectoryName():
            return canonical(name.value)
        case x509.UniformResourceIdentifier():
            return _SCHEME_AND_HOST.sub(lambda start: start[0].lower(), name.value)
        case x509.DNSName():
            return x509.DNSName, name.value.lower()
    return name
