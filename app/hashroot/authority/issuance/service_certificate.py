"""The certificates on which the CA serves HTTPS, which it issues and renews for itself.

One has a classical chain and one a post-quantum chain. The file of roots holds the root of each.
"""

from dataclasses import dataclass, field
from pathlib import Path

from cryptography import x509

from hashroot import clock, files
from hashroot.authority.certificates import serials
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Chain, Hierarchy
from hashroot.authority.issuance import pipeline, service_chains
from hashroot.authority.issuance.authorization import OwnAuthorization
from hashroot.authority.issuance.request import IssuanceRequest
from hashroot.authority.issuance.service_chains import Choice
from hashroot.crypto.base import PrivateKey
from hashroot.crypto.classical import P256
from hashroot.crypto.lattice import ML_DSA_65, ML_DSA_87
from hashroot.errors import BadInputError, ConflictError, HashrootError, NotFoundError
from hashroot.models.certificates import CertificateRequest
from hashroot.pkix.certificate import Certificate, read_certificates
from hashroot.pkix.csr import make_csr
from hashroot.pkix.reader import Kind, to_pem
from hashroot.settings import Settings

PROFILE = service_chains.PROFILE
# A constraint on directory names does not apply to an empty subject (RFC 5280, 4.2.1.10).
_WITHOUT_SUBJECT = PROFILE.model_copy(update={"omit_common_name": True})


@dataclass
class _Plan:
    """The chains to serve, and why any that ought to be served cannot be."""

    classical: Choice | None = None
    ml_dsa: Choice | None = None
    faults: list[HashrootError] = field(default_factory=list)


def identity_file(settings: Settings, *, ml_dsa: bool = False) -> Path:
    """Key and chain share one file, so that they are replaced together."""
    return settings.data_dir / "tls" / ("service-ml-dsa.pem" if ml_dsa else "service.pem")


def root_file(settings: Settings) -> Path:
    return settings.tls_root_file


def ensure(authority: Authority, host: str | None = None) -> None:
    """Issue each unless the present one is live, with every name and a third of its life left.

    A failure of one is raised only after the other has been seen to.
    """
    settings = authority.settings
    folder = identity_file(settings).parent
    files.make_private_directory(folder.parent)
    files.make_private_directory(folder)
    with files.locked(folder):
        hierarchy = authority.hierarchy()
        plan = _plan(authority, hierarchy, host, _roots_for_ml_dsa(settings, hierarchy))
        if plan.ml_dsa is None and (plan.classical or not _may_use_ml_dsa(authority)):
            identity_file(settings, ml_dsa=True).unlink(missing_ok=True)
        for choice, ml_dsa in ((plan.classical, False), (plan.ml_dsa, True)):
            try:
                if choice:
                    _keep_fresh(authority, choice, ml_dsa=ml_dsa)
            except HashrootError as error:
                plan.faults.append(error)
        if plan.faults:
            raise plan.faults[0]


def why_not_renewable(authority: Authority) -> str | None:
    """None also for a CA that never had a chain for it, and so is served in some other way."""
    hierarchy, settings = authority.hierarchy(), authority.settings
    expected = (
        service_chains.has_had_classical(hierarchy)
        or settings.tls_ml_dsa
        or identity_file(settings, ml_dsa=True).exists()
    )
    faults = _plan(authority, hierarchy, None, None).faults if expected else []
    return faults[0].detail if faults else None


def _plan(
    authority: Authority, hierarchy: Hierarchy, host: str | None, roots: set[int] | None
) -> _Plan:
    settings, plan = authority.settings, _Plan()
    wanted = service_chains.wanted_names(settings, host)
    try:
        plan.classical = service_chains.classical(hierarchy, settings, wanted)
    except HashrootError as error:
        plan.faults.append(error)
    if _may_use_ml_dsa(authority):
        try:
            plan.ml_dsa = service_chains.ml_dsa(hierarchy, settings, wanted, plan.classical, roots)
        except HashrootError as error:
            was_alone = not plan.classical and identity_file(settings, ml_dsa=True).exists()
            if settings.tls_ml_dsa or settings.tls_ml_dsa_issuer or was_alone:
                plan.faults.append(error)
    serves_ml_dsa = plan.ml_dsa or len(plan.faults) > 1
    if serves_ml_dsa and not (settings.tls_issuer or service_chains.has_had_classical(hierarchy)):
        del plan.faults[0]  # this CA is meant to have no classical chain
    return plan


