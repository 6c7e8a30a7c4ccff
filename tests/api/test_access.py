"""What needs a token, and what anyone may fetch."""

import re

from cryptography import x509
from cryptography.hazmat.primitives.serialization import pkcs7

from tests.api.answers import extension, problem
from tests.support.material import make_csr, parse, to_der

PUBLIC = ("/api/v1/verify", "/trust/", "/crl/", "/ocsp", "/healthz", "/readyz", "/metrics")


def routes(server):
    paths = server.anonymous.get("/openapi.json").json()["paths"]
    return [(method, re.sub(r"{\w+}", "ecdsa", path)) for path in paths for method in paths[path]]


def test_every_other_route_needs_a_token(server):
    private = [(method, path) for method, path in routes(server) if not path.startswith(PUBLIC)]
    assert ("post", "/api/v1/certificates/batch") in private
    with server.client("hr_wrong") as stranger:
        for method, path in private:
            response = server.anonymous.request(method, path, content=b"{")
            assert "Bearer" in problem(response, 401, "missing_token")
            assert response.headers["www-authenticate"] == "Bearer"
            problem(stranger.request(method, path), 401, "invalid_token")


def test_a_token_is_stored_hashed_and_ends_when_revoked(server):
    installation = server.installation
    token = installation.json("token", "create", "short-lived", "--role", "admin")["token"]
    with server.client(token) as client:
        issued = client.post("/api/v1/certificates", json={"csr": make_csr("a.example")}).json()
        assert issued["requested_by"] == "token:short-lived"
        installation.run("token", "revoke", "short-lived")
        problem(client.get("/api/v1/issuers"), 401, "invalid_token")
    stored = b"".join(p.read_bytes() for p in installation.directory.rglob("*") if p.is_file())
    assert b"short-lived" in stored
    assert token.encode() not in stored


def test_the_plain_port_serves_only_public_files(server):
    assert server.plain.get("/trust/ecdsa.pem").text == server.root_pem("ecdsa")
    headers = {"Authorization": f"Bearer {server.installation.token}"}
    for method, path in [*routes(server), ("get", "/docs"), ("get", "/openapi.json")]:
        if not path.startswith(("/trust/", "/crl/", "/ocsp")):
            problem(server.plain.request(method, path, headers=headers), 404, "not_found")


def test_an_issuers_files(server):
    get = server.anonymous.get
    issued = server.issue(make_csr("a.example"), root="classic-root")
    (pem,) = issued["chain"]
    assert get("/trust/ecdsa.pem?root=classic-root").text == pem != server.root_pem("ecdsa")
    assert get("/trust/ecdsa.der?root=classic-root").content == to_der(pem)
    _ocsp, access = extension(issued, x509.AuthorityInformationAccess).value
    assert access.access_location.value.endswith("/trust/ecdsa.p7c")
    assert parse(pem) in pkcs7.load_der_pkcs7_certificates(get("/trust/ecdsa.p7c").content)
    problem(get("/trust/ml-dsa.pem?root=classic-root"), 404, "no_such_chain")
    problem(get("/trust/nobody.pem"), 404, "unknown_issuer")
    problem(get("/trust/ecdsa.key"), 404, "unknown_format")


def test_the_bundle(server):
    get = server.anonymous.get
    classic, xmss = server.root_pem("classic-root"), server.root_pem("xmss-root")
    whole, safe = get("/trust/bundle.pem"), get("/trust/bundle.pem?quantum_safe=true").text
    assert [pem in whole.text for pem in (classic, xmss)] == [True, True]
    assert [pem in safe for pem in (classic, xmss)] == [False, True]
    assert server.root_pem("ecdsa") not in whole.text
    chosen = get("/trust/bundle.p7b?root=classic-root&root=xmss-root").content
    assert set(pkcs7.load_der_pkcs7_certificates(chosen)) == {parse(classic), parse(xmss)}
    problem(get("/trust/bundle.pem?root=ecdsa"), 404, "unknown_root")
    cached = get("/trust/bundle.pem", headers={"If-None-Match": whole.headers["etag"]})
    assert cached.status_code == 304


def test_the_docs_need_no_outside_host(server):
    page = server.anonymous.get("/docs").text
    assert not re.search(r"""["'(](https?:)?//""", page)
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert {server.anonymous.get(asset).status_code for asset in assets} == {200}
