"""Keys in SoftHSM and in Kryoptic."""

import hashlib
import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509 import ocsp

import hashroot
from hashroot.errors import HashrootError
from hashroot.signer.keystores.cryptoki.library import Library
from hashroot.signer.keystores.cryptoki.pin import Pin
from tests.support.console import signed_in
from tests.support.installation import XMSS, Installation, laid_out, wait_for
from tests.support.material import make_csr, parse
from tests.support.tokens import PIN

CSR = make_csr("a.example.com")
IN_FILES = (laid_out("soft-root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "soft-root"))
HSM = {"key_store": "hsm"}
NO_PASSPHRASE = {"HASHROOT_PASSPHRASE": None}


def in_token(root, intermediate):
    return (laid_out("root", root, **HSM), laid_out("held", intermediate, "root", **HSM))


def codes(server):
    return {each["code"] for each in server.get("concerns")["items"]}


def ocsp_request(issued):
    leaf, issuer = parse(issued["certificate"]), parse(issued["chain"][0])
    request = ocsp.OCSPRequestBuilder().add_certificate(leaf, issuer, hashes.SHA256())
    nonce = x509.OCSPNonce(hashlib.sha256(str(time.time()).encode()).digest())
    return request.add_extension(nonce, critical=False).build().public_bytes(Encoding.DER)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "root", "intermediate"),
    [("softhsm", "RSA-2048", "ECDSA-P384"), ("kryoptic", "SLH-DSA-SHA2-128f", "ML-DSA-65")],
)
@pytest.mark.fuller_as_root("Only root can see which libraries the supervisor has loaded.")
def test_a_token_goes_away_under_load_and_returns(
    request, blank, openssl, tmp_path, kind, root, intermediate
):
    token = request.getfixturevalue(kind)
    ca = token.attach(blank).init([*IN_FILES, *in_token(root, intermediate)])
    answers, stop = {"held": [], "ecdsa": [], "ocsp": []}, threading.Event()

    def keep_asking(what):
        while not stop.wait(0.02):
            if what == "ocsp":
                content = server.plain.post("/ocsp", content=ocsp_request(first)).content
                answers[what].append(ocsp.load_der_ocsp_response(content).response_status.name)
            else:
                got = server.api.post("/api/v1/certificates", json={"csr": CSR, "issuer": what})
                answers[what].append((got.status_code, got.json().get("code")))

    def all_work_again():
        since = {what: len(seen) for what, seen in answers.items()}
        good = ((201, None), "SUCCESSFUL")
        wait_for(lambda: all(sum(a in good for a in answers[w][n:]) > 5 for w, n in since.items()))

    with ca.serve() as server, ThreadPoolExecutor() as pool:
        first = server.issue(CSR, issuer="held")
        load = [pool.submit(keep_asking, what) for what in (*answers, "held")]
        try:
            all_work_again()
            token.pull()
            wait_for(lambda: answers["held"][-1][0] == 503 and "key_unusable" in codes(server))
            assert server.anonymous.get("/readyz").status_code == 200
            assert server.get("key-stores")["items"][0]["fault"]
            metrics = server.anonymous.get("/metrics").text
            assert 'hashroot_key_usable{issuer="held"} 0.0' in metrics
            assert 'hashroot_key_usable{issuer="ecdsa"} 1.0' in metrics
            server.post(f"certificates/{first['serial']}/revoke", 200)
            wait_for(lambda: answers["ocsp"][-1] == "TRY_LATER")
            token.put_back()
            all_work_again()
            wait_for(lambda: "key_unusable" not in codes(server))
        finally:
            stop.set()
        for each in load:
            each.result()
        assert set(answers["ecdsa"]) == {(201, None)}
        assert set(answers["held"]) == {(201, None), (503, "token_unavailable")}

        supervisor = [] if os.geteuid() else [server.process.pid]
        for pid in (*supervisor, *server.children("hashroot.server.worker")):
            assert token.module.name not in Path(f"/proc/{pid}/maps").read_text()
        last = server.issue(CSR, issuer="held")
        for name in ("root", "held"):
            server.publish_crl(name)
        (tmp_path / "root.pem").write_text(server.root_pem("root"))
        (tmp_path / "above.pem").write_text(last["chain"][0])
        (tmp_path / "crls.pem").write_text(server.anonymous.get("/crl/held/chain.pem").text)
        verify = ("verify", "-CAfile", tmp_path / "root.pem", "-untrusted", tmp_path / "above.pem")
        verify += ("-crl_check_all", "-CRLfile", tmp_path / "crls.pem")
        openssl(*verify, input=last["certificate"].encode())
        refused = openssl(*verify, input=first["certificate"].encode(), check=False)
        assert b"certificate revoked" in refused.stderr
        answer = server.plain.post("/ocsp", content=ocsp_request(last)).content
        (tmp_path / "answer").write_bytes(answer)
        checked = openssl(
            *("ocsp", "-respin", tmp_path / "answer", "-CAfile", tmp_path / "root.pem"),
            *("-verify_other", tmp_path / "above.pem"),
        )
        assert b"verify OK" in checked.stderr
        assert PIN not in server.log.read_text()


