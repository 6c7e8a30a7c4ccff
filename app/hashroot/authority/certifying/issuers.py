"""Making issuers, and certifying them under more parents."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority import records, signing
from hashroot.authority.access import Actor
from hashroot.authority.certifying import (
    ca_plan,
    issuer_info,
    issuer_keys,
    issuer_names,
    issuer_state,
)
from hashroot.authority.context import Authority, changing_hierarchy
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.authority.revoking import crls, responders
from hashroot.crypto.base import fingerprints
from hashroot.errors import ConflictError, HashrootError, RefusedError
from hashroot.models.issuers import (
    CaCertificateInfo,
    CrossCertificateRequest,
    IssuerInfo,
    IssuerRequest,
    IssuerStatus,
    Terms,
)
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.lint import LintedCertificate
from hashroot.signer.client import Progress
from hashroot.signer.messages import Role
from hashroot.store import audit, certificates, issuers


def check_request(authority: Authority, request: IssuerRequest, subject: bytes) -> None:
    """Raise whatever can be known before the key is made."""
    hierarchy = authority.hierarchy()
    issuer_names.require_unused(hierarchy, request.name, subject)
    _, life = _parent_and_life(authority, hierarchy, request, subject)
    issuer_keys.check(request, life)


def _parent_and_life(
    authority: Authority, hierarchy: Hierarchy, request: IssuerRequest, subject: bytes
) -> tuple[Issuer | None, timedelta]:
    algorithm, *_ = issuer_keys.algorithms_of(request)
    now = clock.now()
    parent = hierarchy.issuer(request.parent) if request.parent else None
    chains = ca_plan.parent_chains(hierarchy, parent, subject, now) if parent else []
    if parent:
        issuer_state.require_signature(authority, parent)
    return parent, ca_plan.lifetime(algorithm, request, chains, now)


def create_issuer(
    authority: Authority,
    actor: Actor,
    request: IssuerRequest,
    progress: Progress | None = None,
    on_store: Callable[[Connection], None] | None = None,
    *,
    terms: Terms | None = None,
) -> IssuerInfo:
    """`on_store` runs in the transaction that stores the issuer.

    `terms` are for its first certificate alone; the request's limits stay the issuer's own.
    """
    issuer_keys.algorithms_of(request)  # a bad name is reported before any conflict
    subject = issuer_names.subject_for(authority, request)
    with issuer_names.claiming(authority, request.name, subject) as hierarchy:
        parent, life = _parent_and_life(authority, hierarchy, request, subject)
        role = Role.INTERMEDIATE if parent else Role.ROOT
        issuer = issuer_keys.generate(authority, request, subject, life, role, progress)
        try:
            certificate = certify(authority, issuer, parent, terms or request)
        except HashrootError:
            issuer_keys.discard(authority, issuer)
            raise
        with authority.database.write() as connection:
            current = changing_hierarchy(connection)
            issuer = add_issuer(connection, current, actor, issuer)
            store_certified(connection, current, actor, issuer, parent, certificate)
            if on_store:
                on_store(connection)
    start_services(authority, actor, request.name)
    return issuer_info.describe(authority, request.name)


def cross_certify(
    authority: Authority, actor: Actor, name: str, request: CrossCertificateRequest
) -> CaCertificateInfo:
    hierarchy = authority.hierarchy()
    issuer, parent = hierarchy.issuer(name), hierarchy.issuer(request.parent)
    certificate = certify(authority, issuer, parent, request)
    with authority.database.write() as connection:
        current = changing_hierarchy(connection)
        issuer = current.issuer(name)
        store_certified(connection, current, actor, issuer, parent, certificate)
        if issuer.status == IssuerStatus.PENDING:
            issuers.change(connection, issuer.id, status=IssuerStatus.ACTIVE)
    links = authority.hierarchy().links(issuer)
    link = next(link for link in links if link.certificate == certificate)
    return issuer_info.describe_link(link, clock.now())


def start_services(authority: Authority, actor: Actor, name: str) -> None:
    """So that a new issuer's status can be checked at once. The timer makes up for a failure."""
    crls.publish_first(authority, actor, name)
    responders.renew_due(authority, actor)


def require_certifiable(connection: Connection, issuer: Issuer) -> None:
    if issuer.status == IssuerStatus.DESTROYED:
        raise ConflictError("issuer_inactive", f"the key of {issuer.name} was destroyed")
    if certificates.banned(connection, fingerprints(issuer.keys)):
        raise records.compromised_key()


def certify(
    authority: Authority, issuer: Issuer, parent: Issuer | None, terms: Terms
) -> Certificate:
    """Sign a CA certificate; with no parent, a root's own. Nothing is stored yet."""
    now = clock.now()
    chains, locations = [], None
    if parent:
        if parent.id == issuer.id:
            raise RefusedError("own_parent", f"{issuer.name} cannot be its own parent")
        with authority.database.read() as connection:
            require_certifiable(connection, issuer)
        hierarchy = authority.hierarchy()
        chains = ca_plan.parent_chains(hierarchy, hierarchy.by_id[parent.id], issuer.subject, now)
        locations = authority.locations(parent, leaf=False)
    linted = LintedCertificate(ca_plan.ca_template(issuer, terms, chains, locations, now))
    (signed,) = signing.sign_certificates(authority.signer, parent or issuer, [linted])
    return signing.unwrap(signed)


def add_issuer(
    connection: Connection, hierarchy: Hierarchy, actor: Actor, issuer: Issuer
) -> Issuer:
    issuer_names.require_unused(hierarchy, issuer.name, issuer.subject)
    event = actor.event("issuer.create", issuer.name, algorithm=issuer.algorithm)
    audit.record(connection, event)
    return replace(issuer, id=issuers.add(connection, issuer))


def store_certified(
    connection: Connection,
    hierarchy: Hierarchy,
    actor: Actor,
    issuer: Issuer,
    parent: Issuer | None,
    certificate: Certificate,
) -> None:
    # Either of the two may have been revoked while the signer worked.
    require_certifiable(connection, issuer)
    if parent:
        ca_plan.parent_chains(hierarchy, hierarchy.by_id[parent.id], issuer.subject, clock.now())
    store_link(connection, actor, issuer, parent or issuer, certificate)


def store_link(
    connection: Connection, actor: Actor, issuer: Issuer, parent: Issuer, certificate: Certificate
) -> None:
    row = records.row_for(certificate, actor, parent.id, subject_issuer_id=issuer.id)
    certificates.add(connection, [row], [set()])
    event = actor.event("issuer.certify", issuer.name, parent=parent.name, serial=row.serial)
    audit.record(connection, event)
