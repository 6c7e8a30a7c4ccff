from starlette.responses import Response, StreamingResponse

from hashroot.authority.access import Permission
from hashroot.authority.auditing.audit_log import MEDIA_TYPES, Format
from hashroot.console.routing import Pages
from hashroot.console.visit import FormError, Visit
from hashroot.models.audit import AuditQuery, Checkpoint, TrailCheck, TrailVerdict
from hashroot.text import decode_text

pages = Pages()


def _page(visit: Visit, verdict: TrailVerdict | None = None) -> Response:
    visit.form = visit.query
    return visit.render(
        "audit", entries=visit.ca.audit_entries(visit.build(AuditQuery)), verdict=verdict
    )


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


@pages.get("/console/audit", Permission.AUDIT)
def trail(visit: Visit) -> Response:
    return _page(visit)


@pages.post("/console/audit/verify", Permission.AUDIT, trail)
def verify(visit: Visit) -> Response:
    uploaded = visit.uploads.get("checkpoint")
    try:
        given = [Checkpoint.model_validate_json(decode_text(uploaded))] if uploaded else []
    except ValueError:
        raise FormError({"checkpoint": "this file is not a checkpoint"}) from None
    return _page(visit, visit.ca.verify_audit(TrailCheck(checkpoints=given)))


@pages.post("/console/audit/checkpoint", Permission.AUDIT, trail)
def checkpoint(visit: Visit) -> Response:
    content = visit.ca.audit_checkpoint().model_dump_json(indent=2)
    return Response(content, headers=_attachment("checkpoint.json"), media_type="application/json")


def _export(visit: Visit, form: Format) -> Response:
    chunks = visit.ca.export_audit(form)
    return StreamingResponse(
        chunks, headers=_attachment(f"audit.{form}"), media_type=MEDIA_TYPES[form]
    )


pages.get("/console/audit.csv", Permission.AUDIT)(lambda visit: _export(visit, "csv"))
pages.get("/console/audit.jsonl", Permission.AUDIT)(lambda visit: _export(visit, "jsonl"))