@pytest.mark.parametrize(
    ("kind", "wanted"),
    [
        ("softhsm", ("ECDSA-P256", "ECDSA-P521", "RSA-3072", "Ed25519", "Ed448")),
        ("kryoptic", ("ML-DSA-44", "ML-DSA-87", "SLH-DSA-SHAKE-128f", "Ed25519", "Ed448")),
    ],
)
def test_signing_keys_of_each_algorithm(request, blank, kind, wanted):
    token = request.getfixturevalue(kind)
    with (
        token.attach(blank).init(IN_FILES).serve() as server,
        hashroot.Client(server.url, blank.token) as client,
    ):
        (store,) = client.key_stores()
        assert set(wanted) <= set(store.algorithms)
        (image := blank.directory / "image").write_bytes(b"firmware")
        for number, algorithm in enumerate(wanted):
            made = client.create_signing_key(
                f"k{number}", algorithm=algorithm, issuer="ecdsa", **HSM
            )
            assert (made.key_store, made.status) == ("hsm", "active")
            digest = hashlib.sha512(b"firmware").hexdigest()
            raw = {"digest": digest, "digest_algorithm": "sha512", "format": "raw"}
            server.post(f"signing-keys/{made.name}/signatures", **raw)
            signature = client.sign(image, key=made.name)
            trust = server.root_pem("soft-root")
            assert hashroot.verify_signature(image, signature.signature, trust=trust)
    flags = "[key[Attribute.EXTRACTABLE], key[Attribute.SENSITIVE], key[Attribute.DECRYPT]]"
    keys = "session.get_objects({Attribute.CLASS: ObjectClass.PRIVATE_KEY})"
    assert token.run(f"for key in {keys}: print({flags})") == "[False, True, False]\n" * 5


def test_three_stores_in_one_chain_with_responders_in_a_token(blank, softhsm, kryoptic):
    softhsm.attach(blank, "classic-hsm")
    layout = (
        laid_out("root", "ECDSA-P256", key_store="classic-hsm"),
        laid_out("tree", XMSS, "root", responder_key_store="hsm"),
    )
    with kryoptic.attach(blank).init(layout).serve() as server:
        issued = server.issue(CSR, issuer="tree")
        answer = server.plain.post("/ocsp", content=ocsp_request(issued)).content
        assert ocsp.load_der_ocsp_response(answer).certificate_status.name == "GOOD"
        needed = {each["name"]: each["keys"] for each in server.get("key-stores")["items"]}
        assert needed == {"classic_hsm": ["root"], "hsm": ["tree"]}
        admin = signed_in(server, "admin")
        assert "classic_hsm" in admin.get("/console/nodes").text
        assert "the token of classic_hsm" in admin.get("/console/issuers/root").text
        assert '<option value="hsm"' in admin.get("/console/new-issuer").text

        done = server.post("issuers/root/rotate", 200, successor="root-2")
        assert done["successor"]["key_store"] == "classic_hsm"
    assert [each.partition(".")[0] for each in kryoptic.labels()] == ["tree"]


