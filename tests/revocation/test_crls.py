from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec

from hashroot import clock
from hashroot.authority.keys import signing
from hashroot.authority.revocation import crl_merge, crls
from hashroot.identity.principals import TIMER
from hashroot.pkix.certificate import format_serial
from hashroot.store import audit, revocations
from hashroot.store.revocations import Revocation
from tests.support.console import signed_in
from tests.support.installation import XMSS, full_chain, laid_out, wait_for
from tests.support.material import make_csr


def fetch(server, issuer):
    return x509.load_der_x509_crl(server.plain.get(f"/crl/{issuer}.crl").raise_for_status().content)


def entry(server, issuer, serial):
    return fetch(server, issuer).get_revoked_certificate_by_serial_number(int(serial, 16))


def revoke(server, serial, status=200, **body):
    return server.post(f"certificates/{serial}/revoke", status, **body)


@pytest.mark.parametrize(
    ("issuer", "root"), [("ecdsa", "classic-root"), ("ml-dsa", "slh-dsa-root")]
)
def test_openssl_sees_a_revocation(server_on_each_database, leaf, judge, issuer, root):
    server = server_on_each_database
    issued = leaf(server, issuer=issuer, root=root)

    def openssl_says():
        return judge(server, issued, [fetch(server, issuer), fetch(server, root)])[0]

    assert ": OK" in openssl_says()
    assert revoke(server, issued["serial"], reason="Superseded")["status"] == "revoked"
    assert server.verify(issued["full"])["errors"][0]["code"] == "revoked"
    listed = wait_for(lambda: entry(server, issuer, issued["serial"]))
    assert listed.extensions[0].value.reason is x509.ReasonFlags.superseded
    assert "certificate revoked" in openssl_says()
    assert issued["serial"] in [
        c["serial"] for c in server.get("certificates", status="revoked")["items"]
    ]


# Field report: hashicorp/vault#9176, hashicorp/vault#16762
def test_many_revocations_share_a_crl_and_fetching_is_free(server):
    server.create_issuer("crl-tree", XMSS, "slh-dsa-root")
    requests = [{"csr": make_csr("a.example.com"), "issuer": "crl-tree"}] * 12
    serials = [
        r["serial"] for r in server.post("certificates/batch", 200, requests=requests)["results"]
    ]
    before = server.used("crl-tree")
    for serial in serials:
        revoke(server, serial)
    wait_for(lambda: server.get("issuers/crl-tree")["crl"]["up_to_date"])
    assert len(fetch(server, "crl-tree")) == 12
    after = server.used("crl-tree")
    assert before < after < before + 6

    first = server.plain.get("/crl/crl-tree.crl")
    assert first.headers["content-type"] == "application/pkix-crl"
    assert "max-age" in first.headers["cache-control"]
    again = server.plain.get("/crl/crl-tree.crl", headers={"If-None-Match": first.headers["etag"]})
    assert again.status_code == 304
    assert server.used("crl-tree") == after


def test_a_compromised_key_is_never_certified_again(server_on_each_database):
    server = server_on_each_database
    key = ec.generate_private_key(ec.SECP256R1())
    one, twin = (
        server.issue(make_csr(name, key=key)) for name in ("a.example.com", "b.example.com")
    )
    first = revoke(server, one["serial"], reason="superseded")
    assert revoke(server, one["serial"], reason="unspecified") == first
    server.issue(make_csr("c.example.com", key=key))

    upgraded = revoke(server, one["serial"], reason="key_compromise")
    assert (upgraded["revocation_reason"], upgraded["revoked_at"]) == (
        "keyCompromise",
        first["revoked_at"],
    )
    assert server.get(f"certificates/{twin['serial']}")["status"] == "revoked"
    negated = ec.derive_private_key(
        key.curve.group_order - key.private_numbers().private_value, key.curve
    )
    for same in (key, negated):
        assert server.issue(make_csr("d.example.com", key=same), 422)["code"] == "key_compromised"


