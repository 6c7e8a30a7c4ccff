"""EST: a token enrols, and a certificate renews itself."""

import base64
import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from pyasn1.codec.der.decoder import decode
from pyasn1_alt_modules import rfc7030

from hashroot.crypto import der
from tests.devices.est_client import ask, certificates, enroll, refusal
from tests.devices.helpers import Identity, Site, names_of, new_key, pem, request, subject
from tests.support.console import unique
from tests.support.installation import wait_for
from tests.support.material import parse, to_der

DOMAIN = "est.example.test"


def host():
    return f"{unique('d')}.{DOMAIN}"


def opened(site, **fields):
    profile = site.profile(reenroll=True, **fields)
    return profile, site.token(DOMAIN, profiles=[profile])


def run(folder, *command):
    ran = subprocess.run(command, cwd=folder, capture_output=True, check=False, timeout=120)
    assert ran.returncode == 0, ran.stderr.decode()
    return ran.stdout


def test_strongswan_enrols_and_reenrols(site, tmp_path):
    (_, token), name = opened(site), host()
    (tmp_path / "root.pem").write_text(site.server.root_pem("classic-root"))
    place = ("--url", site.server.url, "--cacert", "root.pem")
    run(tmp_path, "pki", "--estca", *place, "--caout", "ca.pem", "--outform", "pem")
    cas = [each.read_text() for each in tmp_path.glob("ca*.pem")]
    assert parse(site.server.root_pem("classic-root")) in map(parse, cas)
    (tmp_path / "issuer.pem").write_text(next(e for e in cas if "ecdsa" in str(parse(e).subject)))

    def obtain(stem, *credential):
        (tmp_path / f"{stem}.key").write_bytes(run(tmp_path, "pki", "--gen", "--type", "ecdsa"))
        asked = ("--type", "ecdsa", "--dn", f"C=CH, O=Any, CN={name}", "--san", name)
        csr = run(tmp_path, "pki", "--req", "--in", f"{stem}.key", *asked)
        (tmp_path / "csr").write_bytes(csr)
        options = ("--cacert", "issuer.pem", "--in", "csr", "--outform", "pem", *credential)
        (tmp_path / f"{stem}.pem").write_bytes(
            got := run(tmp_path, "pki", "--est", *place, *options)
        )
        return parse(got.decode())

    old = obtain("old", "--userpass", f"any:{token}")
    new = obtain("new", "--cert", "old.pem", "--key", "old.key")
    assert (new.subject, names_of(new)) == (old.subject, [x509.DNSName(name)])
    assert new.public_key() != old.public_key()


def test_curl_enrols_and_reenrols(site, tmp_path):
    (profile, token), name, key = opened(site), host(), new_key()

    def curl(operation, csr, *credential):
        url = f"{site.server.url}/.well-known/est/{profile}/{operation}"
        options = ("--fail-with-body", "--noproxy", "*", "--cacert", site.tls_root, *credential)
        answer = run(tmp_path, "curl", *options, "--data-binary", csr, url)
        listed = ("openssl", "pkcs7", "-inform", "DER", "-print_certs", "-in", "answer")
        (tmp_path / "answer").write_bytes(base64.b64decode(answer))
        return x509.load_pem_x509_certificates(run(tmp_path, *listed))

    old = Identity(key, curl("simpleenroll", request(None, name, key=key), "--user", f":{token}"))
    chain, key_file = old.files(tmp_path)
    asked = request(old.certificate.subject, name, key=new_key("ML-DSA-65"))
    (new,) = curl("simplereenroll", asked, "--cert", chain, "--key", key_file)
    assert site.record(new)["key_algorithm"] == "ML-DSA-65"


def test_bouncy_castle_enrols_and_reenrols(site, bouncycastle):
    (profile, token), name = opened(site), host()
    root, place = to_der(site.server.root_pem("classic-root")), site.server.url.partition("//")[2]
    answer = bouncycastle.call(
        "est", place.replace("127.0.0.1", "localhost"), root, profile, token, name
    )
    old, new, *cas = map(x509.load_der_x509_certificate, der.split(der.sequence(answer)))
    assert [site.record(each)["key_algorithm"] for each in (old, new)] == [
        "ECDSA-P256",
        "ML-DSA-65",
    ]
    assert {old.issuer, new.issuer} <= {each.subject for each in cas}


