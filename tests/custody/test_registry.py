"""Backups, audits, recovery and the tripwire reach every key, whoever refers to it."""

import shutil
from datetime import timedelta

import pytest

from hashroot import clock
from hashroot.authority.custody import backup
from hashroot.authority.revocation import responders
from hashroot.crypto import algorithms
from hashroot.doctor import witnesses as doctor
from hashroot.errors import NotFoundError
from hashroot.identity.principals import TIMER
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.signed import Signed
from hashroot.signer.budget import Budget
from hashroot.signer.messages import KeySpec, Purpose, Role
from tests.support.installation import XMSS, Installation
from tests.support.signing import SUBJECT, certificate_body


def loose_key(ca, algorithm=XMSS, role=Role.INTERMEDIATE, purpose=Purpose.CERTIFICATE):
    """A key that no issuer refers to."""
    budget = Budget.plan(1024, clock.now(), timedelta(days=900), paced=True, reserve=0)
    spec = KeySpec(
        issuer="loose",
        algorithm=algorithm,
        role=role,
        purposes=[purpose],
        subject=SUBJECT,
        budget=budget if algorithm == XMSS else None,
    )
    with ca.authority() as authority:
        return authority.signer.create_key(spec)


def sign_with(ca, key, path):
    public_key = algorithms.load_public_key(key.spki)
    body = certificate_body(public_key)
    with ca.authority() as authority:
        (signature,) = authority.signer.sign(key.key_id, Purpose.CERTIFICATE, [body])
    signed = Signed(body, public_key.algorithm.signature_identifier, signature)
    path.write_text(Certificate(signed.encode()).pem)
    return path


def key_files(ca):
    return {path.stem for path in ca.keys_dir.glob("*.key")}


def restored(ca, tmp_path):
    ca.run("backup", tmp_path / "ca.backup")
    copy = Installation(tmp_path / "restored")
    copy.run("restore", tmp_path / "ca.backup")
    return copy


@pytest.mark.slow
def test_a_key_without_an_issuer_is_backed_up_frozen_recovered_and_audited(
    ca_on_each_database, tmp_path
):
    ca, file = ca_on_each_database, tmp_path / "ca.backup"
    stateless, key = loose_key(ca, "Ed25519"), loose_key(ca)
    signed = sign_with(ca, key, tmp_path / "signed.pem")
    ca.run("backup", file)
    copy = Installation(tmp_path / "restored")
    assert copy.json("restore", file)["stateful"] == ["root", "tree", key.key_id]
    assert key_files(copy) == key_files(ca) > {stateless.key_id, key.key_id}
    assert copy.json("key", "status", key.key_id)["status"] == "frozen"
    assert copy.json("key", "recover", key.key_id, "--yes")["next_index"] == 128
    assert copy.json("key", "status", key.key_id)["status"] == "active"
    audit = copy.json("key", "audit", key.key_id, signed)
    assert (audit["consistent"], audit["signatures_checked"]) == (True, 1)


@pytest.mark.slow
def test_the_tripwire_watches_a_key_that_was_made_after_the_server_started(ca, tmp_path):
    with ca.serve() as server:
        server.verify(server.get("issuers/tree")["certificates"][0]["certificate"])
        key = loose_key(ca)
        clone = restored(ca, tmp_path)
        clone.run("key", "recover", key.key_id, "--trust-witness", "--yes")
        server.verify(sign_with(clone, key, tmp_path / "signed.pem").read_text())
        assert "ledger does not know" in server.get(f"issuers/{key.key_id}/key")["frozen_reason"]


def test_the_doctor_checks_the_witness_of_a_key_without_an_issuer(ca):
    key = loose_key(ca)
    (ca.keys_dir / f"{key.key_id}.witness").unlink()
    with ca.authority() as authority:
        assert f"{key.key_id}.witness is missing" in str(list(doctor.witnesses(authority)))
        authority.signer.destroy_key(key.key_id)
        assert key.key_id not in str(list(doctor.witnesses(authority)))


@pytest.mark.slow
def test_a_backup_outlasts_the_replacement_of_a_responders_key(ca_on_each_database, tmp_path):
    ca = ca_on_each_database
    before = key_files(ca)
    with ca.authority() as authority:
        export = authority.signer.export_keys

        def replace_then_export(*arguments):
            authority.signer.export_keys = export
            responders.renew(
                authority, TIMER, authority.hierarchy().issuer("tree"), responders.OCSP
            )
            return export(*arguments)

        authority.signer.export_keys = replace_then_export
        backup.back_up(authority, TIMER, tmp_path / "ca.backup")
    copy = Installation(tmp_path / "restored")
    copy.run("restore", tmp_path / "ca.backup")
    assert key_files(copy) == key_files(ca) != before
    copy.run("backup", tmp_path / "again.backup")  # so its database needs no other key


def test_a_lost_key_stops_a_backup_unless_nothing_can_need_it(ca, tmp_path):
    abandoned = loose_key(ca)
    (ca.keys_dir / f"{abandoned.key_id}.key").unlink()
    assert f"leaves out the key {abandoned.key_id}" in ca.run("backup", tmp_path / "a").stderr

    # Nothing says who uses a key with another role than an issuer's, so it counts as needed.
    other = loose_key(ca, "Ed25519", Role.AUDIT, Purpose.CHECKPOINT)
    (ca.keys_dir / f"{other.key_id}.key").unlink()
    with ca.authority() as authority:
        with pytest.raises(NotFoundError, match=other.key_id):
            backup.back_up(authority, TIMER, tmp_path / "b")
        authority.signer.destroy_key(other.key_id)
        backup.back_up(authority, TIMER, tmp_path / "b")

        in_use = authority.hierarchy().issuer("ecdsa").key_id
        authority.signer.destroy_key(in_use)
        with pytest.raises(NotFoundError, match=in_use):
            backup.back_up(authority, TIMER, tmp_path / "c")


@pytest.mark.slow
def test_the_key_of_a_compromised_issuer_stays_out_of_backups(ca, tmp_path):
    serial = ca.json("issuer", "show", "tree")["certificates"][0]["serial"]
    ca.run("revoke", serial, "--reason", "cACompromise", "--yes")
    copy = restored(ca, tmp_path)
    assert key_files(copy) == {each for each in key_files(ca) if not each.startswith("tree.")}
    assert "leaves out" not in copy.run("backup", tmp_path / "again.backup").stderr


@pytest.mark.slow
def test_a_key_that_the_database_has_forgotten_is_registered_again(ca, tmp_path):
    earlier = shutil.copytree(ca.directory / "data", tmp_path / "data")
    key = loose_key(ca, "Ed25519")
    shutil.rmtree(ca.directory / "data")
    shutil.copytree(earlier, ca.directory / "data")
    other_ca = Installation(tmp_path / "other").init([])
    shutil.copy(*other_ca.keys_dir.glob("audit.*.key"), ca.keys_dir)
    with ca.authority() as authority:
        assert [each.code for each in authority.signer.examine_keys()] == ["damaged_key"]
    assert key_files(restored(ca, tmp_path)) == key_files(ca) - key_files(other_ca) > {key.key_id}
