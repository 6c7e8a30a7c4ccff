"""`join`, keys that reach every node, and what the nodes say of each other."""

import tomllib

import pytest

import hashroot
from tests.nodes.cluster import (
    ISSUERS,
    attempt,
    beside,
    concerns,
    copied,
    joined,
    kill,
    next_index,
    readiness,
)
from tests.support.console import signed_in
from tests.support.installation import XMSS, Installation, wait_for

LEFT_BY_NEW = "certificates_untrusted:new"


@pytest.fixture
def ca(tmp_path, postgres):
    postgres.start()
    return Installation(tmp_path / "a", postgres.create_database()).init(ISSUERS)


def nodes(server):
    return {each["path"].rpartition("/")[2]: each for each in server.get("nodes")["items"]}


@pytest.mark.slow
def test_two_nodes_share_their_keys_and_watch_each_other(ca, etcd):
    ca.run("key", "add-witness", etcd.url())
    other = joined(ca, "b")
    with ca.serve() as a, other.serve(tls=True) as b:
        assert concerns(a) == concerns(b) == {}
        for name, algorithm in (("new", "ML-DSA-44"), ("new-tree", XMSS)):
            a.create_issuer(name, algorithm, "root")
            assert attempt(b, name).status_code == 201
        assert readiness(b) == "ready"
        everything = ["root", "ecdsa", "tree", "new", "new-tree"]
        wait_for(lambda: [each["can_sign"] for each in nodes(a).values()] == [everything] * 2)
        assert str(other.directory) in "".join(ca.run("status", env={"COLUMNS": 400}).stdout)
        assert str(other.directory) in signed_in(a, "auditor").get("/console/nodes").text
        assert 'hashroot_nodes{status="live"} 2.0' in a.anonymous.get("/metrics").text
        other.run("backup", other.directory / "whole")

        (certificate,) = a.get("issuers/new")["certificates"]
        a.post(f"certificates/{certificate['serial']}/revoke", 200)
        ca.run("key", "destroy", "new", "--yes")
        wait_for(lambda: not list(other.keys_dir.glob("new.*.key")))

        etcd.kill()
        assert attempt(a).json()["code"] == "witness_unreachable"
        assert readiness(a) == "ready"  # though b has yet to say that it is no better off
        wait_for(lambda: "tree cannot sign" in concerns(a))
        assert (attempt(a, "ecdsa").status_code, readiness(a)) == (201, "ready")
        said = ca.run("doctor", "--offline", "--json", status=1).stdout
        assert "cannot reach the shared witness" in said
        etcd.start()
        wait_for(lambda: attempt(a).status_code == 201)

        with hashroot.Client(a.url, ca.token) as client:
            with pytest.raises(hashroot.ConflictError, match="is running"):
                client.remove_node(nodes(a)["b"]["id"])
            kill(b)
            wait_for(lambda: nodes(a)["b"]["status"] == "silent")
            assert any(each.endswith("/b is silent") for each in concerns(a))
            ca.run("node", "remove", nodes(a)["b"]["id"])
            assert [each.path for each in client.nodes()] == [str(ca.directory)]
        wait_for(lambda: [each["id"] for each in concerns(a).values()] == [LEFT_BY_NEW])


@pytest.mark.slow
def test_a_node_that_lacks_a_key_is_not_ready_and_says_who_has_it(ca, etcd):
    ca.run("key", "add-witness", etcd.url())
    ca.run("node", "share", "--off")
    assert beside(ca, "c").json("join", status=1)["code"] == "keys_not_shared"
    with ca.serve() as a, copied(ca, "b").serve() as b:
        a.create_issuer("new", "Ed25519", "root")
        assert readiness(b) == "key_missing"
        refusal = wait_for(lambda: (r := attempt(b, "new")).status_code == 503 and r.json())
        assert f"{ca.directory} holds" in refusal["detail"]
        assert "destroy" not in refusal["detail"]
        ca.run("node", "share")
        assert (attempt(b, "new").status_code, readiness(b)) == (201, "ready")


