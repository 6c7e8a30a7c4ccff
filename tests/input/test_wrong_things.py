"""The wrong thing is named for what it is, and a private key goes no further."""

import base64
import gzip
import json
import logging
import re
import subprocess
from urllib.parse import quote

import pytest
from cryptography.hazmat.primitives import serialization as s
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, mldsa, rsa

import hashroot
from hashroot import logs
from hashroot.errors import BadInputError
from hashroot.pkix.reader import Kind, read_one
from hashroot.redaction import holds_key, without_keys
from tests.input.forms import PASTED, ders
from tests.support.console import signed_in
from tests.support.material import make_csr
from tests.validation.chains import ca

KEY = ec.generate_private_key(ec.SECP256R1())
RSA = rsa.generate_private_key(65537, 2048)
CSR = make_csr("a.example.com")


def private(key=KEY, form=s.PrivateFormat.PKCS8):
    return key.private_bytes(s.Encoding.PEM, form, s.NoEncryption()).decode()


SCALAR = base64.urlsafe_b64encode(KEY.private_numbers().private_value.to_bytes(32)).decode()
JWK = json.dumps({"kty": "EC", "crv": "P-256", "d": SCALAR.rstrip("=")})
PUTTY = f"PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\nPrivate-Lines: 1\n{SCALAR}\n"
WRONG = {
    "a private key; keep": [private(), ders(private())[0], private()[:120], private()[90:]],
    "private key": [
        ders(private(RSA))[0][:700],
        ders(private(ed25519.Ed25519PrivateKey.generate()))[0],
    ],
    "an OpenSSH private key": [private(form=s.PrivateFormat.OpenSSH)],
    "a PuTTY private key": [PUTTY, PUTTY.encode("utf-16")],
    "a private key as a JWK": [JWK],
    "a public key as a JWK": ['{"keys": [{"kty": "OKP", "x": "AA"}]}'],
    "an SSH public key": [
        KEY.public_key().public_bytes(s.Encoding.OpenSSH, s.PublicFormat.OpenSSH)
    ],
    "a public key$": [
        RSA.public_key().public_bytes(s.Encoding.PEM, s.PublicFormat.PKCS1),
        KEY.public_key().public_bytes(s.Encoding.DER, s.PublicFormat.SubjectPublicKeyInfo),
    ],
    "a certificate": [ca("CN=a").certificate.der],
    "a web page": ["<!DOCTYPE html><html><h1>404</h1></html>"],
    "a gzip archive": [gzip.compress(CSR.encode())],
    "cut off": [
        *(CSR[:200], CSR[200:], ders(CSR)[0][:99], PASTED["bare base64"](CSR)[:150]),
        "".join(line for n, line in enumerate(CSR.splitlines(True)) if n != 4),
    ],
    "handled as text": [ders(CSR)[0].decode(errors="replace")],
}


@pytest.mark.parametrize("what", WRONG)
def test_the_wrong_thing_is_named(what):
    for given in WRONG[what]:
        with pytest.raises(BadInputError, match=what):
            read_one(given, Kind.CSR)


@pytest.mark.parametrize(("kind", "what"), [("JKS", "Java keystore"), ("PKCS12", "PKCS#12")])
def test_a_keystore_is_named(kind, what, tmp_path):
    store = ("-keystore", tmp_path / "store", "-storetype", kind, "-storepass", "changeit")
    key = ("-keyalg", "EC", "-dname", "CN=a", "-keypass", "changeit")
    subprocess.run(["keytool", "-genkeypair", *store, *key], check=True, capture_output=True)
    content = (tmp_path / "store").read_bytes()
    for given in (content, base64.b64encode(content)):
        with pytest.raises(BadInputError, match=what):
            read_one(given, Kind.CSR)


@pytest.mark.parametrize(
    "pem",
    [
        *(private(key) for key in (KEY, RSA, ec.generate_private_key(ec.SECP521R1()))),
        *(private(key, s.PrivateFormat.TraditionalOpenSSL) for key in (KEY, RSA)),
        private(ed25519.Ed25519PrivateKey.generate()),
        private(mldsa.MLDSA65PrivateKey.generate()),
        private(form=s.PrivateFormat.OpenSSH),
    ],
    ids=["P-256", "RSA", "P-521", "SEC 1", "PKCS#1", "Ed25519", "ML-DSA", "OpenSSH"],
)
def test_a_key_is_known_by_its_start(pem):
    for name in ("as it is", "one line", "json", "a url", "a form", "bare base64", "pem in base64"):
        message = without_keys(f"{PASTED[name](pem)[:100]!r} is not a time")
        assert re.fullmatch(r"'.{0,15}\[a private key\]' is not a time", message), name


def test_other_text_is_no_key():
    public = (CSR, ca("CN=a").certificate.pem, make_csr("a.example.com", key=RSA))
    prose = ("never send private keys", "begin private key rotation - soon")
    for text in (*prose, *(form(pem) for pem in public for form in PASTED.values())):
        assert not holds_key(text), text


