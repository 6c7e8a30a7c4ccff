"""The whole REST API, typed, as the CLI uses it. `hashroot.Client` is its public part."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, RootModel, ValidationError

from hashroot.client import http
from hashroot.errors import BadInputError, HashrootError, UnavailableError
from hashroot.models.access import (
    ApprovalInfo,
    Invitation,
    NewToken,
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
    BatchResults,
    CertificateInfo,
    CertificateQuery,
    CertificateRequest,
    CertificateSummary,
)
from hashroot.models.common import ERROR_STATUSES, MAX_PAGE, Page, Problem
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
from hashroot.models.keys import (
    AuditRequest,
    FreezeRequest,
    KeyAudit,
    KeyStatus,
    RecoveryRequest,
    RecoveryResult,
)
from hashroot.models.overview import LedgerEntry, Overview, Preview
from hashroot.models.planning import Plan, PlanRequest, Ranking, RankRequest
from hashroot.models.profiles import Profile
from hashroot.models.revocation import (
    CrlInfo,
    PublishRequest,
    RevocationRequest,
    RevokedSerial,
    SerialRevocationRequest,
)
from hashroot.models.verification import VerifyBatchResults, VerifyRequest
from hashroot.pkix.validation import Report

M = TypeVar("M", bound=BaseModel)

# Making a tall XMSS key takes minutes.
_TIMEOUT = 3600
_ERRORS = {status: kind for kind, status in ERROR_STATUSES.items()}


def _path(*segments: str) -> str:
    return "/api/v1/" + "/".join(quote(segment, safe="") for segment in segments)


class _Batch(BaseModel):
    requests: list[CertificateRequest | VerifyRequest]


class Client:
    def __init__(
        self, url: str, token: str | None, ca_file: Path | None = None, timeout: float = _TIMEOUT
    ) -> None:
        self._url = url
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        patience = httpx.Timeout(timeout, connect=min(timeout, 10))
        self._http = http.connect(url, ca_file, patience, headers)

    def close(self) -> None:
        self._http.close()

    def create_issuer(self, request: IssuerRequest) -> IssuerInfo:
        return self._call(IssuerInfo, "POST", _path("issuers"), request)

    def cross_certify(self, name: str, request: CrossCertificateRequest) -> CaCertificateInfo:
        return self._call(
            CaCertificateInfo, "POST", _path("issuers", name, "certificates"), request
        )

    def rotate_issuer(self, name: str, request: RotationRequest) -> Rotation:
        return self._call(Rotation, "POST", _path("issuers", name, "rotate"), request)

    def issuer(self, name: str) -> IssuerInfo:
        return self._call(IssuerInfo, "GET", _path("issuers", name))

    def issuers(self, limit: int = MAX_PAGE, cursor: str | None = None) -> Page[IssuerInfo]:
        return self._call(Page[IssuerInfo], "GET", _path("issuers"), limit=limit, cursor=cursor)

    def trust_bundle(self, form: str, roots: list[str], *, quantum_safe: bool) -> bytes:
        query = {"root": roots, "quantum_safe": quantum_safe}
        return self._send("GET", f"/trust/bundle.{form}", None, query).content

    def issuer_pem(self, name: str, root: str | None = None) -> str:
        return self._send("GET", f"/trust/{quote(name, safe='')}.pem", None, {"root": root}).text

    def issue(self, request: CertificateRequest, key: str | None = None) -> CertificateInfo:
        return self._call(CertificateInfo, "POST", _path("certificates"), request, key)

    def issue_batch(self, requests: Iterable[CertificateRequest], key: str | None) -> BatchResults:
        batch = _Batch(requests=list(requests))
        return self._call(BatchResults, "POST", _path("certificates", "batch"), batch, key)

    def verify(self, request: VerifyRequest) -> Report:
        return self._call(RootModel[Report], "POST", _path("verify"), request).root

    def verify_batch(self, requests: Iterable[VerifyRequest]) -> VerifyBatchResults:
        batch = _Batch(requests=list(requests))
        return self._call(VerifyBatchResults, "POST", _path("verify", "batch"), batch)

    def plan(self, request: PlanRequest) -> Plan:
        return self._call(Plan, "POST", _path("plan"), request)

    def rank(self, request: RankRequest) -> Ranking:
        return self._call(Ranking, "POST", _path("plan", "ranking"), request)

    def certificate(self, serial: str, root: str | None = None) -> CertificateInfo:
        return self._call(CertificateInfo, "GET", _path("certificates", serial), root=root)

    def certificates(self, query: CertificateQuery) -> Page[CertificateSummary]:
        filters = query.model_dump(mode="json")
        return self._call(Page[CertificateSummary], "GET", _path("certificates"), **filters)

    def revoke(self, serial: str, request: RevocationRequest) -> CertificateInfo:
        return self._call(CertificateInfo, "POST", _path("certificates", serial, "revoke"), request)

    def revoke_serial(self, name: str, request: SerialRevocationRequest) -> RevokedSerial:
        return self._call(RevokedSerial, "POST", _path("issuers", name, "revocations"), request)

    def crl(self, name: str) -> bytes:
        return self._send("GET", f"/crl/{quote(name, safe='')}.crl", None, {}).content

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

    def create_binding(self, request: BindingRequest) -> NewBinding:
        return self._call(NewBinding, "POST", _path("acme", "bindings"), request)

    def bindings(self, limit: int = MAX_PAGE, cursor: str | None = None) -> Page[BindingInfo]:
        return self._call(
            Page[BindingInfo], "GET", _path("acme", "bindings"), limit=limit, cursor=cursor
        )

    def revoke_binding(self, binding: str) -> BindingInfo:
        return self._call(BindingInfo, "POST", _path("acme", "bindings", binding, "revoke"))

    def accounts(self, limit: int = MAX_PAGE, cursor: str | None = None) -> Page[AccountInfo]:
        return self._call(
            Page[AccountInfo], "GET", _path("acme", "accounts"), limit=limit, cursor=cursor
        )

    def revoke_account(self, account: str) -> AccountInfo:
        return self._call(AccountInfo, "POST", _path("acme", "accounts", account, "revoke"))

    def renew_early(self, request: EarlyRenewalRequest) -> EarlyRenewal:
        return self._call(EarlyRenewal, "POST", _path("acme", "renewals"), request)

    def migrations(self) -> Page[MigrationSummary]:
        return self._call(Page[MigrationSummary], "GET", _path("migrations"))

    def migration(
        self,
        profile: str,
        limit: int | None = None,
        cursor: str | None = None,
        *,
        exact: bool = False,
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

    def put_profile(self, profile: Profile) -> Profile:
        return self._call(Profile, "PUT", _path("profiles", profile.name), profile)

    def delete_profile(self, name: str) -> None:
        self._send("DELETE", _path("profiles", name), None, {})

    def overview(self) -> Overview:
        return self._call(Overview, "GET", _path("overview"))

    def preview(self, request: CertificateRequest) -> Preview:
        return self._call(Preview, "POST", _path("certificates", "preview"), request)

    def ledger(self, name: str, limit: int = 50, cursor: int | None = None) -> Page[LedgerEntry]:
        path = _path("issuers", name, "key", "ledger")
        return self._call(Page[LedgerEntry], "GET", path, limit=limit, cursor=cursor)

    def users(self) -> Page[UserInfo]:
        return self._call(Page[UserInfo], "GET", _path("users"))

    def create_user(self, request: UserRequest) -> Invitation:
        return self._call(Invitation, "POST", _path("users"), request)

    def change_user(self, name: str, scope: Scope) -> UserInfo:
        return self._call(UserInfo, "PUT", _path("users", name), scope)

    def invite_user(self, name: str) -> Invitation:
        return self._call(Invitation, "POST", _path("users", name, "invitation"))

    def remove_user(self, name: str) -> None:
        self._send("DELETE", _path("users", name), None, {})

    def tokens(self) -> Page[TokenInfo]:
        return self._call(Page[TokenInfo], "GET", _path("tokens"))

    def create_token(self, request: TokenRequest) -> NewToken:
        return self._call(NewToken, "POST", _path("tokens"), request)

    def revoke_token(self, name: str) -> None:
        self._send("DELETE", _path("tokens", name), None, {})

    def approvals(self) -> Page[ApprovalInfo]:
        return self._call(Page[ApprovalInfo], "GET", _path("approvals"))

    def decide(self, approval: str, *, approve: bool) -> ApprovalInfo:
        path = _path("approvals", approval, "approve" if approve else "reject")
        return self._call(ApprovalInfo, "POST", path)

    def audit_entries(self, query: AuditQuery) -> Page[AuditEntry]:
        return self._call(Page[AuditEntry], "GET", _path("audit"), **query.model_dump(mode="json"))

    def export_audit(self, form: str) -> Iterator[bytes]:
        yield self._send("GET", _path("audit", f"export.{form}"), None, {}).content

    def audit_checkpoint(self) -> Checkpoint:
        return self._call(Checkpoint, "POST", _path("audit", "checkpoint"))

    def verify_audit(self, request: TrailCheck) -> TrailVerdict:
        return self._call(TrailVerdict, "POST", _path("audit", "verify"), request)

    def _call(
        self,
        answer: type[M],
        method: str,
        path: str,
        body: BaseModel | None = None,
        idempotency_key: str | None = None,
        /,
        **query: Any,
    ) -> M:
        response = self._send(method, path, body, query, idempotency_key)
        try:
            return answer.model_validate_json(response.content)
        except ValidationError:
            raise self._stranger(response) from None

    def _send(
        self,
        method: str,
        path: str,
        body: BaseModel | None,
        query: dict[str, Any],
        idempotency_key: str | None = None,
    ) -> httpx.Response:
        if idempotency_key is not None and not re.fullmatch(
            r"(?! )[ -~]{1,255}(?<! )", idempotency_key
        ):
            raise BadInputError(
                "invalid_request", "an idempotency key is 1 to 255 ASCII characters, unpadded"
            )
        try:
            response = self._http.request(
                method,
                path,
                json=body.model_dump(mode="json", exclude_unset=True) if body else None,
                params={name: value for name, value in query.items() if value is not None},
                headers={"Idempotency-Key": idempotency_key} if idempotency_key else None,
            )
        except httpx.LocalProtocolError:
            raise BadInputError("bad_setting", "the token is malformed") from None
        except httpx.HTTPError as error:
            raise http.unreachable(self._url, error) from None
        if response.is_success:
            return response
        try:
            problem = Problem.model_validate_json(response.content)
        except ValidationError:
            raise self._stranger(response) from None
        kind = _ERRORS.get(problem.status, UnavailableError)
        if problem.code == "missing_token" and "Authorization" not in self._http.headers:
            problem.detail = f"{self._url} needs an API token; set HASHROOT_TOKEN"
        raise kind(problem.code, problem.detail, retry_at=problem.retry_at)

    def _stranger(self, response: httpx.Response) -> HashrootError:
        return UnavailableError(
            "unexpected_answer", f"{self._url} answered {response.status_code}, but not as Hashroot"
        )
