import secrets

from starlette.responses import Response

from hashroot.authority.access import Permission
from hashroot.console import decoding
from hashroot.console.routing import Pages
from hashroot.console.visit import FormError, Visit
from hashroot.errors import NotFoundError
from hashroot.models.certificates import CertificateQuery, CertificateRequest, CertificateSummary
from hashroot.models.common import Page
from hashroot.models.overview import Preview
from hashroot.models.revocation import FINAL_REASONS, RevocationRequest
from hashroot.pkix.certificate import read_certificates
from hashroot.pkix.reader import Kind, read_one, to_pem

pages = Pages()

_CERTIFICATE = "/console/certificates/{serial}"


def _choices(visit: Visit) -> dict[str, list[str]]:
    hierarchy = visit.authority.hierarchy()
    scope = visit.ca.actor.scope
    granted = (scope.profiles or ["server"]) if scope and scope.names else list(hierarchy.profiles)
    return {
        "profiles": granted,
        "issuers": [name for name, each in hierarchy.issuers.items() if not each.is_root],
        "roots": [name for name, each in hierarchy.issuers.items() if each.is_root],
    }


def _readings(typed: str) -> list[str]:
    """People type part of a name; the API takes a whole one unless it has a star.

    Text with a dot is most likely a name or a domain, and an index finds those.
    """
    if not typed or not typed.isascii() or "*" in typed:
        return [typed]
    return [f"*{typed}", f"*{typed}*"] if "." in typed else [f"*{typed}*"]


@pages.get("/console/certificates", Permission.BROWSE)
def search(visit: Visit) -> Response:
    filters = visit.form = visit.query
    found: Page[CertificateSummary] | None = None
    try:
        for name in _readings(filters.get("name", "").strip()):
            found = visit.ca.certificates(visit.build(CertificateQuery, filters | {"name": name}))
            if found.items:
                break
    except FormError as error:
        visit.problems, visit.status, found = error.problems, 400, None
    return visit.render("certificates", found=found, **_choices(visit))


@pages.get(_CERTIFICATE, Permission.BROWSE)
def certificate(visit: Visit) -> Response:
    found = visit.ca.certificate(visit.part("serial"), visit.query.get("root"))
    (parsed,) = read_certificates(found.certificate)
    extensions = decoding.extensions(parsed)
    return visit.render(
        "certificate", found=found, parsed=parsed, extensions=extensions, reasons=FINAL_REASONS
    )


@pages.get(_CERTIFICATE + "/{file}.pem", Permission.BROWSE)
def download(visit: Visit) -> Response:
    found, file = (
        visit.ca.certificate(visit.part("serial"), visit.query.get("root")),
        visit.part("file"),
    )
    parts = {"cert": [found.certificate], "fullchain": [found.certificate, *found.chain]}
    if file not in parts:
        raise NotFoundError("unknown_format", "a certificate comes as cert.pem or fullchain.pem")
    headers = {"Content-Disposition": f'attachment; filename="{file}.pem"'}
    return Response("".join(parts[file]), headers=headers, media_type="application/x-pem-file")


@pages.post(_CERTIFICATE + "/revoke", Permission.ISSUE, certificate)
def revoke(visit: Visit) -> Response:
    if not visit.text("sure"):
        raise FormError({"sure": "tick this to confirm"})
    revoked = visit.ca.revoke(visit.part("serial"), visit.build(RevocationRequest))
    return visit.go(f"/certificates/{revoked.serial}", notice="revoked")


def _issue_page(visit: Visit, preview: Preview | None) -> Response:
    return visit.render("issue", preview=preview, once=secrets.token_hex(16), **_choices(visit))


@pages.get("/console/issue", Permission.ISSUE)
def issue_form(visit: Visit) -> Response:
    return _issue_page(visit, None)


@pages.post(
    "/console/issue",
    Permission.ISSUE,
    issue_form,
    **dict.fromkeys(("csr", "signature", "name", "names", "key", "algorithm"), "csr"),
    profile="profile",
    issuer="issuer",
    chain="root",
    validity="validity",
)
def issue(visit: Visit) -> Response:
    """First a preview. Its form carries a key, so that sending it twice issues once."""
    given = visit.uploads.get("file") or visit.text("csr")
    visit.form["csr"] = ""  # what is not a CSR may be a private key, which must not be sent back
    visit.form["csr"] = to_pem(read_one(given, Kind.CSR), Kind.CSR)
    request = visit.build(CertificateRequest)
    if not visit.text("once").isalnum():
        return _issue_page(visit, visit.ca.preview(request))
    issued = visit.ca.issue(request, idempotency_key=visit.text("once")[:64])
    return visit.go(f"/certificates/{issued.serial}", notice="issued")
