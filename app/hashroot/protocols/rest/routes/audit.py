from typing import Annotated, Literal

from fastapi import Query
from fastapi.responses import StreamingResponse

from hashroot.authority.audit.audit_log import MEDIA_TYPES, Format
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
from hashroot.models.overview import Overview
from hashroot.operations import Operations
from hashroot.protocols.rest.routing import Caller, fronts, router

routes = router("audit", "/api/v1")


@routes.get("/overview")
@fronts(Operations.overview)
def overview(caller: Caller) -> Overview:
    return caller.overview()


@routes.get("/audit")
@fronts(Operations.audit_entries)
def search_audit(query: Annotated[AuditQuery, Query()], caller: Caller) -> Page[AuditEntry]:
    """Newest first."""
    return caller.audit_entries(query)


@routes.get(
    "/audit/export.{form}",
    response_class=StreamingResponse,
    responses={200: {"content": {each: {} for each in MEDIA_TYPES.values()}}},
)
@fronts(Operations.export_audit)
def export_audit(
    form: Format, wanted: Annotated[AuditFilter, Query()], caller: Caller
) -> StreamingResponse:
    return StreamingResponse(caller.export_audit(form, wanted), media_type=MEDIA_TYPES[form])


@routes.post("/audit/checkpoint")
@fronts(Operations.audit_checkpoint)
def audit_checkpoint(caller: Caller) -> Checkpoint:
    """A signed statement of the trail so far, to keep outside the CA."""
    return caller.audit_checkpoint()


@routes.post("/audit/verify")
@fronts(Operations.verify_audit)
def verify_audit(caller: Caller, body: TrailCheck | None = None) -> TrailVerdict:
    return caller.verify_audit(body or TrailCheck())


@routes.get("/archives")
@fronts(Operations.archives)
def list_archives(
    caller: Caller,
    kind: Literal["leaves", "audit"] | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    cursor: Annotated[str | None, Query(pattern=r"^[\w.-]{1,80}$")] = None,
) -> Page[ArchiveInfo]:
    """The files to which expired leaves and old audit entries have been moved, newest first."""
    return caller.archives(kind, limit, cursor)
