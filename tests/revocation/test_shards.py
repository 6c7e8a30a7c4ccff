"""Sharded CRLs, as OpenSSL and the linters judge them."""

import shutil
from datetime import timedelta

import pytest
from cryptography import x509

from hashroot import clock
from hashroot.authority.health import concerns
from hashroot.authority.health import shards as shard_health
from hashroot.authority.revocation import crl_merge, crls, sharding
from hashroot.identity.principals import TIMER
from hashroot.pkix.shards import COUNTS, Shard
from hashroot.store import revocations, shards
from tests.support.console import signed_in
from tests.support.installation import XMSS, Installation, laid_out, wait_for
from tests.support.material import make_csr
from tests.support.revocation_linters import pkilint_crl, zlint

SMALL = [laid_out("root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "root")]


def url_of(issued):
    certificate = x509.load_pem_x509_certificate(issued["certificate"].encode())
    (point,) = certificate.extensions.get_extension_for_class(x509.CRLDistributionPoints).value
    (name,) = point.full_name
    return name.value


def shard_of(issued):
    return url_of(issued).rpartition("/")[2].removesuffix(".crl")


def fetch(server, issued):
    path = "/crl/" + url_of(issued).partition("/crl/")[2]
    return x509.load_der_x509_crl(server.plain.get(path).raise_for_status().content)


def serials(crl):
    crl = x509.load_der_x509_crl(crl) if isinstance(crl, bytes) else crl
    return {f"{entry.serial_number:x}" for entry in crl}


def set_shards(server, issuer, count, status=200):
    def attempt():
        answer = server.api.put(f"/api/v1/issuers/{issuer}/crl/shards", json={"count": count})
        return answer.json().get("code") != "crl_in_progress" and answer

    answer = wait_for(attempt)
    assert answer.status_code == status, answer.text
    return answer.json()


def issue(ca, *options):
    folder = ca.directory / f"leaf-{len(list(ca.directory.glob('leaf-*')))}"
    return ca.json("issue", "a.example.com", "--out", folder, *options)


def export(ca, shard=None, issuer="ecdsa"):
    path = ca.directory / f"{issuer}-{shard}.crl"
    ca.run("crl", "export", issuer, "--out", path, *(("--shard", shard) if shard else ()))
    return path


def codes(authority):
    return {each.code: each for each in concerns.current(authority)}


@pytest.mark.parametrize("count", COUNTS)
def test_the_database_and_the_certificate_choose_the_same_shard(count):
    for byte in range(256):
        holders = [each for each in Shard.every(count) if f"{byte:02x}" in each.endings]
        assert holders == [Shard.of_serial(1 << 126 | byte, count)]


def test_openssl_takes_a_leafs_own_shard_or_the_whole_and_no_other(
    server_on_each_database, leaf, judge
):
    server = server_on_each_database
    server.create_issuer("sharded", "ECDSA-P256", "classic-root")
    older = leaf(server, issuer="sharded")
    assert set_shards(server, "sharded", 4)["crl_shards"]["up_to_date"]
    issued = leaf(server, issuer="sharded")
    others = [server.issue(make_csr("b.example.com"), issuer="sharded") for _ in range(40)]
    stranger = next(each for each in others if url_of(each) != url_of(issued))
    assert url_of(older).endswith("/crl/sharded.crl")

    def verdicts(subject, named_by):
        root = x509.load_der_x509_crl(server.plain.get("/crl/classic-root.crl").content)
        return judge(server, subject, [fetch(server, named_by), root])

    assert ": OK" in verdicts(issued, issued)[0]
    for subject, named_by in ((issued, stranger), (older, issued)):
        theirs, ours = verdicts(subject, named_by)
        assert "different CRL scope" in theirs
        assert f"the certificate names '{url_of(subject)}'" in ours
    revoked = [older, issued, *others[:20]]
    for each in revoked:
        server.post(f"certificates/{each['serial']}/revoke", 200, reason="superseded")

    def published():
        issuer = server.get("issuers/sharded")
        return issuer["crl"]["up_to_date"] and issuer["crl_shards"]["up_to_date"]

    wait_for(published)
    for subject, named_by in ((issued, issued), (issued, older), (older, older)):
        assert "certificate revoked" in verdicts(subject, named_by)[0]
    assert all(each["serial"] in serials(fetch(server, each)) for each in revoked)
    shards = [server.plain.get(f"/crl/sharded/{n}-of-4.crl").content for n in (1, 2, 3, 4)]
    assert sum(len(serials(each)) for each in shards) == len(revoked)
    assert zlint(shards[0]) + pkilint_crl(shards[0]) == []


def test_leaves_keep_their_shard_when_the_count_changes_or_the_issuer_is_rotated(server):
    server.create_issuer("resharded", "ML-DSA-44", "classic-root")
    leaves = []
    for count in (2, 8, None, 4):
        set_shards(server, "resharded", count)
        leaves.append(server.issue(make_csr("a.example.com"), issuer="resharded"))
    assert [shard_of(each).rpartition("-")[2] for each in leaves] == ["2", "8", "resharded", "4"]
    plan = server.post("issuers/resharded/rotate/preview", 200, successor="resharded-2")
    assert "resharded-2 publishes 4 CRL shards" in plan["steps"]
    server.post("issuers/resharded/rotate", 200, successor="resharded-2")
    leaves.append(server.issue(make_csr("a.example.com"), issuer="resharded"))
    assert url_of(leaves[-1]).endswith(f"/resharded-2/{shard_of(leaves[-1])[0]}-of-4.crl")
    for each in leaves:
        server.post(f"certificates/{each['serial']}/revoke", 200)
    wait_for(lambda: all(each["serial"] in serials(fetch(server, each)) for each in leaves))
    for count in (16, None):
        assert "come from resharded-2" in set_shards(server, "resharded", count, 422)["detail"]
    assert server.get("issuers/resharded")["crl_shards"]["published"] == [2, 4, 8]
    admin = signed_in(server, "admin")
    pages = (admin.get(f"/console/issuers/{name}") for name in ("resharded", "resharded-2"))
    assert ["Set shards" in page.raise_for_status().text for page in pages] == [False, True]


def test_what_is_refused(server):
    for count in (0, 1, 3, 512, "many"):
        assert "count" in set_shards(server, "ecdsa", count, 400)["detail"]
    assert server.api.put("/api/v1/issuers/ecdsa/crl/shards", json={}).status_code == 400
    assert set_shards(server, "classic-root", 2, 422)["code"] == "not_shardable"
    for name in ("1-of-2", "0-of-2", "3-of-2", "01-of-2", "x"):
        assert server.plain.get(f"/crl/ecdsa/{name}.crl").json()["code"] == "no_crl"


@pytest.mark.slow
def test_a_stateful_key_gets_only_the_shards_that_it_can_afford(blank):
    brief = laid_out("brief", XMSS, "root", validity="60d")
    ca = blank.init([SMALL[0], laid_out("lasting", XMSS, "root"), brief])
    used = ca.json("issuer", "show", "lasting")["state"]["used"]
    refused = ca.run("crl", "shards", "lasting", "--count", 2, status=1).stderr
    assert "over a tenth" in refused
    after = ca.json("issuer", "show", "lasting")
    assert (after["state"]["used"], after["crl_shards"]) == (used, None)

    used = ca.json("issuer", "show", "brief")["state"]["used"]
    for _ in range(2):
        assert ca.json("crl", "shards", "brief", "--count", 4)["state"]["used"] == used + 4
    issued = issue(ca, "--issuer", "brief")
    ca.run("revoke", issued["serial"])
    ca.run("crl", "publish", "brief")
    assert serials(export(ca, shard_of(issued), "brief").read_bytes()) == {issued["serial"]}
    audit = ca.json("key", "audit", "brief")
    assert audit["consistent"]
    # The leaf, the whole CRL and one shard; and every stored shard is checked.
    assert audit["used"] == used + 4 + 3
    assert audit["signatures_checked"] >= 4 + 2

    rotation = "issuer", "rotate", "brief", "--successor", "longer", "--validity", "5y"
    assert "cannot have the 4 CRL shards" in ca.run(*rotation, status=1).stderr
    ca.run("issuer", "show", "longer", status=1)


@pytest.mark.slow
def test_a_paced_key_with_one_index_at_hand_says_so_and_does_not_waste_it(blank, monkeypatch):
    ca = blank.init([SMALL[0], laid_out("brief", XMSS, "root", validity="60d")])
    ca.run("crl", "shards", "brief", "--count", 2)
    with ca.serve("--workers", 1) as server:
        asked = {"csr": make_csr("a.example.com"), "issuer": "brief", "validity": "1d"}
        first, *_ = server.post("certificates/batch", 200, requests=[asked] * 130)["results"]
    assert "both its whole CRL and this one's shard" in ca.run("revoke", first["serial"]).stderr
    ca.run("crl", "publish", "brief", status=1)
    with ca.authority() as authority:
        monkeypatch.setattr(crls, "publish", None)
        monkeypatch.setattr(sharding, "_publish", lambda *_: None)
        assert sharding.publish(authority, TIMER, "brief", None).up_to_date


def test_a_first_shard_leaves_out_what_the_whole_crl_has_dropped(blank):
    ca, long_ago = blank.init(SMALL), clock.now() - timedelta(days=700)
    with ca.authority() as authority, authority.database.write() as connection:
        old = revocations.Revocation(2, "a0", long_ago, "superseded", long_ago, listed=True)
        revocations.put(connection, old)
    ca.run("revoke", "0xb0", "--issuer", "ecdsa")
    ca.run("crl", "shards", "ecdsa", "--count", 2)
    assert serials(export(ca, "1-of-2").read_bytes()) == {"b0"}


def test_a_maker_that_lost_its_lease_does_not_dequeue_a_later_revocation(blank):
    with blank.init(SMALL).authority() as authority, authority.database.write() as connection:
        shard = Shard(2, 1)
        shards.enqueue(connection, [(2, shard, "a0")])
        seen = shards.backlog(connection, 2, shard)
        shards.dequeue(connection, seen)
        shards.enqueue(connection, [(2, shard, "b0")])
        shards.dequeue(connection, seen)
        assert shards.backlog(connection, 2, shard)


@pytest.mark.slow
def test_a_database_that_went_back_learns_its_shards_from_the_signer(blank):
    ca = blank.init(SMALL)
    early = issue(ca)
    ca.run("revoke", early["serial"])
    ca.run("crl", "publish", "ecdsa")
    whole = export(ca).read_bytes()
    data, copy = ca.directory / "data", ca.directory / "copy"
    shutil.copytree(data, copy)
    ca.run("crl", "shards", "ecdsa", "--count", 2)
    lost, unrevoked = issue(ca), issue(ca)
    ca.run("revoke", lost["serial"])
    with ca.authority() as authority:
        wait_for(
            lambda: (
                sharding.publish_due(authority)
                or serials(sharding.stored(authority, "ecdsa", shard_of(lost))) >= {lost["serial"]}
            )
        )
    shutil.rmtree(data)
    copy.rename(data)
    with ca.authority() as authority:
        crl_merge.look_for_forgotten(authority)
        assert crls.stored(authority, "ecdsa") == whole
        assert lost["serial"] in serials(sharding.stored(authority, "ecdsa", shard_of(lost)))
    ca.run("revoke", unrevoked["serial"], "--issuer", "ecdsa")
    ca.run("crl", "publish", "ecdsa")
    everything = {each["serial"] for each in (early, lost, unrevoked)}
    assert serials(export(ca).read_bytes()) == everything
    assert unrevoked["serial"] in serials(export(ca, shard_of(unrevoked)).read_bytes())


@pytest.mark.slow
def test_an_imported_shard_is_never_taken_for_the_whole(blank, tmp_path):
    ca = blank.init(SMALL)
    ca.run("backup", tmp_path / "backup")
    ca.run("crl", "shards", "ecdsa", "--count", 2)
    issued = issue(ca)
    ca.run("revoke", issued["serial"])
    ca.run("crl", "publish", "ecdsa", "--validity", "30d")
    shard = export(ca, shard_of(issued))

    restored = Installation(tmp_path / "restored")
    restored.run("restore", tmp_path / "backup")
    whole = export(restored).read_bytes()
    assert restored.json("crl", "import", shard) == {"revocations_merged": 1, "warnings": []}
    assert export(restored).read_bytes() == whole
    shown = restored.json("issuer", "show", "ecdsa")
    assert not shown["crl"]["up_to_date"]
    assert (shown["crl_shards"]["published"], shown["crl_shards"]["up_to_date"]) == ([2], False)
    restored.run("crl", "publish", "ecdsa")
    assert serials(export(restored).read_bytes()) == {issued["serial"]}
    assert restored.json("crl", "shards", "ecdsa")["crl_shards"]["up_to_date"]


def test_the_timer_renews_shards_and_health_says_when_it_does_not(blank, monkeypatch):
    ca = blank.init(SMALL)
    ca.run("crl", "shards", "ecdsa", "--count", 2)
    issued, start = issue(ca, "--validity", "9d"), clock.now()
    ca.run("revoke", issued["serial"])
    with ca.authority() as authority:

        def on_day(day):
            monkeypatch.setattr(clock, "now", lambda: start + timedelta(days=day))
            level = getattr(codes(authority).get("crl_shards_stale"), "level", None)
            sharding.publish_due(authority)
            assert "crl_shards_stale" not in codes(authority)
            return level, len(serials(sharding.stored(authority, "ecdsa", shard_of(issued))))

        seen = [on_day(day) for day in (1, 2, 5, 13, 17)]
    assert seen == [("behind", 1), (None, 1), ("overdue", 1), ("expired", 1), ("overdue", 0)]


def test_a_revocation_while_its_shard_is_signed_is_not_lost(blank, monkeypatch):
    ca = blank.init(SMALL)
    ca.run("crl", "shards", "ecdsa", "--count", 2)
    ca.run("revoke", "0xa0", "--issuer", "ecdsa")
    later = clock.now() + timedelta(minutes=1)
    monkeypatch.setattr(clock, "now", lambda: later)
    with ca.authority() as authority:
        sign = sharding.signing.sign_crl

        def sign_and_revoke(*arguments):
            ca.run("revoke", "0xb0", "--issuer", "ecdsa")
            return sign(*arguments)

        monkeypatch.setattr(sharding.signing, "sign_crl", sign_and_revoke)
        for expected in ({"a0"}, {"a0", "b0"}):
            sharding.publish_due(authority)
            assert serials(sharding.stored(authority, "ecdsa", "1-of-2")) == expected


@pytest.mark.slow
def test_a_new_address_joins_the_old_in_each_shard(blank):
    ca = blank.init(SMALL)
    ca.run("crl", "shards", "ecdsa", "--count", 2)
    ca.environment["HASHROOT_PUBLIC_HTTP_URL"] = "http://crl.example.com"
    old = issue(ca)
    assert not url_of(old).startswith("http://crl.example.com/")
    said = ca.run("status", status=None)
    assert "look for their CRL under" in said.stdout + said.stderr
    ca.run("crl", "shards", "ecdsa", "--count", 2)
    new = issue(ca)
    assert url_of(new).startswith("http://crl.example.com/crl/ecdsa/")
    for each in (old, new):
        crl = x509.load_der_x509_crl(export(ca, shard_of(each)).read_bytes())
        point = crl.extensions.get_extension_for_class(x509.IssuingDistributionPoint)
        assert point.critical
        assert url_of(each) in [name.value for name in point.value.full_name]


def test_a_large_crl_is_a_concern_until_it_is_divided(blank, monkeypatch):
    ca = blank.init(SMALL)
    monkeypatch.setattr(shard_health, "_LARGE", len(export(ca).read_bytes()) - 1)
    with ca.authority() as authority:
        command = codes(authority)["crl_large"].command
        ca.run(*command.split()[1:])
        assert "crl_large" not in codes(authority)
