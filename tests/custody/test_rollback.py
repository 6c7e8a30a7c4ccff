"""What an operator sees and does after a database, or a whole machine, has gone back in time."""

import shutil
from datetime import timedelta

import pytest
from cryptography import x509

from hashroot import clock
from tests.support.installation import XMSS, Installation, full_chain, wait_for
from tests.support.material import make_csr, xmss_index

CSR = make_csr("www.example.com")


def snapshot(ca, tmp_path):
    copy = Installation(shutil.copytree(ca.directory, tmp_path / "snapshot"))
    copy.token = ca.token
    return copy


def listed(server, issuer):
    crl = x509.load_der_x509_crl(server.plain.get(f"/crl/{issuer}.crl").content)
    return {f"{entry.serial_number:x}" for entry in crl}


def test_a_database_that_went_back(ca, tmp_path):
    old = snapshot(ca, tmp_path)
    with ca.serve() as server:
        spent = [server.issue(CSR, issuer="tree") for _ in range(3)]
        forgotten = server.issue(CSR)["serial"]
        server.post(f"certificates/{forgotten}/revoke", 200)
        wait_for(lambda: listed(server, "ecdsa"))
    shutil.rmtree(ca.directory / "data")
    shutil.copytree(old.directory / "data", ca.directory / "data")

    with ca.serve() as server:
        wait_for(lambda: listed(server, "ecdsa") == {forgotten})
        assert server.get("issuers/tree")["status"] == "frozen"
        assert "went back" in server.issue(CSR, 409, issuer="tree")["detail"]
        server.issue(CSR)
        assert "went back" in ca.run("key", "status", "tree").stdout

        explained = ca.run("key", "recover", "tree", status=1).stderr
        assert "pacing ceiling, 128" in explained
        assert "repeat later revocations" in explained
        assert server.get("issuers/tree")["status"] == "frozen"
        ca.run("key", "recover", "tree", "--trust-witness", stdin="y\n")

        after = xmss_index(server.issue(CSR, issuer="tree")["certificate"])
        assert after > max(xmss_index(each["certificate"]) for each in spent)
        server.publish_crl("ecdsa")
        assert listed(server, "ecdsa") == {forgotten}


@pytest.mark.slow
def test_the_tripwire_finds_a_resumed_snapshot(ca, tmp_path):
    old = snapshot(ca, tmp_path)
    with ca.serve() as server:
        lost = [full_chain(server.issue(CSR, issuer="tree")) for _ in range(2)]
        assert server.verify(lost[0])["valid"]
        assert server.get("issuers/tree")["status"] == "active"

    with old.serve() as server:
        forged = lost[0][:900] + lost[0][900:964][::-1] + lost[0][964:]
        server.anonymous.post("/api/v1/verify", json={"chain": forged})
        assert server.get("issuers/tree")["status"] == "active"

        server.verify(lost[0])
        assert "ledger does not know" in server.get("issuers/tree/key")["frozen_reason"]
        assert "ledger does not know" in next(old.keys_dir.glob("tree.*.witness")).read_text()
        assert not server.post("issuers/tree/key/audit", 200)["consistent"]

        assert server.post("issuers/tree/key/recover", 200)["next_index"] == 128
        for replayed in lost:
            server.verify(replayed)
        assert server.get("issuers/tree")["status"] == "active"
        audit = old.json("key", "audit", "tree")
        assert "2 signatures from this range" in audit["gaps"][-1]["explanation"]

        paced = server.api.post("/api/v1/certificates", json={"csr": CSR, "issuer": "tree"})
        assert (paced.status_code, paced.json()["code"]) == (429, "key_paced")
        due = clock.now() + timedelta(seconds=int(paced.headers["Retry-After"]))
        promised = clock.parse_time(server.get("issuers/tree")["state"]["next_signature_at"])
        assert abs(due - promised) < timedelta(minutes=5)


@pytest.mark.slow
def test_two_messages_at_one_index_are_a_compromise(ca, tmp_path):
    old = snapshot(ca, tmp_path)
    ca.run("issue", "a.example.com", "--issuer", "tree", "--out", tmp_path / "a")
    old.run("issue", "b.example.com", "--issuer", "tree", "--out", tmp_path / "b")

    before = shutil.copytree(old.directory / "data", tmp_path / "before")
    audit = old.json("key", "audit", "tree", tmp_path / "a/fullchain.pem", status=1)
    assert "compromised" in audit["problems"][0]["explanation"]
    assert audit["ignored"] == 1
    shutil.rmtree(old.directory / "data")
    shutil.copytree(before, old.directory / "data")
    refused = old.run("key", "recover", "tree", "--index", 500, "--yes", status=1)
    assert "cannot be recovered" in refused.stderr


@pytest.mark.slow
def test_the_audit_explains_gaps_and_finds_a_tampered_ledger(ca_on_each_database):
    ca = ca_on_each_database
    with ca.serve() as server, ca.authority() as authority:

        def execute(statement):
            with authority.database.write() as connection:
                connection.exec_driver_sql(statement)

        serials = [server.issue(CSR, issuer="tree")["serial"] for _ in range(4)]
        server.publish_crl("tree")
        execute("DELETE FROM certificate_names")
        execute(f"DELETE FROM certificates WHERE serial IN ('{serials[0]}', '{serials[1]}')")
        execute(f"UPDATE ledger SET signed = FALSE WHERE reference = '{serials[1]}'")
        audit = server.post("issuers/tree/key/audit", 200)
        assert (audit["consistent"], audit["signatures_checked"]) == (True, 4)
        assert [(gap["first"], gap["explanation"].split()[0]) for gap in audit["gaps"]] == [
            (0, "CRLs"),
            (2, "signed,"),
            (3, "reserved,"),
        ]

        execute(f"DELETE FROM ledger WHERE reference IN ('{serials[0]}', '{serials[3]}')")
        problems = server.post("issuers/tree/key/audit", 200)["problems"]
        assert {problem["first"] for problem in problems} == {2, 5}


def test_a_nearly_spent_key_warns_and_still_revokes(server):
    server.create_issuer("nearly-spent", XMSS, "slh-dsa-root", paced=False)
    key = "issuers/nearly-spent/key"
    assert server.post(f"{key}/acknowledge", 409)["code"] == "no_warning"
    serial = server.issue(CSR, issuer="nearly-spent")["serial"]

    server.post(f"{key}/recover", 200, index=950)
    assert "only 58 more" in server.get("issuers/nearly-spent")["warnings"][0]
    assert server.post(f"{key}/acknowledge", 200)["warnings"] == []
    server.post(f"{key}/recover", 200, index=1008)
    assert "only 0 more" in server.get(key)["warnings"][0]

    assert "reserved for CRLs" in server.issue(CSR, 409, issuer="nearly-spent")["detail"]
    server.post(f"certificates/{serial}/revoke", 200)
    wait_for(lambda: listed(server, "nearly-spent") == {serial})


@pytest.mark.slow
def test_freezing_and_destroying(ca):
    frozen = ca.json(
        "key", "freeze", "tree", "--reason", "audit", env={"HASHROOT_PASSPHRASE": None}
    )
    assert (frozen["status"], frozen["available"]) == ("frozen", 0)
    assert "no signing state" in ca.run("key", "status", "ecdsa", status=1).stderr

    ca.run("key", "destroy", "tree", status=1)
    assert list(ca.keys_dir.glob("tree.*.key"))
    assert ca.json("key", "destroy", "tree", "--yes")["status"] == "destroyed"
    assert not list(ca.keys_dir.glob("tree.*.key"))
    assert ca.json("key", "audit", "tree")["signatures_checked"] == 2
