"""A stateful signing key is guarded as an issuer's key is."""

import base64
import shutil

import pytest
from sqlalchemy import update

from hashroot.errors import ThrottledError
from hashroot.models.keys import AuditRequest
from hashroot.store.tables import signatures
from tests.api.answers import problem
from tests.firmware.helpers import DIGEST, ISSUERS, LMS, SMALL_LMS, create, sign
from tests.nodes.cluster import joined
from tests.support import surface
from tests.support.firmware import IMAGE
from tests.support.installation import Installation, wait_for


def with_key(blank):
    ca = blank.init(ISSUERS[2:4])
    ca.run("signing-key", "create", "fw", "--algorithm", LMS, "--issuer", "ecdsa")
    (ca.directory / "image").write_bytes(IMAGE)
    return ca


def signed(ca, *options, out="image.sig", status=0):
    files = (ca.directory / "image", "--out", ca.directory / out)
    answer = ca.json("sign", *files, "--key", "fw", *options, status=status)
    return answer["code"] if status else answer["signers"][0]["index"]


def copy_of(ca, directory):
    copy = Installation(shutil.copytree(ca.directory, directory))
    copy.token = ca.token
    return copy


def test_the_ledger_says_who_signed_which_digest_under_which_label(sim):
    create(sim)
    made = sign(sim.ca, label="router-4.2")
    (entry,) = sim.ca.ledger("fw").items
    assert (entry.purpose, entry.reference) == ("cms", f"sha256:{DIGEST}")
    assert (entry.requested_by, entry.label) == ("local:operator", "router-4.2")
    assert (entry.signature_id, entry.index) == (made.id, made.index)


def test_it_is_paced(sim):
    create(sim, algorithm=SMALL_LMS)
    for _ in range(sim.ca.key_status("fw").available):
        sign(sim.ca)
    with pytest.raises(ThrottledError) as refusal:
        sign(sim.ca)
    assert "key_paced:fw" in sim.concerns()
    sim.now = refusal.value.retry_at
    assert sign(sim.ca).index == 15


@pytest.mark.parametrize("column", ["signature", "digest", "index"])
def test_key_audit_finds_a_changed_record(sim, column):
    create(sim)
    sign(sim.ca)
    sign(sim.ca, format="raw")
    audit = sim.ca.audit_key("fw", AuditRequest())
    assert (audit.consistent, audit.signatures_checked, audit.gaps) == (True, 2, [])
    with sim.authority.database.write() as connection:
        connection.execute(
            update(signatures).values({column: 7 if column == "index" else bytes(32)})
        )
    (found,) = sim.ca.audit_key("fw", AuditRequest()).problems
    assert found.explanation.startswith("2 stored signatures")


@pytest.mark.slow
def test_a_backup_restores_it_frozen_and_admits_what_it_may_lack(blank_on_each_database, tmp_path):
    ca = with_key(blank_on_each_database)
    signed(ca)
    assert "fw" in ca.json("backup", tmp_path / "backup")["stateful"]
    lost = signed(ca, out="lost.sig")

    restored = Installation(tmp_path / "restored")
    assert "Signing keys  fw" in restored.run("restore", tmp_path / "backup", "--check").stdout
    restored.run("restore", tmp_path / "backup")
    shutil.copy(ca.directory / "image", restored.directory)
    assert signed(restored, status=1) == "key_frozen"
    assert restored.json("status", status=1)["concerns"][0]["id"] == "key_frozen:fw"
    found = restored.json("signature", "find", restored.directory / "image")
    assert (len(found["items"]), "restored at" in found["warnings"][0]) == (1, True)
    restored.run("key", "recover", "fw", "--index", 50, "--yes")
    assert signed(restored) == 50 > lost
    assert restored.json("key", "audit", "fw", ca.directory / "lost.sig")["consistent"]
    assert "not on record" in restored.run("signature", "list").stderr


@pytest.mark.slow
def test_a_database_that_went_back_freezes_it(blank, tmp_path):
    ca = with_key(blank)
    old = copy_of(ca, tmp_path / "old")
    signed(ca)
    shutil.rmtree(ca.directory / "data")
    shutil.copytree(old.directory / "data", ca.directory / "data")
    assert signed(ca, status=1) == "key_frozen"
    assert "may have signed more" in ca.run("signature", "list").stderr
    ca.run("key", "recover", "fw", "--trust-witness", "--yes")
    assert signed(ca) == 1


