"""Odd values in every field and parameter that the OpenAPI document lists."""

import json
from urllib.parse import quote

import pytest

from tests.support.material import make_csr

TEXTS = ["\0", "\ud800", "a" * 5000, "1d" + " " * 70 + "\ud800", "ip:::%\ud800", "O=\0"]
VALUES = [*TEXTS, *([text] for text in TEXTS), {"\ud800": 1}, -1, 10**30, float("nan"), [[]]]


def send(server, method, path, body):
    headers = {"Content-Type": "application/json"}
    return server.api.request(method, f"/api/v1/{path}", content=json.dumps(body), headers=headers)


@pytest.mark.parametrize(
    ("method", "path", "schema", "sound"),
    [
        ("POST", "certificates", "CertificateRequest", {"csr": make_csr("a.example.com")}),
        ("POST", "issuers", "IssuerRequest", {"name": "ecdsa", "algorithm": "Ed25519"}),
        ("POST", "issuers/ecdsa/certificates", "CrossCertificateRequest", {"parent": "nobody"}),
        ("POST", "plan", "PlanRequest", {"algorithms": ["Ed25519"] * 3}),
        ("POST", "plan/ranking", "RankRequest", {}),
        ("POST", "verify", "VerifyRequest", {}),
        ("PUT", "profiles/odd", "Profile", {"name": "odd", "extended_key_usages": ["serverAuth"]}),
    ],
)
def test_in_a_body(method, path, schema, sound, server):
    schemas = server.anonymous.get("/openapi.json").json()["components"]["schemas"]
    if path == "verify":
        sound = {"chain": server.root_pem("classic-root")}
    for name in [*schemas[schema]["properties"], "\ud800"]:
        for value in VALUES:
            response = send(server, method, path, sound | {name: value})
            assert 400 <= response.status_code < 500, (name, ascii(value), response.text)
            assert response.json()["detail"]


def test_in_a_url(server_on_each_database):
    server = server_on_each_database
    paths = server.anonymous.get("/openapi.json").json()["paths"]
    usual = {
        "profile": "server",
        "name": "ecdsa",
        "issuer": "ecdsa",
        "suffix": "pem",
        "serial": "01",
        "form": "csv",
        "shard": "1-of-2",
    }
    for path, operations in paths.items():
        for parameter in operations.get("get", {}).get("parameters", []):
            for odd in ("\0", b"\xff", "f" * 300, "9" * 15, "-1", "'%", "0001-01-01T00:00+01:00"):
                given = {parameter["name"]: quote(odd)}
                if parameter["in"] == "path":
                    url = path.format_map(usual | given)
                else:
                    url = f"{path.format_map(usual)}?{parameter['name']}={quote(odd)}"
                response = server.api.get(url)
                assert response.status_code < 500, (url, response.text)
