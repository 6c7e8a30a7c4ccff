"""The same requests to a CA that holds little and to one that holds much."""

import time
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from functools import partial
from itertools import cycle
from statistics import median

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.x509 import ocsp

from bench.scale import figures, history
from bench.scale.figures import Work
from bench.scale.site import Home, Site, new_csr
from hashroot import clock
from hashroot.authority.jobs import timers
from hashroot.protocols.console.routes import PAGES
from hashroot.settings import Settings
from hashroot.store import search_blocks, statistics
from hashroot.store.database import Database

LIMIT = 3

_CALLS = 7
_CENSUS_SECONDS = 7
_STRIDE = 7919  # a prime, so that look-ups spread over the whole table
_NOT_PAGES = (
    *("/console/login", "/console/welcome", "/console/sso", "/console/audit.", "/console/jobs/"),
    *("/console/inventory", "/console/tokens/", "/console/signing-keys/", "/console/signatures/"),
)
_MIGRATION = "/console/migrations/{profile}"


def prepare(home: Home, count: int) -> None:
    home.init()
    with home.serve() as site:
        csr = new_csr("first.example.com", "ECDSA-P256")
        pem = site.post("certificates", csr=csr)["certificate"]
    der = x509.load_pem_x509_certificate(pem.encode()).public_bytes(serialization.Encoding.DER)
    history.fill(home.database_url, count, der)
    settings = Settings(dir=home.directory, database_url=home.database_url, webhook_url=None)
    with closing(Database.of(settings)) as database:
        statistics.roll_up(database, clock.now())
        while search_blocks.summarise_some(database):
            pass
    history.analyse(home.database_url)


def measure(small: Site, large: Site, sizes: tuple[int, int], rounds: int) -> None:
    def row(name: str, little: Work, much: Work, rounds: int, calls: int) -> list[str]:
        before, after = figures.alternate(little, much, rounds, calls)
        ratios = figures.ratios(after, before)
        verdict = "yes" if median(ratios) <= LIMIT else "**no**"
        return [
            name,
            f"{median(before):.1f}",
            f"{median(after):.1f}",
            figures.spread(ratios),
            verdict,
        ]

    def rows() -> Iterator[list[str]]:
        little, much = (dict(_works(*each)) for each in zip((small, large), sizes, strict=True))
        for name, work in little.items():
            yield row(name, work, much[name], rounds, _CALLS)
        for name, path in _LINEAR.items():
            yield row(name, partial(small.get, path), partial(large.get, path), min(rounds, 2), 1)

    for site in (small, large):
        site.post("migrations", profile="server", source="ecdsa", target="former")
        while site.get("/api/v1/migrations/server").json()["counts"]["estimated"]:
            time.sleep(1)
    time.sleep(_CENSUS_SECONDS)  # a small fleet is exact without its census
    headings = [f"ms with {size:,}" for size in sizes]
    figures.table("Certificates stored", ["Work", *headings, "Ratio", f"Within {LIMIT}"], rows())


# Known to grow with what is stored.
_LINEAR = {
    "Counting every valid one, by requester": "/api/v1/inventory?status=valid",
}


def _works(site: Site, count: int) -> Iterator[tuple[str, Work]]:
    numbers = cycle(1 + step * _STRIDE % count for step in range(1000))
    csrs = cycle([new_csr(f"new-{n}.example.com") for n in range(50)])
    yield "Issue", lambda: site.post("certificates", csr=next(csrs))
    yield "A migration's exact count", partial(site.get, "/console/migrations/server?exact=yes")
    yield "Look up", lambda: site.get(f"/api/v1/certificates/{history.serial(next(numbers))}")
    yield "OCSP", _ocsp(site, count)
    for name, query in _searches().items():
        yield f"Search {name}", partial(_search, site, query, name.endswith("none"))
    for name, query in _audit_searches().items():
        yield f"Audit {name}", partial(site.get, f"/api/v1/audit?{query}")
    yield "`/metrics`", partial(site.get, "/metrics")
    for job in (*timers.JOBS, timers.SWEEP):
        yield f"Job: {job.name}", partial(job.run, site.authority)
    for pattern, path in _pages():
        yield f"`{pattern}`", partial(site.get, path)


def _search(site: Site, query: str, none: bool) -> None:
    if bool(site.get(f"/api/v1/certificates?{query}").json()["items"]) == none:
        raise RuntimeError(f"{query} found something else than it should")


def _day(offset: int) -> str:
    return (clock.now() + timedelta(days=offset)).date().isoformat()


