import asyncio
import base64

from fastapi import Request, Response

from hashroot.api.downloads import documented, download
from hashroot.api.routing import TheAuthority, router
from hashroot.api.throttling import OCSP
from hashroot.authority.revoking import ocsp
from hashroot.web.bodies import read_body

routes = router("revocation", public=True, allowance=OCSP)

_MEDIA_TYPE = "application/ocsp-response"
_LARGEST_REQUEST = 64 * 1024
_MAX_AGE = 60


def _uncached(answer: ocsp.Answer) -> Response:
    return Response(answer.der, media_type=_MEDIA_TYPE, headers={"Cache-Control": "no-store"})


@routes.post("/ocsp/", include_in_schema=False)
@routes.post("/ocsp", response_class=Response, responses={200: {"content": {_MEDIA_TYPE: {}}}})
async def ask_ocsp(request: Request, authority: TheAuthority) -> Response:
    """RFC 6960: a DER request in, a DER answer out."""
    body = await read_body(request, _LARGEST_REQUEST)
    return _uncached(await asyncio.to_thread(ocsp.answer, authority, body))


@routes.get("/ocsp/{encoded:path}", response_class=Response, responses=documented(_MEDIA_TYPE))
def ask_ocsp_in_url(request: Request, encoded: str, authority: TheAuthority) -> Response:
    """The same, with the request in base64."""
    # Proxies turn + into a space, and clients add a slash or leave out the padding.
    text = encoded.lstrip("/").replace(" ", "+") + "=="
    try:
        body = base64.b64decode(text, b"-_")
    except ValueError:
        body = b""
    answer = ocsp.answer(authority, body)
    return (
        download(request, answer.der, _MEDIA_TYPE, _MAX_AGE)
        if answer.cacheable
        else _uncached(answer)
    )