@pytest.mark.slow
def test_a_joined_node_has_the_cas_policy_and_no_stateful_key_of_its_own(ca):
    policy = {"HASHROOT_TWO_PERSON_RULE": "true", "HASHROOT_ACME__CAA_IDENTITIES": "ca.example"}
    with ca.serve(env=policy | {"HASHROOT_PUBLIC_HTTP_URL": "http://ca.example"}) as a:
        other = beside(ca, "b")
        assert "may not sign with the stateful key of tree" in other.run("join").stderr
        assert tomllib.loads((other.directory / "hashroot.toml").read_text()) == {
            "public_http_url": "http://ca.example",
            "two_person_rule": True,
            "acme": {"caa_identities": ["ca.example"]},
        }
        with other.serve(env={"HASHROOT_TWO_PERSON_RULE": "false"}) as b:
            assert readiness(b) == "not_home"
            assert concerns(a)["The nodes differ in two_person_rule"]["severity"] == "critical"
            assert next_index(a) > 0


def test_join_changes_nothing_unless_it_can_finish(ca, blank):
    other = beside(ca, "b")
    wrong = other.json("join", status=1, env={"HASHROOT_PASSPHRASE": "wrong"})
    assert (wrong["code"], other.directory.exists()) == ("wrong_passphrase", False)
    assert blank.json("join", status=2)["code"] == "no_database_url"

    seal = (blank.init(ISSUERS[:1]).keys_dir / "seal.json").read_bytes()
    taken = blank.json("join", status=1, env={"HASHROOT_DATABASE_URL": ca.database_url})
    assert (taken["code"], (blank.keys_dir / "seal.json").read_bytes()) == ("ca_exists", seal)


@pytest.mark.slow
def test_a_planted_key_is_not_fetched(ca):
    other = joined(ca, "b")
    (path,) = other.keys_dir.glob("ecdsa.*.key")
    forged = path.read_bytes().replace(b'"intermediate"', b'"root"')
    path.unlink()
    with ca.authority() as authority, authority.database.write() as connection:
        connection.exec_driver_sql("UPDATE shared_keys SET sealed = %s", (forged,))
    with other.serve() as b:
        assert attempt(b, "ecdsa").json()["code"] == "damaged_key"
        assert readiness(b) == "damaged_key"
        assert not path.exists()
        ca.run("node", "share")
        assert attempt(b, "ecdsa").status_code == 201


@pytest.mark.slow
def test_a_new_passphrase_reaches_a_node_by_joining_again(ca, tmp_path):
    other, new = joined(ca, "b"), {"HASHROOT_PASSPHRASE": "a new one"}
    (tmp_path / "new").write_text("a new one")
    changed = ca.run("passphrase", "change", "--new-passphrase-file", tmp_path / "new")
    assert "run `hashroot join` on each" in changed.stderr
    with other.serve() as b:
        assert any("has another seal" in each for each in concerns(b))
        assert attempt(b, "ecdsa").status_code == 201
        new_issuer = {"name": "later", "algorithm": "Ed25519", "parent": "root"}
        assert "hashroot join" in b.post("issuers", 503, **new_issuer)["detail"]
        other.run("node", "share", status=1)
        other.run("join", status=1)
        other.run("join", env=new)
        wait_for(lambda: not any("has another seal" in each for each in concerns(b)))
        b.create_issuer("later", "Ed25519")
    ca.run("crl", "publish", "later", env=new)
    other.run("backup", tmp_path / "backup", env=new)


@pytest.mark.slow
def test_a_ca_that_was_stopped_moves_with_no_recovery(ca):
    with ca.serve() as a:
        first = next_index(a)
    with copied(ca, "b").serve() as b:
        assert (next_index(b), concerns(b)) == (first + 1, {})
