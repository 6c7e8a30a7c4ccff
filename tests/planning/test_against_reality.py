"""Plans, beside the certificates that a CA issues and the handshakes that OpenSSL makes of them."""

import base64
import subprocess
from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.x509 import ocsp

from hashroot.crypto import algorithms
from hashroot.pkix import csr, names
from hashroot.pkix.reader import Kind, to_pem
from tests.planning.wire import HOST, handshake
from tests.support.console import unique
from tests.support.installation import XMSS
from tests.support.material import parse, to_der

CHAINS = [
    ("ECDSA-P384", "ECDSA-P256", "ECDSA-P256"),
    ("Ed448", "RSA-2560", "Ed25519", "RSA-2048"),
    (XMSS, "ML-DSA-65", "ML-DSA-44"),
    ("SLH-DSA-SHA2-128s", "Falcon-1024", "Falcon-512"),
    ("ML-DSA-87", "XMSSMT-SHA2_20/4_192", "ML-DSA-44", "ML-DSA-65"),
    ("HSS-SHA256_H5_W8_H5_W4", "SLH-DSA-SHA2-128f", "ECDSA-P521"),
    ("MLDSA87-ECDSA-P384-SHA512", "MLDSA44-RSA2048-PSS-SHA256", "MLDSA65-Ed25519-SHA512"),
    ("ECDSA-P384+HSS-SHA256_H10_W8", "ECDSA-P256+ML-DSA-44", "ECDSA-P256+Falcon-512"),
]


def make_issuers(server, chain):
    made = []
    for level in chain[:-1]:
        first, _, second = level.partition("+")
        name, parent = unique("plan"), made[-1] if made else None
        server.create_issuer(name, first, parent, alt_algorithm=second or None)
        made.append(name)
    return made


def issue(server, algorithm, **options):
    keys = [algorithms.by_name(name).generate() for name in algorithm.split("+")]
    request = csr.make_csr(keys[0], [names.dns_name(HOST)], *keys[1:])
    return keys[0], server.issue(to_pem(request, Kind.CSR), **options)


def sizes(server, issued):
    chain = [server.root_pem(issued["root"]), *reversed(issued["chain"]), issued["certificate"]]
    return [len(to_der(pem)) for pem in chain]


def report(what, planned, real):
    worst = max(abs(a - b) / b for a, b in zip(planned, real, strict=True))
    print(f"{what}: planned {planned}, real {real}, off by at most {worst:.2%}")  # noqa: T201


@pytest.mark.parametrize("chain", CHAINS, ids=" ".join)
def test_certificate_sizes(server, chain):
    issuers = make_issuers(server, chain)
    real = sizes(server, issue(server, chain[-1], issuer=issuers[-1])[1])
    planned = server.post("plan", 200, algorithms=chain, issuers=issuers)["certificate_bytes"]
    report(chain, planned, real)
    assert planned == pytest.approx(real, rel=0.03)
    if not any(varies in "".join(chain) for varies in ("ECDSA", "Falcon")):
        assert planned == real


@pytest.mark.parametrize(
    "chain",
    [
        ("ECDSA-P384", "ECDSA-P256", "ECDSA-P256"),
        (XMSS, "ECDSA-P256", "ECDSA-P256"),
        ("SLH-DSA-SHA2-128f", "ML-DSA-65", "ML-DSA-44"),
        (XMSS, "Falcon-512", "Falcon-512"),
    ],
    ids=" ".join,
)
def test_the_command_foresees_the_default_hierarchy_without_a_ca(server, blank, chain):
    root = {"E": "classic-root", "X": "xmss-root", "S": "slh-dsa-root"}[chain[0][0]]
    real = sizes(server, issue(server, chain[-1], root=root)[1])
    assert blank.json("plan", *chain)["certificate_bytes"] == pytest.approx(real, rel=0.03)
    assert not blank.directory.exists()


def fetch_staple(server, issued):
    leaf, issuer = parse(issued["certificate"]), parse(issued["chain"][0])
    request = ocsp.OCSPRequestBuilder().add_certificate(leaf, issuer, hashes.SHA1()).build()  # noqa: S303
    body = request.public_bytes(serialization.Encoding.DER)
    headers = {"Content-Type": "application/ocsp-request"}
    answer = server.plain.post("/ocsp", content=body, headers=headers).content
    assert ocsp.load_der_ocsp_response(answer).certificate_status is ocsp.OCSPCertStatus.GOOD
    return answer


def test_a_delegated_staple(server):
    chain = ("ML-DSA-44", "XMSSMT-SHA2_20/4_256", "ML-DSA-44")
    issuers = make_issuers(server, chain)
    staple = fetch_staple(server, issue(server, chain[-1], issuer=issuers[-1])[1])
    plan = server.post("plan", 200, algorithms=chain, issuers=issuers, stapling=True)
    assert plan["handshake"]["flights"][1]["parts"]["staple"] == len(staple)