def test_no_size_makes_a_request_look_like_a_key():
    assert not any(holds_key(make_csr("a" * size + ".example")) for size in range(1, 60))
    assert not holds_key("MIH/MIGmAgEAMAAwWTATBgcqhkjOPQIB")


def leaked(text):
    """Whether any 12 characters of the key's start or secret show, in any letter case."""
    body = "".join(private().splitlines()[1:-1])[:96]
    pieces = [each[at : at + 12] for each in (body, SCALAR) for at in range(len(each) - 12)]
    return any(piece.lower() in text.lower() for piece in pieces)


PASTES = [private(), private().replace("\n", " "), "".join(private().splitlines()[1:-1]), JWK]
BODIES = {
    ("POST", "certificates", "CertificateRequest"): {"csr": CSR},
    ("POST", "issuers", "IssuerRequest"): {"name": "leak", "algorithm": "Ed25519"},
    ("POST", "tokens", "TokenRequest"): {"name": "leak", "role": "auditor"},
    ("POST", "plan", "PlanRequest"): {"algorithms": ["Ed25519"] * 3},
    ("POST", "verify", "VerifyRequest"): {"chain": ca("CN=a").certificate.pem},
    ("PUT", "profiles/leak", "Profile"): {"name": "leak", "extended_key_usages": ["serverAuth"]},
}


def assert_nothing_kept(server):
    assert not leaked(server.log.read_text())
    assert not leaked(json.dumps(server.get("audit", limit=500)))


def test_no_field_or_url_of_rest_repeats_a_key(server):
    schemas = server.anonymous.get("/openapi.json").json()["components"]["schemas"]
    for paste in PASTES:
        for (method, path, schema), sound in BODIES.items():
            fields = [{f: v} for f in schemas[schema]["properties"] for v in (paste, [paste])]
            for field in [*fields, {paste: 1}]:
                response = server.api.request(method, f"/api/v1/{path}", json=sound | field)
                assert response.is_client_error, (path, list(field))
                assert not leaked(response.text), (path, list(field))
        for path in ("certificates/", "certificates?name=", "issuers/", "audit?since=", "x/"):
            for client in (server.api, server.anonymous):
                assert not leaked(client.get(f"/api/v1/{path}{quote(paste, safe='')}").text), path
    assert_nothing_kept(server)


@pytest.mark.slow
def test_no_form_of_the_console_repeats_a_key(server):
    admin, tried = signed_in(server, "admin"), 0
    for page in ("issue", "verify", "access", "profiles/server", "issuers/ecdsa", "acme"):
        markup = admin.get(f"/console/{page}").text
        for path, form in re.findall(r'(?s)method="post" action="(.*?)"(.*?)</form>', markup):
            typed = re.findall(r'<(?:textarea|input type="text") id="\S+" name="(\w+)"', form)
            for paste in PASTES[::2] if typed else ():
                response = admin.post(path, **dict.fromkeys(typed, paste))
                assert response.is_client_error, path
                assert not leaked(response.text), path
                tried += 1
    assert tried >= 10
    assert "private key" in admin.post("/console/verify", chain=private()).text
    for path in ("certificates?name=", "audit?actor=", "issuers/"):
        assert not leaked(admin.get(f"/console/{path}{quote(PASTES[2], safe='')}").text), path
    stranger = type(admin)(server)
    assert not leaked(stranger.post("/console/login", name=PASTES[2], password="a").text)
    assert_nothing_kept(server)


def test_no_command_repeats_a_key(blank, tmp_path):
    (tmp_path / "key").write_text(private())
    for arguments, env in [
        (["issue", "--out", tmp_path, private()], None),
        (["issue", "--out", tmp_path, "--csr", tmp_path / "key"], None),
        (["init", "--hierarchy", tmp_path / "key"], None),
        (["status"], {"HASHROOT_TLS_KEY_FILE": private()}),
    ]:
        result = blank.run(*arguments, env=env, status=2)
        assert "private key" in result.stderr
        assert not leaked(result.stdout + result.stderr)


def test_the_python_client_sends_no_key(server):
    with hashroot.Client(server.url, "no token, so a request would be refused") as client:
        for call in (client.issue, client.verify):
            with pytest.raises(hashroot.HashrootError, match="this is a private key"):
                call(private())
    with pytest.raises(ValueError, match="validity") as refusal:
        hashroot.CertificateRequest(csr=CSR, validity=PASTES[2])
    assert not leaked(str(refusal.value))


@pytest.mark.parametrize("formatter", [logs._JsonFormatter, logs._TextFormatter])
def test_a_logged_failure_drops_the_key(formatter):
    failure = (ValueError, ValueError(private()), None)
    record = logging.LogRecord("a", logging.ERROR, "", 0, "at %s", (PASTES[2],), failure)
    line = formatter().format(record)
    assert line.count("[a private key]") == 2
    assert not leaked(line)