def test_a_missing_algorithm_is_named_before_anything_is_made(blank, softhsm):
    ca = softhsm.attach(blank)
    file = ca.hierarchy_file(in_token("ECDSA-P256", "ML-DSA-65"))
    assert "lacks ML-DSA-65" in ca.run("init", "--hierarchy", file, status=1).stderr
    assert not list(ca.keys_dir.glob("*.key"))
    with ca.init(IN_FILES).serve() as server:
        for fields, cause in (
            ({"algorithm": "ECDSA-P256", "alt_algorithm": "ML-DSA-44", **HSM}, "lacks ML-DSA-44"),
            ({"algorithm": XMSS, **HSM}, f"keeps no {XMSS} key in a token"),
            ({"algorithm": XMSS, "responder_key_store": "hsm"}, "which the responders of new need"),
        ):
            assert (
                cause
                in server.post("issuers", 422, name="new", parent="soft-root", **fields)["detail"]
            )
        unknown = server.post("issuers", 400, name="new", algorithm="Ed25519", key_store="other")
        assert "only files, hsm" in unknown["detail"]
    assert softhsm.labels() == []


@pytest.mark.slow
def test_a_wrong_pin_is_tried_once(blank, kryoptic):
    """Kryoptic counts wrong PINs, and would lock after ten."""
    ca = kryoptic.attach(blank).init([*IN_FILES, *in_token("ML-DSA-44", "ML-DSA-44")])
    kryoptic.pin_file.write_text("not the pin")
    for _ in range(11):
        assert "refused the PIN" in ca.json("key", "stores", status=1)["items"][0]["fault"]
    assert "not the pin" not in (ca.keys_dir / "hsm.refused-pins").read_text()
    with ca.serve() as server:
        assert server.issue(CSR, 503, issuer="held")["code"] == "token_pin_refused"
        server.issue(CSR, issuer="ecdsa")
        kryoptic.pin_file.write_text(PIN + "\r\n", encoding="utf-16")
        wait_for(lambda: "key_unusable" not in codes(server))
        server.issue(CSR, issuer="held")


@pytest.mark.slow
def test_adopting_needs_the_passphrase_and_never_deletes(blank, softhsm, openssl, tmp_path):
    ca = softhsm.attach(blank).init(IN_FILES)
    softhsm.run("session.generate_keypair(KeyType.RSA, 2048, label='old', store=True)")
    adopt = ("issuer", "create", "adopted", "--key-store", "hsm", "--key-label")
    with ca.serve() as server:
        asked = {"name": "stolen", "algorithm": "RSA-2048", "key_label": "old", **HSM}
        assert server.post("issuers", 422, **asked)["code"] == "passphrase_needed"
        for label, algorithm, cause in (
            ("absent", "RSA-2048", "holds 0 private keys"),
            ("old", "RSA-3072", "it is RSA-2048"),
            ("old", "ECDSA-P256", "of another type"),
        ):
            assert cause in ca.run(*adopt, label, "--algorithm", algorithm, status=1).stderr
        made = ca.json(*adopt, "old", "--algorithm", "RSA-2048")
        server.create_issuer("below", "Ed25519", "adopted")
    again = ("signing-key", "create", "twin", "--issuer", "ecdsa", "--algorithm", "RSA-2048")
    twin = ca.run(*again, "--key-store", "hsm", "--key-label", "old", status=1)
    assert "already the key of adopted" in twin.stderr
    assert "stays in the token" in ca.run("key", "destroy", "adopted", "--yes").stderr
    assert softhsm.labels() == ["old"]

    other = softhsm.attach(Installation(tmp_path / "other")).init(IN_FILES, "--organization", "B")
    (tmp_path / "ca.pem").write_text(made["certificate"])
    softhsm.run("session.generate_keypair(KeyType.RSA, 2048, label='another', store=True)")
    take_over = ("issuer", "import", tmp_path / "ca.pem", "--no-revocations", "--key-store", "hsm")
    assert (
        "not the certificate's" in other.run(*take_over, "--key-label", "another", status=1).stderr
    )
    assert other.json(*take_over, "--key-label", "old")["crl"]


