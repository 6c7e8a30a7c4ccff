"""What one actor can ask of the CA. `hashroot.client.Client` offers the same over REST."""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import BaseModel

from hashroot import clock
from hashroot.authority import bundles, issuance, overview, profiles, records, trust
from hashroot.authority.access import Actor, Permission
from hashroot.authority.acme import accounts, bindings, renewal
from hashroot.authority.auditing import audit_log, audit_trail
from hashroot.authority.background import job_info
from hashroot.authority.certifying import issuer_info, issuer_jobs, issuers, rotation
from hashroot.authority.context import Authority
from hashroot.authority.fleet import progress, steps
from hashroot.authority.keys import custody, key_audit
from hashroot.authority.people import approvals, tokens, users
from hashroot.authority.revoking import crls, revocation
from hashroot.errors import ForbiddenError
from hashroot.models.access import (
    ApprovalInfo,
    Invitation,
    NewToken,
    Role,
    Scope,
    TokenInfo,
    TokenRequest,
    UserInfo,
    UserRequest,
)
from hashroot.models.acme import (
    AccountInfo,
    BindingInfo,
    BindingRequest,
    EarlyRenewal,
    EarlyRenewalRequest,
    NewBinding,
)
from hashroot.models.audit import AuditEntry, AuditQuery, Checkpoint, TrailCheck, TrailVerdict
from hashroot.models.certificates import (
    CertificateInfo,
    CertificateQuery,
    CertificateRequest,
    CertificateSummary,
)
from hashroot.models.common import MAX_PAGE, Named, Page
from hashroot.models.fleet import (
    FinishRequest,
    MigrationInfo,
    MigrationRequest,
    MigrationSummary,
    Pace,
    WidenRequest,
)
from hashroot.models.issuers import (
    CaCertificateInfo,
    CrossCertificateRequest,
    IssuerInfo,
    IssuerRequest,
    Rotation,
    RotationRequest,
)
from hashroot.models.jobs import JobInfo
from hashroot.models.keys import (
    AuditRequest,
    FreezeRequest,
    KeyAudit,
    KeyStatus,
    RecoveryRequest,
    RecoveryResult,
)
from hashroot.models.overview import Edge, LedgerEntry, Overview, Preview
from hashroot.models.profiles import Profile
from hashroot.models.revocation import (
    CrlInfo,
    PublishRequest,
    RevocationRequest,
    RevokedSerial,
    SerialRevocationRequest,
)


