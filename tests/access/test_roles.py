"""Every route, with every role and with none. The expectations here are written apart from the
product's rules, so a new route fails until someone has decided who may use it."""

import re
import time

import pytest

from hashroot.console.routes import PAGES
from tests.api.answers import problem
from tests.support.console import Visitor, holder, signed_in
from tests.support.material import make_csr

ROLES = ("admin", "operator", "requester", "auditor")

REST = {
    "anyone": r"POST /api/v1/verify(/batch)?|\w+ /(trust|crl|ocsp)\S*"
    r"|GET /(healthz|readyz|metrics)",
    "admin operator requester auditor": r"GET /api/v1/(certificates|profiles)(/_)?"
    r"|POST /api/v1/plan(/ranking)?",
    "admin operator auditor": r"GET /api/v1/(overview|approvals|jobs/_|acme/(bindings|accounts)"
    r"|migrations(/_)?|issuers(/_(/key(/ledger)?)?)?)|POST /api/v1/migrations/preview",
    "admin operator requester": r"POST /api/v1/certificates(/batch|/preview|/_/revoke)?",
    "admin operator": r"POST /api/v1/(issuers/_/(crl|revocations|key/(freeze|acknowledge|audit))"
    r"|migrations/_/(pause|rollback)|acme/(bindings|renewals|(bindings|accounts)/_/revoke))",
    "admin auditor": r"GET /api/v1/(users|tokens|audit(/export\._)?)"
    r"|POST /api/v1/audit/(verify|checkpoint)",
    "admin": r"POST /api/v1/(issuers(/_/certificates|/_/key/recover)?|users(/_/invitation)?|tokens"
    r"|issuers/_/rotate|migrations(/_/(widen|resume|finish))?"
    r"|approvals/_/(approve|reject))|(PUT|DELETE) /api/v1/(profiles|users|tokens)/_",
}
CONSOLE = {
    "anyone": r"\w+ /(trust/?|console/(login|welcome))",
    "admin operator requester auditor": r"\w+ /console(/|/verify|/logout)?"
    r"|\w+ /console/account(/password|/totp)?"
    r"|GET /console/(certificates(/_(/_\.pem)?)?|profiles(/_)?|plan(/ranking)?)",
    "admin operator auditor": r"GET /console/((issuers|migrations)(/_)?|jobs/_|acme|approvals)",
    "admin operator requester": r"\w+ /console/issue|POST /console/certificates/_/revoke",
    "admin operator": r"POST /console/(issuers/_/(crl|freeze|acknowledge)"
    r"|migrations/_/(pause|rollback)|acme/(bindings|renewals|(bindings|accounts)/_/revoke))",
    "admin auditor": r"GET /console/(access|audit(\.csv|\.jsonl)?)"
    r"|POST /console/audit/(verify|checkpoint)",
    "admin": r"\w+ /console/new-issuer|POST /console/(issuers/_/(certify|recover|rotate)"
    r"|migrations(/_/(widen|resume|finish))?"
    r"|profiles/_(/delete)?|users(/_(/invite|/remove)?)?|tokens(/_/revoke)?"
    r"|approvals/_/(approve|reject))",
}


def guarded(routes, rules):
    for method, template in routes:
        path = re.sub(r"{[\w:]+}", "_", template)
        allowed = [who for who, rule in rules.items() if re.fullmatch(rule, f"{method} {path}")]
        assert len(allowed) == 1, f"{method} {template} needs exactly one rule"
        if allowed != ["anyone"]:
            yield method, path, allowed[0].split()


@pytest.mark.parametrize("role", [*ROLES, None])
def test_every_rest_route(server, role):
    paths = server.anonymous.get("/openapi.json").json()["paths"]
    routes = [(method.upper(), path) for path in paths for method in paths[path]]
    with holder(server, role) if role else server.client(None) as client:
        for method, path, allowed in guarded(routes, REST):
            status = client.request(method, path).status_code
            if role in allowed:
                assert status in (200, 201, 400, 404, 422), (method, path)
            else:
                assert status == (403 if role else 401), (method, path)


@pytest.mark.parametrize("role", [*ROLES, None])
def test_every_console_page(server, role):
    visitor = signed_in(server, role) if role else Visitor(server)
    routes = sorted(((p.method, p.path) for p in PAGES), key=lambda route: "logout" in route[1])
    for method, path, allowed in guarded(routes, CONSOLE):
        response = visitor.get(path) if method == "GET" else visitor.post(path)
        if role is None:
            assert response.headers["location"] == "/console/login", path
        else:
            assert (response.status_code == 403) == (role not in allowed), (method, path)
            assert response.status_code < 500, (method, path)


def test_a_requester_keeps_to_its_names_profiles_and_certificates(server):
    victims = make_csr("other.mine.example")
    foreign = server.issue(victims)["serial"]
    with holder(server, "requester") as client:

        def ask(csr, **options):
            return client.post("/api/v1/certificates", json={"csr": csr, **options})

        for csr in (
            make_csr("a.mine.example", "yours.example"),
            make_csr("notmine.example"),
            make_csr(common_name="yours.example"),
            make_csr("a.mine.example", common_name="yours.example"),
        ):
            assert ask(csr).status_code == 403
        assert ask(make_csr("a.mine.example"), profile="code-signing").status_code == 403
        batch = {"requests": [{"csr": make_csr("yours.example")}]}
        assert "BEGIN" not in client.post("/api/v1/certificates/batch", json=batch).text

        own = ask(make_csr("a.mine.example")).json()["serial"]
        assert [c["serial"] for c in client.get("/api/v1/certificates").json()["items"]] == [own]
        replayed = ask(victims).json()["serial"]
        compromise = {"reason": "keyCompromise"}
        refused = client.post(f"/api/v1/certificates/{replayed}/revoke", json=compromise)
        problem(refused, 403, "not_yours")
        problem(client.post(f"/api/v1/certificates/{foreign}/revoke"), 403, "not_yours")
        assert client.post(f"/api/v1/certificates/{own}/revoke").json()["status"] == "revoked"
    refusal = server.get("audit", action="access.refuse", limit=1)["items"][0]
    assert (refusal["target"].split("/")[-2], refusal["address"]) == (foreign, "127.0.0.1")


def test_an_operator_cannot_revoke_a_ca(server):
    (link,) = server.get("issuers/classic-root")["certificates"]
    with holder(server, "operator") as client:
        problem(client.post(f"/api/v1/certificates/{link['serial']}/revoke"), 403, "forbidden")
        by_serial = {"serial": link["serial"]}
        refused = client.post("/api/v1/issuers/classic-root/revocations", json=by_serial)
        problem(refused, 403, "forbidden")
        unknown = client.post("/api/v1/issuers/ecdsa/revocations", json={"serial": "1234"})
        problem(unknown, 403, "forbidden")


def test_a_slow_body_does_not_outlive_its_token(server):
    def body():
        time.sleep(0.5)
        server.api.delete("/api/v1/tokens/lingering").raise_for_status()
        yield b'{"name": "heir", "role": "admin"}'

    with server.client(server.post("tokens", name="lingering", role="admin")["token"]) as client:
        headers = {"Content-Type": "application/json"}
        problem(
            client.post("/api/v1/tokens", content=body(), headers=headers), 401, "invalid_token"
        )
