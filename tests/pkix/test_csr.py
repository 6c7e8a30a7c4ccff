"""The CSR parser, on what real clients write and on damage."""

from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.x509.oid import NameOID
from hypothesis import given
from hypothesis import strategies as st

from hashroot.crypto import algorithms, der
from hashroot.errors import HashrootError
from hashroot.pkix.csr import read_csr
from hashroot.pkix.reader import Kind, read_one
from hashroot.pkix.signed import Signed
from tests.pkix import requests
from tests.pkix.requests import EMAIL, IP, URI, alt_names, body, crafted, field, signed
from tests.support.properties import seeded

NAMES = ["A.Example.COM.", (IP, bytes(15) + b"\1"), (EMAIL, b"Al@B.example"), (URI, b"urn:a:b")]
BODY = body(alt_names(*NAMES), subject=[field("a.example.com"), field("Example", "2.5.4.10")])
REQUEST = read_one(signed(BODY), Kind.CSR)


def test_names_come_out_canonical_and_once():
    assert read_csr(crafted(alt_names(*NAMES, "a.example.com"))).alt_names == (
        x509.DNSName("a.example.com"),
        x509.IPAddress(ip_address("::1")),
        x509.RFC822Name("Al@b.example"),
        x509.UniformResourceIdentifier("urn:a:b"),
    )


@pytest.mark.parametrize(
    ("tag", "encoding"),
    [(requests.UTF8, "utf-8"), (requests.TELETEX, "latin-1"), (requests.BMP, "utf-16-be")],
)
def test_subject_string_types(tag, encoding):
    csr = read_csr(crafted(subject=[field("Zoë".encode(encoding), tag=tag)]))
    assert csr.fields(NameOID.COMMON_NAME) == ["Zoë"]


def test_the_attributes_may_be_missing():
    info = der.sequence(der.integer(0), der.sequence(field("a.example.com")), requests.SPKI)
    assert read_csr(signed(info)).fields(NameOID.COMMON_NAME) == ["a.example.com"]


def test_an_rsa_key_gets_the_null_that_its_request_left_out():
    key = algorithms.by_name("RSA-2048").generate()
    public = key.public_key
    info = body(spki=public.algorithm.public_key(public.raw).spki)
    assert public.spki not in info
    request = Signed(info, public.algorithm.signature_identifier, key.sign(info))
    assert read_csr(request.encode()).public_key.spki == public.spki


@seeded
@given(st.integers(0, len(BODY) * 8 - 1))
def test_no_bit_of_the_body_changes_unnoticed(bit):
    damaged = bytearray(REQUEST)
    damaged[REQUEST.index(BODY) + bit // 8] ^= 1 << bit % 8
    with pytest.raises(HashrootError):
        read_csr(bytes(damaged))


@seeded
@given(st.dictionaries(st.integers(3, len(BODY) - 1), st.integers(0, 255), min_size=1, max_size=3))
def test_a_well_signed_damaged_body_is_refused_or_yields_sound_names(changes):
    damaged = bytes(changes.get(position, byte) for position, byte in enumerate(BODY))
    try:
        csr = read_csr(signed(damaged))
    except HashrootError:
        return
    assert csr.public_key.raw == requests.SPKI[-65:]
    for name in csr.alt_names:
        text = str(name.value)
        assert text.isascii()
        assert text.isprintable()
        assert " " not in text
