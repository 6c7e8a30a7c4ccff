import base64
from email.utils import formatdate

from fastapi import Request, Response

from hashroot.authority.revocation import ocsp
from hashroot.operations import Operations
from hashroot.protocols.bodies import read_body
from hashroot.protocols.rest.downloads import documented
from hashroot.protocols.rest.routing import Caller, fronts, router

routes = router("revocation")

_MEDIA_TYPE = "application/ocsp-response"
_LARGEST_REQUEST = 64 * 1024
# RFC 9919, 7.2. A minute, since for so long a proxy may hide a revocation.
_CACHE_CONTROL = "max-age=60, public, no-transform, must-revalidate"


def _uncached(response: ocsp.Response) -> Response:
    # The same section forbids no-store and no-cache on a signed answer.
    control = "private, max-age=0, must-revalidate" if response.signed else "no-store"
    return Response(response.der, media_type=_MEDIA_TYPE, headers={"Cache-Control": control})


@routes.post("/ocsp/", include_in_schema=False)
@routes.post("/ocsp", response_class=Response, responses={200: {"content": {_MEDIA_TYPE: {}}}})
@fronts(Operations.ocsp_response, direct=True)
async def ask_ocsp(request: Request, caller: Caller) -> Response:
    """RFC 6960: a DER request in, a DER answer out."""
    body = await read_body(request, _LARGEST_REQUEST)
    return _uncached(await caller.ocsp_response(body))


@routes.head("/ocsp/{encoded:path}", include_in_schema=False)
@routes.get("/ocsp/{encoded:path}", response_class=Response, responses=documented(_MEDIA_TYPE))
@fronts(Operations.ocsp_response, direct=True)
async def ask_ocsp_in_url(request: Request, encoded: str, caller: Caller) -> Response:
    """The same, with the request in base64."""
    # Proxies turn + into a space, and clients add a slash or leave out the padding.
    text = encoded.lstrip("/").replace(" ", "+") + "=="
    try:
        body = base64.b64decode(text, b"-_")
    except ValueError:
        body = b""
    response = await caller.ocsp_response(body, request.headers.get("if-none-match", ""))
    if (validators := response.validators) is None:
        return _uncached(response)
    headers = {
        "Cache-Control": _CACHE_CONTROL,
        "ETag": f'W/"{validators.tag}"',
        "Last-Modified": formatdate(validators.modified.timestamp(), usegmt=True),
        "Expires": formatdate(validators.expires.timestamp(), usegmt=True),
    }
    if not response.der:
        return Response(status_code=304, headers=headers)
    return Response(response.der, media_type=_MEDIA_TYPE, headers=headers)