def _may_use_ml_dsa(authority: Authority) -> bool:
    """Unless it is set, not in a CA of an earlier release, whose clients have one root only."""
    return authority.is_on(authority.settings.tls_ml_dsa)


def _roots_for_ml_dsa(settings: Settings, hierarchy: Hierarchy) -> set[int] | None:
    """Clients have copied the file of roots, so only the operator may bring in another root.

    None allows any.
    """
    if settings.tls_ml_dsa or not (published := _published_roots(settings)):
        return None
    known = filter(None, map(hierarchy.subject_of, published))
    return {each for root in known for each in hierarchy.lineage(root.name)}


def _keep_fresh(authority: Authority, choice: Choice, *, ml_dsa: bool) -> None:
    path, chain = identity_file(authority.settings, ml_dsa=ml_dsa), choice.chain
    if _is_good(authority, path, choice):
        _publish_root(authority.settings, chain.links[-1].certificate)
        return
    key = _new_key(chain) if ml_dsa else P256.generate()
    request = CertificateRequest(
        csr=to_pem(make_csr(key, choice.names), Kind.CSR),
        issuer=chain.links[0].issuer.name,
        root=chain.root.name,
    )
    profile = _WITHOUT_SUBJECT if _limits_subjects(chain) else PROFILE
    try:
        issued = pipeline.issue(
            authority, IssuanceRequest.for_csr(OwnAuthorization(profile), request)
        )
    except HashrootError as error:
        if ml_dsa:  # whatever the cause, it must not keep the classical chain from being served
            raise ConflictError(error.code, f"for HTTPS with ML-DSA: {error.detail}") from None
        raise
    _publish_root(authority.settings, chain.links[-1].certificate)
    content = issued.certificate + "".join(issued.chain) + to_pem(key.pkcs8, Kind.PRIVATE_KEY)
    files.write_durably(path, content.encode())


def _new_key(chain: Chain) -> PrivateKey:
    """As strong as its issuer's, but not ML-DSA-44, which some clients do not offer."""
    level = chain.links[0].certificate.public_key.algorithm.nist_level
    return (ML_DSA_87 if level > ML_DSA_65.nist_level else ML_DSA_65).generate()


def _limits_subjects(chain: Chain) -> bool:
    return any(
        isinstance(subtree, x509.DirectoryName)
        for _, limits in chain.constrained
        for subtree in (*(limits.permitted_subtrees or ()), *(limits.excluded_subtrees or ()))
    )


def _published_roots(settings: Settings) -> list[Certificate]:
    try:
        return read_certificates(root_file(settings).read_bytes())
    except (FileNotFoundError, BadInputError):
        return []


def _publish_root(settings: Settings, root: Certificate) -> None:
    """In place of the last of its kind. The classical is first, for programs that read only one."""
    if root not in (published := _published_roots(settings)):
        by_kind = {each.public_key.algorithm.quantum_safe: each for each in (*published, root)}
        content = "".join(by_kind[kind].pem for kind in sorted(by_kind))
        files.write_durably(root_file(settings), content.encode(), files.PUBLIC)


def _is_good(authority: Authority, path: Path, choice: Choice) -> bool:
    try:
        leaf, *sent = read_certificates(path.read_bytes())
        with authority.database.read() as connection:
            row = serials.find_row(connection, leaf.serial)
    except (FileNotFoundError, BadInputError, NotFoundError):
        return False
    now, chain = clock.now(), choice.chain
    renew_at = leaf.not_after - (leaf.not_after - leaf.not_before) / 3
    # A new certificate could last no longer than one that ends with its chain.
    fresh = leaf.not_before <= now and (now < renew_at or leaf.not_after >= chain.not_after)
    complete = set(choice.names) <= set(leaf.alt_names) and sent == chain.intermediates
    return fresh and complete and row.revoked_at is None
