from starlette.responses import Response

from hashroot.authority.access import Permission
from hashroot.authority.background import job_info
from hashroot.authority.people import approvals
from hashroot.console import graph
from hashroot.console.routing import Pages
from hashroot.console.visit import WHOLE_FORM, FormError, Visit
from hashroot.crypto.algorithms import ALGORITHMS
from hashroot.errors import ConflictError
from hashroot.models.issuers import CrossCertificateRequest, IssuerRequest, RotationRequest
from hashroot.models.keys import FreezeRequest, RecoveryRequest, RecoveryResult
from hashroot.models.revocation import PublishRequest
from hashroot.pkix.reader import Kind, read_all, to_pem

pages = Pages()

_ISSUER = "/console/issuers/{name}"


@pages.get("/console/issuers", Permission.INSPECT)
def hierarchy(visit: Visit) -> Response:
    issuers = visit.ca.issuers().items
    drawing = graph.lay_out(issuers, visit.ca.edges())
    return visit.render("issuers", issuers=issuers, graph=drawing, box=(graph.WIDTH, graph.HEIGHT))


def _parents(visit: Visit) -> list[str]:
    return [each.name for each in visit.ca.issuers().items if each.status == "active"]


@pages.get("/console/new-issuer", Permission.ADMINISTER)
def new_issuer_form(visit: Visit) -> Response:
    algorithms = [each for each in ALGORITHMS if not each.verify_only]
    return visit.render("new_issuer", algorithms=algorithms, parents=_parents(visit))


@pages.post(
    "/console/new-issuer",
    Permission.ADMINISTER,
    new_issuer_form,
    exists="name",
    algorithm="algorithm",
    subject="subject",
    constraint="permitted_names",
    path="parent",
    key="parent",
)
def new_issuer(visit: Visit) -> Response:
    lists = {name: visit.items(name) for name in ("permitted_names", "excluded_names")}
    request = visit.build(IssuerRequest, paced=bool(visit.text("paced")), **lists)
    return visit.go(f"/jobs/{visit.ca.submit_issuer(request).id}")


@pages.get("/console/jobs/{job}", Permission.INSPECT)
def job(visit: Visit) -> Response:
    found = job_info.describe(visit.authority, visit.part("job"))
    if found.result and "name" in found.result:
        return visit.go(f"/issuers/{found.result['name']}", notice="done")
    return visit.render("job", job=found)


def _issuer(visit: Visit, plan: RecoveryResult | None = None) -> Response:
    name, cursor = visit.part("name"), visit.query.get("cursor", "")
    key = visit.ca.key_status(name) if visit.ca.issuer(name).state else None
    below = int(cursor) if cursor.isascii() and cursor.isdecimal() and len(cursor) < 19 else None
    return visit.render(
        "issuer",
        issuer=visit.ca.issuer(name),  # afresh, since looking at the key may have frozen it
        key=key,
        ledger=visit.ca.ledger(name, 10, below) if key else None,
        parents=[parent for parent in _parents(visit) if parent != name],
        plan=plan,
    )


@pages.get(_ISSUER, Permission.INSPECT)
def issuer(visit: Visit) -> Response:
    return _issuer(visit)


def _back(visit: Visit, notice: str) -> Response:
    return visit.go(f"/issuers/{visit.ca.issuer(visit.part('name')).name}", notice=notice)


@pages.post(_ISSUER + "/certify", Permission.ADMINISTER, issuer)
def cross_certify(visit: Visit) -> Response:
    visit.ca.cross_certify(visit.part("name"), visit.build(CrossCertificateRequest))
    return _back(visit, "certified")


@pages.post(_ISSUER + "/rotate", Permission.ADMINISTER, issuer, successor="successor")
def rotate(visit: Visit) -> Response:
    done = visit.ca.rotate_issuer(visit.part("name"), visit.build(RotationRequest))
    if done.warnings:
        visit.problems = {WHOLE_FORM: "rotated, but " + "; ".join(done.warnings)}
        return _issuer(visit)
    return visit.go(f"/issuers/{done.successor.name}", notice="done")


@pages.post(_ISSUER + "/crl", Permission.OPERATE, issuer)
def publish_crl(visit: Visit) -> Response:
    visit.ca.publish_crl(visit.part("name"), PublishRequest())
    return _back(visit, "published")


@pages.post(_ISSUER + "/freeze", Permission.OPERATE, issuer)
def freeze(visit: Visit) -> Response:
    visit.ca.freeze_key(visit.part("name"), visit.build(FreezeRequest))
    return _back(visit, "frozen")


@pages.post(_ISSUER + "/acknowledge", Permission.OPERATE, issuer)
def acknowledge(visit: Visit) -> Response:
    visit.ca.acknowledge_key(visit.part("name"))
    return _back(visit, "done")


@pages.post(
    _ISSUER + "/recover",
    Permission.ADMINISTER,
    issuer,
    index="index",
    crl="crl",
    unpaced="way",
    witness="way",
    clock="way",
)
def recover(visit: Visit) -> Response:
    """First the plan, and only with `confirmed` the recovery itself."""
    way, uploaded = visit.text("way"), visit.uploads.get("crl")
    if way == "index" and not visit.text("index"):
        raise FormError({"index": "give the index to go on from"})
    request = visit.build(
        RecoveryRequest,
        {"index": visit.text("index")} if way == "index" else {},
        trust_witness=way == "witness",
        crls=[to_pem(crl, Kind.CRL) for crl in read_all(uploaded, Kind.CRL)] if uploaded else [],
        dry_run=not visit.text("confirmed"),
    )
    try:
        result = visit.ca.recover_key(visit.part("name"), request)
    except ConflictError as error:
        if error.code != approvals.REQUIRED:
            raise
        # The plan stays on the page, to be confirmed again once it is approved.
        visit.problems, visit.status = {WHOLE_FORM: error.detail}, 409
        planning = request.model_copy(update={"dry_run": True})
        result = visit.ca.recover_key(visit.part("name"), planning)
    return _back(visit, "recovered") if result.recovered else _issuer(visit, result)