@pytest.mark.parametrize(
    "form",
    [
        lambda csr: csr.public_bytes(Encoding.DER),
        lambda csr: base64.b64encode(csr.public_bytes(Encoding.DER)),
        lambda csr: base64.encodebytes(csr.public_bytes(Encoding.DER)).replace(b"\n", b"\r\n"),
    ],
    ids=["DER", "one line", "CRLF"],
)
def test_a_request_in_any_usual_form(site, form):
    (_, token), name = opened(site), host()
    csr = x509.load_pem_x509_csr(request(subject(O="Ä"), name).encode())
    answer = ask(site, "simpleenroll", form(csr), token=token)
    assert answer.headers["content-type"] == "application/pkcs7-mime; smime-type=certs-only"
    assert names_of(*certificates(answer)) == [x509.DNSName(name)]
    assert "leaves out O=" in answer.headers["hashroot-warning"]


def test_a_token_has_only_its_own_rights(site):
    profile, token = opened(site)
    assert refusal(site, "simpleenroll", None, "a.test", token=token).startswith(
        "403 name_not_granted"
    )
    assert refusal(site, "server/simpleenroll", None, host(), token=token).startswith(
        "403 profile_not"
    )
    assert refusal(site, "none/simpleenroll", None, host(), token=token).startswith(
        "404 unknown_prof"
    )
    auditor = site.server.post("tokens", name=unique("t"), role="auditor")["token"]
    assert refusal(site, "simpleenroll", None, host(), token=auditor).startswith("403 forbidden")
    assert refusal(site, "simplereenroll", None, host(), token=token).startswith(
        "403 no_client_cert"
    )
    page = {"Origin": "https://elsewhere.test"}
    assert "web page" in refusal(site, "simpleenroll", None, host(), token=token, headers=page)
    for wrong in (None, "hr_wrong"):
        answer = ask(site, f"{profile}/simpleenroll", request(None, host()), token=wrong)
        assert (answer.status_code, answer.headers["www-authenticate"][:5]) == (401, "Basic")
    refusals = site.server.get("audit", action="access.refuse", target="est simpleenroll")["items"]
    assert {"name_not_granted", "invalid_token"} <= {each["details"]["code"] for each in refusals}


def test_what_is_malformed_is_told_why(site):
    _, token = opened(site)
    for body, expected in ((b"", 400), (b"text", 400), (b"MAA=", 400), (bytes(300_000), 413)):
        answer = ask(site, "simpleenroll", body, token=token)
        assert answer.status_code == expected
        assert re.fullmatch(r"\w+: .{10,}\n", answer.text)
    assert ask(site, "simpleenroll").status_code == ask(site, "cacerts", b"a").status_code == 405
    assert "offers cacerts" in ask(site, "serverkeygen", b"a").text
    assert site.server.plain.get("/.well-known/est/cacerts").status_code == 404


def test_a_renewal_keeps_the_subject_and_names(each_site):
    site, (first, second) = each_site, (host(), host())
    profile, token = opened(site, copy_subject_fields=["OU"])
    own = subject(OU="Pumps", CN=first)
    old = enroll(site, "simpleenroll", own, first, second, token=token)
    for asked in ((own, first, second), (None,), (subject(CN=first), second)):
        new = enroll(site, "simplereenroll", *asked, identity=old).certificate
        assert (new.subject, names_of(new)) == (own, names_of(old.certificate))
        assert site.record(new)["requested_by"] == site.record(old.certificate)["requested_by"]
    (entry,) = site.server.get("audit", target=f"{new.serial_number:x}")["items"]
    assert (entry["actor"], entry["details"]["renews"]) == (f"certificate:{old.serial}", old.serial)
    for asked in ((own, first, host()), (subject(OU="Valves", CN=first),), (subject(CN=host()),)):
        for path in ("simplereenroll", "simpleenroll"):
            assert refusal(site, path, *asked, identity=old).startswith("403 name_not_granted")
    assert "stays in it" in refusal(site, "server/simplereenroll", own, identity=old)
    assert "no factory identity" in refusal(site, "server/simpleenroll", own, identity=old)

    site.profile(profile, reenroll=True, excluded_names=[second])
    assert "forbids" in refusal(site, "simplereenroll", own, identity=old)
    site.profile(profile)
    assert "reenroll is off" in refusal(site, "simplereenroll", own, identity=old)