def _searches() -> dict[str, str]:
    return {
        "with no filter": "",
        "a whole name": "name=host-507.zone-7.example.com",
        "`*.suffix`, rare": "name=*.rare.example.com",
        "`*.suffix`, one in 20": "name=*.zone-7.example.com",
        "`*.suffix`, all": "name=*.example.com",
        "`*.suffix`, none": "name=*.nowhere.example.com",
        "`prefix*`, rare": "name=printer-*",
        "`prefix*`, one in 9, old": "name=host-2*",
        "`prefix*`, all": "name=host-*",
        "`*part*`, one in 20": "name=*zone-7*",
        "`*part*`, rare": "name=*printer*",
        "text, a whole name": "q=host-507.zone-7.example.com",
        "text, rare": "q=printer",
        "text, one in 20": "q=zone-7",
        "text, all": "q=example",
        "text, none": "q=nowhere",
        "text and expiring": "q=zone-3&expiring=14d",
        "text and expired": "q=zone-3&status=expired",
        "text and revoked": "q=host-5&status=revoked",
        "a serial": f"q={history.serial(507)}",
        "a fingerprint": f"q={history.fingerprint(507)}",
        "by requester, rare": f"requested_by={history.RARE_REQUESTER}",
        "by requester and valid": "requested_by=team-7&status=valid",
        "by key algorithm, rare": "key_algorithm=rsa",
        "by key algorithm, common": "key_algorithm=ML-DSA-65",
        "by root": "root=root",
        "quantum-safe": "quantum_safe=true",
        "valid and not quantum-safe": "quantum_safe=false&status=valid",
        "an old issuer's valid ones, few": "issuer=former&status=valid",
        "an issuer and a key, each common, none": "issuer=ecdsa&key_algorithm=ML-DSA-65",
        "expiring unrenewed": "expiring=14d",
        "by issuer, old": "issuer=former",
        "by profile, rare": "profile=client",
        "valid": "status=valid",
        "expired": "status=expired",
        "revoked": "status=revoked",
        "expiring soon": f"status=valid&expires_before={_day(15)}",
        "expiring late": f"expires_after={_day(80)}",
        "`*.suffix`, issuer and valid": "name=*.zone-7.example.com&issuer=ml-dsa&status=valid",
        "an old page": "issuer=former&cursor=200",
    }


def _audit_searches() -> dict[str, str]:
    return {
        "with no filter": "",
        "by actor, rare": f"actor={history.RARE_REQUESTER}",
        "by target": f"target={history.serial(507)}",
        "by host": "target=host-507.zone-7.example.com",
        "by a bare name": "actor=rare",
        "by action, rare": "action=token.",
        "by action, common": "action=certificate.",
        "since last month": f"since={_day(-30)}",
        "since tomorrow": f"since={_day(1)}",
    }


def _pages() -> Iterator[tuple[str, str]]:
    """Every page that a signed-in user can open, from the console's own table."""
    parts = {"serial": history.serial(507), "file": "cert"}
    for page in PAGES:
        skipped = page.path.startswith(_NOT_PAGES) or page.path.endswith(("/", "/ranking"))
        if page.method == "GET" and not skipped and page.path != _MIGRATION:
            name = "server" if "profiles" in page.path else "ecdsa"
            yield page.path, page.path.format(name=name, **parts)
    for query in ("q=rare.example.com", "q=zone-7", "expiring=14d"):
        yield (path := f"/console/certificates?{query}"), path


def _ocsp(site: Site, count: int) -> Work:
    issued = site.post("certificates", csr=new_csr("ocsp.example.com"), issuer="former")
    leaf, issuer = (
        x509.load_pem_x509_certificate(pem.encode())
        for pem in (issued["certificate"], issued["chain"][0])
    )
    model = ocsp.OCSPRequestBuilder().add_certificate(leaf, issuer, hashes.SHA256()).build()
    questions = cycle(
        ocsp.OCSPRequestBuilder()
        .add_certificate_by_hash(
            model.issuer_name_hash,
            model.issuer_key_hash,
            int(history.serial(1 + step * _STRIDE % (count // 3)), 16),
            hashes.SHA256(),
        )
        .build()
        .public_bytes(serialization.Encoding.DER)
        for step in range(1000)
    )

    def ask() -> None:
        answer = ocsp.load_der_ocsp_response(
            site.http.post("/ocsp", content=next(questions)).content
        )
        if answer.certificate_status is ocsp.OCSPCertStatus.UNKNOWN:
            raise RuntimeError("OCSP does not know a stored certificate")

    return ask
