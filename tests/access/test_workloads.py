"""A platform's token in place of a stored one."""

import hmac
import json
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from cryptography import x509

import hashroot
from hashroot.authority.enrollment.holders import Holder
from hashroot.errors import HashrootError
from hashroot.identity import providers, workloads
from hashroot.models.access import Role
from hashroot.pkix.name_templates import NameTemplate
from tests.support.acme import Key
from tests.support.console import holder, signed_in, unique
from tests.support.installation import Installation, laid_out, wait_for
from tests.support.material import make_csr, parse
from tests.support.providers import AUDIENCE, Provider, encode
from tests.support.signing import refusal

LAYOUT = (
    laid_out("root", "ECDSA-P256"),
    laid_out("ecdsa", "ECDSA-P256", "root"),
    laid_out("ml-dsa", "ML-DSA-44", "root"),
)
HOST = "web.svc.example.test"
POD = {"kubernetes.io": {"namespace": "shop", "serviceaccount": {"name": "cart"}}}
SPIFFE = "spiffe://td.test/ns/{kubernetes.io/namespace}/sa/{kubernetes.io/serviceaccount/name}"


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("ca")).init(LAYOUT).serve(tls=True) as server:
        server.post("signing-keys", name="firmware", algorithm="Ed25519", issuer="ecdsa")
        server.post("signing-keys", name="other", algorithm="Ed25519", issuer="ecdsa")
        yield server


def put_rule(server, provider, name=None, status=200, **fields):
    rule = {"issuer": provider.url, "audience": AUDIENCE, "names": ["{sub}.svc.example.test"]}
    response = server.api.put(f"/api/v1/workloads/{name or unique('rule')}", json=rule | fields)
    assert response.status_code == status, response.text
    return response.json()


def ask(server, token, csr=None, **fields):
    with server.client(token) as client:
        return client.post("/api/v1/certificates", json={"csr": csr or make_csr(HOST), **fields})


def remote(server):
    ca_file = server.installation.directory / "data/tls/root.pem"
    return {"HASHROOT_URL": server.url, "HASHROOT_CA_FILE": ca_file}


def test_a_token_gets_its_own_name_for_a_short_time(server_on_each_database, provider):
    server = server_on_each_database
    rule = put_rule(server, provider, claims={"team": ["shop", "a-*"], "protected": True})
    token = provider.token(team="a-b", protected=True, odd="line\nbreak\0")
    issued = ask(server, token).json()
    leaf = parse(issued["certificate"])
    assert issued["names"] == [HOST]
    assert leaf.not_valid_after_utc - leaf.not_valid_before_utc == timedelta(minutes=65)
    (entry,) = server.get("audit", target=issued["serial"])["items"]
    assert entry["actor"] == f"workload:{rule['name']}:web"
    assert entry["details"]["claims"].items() >= {"team": "a-b", "protected": "true"}.items()
    assert token not in server.log.read_text()

    for csr in (
        make_csr("db.svc.example.test"),
        make_csr(HOST, f"sub.{HOST}"),
        make_csr(f"*.{HOST}"),
        make_csr(HOST, common_name="admin"),
    ):
        assert ask(server, token, csr).json()["code"] == "name_not_granted"
    assert ask(server, token, validity="2h").json()["code"] == "validity_not_granted"
    assert ask(server, token, profile="code-signing").json()["code"] == "profile_not_granted"
    with (
        server.client(token) as own,
        server.client(provider.token(sub="db", team="shop", protected=True)) as other,
    ):
        assert own.get("/api/v1/issuers").status_code == 403
        assert own.get("/api/v1/signing-keys").status_code == 403
        assert other.post(f"/api/v1/certificates/{issued['serial']}/revoke").status_code == 403
        assert own.post(f"/api/v1/certificates/{issued['serial']}/revoke").status_code == 200

    marker = unique("team")
    assert ask(server, provider.token(team=marker, protected=True)).json()["code"] == "no_rule"
    assert marker in json.dumps(server.get("audit", action="access.refuse")["items"])
    server.api.delete(f"/api/v1/workloads/{rule['name']}").raise_for_status()
    assert ask(server, token).status_code == 401