def test_revoking_a_ca_certificate_ends_that_chain_alone(server):
    first = server.create_issuer("two-chains", "Ed25519", "slh-dsa-root")["certificates"][0]
    second = server.post("issuers/two-chains/certificates", parent="classic-root")
    issued = server.issue(make_csr("a.example.com"), issuer="two-chains")

    revoke(server, first["serial"], reason="cessationOfOperation")
    assert not server.verify(full_chain(issued))["valid"]
    now = server.get(f"certificates/{issued['serial']}")
    assert (now["root"], now["other_roots"]) == ("classic-root", [])
    assert server.verify(full_chain(now))["valid"]
    wait_for(lambda: entry(server, "slh-dsa-root", first["serial"]))
    third = server.post("issuers/two-chains/certificates", parent="slh-dsa-root")

    revoke(server, second["serial"], reason="cACompromise")
    assert server.get("issuers/two-chains")["status"] == "revoked"
    assert server.get(f"certificates/{third['serial']}")["status"] == "revoked"
    assert not server.verify(full_chain(now))["valid"]
    server.issue(make_csr("a.example.com"), 409, issuer="two-chains")
    again = server.post("issuers/two-chains/certificates", 422, parent="classic-root")
    assert again["code"] == "key_compromised"


def test_the_console_says_when_no_crl_can_show_a_revocation(server):
    server.create_issuer("crl-frozen", XMSS, "classic-root")
    serial = server.issue(make_csr("a.example.com"), issuer="crl-frozen")["serial"]
    server.post("issuers/crl-frozen/key/freeze", 200)
    page = signed_in(server, "operator").submit(f"/console/certificates/{serial}/revoke", sure="on")
    assert "No CRL can show this yet" in page.text
    server.post("issuers/crl-frozen/key/recover", 200, trust_witness=True)


def test_refusals(server):
    serial = server.issue(make_csr("a.example.com"))["serial"]
    for reason in ("certificateHold", "removeFromCRL", "bored", 1):
        assert "keyCompromise" in revoke(server, serial, 400, reason=reason)["detail"]
    revoke(server, "abcdef", 404)
    revoke(server, "not-hex", 400)
    assert server.api.post(f"/api/v1/certificates/{serial}/revoke").json()["status"] == "revoked"


# Field report: hashicorp/vault#9176, hashicorp/vault#16762
def test_the_timer_and_the_life_of_an_entry(blank, tmp_path, monkeypatch):
    ca = blank.init([laid_out("root", XMSS), laid_out("ecdsa", "ECDSA-P256", "root")])
    serial = ca.json("issue", "a.example.com", "--validity", "10d", "--out", tmp_path)["serial"]
    ca.run("revoke", serial)
    start = clock.now()
    with ca.authority() as authority:

        def on_day(day):
            monkeypatch.setattr(clock, "now", lambda: start + timedelta(days=day))
            crls.publish_due(authority)
            crl = x509.load_der_x509_crl(crls.stored(authority, "ecdsa"))
            assert crl.last_update_utc < clock.now() < crl.next_update_utc
            return crl.extensions.get_extension_for_class(x509.CRLNumber).value.crl_number, len(crl)

        # Four of the root's pacing intervals are longer than a root's usual 30 days.
        root = x509.load_der_x509_crl(crls.stored(authority, "root"))
        assert root.next_update_utc - start > 4 * timedelta(days=7305) / 896 - timedelta(hours=1)

        latest_crls = [on_day(day) for day in (1, 2, 5, 11, 15, 3)]
        assert [entries for _, entries in latest_crls] == [1, 1, 1, 1, 0, 1]
        numbers = [number for number, _ in latest_crls]
        assert numbers[0] == numbers[1] < numbers[2] < numbers[3] < numbers[4] < numbers[5]
        assert int(crls.publish(authority, TIMER, "ecdsa").number) > numbers[5]


def test_a_crl_that_is_being_made_is_not_merged_but_a_forgotten_one_is(blank, monkeypatch):
    def merges():
        with authority.database.read() as connection:
            return len(audit.search(connection, audit.Filter(action="crl.merge"), None, 10))

    def sign_and_look(*arguments):
        signed = sign(*arguments)
        crl_merge.look_for_forgotten(authority)
        return signed

    with blank.init([laid_out("root", "ECDSA-P256")]).authority() as authority:
        sign = signing.sign
        monkeypatch.setattr(signing, "sign", sign_and_look)
        serials = range(1, 1201)
        with authority.database.write() as connection:
            for serial in serials:
                entry = Revocation(1, format_serial(serial), clock.now(), "superseded", None)
                revocations.put(connection, entry)
        crls.publish(authority, TIMER, "root")
        crl_merge.look_for_forgotten(authority)
        assert merges() == 0
        made = crls.stored(authority, "root")
        assert sorted(each.serial_number for each in x509.load_der_x509_crl(made)) == list(serials)
        with authority.database.write() as connection:
            assert not revocations.waiting_since(connection)
            connection.exec_driver_sql("DELETE FROM crls")
        crl_merge.look_for_forgotten(authority)
        assert (merges(), crls.stored(authority, "root")) == (1, made)
