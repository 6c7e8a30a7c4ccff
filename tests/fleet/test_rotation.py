import pytest
from cryptography import x509

import hashroot
from tests.fleet.conftest import Profile
from tests.support.console import unique
from tests.support.installation import XMSS, full_chain, wait_for
from tests.support.material import make_csr, parse


@pytest.fixture
def own(ca):
    """Makes an issuer under a name that no other test has."""

    def make(algorithm="ECDSA-P256", parent=None, **options):
        return ca.create_issuer(unique("ca"), algorithm, parent, **options)["name"]

    return make


def rotate(ca, name, status=200, **options):
    return ca.post(f"issuers/{name}/rotate", status, successor=f"{name}-2", **options)


def test_an_intermediate_hands_over_with_its_roots_and_limits(ca, own):
    old = own(parent="classic-root", permitted_names=["example.test"], validity="400d")
    terms = {"parent": "slh-dsa-root", "permitted_names": ["a.example.test"], "path_length": 0}
    ca.post(f"issuers/{old}/certificates", **terms)
    profile = Profile(ca, old, None)
    before = profile.issue("www.example.test")

    done = rotate(ca, old)
    assert (done["retired"]["status"], done["retired"]["crl_until"]) == (
        "retired",
        before["not_after"],
    )
    pairs = zip(done["retired"]["certificates"], done["successor"]["certificates"], strict=True)
    for pair in pairs:
        was, now = (parse(each["certificate"]) for each in pair)
        assert now.issuer == was.issuer
        assert now.public_key() != was.public_key()
        lives = [each.not_valid_after_utc - each.not_valid_before_utc for each in (was, now)]
        assert lives[0] == lives[1]
        for kind in (x509.NameConstraints, x509.BasicConstraints):
            limits = [each.extensions.get_extension_for_class(kind) for each in (was, now)]
            assert limits[0] == limits[1]

    assert profile.issue("www.example.test")["issuer"] == f"{old}-2"
    assert "is retired" in profile.issue("www.example.test", issuer=old)["warnings"][0]
    assert ca.verify(full_chain(before))["valid"]
    assert rotate(ca, old)["successor"]["certificates"] == done["successor"]["certificates"]
    assert ca.post(f"issuers/{old}/rotate", 409, successor="third")["code"] == "issuer_retired"

    ca.post(f"certificates/{before['serial']}/revoke", 200)
    serial = int(before["serial"], 16)
    wait_for(
        lambda: x509.load_der_x509_crl(
            ca.plain.get(f"/crl/{old}.crl").content
        ).get_revoked_certificate_by_serial_number(serial)
    )
    refused = ca.installation.run("key", "destroy", old, "--yes", status=1)
    assert "must sign CRLs until" in refused.stderr


def test_after_a_root_rotates_new_chains_verify_under_either(ca, own, openssl, tmp_path):
    old = own("ML-DSA-65")
    child = own("ML-DSA-44", old)
    profile = Profile(ca, child, old)
    before = profile.issue("a.example.test")
    assert rotate(ca, old)["recertified"] == [child]
    assert (
        ca.post("issuers", 409, name="late", algorithm="ML-DSA-44", parent=old)["code"]
        == "issuer_retired"
    )
    between = profile.issue("a.example.test")
    rotate(ca, child)
    after = profile.issue("a.example.test")
    bundle = ca.anonymous.get("/trust/bundle.pem").text

    def verifies(issued, root):
        assert ca.root_pem(root) in bundle
        (tmp_path / "root.pem").write_text(ca.root_pem(root))
        (chain := tmp_path / "chain.pem").write_text(full_chain(issued))
        options = ("-CAfile", tmp_path / "root.pem", "-untrusted", chain, chain)
        theirs = openssl("verify", *options, check=False).returncode == 0
        assert theirs == hashroot.verify(full_chain(issued), ca.root_pem(root)).valid
        return theirs

    assert verifies(before, old)
    assert all(verifies(each, root) for each in (between, after) for root in (old, f"{old}-2"))
    profile.start(old, f"{old}-2", share=100)
    short = profile.issue("a.example.test")
    assert (len(short["chain"]), verifies(short, f"{old}-2"), verifies(short, old)) == (
        1,
        True,
        False,
    )


def test_a_rotated_root_in_its_last_days_no_longer_cuts_leaves_short(ca, own):
    old = own(validity="2d")
    profile = Profile(ca, own(parent=old), old)
    assert "was cut" in profile.issue("a.example.test")["warnings"][0]
    assert rotate(ca, old, validity="10y")["retired"]["warnings"] == []
    issued = profile.issue("a.example.test")
    assert (issued["root"], issued["warnings"]) == (f"{old}-2", [])


def test_an_exhausted_key_is_rotated_and_still_signs_its_crl(ca, own):
    old = own(XMSS, "classic-root", paced=False, crl_reserve=1018)
    profile = Profile(ca, old)
    request = {"csr": make_csr("a.example.test"), "profile": profile.name}
    wait_for(lambda: ca.api.post("/api/v1/certificates", json=request).status_code != 201)
    assert f"issuer rotate {old}" in ca.get(f"issuers/{old}")["warnings"][0]
    rotate(ca, old)
    assert profile.issue("a.example.test")["issuer"] == f"{old}-2"
    wait_for(lambda: ca.api.post(f"/api/v1/issuers/{old}/crl").status_code == 201)


def test_a_compromised_key_gets_a_successor(ca, own):
    old = own(parent="classic-root")
    profile = Profile(ca, old)
    serial = ca.get(f"issuers/{old}")["certificates"][0]["serial"]
    ca.post(f"certificates/{serial}/revoke", 200, reason="keyCompromise")
    assert rotate(ca, old)["retired"]["status"] == "revoked"
    assert ca.verify(full_chain(profile.issue("a.example.test")))["valid"]


def test_no_root_is_lost_without_force(ca, own):
    frozen, old = own(XMSS), own(parent="classic-root")
    ca.post(f"issuers/{old}/certificates", parent=frozen)
    ca.post(f"issuers/{frozen}/key/freeze", 200)
    assert f"{frozen} cannot certify" in rotate(ca, old, 409)["detail"]
    ca.get(f"issuers/{old}-2", 404)
    forced = rotate(ca, old, force=True)
    assert forced["successor"]["roots"] == ["classic-root"]
    assert f"no chain to {frozen}" in forced["warnings"][-1]


def test_a_successor_must_suit_the_same_clients(ca, own):
    old = own(parent="classic-root")
    assert "hashroot migrate" in rotate(ca, old, 422, algorithm="ML-DSA-65")["detail"]
    for other in (old, "classic-root", "ml-dsa"):
        assert ca.post(f"issuers/{old}/rotate", 422, successor=other)["code"] == "bad_successor"


def test_a_root_with_no_room_for_a_bridge_says_so(ca, own):
    old = own(path_length=1)
    profile = Profile(ca, own(parent=old), old)
    assert "leaves no room" in rotate(ca, old)["warnings"][0]
    assert hashroot.verify(full_chain(profile.issue("a.example.test")), ca.root_pem(old))