def test_what_is_left_out_of_a_certificate_or_an_audit_entry_is_said(served, provider):
    put_rule(served, provider, claims={"last": "*x"})
    token = provider.token(**{f"c{n}": "a" for n in range(100)}, last="x" * 1001)
    issued = ask(served, token, make_csr(HOST, x509.RegisteredID(x509.ObjectIdentifier("1.2.3"))))
    assert "was left out" in "".join(issued.json()["warnings"]), issued.text
    (entry,) = served.get("audit", target=issued.json()["serial"])["items"]
    assert entry["details"]["claims"]["last"] == "x" * 1000 + "..."
    assert entry["details"]["claims_left_out"] == 6


def test_every_check_of_a_token(served, provider):
    put_rule(served, provider)
    now, own = int(time.time()), provider.keys["first"]
    public = json.dumps(own.jwk).encode()
    with Provider() as stranger:
        forged = {
            "issuer": provider.token(iss=provider.url + "/"),
            "issuer elsewhere": stranger.token(),
            "audience": provider.token(aud=["hashroot2", "other"]),
            "no audience": provider.token(aud=None),
            "expired": provider.token(exp=now - 1),
            "no expiry": provider.token(exp=None),
            "expiry as text": provider.token(exp=str(now + 600)),
            "endless": provider.token(exp=float("inf")),
            "not yet": provider.token(nbf=now + 600),
            "no subject": provider.token(sub=None),
            "unsigned": encode({"alg": "none"}, provider.claims(), lambda _: b""),
            "public key as secret": encode(
                {"alg": "HS256", "kid": "first"},
                provider.claims(),
                lambda message: hmac.digest(public, message, "sha256"),
            ),
            "another key": provider.token(key=stranger.keys["first"]),
            "its own key": provider.token(
                key=stranger.keys["first"],
                header={"jwk": stranger.keys["first"].jwk, "jku": f"{stranger.url}/keys"},
            ),
            "critical header": provider.token(header={"crit": ["x"], "x": 1}),
            "odd header": provider.token(header={"alg": ["RS256"], "kid": {}}),
            "no object": encode({"alg": "RS256"}, [1], own._sign),
            "too long": provider.token(padding="x" * 13_000),
            "garbage": "a.b.c",
        }
        answers = {why: ask(served, token).status_code for why, token in forged.items()}
        assert answers == dict.fromkeys(forged, 401)
        assert stranger.asked == []
    assert ask(served, provider.token(aud=["other", AUDIENCE], header={"x5t": "a"})).is_success


@pytest.mark.parametrize(
    "value",
    ["*", "a.b", "a/b", "..", "a,b", "a b", "a@b", "a%2fb", "a?b", "a#b", "a\n", "", "ä", ["a"]],
)
def test_a_claim_smuggles_nothing_in(value):
    for text in ("{c}.example.test", "{c}@example.test", "spiffe://{c}.test/a"):
        refusal(NameTemplate.parse(text).fill, {"c": value}, code="invalid_name")
    if value != "a.b":
        refusal(NameTemplate.parse("spiffe://td.test/{c}").fill, {"c": value}, code="invalid_name")


def test_different_claims_never_give_one_name():
    refusal(NameTemplate.parse("{c}.example.test").fill, {"c": "Web"}, code="invalid_name")
    octets = dict.fromkeys("abcd", "1")
    refusal(NameTemplate.parse("{a}.{b}.{c}.{d}").fill, octets, code="invalid_name")
    for text in (
        "{a}-{b}.test",
        "spiffe://t.test/{a}.{b}",
        "{a}://t.test",
        "https://t.test/?{a}",
        "{a",
    ):
        refusal(NameTemplate.parse, text, code="bad_name_template")


def test_rules_that_cannot_be_meant_are_refused(served, provider):
    for fields, cause in (
        ({"issuer": "http://id.example.test"}, "only loopback may use http"),
        ({"names": []}, "needs names"),
        ({"signing_keys": ["firmware"], "claims": {"sub": "*"}}, "signing_keys need claims"),
        ({"names": ["a@example.test"], "profiles": ["spiffe"]}, "spiffe does not issue"),
        ({"validity": "30d"}, "at most 7 days"),
        ({"claims": {"a": "1", " a": "2"}}, "named twice"),
        ({"roots": "nonsense"}, "roots"),
    ):
        assert cause in put_rule(served, provider, status=400, **fields)["detail"]
    put_rule(served, provider, status=404, claims={"a": "b"}, signing_keys=["absent"])
    provider.metadata["issuer"] = "https://id.example.test"
    made = put_rule(served, provider)
    assert ["anyone can get one" in each for each in made["warnings"]] == [True, False]
    assert "calls itself" in made["warnings"][1]
    assert ask(served, provider.token()).json()["code"] == "provider_unavailable"


