"""Mutual TLS 1.3 between OpenSSL 3.6's own server and client, under the SLH-DSA root."""

import pytest

from tests.tls.peers import NAMES, STEPS, listening, s_client, s_server

ROOT = "slh-dsa-root"
SCHEMES = {"ECDSA-P256": "ecdsa_secp256r1_sha256", "ML-DSA-65": "mldsa65"}
# What the judge says, and the alert that the wrong peer gets.
FAULTS = {
    "other root": ("unable to get local issuer certificate", "unknown ca"),
    "wrong name": ("hostname mismatch", "bad certificate"),
    "wrong purpose": ("unsuitable certificate purpose", "unsupported certificate"),
    "revoked": ("certificate revoked", "certificate revoked"),
}

each_step = pytest.mark.parametrize("algorithm", STEPS.values(), ids=STEPS)


@pytest.fixture
def good(pki, algorithm):
    return {role: pki.issue(algorithm, ROOT, profile=role) for role in NAMES}


@pytest.fixture
def demands(pki, good, tmp_path):
    """The options with which one end judges a peer in this role."""

    def options(role):
        trust = tmp_path / f"trust-{role}.pem"
        trust.write_text(pki.ca.root_pem(ROOT) + pki.crls(good[role]).read_text())
        return [
            *("-tls1_3", "-groups", "X25519MLKEM768", "-CAfile", trust, "-crl_check_all"),
            *("-no-CApath", "-no-CAstore", "-verify_return_error"),
            *("-verify_hostname", NAMES[role], "-Verify" if role == "client" else "-verify", "2"),
        ]

    return options


def exchange(openssl, demands, peers):
    with s_server(openssl.path, peers["server"], *demands("client")) as server:
        return s_client(openssl.path, server.port, peers["client"], *demands("server"))


@each_step
def test_both_ends_accept_each_other(openssl, good, demands, algorithm):
    with s_server(openssl.path, good["server"], *demands("client")) as server:
        said = s_client(openssl.path, server.port, good["client"], *demands("server"))
        assert "olleh" in said
        assert server.said(r"^Peer certificate: CN=(.*)")[1] == NAMES["client"]
        assert server.said(r"^Verification: (.*)")[1] == "OK"
    assert "Negotiated TLS1.3 group: X25519MLKEM768" in said
    assert f"Peer signature type: {SCHEMES[algorithm]}" in said
    assert "sigalg: SLH-DSA-SHA2-128f" in said
    assert "Verify return code: 0 (ok)" in said


@each_step
@pytest.mark.parametrize("fault", [*FAULTS, "none"])
def test_a_wrong_client_is_refused(openssl, pki, good, demands, algorithm, fault):
    wrong = pki.wrong_peer(fault, algorithm, ROOT, "client")
    said = exchange(openssl, demands, good | {"client": wrong})
    assert f"alert {FAULTS[fault][1] if wrong else 'certificate required'}" in said
    assert "olleh" not in said


@each_step
@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_server_is_refused(openssl, pki, good, demands, algorithm, fault):
    wrong = pki.wrong_peer(fault, algorithm, ROOT, "server")
    said = exchange(openssl, demands, good | {"server": wrong})
    assert f"Verification error: {FAULTS[fault][0]}" in said
    assert "olleh" not in said


@each_step
def test_a_server_without_a_certificate_gets_no_handshake(openssl, good, demands):
    with listening(openssl.path, "s_server", "-accept", "127.0.0.1:0", "-rev", "-nocert") as server:
        said = s_client(openssl.path, server.port, good["client"], *demands("server"))
    assert "alert protocol version" in said  # how OpenSSL says so
    assert "olleh" not in said
