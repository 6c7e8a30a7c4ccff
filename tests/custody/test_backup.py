import json
import shutil

import pytest
from cryptography import x509

from hashroot.authority.custody import backup
from hashroot.errors import BadInputError
from hashroot.identity.principals import machine
from hashroot.signer import seal
from hashroot.store import transfer
from tests.support.installation import PASSPHRASE, Installation, full_chain
from tests.support.material import flip_bit, make_csr, xmss_index

CSR = make_csr("secret-name.example.com")


def rows(ca):
    with ca.authority() as authority, authority.database.snapshot() as connection:
        tables = {}
        for table, chunk in transfer.dump(connection):
            # The timer chains the audit trail at any moment, so `audit verify` checks that part.
            unchained = {"position": None, "hash": None} if table == "audit_events" else {}
            tables.setdefault(table, set()).update(repr(row | unchained) for row in chunk)
    moving = (
        "ca",
        "key_states",
        "audit_head",
        "audit_checkpoints",
        "tallies",
        "attendance",
        "setbacks",
    )
    return {name: found for name, found in tables.items() if name not in moving}


@pytest.mark.slow
def test_from_sqlite_to_postgresql_and_back(ca, postgres, tmp_path):
    file, crl = tmp_path / "ca.backup", tmp_path / "ecdsa.crl"
    with ca.serve() as server:
        kept = server.issue(CSR)
        checkpoint = server.post("audit/checkpoint", 200)
        original = rows(ca)
        ca.run("backup", file)
        lost = xmss_index(server.issue(CSR, issuer="tree")["certificate"])
        server.post(f"certificates/{kept['serial']}/revoke", 200, reason="superseded")
    ca.run("crl", "publish", "ecdsa", "--out", crl)
    assert b"secret-name" not in file.read_bytes()
    assert file.stat().st_mode & 0o777 == 0o600

    second = Installation(tmp_path / "second", postgres.create_database())
    second.token = ca.token
    assert second.json("restore", file, "--crl", crl)["stateful"] == ["root", "tree"]
    restored = rows(second)
    for name in original.keys() - {"crls"}:
        assert original[name] - restored[name] == set(), name
    with second.serve() as server:
        assert server.issue(CSR, 409, issuer="tree")["code"] == "key_frozen"
        assert server.verify(full_chain(kept))["errors"][0]["code"] == "revoked"
        assert server.post("issuers/tree/key/recover", 200)["next_index"] > lost
        new = server.issue(CSR)
        assert server.post("audit/checkpoint", 200)["position"] > checkpoint["position"]
        assert server.post("audit/verify", 200, checkpoints=[checkpoint])["intact"]
        number = int(server.publish_crl("ecdsa")["number"])
        original = rows(second)
        second.run("backup", file)
    earlier = x509.load_der_x509_crl(crl.read_bytes()).extensions
    assert number > earlier.get_extension_for_class(x509.CRLNumber).value.crl_number

    third = Installation(tmp_path / "third")
    third.run("restore", file)
    restored = rows(third)
    for name in original.keys() - {"crls"}:
        assert original[name] - restored[name] == set(), name
    assert third.json("certificate", "show", new["serial"])["certificate"] == new["certificate"]
    assert third.json("audit", "verify")["checkpointed"] > checkpoint["position"]
    assert third.json("key", "status", "tree")["status"] == "frozen"


@pytest.mark.slow
def test_refusals_and_rehearsals_write_nothing(ca, tmp_path):
    file = tmp_path / "ca.backup"
    ca.run("backup", file)
    target = Installation(tmp_path / "target")
    assert target.json("restore", file, "--check")["issuers"] == ["root", "ecdsa", "tree"]
    assert ca.json("restore", file, "--check")["certificates"] == 4
    wrong = target.run("restore", file, status=1, env={"HASHROOT_PASSPHRASE": "wrong"})
    assert "passphrase is wrong" in wrong.stderr
    assert "already exists" in ca.run("restore", file, status=1).stderr
    assert "not a backup" in ca.run("backup", ca.keys_dir / seal.SEAL_FILE, status=1).stderr
    assert ca.json("key", "status", "tree")["status"] == "active"

    good = file.read_bytes()
    flips = [flip_bit(good, at) for at in (0, 20, 200, 900, len(good) // 2, len(good) - 1)]
    for damaged in (*flips, b"", good[:100], good[: len(good) // 2], good[:-1], good + b"\0"):
        file.write_bytes(damaged)
        with pytest.raises(BadInputError, match="damaged"):
            backup.restore(
                target.settings, machine("test"), file, lambda _: PASSPHRASE.encode(), check=False
            )
    assert not target.directory.exists()


def test_a_backup_that_would_not_restore_never_replaces_a_good_one(ca, tmp_path):
    file = tmp_path / "ca.backup"
    (ca.keys_dir / "stray.key").write_text("not ours")
    with ca.serve():
        ca.run("backup", file)
        good = file.read_bytes()
        victims = {
            next(ca.keys_dir.glob("ecdsa.*.key")): "secret",
            ca.keys_dir / "seal.json": "master_key",
        }
        for path, field in victims.items():
            original = path.read_text()
            fields = json.loads(original)
            path.write_text(json.dumps(fields | {field: "AAAA" + fields[field]}))
            assert "damaged" in ca.run("backup", file, status=1).stderr
            path.write_text(original)
    assert file.read_bytes() == good


@pytest.mark.slow
def test_a_lost_database_is_restored_beside_the_surviving_keys(ca, tmp_path):
    file = tmp_path / "ca.backup"
    ca.run("backup", file)
    issued = ca.json("issue", "a.example.com", "--issuer", "tree", "--out", tmp_path)
    ca.run("issuer", "create", "later", "--algorithm", "Ed25519", "--parent", "root")
    ca.run("crl", "export", "later", "--out", tmp_path / "later.crl")
    shutil.rmtree(ca.directory / "data")

    said = ca.run("restore", file, "--crl", tmp_path / "later.crl").stderr
    assert all(
        each in said for each in ("CRL was left out", "tokens work: admin", "tree is frozen")
    )
    revoked = ca.json("revoke", issued["serial"], "--issuer", "tree")
    assert "frozen" in revoked["warnings"][0]
    recovered = ca.json("key", "recover", "tree", "--trust-witness", "--yes")
    assert recovered["next_index"] == xmss_index(issued["certificate"]) + 1
    ca.run("crl", "publish", "tree", "--out", tmp_path / "tree.crl")
    (entry,) = x509.load_der_x509_crl((tmp_path / "tree.crl").read_bytes())
    assert entry.serial_number == int(issued["serial"], 16)