def test_two_rules_for_one_token_are_not_guessed_between(served, provider):
    put_rule(served, provider)
    put_rule(served, provider, claims={"sub": "web"})
    assert ask(served, provider.token()).json()["code"] == "ambiguous_rule"
    assert ask(served, provider.token(sub="a.b")).json()["code"] == "bad_claim"


def test_keys_are_cached_rotated_and_outlast_an_outage(provider, monkeypatch):
    now = [time.monotonic()]
    monkeypatch.setattr(providers, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    cache = providers.Provider(provider.url, None)
    for kid in ("first", "unknown", "unknown", "first"):
        cache.keys(kid)
    assert provider.asked.count("/keys") == 1
    provider.keys = {"second": Key("ES256")}
    now[0] += 6
    assert (len(cache.keys("second")), cache.keys("first")) == (1, [])
    provider.keys = {"third": Key("ES256")}
    now[0] += 301
    assert cache.keys("second") == []
    provider.down = True
    now[0] += 3000
    assert cache.keys("third")
    now[0] += 601
    refusal(cache.keys, "third", code="provider_unavailable")
    provider.down, provider.metadata["jwks_uri"] = False, "file:///etc/passwd"
    assert "not https" in refusal(cache.check, code="provider_unavailable")


def test_a_changed_rule_ends_a_request_that_was_let_in(served, provider):
    name = put_rule(served, provider)["name"]
    with served.installation.authority() as authority:
        known = authority.hierarchy()
        principal = workloads.authenticate(
            known.workloads, known.generation, provider.token(), Role.REQUESTER, None
        )
        with authority.write(principal):
            pass
        put_rule(served, provider, name, claims={"sub": "db"})
        assert not principal.is_valid_under(authority.hierarchy().generation)
        with pytest.raises(HashrootError, match="just been changed"), authority.write(principal):
            pass


@pytest.mark.slow
def test_a_pipeline_signs_with_its_keys_and_its_author_cannot_approve(served, provider, tmp_path):
    terms = {"claims": {"ref": "refs/tags/*"}, "signing_keys": ["firmware"]}
    rule = put_rule(served, provider, **terms)["name"]
    (token := tmp_path / "token").write_text(provider.token(ref="refs/tags/v1") + "\r\n", "utf-16")
    (tmp_path / "image").write_bytes(b"firmware")
    run, env = served.installation.run, remote(served)
    sign = ("sign", tmp_path / "image", "--out", tmp_path / "sig", "--token-file", token, "--key")
    run(*sign, "firmware", env=env)
    assert "only firmware" in run(*sign, "other", env=env, status=1).stderr
    assert "needs the CA's address" in run(*sign, "firmware", status=2).stderr
    latest = served.get("audit", action="signature.create")["items"][0]
    assert latest["details"]["claims"]["ref"] == "refs/tags/v1"
    assert ask(served, provider.token(ref="refs/tags/v1")).is_success

    served.api.patch("/api/v1/signing-keys/firmware", json={"require_approval": True})
    run(*sign, "firmware", "--label", "again", env=env, status=1)
    approve = f"/api/v1/approvals/{served.get('approvals')['items'][0]['id']}/approve"
    assert served.api.post(approve).json()["code"] == "own_request"
    with holder(served, "admin") as authors_other_token:
        assert authors_other_token.post(approve).status_code == 403

    # Nor once someone else has saved the rule.
    options = ("--issuer", provider.url, "--audience", AUDIENCE, "--claim", "ref=refs/tags/*")
    run("workload", "set", rule, *options, "--signing-key", "firmware")
    run(*sign, "firmware", "--label", "third", env=env, status=1)
    for each in served.get("approvals")["items"]:
        assert served.api.post(f"/api/v1/approvals/{each['id']}/approve").status_code == 403


def test_a_pod_issues_enrols_and_renews_from_a_file(served, provider, tmp_path):
    run, env = served.installation.json, remote(served)
    profile = served.get("profiles/spiffe") | {"reenroll": True}
    served.api.put("/api/v1/profiles/spiffe", json=profile).raise_for_status()
    rule = ("--issuer", provider.url, "--audience", AUDIENCE, "--name", SPIFFE)
    run("workload", "set", "pods", *rule, "--profile", "spiffe", "--claim", "sub=system:*")
    (token := tmp_path / "token").write_text(provider.token(sub="system:a", **POD))
    own = ["spiffe://td.test/ns/shop/sa/cart"]
    options = ("--token-file", token, "--profile", "spiffe")
    assert run("issue", "--out", tmp_path / "once", *options, env=env)["names"] == own
    with hashroot.Client(served.url, token_file=token, ca_file=env["HASHROOT_CA_FILE"]) as client:
        other = make_csr(x509.UniformResourceIdentifier("spiffe://td.test/ns/shop/sa/pay"))
        with pytest.raises(hashroot.ForbiddenError):
            client.issue(other, profile="spiffe")

    first = run("enroll", "--est", "--out", tmp_path / "kept", *options, env=env)
    token.write_text(provider.token(sub="system:a", exp=1, **POD))
    (failed,) = run("renew", tmp_path / "kept", "--force", status=1)["results"]
    assert "expired" in failed["error"]["detail"]
    (fresh := tmp_path / "fresh").write_text(provider.token(sub="system:a", **POD))
    (renewed,) = run("renew", tmp_path / "kept", "--force", "--token-file", fresh)["results"]
    assert (renewed["names"], renewed["serial"] != first["serial"]) == (own, True)

    # Its certificate does not stand in for its token.
    state = json.loads((file := tmp_path / "kept/enrollment.json").read_text())
    state["enrollment"]["est"]["token_file"] = None
    file.write_text(json.dumps(state))
    (failed,) = run("renew", tmp_path / "kept", "--force", status=1)["results"]
    assert "renews with its platform's token" in failed["error"]["detail"]

    given = env | {"HASHROOT_TOKEN": fresh.read_text()}
    assert run("issue", "--out", tmp_path / "ci", "--profile", "spiffe", env=given)["names"] == own
    enroll = ("enroll", "--est", "--out", tmp_path / "ci-kept", "--profile", "spiffe")
    assert "will need --token-file" in served.installation.run(*enroll, env=given).stderr


def test_a_workloads_certificate_is_no_factory_identity():
    rule = SimpleNamespace(profile="spiffe")
    rows = (
        SimpleNamespace(profile="spiffe", requested_by=by) for by in ("token:a", "workload:a:b")
    )
    fits = [Holder(principal=None, certificate=None, row=row).fits(rule) for row in rows]
    assert fits == [True, False]


@pytest.mark.parametrize("host", ["id..test", "a" * 64 + ".test"])
def test_an_issuer_that_is_no_host_is_named(host, monkeypatch):
    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    refusal(providers.Provider(f"https://{host}", None).check, code="provider_unavailable")


def test_a_provider_that_hangs_keeps_one_thread():
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
        hung = providers.Provider(f"http://127.0.0.1:{silent.getsockname()[1]}", None)
        first = pool.submit(refusal, hung.metadata, code="provider_unavailable")
        with silent.accept()[0]:
            assert "slow to answer" in refusal(hung.metadata, code="provider_unavailable")
        first.result()


def test_the_console_keeps_rules(served, provider):
    admin, name = signed_in(served, "admin"), unique("rule")
    form = {
        "issuer": provider.url,
        "audience": "<b>",
        "names": "{sub}.test",
        "claims": "a=1\r\na=2",
    }
    assert admin.post("/console/workloads", name=name, **form).status_code == 303
    assert served.get(f"workloads/{name}")["claims"] == {"a": ["1", "2"]}
    assert "edit that one" in admin.post("/console/workloads", name=name, **form).text
    assert (
        "anyone can get one"
        in admin.submit(f"/console/workloads/{name}", **form | {"claims": ""}).text
    )
    assert "<b>" not in admin.get("/console/workloads").text
    owner = served.get(f"workloads/{name}")["owner"]
    served.api.delete(f"/api/v1/users/{owner}").raise_for_status()
    wait_for(
        lambda: any(c["id"] == f"rule_unowned:{name}" for c in served.get("concerns")["items"])
    )
    signed_in(served, "admin").submit(f"/console/workloads/{name}/delete")
    served.get(f"workloads/{name}", 404)
