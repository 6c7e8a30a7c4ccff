"""The certificate on which the CA serves HTTPS, which it issues and renews for itself."""

import ipaddress
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from cryptography import x509

from hashroot import clock, files
from hashroot.authority import issuance, records
from hashroot.authority.access import Actor
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Chain, Hierarchy
from hashroot.authority.leaf_plan import by_handover
from hashroot.crypto.classical import P256
from hashroot.errors import BadInputError, ConflictError, NotFoundError
from hashroot.models.certificates import CertificateRequest
from hashroot.models.issuers import IssuerStatus
from hashroot.models.profiles import Profile
from hashroot.pkix import names
from hashroot.pkix.certificate import read_certificates
from hashroot.pkix.csr import make_csr
from hashroot.pkix.reader import Kind, to_pem
from hashroot.settings import Settings

_PROFILE = Profile(name="hashroot-service", extended_key_usages=["serverAuth"])
_ACTOR = Actor("service")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def identity_file(settings: Settings) -> Path:
    """Key and chain share one file, so that they are replaced together."""
    return settings.data_dir / "tls" / "service.pem"


def root_file(settings: Settings) -> Path:
    return settings.tls_root_file


def ensure(authority: Authority, host: str | None = None) -> None:
    """Issue one unless the present one is live, with every name and a third of its life left."""
    path = identity_file(authority.settings)
    files.make_private_directory(path.parent.parent)
    files.make_private_directory(path.parent)
    with files.locked(path.parent):
        chain = _classical_chain(authority.hierarchy(), authority.settings.tls_issuer)
        wanted = _names(authority.settings, chain, host)
        if _is_good(authority, chain, wanted):
            return
        key = P256.generate()
        request = CertificateRequest(
            csr=to_pem(make_csr(key, wanted), Kind.CSR),
            issuer=chain.links[0].issuer.name,
            root=chain.root.name,
        )
        issued = issuance.issue(authority, issuance.Order(_ACTOR, request, own_profile=_PROFILE))
        root = chain.links[-1].certificate.pem
        files.write_durably(root_file(authority.settings), root.encode(), files.PUBLIC)
        content = issued.certificate + "".join(issued.chain) + to_pem(key.pkcs8, Kind.PRIVATE_KEY)
        files.write_durably(path, content.encode())


def _classical_chain(hierarchy: Hierarchy, issuer_name: str | None) -> Chain:
    """Python's TLS, and most clients', verifies only classical signatures."""
    now, validity = clock.now(), clock.parse_duration(_PROFILE.validity)
    # A successor takes its predecessor's place in the order, so that clients keep their root.
    for issuer in map(hierarchy.current, [issuer_name] if issuer_name else hierarchy.issuers):
        if issuer.is_root or issuer.status != IssuerStatus.ACTIVE:
            continue
        for chain in by_handover(hierarchy.live_chains(issuer, now), now, validity):
            if not any(link.certificate.public_key.algorithm.quantum_safe for link in chain.links):
                return chain
    raise ConflictError(
        "no_tls_issuer",
        "HTTPS needs an intermediate with a live, wholly classical chain, and there is none; "
        "make one, set tls_certificate_file, or serve with --no-tls",
    )


def _names(settings: Settings, chain: Chain, host: str | None) -> list[x509.GeneralName]:
    hosts = [urlsplit(settings.public_url).hostname or "", *_LOOPBACK]
    if host and not _is_any_address(host):
        hosts.append(host)
    wanted = dict.fromkeys(map(names.guess_name, hosts))
    permitted = [name for name in wanted if not chain.objection(x509.Name([]), [name])]
    return permitted or list(wanted)


def _is_any_address(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_unspecified
    return False


def _is_good(authority: Authority, chain: Chain, wanted: list[x509.GeneralName]) -> bool:
    try:
        leaf, *sent = read_certificates(identity_file(authority.settings).read_bytes())
        with authority.database.read() as connection:
            row = records.find_row(connection, leaf.serial)
    except (FileNotFoundError, BadInputError, NotFoundError):
        return False
    now = clock.now()
    renew_at = leaf.not_after - (leaf.not_after - leaf.not_before) / 3
    # A new certificate could last no longer than one that ends with its chain.
    fresh = leaf.not_before <= now and (now < renew_at or leaf.not_after >= chain.not_after)
    complete = set(wanted) <= set(leaf.alt_names) and sent == chain.intermediates
    return fresh and complete and row.revoked_at is None
