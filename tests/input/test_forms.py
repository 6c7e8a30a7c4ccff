"""The same object, however it was saved or pasted, at every front door."""

import base64
import json
import re

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from hypothesis import given
from hypothesis import strategies as st

import hashroot
from hashroot.crypto import der
from hashroot.errors import BadInputError
from hashroot.pkix.csr import read_csr
from hashroot.pkix.private_keys import read_private_key
from hashroot.pkix.reader import Kind, read_all, to_pem
from tests.input.forms import FORMS, PASTED, ders
from tests.pkix.requests import KEY, SPKI
from tests.support.console import signed_in
from tests.support.installation import full_chain
from tests.support.material import make_csr
from tests.support.properties import seeded
from tests.validation.chains import NOW, ca, codes, crl, leaf, raw

HOST = "forms.example.com"
CSR = make_csr(HOST)
ROOT = ca("CN=root")
ISSUER = ca("CN=issuer", ROOT)
LEAF = leaf(ISSUER)
CHAIN = LEAF.certificate.pem + ISSUER.certificate.pem
OBJECTS = {Kind.CSR: CSR, Kind.CERTIFICATE: CHAIN, Kind.CRL: to_pem(crl(ROOT).der, Kind.CRL)}


def key_pem(form=serialization.PrivateFormat.PKCS8, password=None):
    cipher = serialization.BestAvailableEncryption(password) if password else None
    pem = serialization.Encoding.PEM
    return KEY.private_bytes(pem, form, cipher or serialization.NoEncryption()).decode()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_every_kind(form):
    for kind, pem in OBJECTS.items():
        assert read_all(FORMS[form](pem), kind) == ders(pem)
    assert read_private_key(_as_bytes(FORMS[form](key_pem())), None).public_key.spki == SPKI


def _as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


@seeded
@given(st.binary(min_size=130, max_size=400), st.sampled_from(sorted(FORMS)))
def test_no_content_confuses_a_form(noise, form):
    first = der.sequence(der.sequence(der.octet_string(noise)), der.sequence(), der.bit_string(b""))
    pem = to_pem(first, Kind.CSR)
    assert read_all(FORMS[form](pem), Kind.CSR) == [first]


@seeded
@given(st.sampled_from(sorted(FORMS)), st.integers(0, 3000), st.integers(1, 200))
def test_a_gap_never_turns_a_request_into_another(form, start, size):
    saved = FORMS[form](CSR)
    start %= len(saved)
    try:
        (found,) = read_all(saved[:start] + saved[start + size :], Kind.CSR)
        names = read_csr(found).alt_names
    except hashroot.HashrootError:
        return
    assert names == (x509.DNSName(HOST),)


@pytest.mark.parametrize("form", ["PKCS8", "TraditionalOpenSSL"])
def test_an_encrypted_key(form):
    pem = key_pem(getattr(serialization.PrivateFormat, form), b"sesame")
    for saved in (FORMS[name](pem) for name in ("indented", "utf-16", "crlf")):
        assert read_private_key(_as_bytes(saved), b"sesame").public_key.spki == SPKI
    for password, cause in ((None, "password is missing"), (b"other", "password is wrong")):
        with pytest.raises(BadInputError, match=cause):
            read_private_key(pem.encode(), password)


def test_over_rest(server):
    requests = [{"csr": form(CSR)} for form in PASTED.values()]
    results = server.post("certificates/batch", 200, requests=requests)["results"]
    assert [each.get("names") for each in results] == [[HOST]] * len(PASTED)
    chain = full_chain(results[0])
    for name, form in PASTED.items():
        assert server.verify(form(chain))["valid"], name


def test_in_python_the_console_and_a_command(server, tmp_path):
    admin = signed_in(server, "admin")
    with hashroot.Client(server.url, server.installation.token) as client:
        for name in ("bare base64", "der", "utf-16", "a url"):
            issued = client.issue(_as_bytes(FORMS[name](CSR)), profile=" SERVER ")
            chain = issued.certificate + "".join(issued.chain)
            assert client.verify(_as_bytes(FORMS[name](chain))), name
    for name in ("cat -n", "html", "json"):
        assert HOST in admin.post("/console/issue", csr=FORMS[name](CSR)).text
    (tmp_path / "request").write_bytes(FORMS["numbered"](CSR).encode("utf-16"))
    issued = server.installation.json("issue", "--csr", tmp_path / "request", "--out", tmp_path)
    assert issued["names"] == [HOST]


