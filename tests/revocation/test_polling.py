"""OCSP and renewal information as a fleet asks for them: many at once, and through a cache."""

import asyncio
from base64 import b64encode
from datetime import timedelta
from email.utils import parsedate_to_datetime
from types import SimpleNamespace
from urllib.parse import quote

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric.ec import ECDSA
from cryptography.x509.ocsp import load_der_ocsp_response

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.revocation import ocsp
from hashroot.batching import run_inline
from hashroot.crypto import der
from hashroot.pkix.ocsp import read_request
from hashroot.store import ca as ca_table
from hashroot.store import revocations
from hashroot.store.revocations import Revocation
from tests.acme.test_renewal import name_of
from tests.manual import blocks
from tests.revocation.test_ocsp import request_for
from tests.support.installation import Installation, laid_out, wait_for
from tests.support.material import make_csr, parse
from tests.support.nginx import Nginx

HOUR = timedelta(hours=1)


def paths(issued):
    name = name_of(SimpleNamespace(text=issued["certificate"]))
    return f"/ocsp/{quote(b64encode(request_for(issued)), safe='')}", f"/acme/renewal-info/{name}"


def status(content):
    return load_der_ocsp_response(content).certificate_status.name


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("polling")
    issuers = [laid_out("root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "root")]
    ca = Installation(folder / "ca").init(issuers)
    leaves = [ca.json("issue", f"{n}.example.com", "--out", folder / str(n)) for n in range(3)]
    with ca.authority() as authority:
        yield authority, leaves


@pytest.fixture
def polled(small, monkeypatch):
    """A responder, a clock that stands at the start of the first leaf's hour, and a tally."""
    authority, leaves = small
    later = clock.now().replace(microsecond=0) + 2 * HOUR
    past = (int(later.timestamp()) - int(leaves[0]["serial"], 16)) % 3600
    it = SimpleNamespace(now=later - timedelta(seconds=past), signed=[], leaves=leaves)
    monkeypatch.setattr(clock, "now", lambda: it.now)
    sign = authority.signer.sign

    def counted(key_id, purpose, bodies):
        it.signed.append(len(bodies))
        return sign(key_id, purpose, bodies)

    def revoke(leaf, at):
        issuer = authority.hierarchy().issuer("ecdsa").id
        with authority.database.write() as connection:
            revocations.put(connection, Revocation(issuer, leaf["serial"], at, "superseded", None))

    monkeypatch.setattr(authority.signer, "sign", counted)
    with authority.database.write() as connection:
        connection.exec_driver_sql("DELETE FROM revocations")
    it.responder, it.another, it.revoke = *(ocsp.Responder(authority) for _ in "ab"), revoke
    it.ask = lambda leaf, held="", **more: run_inline(
        it.responder.respond(request_for(leaf, **more), held)
    )
    return it


def test_an_answer_is_signed_once_an_hour_and_another_process_knows_its_tag(polled):
    leaf = polled.leaves[0]
    first = polled.ask(leaf)
    polled.now += HOUR - timedelta(seconds=1)
    assert polled.ask(leaf) == first
    elsewhere = run_inline(polled.another.respond(request_for(leaf), first.validators.tag))
    assert (elsewhere, polled.signed) == (ocsp.Response(b"", first.validators), [1])
    polled.now += timedelta(seconds=1)
    second = load_der_ocsp_response(polled.ask(leaf, first.validators.tag).der)
    assert second.next_update_utc == polled.now + 12 * HOUR == first.validators.expires + HOUR


def test_a_nonce_is_always_signed_and_never_shared(polled):
    answers = [polled.ask(polled.leaves[0], nonce=b"the same") for _ in range(2)]
    assert ([each.validators for each in answers], polled.signed) == ([None, None], [1, 1])


def test_a_ca_of_the_first_release_dates_each_answer_afresh_until_told(polled, small, monkeypatch):
    monkeypatch.setattr(ca_table, "enrollment", lambda _: False)
    polled.now += timedelta(minutes=50)
    usual = small[0]
    for setting, minutes in ((None, 5), (True, 55)):
        settings = usual.settings.model_copy(update={"reuse_ocsp_answers": setting})
        old = ocsp.Responder(Authority(settings, usual.database, usual.signer, usual.identity))
        answer = load_der_ocsp_response(run_inline(old.respond(request_for(polled.leaves[0]))).der)
        assert polled.now - answer.this_update_utc == timedelta(minutes=minutes)


def test_a_locked_key_gives_no_answer_that_it_had_signed(blank):
    ca = blank.init([laid_out("root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "root")])
    with ca.serve("--workers", 1) as server:
        request = request_for(server.issue(make_csr("a.example.com")))
        before = server.plain.post("/ocsp", content=request)
        ca.run("key", "lock", "ecdsa")
        after = server.plain.post("/ocsp", content=request)
    assert status(before.content) == "GOOD"
    assert load_der_ocsp_response(after.content).response_status.name == "TRY_LATER"
    assert before.headers["cache-control"] == "private, max-age=0, must-revalidate"
    assert after.headers["cache-control"] == "no-store"


def test_a_revocation_with_an_old_date_changes_both_validators(polled):
    leaf = polled.leaves[0]
    good = polled.ask(leaf).validators
    polled.revoke(leaf, polled.now - 24 * HOUR)
    revoked = polled.ask(leaf, good.tag)
    assert (status(revoked.der), revoked.validators.modified > good.modified) == ("REVOKED", True)


def test_requests_that_come_together_share_a_trip_and_each_gets_its_own_answer(polled):
    polled.revoke(polled.leaves[1], polled.now)
    requests = list(map(request_for, polled.leaves))
    issuer = der.split(read_request(requests[0]).requests[0].encoded)[:3]
    odd = [
        der.sequence(der.sequence(der.sequence(der.sequence(der.sequence(*issuer, serial)))))
        for serial in (der.tagged(der.INTEGER, b"\xff"), der.integer(0), der.integer(2**255))
    ]

    async def together():
        return await asyncio.gather(*map(polled.responder.respond, [*requests, *odd]))

    answers = [each.der for each in asyncio.run(together())]
    assert list(map(status, answers)) == ["GOOD", "REVOKED", "GOOD", *["UNKNOWN"] * 3]
    assert polled.signed == [6]
    for leaf, answer in zip(polled.leaves, map(load_der_ocsp_response, answers), strict=False):
        assert answer.serial_number == int(leaf["serial"], 16)
        assert answer.this_update_utc >= parse(leaf["certificate"]).not_valid_before_utc
        key = parse(leaf["chain"][0]).public_key()
        key.verify(
            answer.signature, answer.tbs_response_bytes, ECDSA(answer.signature_hash_algorithm)
        )


def test_only_so_many_signatures_are_kept(polled, monkeypatch):
    monkeypatch.setattr(ocsp, "MOST_SIGNATURES_KEPT", 2)
    for number, signatures in ((0, 1), (1, 2), (0, 2), (2, 3), (0, 3), (1, 4)):
        polled.ask(polled.leaves[number])
        assert len(polled.signed) == signatures


def test_a_cache_is_told_what_it_may_keep_and_a_revocation_shows_at_once(server_on_each_database):
    server = server_on_each_database
    issued = server.issue(make_csr("polled.example.com"))
    urls = paths(issued)

    def unchanged(url):
        """Or None, in the one second of an hour at which the answer moves on."""
        first = server.anonymous.get(url)
        again = server.anonymous.get(url, headers={"If-None-Match": first.headers["etag"]})
        return first if again.status_code == 304 else None

    answer, information = held = [unchanged(url) or unchanged(url) for url in urls]
    said = load_der_ocsp_response(answer.content)
    dates = [parsedate_to_datetime(answer.headers[name]) for name in ("last-modified", "expires")]
    assert dates == [said.this_update_utc, said.next_update_utc]
    assert answer.headers["cache-control"] == "max-age=60, public, no-transform, must-revalidate"
    assert "replay-nonce" not in information.headers
    for url in urls:
        head = server.anonymous.head(url)
        assert (head.status_code, head.content, "etag" in head.headers) == (200, b"", True)
    assert server.anonymous.get(urls[1] + "AA").headers["cache-control"] == "no-store"

    server.post(f"certificates/{issued['serial']}/revoke", 200)
    answer, information = (
        server.anonymous.get(url, headers={"If-None-Match": old.headers["etag"]})
        for url, old in zip(urls, held, strict=True)
    )
    assert status(answer.content) == "REVOKED"
    assert clock.parse_time(information.json()["suggestedWindow"]["end"]) < clock.now()


def test_the_plain_port_has_no_short_cut_to_the_api(server):
    for path in ("/api/v1/certificates", "/api/v1/verify", "/acme/new-order"):
        assert server.plain.post(path, json={}).json()["code"] == "not_found"


def test_nginx_keeps_an_answer_and_asks_whether_it_holds(server, tmp_path):
    web = tmp_path / "web"
    remote = {"HASHROOT_URL": server.url, "HASHROOT_TOKEN": server.installation.token}
    where = ("--root", "classic-root", "--out", web)
    issued = server.installation.json("issue", "cache.example.test", *where, env=remote)
    _, recipe = blocks("docs/revocation.md", "nginx")
    around, _, location = recipe.content.partition("\n")
    location = location.replace(":8080", f":{server.plain_port}")
    # The recipe, but for a second and not a minute.
    brief = "proxy_ignore_headers Cache-Control Expires; proxy_cache_valid 1s;"
    told = "add_header X-Cache $upstream_cache_status;"
    for directives, then in ((told, "HIT"), (told + brief, "REVALIDATED")):
        cache = around.replace("/var/cache/nginx/ocsp", str(tmp_path / then))
        nginx = Nginx(tmp_path, web, directives, cache, location)
        url = f"https://127.0.0.1:{nginx.port}{paths(issued)[0]}"
        with nginx.running(), httpx.Client(verify=False, trust_env=False) as client:  # noqa: S501
            assert status(client.get(url).content) == "GOOD"
            wait_for(lambda c=client, u=url, t=then: c.get(u).headers["x-cache"] == t)
