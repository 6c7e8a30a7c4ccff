from fastapi import Request, Response

from hashroot.operations import Operations
from hashroot.protocols.rest.downloads import documented, download
from hashroot.protocols.rest.routing import Caller, fronts, router

routes = router("revocation")

_MEDIA_TYPE = "application/pkix-crl"
_PEM = "application/x-pem-file"
# Short beside any CRL's life, so that a cache hides a revocation only briefly.
_MAX_AGE = 60


@routes.head("/crl/{issuer}.crl", include_in_schema=False)
@routes.get("/crl/{issuer}.crl", response_class=Response, responses=documented(_MEDIA_TYPE))
@fronts(Operations.crl)
def fetch_crl(request: Request, issuer: str, caller: Caller) -> Response:
    """The stored CRL, in DER. Fetching never spends a signature."""
    return download(request, caller.crl(issuer), _MEDIA_TYPE, _MAX_AGE)


@routes.head("/crl/{issuer}/{shard}.crl", include_in_schema=False)
@routes.get("/crl/{issuer}/{shard}.crl", response_class=Response, responses=documented(_MEDIA_TYPE))
@fronts(Operations.crl_shard)
def fetch_crl_shard(request: Request, issuer: str, shard: str, caller: Caller) -> Response:
    """One shard of the CRL, named like `3-of-64`."""
    return download(request, caller.crl_shard(issuer, shard), _MEDIA_TYPE, _MAX_AGE)


@routes.head("/crl/{issuer}/chain.pem", include_in_schema=False)
@routes.get("/crl/{issuer}/chain.pem", response_class=Response, responses=documented(_PEM))
@fronts(Operations.chain_crls)
def fetch_chain_crls(
    request: Request, issuer: str, caller: Caller, root: str | None = None
) -> Response:
    """The CRLs of the issuer and of every CA above it. Fails if one is missing or expired."""
    return download(request, caller.chain_crls(issuer, root), _PEM, _MAX_AGE)
