"""A CA behind its REST API. The commands use this, and `hashroot.Client` is built on it."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, RootModel, ValidationError

from hashroot.client import http
from hashroot.client.token_files import TokenFile
from hashroot.errors import BadInputError, HashrootError, NotFoundError, UnavailableError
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
from hashroot.models.common import MAX_PAGE, Page, Problem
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
from hashroot.models.interface import CaInterface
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

M = TypeVar("M", bound=BaseModel)

# Making a tall XMSS key takes minutes.
_TIMEOUT = 3600
_Fields = RootModel[dict[str, Any]]


def _segment(name: str) -> str:
    """A name as one segment of a path.

    Escaping is not enough: httpx resolves "." and "..", and the server decodes "%2F" before it
    chooses a route.
    """
    if name in ("", ".", "..") or "/" in name:
        raise _no_such_name(name)
    return quote(name, safe="", errors="replace")


def _no_such_name(name: str) -> NotFoundError:
    return NotFoundError("not_found", f"nothing can have the name {name[:64]!r}")


def _path(*segments: str) -> str:
    return "/api/v1/" + "/".join(map(_segment, segments))


def _idempotency_header(key: str | None) -> dict[str, str]:
    if key is None:
        return {}
    if not re.fullmatch(r"(?! )[ -~]{1,255}(?<! )", key):
        raise BadInputError(
            "invalid_request", "an idempotency key is 1 to 255 ASCII characters, unpadded"
        )
    return {"Idempotency-Key": key}


class _Batch(BaseModel):
    """The body of either batch route."""

    requests: list[CertificateRequest | VerifyRequest]


class _Status(BaseModel):
    """The answer of `/healthz` and `/readyz`."""

    status: str


class Client(CaInterface):
    """The CA's operations as HTTP requests, and the probes and metrics that only a server has."""

    def __init__(
        self,
        url: str,
        token: str | TokenFile | None,
        ca_file: Path | None = None,
        timeout: float = _TIMEOUT,
        *,
        require_ml_kem: bool = False,
    ) -> None:
        self._url = url
        headers = (
            {"Authorization": f"Bearer {token.strip()}"} if isinstance(token, str) and token else {}
        )
        patience = httpx.Timeout(timeout, connect=min(timeout, 10))
        self._http = http.connect(url, ca_file, patience, headers, require_ml_kem=require_ml_kem)
        if isinstance(token, TokenFile):
            self._http.auth = token

    def close(self) -> None:
        self._http.close()

    def create_issuer(self, request: IssuerRequest) -> IssuerInfo:
        return self._call(IssuerInfo, "POST", _path("issuers"), request)

    def preview_issuer(self, request: IssuerRequest) -> IssuerPreview:
        return self._call(IssuerPreview, "POST", _path("issuers", "preview"), request)

    def submit_issuer(self, request: IssuerRequest) -> JobInfo:
        return self._call(JobInfo, "POST", _path("issuers"), request, {"Prefer": "respond-async"})

    def jobs(self) -> Page[JobInfo]:
        return self._call(Page[JobInfo], "GET", _path("jobs"))

    def job(self, job_id: str) -> JobInfo:
        return self._call(JobInfo, "GET", _path("jobs", job_id))

    def cross_certify(self, name: str, request: CrossCertificateRequest) -> CaCertificateInfo:
        return self._call(
            CaCertificateInfo, "POST", _path("issuers", name, "certificates"), request
        )

    def renew_issuer(self, name: str, request: IssuerRenewalRequest) -> IssuerRenewal:
        return self._call(IssuerRenewal, "POST", _path("issuers", name, "renew"), request)

    def auto_renewal(self) -> AutoRenewal:
        return self._call(AutoRenewal, "GET", _path("auto-renewal"))

    def set_auto_renewal(self, request: AutoRenewal) -> AutoRenewal:
        return self._call(AutoRenewal, "PUT", _path("auto-renewal"), request)

    def preview_rotation(self, name: str, request: RotationRequest) -> RotationPlan:
        return self._call(
            RotationPlan, "POST", _path("issuers", name, "rotate", "preview"), request
        )

    def rotate_issuer(self, name: str, request: RotationRequest) -> Rotation:
        return self._call(Rotation, "POST", _path("issuers", name, "rotate"), request)

    def issuer(self, name: str) -> IssuerInfo:
        return self._call(IssuerInfo, "GET", _path("issuers", name))

    def issuers(self, limit: int = MAX_PAGE, cursor: str | None = None) -> Page[IssuerInfo]:
        return self._call(Page[IssuerInfo], "GET", _path("issuers"), limit=limit, cursor=cursor)

    def trust_bundle(
        self, form: str, roots: Sequence[str] = (), *, quantum_safe: bool = False
    ) -> bytes:
        query = {"root": list(roots), "quantum_safe": quantum_safe}
        return self._send("GET", f"/trust/bundle.{_segment(form)}", query=query).content

    def issuer_certificate(self, name: str, form: str = "pem", root: str | None = None) -> bytes:
        if name.partition(".")[0] == "bundle":  # that path would answer with every root
            raise _no_such_name(name)
        path = f"/trust/{_segment(name)}.{_segment(form)}"
        return self._send("GET", path, query={"root": root}).content

    def issue(
        self, request: CertificateRequest, idempotency_key: str | None = None
    ) -> CertificateInfo:
        headers = _idempotency_header(idempotency_key)
        return self._call(CertificateInfo, "POST", _path("certificates"), request, headers)

    def issue_batch(
        self, requests: Sequence[CertificateRequest], idempotency_key: str | None = None
    ) -> BatchResults:
        batch, headers = _Batch(requests=list(requests)), _idempotency_header(idempotency_key)
        return self._call(BatchResults, "POST", _path("certificates", "batch"), batch, headers)

    def verify(self, request: VerifyRequest) -> Report:
        return self._call(RootModel[Report], "POST", _path("verify"), request).root

    def verify_batch(self, requests: Sequence[VerifyRequest]) -> VerifyBatchResults:
        batch = _Batch(requests=list(requests))
        return self._call(VerifyBatchResults, "POST", _path("verify", "batch"), batch)

    def plan(self, request: PlanRequest) -> Plan:
        return self._call(Plan, "POST", _path("plan"), request)

    def rank(self, request: RankRequest) -> Ranking:
        return self._call(Ranking, "POST", _path("plan", "ranking"), request)

    def certificate(self, serial: str, root: str | None = None) -> CertificateInfo:
        return self._call(CertificateInfo, "GET", _path("certificates", serial), root=root)

    def inventory(self, wanted: CertificateFilter) -> Inventory:
        return self._call(Inventory, "GET", _path("inventory"), **wanted.filters)

    def export_inventory(self, form: InventoryFormat, wanted: CertificateFilter) -> Iterator[bytes]:
        return self._download(_path(f"inventory.{form}"), wanted.filters)

    def certificate_history(self, serial: str) -> CertificateHistory:
        return self._call(CertificateHistory, "GET", _path("certificates", serial, "history"))

    def certificates(self, query: CertificateQuery) -> Page[CertificateSummary]:
        filters = query.model_dump(mode="json")
        return self._call(Page[CertificateSummary], "GET", _path("certificates"), **filters)

    def revoke(self, serial: str, request: RevocationRequest) -> CertificateInfo:
        return self._call(CertificateInfo, "POST", _path("certificates", serial, "revoke"), request)

    def preview_revocations(self, request: BulkRevocationRequest) -> RevocationPlan:
        return self._call(
            RevocationPlan,
            "POST",
            _path("revocations"),
            _Fields(request.model_dump(mode="json", exclude_none=True) | {"dry_run": True}),
        )

    def revoke_matching(self, request: BulkRevocationRequest) -> JobInfo:
        return self._call(JobInfo, "POST", _path("revocations"), request)

    def revoke_serial(self, name: str, request: SerialRevocationRequest) -> RevokedSerial:
        return self._call(RevokedSerial, "POST", _path("issuers", name, "revocations"), request)

    def crl(self, name: str) -> bytes:
        return self._send("GET", f"/crl/{_segment(name)}.crl").content

    def crl_shard(self, name: str, shard: str) -> bytes:
        return self._send("GET", f"/crl/{_segment(name)}/{_segment(shard)}.crl").content

    def set_crl_shards(self, name: str, request: ShardsRequest) -> IssuerInfo:
        return self._call(IssuerInfo, "PUT", _path("issuers", name, "crl", "shards"), request)

    def chain_crls(self, name: str, root: str | None = None) -> bytes:
        return self._send("GET", f"/crl/{_segment(name)}/chain.pem", query={"root": root}).content

    def ocsp(self, request: bytes) -> bytes:
        headers = {"Content-Type": "application/ocsp-request"}
        return self._send("POST", "/ocsp", request, headers).content

    def ocsp_by_get(self, request: bytes) -> bytes:
        """The same, with the request in the URL (RFC 6960, A.1), so that a cache may answer."""
        return self._send("GET", f"/ocsp/{quote(base64.b64encode(request), safe='')}").content

    def publish_crl(self, name: str, request: PublishRequest) -> CrlInfo:
        return self._call(CrlInfo, "POST", _path("issuers", name, "crl"), request)

    def key_status(self, name: str) -> KeyStatus:
        return self._call(KeyStatus, "GET", _path("issuers", name, "key"))

    def freeze_key(self, name: str, request: FreezeRequest) -> KeyStatus:
        return self._call(KeyStatus, "POST", _path("issuers", name, "key", "freeze"), request)

    def recover_key(self, name: str, request: RecoveryRequest) -> RecoveryResult:
        return self._call(RecoveryResult, "POST", _path("issuers", name, "key", "recover"), request)

    def acknowledge_key(self, name: str) -> KeyStatus:
        return self._call(KeyStatus, "POST", _path("issuers", name, "key", "acknowledge"))

    def audit_key(self, name: str, request: AuditRequest) -> KeyAudit:
        return self._call(KeyAudit, "POST", _path("issuers", name, "key", "audit"), request)

    def sign(
        self, name: str, request: SignatureRequest, idempotency_key: str | None = None
    ) -> SignatureInfo:
        headers = _idempotency_header(idempotency_key)
        return self._call(
            SignatureInfo, "POST", _path("signing-keys", name, "signatures"), request, headers
        )

    def check_signing(
        self, name: str, request: SignatureRequest, idempotency_key: str | None = None
    ) -> None:
        headers = _idempotency_header(idempotency_key)
        self._send("POST", _path("signing-keys", name, "signatures", "check"), request, headers)

    def signature(self, signature_id: int) -> SignatureInfo:
        return self._call(SignatureInfo, "GET", _path("signatures", str(signature_id)))

    def signatures(self, query: SignatureQuery) -> SignaturePage:
        filters = query.model_dump(mode="json")
        return self._call(SignaturePage, "GET", _path("signatures"), **filters)

    def verify_signature(self, request: SignatureVerifyRequest) -> SignatureReport:
        path = _path("signatures", "verify")
        return self._call(RootModel[SignatureReport], "POST", path, request).root

    def signing_keys(self) -> Page[SigningKeyInfo]:
        return self._call(Page[SigningKeyInfo], "GET", _path("signing-keys"))

    def signing_key(self, name: str) -> SigningKeyInfo:
        return self._call(SigningKeyInfo, "GET", _path("signing-keys", name))

    def signing_public_key(self, name: str, form: str = "pem") -> bytes:
        return self._send("GET", _path("signing-keys", name, f"public-key.{form}")).content

    def create_signing_key(self, request: SigningKeyRequest) -> SigningKeyInfo:
        return self._call(SigningKeyInfo, "POST", _path("signing-keys"), request)

    def submit_signing_key(self, request: SigningKeyRequest) -> JobInfo:
        headers = {"Prefer": "respond-async"}
        return self._call(JobInfo, "POST", _path("signing-keys"), request, headers)

    def change_signing_key(self, name: str, request: SigningKeyChange) -> SigningKeyInfo:
        return self._call(SigningKeyInfo, "PATCH", _path("signing-keys", name), request)

    def renew_signing_key(self, name: str, request: Certification) -> SigningKeyInfo:
        return self._call(SigningKeyInfo, "POST", _path("signing-keys", name, "renew"), request)

    def signing_key_csr(self, name: str) -> SigningKeyCsr:
        return self._call(SigningKeyCsr, "POST", _path("signing-keys", name, "csr"))

    def import_signing_certificate(self, name: str, request: OutsideCertificate) -> SigningKeyInfo:
        return self._call(
            SigningKeyInfo, "PUT", _path("signing-keys", name, "certificate"), request
        )

    def rotate_signing_key(
        self, name: str, request: SigningKeyRotationRequest
    ) -> SigningKeyRotation:
        return self._call(
            SigningKeyRotation, "POST", _path("signing-keys", name, "rotate"), request
        )

    def revoke_signing_key(self, name: str, request: RevocationRequest) -> SigningKeyInfo:
        return self._call(SigningKeyInfo, "POST", _path("signing-keys", name, "revoke"), request)

    def manufacturers(self) -> Page[ManufacturerInfo]:
        return self._call(Page[ManufacturerInfo], "GET", _path("manufacturers"))

    def manufacturer(self, name: str) -> ManufacturerInfo:
        return self._call(ManufacturerInfo, "GET", _path("manufacturers", name))

    def put_manufacturer(self, request: ManufacturerRequest) -> ManufacturerInfo:
        return self._call(ManufacturerInfo, "PUT", _path("manufacturers", request.name), request)

    def add_manufacturer_crls(self, name: str, request: ManufacturerCrls) -> ManufacturerInfo:
        return self._call(ManufacturerInfo, "POST", _path("manufacturers", name, "crls"), request)

    def delete_manufacturer(self, name: str) -> None:
        self._send("DELETE", _path("manufacturers", name))

    def create_cmp_binding(self, request: CmpBindingRequest) -> NewCmpBinding:
        return self._call(NewCmpBinding, "POST", _path("cmp", "bindings"), request)

    def cmp_bindings(
        self, limit: int = MAX_PAGE, cursor: str | None = None
    ) -> Page[CmpBindingInfo]:
        return self._call(
            Page[CmpBindingInfo], "GET", _path("cmp", "bindings"), limit=limit, cursor=cursor
        )

    def revoke_cmp_binding(self, binding: str) -> CmpBindingInfo:
        return self._call(CmpBindingInfo, "POST", _path("cmp", "bindings", binding, "revoke"))

    def create_binding(self, request: BindingRequest) -> NewBinding:
        return self._call(NewBinding, "POST", _path("acme", "bindings"), request)

    def bindings(self, limit: int = MAX_PAGE, cursor: str | None = None) -> Page[BindingInfo]:
        return self._call(
            Page[BindingInfo], "GET", _path("acme", "bindings"), limit=limit, cursor=cursor
        )

    def revoke_binding(self, binding: str) -> BindingInfo:
        return self._call(BindingInfo, "POST", _path("acme", "bindings", binding, "revoke"))

    def accounts(
        self, limit: int = MAX_PAGE, cursor: str | None = None, q: str | None = None
    ) -> Page[AccountInfo]:
        return self._call(
            Page[AccountInfo], "GET", _path("acme", "accounts"), limit=limit, cursor=cursor, q=q
        )

    def revoke_account(self, account: str) -> AccountInfo:
        return self._call(AccountInfo, "POST", _path("acme", "accounts", account, "revoke"))

    def renew_early(self, request: EarlyRenewalRequest) -> EarlyRenewal:
        return self._call(EarlyRenewal, "POST", _path("acme", "renewals"), request)

    def migrations(self) -> Page[MigrationSummary]:
        return self._call(Page[MigrationSummary], "GET", _path("migrations"))

    def migration(
        self, profile: str, limit: int = 50, cursor: str | None = None, *, exact: bool = False
    ) -> MigrationInfo:
        path = _path("migrations", profile)
        return self._call(MigrationInfo, "GET", path, limit=limit, cursor=cursor, exact=exact)

    def preview_migration(self, request: MigrationRequest) -> MigrationInfo:
        return self._call(MigrationInfo, "POST", _path("migrations", "preview"), request)

    def start_migration(self, request: MigrationRequest) -> MigrationInfo:
        return self._call(MigrationInfo, "POST", _path("migrations"), request)

    def widen_migration(self, profile: str, request: WidenRequest) -> MigrationInfo:
        return self._call(MigrationInfo, "POST", _path("migrations", profile, "widen"), request)

    def pause_migration(self, profile: str) -> MigrationInfo:
        return self._call(MigrationInfo, "POST", _path("migrations", profile, "pause"))

    def resume_migration(self, profile: str, request: Pace) -> MigrationInfo:
        return self._call(MigrationInfo, "POST", _path("migrations", profile, "resume"), request)

    def roll_back_migration(self, profile: str, request: Pace) -> MigrationInfo:
        return self._call(MigrationInfo, "POST", _path("migrations", profile, "rollback"), request)

    def finish_migration(self, profile: str, request: FinishRequest) -> MigrationInfo:
        return self._call(MigrationInfo, "POST", _path("migrations", profile, "finish"), request)

    def profiles(self) -> Page[Profile]:
        return self._call(Page[Profile], "GET", _path("profiles"))

    def profile(self, name: str) -> Profile:
        return self._call(Profile, "GET", _path("profiles", name))

    def try_profile(self, trial: ProfileTrial) -> Preview:
        return self._call(Preview, "POST", _path("profiles", "trial"), trial)

    def put_profile(self, profile: Profile) -> Profile:
        return self._call(Profile, "PUT", _path("profiles", profile.name), profile)

    def delete_profile(self, name: str) -> None:
        self._send("DELETE", _path("profiles", name))

    def overview(self) -> Overview:
        return self._call(Overview, "GET", _path("overview"))

    def concerns(self) -> Page[Concern]:
        return self._call(Page[Concern], "GET", _path("concerns"))

    def dismiss_concern(self, concern_id: str, request: DismissRequest) -> Concern:
        return self._call(Concern, "PUT", _path("concerns", concern_id, "dismissal"), request)

    def reopen_concern(self, concern_id: str) -> None:
        self._send("DELETE", _path("concerns", concern_id, "dismissal"))

    def nodes(self) -> Page[NodeInfo]:
        return self._call(Page[NodeInfo], "GET", _path("nodes"))

    def key_stores(self) -> Page[KeyStoreInfo]:
        return self._call(Page[KeyStoreInfo], "GET", _path("key-stores"))

    def lock_key(self, name: str) -> KeyLock:
        return self._call(KeyLock, "POST", _path("issuers", name, "key", "lock"))

    def remove_node(self, node_id: str) -> None:
        self._send("DELETE", _path("nodes", node_id))

    def preview(self, request: CertificateRequest) -> Preview:
        return self._call(Preview, "POST", _path("certificates", "preview"), request)

    def ledger(self, name: str, limit: int = 50, cursor: int | None = None) -> Page[LedgerEntry]:
        path = _path("issuers", name, "key", "ledger")
        return self._call(Page[LedgerEntry], "GET", path, limit=limit, cursor=cursor)

    def users(self) -> Page[UserInfo]:
        return self._call(Page[UserInfo], "GET", _path("users"))

    def create_user(self, request: UserRequest) -> Invitation:
        return self._call(Invitation, "POST", _path("users"), request)

    def preview_user_change(self, name: str, request: UserChangeRequest) -> Effects:
        return self._call(Effects, "POST", _path("users", name, "preview"), request)

    def change_user(self, name: str, scope: Scope) -> UserInfo:
        return self._call(UserInfo, "PUT", _path("users", name), scope)

    def invite_user(self, name: str) -> Invitation:
        return self._call(Invitation, "POST", _path("users", name, "invitation"))

    def remove_user(self, name: str) -> None:
        self._send("DELETE", _path("users", name))

    def tokens(self) -> Page[TokenInfo]:
        return self._call(Page[TokenInfo], "GET", _path("tokens"))

    def create_token(self, request: TokenRequest) -> NewToken:
        return self._call(NewToken, "POST", _path("tokens"), request)

    def report_stolen_token(self, name: str) -> TokenActivity:
        return self._call(TokenActivity, "POST", _path("tokens", name, "stolen"))

    def token_activity(self, name: str) -> TokenActivity:
        return self._call(TokenActivity, "GET", _path("tokens", name, "activity"))

    def revoke_token(self, name: str) -> None:
        self._send("DELETE", _path("tokens", name))

    def approvals(self) -> Page[ApprovalInfo]:
        return self._call(Page[ApprovalInfo], "GET", _path("approvals"))

    def link_user(self, name: str, request: LinkRequest) -> UserInfo:
        return self._call(UserInfo, "POST", _path("users", name, "links"), request)

    def workloads(self) -> Page[WorkloadInfo]:
        return self._call(Page[WorkloadInfo], "GET", _path("workloads"))

    def workload(self, name: str) -> WorkloadInfo:
        return self._call(WorkloadInfo, "GET", _path("workloads", name))

    def put_workload(self, name: str, request: WorkloadRequest) -> WorkloadInfo:
        return self._call(WorkloadInfo, "PUT", _path("workloads", name), request)

    def delete_workload(self, name: str) -> None:
        self._send("DELETE", _path("workloads", name))

    def carry_out(self, approval_id: str) -> CarriedOut:
        return self._call(CarriedOut, "POST", _path("approvals", approval_id, "carry-out"))

    def decide(self, approval: str, *, approve: bool) -> ApprovalInfo:
        path = _path("approvals", approval, "approve" if approve else "reject")
        return self._call(ApprovalInfo, "POST", path)

    def audit_entries(self, query: AuditQuery) -> Page[AuditEntry]:
        return self._call(Page[AuditEntry], "GET", _path("audit"), **query.model_dump(mode="json"))

    def export_audit(
        self, form: Literal["jsonl", "csv"], wanted: AuditFilter | None = None
    ) -> Iterator[bytes]:
        return self._download(_path("audit", f"export.{form}"), dict(wanted or {}))

    def audit_checkpoint(self) -> Checkpoint:
        return self._call(Checkpoint, "POST", _path("audit", "checkpoint"))

    def verify_audit(self, request: TrailCheck) -> TrailVerdict:
        return self._call(TrailVerdict, "POST", _path("audit", "verify"), request)

    def archives(
        self, kind: str | None = None, limit: int = MAX_PAGE, cursor: str | None = None
    ) -> Page[ArchiveInfo]:
        path = _path("archives")
        return self._call(Page[ArchiveInfo], "GET", path, kind=kind, limit=limit, cursor=cursor)

    def check_alive(self) -> None:
        """Raises unless the server answers."""
        self._call(_Status, "GET", "/healthz")

    def check_ready(self) -> None:
        """Raises, with every cause, unless the server can work."""
        self._call(_Status, "GET", "/readyz")

    def metrics(self) -> str:
        """The server's metrics, in Prometheus's text format."""
        return self._send("GET", "/metrics").text

    def _download(self, path: str, query: Mapping[str, Any]) -> Iterator[bytes]:
        with self._stream("GET", path, query=query) as response:
            # An answer that ends only by closing the connection looks whole wherever it is cut.
            if not {"content-length", "transfer-encoding"} & set(response.headers):
                raise self._unexpected(response)
            try:
                yield from response.iter_bytes()
            except httpx.HTTPError as error:
                raise UnavailableError(
                    "unreachable", f"the export from {self._url} was cut short: {error}"
                ) from None

    def _call(
        self,
        answer: type[M],
        method: str,
        path: str,
        body: BaseModel | None = None,
        headers: Mapping[str, str] | None = None,
        /,
        **query: Any,
    ) -> M:
        response = self._send(method, path, body, headers, query)
        try:
            # A later release may add fields, also to the models that serve as requests too.
            return answer.model_validate_json(response.content, extra="ignore")
        except ValidationError:
            raise self._unexpected(response) from None

    def _send(
        self,
        method: str,
        path: str,
        body: BaseModel | bytes | None = None,
        headers: Mapping[str, str] | None = None,
        query: Mapping[str, Any] | None = None,
    ) -> httpx.Response:
        with self._stream(method, path, body, headers, query) as response:
            response.read()
        return response

    @contextmanager
    def _stream(
        self,
        method: str,
        path: str,
        body: BaseModel | bytes | None = None,
        headers: Mapping[str, str] | None = None,
        query: Mapping[str, Any] | None = None,
    ) -> Iterator[httpx.Response]:
        """A successful response whose body is still to be read."""
        if self._http.is_closed:
            raise BadInputError("usage", "the client is closed")
        request = self._request(method, path, body, headers, query or {})
        try:
            with closing(self._http.send(request, stream=True)) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx.LocalProtocolError:
            raise BadInputError("bad_setting", "the token is malformed") from None
        except httpx.HTTPError as error:
            raise http.unreachable(self._url, error) from None

    def _request(
        self,
        method: str,
        path: str,
        body: BaseModel | bytes | None,
        headers: Mapping[str, str] | None,
        query: Mapping[str, Any],
    ) -> httpx.Request:
        try:
            fields = (
                body.model_dump(mode="json", exclude_unset=True)
                if isinstance(body, BaseModel)
                else None
            )
            return self._http.build_request(
                method,
                path,
                content=body if isinstance(body, bytes) else None,
                json=fields,
                params={name: value for name, value in query.items() if value is not None},
                headers=headers,
            )
        except UnicodeError:
            raise BadInputError(
                "invalid_request", "the request holds text that is not Unicode"
            ) from None
        except httpx.InvalidURL as error:
            raise BadInputError("invalid_request", str(error)) from None

    def _refusal(self, response: httpx.Response) -> HashrootError:
        try:
            problem = Problem.model_validate_json(response.read())
        except ValidationError:
            return self._unexpected(response)
        if problem.code == "missing_token" and "Authorization" not in self._http.headers:
            problem.detail = f"{self._url} needs an API token; set HASHROOT_TOKEN"
        return problem.error()

    def _unexpected(self, response: httpx.Response) -> HashrootError:
        return UnavailableError(
            "unexpected_answer", f"{self._url} answered {response.status_code}, but not as Hashroot"
        )