@dataclass(frozen=True)
class Operations:
    authority: Authority
    actor: Actor

    def create_issuer(self, request: IssuerRequest) -> IssuerInfo:
        self._clear_new_issuer(request)
        return issuers.create_issuer(self.authority, self.actor, request)

    def cross_certify(self, name: str, request: CrossCertificateRequest) -> CaCertificateInfo:
        name = self.authority.hierarchy().issuer(name).name
        if self._is_root(request.parent):
            self._second_person("issuer.cross_certify", name, request)
        return issuers.cross_certify(self.authority, self.actor, name, request)

    def rotate_issuer(self, name: str, request: RotationRequest) -> Rotation:
        name = self.authority.hierarchy().issuer(name).name
        self._second_person("issuer.rotate", name, request)
        return rotation.rotate(self.authority, self.actor, name, request)

    def issuer(self, name: str) -> IssuerInfo:
        return issuer_info.describe(self.authority, name)

    def issuers(self, limit: int = MAX_PAGE, cursor: str | None = None) -> Page[IssuerInfo]:
        return issuer_info.list_issuers(self.authority, limit, cursor)

    def trust_bundle(self, form: str, roots: list[str], *, quantum_safe: bool) -> bytes:
        _, encode = bundles.FORMATS[form]
        return encode(trust.bundle(self.authority.hierarchy(), roots, quantum_safe=quantum_safe))

    def issuer_pem(self, name: str, root: str | None = None) -> str:
        return trust.issuer_certificates(self.authority.hierarchy(), name, root)[0].pem

    def issue(
        self, request: CertificateRequest, *, idempotency_key: str | None = None
    ) -> CertificateInfo:
        return issuance.issue(self.authority, issuance.Order(self.actor, request, idempotency_key))

    def certificate(self, serial: str, root: str | None = None) -> CertificateInfo:
        found = records.find(self.authority, serial, root)
        if self._only_own not in (None, found.requested_by):
            raise ForbiddenError(
                "not_yours", "a requester sees and revokes only its own certificates"
            )
        return found

    def certificates(self, query: CertificateQuery) -> Page[CertificateSummary]:
        return records.search(self.authority, query, self._only_own)

    def revoke(self, serial: str, request: RevocationRequest) -> CertificateInfo:
        found = self.certificate(serial)
        ended = revocation.reach(self.authority, found.serial, request.reason)
        # Anyone can replay another's CSR, and then call the key compromised.
        if any(self._only_own not in (None, each.requested_by) for each in ended):
            raise ForbiddenError(
                "not_yours", "others hold certificates for this key; ask an operator to report it"
            )
        if any(each.subject_issuer_id for each in ended):
            self._clear_ca_revocation(found.serial, request)
        return revocation.revoke(self.authority, self.actor, serial, request.reason)

    def revoke_serial(self, name: str, request: SerialRevocationRequest) -> RevokedSerial:
        hierarchy, serial = self.authority.hierarchy(), records.parse_serial(request.serial)
        issuer = hierarchy.issuer(name)
        ended = revocation.reach(self.authority, serial, request.reason)
        known = any(each.issuer_id == issuer.id and each.serial == serial for each in ended)
        # A serial that the database lacks may be a CA's.
        if not known or any(each.subject_issuer_id for each in ended):
            self._clear_ca_revocation(issuer.name, request)
        return revocation.revoke_serial(
            self.authority, self.actor, name, request.serial, request.reason
        )

    def crl(self, name: str) -> bytes:
        return crls.stored(self.authority, name)

    def publish_crl(self, name: str, request: PublishRequest) -> CrlInfo:
        if self._is_root(name):
            self.actor.require(Permission.ADMINISTER)
            self._second_person("crl.publish", name.lower(), request)
        validity = clock.parse_duration(request.validity) if request.validity else None
        return crls.publish(self.authority, self.actor, name, validity)

    def key_status(self, name: str) -> KeyStatus:
        return custody.status(self.authority, name)

    def freeze_key(self, name: str, request: FreezeRequest) -> KeyStatus:
        return custody.freeze(self.authority, self.actor, name, request.reason)

    def recover_key(self, name: str, request: RecoveryRequest) -> RecoveryResult:
        if not request.dry_run:
            self._second_person("key.recover", self.issuer(name).name, request)
        return custody.recover(self.authority, self.actor, name, request)

    def acknowledge_key(self, name: str) -> KeyStatus:
        return custody.acknowledge(self.authority, self.actor, name)

    def audit_key(self, name: str, request: AuditRequest) -> KeyAudit:
        return key_audit.audit_key(self.authority, name, request.files)

    def create_binding(self, request: BindingRequest) -> NewBinding:
        return bindings.create(self.authority, self.actor, request)

    def bindings(self, limit: int = MAX_PAGE, cursor: str | None = None) -> Page[BindingInfo]:
        return bindings.list_bindings(self.authority, limit, cursor)

    def revoke_binding(self, binding: str) -> BindingInfo:
        return bindings.revoke(self.authority, self.actor, binding)

    def accounts(self, limit: int = MAX_PAGE, cursor: str | None = None) -> Page[AccountInfo]:
        return accounts.list_accounts(self.authority, limit, cursor)

    def revoke_account(self, account: str) -> AccountInfo:
        return accounts.revoke(self.authority, self.actor, account)

    def renew_early(self, request: EarlyRenewalRequest) -> EarlyRenewal:
        return renewal.pull_forward(self.authority, self.actor, request)

    def migrations(self) -> Page[MigrationSummary]:
        return progress.list_migrations(self.authority)

    def migration(
        self,
        profile: str,
        limit: int = progress.STUCK_PAGE,
        cursor: str | None = None,
        *,
        exact: bool = False,
    ) -> MigrationInfo:
        return progress.of_profile(self.authority, profile, limit, cursor, exact=exact)

    def preview_migration(self, request: MigrationRequest) -> MigrationInfo:
        return steps.preview(self.authority, self.actor, request)

    def start_migration(self, request: MigrationRequest) -> MigrationInfo:
        return steps.start(self.authority, self.actor, request)

    def widen_migration(self, profile: str, request: WidenRequest) -> MigrationInfo:
        return steps.widen(self.authority, self.actor, profile, request)

    def pause_migration(self, profile: str) -> MigrationInfo:
        return steps.pause(self.authority, self.actor, profile)

    def resume_migration(self, profile: str, request: Pace) -> MigrationInfo:
        return steps.resume(self.authority, self.actor, profile, request)

    def roll_back_migration(self, profile: str, request: Pace) -> MigrationInfo:
        return steps.roll_back(self.authority, self.actor, profile, request)

    def finish_migration(self, profile: str, request: FinishRequest) -> MigrationInfo:
        return steps.finish(self.authority, self.actor, profile, request)

    def profiles(self) -> Page[Profile]:
        return Page(items=list(self.authority.hierarchy().profiles.values()), next_cursor=None)

    def profile(self, name: str) -> Profile:
        return self.authority.hierarchy().profile(name)

    def put_profile(self, profile: Profile) -> Profile:
        return profiles.put_profile(self.authority, self.actor, profile)

    def delete_profile(self, name: str) -> None:
        profiles.delete_profile(self.authority, self.actor, name)

    def overview(self) -> Overview:
        return overview.overview(self.authority)

    def edges(self) -> list[Edge]:
        return overview.edges(self.authority.hierarchy())

    def submit_issuer(self, request: IssuerRequest) -> JobInfo:
        self._clear_new_issuer(request)
        return job_info.describe(
            self.authority, issuer_jobs.submit(self.authority, self.actor, request)
        )

    def preview(self, request: CertificateRequest) -> Preview:
        return issuance.preview(self.authority, issuance.Order(self.actor, request))

    def ledger(self, name: str, limit: int = 50, cursor: int | None = None) -> Page[LedgerEntry]:
        return custody.ledger_page(self.authority, name, limit, cursor)

    def users(self) -> Page[UserInfo]:
        return users.list_users(self.authority)

    # Becoming a second admin would be a way round the two-person rule, so it falls under it.
    def create_user(self, request: UserRequest) -> Invitation:
        if request.role is Role.ADMIN:
            self._second_person("user.create", request.name, request)
        return users.create(self.authority, self.actor, request)

    def change_user(self, name: str, scope: Scope) -> UserInfo:
        if scope.role is Role.ADMIN:
            self._second_person("user.change", users.find(self.authority, name).name, scope)
        return users.change(self.authority, self.actor, name, scope)

    def invite_user(self, name: str) -> Invitation:
        user = users.find(self.authority, name)
        if user.role is Role.ADMIN and name != self.actor.person:
            self._second_person("user.invite", name, Named(name=name))
        return users.invite(self.authority, self.actor, user)

    def remove_user(self, name: str) -> None:
        users.remove(self.authority, self.actor, name)

    def tokens(self) -> Page[TokenInfo]:
        return tokens.list_tokens(self.authority)

    def create_token(self, request: TokenRequest) -> NewToken:
        return tokens.create(self.authority, self.actor, request)

    def revoke_token(self, name: str) -> None:
        tokens.revoke(self.authority, self.actor, name)

    def approvals(self) -> Page[ApprovalInfo]:
        return approvals.list_approvals(self.authority)

    def decide(self, approval: str, *, approve: bool) -> ApprovalInfo:
        return approvals.decide(self.authority, self.actor, approval, approve=approve)

    def audit_entries(self, query: AuditQuery) -> Page[AuditEntry]:
        return audit_log.search(self.authority, query)

    def export_audit(self, form: audit_log.Format) -> Iterator[bytes]:
        return audit_log.export(self.authority, form)

    def audit_checkpoint(self) -> Checkpoint:
        return audit_trail.checkpoint(self.authority)

    def verify_audit(self, request: TrailCheck) -> TrailVerdict:
        return audit_trail.verify(self.authority, request.checkpoints)

    def _clear_new_issuer(self, request: IssuerRequest) -> None:
        if request.parent is None or self._is_root(request.parent):
            self._second_person("issuer.create", request.name, request)

    def _clear_ca_revocation(self, target: str, request: RevocationRequest) -> None:
        self.actor.require(Permission.ADMINISTER)
        action = "revoke_serial" if isinstance(request, SerialRevocationRequest) else "revoke"
        self._second_person(f"certificate.{action}", target, request)

    def _second_person(self, action: str, target: str, request: BaseModel) -> None:
        approvals.require(self.authority, self.actor, action, target, request)

    def _is_root(self, name: str) -> bool:
        return self.authority.hierarchy().issuer(name).is_root

    @property
    def _only_own(self) -> str | None:
        return self.actor.name if self.actor.role is Role.REQUESTER else None