def test_timed_crls_count_against_a_stateful_key(server):
    chain = ("XMSSMT-SHA2_20/4_256", "XMSSMT-SHA2_20/4_256", "ML-DSA-44")
    issuers = make_issuers(server, chain)
    plan = server.post("plan", 200, algorithms=chain, rate=0, ca_rate=0)
    for name, level in zip(issuers, plan["levels"], strict=False):
        crl = x509.load_der_x509_crl(server.plain.get(f"/crl/{name}.crl").content)
        days = (crl.next_update_utc - crl.last_update_utc) / timedelta(days=1)
        assert level["key_life"]["signatures_per_day"] == pytest.approx(2 / days, rel=0.02)
        assert level["key_life"]["capacity"] == server.get(f"issuers/{name}")["state"]["capacity"]


@pytest.mark.parametrize(
    ("root", "intermediate", "leaf"),
    [
        ("classic-root", "ecdsa", "ECDSA-P256"),
        ("slh-dsa-root", "ecdsa", "ECDSA-P256"),
        ("slh-dsa-root", "ml-dsa", "ML-DSA-65"),
        ("slh-dsa-root", "falcon", "ML-DSA-65"),
        ("xmss-root", "ecdsa", "ECDSA-P256"),
    ],
)
def test_what_openssl_can_verify(
    server, openssl, legacy_openssl, tmp_path, root, intermediate, leaf
):
    _, issued = issue(server, leaf, issuer=intermediate, root=root)
    (tmp_path / "root").write_text(server.root_pem(root))
    (tmp_path / "chain").write_text("".join(issued["chain"]))
    (tmp_path / "leaf").write_text(issued["certificate"])
    chain = [*(server.get(f"issuers/{name}")["algorithm"] for name in (root, intermediate)), leaf]
    fits = {fit["name"]: fit for fit in server.post("plan", 200, algorithms=chain)["clients"]}
    for name, program in (("openssl-3.0", legacy_openssl), ("openssl-3.6", openssl.path)):
        command = [program, "verify", "-trusted", "root", "-untrusted", "chain", "leaf"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        assert fits[name]["usable"] == (result.returncode == 0), result.stderr


CLASSICAL = ("classic-root", "ECDSA-P384", "ECDSA-P256", "ECDSA-P256")
STEP_ONE = ("slh-dsa-root", "SLH-DSA-SHA2-128f", "ECDSA-P256", "ECDSA-P256")
STEP_TWO = ("slh-dsa-root", "SLH-DSA-SHA2-128f", "ML-DSA-65", "ML-DSA-44")


@pytest.mark.parametrize(
    ("chain", "group", "options"),
    [
        (CLASSICAL, "X25519", ""),
        (CLASSICAL, "P-256", "mutual"),
        (CLASSICAL, "P-384", "stapling"),
        (CLASSICAL, "X25519", "cached_intermediates"),
        (CLASSICAL, "X25519MLKEM768", ""),
        (STEP_ONE, "MLKEM512", "mutual"),
        (STEP_ONE, "SecP256r1MLKEM768", "stapling"),
        (STEP_TWO, "X25519MLKEM768", ""),
        (STEP_TWO, "X25519MLKEM768", "mutual stapling"),
        (STEP_TWO, "MLKEM768", "mutual cached_intermediates"),
        (STEP_TWO, "MLKEM1024", "stapling"),
        (STEP_TWO, "SecP384r1MLKEM1024", "mutual"),
    ],
    ids=lambda value: " ".join(value[1:]) if isinstance(value, tuple) else value,
)
def test_handshake_bytes(server, openssl, tmp_path, chain, group, options):
    root, *chain = chain
    options = dict.fromkeys(options.split(), True)
    key, issued = issue(server, chain[-1], root=root, profile="server-client")
    label = "PRIVATE KEY-----\n"
    pem = f"-----BEGIN {label}{base64.encodebytes(key.pkcs8).decode()}-----END {label}"
    (tmp_path / "key.pem").write_text(pem)
    (tmp_path / "cert.pem").write_text(issued["certificate"])
    (tmp_path / "chain.pem").write_text("".join(issued["chain"]))
    (tmp_path / "root.pem").write_text(server.root_pem(root))
    staple = tmp_path / "staple.der" if "stapling" in options else None
    if staple:
        staple.write_bytes(fetch_staple(server, issued))
    mutual, cached = "mutual" in options, "cached_intermediates" in options

    real = handshake(openssl, tmp_path, group, mutual=mutual, staple=staple, cached=cached)

    options |= {"key_exchange": group, "profile": "server-client"}
    plan = server.post("plan", 200, algorithms=chain, **options)["handshake"]
    planned = [flight["bytes"] for flight in plan["flights"]]
    report(f"{chain} {options}", [*planned, plan["bytes"]], [*real, sum(real)])
    assert planned == pytest.approx(real, rel=0.05)
    assert plan["bytes"] == pytest.approx(sum(real), rel=0.05)
