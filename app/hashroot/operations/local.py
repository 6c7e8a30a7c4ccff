"""What only a command on the CA's own machine can do."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path

from hashroot.authority.access import users
from hashroot.authority.custody import backup, key_management, resealing
from hashroot.authority.health import digest
from hashroot.authority.issuers import importing, offline, orphans, outside_cas
from hashroot.authority.jobs import job_queue
from hashroot.authority.keys import locking
from hashroot.authority.nodes import joining
from hashroot.authority.retention import archiving, checking, leaves
from hashroot.authority.revocation import crl_merge
from hashroot.authority.signing_keys import lifecycle
from hashroot.identity.roles import Permission
from hashroot.models.access import UserInfo
from hashroot.models.archives import ArchivedLeaves, ArchiveInfo, ArchiveVerdict, Restored
from hashroot.models.audit import TrailCheck
from hashroot.models.issuers import (
    CaConstraints,
    IssuerDefinition,
    IssuerInfo,
)
from hashroot.models.keys import KeyLock
from hashroot.models.signing import SigningKeyInfo
from hashroot.operations import Operations
from hashroot.operations.declaring import requires
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.crl import Crl
from hashroot.signer.rotation import Choose


class LocalOperations(Operations):
    """All the operations, and those that no role grants. No web process imports this module."""

    @requires(Permission.LOCAL)
    def back_up(self, path: Path) -> backup.Contents:
        return backup.back_up(self.authority, self.principal, path)

    @requires(Permission.LOCAL)
    def merge_crls(self, given: Sequence[Crl]) -> tuple[int, list[str]]:
        """The number of new revocations, and warnings."""
        merged = crl_merge.merge(self.authority, self.principal, given)
        return merged, crl_merge.shortfalls(self.authority, given)

    @requires(Permission.LOCAL)
    def create_pending_issuer(self, definition: IssuerDefinition) -> None:
        offline.create_pending(self.authority, self.principal, definition)

    @requires(Permission.LOCAL)
    def request_ca_certificate(self, name: str) -> bytes:
        return offline.request_certificate(self.authority, self.principal, name)

    @requires(Permission.LOCAL)
    def sign_ca_request(
        self,
        parent: str,
        csr: bytes,
        constraints: CaConstraints,
        identified_by: Certificate | bytes | None = None,
    ) -> outside_cas.SignedRequest:
        return outside_cas.sign_request(
            self.authority, self.principal, parent, csr, constraints, identified_by
        )

    @requires(Permission.LOCAL)
    def import_issuer(
        self, chain: Sequence[Certificate], name: str | None, key: importing.KeyToImport | None
    ) -> IssuerInfo:
        return self._with_concerns(
            importing.import_issuer(self.authority, self.principal, chain, name, key)
        )

    @requires(Permission.LOCAL)
    def destroy_key(self, name: str) -> IssuerInfo:
        return self._with_concerns(key_management.destroy(self.authority, self.principal, name))

    @requires(Permission.LOCAL)
    def destroy_signing_key(self, name: str) -> SigningKeyInfo:
        return lifecycle.destroy(self.authority, self.principal, name)

    @requires(Permission.LOCAL)
    def destroy_orphan_key(self, key_id: str) -> None:
        orphans.destroy(self.authority, self.principal, key_id)

    @requires(Permission.LOCAL)
    def set_extra_witness(self, location: str, *, wanted: bool) -> key_management.WitnessChange:
        return key_management.set_extra_witness(
            self.authority, self.principal, location, wanted=wanted
        )

    @requires(Permission.LOCAL)
    def share_keys(self, *, wanted: bool) -> None:
        joining.share_keys(self.authority, self.principal, wanted=wanted)

    @requires(Permission.LOCAL)
    def change_seal(self, old: bytes, choose: Choose) -> list[str]:
        return resealing.change_seal(self.authority, self.principal, old, choose)

    @requires(Permission.LOCAL)
    def open_key(self, name: str, time: timedelta) -> KeyLock:
        return locking.open_for(self.authority, self.principal, name, time)

    @requires(Permission.LOCAL)
    def unlock_key(self, name: str) -> KeyLock:
        return locking.unlock(self.authority, self.principal, name)

    @requires(Permission.LOCAL)
    def unlink_user(self, name: str) -> UserInfo:
        return users.unlink(self.authority, self.principal, name)

    @requires(Permission.LOCAL)
    def run_job(self, job_id: str) -> None:
        """In this process, unless a worker has it. No server may be running to do it."""
        job_queue.run_job(self.authority, job_id)

    @requires(Permission.LOCAL)
    def mail_digest(self) -> None:
        digest.mail_now(self.authority)

    @requires(Permission.LOCAL)
    def archive(self) -> Iterator[ArchiveInfo]:
        return archiving.run(self.authority, self.principal)

    @requires(Permission.LOCAL)
    def count_archivable(self) -> dict[str, int]:
        return archiving.count_due(self.authority)

    @requires(Permission.LOCAL)
    def verify_archives(self, request: TrailCheck, directories: Sequence[Path]) -> ArchiveVerdict:
        return checking.verify(self.authority, request.checkpoints, directories)

    @requires(Permission.LOCAL)
    def find_archived(self, text: str, directories: Sequence[Path]) -> ArchivedLeaves:
        return leaves.find(self.authority, text, directories)

    @requires(Permission.LOCAL)
    def restore_archive(self, name: str, directories: Sequence[Path]) -> Restored:
        return leaves.put_back(self.authority, self.principal, name, directories)
