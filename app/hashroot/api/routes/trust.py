from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, TypeVar

from fastapi import Query, Request, Response

from hashroot.api.downloads import documented, download
from hashroot.api.routing import Charge, TheAuthority, router
from hashroot.api.throttling import DOWNLOADS
from hashroot.authority import bundles, trust
from hashroot.errors import NotFoundError
from hashroot.pkix.certificate import Certificate

routes = router("trust", "/trust", public=True, allowance=DOWNLOADS)

T = TypeVar("T")
Format = tuple[str, Callable[[Sequence[Certificate]], bytes]]

_MAX_AGE = 300
_UNITS_FOR_PKCS12 = 100  # it stretches its password each time
_ISSUER_FORMATS: dict[str, Format] = {
    "pem": ("application/x-pem-file", lambda found: found[0].pem.encode()),
    "der": ("application/pkix-cert", lambda found: found[0].der),
    "p7c": ("application/pkcs7-mime", trust.as_pkcs7),
}


def _format(formats: Mapping[str, T], suffix: str) -> T:
    if suffix not in formats:
        raise NotFoundError("unknown_format", f"this file comes as {', '.join(formats)}")
    return formats[suffix]


@routes.head("/bundle.{suffix}", include_in_schema=False)
@routes.get(
    "/bundle.{suffix}",
    response_class=Response,
    responses=documented(*(each for each, _ in bundles.FORMATS.values())),
)
def trust_bundle(
    request: Request,
    suffix: str,
    authority: TheAuthority,
    charge: Charge,
    root: Annotated[list[str] | None, Query()] = None,
    quantum_safe: bool = False,
) -> Response:
    """The roots, as `pem`, `p7b`, `p12` (password `changeit`), `json` or `h`."""
    roots = trust.bundle(authority.hierarchy(), root or [], quantum_safe=quantum_safe)
    media_type, encode = _format(bundles.FORMATS, suffix)
    if suffix == "p12":
        charge(DOWNLOADS, _UNITS_FOR_PKCS12 - 1)
    # PKCS#12 is salted afresh each time, so the tag comes from the roots, not from the bytes.
    identity = repr([(each.issuer.name, each.certificate.fingerprint) for each in roots]) + suffix
    return download(request, encode(roots), media_type, _MAX_AGE, identity.encode())


@routes.head("/{issuer}.{suffix}", include_in_schema=False)
@routes.get(
    "/{issuer}.{suffix}",
    response_class=Response,
    responses=documented(*(each for each, _ in _ISSUER_FORMATS.values())),
)
def issuer_certificate(
    request: Request, issuer: str, suffix: str, authority: TheAuthority, root: str | None = None
) -> Response:
    """An issuer's certificate as `pem` or `der`, or all its live ones as `p7c`."""
    found = trust.issuer_certificates(authority.hierarchy(), issuer, root)
    media_type, encode = _format(_ISSUER_FORMATS, suffix)
    return download(request, encode(found), media_type, _MAX_AGE)
