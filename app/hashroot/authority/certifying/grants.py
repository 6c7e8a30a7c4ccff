"""What a CA certificate grants, so that a rotation can hand it on and widen nothing."""

from collections.abc import Iterable

from cryptography import x509
from cryptography.x509.oid import CertificatePoliciesOID, ExtensionOID

from hashroot import clock
from hashroot.authority import signing
from hashroot.authority.hierarchy import Chain, Hierarchy, Link
from hashroot.errors import BadInputError
from hashroot.models.issuers import Terms
from hashroot.pkix import names

_FOREIGN_LIMITS = {
    ExtensionOID.EXTENDED_KEY_USAGE: "extended key usage",
    ExtensionOID.POLICY_CONSTRAINTS: "policy constraints",
    ExtensionOID.POLICY_MAPPINGS: "policy mappings",
    ExtensionOID.INHIBIT_ANY_POLICY: "inhibitAnyPolicy",
}
_SHORTEST_SECONDS = 60

_Subtrees = Iterable[x509.GeneralName] | None


def terms_of(hierarchy: Hierarchy, link: Link, validity: str | None = None) -> Terms:
    limits = link.certificate.extension(x509.NameConstraints)
    return Terms(
        validity=validity or _validity(hierarchy, link),
        path_length=link.certificate.path_length,
        permitted_names=_texts(limits.permitted_subtrees if limits else None),
        excluded_names=_texts(limits.excluded_subtrees if limits else None),
    )


def _validity(hierarchy: Hierarchy, link: Link) -> str | None:
    ends = {chain.not_after for chain in hierarchy.chains(link.parent)}
    if link.issuer.key_id is None:  # someone else's CA gains no time
        life = link.row.not_after - clock.now()
    elif link.parent is not link.issuer and link.row.not_after in ends:
        return None  # it was cut short
    else:
        life = link.row.not_after - link.row.not_before - signing.BACKDATING
    return f"{max(int(life.total_seconds()), _SHORTEST_SECONDS)}s"


def _texts(subtrees: _Subtrees) -> list[str]:
    return [*map(names.subtree_text, subtrees or ())]


def foreign_limit(link: Link) -> str | None:
    """A limit in an imported certificate that `Terms` cannot express."""
    certificate = link.certificate
    for extension in certificate.extensions:
        if extension.oid in _FOREIGN_LIMITS:
            return _FOREIGN_LIMITS[extension.oid]
    policies = certificate.extension(x509.CertificatePolicies)
    if policies and all(p.policy_identifier != CertificatePoliciesOID.ANY_POLICY for p in policies):
        return "certificate policies"
    if limits := certificate.extension(x509.NameConstraints):
        try:
            for text in (*_texts(limits.permitted_subtrees), *_texts(limits.excluded_subtrees)):
                names.parse_subtree(text)
        except BadInputError:
            return "name constraints"
    return None


def is_within(chain: Chain, other: Chain) -> bool:
    """Whether it evidently allows no more than the other. In doubt, no."""
    own = _name_limits(chain)
    return chain.room <= other.room and all(
        any(_implies(each, wanted) for each in own) for wanted in _name_limits(other)
    )


def _name_limits(chain: Chain) -> list[x509.NameConstraints]:
    found = (link.certificate.extension(x509.NameConstraints) for link in chain.links)
    return [limits for limits in found if limits]


def _implies(limits: x509.NameConstraints, wanted: x509.NameConstraints) -> bool:
    own, theirs = (set(each.permitted_subtrees or ()) for each in (limits, wanted))
    listed = set(map(type, theirs))  # a type of name that is not listed is open
    return (
        set(wanted.excluded_subtrees or ()) <= set(limits.excluded_subtrees or ())
        and listed <= set(map(type, own))
        and {subtree for subtree in own if type(subtree) in listed} <= theirs
    )
