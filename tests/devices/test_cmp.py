"""CMP, as OpenSSL 3.6 speaks it."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import mlkem
from pyasn1.codec.der.encoder import encode

from tests.devices.cmp_client import OpenSslCmp, RefusedError, failure, post, read
from tests.devices.helpers import Maker, Site, names_of, new_key, pem, request, subject
from tests.support.console import unique
from tests.support.installation import wait_for

DOMAIN = "cmp.example.test"
ALGORITHMS = ("ECDSA-P256", "ML-DSA-65")


def host():
    return f"{unique('d')}.{DOMAIN}"


def bind(site, *profiles, **options):
    profiles = profiles or [site.profile(reenroll=True)]
    return site.server.post("cmp/bindings", names=[DOMAIN], profiles=profiles, **options)


@pytest.fixture
def client(site, openssl, tmp_path):
    return OpenSslCmp(site, openssl, tmp_path)


def actions(site, serial):
    return [each["action"] for each in site.server.get("audit", target=serial)["items"]][::-1]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_operation(each_site, openssl, tmp_path, algorithm):
    site, client, name = each_site, OpenSslCmp(each_site, openssl, tmp_path), host()
    profile, pubs = site.profile(reenroll=True), tmp_path / "pubs"
    made = site.ca.json("cmp", "bind", "--name", DOMAIN, "--profile", profile)

    first = client.enroll("ir", made, "-cacertsout", pubs, name=name, key=new_key(algorithm))
    assert names_of(first.certificate) == [x509.DNSName(name)]
    assert pubs.read_text() in site.roots.read_text()
    assert actions(site, first.serial) == ["certificate.issue", "cmp.confirm"]

    second = client.enroll("cr", first, "-implicit_confirm", key=new_key(algorithm))
    assert actions(site, second.serial) == ["certificate.issue"]
    third = client.enroll("kur", second, key=new_key(algorithm))
    key = new_key(algorithm)
    (tmp_path / "csr").write_text(request(subject(CN=name), key=key))
    fourth = client.enroll("p10cr", third, "-csr", tmp_path / "csr", key=key)
    for each in (second, third, fourth):
        record = site.record(each.certificate)
        assert (record["names"], record["key_algorithm"]) == ([name], algorithm)
        assert (record["status"], record["requested_by"]) == ("valid", f"cmp:{made['id']}")

    client.run("genm", fourth, "-infotype", "caCerts", "-cacertsout", pubs, profile=profile)
    assert set(fourth.chain[1:]) <= set(x509.load_pem_x509_certificates(pubs.read_bytes()))
    client.run("rr", fourth, "-oldcert", fourth.files(tmp_path)[0], "-revreason", "1")
    assert site.record(fourth.certificate)["revocation_reason"] == "keyCompromise"
    with pytest.raises(RefusedError, match="certRevoked"):
        client.enroll("kur", fourth)
    client.run("rr", made, "-oldcert", third.files(tmp_path)[0])
    assert site.record(third.certificate)["status"] == "revoked"


def test_over_https_and_to_another_algorithm(site, client):
    tls = ("-tls_used", "-tls_trusted", site.tls_root)
    old = client.enroll("ir", bind(site), *tls, name=host(), url=site.server.url)
    new = client.enroll("kur", old, *tls, key=new_key("ML-DSA-65"), url=site.server.url)
    assert site.record(new.certificate)["issuer"] == "ml-dsa"


def test_a_factory_identity_is_traded(site, client):
    maker = Maker()
    site.trust(maker)
    profile, domain = site.trading(maker, "factory")
    ours = site.identity(
        subject(O="Us", serialNumber="own1"), profile="factory", root="classic-root"
    )
    for identity, label in ((maker.device("SN7"), "sn7"), (ours, "own1")):
        got = client.enroll("ir", identity, profile=profile)
        assert names_of(got.certificate) == [x509.DNSName(f"{label}.{domain}")]
        with pytest.raises(RefusedError, match=r"notAuthorized.*does not follow"):
            client.enroll("ir", identity, "-sans", f"other.{domain}", profile=profile)
        with pytest.raises(RefusedError, match="notAuthorized"):
            client.enroll("kur", identity, profile=profile)
    chosen = client.enroll("ir", maker.device("SN8"), "-profile", profile, name=f"sn7.{domain}")
    assert "granted with modifications" in client.said or "grantedWithMods" in client.said
    assert chosen.certificate.subject == subject(CN=f"sn8.{domain}")
    with pytest.raises(RefusedError, match="signerNotTrusted"):
        client.enroll("ir", Maker().device("SN7"), profile=profile)


def test_an_ml_kem_key_proves_itself_by_decrypting(site, client):
    binding = bind(site, site.profile(key_algorithms=["ml-kem"]))
    key, proof = mlkem.MLKEM768PrivateKey.generate(), ("-popo", "2", "-implicit_confirm")
    got = client.enroll(
        "ir", binding, *proof, "-rspout", client.folder / "ip", name=host(), key=key
    )
    assert site.record(got.certificate)["key_algorithm"] == "ML-KEM-768"
    assert actions(site, got.serial) == ["certificate.issue", "cmp.confirm"]
    assert got.certificate.signature not in (client.folder / "ip").read_bytes()
    with pytest.raises(RefusedError, match="badPOP"):
        client.enroll("ir", binding, "-popo", "0", name=host(), key=key)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("-popo", "0"), "badPOP.*raVerified"),
        (("-popo", "-1", "-newkeyout", os.devnull), "never makes a device's key"),
        (("-popo", "2"), "badPOP"),
        (("-sans", "elsewhere.test"), "notAuthorized.*elsewhere.test"),
        (("-days", "400"), "badCertTemplate.*at most 90d"),
        (("-profile", "server"), "notAuthorized.*may use only"),
        (("-profile", "none"), "badRequest.*no profile"),
        (("-unprotected_requests",), "badMessageCheck.*not protected"),
        (("-digest", "sha3-256"), "badAlg"),
    ],
)
def test_a_refusal_names_its_cause(site, client, options, expected):
    with pytest.raises(RefusedError, match=expected):
        client.enroll("ir", bind(site), *options, name=host())


def test_a_binding_has_its_limits(each_site, openssl, tmp_path):
    site, client = each_site, OpenSslCmp(each_site, openssl, tmp_path)
    binding = bind(site, max_certificates=2)
    for wrong in ({"secret": "guess"}, {"id": "0" * 24}):
        with pytest.raises(RefusedError, match="badMessageCheck"):
            client.enroll("ir", binding | wrong, name=host())
    requests = [client.unsent("ir", binding, host()) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        answers = [*pool.map(lambda each: post(site, each)["body"]["ip"]["response"][0], requests)]
    assert sorted(int(each["status"]["status"]) for each in answers) == [0, 0, 2, 2, 2, 2]

    other = bind(site)
    got = client.enroll("ir", other, "-days", "2", "-mac", "hmacWithSHA256", name=host())
    with pytest.raises(RefusedError, match="wrongIntegrity"):
        client.enroll("kur", other, "-oldcert", got.files(tmp_path)[0])
    with pytest.raises(RefusedError, match="notAuthorized"):
        client.run("rr", binding, "-oldcert", got.files(tmp_path)[0])
    site.ca.run("cmp", "unbind", other["id"])
    with pytest.raises(RefusedError, match="was revoked"):
        client.enroll("ir", other, name=host())
    assert other["secret"] not in str(site.server.get("cmp/bindings")) + str(
        site.server.get("audit")
    )


def test_a_certificate_acts_only_for_itself(site, client, tmp_path):
    binding = bind(site)
    own, other = (client.enroll("ir", binding, name=host()) for _ in range(2))
    theirs = ("-oldcert", other.files(tmp_path)[0])
    with pytest.raises(RefusedError, match="badCertId"):
        client.enroll("kur", own, *theirs)
    with pytest.raises(RefusedError, match="notAuthorized"):
        client.run("rr", own, *theirs)
    with pytest.raises(RefusedError, match="keeps the subject"):
        client.enroll("cr", own, name=host())
    plain = site.identity(None, host(), root="classic-root")
    with pytest.raises(RefusedError, match="reenroll is off"):
        client.enroll("kur", plain)


def test_a_replay_is_refused(each_site, openssl, tmp_path):
    client, name = OpenSslCmp(each_site, openssl, tmp_path), host()
    message = client.unsent("ir", bind(each_site), name)
    with ThreadPoolExecutor(4) as pool:
        answers = [*pool.map(lambda _: post(each_site, message), range(4))]
    errors = [each for each in answers if each["body"].getName() == "error"]
    assert [failure(each)[0] for each in errors] == ["transactionIdInUse"] * 3
    asked = read(message)["header"]
    for header in (each["header"] for each in answers):
        assert header["transactionID"] == asked["transactionID"]
        assert header["recipNonce"].asOctets() == asked["senderNonce"].asOctets()
    assert len(each_site.server.get("certificates", name=name)["items"]) == 1


@pytest.mark.slow
def test_what_is_not_confirmed_is_revoked(blank_on_each_database, openssl, tmp_path):
    ca = blank_on_each_database.init()
    with Site.serving(ca) as site:
        client, binding = OpenSslCmp(site, openssl, tmp_path), bind(site)
        (tmp_path / "stranger").write_text(Maker().root.files(tmp_path)[0].read_text())
        with pytest.raises(RefusedError, match="rejecting newly enrolled"):
            client.enroll(
                "ir", binding, "-out_trusted", tmp_path / "stranger", name=(name := host())
            )
        (rejected,) = site.server.get("certificates", name=name)["items"]
        assert actions(site, rejected["serial"])[1:] == ["cmp.reject", "certificate.revoke"]
        waiting = client.enroll("ir", binding, "-disable_confirm", name=host())
        assert "hashroot_cmp_unconfirmed 1" in site.server.api.get("/metrics").text
    with Site.serving(ca, HASHROOT_CMP__CONFIRM_SECONDS="3") as site:
        client.site = site
        kept = client.enroll("ir", binding, "-implicit_confirm", name=host())
        silent = client.enroll("ir", binding, "-disable_confirm", name=host())
        wait_for(lambda: site.record(silent.certificate)["status"] == "revoked")
        assert actions(site, silent.serial)[1:] == ["cmp.unconfirmed", "certificate.revoke"]
        assert {site.record(each.certificate)["status"] for each in (kept, waiting)} == {"valid"}
        counted = 'hashroot_enrollment_requests_total{operation="ir",protocol="cmp",result="ok"} 2'
        assert counted in site.server.api.get("/metrics").text


def test_the_answers_are_signed_by_a_stateless_key_below_a_stateful_issuer(site, client):
    issuer = unique("xmss")
    limits = {"permitted_names": ["dn:O=Acme"], "paced": False}
    site.server.create_issuer(issuer, "XMSS-SHA2_10_256", "slh-dsa-root", **limits)
    routes = {"classical": {"issuer": issuer}}
    profile = site.profile(reenroll=True, subject="O=Acme", defaults=routes)
    own = site.identity(None, host(), profile=profile)
    # OpenSSL cannot build an XMSS chain, so the first answer shows it whom to trust.
    before, pinned = site.server.used(issuer), client.folder / "responder"
    for _ in range(2):
        answer = post(site, client.unsent("genm", own))
    assert site.server.used(issuer) == before + 1
    responder = x509.load_der_x509_certificate(encode(answer["extraCerts"][0]))
    assert responder.subject == subject(O="Acme", OU="CMP responder")
    assert str(answer["header"]["protectionAlg"]["algorithm"]) == "2.16.840.1.101.3.4.3.18"
    assert site.server.verify("".join(map(pem, [responder, *own.chain[1:]])))["valid"]
    pinned.write_text(pem(responder))
    client.run("genm", own, "-srvcert", pinned, "-infotype", "caCerts", "-cacertsout", pinned)


def test_a_device_learns_which_key_to_make(site, client):
    binding, spec = (
        bind(site, site.profile(preferred_key_algorithm="ML-DSA-65")),
        client.folder / "spec",
    )
    outputs = ("-template", client.folder / "template", "-keyspec", spec)
    client.run("genm", binding, "-infotype", "certReqTemplate", *outputs)
    assert bytes.fromhex("608648016503040312") in spec.read_bytes()
    with pytest.raises(RefusedError, match=r"badRequest.*caCerts and certReqTemplate"):
        client.run("genm", binding, "-infotype", "signKeyPairTypes")


@pytest.mark.slow
def test_a_node_without_the_responders_key_issues_nothing_that_it_cannot_answer(
    blank, openssl, tmp_path
):
    name = host()
    with Site.serving(blank.init()) as site:
        client, profile = OpenSslCmp(site, openssl, tmp_path), site.profile(reenroll=True)
        own = client.enroll("kur", site.identity(None, name, profile=profile, root="classic-root"))
        (entry,) = (
            each
            for each in site.server.get("audit", action="certificate.issue")["items"]
            if each["details"]["profile"] == "cmp-responder"
        )
    max(blank.keys_dir.glob("ecdsa.*.key"), key=lambda each: each.stat().st_mtime).unlink()
    with Site.serving(blank) as site:
        client.site = site
        assert site.server.anonymous.get("/readyz").is_success
        with pytest.raises(RefusedError, match=f"systemUnavail.*revoke {entry['target']}"):
            client.enroll("kur", own, "-unprotected_errors")
        assert len(site.server.get("certificates", name=name)["items"]) == 2
        site.server.post(f"certificates/{entry['target']}/revoke", 200)
        client.enroll("kur", own)
