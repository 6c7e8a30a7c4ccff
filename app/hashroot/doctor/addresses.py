"""Whether clients can reach the CA where it says that it is."""

from collections.abc import Iterator

import httpx

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.trust.anchors import bundle
from hashroot.doctor.findings import Finding, failure, warning
from hashroot.settings import is_loopback
from hashroot.tls.client import client_context

_TIMEOUT_SECONDS = 5


def urls(authority: Authority, *, online: bool) -> Iterator[Finding]:
    settings = authority.settings
    for name in ("public_url", "public_http_url"):
        if is_loopback(url := getattr(settings, name)):
            yield warning(f"{name} is {url}, which only this machine reaches", f"Set {name}.")
    if settings.public_url.startswith("http:") and not is_loopback(settings.public_url):
        yield failure("public_url is plain HTTP, so tokens travel in the clear", "Use https://.")
    for old in sorted(_crl_base_urls(authority) - {settings.public_http_url}):
        yield warning(
            f"CA certificates send clients to {old} for CRLs, not to public_http_url",
            "Keep that address working, or run `hashroot issuer cross-certify` for each.",
        )
    if online:
        yield from _check_url(authority, "public_url", settings.public_url)
        yield from _check_url(authority, "public_http_url", settings.public_http_url)


def _crl_base_urls(authority: Authority) -> set[str]:
    hierarchy = authority.hierarchy()
    return {
        str(name.value).rpartition("/crl/")[0]
        for issuer in hierarchy.issuers.values()
        for link in hierarchy.links(issuer)
        if link.parent.key_id and link.is_live(clock.now())
        for name in link.certificate.crl_locations
    } - {""}


def _check_url(authority: Authority, setting: str, base: str) -> Iterator[Finding]:
    own = authority.settings.tls_root_file
    trust = client_context(own.read_bytes() if own.exists() else None, system_roots=True)
    url = f"{base}/trust/bundle.pem"
    try:
        answer = httpx.get(url, verify=trust, timeout=_TIMEOUT_SECONDS, trust_env=False)
    except httpx.HTTPError as error:
        yield warning(f"cannot reach {base}: {error}", f"Start the CA, or correct {setting}.")
        return
    roots = bundle(authority.hierarchy(), [], quantum_safe=False)
    if not all(root.certificate.pem in answer.text for root in roots):
        yield failure(f"{base} answers, but not as this CA", f"Correct {setting}, or the proxy.")
