"""The chains of the studies, from outside CSRs, judged by us and by independent verifiers."""

import re

import pytest

from tests.support.installation import XMSS, full_chain
from tests.support.material import flip_bit, parse, to_der, to_pem

ECDSA, ML_DSA, FALCON = "ECDSA-P256", "ML-DSA-44", "Falcon-512"
FAST, SMALL = "SLH-DSA-SHA2-128f", "SLH-DSA-SHA2-128s"

FIRST_STUDY = [(each, each, each) for each in (ECDSA, ML_DSA, FALCON, XMSS, FAST, SMALL)] + [
    (root, below, below) for root in (XMSS, FAST, SMALL) for below in (ECDSA, ML_DSA, FALCON)
]
OTHERS = [
    ("Falcon-1024", "Falcon-1024", ML_DSA),
    (ML_DSA, XMSS, ML_DSA),
    ("RSA-3072", "Ed25519", "RSA-2048"),
    ("Ed25519", "RSA-2048", "ECDSA-P521"),
    ("ML-DSA-87", "ECDSA-P521", "Ed25519"),
    ("SLH-DSA-SHAKE-192f", "ML-DSA-65", "ECDSA-P384"),
    ("XMSS-SHAKE256_10_256", "ECDSA-P384", "ML-DSA-87"),
]


def known_to_openssl(*algorithms):
    return not any(each.startswith(("XMSS", "Falcon")) for each in algorithms)


# Field report: python-trio/trustme#642
@pytest.mark.parametrize("algorithms", FIRST_STUDY + OTHERS, ids="/".join)
def test_chain(algorithms, server, openssl, bouncycastle, pkilint, tmp_path):
    top, middle, bottom = algorithms
    name = re.sub(r"\W", "", "_".join(algorithms)).lower()[:56]
    root = server.create_issuer(f"r-{name}", top)["certificate"]
    server.create_issuer(f"i-{name}", middle, f"r-{name}")
    csr = (openssl if known_to_openssl(bottom) else bouncycastle).csr(bottom, ["www.example.com"])
    profile = "code-signing" if bottom.startswith(("XMSS", "SLH")) else "server"

    issued = server.issue(csr, issuer=f"i-{name}", profile=profile)

    report = server.verify(full_chain(issued))
    assert report["valid"], report["errors"]
    assert [link["key_algorithm"] for link in report["links"]] == [bottom, middle, top]
    classical = any(each.startswith(("ECDSA", "RSA", "Ed")) for each in algorithms)
    assert report["quantum_safe"] is not classical

    links = [to_der(pem) for pem in (issued["certificate"], *issued["chain"], root)]
    accepted, why = bouncycastle.verify(links[:2], links[2])
    assert accepted, why
    assert [pkilint(link) for link in links] == [[], [], []]
    if known_to_openssl(*algorithms):
        for file, pem in (
            ("leaf", issued["certificate"]),
            ("ca", issued["chain"][0]),
            ("root", root),
        ):
            (tmp_path / file).write_text(pem)
        files = ("-CAfile", tmp_path / "root", "-untrusted", tmp_path / "ca", tmp_path / "leaf")
        assert b": OK" in openssl("verify", "-x509_strict", *files).stdout

    for position, link in enumerate(links):
        serial = parse(to_pem(link)).serial_number.to_bytes(16)
        for offset in (link.index(serial) + 8, len(link) - 20):
            damaged = [*links[:position], flip_bit(link, offset), *links[position + 1 :]]
            chain, trust = "".join(map(to_pem, damaged[:2])), to_pem(damaged[2])
            assert not server.verify(chain, trust=trust)["valid"], (position, offset)
            assert not bouncycastle.verify(damaged[:2], damaged[2])[0], (position, offset)