@pytest.mark.slow
@pytest.mark.parametrize("form", ["cms", "raw"])
@pytest.mark.parametrize("door", ["key audit", "verify"])
def test_a_signature_from_another_copy_trips_the_wire(blank, tmp_path, form, door):
    ca = with_key(blank)
    old = copy_of(ca, tmp_path / "old")
    signed(ca, "--format", form)
    signature = ca.directory / "image.sig"
    shutil.rmtree(ca.directory / "data")  # the whole machine goes back, so nothing else can tell
    shutil.copytree(old.directory, ca.directory, dirs_exist_ok=True)
    assert ca.json("signing-key", "show", "fw")["status"] == "active"
    if door == "key audit":
        image = ("--image", ca.directory / "image") if form == "raw" else ()
        ca.run("key", "audit", "fw", signature, *image, status=1)
    else:
        with ca.serve() as server:
            fields = {"format": form, "chain": ca.run("signing-key", "show", "fw", "--pem").stdout}
            encoded = base64.b64encode(signature.read_bytes()).decode()
            fields |= {"signature": encoded, "digests": {"sha256": DIGEST}}
            assert server.post("signatures/verify", 200, **fields)["valid"]
    assert "ledger does not know" in ca.json("key", "status", "fw")["frozen_reason"]
    assert signed(ca, status=1) == "key_frozen"


@pytest.mark.slow
def test_an_audit_names_a_file_that_it_could_not_check(blank):
    ca = with_key(blank)
    signed(ca, "--format", "raw")
    audit = ("key", "audit", "fw", ca.directory / "image.sig")
    assert not ca.run(*audit, "--image", ca.directory / "image").stderr
    assert "takes --image" in ca.run(*audit, status=2).stderr
    (ca.directory / "image").write_bytes(b"another")
    wrong = ca.run(*audit, "--image", ca.directory / "image", status=1)
    assert "image.sig holds no raw signature" in wrong.stderr


@pytest.mark.slow
def test_an_audit_shows_the_tripwire_a_signatures_certificates(blank, tmp_path):
    ca = blank.init(ISSUERS[:2])
    old = copy_of(ca, tmp_path / "old")
    ca.run("signing-key", "create", "fw", "--algorithm", SMALL_LMS, "--issuer", "lms")
    (ca.directory / "image").write_bytes(IMAGE)
    signed(ca)
    for name in ("data", "ca_keys"):
        shutil.rmtree(ca.directory / name)
    shutil.copytree(old.directory, ca.directory, dirs_exist_ok=True)
    ca.run("signing-key", "create", "other", "--algorithm", SMALL_LMS, "--outside-ca")
    assert not ca.json("key", "status", "lms")["frozen_reason"]
    ca.run("key", "audit", "other", ca.directory / "image.sig", status=1)
    assert "ledger does not know" in ca.json("key", "status", "lms")["frozen_reason"]


@pytest.mark.slow
def test_health_and_metrics_follow_it(blank):
    ca = with_key(blank)
    signed(ca)
    with ca.serve() as server:
        assert "fw" in wait_for(lambda: server.get("nodes")["items"][0]["can_sign"])
        metrics = server.anonymous.get("/metrics").text
        assert 'hashroot_key_indexes_remaining{issuer="fw"} 1023.0' in metrics
        assert 'hashroot_signing_key_requests{key="fw"} 1.0' in metrics
        assert 'hashroot_signing_key_ready{key="fw"} 1.0' in metrics
        server.post("signing-keys/fw/key/freeze", 200, reason="a drill")
        metrics = server.anonymous.get("/metrics").text
        assert 'hashroot_signing_key_ready{key="fw"} 0.0' in metrics
        assert 'hashroot_key_frozen{issuer="fw"} 1.0' in metrics
        assert "fw is frozen" in ca.run("doctor", "--offline", status=1).stdout
    assert [each["issuer"] for each in ca.json("key", "status")["items"]] == ["fw"]


@pytest.mark.slow
def test_two_nodes_sign_only_through_a_shared_witness(postgres, etcd, tmp_path):
    first = with_key(Installation(tmp_path / "first", postgres.create_database()))
    with first.serve() as home, joined(first, "second").serve() as away:

        def ask(server):
            return server.api.post("/api/v1/signing-keys/fw/signatures", json={"digest": DIGEST})

        assert problem(ask(away), 503, "not_home")
        assert away.anonymous.get("/readyz").is_success
        first.run("key", "add-witness", etcd.url())
        indexes = [ask(server).json()["index"] for server in (home, away, away, home)]
        assert indexes == [0, 1, 2, 3]
        assert away.post("signing-keys/fw/key/audit", 200)["consistent"]


def test_its_routes_share_no_operation_id_with_an_issuers():
    """A client that is generated from the API's description names its methods by these."""
    paths = surface.openapi()["paths"].values()
    ids = [operation["operationId"] for methods in paths for operation in methods.values()]
    assert len(ids) == len(set(ids))
