from starlette.responses import Response

from hashroot.crypto.algorithms import ALGORITHMS
from hashroot.models.issuers import (
    AutoRenewal,
    CrossCertificateRequest,
    IssuerRenewalRequest,
    IssuerRequest,
    RotationRequest,
)
from hashroot.models.keys import RecoveryResult
from hashroot.models.revocation import PublishRequest, ShardsRequest
from hashroot.operations import Operations
from hashroot.pkix.shards import COUNTS
from hashroot.protocols.console import graph
from hashroot.protocols.console.context import RequestContext
from hashroot.protocols.console.pages import custody
from hashroot.protocols.console.routing import Pages

pages = Pages()

_ISSUER = "/console/issuers/{name}"


@pages.get("/console/issuers", Operations.issuers)
def hierarchy(context: RequestContext) -> Response:
    issuers = context.ca.issuers().items
    drawing = graph.lay_out(issuers, context.ca.edges())
    return context.render(
        "issuers",
        issuers=issuers,
        graph=drawing,
        box=(graph.WIDTH, graph.HEIGHT),
        auto_renewal=context.ca.auto_renewal().enabled,
    )


@pages.post("/console/auto-renewal", Operations.set_auto_renewal, hierarchy)
def set_auto_renewal(context: RequestContext) -> Response:
    enabled = context.ca.set_auto_renewal(context.build(AutoRenewal)).enabled
    return context.done("/issuers", f"Automatic renewal is {'on' if enabled else 'off'}.")


def _parents(context: RequestContext) -> list[str]:
    return [each.name for each in context.ca.issuers().items if each.status == "active"]


@pages.get("/console/new-issuer", Operations.submit_issuer)
def new_issuer_form(context: RequestContext) -> Response:
    algorithms = [each for each in ALGORITHMS if not each.verify_only]
    return context.render(
        "new_issuer",
        algorithms=algorithms,
        parents=_parents(context),
        stores=custody.tokens(context),
    )


@pages.post(
    "/console/new-issuer",
    Operations.submit_issuer,
    new_issuer_form,
    exists="name",
    algorithm="algorithm",
    subject="subject",
    constraint="permitted_names",
    path="parent",
    key="parent",
)
def new_issuer(context: RequestContext) -> Response:
    lists = {
        name: context.items(name) for name in ("permitted_names", "excluded_names", "policies")
    }
    request = context.build(IssuerRequest, paced=bool(context.text("paced")), **lists)
    planned = context.ca.preview_issuer(request)
    lines = [
        f"Subject: {planned.subject}",
        f"Key: {request.algorithm}, under {request.parent or 'no parent, as a root'}",
        f"Permitted names: {'; '.join(planned.permitted_names) or 'any'}",
        f"Excluded names: {'; '.join(planned.excluded_names) or 'none'}",
        *(f"Above it, {limit}" for limit in planned.inherited),
        f"Path length: {'no limit' if planned.path_length is None else planned.path_length}",
        f"Expires on {planned.not_after.date()}",
    ]
    context.ask(f"Create the issuer {request.name}?", lines, "Create issuer", grave=False)
    return context.go(f"/jobs/{context.ca.submit_issuer(request).id}")


def _issuer(context: RequestContext, plan: RecoveryResult | None = None) -> Response:
    name = context.part("name")
    key = context.ca.key_status(name) if context.ca.issuer(name).state else None
    return context.render(
        "issuer",
        issuer=context.ca.issuer(name),  # afresh, since looking at the key may have frozen it
        key=key,
        ledger=context.ca.ledger(name, 10, custody.cursor_of(context)) if key else None,
        parents=[parent for parent in _parents(context) if parent != name],
        plan=plan,
        shard_counts=[("", "None: the whole CRL"), *map(str, COUNTS)],
    )


@pages.get(_ISSUER, Operations.issuer)
def issuer(context: RequestContext) -> Response:
    return _issuer(context)


@pages.post(_ISSUER + "/certify", Operations.cross_certify, issuer)
def cross_certify(context: RequestContext) -> Response:
    made = context.ca.cross_certify(context.part("name"), context.build(CrossCertificateRequest))
    message = f"The new CA certificate is signed, by {made.parent}."
    return context.done(f"/issuers/{made.issuer}", message, made.warnings)


@pages.post(_ISSUER + "/renew", Operations.renew_issuer, issuer)
def renew(context: RequestContext) -> Response:
    done = context.ca.renew_issuer(context.part("name"), IssuerRenewalRequest())
    parents = ", ".join(each.parent for each in done.renewed)
    message = f"It is renewed under {parents}." if parents else "Nothing was renewed."
    tone = "good" if parents and done.complete else "warn"
    return context.done(f"/issuers/{done.issuer.name}", message, done.warnings, tone=tone)


@pages.post(_ISSUER + "/rotate", Operations.rotate_issuer, issuer, successor="successor")
def rotate(context: RequestContext) -> Response:
    """To agree to a preview that has shortfalls is to rotate by force."""
    name, request = context.ca.issuer(context.part("name")).name, context.build(RotationRequest)
    plan = context.ca.preview_rotation(name, request)
    force = request.force or bool(plan.shortfalls)
    lines = [*plan.steps, *(f"It falls short: {each}" for each in plan.shortfalls)]
    context.ask(f"Rotate {name}?", lines, "Rotate by force" if force else "Rotate")
    done = context.ca.rotate_issuer(name, request.model_copy(update={"force": force}))
    message = f"It has taken over from {done.retired.name}."
    return context.done(f"/issuers/{done.successor.name}", message, done.warnings)


@pages.post(_ISSUER + "/crl", Operations.publish_crl, issuer)
def publish_crl(context: RequestContext) -> Response:
    context.ca.publish_crl(context.part("name"), PublishRequest())
    return context.done(f"/issuers/{context.part('name')}", "A new CRL is published.")


@pages.post(_ISSUER + "/shards", Operations.set_crl_shards, issuer, shards="count")
def set_crl_shards(context: RequestContext) -> Response:
    request = context.build(ShardsRequest, count=context.text("count") or None)
    done = context.ca.set_crl_shards(context.part("name"), request)
    named = f"one of {request.count} shards" if request.count else "the whole CRL"
    return context.done(f"/issuers/{done.name}", f"New leaves name {named}.")


custody.add_forms(pages, _ISSUER, _issuer)
