from starlette.responses import Response

from hashroot.authority.audit.audit_log import MEDIA_TYPES, Format
from hashroot.models.audit import AuditFilter, AuditQuery, Checkpoint, TrailCheck
from hashroot.operations import Operations
from hashroot.protocols.console.context import RequestContext, attachment
from hashroot.protocols.console.forms import FormError
from hashroot.protocols.console.routing import Pages
from hashroot.text import decode_text

pages = Pages()


@pages.get("/console/audit", Operations.audit_entries)
def trail(context: RequestContext) -> Response:
    entries = None
    with context.searching(many="target"):
        entries = context.ca.audit_entries(context.build(AuditQuery, context.query))
    return context.render("audit", entries=entries, archived=context.ca.archives("audit", 1).items)


@pages.get("/console/archives", Operations.archives)
def archives(context: RequestContext) -> Response:
    cursor = context.query.get("cursor") or None
    return context.render("archives", archives=context.ca.archives(None, 50, cursor))


@pages.post("/console/audit/verify", Operations.verify_audit, trail, checkpoint="checkpoint")
def verify(context: RequestContext) -> Response:
    uploaded = context.uploads.get("checkpoint")
    try:
        given = [Checkpoint.model_validate_json(decode_text(uploaded))] if uploaded else []
    except ValueError:
        raise FormError({"checkpoint": "this file is not a checkpoint"}) from None
    verdict = context.ca.verify_audit(TrailCheck(checkpoints=given))
    message = (
        f"The trail {'is intact' if verdict.intact else 'has been tampered with'}. It has "
        f"{verdict.entries:,} entries, of which a signature covers {verdict.checkpointed:,}."
    )
    if verdict.archived:
        message += f" The first {verdict.archived:,} are archived; see `hashroot archive verify`."
    tone = "good" if verdict.intact else "bad"
    return context.done("/audit", message, verdict.problems, tone=tone)


@pages.post("/console/audit/checkpoint", Operations.audit_checkpoint, trail)
def checkpoint(context: RequestContext) -> Response:
    content = context.ca.audit_checkpoint().model_dump_json(indent=2)
    return attachment(content.encode(), "checkpoint.json", "application/json")


def _export(context: RequestContext, form: Format) -> Response:
    chunks = context.ca.export_audit(form, context.build(AuditFilter))
    return attachment(chunks, f"audit.{form}", MEDIA_TYPES[form])


pages.get("/console/audit.csv", Operations.export_audit)(lambda context: _export(context, "csv"))
pages.get("/console/audit.jsonl", Operations.export_audit)(
    lambda context: _export(context, "jsonl")
)
