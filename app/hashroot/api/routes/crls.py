from fastapi import Request, Response

from hashroot.api.downloads import documented, download
from hashroot.api.routing import TheAuthority, router
from hashroot.api.throttling import DOWNLOADS
from hashroot.authority.revoking import crls

routes = router("revocation", public=True, allowance=DOWNLOADS)

_MEDIA_TYPE = "application/pkix-crl"
# Short beside any CRL's life, so that a cache hides a revocation only briefly.
_MAX_AGE = 60


@routes.head("/crl/{issuer}.crl", include_in_schema=False)
@routes.get("/crl/{issuer}.crl", response_class=Response, responses=documented(_MEDIA_TYPE))
def fetch_crl(request: Request, issuer: str, authority: TheAuthority) -> Response:
    """The stored CRL, in DER. Fetching never spends a signature."""
    return download(request, crls.stored(authority, issuer), _MEDIA_TYPE, _MAX_AGE)
