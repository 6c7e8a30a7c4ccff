"""The demands of RFC 5280's certificate profile that strict verifiers enforce.

Section 6 does not ask for these checks, so each is as narrow as the published test suites allow.
"""

from collections.abc import Iterator

from cryptography import x509

from hashroot.pkix.certificate import Certificate
from hashroot.pkix.validation import rules
from hashroot.pkix.validation.node import Node, fact
from hashroot.pkix.validation.rules import Fault

_SERIAL_BITS = 160


@fact
def profile_faults(node: Node) -> tuple[Fault, ...]:
    return tuple(map(rules.PROFILE.broken, _defects(node)))


def authority_identifier_fault(node: Node, issuer: Node) -> Fault | None:
    """A link may do without key identifiers, but not if both of its ends carry their own."""
    exempt = node.claims_self_signed or node.certificate.version is x509.Version.v1
    if exempt or node.authority or node.key_id is None or issuer.key_id is None:
        return None
    return rules.KEY_IDENTIFIERS.broken("the certificate has no authority key identifier")


def subject_identifier_fault(node: Node, issuer: Node) -> Fault | None:
    """The fault of an issuer that `node` refers to by an identifier that it does not carry."""
    by_key_alone = node.authority and node.authority.authority_cert_serial_number is None
    if by_key_alone and issuer.key_id is None and issuer.certificate.version is x509.Version.v3:
        return rules.KEY_IDENTIFIERS.broken("the certificate has no subject key identifier")
    return None


def _defects(node: Node) -> Iterator[str]:
    certificate = node.certificate
    serial = certificate.tbs.serial
    # Roots with serial 0 are in wide use, and no CRL ever names an anchor.
    if not node.anchor and not 0 < serial.bit_length() <= _SERIAL_BITS:
        yield "the serial number is zero or longer than 20 bytes"
    if not certificate.issuer.rdns:
        yield "the issuer name is empty"
    if not certificate.subject.rdns:
        if certificate.is_ca:
            yield "the subject of a CA is empty"
        elif not (certificate.alt_names and _is_critical(certificate, x509.SubjectAlternativeName)):
            yield "the subject is empty, and there is no critical subject alternative name"
    if node.constraints:
        if not certificate.is_ca:
            yield "the certificate has name constraints but is not a CA"
        elif not _is_critical(certificate, x509.NameConstraints):
            yield "the name constraints are not marked critical"
    issuing_anchor = node.anchor and not node.target and certificate.is_ca
    if issuing_anchor and not _is_critical(certificate, x509.BasicConstraints):
        yield "the anchor's basic constraints are not marked critical"


def _is_critical(certificate: Certificate, kind: type[x509.ExtensionType]) -> bool:
    return certificate.extensions.get_extension_for_class(kind).critical
