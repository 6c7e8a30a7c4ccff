"""Files as people save and paste them."""

import base64
import json
import textwrap

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, pkcs7, pkcs12
from hypothesis import given
from hypothesis import strategies as st

from hashroot.errors import BadInputError
from hashroot.pkix.certificate import read_certificates
from hashroot.pkix.reader import Kind, read_all, read_one, to_pem
from tests.pkix.requests import KEY
from tests.support.installation import full_chain
from tests.support.material import make_csr, parse, to_der
from tests.support.properties import seeded

PEM = make_csr(*(f"host{number}.example.com" for number in range(40)))
DER = x509.load_pem_x509_csr(PEM.encode()).public_bytes(Encoding.DER)
PRIVATE = "-----BEGIN PRIVATE KEY-----\nc2VjcmV0\n-----END PRIVATE KEY-----\n"

FORMS = {
    "pem": PEM,
    "keytool's label": PEM.replace("CERTIFICATE", "NEW CERTIFICATE"),
    "crlf": PEM.replace("\n", "\r\n"),
    "cr": PEM.replace("\n", "\r"),
    "one line": PEM.replace("\n", " "),
    "no line breaks": PEM.replace("\n", ""),
    "indented": textwrap.indent(PEM, "    "),
    "quoted in mail": "Here it is:\n" + textwrap.indent(PEM, "> ") + "Thanks",
    "no-break spaces": textwrap.indent(PEM, "\xa0"),
    "escaped for json": json.dumps(PEM),
    "escaped by php": json.dumps(PEM).replace("/", "\\/"),
    "after its key": PRIVATE + PEM,
    "twice": PEM + PEM,
    "utf-8 with a mark": PEM.encode("utf-8-sig"),
    "utf-16": PEM.encode("utf-16"),
    "utf-16 without a mark": PEM.encode("utf-16-be"),
    "der": DER,
    "der and a line end": DER + b"\r\n",
    "base64": base64.encodebytes(DER),
    "base64url": base64.urlsafe_b64encode(DER).rstrip(b"="),
    "pem in base64": base64.b64encode(PEM.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_usual_form_gives_the_same_bytes(form):
    assert read_one(FORMS[form], Kind.CSR) == DER


def test_only_the_standard_label_is_written():
    assert to_pem(read_one(FORMS["keytool's label"], Kind.CSR), Kind.CSR) == PEM


UNREADABLE = {
    "empty": " \n",
    "not PEM, DER or base64": "request.csr",
    "lacks a BEGIN or END": PEM[:-40],
    "not base64": PEM[:90] + "…" + PEM[110:],
    "cut off": DER[:-10],
    "private key; keep it secret": PRIVATE,
    "found 2": PEM + make_csr("other.example.com"),
    "PKCS#12": pkcs12.serialize_key_and_certificates(b"a", KEY, None, None, NoEncryption()),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_unreadable_input_names_its_cause(cause):
    with pytest.raises(BadInputError, match=cause):
        read_one(UNREADABLE[cause], Kind.CSR)


def test_structure_counts_and_the_label_does_not():
    with pytest.raises(BadInputError, match="expected a certificate, but this is a CSR"):
        read_all(PEM.replace(" REQUEST", ""), Kind.CERTIFICATE)


def test_a_chain_keeps_its_order_and_pkcs7_puts_the_leaf_first(server):
    issued = server.issue(make_csr(*(f"host{number}.example.com" for number in range(200))))
    pems = [issued["certificate"], *issued["chain"], server.root_pem(issued["root"])]
    links = [to_der(pem) for pem in pems]
    assert read_all(full_chain(issued), Kind.CERTIFICATE) == links[:2]
    assert read_all(b"".join(links[::-1]), Kind.CERTIFICATE) == links[::-1]

    for encoding in (Encoding.DER, Encoding.PEM):
        bag = pkcs7.serialize_certificates([parse(pem) for pem in pems[::-1]], encoding)
        first, *others = read_all(bag, Kind.CERTIFICATE)
        assert (first, set(others)) == (links[0], set(links[1:]))


@seeded
@given(st.integers(1, 200), st.sampled_from(["\n", "\r\n", " ", "\t", "\\n"]))
def test_line_length_is_irrelevant(width, line_end):
    lines = textwrap.wrap(base64.b64encode(DER).decode(), width)
    first, *_, last = PEM.splitlines()
    assert read_one(line_end.join([first, *lines, last]), Kind.CSR) == DER


@seeded
@given(st.binary() | st.text(), st.sampled_from([b"", b"0", b"0\x82", b"\xff\xfe"]))
def test_noise_is_refused_with_our_error(noise, start):
    with pytest.raises(BadInputError):
        read_certificates(start + noise if isinstance(noise, bytes) else noise)
