from datetime import timedelta

from starlette.responses import Response

from hashroot import clock
from hashroot.authority import bundles, trust, verification
from hashroot.authority.access import Permission
from hashroot.authority.overview import EXPIRING
from hashroot.console.routing import Open, Pages
from hashroot.console.visit import Visit
from hashroot.errors import NotFoundError
from hashroot.models.verification import VerifyRequest
from hashroot.pkix.reader import Kind, as_pem

pages = Pages()


@pages.get("/console/", Open.TO_USERS)
@pages.get("/console", Open.TO_USERS)
def overview(visit: Visit) -> Response:
    if not visit.ca.actor.may(Permission.INSPECT):
        return visit.go("/certificates")
    soon = (clock.now() + EXPIRING + timedelta(days=1)).date()
    return visit.render(
        "overview", soon=soon, overview=visit.ca.overview(), issuers=visit.ca.issuers().items
    )


@pages.get("/trust/", Open.TO_ANYONE)
@pages.get("/trust", Open.TO_ANYONE)
def roots(visit: Visit) -> Response:
    try:
        anchors = trust.bundle(visit.authority.hierarchy(), [], quantum_safe=False)
    except NotFoundError:
        anchors = []
    url = visit.authority.settings.public_http_url
    return visit.render("trust", roots=list(map(bundles.describe, anchors)), url=url)


@pages.get("/console/verify", Open.TO_USERS)
def verify_form(visit: Visit) -> Response:
    return visit.render("verify", report=None)


@pages.post(
    "/console/verify",
    Open.TO_USERS,
    verify_form,
    certificate="chain",
    crl="crls",
    hostname="hostname",
    purpose="purpose",
)
def verify(visit: Visit) -> Response:
    if uploaded := visit.uploads.get("file"):
        visit.form["chain"] = as_pem(uploaded, Kind.CERTIFICATE)
    return visit.render(
        "verify", report=verification.verify(visit.authority, visit.build(VerifyRequest))
    )