def test_a_certificate_that_is_not_valid_renews_nothing(each_site):
    site, issuer = each_site, unique("ca")
    profile, _ = opened(site)

    def identity(**options):
        return site.identity(None, host(), profile=profile, **options)

    def refused(identity):
        return refusal(site, "simplereenroll", identity=identity)

    brief, under_xmss = identity(validity="2s"), identity(root="xmss-root")
    renewed = enroll(site, "simplereenroll", identity=under_xmss)
    assert site.record(renewed.certificate)["root"] == "xmss-root"
    assert renewed.serial in site.revoke(under_xmss)["warnings"][0]
    assert refused(under_xmss).startswith("403 certificate_revoked")
    last_second = brief.certificate.not_valid_after_utc + timedelta(seconds=1)
    wait_for(lambda: datetime.now(UTC) > last_second)
    assert re.match(r"403 untrusted_certificate.*expired", refused(brief))

    (link,) = site.server.create_issuer(issuer, "ECDSA-P256", "classic-root")["certificates"]
    orphan = identity(issuer=issuer)
    site.server.post(f"certificates/{link['serial']}/revoke", 200)
    assert refused(orphan).startswith("403 certificate_revoked")

    key, real = new_key(), renewed.certificate
    builder = (
        x509.CertificateBuilder(real.issuer, real.subject, key.public_key(), real.serial_number)
        .not_valid_before(real.not_valid_before_utc)
        .not_valid_after(real.not_valid_after_utc)
    )
    forged = Identity(key, [builder.sign(key, real.signature_hash_algorithm)])
    assert refused(forged).startswith("403 untrusted_certificate")


def test_the_ca_certificates_are_those_of_the_profiles_chains(site):
    classical = site.profile(key_algorithms=["classical"])
    found = certificates(ask(site, f"{classical}/cacerts"))
    issued = site.server.issue(request(None, host()), profile=classical, root="classic-root")
    assert set(map(pem, found)) == {*issued["chain"], site.server.root_pem("classic-root")}
    assert set(found) < set(certificates(ask(site, "cacerts")))


def test_the_csr_attributes_name_the_key_and_the_fields(site):
    def attributes(profile):
        found, _ = decode(
            base64.b64decode(ask(site, f"{profile}/csrattrs").content), rfc7030.CsrAttrs()
        )
        return [
            str(e["oid"] if e.getName() == "oid" else e["attribute"]["attrType"]) for e in found
        ]

    assert ask(site, "csrattrs").status_code == 204
    assert attributes("factory") == ["2.5.4.5"]
    assert attributes(site.profile(preferred_key_algorithm="ML-DSA-65")) == [
        "2.16.840.1.101.3.4.3.18"
    ]
    assert attributes(site.profile(preferred_key_algorithm="ECDSA-P384")) == ["1.2.840.10045.2.1"]


@pytest.mark.slow
def test_each_protocol_has_its_switch_and_a_device_its_limit(blank):
    settings = {"HASHROOT_RATE_LIMITS": "true", "HASHROOT_ENROLLMENTS_PER_HOUR": "2"}
    with Site.serving(blank.init(), HASHROOT_CMP__ENABLED="false", **settings) as site:
        _, token = opened(site)
        first, other = (enroll(site, "simpleenroll", None, host(), token=token) for _ in range(2))
        latest, answers = first, []
        # The count begins afresh each hour, which can come once.
        while len(answers) < 5 and 429 not in answers:
            key = new_key()
            answer = ask(site, "simplereenroll", request(key=key), identity=latest)
            answers.append(answer.status_code)
            latest = Identity(key, certificates(answer)) if answer.is_success else latest
        assert (answers[-1], int(answer.headers["retry-after"]) > 0) == (429, True)
        enroll(site, "simplereenroll", identity=other)
        off = site.server.anonymous.post("/.well-known/cmp", content=b"")
        assert (off.status_code, b"cmp.enabled" in off.content) == (404, True)
    with Site.serving(
        blank, HASHROOT_EST__ENABLED="false", HASHROOT_CMP__PLAIN_HTTP="false"
    ) as site:
        assert "est.enabled" in ask(site, "cacerts").text
        assert site.server.plain.post("/.well-known/cmp").json()["status"] == 404
    both_off = {"HASHROOT_EST__ENABLED": "false", "HASHROOT_CMP__ENABLED": "false"}
    assert "enrollment_off" in blank.run("status", "--json", env=both_off, status=None).stdout


@pytest.mark.parametrize(
    ("name", "as_host"), [("pump7", True), ("pump7.a.test", False), ("10.0.0.7", False)]
)
def test_excluding_a_common_name_stops_its_renewals(site, name, as_host):
    fields = {"reenroll": True, "free_common_name": True, "common_name_as_host": as_host}
    profile = site.profile(**fields)
    old = site.identity(subject(CN=name), profile=profile)
    enroll(site, "simplereenroll", identity=old)
    site.profile(profile, **fields, excluded_names=[name])
    site.server.issue(request(subject(CN=name)), 422, profile=profile)
    assert "forbids" in refusal(site, "simplereenroll", identity=old)
