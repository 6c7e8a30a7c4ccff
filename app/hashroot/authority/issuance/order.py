"""A request for a leaf, and its draft."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from cryptography import x509
from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.access import Actor
from hashroot.authority.fleet.migration import LatestOf, holder_of
from hashroot.authority.hierarchy import Hierarchy
from hashroot.authority.leaf_names import grant_names
from hashroot.authority.leaf_plan import LeafPlan, plan_leaf
from hashroot.errors import ConflictError, HashrootError, RefusedError
from hashroot.models.certificates import CertificateInfo, CertificateRequest
from hashroot.models.profiles import Profile
from hashroot.pkix.csr import Csr
from hashroot.pkix.lint import LintedCertificate
from hashroot.pkix.names import name_text

Outcome = CertificateInfo | HashrootError

IN_PROGRESS = "request_in_progress"
CHANGED = "hierarchy_changed"


@dataclass(frozen=True, eq=False)
class Order:
    actor: Actor
    request: CertificateRequest
    idempotency_key: str | None = None
    own_profile: Profile | None = None
    """For a certificate that the CA issues to itself, which no stored profile governs."""
    proven_names: tuple[x509.GeneralName, ...] | None = None
    """From ACME: exactly the names to issue, on a chain that stock servers can load."""
    csr: Csr | None = None
    """That of the request, if it has been read already."""
    on_store: Callable[[Connection, str], HashrootError | None] | None = None
    """Gets the serial in the storing transaction. If it objects, the certificate is dropped."""

    @property
    def retry_id(self) -> tuple[str, str]:
        return self.actor.name, self.idempotency_key or ""

    @property
    def lease(self) -> str:
        return f"issue:{self.actor.name}:{self.idempotency_key}"

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(
            ascii(self.request.model_dump(exclude_defaults=True)).encode()
        ).digest()

    def plan(self, hierarchy: Hierarchy, csr: Csr, latest_of: LatestOf) -> LeafPlan:
        profile = self.own_profile or hierarchy.profile(self.request.profile)
        if self.proven_names:
            # ACME checked that too, but perhaps on an earlier hierarchy.
            if not profile.acme:
                raise RefusedError("invalid_profile", f"{profile.name} is no longer open to ACME")
            csr = replace(csr, alt_names=self.proven_names)
        migration = None if self.own_profile else hierarchy.migrations.get(profile.name)
        if migration and migration.takes(self._holder(csr, profile), latest_of):
            # Whoever the new chain cannot serve must still be able to renew.
            with suppress(RefusedError, ConflictError):
                plan = self._plan(hierarchy, csr, migration.applied_to(profile))
                return replace(plan, migration_id=migration.row.id)
        return self._plan(hierarchy, csr, profile)

    def _holder(self, csr: Csr, profile: Profile) -> int:
        naming = grant_names(csr, profile)
        names = map(name_text, naming.alt_names)
        return holder_of(self.actor.name, profile.name, names, naming.subject.rfc4514_string())

    def _plan(self, hierarchy: Hierarchy, csr: Csr, profile: Profile) -> LeafPlan:
        now, stock = clock.now(), self.proven_names is not None
        plan = plan_leaf(hierarchy, self.actor, self.request, csr, profile, now, stock=stock)
        # ACME checked the CSR too, but a common name can still add a name here.
        if self.proven_names and not set(plan.naming.alt_names) <= set(self.proven_names):
            raise RefusedError("name_not_allowed", "the CSR asks for a name that was not proved")
        return plan


@dataclass(frozen=True, eq=False)
class Draft:
    order: Order
    plan: LeafPlan
    hierarchy: Hierarchy
    linted: LintedCertificate
    hasty: bool = False


def changed() -> ConflictError:
    return ConflictError(
        CHANGED,
        "the profile or the chain changed while the request was being signed; send it again",
        retry_at=clock.now(),
    )
