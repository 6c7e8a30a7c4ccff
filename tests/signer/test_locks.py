"""What a web process that was taken over gets from the signer, once a root is locked."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from hashroot.errors import HashrootError
from hashroot.signer.client import SignerClient
from hashroot.signer.lock_list import LockList
from hashroot.signer.messages import KeySpec, Purpose, RecoveryOrder, Role
from hashroot.signer.service import Signer
from hashroot.store import ca as ca_row
from hashroot.store import keys, shared_keys
from hashroot.store.tables import issuers
from tests.support.console import signed_in
from tests.support.installation import XMSS, laid_out, wait_for
from tests.support.material import make_csr
from tests.support.signing import SECRET, certificate_body, refusal

LAYOUT = (laid_out("root", XMSS), laid_out("ecdsa", "ECDSA-P256", "root"))
NO_PASSPHRASE = {"HASHROOT_PASSPHRASE": None}


def sign_ca(bench):
    return bench.signer.sign(bench.key.key_id, Purpose.CERTIFICATE, [bench.certificate_body(True)])


def stored(bench):
    with bench.database.read() as connection:
        return ca_row.locks(connection)


def store(bench, content):
    with bench.database.write() as connection:
        ca_row.set_locks(connection, content)


@pytest.fixture
def locked(bench):
    bench.create("Ed25519", Role.ROOT)
    bench.signer.lock_key(bench.key.key_id, "test")
    return bench


def test_a_taken_over_web_process_gets_nothing_but_crls(blank):
    ca = blank.init(LAYOUT)
    with ca.serve() as server, ca.authority() as authority:
        server.post("issuers/root/key/lock", 200)
        root, below = map(authority.hierarchy().issuer, ("root", "ecdsa"))
        signer, database = SignerClient(ca.settings.default_signer_socket), authority.database
        body = certificate_body(root.keys[0], is_ca=True, issuer=root.subject)
        with database.write() as connection:  # it can write to the database, too
            ca_row.set_locks(connection, LockList(serials={"root": 2**62}).encode())
            shared_keys.set_seal(connection, (ca.keys_dir / "seal.json").read_bytes())
            keys.mark_destroyed(connection, below.key_id)
            connection.execute(update(issuers).where(issuers.c.id == root.id).values(name="other"))
        order = RecoveryOrder(
            actor="x", address=None, trust_witness=False, index=1000, dry_run=False
        )
        spec = KeySpec(issuer="x", algorithm="Ed25519", role=Role.ROOT, purposes=(), subject=b"")
        attempts = {
            "sign": {"key_id": root.key_id, "purpose": Purpose.CERTIFICATE, "bodies": [body]},
            "recover": {"key_id": root.key_id, "order": order},
            "destroy_key": {"key_id": below.key_id},
            "check_destroy": {"key_id": root.key_id},
            "export_keys": {"key_ids": [], "optional_ids": []},
            "share_keys": {"wanted": True},
            "set_extra_witness": {"location": str(ca.directory), "wanted": True},
            "open_key": {"name": "root", "seconds": 60},
            "unlock_key": {"name": "root"},
            "adopt_key": {"spec": spec.model_copy(update={"label": "a"}), "spki": None},
        }
        harmless = {"status", "unseal", "examine_keys", "key_faults", "witnesses", "last_crl"}
        harmless |= {"key_stores", "check_key_store", "lock_key", "secret_keys", "upkeep"}
        harmless |= {"last_shard", "newer_shards"}
        # New keys are trusted by nobody, and a root has no purpose for code.
        harmless |= {"create_key", "import_key", "sign_code"}
        assert attempts.keys() | harmless == set(Signer.OPERATIONS)
        for operation, arguments in attempts.items():
            for guess in ({}, {"passphrase": b"a guess"}):
                with pytest.raises(HashrootError):
                    signer._call(operation, arguments | guess)
        for purpose in set(Purpose) - {Purpose.CRL, Purpose.CMS, Purpose.RAW}:
            refusal(signer.sign, root.key_id, purpose, [body], code="key_locked")

        signer.examine_keys()
        with database.write() as connection:
            assert not shared_keys.key_ids(connection)
            assert "root" in LockList.read(ca_row.locks(connection)).locked
            ca_row.start_generation(connection)
            connection.execute(update(issuers).where(issuers.c.id == root.id).values(name="root"))
        assert (ca.keys_dir / f"{below.key_id}.key").exists()
        server.publish_crl("root")
        assert {each["purpose"] for each in server.get("issuers/root/key/ledger")["items"][:1]} == {
            "crl"
        }


@pytest.mark.slow
def test_an_operator_locks_opens_and_unlocks(blank, tmp_path):
    ca = blank.init(LAYOUT)

    def advice():
        findings = ca.json("doctor", "--offline", status=None)["findings"]
        return "".join(each["advice"] for each in findings if each["check"] == "locks")

    assert "hashroot key lock" in advice()
    create = {"name": "new", "algorithm": "Ed25519", "parent": "root"}
    with ca.serve() as server:
        page = signed_in(server, "admin").submit("/console/issuers/root/lock")
        assert "renews no intermediate by itself" in page.text
        assert not advice()
        assert 'hashroot_key_locked{issuer="root"} 1.0' in server.anonymous.get("/metrics").text
        assert "hashroot key open root" in server.post("issuers", 409, **create)["detail"]
        assert not list(ca.keys_dir.glob("new.*"))
        server.post("issuers/root/rotate", 409, successor="root-2")
        server.issue(make_csr("a.example.com"))

        for command in (
            ("key", "open", "root"),
            ("key", "unlock", "root"),
            ("key", "destroy", "ecdsa", "--yes"),
            ("backup", tmp_path / "backup"),
        ):
            assert "needs the passphrase" in ca.run(*command, env=NO_PASSPHRASE, status=1).stderr
            assert "is wrong" in ca.run(*command, env={"HASHROOT_PASSPHRASE": "x"}, status=1).stderr
        assert server.get("issuers/ecdsa")["status"] == "active"
        assert "at most 1h" in ca.run("key", "open", "root", "--for", "2h", status=2).stderr
        assert ca.json("key", "open", "root")["open_until"]
        server.post("issuers", **create)
        assert server.post("issuers/root/key/lock", 200)["open_until"] is None
        server.post("issuers", 409, **create | {"name": "newer"})
        actions = [each["action"] for each in server.get("audit", target="root")["items"]]
        assert {"key.lock", "key.open"} <= set(actions)

    ca.run("key", "destroy", "new", "--yes")
    assert not list(ca.keys_dir.glob("new.*.key"))
    ca.run("backup", tmp_path / "backup")
    restored = type(ca)(tmp_path / "restored")
    restored.run("restore", tmp_path / "backup")
    assert (restored.keys_dir / "locks.json").read_bytes() == (
        ca.keys_dir / "locks.json"
    ).read_bytes()
    assert "need no passphrase any more" in ca.run("key", "unlock", "root").stderr
    ca.run("issuer", "create", "newer", "--algorithm", "Ed25519", "--parent", "root")


def test_a_locked_signing_key_and_intermediate_say_what_stops(blank):
    with blank.init(LAYOUT).serve() as server:
        server.issue(make_csr("a.example.com"))
        server.post("signing-keys", name="fw", algorithm="Ed25519", issuer="ecdsa")
        server.post("signing-keys/fw/key/lock", 200)
        digest = {"digest": "00" * 64}
        assert server.post("signing-keys/fw/signatures", 409, **digest)["code"] == "key_locked"
        blank.run("key", "open", "fw")
        server.post("signing-keys/fw/signatures", **digest)
        rotated = server.post("signing-keys/fw/rotate", 200, successor="fw-2")
        assert "run `hashroot key lock fw-2`" in "".join(rotated["warnings"])

        assert "answers no OCSP" in server.post("issuers/ecdsa/key/lock", 200)["warnings"][0]
        assert server.issue(make_csr("a.example.com"), 409)["code"] == "key_locked"
        wanted = {"cannot_issue", "ocsp_locked"}
        wait_for(lambda: wanted <= {each["code"] for each in server.get("concerns")["items"]})


def test_an_opening_ends_and_cannot_be_replayed(locked, travel):
    locked.signer.open_key("test", 60, SECRET)
    opened = stored(locked)
    sign_ca(locked)
    for step in (timedelta(seconds=60), timedelta(hours=-1)):
        travel(step)
        refusal(sign_ca, locked, code="key_locked")
    travel(timedelta(minutes=59))
    sign_ca(locked)
    locked.signer.lock_key(locked.key.key_id, "test")
    store(locked, opened)
    locked.restart()
    refusal(sign_ca, locked, code="key_locked")


def test_another_node_heeds_a_change_at_once(bench):
    bench.create("Ed25519", Role.ROOT)
    other = bench.copy()
    sign_ca(other)
    bench.signer.lock_key(bench.key.key_id, "test")
    refusal(sign_ca, other, code="key_locked")
    other.signer.open_key("test", 60, SECRET)
    sign_ca(bench)


def test_a_damaged_list_stops_all_but_crls_until_a_good_copy_comes(locked):
    good = stored(locked)
    (locked.keys_dir / "locks.json").write_bytes(good.replace(b'"test"', b'"else"'))
    store(locked, b"")
    refusal(sign_ca, locked, code="damaged_locks")
    locked.signer.sign(locked.key.key_id, Purpose.CRL, [locked.crl_body()])
    store(locked, good)
    refusal(sign_ca, locked, code="key_locked")


def test_a_lock_goes_by_the_name_that_is_sealed_with_the_key(bench):
    refusal(bench.signer.lock_key, bench.create("Ed25519").key_id, "other", code="wrong_key")
    refusal(bench.signer.open_key, "test", 60, SECRET, code="not_locked")


def test_a_node_that_missed_a_lock_cannot_undo_it(bench):
    root = bench.create("Ed25519", Role.ROOT)
    other = bench.copy()
    spec = KeySpec(issuer="x", algorithm="Ed25519", role=Role.ROOT, purposes=(), subject=b"")
    decoy = other.signer.create_key(spec, lambda *_: None)
    bench.signer.lock_key(root.key_id, "test")
    with bench.database.write() as connection:
        ca_row.set_locks(connection, None)
        shared_keys.set_seal(connection, b"to make it believe that keys are shared")
    other.signer.lock_key(decoy.key_id, "x")
    for node in (bench, other):
        refusal(sign_ca, node, code="key_locked")
        found = LockList.of(node.keys_dir)
        assert (set(found.locked), found.allows_sharing) == ({"test", "x"}, False)
    other.signer.unlock_key("test", SECRET)
    sign_ca(bench)


def test_a_sealed_node_destroys_no_key_without_the_passphrase(bench):
    root = bench.create("Ed25519", Role.ROOT)
    sealed = Signer(bench.copy().settings, bench.database)
    bench.signer.lock_key(root.key_id, "test")
    refusal(sealed.destroy_key, root.key_id, code="passphrase_needed")


def test_the_database_cannot_steer_the_passphrase_to_another_key(blank):
    ca = blank.init((*LAYOUT, laid_out("spare", "Ed25519", "root")))
    ca.run("key", "lock", "root")
    with ca.authority() as authority, authority.database.write() as connection:
        key_id = authority.hierarchy().issuer("root").key_id
        ca_row.start_generation(connection)
        spare = update(issuers).where(issuers.c.name == "spare")
        connection.execute(spare.values(responder_key_id=key_id))
    assert "and it is not" in ca.run("key", "destroy", "spare", "--yes", status=1).stderr
    assert (ca.keys_dir / f"{key_id}.key").exists()
