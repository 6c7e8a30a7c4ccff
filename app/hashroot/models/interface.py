"""What can be asked of a CA, whether it runs in this process or behind its REST API."""

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from hashroot.models.access import (
    ApprovalInfo,
    CarriedOut,
    Effects,
    Invitation,
    LinkRequest,
    NewToken,
    Scope,
    TokenActivity,
    TokenInfo,
    TokenRequest,
    UserChangeRequest,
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
from hashroot.models.archives import ArchiveInfo
from hashroot.models.audit import (
    AuditEntry,
    AuditFilter,
    AuditQuery,
    Checkpoint,
    TrailCheck,
    TrailVerdict,
)
from hashroot.models.certificates import (
    BatchResults,
    CertificateFilter,
    CertificateInfo,
    CertificateQuery,
    CertificateRequest,
    CertificateSummary,
)
from hashroot.models.common import MAX_PAGE, Page
from hashroot.models.enrollment import (
    CmpBindingInfo,
    CmpBindingRequest,
    ManufacturerCrls,
    ManufacturerInfo,
    ManufacturerRequest,
    NewCmpBinding,
)
from hashroot.models.fleet import (
    FinishRequest,
    MigrationInfo,
    MigrationRequest,
    MigrationSummary,
    Pace,
    WidenRequest,
)
from hashroot.models.health import Concern, DismissRequest
from hashroot.models.inventory import (
    BulkRevocationRequest,
    CertificateHistory,
    Inventory,
    InventoryFormat,
    RevocationPlan,
)
from hashroot.models.issuers import (
    AutoRenewal,
    CaCertificateInfo,
    CrossCertificateRequest,
    IssuerInfo,
    IssuerPreview,
    IssuerRenewal,
    IssuerRenewalRequest,
    IssuerRequest,
    Rotation,
    RotationPlan,
    RotationRequest,
)
from hashroot.models.jobs import JobInfo
from hashroot.models.keys import (
    AuditRequest,
    FreezeRequest,
    KeyAudit,
    KeyLock,
    KeyStatus,
    KeyStoreInfo,
    RecoveryRequest,
    RecoveryResult,
)
from hashroot.models.nodes import NodeInfo
from hashroot.models.overview import LedgerEntry, Overview, Preview
from hashroot.models.planning import Plan, PlanRequest, Ranking, RankRequest
from hashroot.models.profiles import Profile, ProfileTrial
from hashroot.models.revocation import (
    CrlInfo,
    PublishRequest,
    RevocationRequest,
    RevokedSerial,
    SerialRevocationRequest,
    ShardsRequest,
)
from hashroot.models.signing import (
    Certification,
    OutsideCertificate,
    SignatureInfo,
    SignaturePage,
    SignatureQuery,
    SignatureRequest,
    SignatureVerifyRequest,
    SigningKeyChange,
    SigningKeyCsr,
    SigningKeyInfo,
    SigningKeyRequest,
    SigningKeyRotation,
    SigningKeyRotationRequest,
)
from hashroot.models.verification import VerifyBatchResults, VerifyRequest
from hashroot.models.workloads import WorkloadInfo, WorkloadRequest
from hashroot.pkix.cms.report import SignatureReport
from hashroot.pkix.validation import Report


class CaInterface(Protocol):
    """The operations that one caller can ask of a CA. Each fails with a `HashrootError`."""

    # Certificates

    def issue(
        self, request: CertificateRequest, idempotency_key: str | None = None
    ) -> CertificateInfo:
        """Certify a CSR. A retry with the same key gets the same certificate."""

    def issue_batch(
        self, requests: Sequence[CertificateRequest], idempotency_key: str | None = None
    ) -> BatchResults:
        """For each request, in order, its certificate or its problem."""

    def preview(self, request: CertificateRequest) -> Preview:
        """What the request would get. Nothing is signed."""

    def certificate(self, serial: str, root: str | None = None) -> CertificateInfo:
        """One certificate, with its chain to `root`."""

    def inventory(self, wanted: CertificateFilter) -> Inventory:
        """Exact counts of the leaves that match, by kind and by requester."""

    def export_inventory(self, form: InventoryFormat, wanted: CertificateFilter) -> Iterator[bytes]:
        """The leaves that match as one file, in chunks."""

    def certificate_history(self, serial: str) -> CertificateHistory:
        """What was done to a certificate, and its renewals."""

    def certificates(self, query: CertificateQuery) -> Page[CertificateSummary]:
        """A page of the leaves that match."""

    def verify(self, request: VerifyRequest) -> Report:
        """Validate a chain. An invalid chain is an answer, not an error."""

    def verify_batch(self, requests: Sequence[VerifyRequest]) -> VerifyBatchResults:
        """For each request, in order, its report or its problem."""

    # Signing code

    def sign(
        self, name: str, request: SignatureRequest, idempotency_key: str | None = None
    ) -> SignatureInfo:
        """Sign a digest. A retry with the same key gets the same signature."""

    def check_signing(
        self, name: str, request: SignatureRequest, idempotency_key: str | None = None
    ) -> None:
        """Raise what `sign` would, and ask for any approval that it needs. Nothing is signed."""

    def signature(self, signature_id: int) -> SignatureInfo:
        """One signature from the record."""

    def signatures(self, query: SignatureQuery) -> SignaturePage:
        """A page of the signatures that match."""

    def verify_signature(self, request: SignatureVerifyRequest) -> SignatureReport:
        """Verify against this CA's roots and revocations. An invalid one is an answer."""

    def signing_keys(self) -> Page[SigningKeyInfo]:
        """Every signing key that the caller may see."""

    def signing_key(self, name: str) -> SigningKeyInfo:
        """One signing key."""

    def signing_public_key(self, name: str, form: str = "pem") -> bytes:
        """Its public key, as pem, der, raw or h."""

    def create_signing_key(self, request: SigningKeyRequest) -> SigningKeyInfo:
        """Make a signing key and certify it."""

    def submit_signing_key(self, request: SigningKeyRequest) -> JobInfo:
        """The same, as a job."""

    def change_signing_key(self, name: str, request: SigningKeyChange) -> SigningKeyInfo:
        """Turn its need of approval on, or with an approval off."""

    def renew_signing_key(self, name: str, request: Certification) -> SigningKeyInfo:
        """Give it a new certificate from one of our issuers."""

    def signing_key_csr(self, name: str) -> SigningKeyCsr:
        """Its request for a certificate from an outside CA."""

    def import_signing_certificate(self, name: str, request: OutsideCertificate) -> SigningKeyInfo:
        """Give it an outside CA's certificate."""

    def rotate_signing_key(
        self, name: str, request: SigningKeyRotationRequest
    ) -> SigningKeyRotation:
        """Replace it with a successor."""

    def revoke_signing_key(self, name: str, request: RevocationRequest) -> SigningKeyInfo:
        """End it, and revoke its certificates."""

    # Revocation

    def revoke(self, serial: str, request: RevocationRequest) -> CertificateInfo:
        """Revoke a leaf or a CA certificate."""

    def preview_revocations(self, request: BulkRevocationRequest) -> RevocationPlan:
        """What `revoke_matching` would do."""

    def revoke_matching(self, request: BulkRevocationRequest) -> JobInfo:
        """Start revoking every leaf that matches."""

    def revoke_serial(self, name: str, request: SerialRevocationRequest) -> RevokedSerial:
        """Put a serial on an issuer's CRL, whether or not the database has its certificate."""

    def crl(self, name: str) -> bytes:
        """An issuer's current CRL, in DER."""

    def crl_shard(self, name: str, shard: str) -> bytes:
        """One shard of it, named like `3-of-64`."""

    def set_crl_shards(self, name: str, request: ShardsRequest) -> IssuerInfo:
        """Publish so many shards, and have each new leaf name one."""

    def chain_crls(self, name: str, root: str | None = None) -> bytes:
        """The CRLs of an issuer and of every CA above it, in PEM."""

    def publish_crl(self, name: str, request: PublishRequest) -> CrlInfo:
        """Sign a new CRL now, without waiting for the timer."""

    def ocsp(self, request: bytes) -> bytes:
        """The DER response to a DER OCSP request."""

    # Issuers

    def create_issuer(self, request: IssuerRequest) -> IssuerInfo:
        """Make a key and certify it, however long that takes."""

    def preview_issuer(self, request: IssuerRequest) -> IssuerPreview:
        """The subject and constraints that a new issuer would get."""

    def submit_issuer(self, request: IssuerRequest) -> JobInfo:
        """Queue a job that makes the issuer."""

    def jobs(self) -> Page[JobInfo]:
        """The unfinished jobs, and the latest others."""

    def job(self, job_id: str) -> JobInfo:
        """A job's status and progress."""

    def cross_certify(self, name: str, request: CrossCertificateRequest) -> CaCertificateInfo:
        """Certify an issuer under another parent, or again under the same one."""

    def renew_issuer(self, name: str, request: IssuerRenewalRequest) -> IssuerRenewal:
        """Certify an issuer again under its parents, on the same terms."""

    def auto_renewal(self) -> AutoRenewal:
        """Whether the CA renews its intermediates by itself."""

    def set_auto_renewal(self, request: AutoRenewal) -> AutoRenewal:
        """Turn that on or off."""

    def preview_rotation(self, name: str, request: RotationRequest) -> RotationPlan:
        """What a rotation would do, and whether it needs force."""

    def rotate_issuer(self, name: str, request: RotationRequest) -> Rotation:
        """Make and certify a successor, and hand it all new issuance."""

    def issuer(self, name: str) -> IssuerInfo:
        """One issuer."""

    def issuers(self, limit: int = MAX_PAGE, cursor: str | None = None) -> Page[IssuerInfo]:
        """A page of the issuers."""

    def issuer_certificate(self, name: str, form: str = "pem", root: str | None = None) -> bytes:
        """An issuer's certificate as "pem" or "der", or all its live ones as "p7c"."""

    def trust_bundle(
        self, form: str, roots: Sequence[str] = (), *, quantum_safe: bool = False
    ) -> bytes:
        """The named roots, by default all that are live, as one file of the given format."""

    # Stateful keys, named by their issuer

    def key_status(self, name: str) -> KeyStatus:
        """A key's counter, pace and witnesses."""

    def ledger(self, name: str, limit: int = 50, cursor: int | None = None) -> Page[LedgerEntry]:
        """A page of the indexes that a key has used, newest first."""

    def freeze_key(self, name: str, request: FreezeRequest) -> KeyStatus:
        """Stop a key from signing until it is recovered."""

    def recover_key(self, name: str, request: RecoveryRequest) -> RecoveryResult:
        """Unfreeze a key, by default at its pacing ceiling."""

    def acknowledge_key(self, name: str) -> KeyStatus:
        """Silence the low-capacity warning until what is left has halved."""

    def audit_key(self, name: str, request: AuditRequest) -> KeyAudit:
        """Check a key's signatures against its ledger."""

    # Profiles

    def profiles(self) -> Page[Profile]:
        """Every profile, on one page."""

    def profile(self, name: str) -> Profile:
        """One profile."""

    def try_profile(self, trial: ProfileTrial) -> Preview:
        """What a CSR would get under a profile that need not be stored."""

    def put_profile(self, profile: Profile) -> Profile:
        """Define a profile, or replace one."""

    def delete_profile(self, name: str) -> None:
        """Delete a profile. If it replaced a built-in one, the original comes back."""

    # EST and CMP

    def manufacturers(self) -> Page[ManufacturerInfo]:
        """Those whose factory identities a profile can take."""

    def manufacturer(self, name: str) -> ManufacturerInfo:
        """One of them."""

    def put_manufacturer(self, request: ManufacturerRequest) -> ManufacturerInfo:
        """Name a manufacturer's roots, or replace them."""

    def add_manufacturer_crls(self, name: str, request: ManufacturerCrls) -> ManufacturerInfo:
        """Store its newer CRLs."""

    def delete_manufacturer(self, name: str) -> None:
        """Forget a manufacturer that no profile names."""

    def create_cmp_binding(self, request: CmpBindingRequest) -> NewCmpBinding:
        """Make a reference and a shared secret for CMP."""

    def cmp_bindings(
        self, limit: int = MAX_PAGE, cursor: str | None = None
    ) -> Page[CmpBindingInfo]:
        """A page of the CMP bindings."""

    def revoke_cmp_binding(self, binding: str) -> CmpBindingInfo:
        """Revoke one. Its certificates stay valid."""

    # ACME

    def create_binding(self, request: BindingRequest) -> NewBinding:
        """Make an external account binding: the key id and MAC key that a client registers with."""

    def bindings(self, limit: int = MAX_PAGE, cursor: str | None = None) -> Page[BindingInfo]:
        """A page of the external account bindings."""

    def revoke_binding(self, binding: str) -> BindingInfo:
        """Revoke a binding and its accounts. Their certificates stay valid."""

    def accounts(
        self, limit: int = MAX_PAGE, cursor: str | None = None, q: str | None = None
    ) -> Page[AccountInfo]:
        """A page of the ACME accounts."""

    def revoke_account(self, account: str) -> AccountInfo:
        """Revoke an ACME account. Its certificates stay valid."""

    def renew_early(self, request: EarlyRenewalRequest) -> EarlyRenewal:
        """Pull forward the renewal window of every valid certificate that matches."""

    # Migrations, named by their profile

    def migrations(self) -> Page[MigrationSummary]:
        """The migrations, on one page."""

    def migration(
        self, profile: str, limit: int = 50, cursor: str | None = None, *, exact: bool = False
    ) -> MigrationInfo:
        """A profile's open migration, or else its last, with a page of its stuck holders."""

    def preview_migration(self, request: MigrationRequest) -> MigrationInfo:
        """What starting the migration would do. Nothing changes."""

    def start_migration(self, request: MigrationRequest) -> MigrationInfo:
        """Send a share of a profile's renewals to the target, and pull their windows forward."""

    def widen_migration(self, profile: str, request: WidenRequest) -> MigrationInfo:
        """Raise the share of the fleet that is asked to move."""

    def pause_migration(self, profile: str) -> MigrationInfo:
        """Keep the holders that have moved where they are, and move no others."""

    def resume_migration(self, profile: str, request: Pace) -> MigrationInfo:
        """Go on after a pause or a rollback, with new renewal windows."""

    def roll_back_migration(self, profile: str, request: Pace) -> MigrationInfo:
        """Ask the holders that have moved to renew the old way. Nothing is revoked."""

    def finish_migration(self, profile: str, request: FinishRequest) -> MigrationInfo:
        """Make the new routes the profile's own, or close a rollback."""

    # Planning

    def plan(self, request: PlanRequest) -> Plan:
        """What a chain would cost. Nothing is issued."""

    def rank(self, request: RankRequest) -> Ranking:
        """The chains that meet the constraints, best first."""

    # Users, tokens and approvals

    def users(self) -> Page[UserInfo]:
        """Every user, on one page."""

    def create_user(self, request: UserRequest) -> Invitation:
        """Add a user, with a one-time link for setting a password."""

    def preview_user_change(self, name: str, request: UserChangeRequest) -> Effects:
        """What else would end with a change to a user, or their removal."""

    def change_user(self, name: str, scope: Scope) -> UserInfo:
        """Replace a user's role, names and profiles."""

    def invite_user(self, name: str) -> Invitation:
        """Make a new one-time link. Using it replaces the user's password and turns TOTP off."""

    def remove_user(self, name: str) -> None:
        """Remove a user."""

    def tokens(self) -> Page[TokenInfo]:
        """Every API token, without its secret, on one page."""

    def create_token(self, request: TokenRequest) -> NewToken:
        """Make an API token. Its secret is shown only this once."""

    def report_stolen_token(self, name: str) -> TokenActivity:
        """End a token, and show all that it made."""

    def token_activity(self, name: str) -> TokenActivity:
        """All that a token has done."""

    def revoke_token(self, name: str) -> None:
        """Revoke an API token."""

    def approvals(self) -> Page[ApprovalInfo]:
        """The requests made under the two-person rule, on one page."""

    def link_user(self, name: str, request: LinkRequest) -> UserInfo:
        """Count two accounts as one person."""

    def workloads(self) -> Page[WorkloadInfo]:
        """The rules for platforms' tokens."""

    def workload(self, name: str) -> WorkloadInfo:
        """One of them."""

    def put_workload(self, name: str, request: WorkloadRequest) -> WorkloadInfo:
        """Make or replace a rule."""

    def delete_workload(self, name: str) -> None:
        """Delete a rule."""

    def carry_out(self, approval_id: str) -> CarriedOut:
        """Send one's own approved request again, from its record."""

    def decide(self, approval: str, *, approve: bool) -> ApprovalInfo:
        """Approve or reject a request that waits for a second person."""

    # Monitoring and the audit trail

    def overview(self) -> Overview:
        """What needs attention, and counts of certificates."""

    def concerns(self) -> Page[Concern]:
        """Everything that needs attention, and what was dismissed."""

    def dismiss_concern(self, concern_id: str, request: DismissRequest) -> Concern:
        """Set a concern aside until it changes."""

    def reopen_concern(self, concern_id: str) -> None:
        """Undo a dismissal."""

    def nodes(self) -> Page[NodeInfo]:
        """The machines that run the CA, and what each can sign."""

    def key_stores(self) -> Page[KeyStoreInfo]:
        """The PKCS#11 tokens of the node that answers."""

    def lock_key(self, name: str) -> KeyLock:
        """Have the signer allow a key only its CRLs."""

    def remove_node(self, node_id: str) -> None:
        """Drop a machine that is gone from the list."""

    def audit_entries(self, query: AuditQuery) -> Page[AuditEntry]:
        """A page of the audit entries that match, newest first."""

    def export_audit(
        self, form: Literal["jsonl", "csv"], wanted: AuditFilter | None = None
    ) -> Iterator[bytes]:
        """The audit trail, or what matches of it, as one file, in chunks."""

    def audit_checkpoint(self) -> Checkpoint:
        """A signed statement of the trail so far, to keep outside the CA."""

    def verify_audit(self, request: TrailCheck) -> TrailVerdict:
        """Check the trail's hash chain, and that it agrees with the given checkpoints."""

    def archives(
        self, kind: str | None = None, limit: int = MAX_PAGE, cursor: str | None = None
    ) -> Page[ArchiveInfo]:
        """The files to which leaves and audit entries have been moved, newest first."""