def test_a_streamed_pkcs7_is_ber(openssl, tmp_path):
    key = LEAF.key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "signer").write_bytes(LEAF.certificate.pem.encode() + key)
    (tmp_path / "issuer").write_text(ISSUER.certificate.pem)
    sign = ("cms", "-sign", "-stream", "-signer", tmp_path / "signer")
    for form in ("DER", "PEM"):
        made = openssl(*sign, "-certfile", tmp_path / "issuer", "-outform", form, input=b"a").stdout
        assert made.startswith((b"0\x80", b"-----BEGIN CMS-----\nMIAG"))
        assert read_all(made, Kind.CERTIFICATE) == ders(CHAIN)


def test_trust_settings_are_skipped_unless_they_reject(openssl):
    def marked(*options):
        return openssl("x509", "-trustout", *options, input=ROOT.certificate.pem.encode()).stdout

    for options in (("-addtrust", "serverAuth"), ("-setalias", "Ours"), ()):
        assert hashroot.verify(CHAIN, marked(*options), at=NOW)
    with pytest.raises(BadInputError, match="rejected for some uses"):
        hashroot.verify(CHAIN, marked("-addreject", "serverAuth"), at=NOW)


def test_large_text_is_read_but_not_mended():
    padding = "a description, as by openssl x509 -text\n" * 30_000
    assert read_all(padding + CHAIN, Kind.CERTIFICATE) == ders(CHAIN)
    with pytest.raises(BadInputError, match="as programs write it"):
        read_all(padding + FORMS["cat -n"](CHAIN), Kind.CERTIFICATE)


def test_a_root_that_is_commented_out_is_not_trusted():
    trust = re.sub("(?m)^(?=.)", "# ", ROOT.certificate.pem) + ca("CN=other").certificate.pem
    assert codes(hashroot.verify(CHAIN, trust, at=NOW)) == [("unknown_issuer", 1)]


def test_a_leaf_without_its_lines_is_still_the_leaf():
    chain = base64.encodebytes(LEAF.certificate.der).decode() + ISSUER.certificate.pem
    assert read_all(chain, Kind.CERTIFICATE) == ders(CHAIN)


def test_an_unreadable_certificate_is_passed_over_unless_it_is_the_leaf():
    def spoilt(party):
        return to_pem(party.certificate.der.replace(b"\x17\x0d29", b"\x17\x0dxx"), Kind.CERTIFICATE)

    other, root = spoilt(ca("CN=other")), ROOT.certificate.pem
    assert hashroot.verify(CHAIN + other, other + root, at=NOW)
    (error,) = hashroot.verify(LEAF.certificate.pem + spoilt(ISSUER), root, at=NOW).errors
    assert (error.code, "passed over in chain" in error.detail) == ("unknown_issuer", True)
    for chain, trust in ((spoilt(LEAF) + ISSUER.certificate.pem, root), (CHAIN, other)):
        with pytest.raises(BadInputError, match="malformed"):
            hashroot.verify(chain, trust, at=NOW)


@pytest.mark.parametrize(
    "rare",
    [der.explicit(3, der.sequence()), der.explicit(5, der.explicit(1, der.tagged(0x0C, b"Al")))],
    ids=["x400Address", "ediPartyName"],
)
def test_rare_names_are_read_and_bound_by_constraints(rare):
    names = raw("2.5.29.17", der.sequence(rare, der.tagged(0x82, HOST.encode())))

    def verdict(*constraints):
        issuer = ca("CN=issuer", ROOT, *constraints)
        chain = [leaf(issuer, plain=[names]).certificate.der, issuer.certificate.der]
        return codes(hashroot.verify(chain, ROOT.certificate.der, at=NOW, hostname=HOST))

    assert verdict() == verdict(x509.NameConstraints([x509.DNSName("example.com")], None)) == []
    excluded = raw("2.5.29.30", der.sequence(der.explicit(1, der.sequence(rare))))
    for limit in (excluded, x509.NameConstraints([x509.DNSName("example.org")], None)):
        assert verdict(limit) == [("name_constraint_violation", 0)]


def test_a_profile_in_any_letter_case(server, tmp_path):
    fields = {
        "Name": "Shouted",
        "Extended-Key-Usages": ["SERVERAUTH"],
        "NAME_TYPES": ["DNS"],
        "Subject": "/c=DE/o=Example, Inc.",
        "Defaults": {"ML-DSA": {"Issuer": "ML-DSA"}},
    }
    (tmp_path / "profile").write_text(json.dumps(fields), "utf-16")
    stored = server.installation.json("profile", "set", tmp_path / "profile")
    assert (stored["name"], stored["name_types"]) == ("shouted", ["dns"])
    assert stored["subject"] == r"O=Example\, Inc.,C=DE"
    assert stored["defaults"] == {"ml-dsa": {"issuer": "ml-dsa", "root": None}}
    assert server.get("certificates", status="Revoked", limit=1)
