"""Our reading of tags and lengths, against pyca/cryptography's."""

import random

import pytest
from cryptography.hazmat import asn1

from hashroot.crypto import der

EDGES = bytes([0, 1, 2, 3, 0x1E, 0x1F, 0x30, 0x7F, 0x80, 0x81, 0x82, 0x84, 0x85, 0x9F, 0xFF])


def outcome(read, data):
    try:
        return read(data)
    except ValueError:
        return None


def their_split(element):
    return [asn1.encode_der(child) for child in asn1.decode_der(list[asn1.TLV], element)]


def test_both_accept_and_refuse_the_same_bytes():
    chance, accepted = random.Random(1), 0
    for _ in range(40_000):
        content = bytes(chance.choices(EDGES, k=chance.randrange(8)))
        padded = content + bytes(chance.choice([0, 0, 0, 127, 128, 129, 256]))
        for element in (der.sequence(padded), b"0" + padded):
            ours = outcome(der.split, element)
            assert ours == outcome(their_split, element), element.hex()
            accepted += bool(ours)
        number = der.tagged(der.INTEGER, content)
        theirs = outcome(lambda data: asn1.decode_der(int, data), number)
        assert outcome(der.read_integer, number) == theirs, number.hex()
        assert theirs is None or der.integer(theirs) == number
    assert accepted > 1000


@pytest.mark.parametrize("size", [0, 127, 128, 255, 256, 65_535, 65_536, 2**24])
def test_lengths_are_written_in_their_shortest_form(size):
    assert der.octet_string(bytes(size)) == asn1.encode_der(bytes(size))
