"""The overview, the concerns, the nodes, the metrics and the audit trail."""

from collections.abc import Iterator

from hashroot.authority.audit import audit_log, audit_trail
from hashroot.authority.health import concerns, gauges, overview
from hashroot.authority.nodes import roster
from hashroot.authority.retention import archiving, checking
from hashroot.identity.roles import Permission
from hashroot.models.archives import ArchiveInfo
from hashroot.models.audit import (
    AuditEntry,
    AuditFilter,
    AuditQuery,
    Checkpoint,
    TrailCheck,
    TrailVerdict,
)
from hashroot.models.common import MAX_PAGE, Page
from hashroot.models.health import Concern, DismissRequest
from hashroot.models.nodes import NodeInfo
from hashroot.models.overview import Overview
from hashroot.operations.declaring import OperationGroup, requires
from hashroot.operations.throttling import SCRAPING


class OversightOperations(OperationGroup):
    """These report on the CA, and change none of its certificates."""

    @requires(Permission.INSPECT)
    def overview(self) -> Overview:
        return overview.overview(self.authority)

    @requires(Permission.INSPECT)
    def concerns(self) -> Page[Concern]:
        found = concerns.everything(concerns.look_afresh(self.authority))
        return Page(items=concerns.as_shown(found), next_cursor=None)

    @requires(Permission.OPERATE)
    def dismiss_concern(self, concern_id: str, request: DismissRequest) -> Concern:
        return concerns.dismiss(self.authority, self.principal, concern_id, request)

    @requires(Permission.OPERATE)
    def reopen_concern(self, concern_id: str) -> None:
        concerns.reopen(self.authority, self.principal, concern_id)

    @requires(Permission.INSPECT)
    def nodes(self) -> Page[NodeInfo]:
        found = roster.describe(self.authority, roster.current(self.authority))
        return Page(items=found, next_cursor=None)

    @requires(Permission.OPERATE)
    def remove_node(self, node_id: str) -> None:
        roster.remove(self.authority, self.principal, node_id)

    @requires(Permission.PUBLIC, SCRAPING)
    def readings(self) -> list[gauges.Reading]:
        return gauges.readings(self.authority)

    @requires(Permission.AUDIT)
    def audit_entries(self, query: AuditQuery) -> Page[AuditEntry]:
        return audit_log.search(self.authority, query)

    @requires(Permission.AUDIT)
    def export_audit(
        self, form: audit_log.Format, wanted: AuditFilter | None = None
    ) -> Iterator[bytes]:
        return audit_log.export(self.authority, form, wanted)

    @requires(Permission.AUDIT)
    def audit_checkpoint(self) -> Checkpoint:
        return audit_trail.checkpoint(self.authority)

    @requires(Permission.AUDIT)
    def verify_audit(self, request: TrailCheck) -> TrailVerdict:
        return checking.verify_trail(self.authority, request.checkpoints)

    @requires(Permission.AUDIT)
    def archives(
        self, kind: str | None = None, limit: int = MAX_PAGE, cursor: str | None = None
    ) -> Page[ArchiveInfo]:
        return archiving.list_archives(self.authority, kind, limit, cursor)
