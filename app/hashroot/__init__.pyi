from hashroot.client.public import Client
from hashroot.client.public.results import KeyAudit, Problem, SignatureList, TrailVerdict
from hashroot.client.signing import SignedImage
from hashroot.errors import (
    BadInputError,
    ConflictError,
    ForbiddenError,
    HashrootError,
    NotFoundError,
    RefusedError,
    ThrottledError,
    UnauthenticatedError,
    UnavailableError,
)
from hashroot.models.access import (
    ApprovalInfo,
    CarriedOut,
    Invitation,
    NewToken,
    TokenActivity,
    TokenInfo,
    UserInfo,
)
from hashroot.models.acme import AccountInfo, BindingInfo, EarlyRenewal, NewBinding
from hashroot.models.archives import ArchiveInfo
from hashroot.models.audit import AuditEntry, Checkpoint
from hashroot.models.certificates import CertificateInfo, CertificateRequest, CertificateSummary
from hashroot.models.enrollment import CmpBindingInfo, ManufacturerInfo, NewCmpBinding
from hashroot.models.fleet import MigrationInfo, MigrationSummary, StuckHolder
from hashroot.models.health import Concern
from hashroot.models.inventory import CertificateHistory, Inventory, RevocationPlan
from hashroot.models.issuers import (
    CaCertificateInfo,
    IssuerInfo,
    IssuerPreview,
    IssuerRenewal,
    Rotation,
    RotationPlan,
)
from hashroot.models.jobs import JobInfo
from hashroot.models.keys import KeyLock, KeyStatus, KeyStoreInfo, RecoveryResult
from hashroot.models.nodes import NodeInfo
from hashroot.models.overview import LedgerEntry, Overview, Preview
from hashroot.models.planning import Plan, Ranking
from hashroot.models.profiles import Profile
from hashroot.models.revocation import CrlInfo, CrlShards, RevokedSerial
from hashroot.models.signing import (
    SignatureInfo,
    SignatureSummary,
    SigningKeyInfo,
    SigningKeyRotation,
)
from hashroot.models.verification import VerifyRequest
from hashroot.models.workloads import WorkloadInfo
from hashroot.pkix.cms.report import SignatureReport
from hashroot.pkix.signature_verifier import verify_signature
from hashroot.pkix.validation import Report
from hashroot.pkix.verifier import verify

__all__ = [
    "AccountInfo",
    "ApprovalInfo",
    "ArchiveInfo",
    "AuditEntry",
    "BadInputError",
    "BindingInfo",
    "CaCertificateInfo",
    "CarriedOut",
    "CertificateHistory",
    "CertificateInfo",
    "CertificateRequest",
    "CertificateSummary",
    "Checkpoint",
    "Client",
    "CmpBindingInfo",
    "Concern",
    "ConflictError",
    "CrlInfo",
    "CrlShards",
    "EarlyRenewal",
    "ForbiddenError",
    "HashrootError",
    "Inventory",
    "Invitation",
    "IssuerInfo",
    "IssuerPreview",
    "IssuerRenewal",
    "JobInfo",
    "KeyAudit",
    "KeyLock",
    "KeyStatus",
    "KeyStoreInfo",
    "LedgerEntry",
    "ManufacturerInfo",
    "MigrationInfo",
    "MigrationSummary",
    "NewBinding",
    "NewCmpBinding",
    "NewToken",
    "NodeInfo",
    "NotFoundError",
    "Overview",
    "Plan",
    "Preview",
    "Problem",
    "Profile",
    "Ranking",
    "RecoveryResult",
    "RefusedError",
    "Report",
    "RevocationPlan",
    "RevokedSerial",
    "Rotation",
    "RotationPlan",
    "SignatureInfo",
    "SignatureList",
    "SignatureReport",
    "SignatureSummary",
    "SignedImage",
    "SigningKeyInfo",
    "SigningKeyRotation",
    "StuckHolder",
    "ThrottledError",
    "TokenActivity",
    "TokenInfo",
    "TrailVerdict",
    "UnauthenticatedError",
    "UnavailableError",
    "UserInfo",
    "VerifyRequest",
    "WorkloadInfo",
    "verify",
    "verify_signature",
]
