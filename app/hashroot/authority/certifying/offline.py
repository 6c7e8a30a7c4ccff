"""Certifying across CAs by files: our request to an outside parent, and our answer to theirs."""

from dataclasses import replace

from cryptography import x509

from hashroot import clock
from hashroot.authority import signing
from hashroot.authority.access import Actor
from hashroot.authority.certifying import ca_plan, issuer_keys, issuer_names, issuers
from hashroot.authority.context import Authority, changing_hierarchy
from hashroot.errors import RefusedError
from hashroot.models.issuers import IssuerDefinition, IssuerStatus, Terms
from hashroot.pkix import csr as requests
from hashroot.pkix.certificate import Certificate, parsing
from hashroot.pkix.extensions import RawExtension
from hashroot.pkix.reader import Kind
from hashroot.pkix.template import EMPTY_NAME, key_usage
from hashroot.signer.messages import Purpose, Role
from hashroot.store import audit


def create_pending(authority: Authority, actor: Actor, definition: IssuerDefinition) -> None:
    """An intermediate's key, which signs nothing but its CSR until a certificate is imported."""
    subject = issuer_names.subject_for(authority, definition)
    with issuer_names.claiming(authority, definition.name, subject):
        life = clock.parse_duration(definition.validity or ca_plan.INTERMEDIATE_LIFE)
        issuer = issuer_keys.generate(authority, definition, subject, life, Role.INTERMEDIATE)
        with authority.database.write() as connection:
            pending = replace(issuer, status=IssuerStatus.PENDING)
            issuers.add_issuer(connection, changing_hierarchy(connection), actor, pending)


def request_certificate(authority: Authority, actor: Actor, name: str) -> bytes:
    issuer = authority.hierarchy().issuer(name)
    if issuer.status != IssuerStatus.PENDING:
        signing.require_active(issuer)
    usage = key_usage("key_cert_sign", "crl_sign", "digital_signature")
    extensions = [
        RawExtension.of(x509.BasicConstraints(True, issuer.path_length), critical=True),
        RawExtension.of(usage, critical=True),
        RawExtension.of(x509.SubjectKeyIdentifier(issuer.key_identifier)),
    ]
    body = requests.request_body(
        issuer.subject, issuer.signatory.public_key, extensions, issuer.signatory.alt_public_key
    )
    request = signing.unwrap(signing.sign(authority.signer, issuer, Purpose.CSR, [body])[0])
    with authority.database.write() as connection:
        audit.record(connection, actor.event("issuer.request", issuer.name))
    return request


def sign_request(
    authority: Authority, actor: Actor, parent_name: str, request: bytes, terms: Terms
) -> list[Certificate]:
    """Certify another CA's key. Returns the new certificate and its chain, up to the root."""
    csr = requests.read_csr(request)
    with parsing(Kind.CSR):
        subject = x509.Name.from_bytes(csr.subject)
    if csr.subject == EMPTY_NAME:
        raise RefusedError("invalid_name", "a CA's request needs a subject")
    hierarchy = authority.hierarchy()
    parent = hierarchy.issuer(parent_name)
    issuer = issuer_names.find_by_key(hierarchy, csr.public_key, subject)
    if issuer is None:
        name = issuer_names.free_name(hierarchy, subject)
        identifier = csr.key_identifier or csr.public_key.key_identifier
        issuer = issuer_keys.external(name, csr.subject, csr.keys, identifier)
        issuer_names.require_unused(hierarchy, name, csr.subject)
    if [key.raw for key in csr.keys] != [key.raw for key in issuer.keys]:
        raise RefusedError("key_mismatch", f"the CSR's second key is not that of {issuer.name}")
    certificate = issuers.certify(authority, issuer, parent, terms)
    with authority.database.write() as connection:
        current = changing_hierarchy(connection)
        if not issuer.id:
            issuer = issuers.add_issuer(connection, current, actor, issuer)
        issuers.store_certified(connection, current, actor, issuer, parent, certificate)
    chain = ca_plan.parent_chains(hierarchy, parent, csr.subject, clock.now())[0]
    return [certificate, *(link.certificate for link in chain.links)]