@pytest.mark.slow
def test_backups_hold_references_and_destroying_reaches_the_token(blank, softhsm, tmp_path):
    ca = softhsm.attach(blank).init([*IN_FILES, *in_token("ECDSA-P256", "ECDSA-P256")])
    ca.run("backup", tmp_path / "earlier")
    made = ca.run("backup", tmp_path / "backup", "--json")
    assert json.loads(made.stdout)["references"] == {"root": "hsm", "held": "hsm"}
    assert "only references" in made.stderr

    restored = Installation(tmp_path / "restored")
    assert "only references" in restored.run("restore", tmp_path / "backup").stderr
    issue = ("issue", "a.example.com", "--issuer", "held", "--out", tmp_path / "out")
    assert "add [key_stores.hsm]" in restored.run(*issue, status=1).stderr
    restored.run("status", status=1)
    assert "since the CA was restored" in str(restored.json("doctor", "--offline", status=None))
    softhsm.attach(restored).run(*issue)

    softhsm.pull()
    assert "is not present" in ca.run("key", "destroy", "held", "--yes", status=1).stderr
    softhsm.put_back()
    assert "deleted from its token" in ca.run("key", "destroy", "held", "--yes").stderr
    assert [each.partition(".")[0] for each in softhsm.labels()] == ["root"]
    assert "holds no key with the label" in restored.run(*issue, status=1).stderr


@pytest.mark.slow
def test_a_token_unseals_and_the_passphrase_is_the_way_back(blank, softhsm, tmp_path):
    layout = (laid_out("root", XMSS), laid_out("ecdsa", "ECDSA-P256", "root"))
    ca = softhsm.attach(blank, settings='unseal_key_store = "hsm"').init(layout)
    ca.run("crl", "publish", "root", env=NO_PASSPHRASE)
    ca.run("key", "lock", "root", env=NO_PASSPHRASE)
    assert (
        "needs the passphrase" in ca.run("key", "open", "root", env=NO_PASSPHRASE, status=1).stderr
    )

    before = (ca.keys_dir / "token_seal.json").read_bytes()
    (tmp_path / "new").write_text("another passphrase")
    ca.run("passphrase", "change", "--new-passphrase-file", tmp_path / "new")
    softhsm.pull()
    ca.run("crl", "publish", "root", env=NO_PASSPHRASE, status=1)
    ca.run("crl", "publish", "root", env={"HASHROOT_PASSPHRASE": "another passphrase"})
    with ca.serve(env=NO_PASSPHRASE) as server:
        assert server.issue(CSR, 503)["code"] == "signer_sealed"
        wait_for(lambda: "node_trouble" in codes(server))
        softhsm.put_back()
        wait_for(lambda: server.anonymous.get("/readyz").is_success)
        server.issue(CSR)

    (ca.keys_dir / "token_seal.json").write_bytes(before)
    assert "sealed" in ca.run("crl", "publish", "root", env=NO_PASSPHRASE, status=1).stderr


def test_a_pin_file_is_read_without_guessing_and_kept_private(blank, softhsm):
    softhsm.attach(blank)
    pin = Pin("hsm", softhsm.pin_file, blank.directory)
    for content, cause in (("1234 \n", "with a space"), ("12\n34", "one line"), ("", "one line")):
        softhsm.pin_file.write_text(content)
        with pytest.raises(HashrootError, match=cause), pin.trying():
            pass
    softhsm.pin_file.write_text("\r\n12 34\r\n  \r\n", "utf-8-sig")
    with pin.trying() as read:
        assert read == "12 34"
    softhsm.pin_file.chmod(0o644)
    assert f"may use {softhsm.pin_file}" in str(blank.json("doctor", "--offline", status=1))


def test_a_call_that_hangs_holds_up_no_caller_for_long():
    library, release = Library("unused"), threading.Event()
    with pytest.raises(TimeoutError):
        library.run(release.wait, 0.1)
    with pytest.raises(TimeoutError):
        library.run(pytest.fail, 60)
    release.set()
    wait_for(lambda: not library._is_stuck())
    assert library.run(lambda: "again", 60) == "again"
