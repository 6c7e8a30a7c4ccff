"""Algorithm names, and private keys as we and OpenSSL write them."""

import pytest

from hashroot.crypto import algorithms, der
from hashroot.crypto.base import unwrap_pkcs8
from hashroot.crypto.stateful import XMSS_OID
from hashroot.errors import BadInputError, HashrootError, RefusedError

MESSAGE = b"message"
ML_DSA = ["ML-DSA-44", "ML-DSA-65", "ML-DSA-87"]


def test_every_name_is_found_in_any_letter_case():
    for algorithm in algorithms.ALGORITHMS:
        assert algorithms.by_name(algorithm.name.swapcase()) == algorithm


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        *zip(("Dilithium2", "dilithium3", "DILITHIUM5"), ML_DSA, strict=True),
        ("SPHINCS+-128s", "SLH-DSA-SHA2-128s"),
        ("sphincs+-128f", "SLH-DSA-SHA2-128f"),
        ("mldsa65", "ML-DSA-65"),
        ("P-256", "ECDSA-P256"),
        ("rsa6144", "RSA-6144"),
    ],
)
def test_aliases(alias, name):
    assert algorithms.for_signing(alias).name == name


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ML-DSA-66", "did you mean ML-DSA-"),
        ("\0", "is not an algorithm"),
        ("RSA-1024", "too weak"),
        ("RSA-99999", "too large"),
        ("RSA-PSS-2048", "never used for new keys"),
    ],
)
def test_unusable_names(name, cause):
    with pytest.raises(HashrootError, match=cause):
        algorithms.for_signing(name)


@pytest.mark.parametrize(
    "name",
    [
        *("ECDSA-P256", "ECDSA-P384", "ECDSA-P521", "RSA-2048", "Ed25519", "Ed448", *ML_DSA),
        *("Falcon-512", "Falcon-1024", "SLH-DSA-SHA2-128f"),
    ],
)
def test_a_reloaded_key_signs_for_the_same_public_key(name):
    made = algorithms.by_name(name).generate()
    signature = algorithms.load_private_key(made.pkcs8).sign(MESSAGE)
    public = algorithms.load_public_key(made.public_key.spki)
    assert public.algorithm.name == name
    public.verify(public.algorithm.signature_identifier, MESSAGE, signature)
    with pytest.raises(RefusedError, match="does not verify"):
        public.verify(public.algorithm.signature_identifier, MESSAGE + b"!", signature)
    with pytest.raises(BadInputError):
        algorithms.load_private_key(made.pkcs8[:-1])


def exported(openssl, pem, form):
    choice = ("-provparam", f"ml-dsa.output_formats={form}")
    return openssl("pkcs8", "-topk8", "-nocrypt", "-outform", "DER", *choice, input=pem).stdout


# Field report: pyca/cryptography#14947
@pytest.mark.parametrize("name", ML_DSA)
def test_the_three_forms_of_an_ml_dsa_key(name, openssl):
    pem = openssl("genpkey", "-algorithm", name).stdout
    spki = openssl("pkey", "-pubout", "-outform", "DER", input=pem).stdout
    seed, both, expanded = (
        exported(openssl, pem, form) for form in ("seed-only", "seed-priv", "priv-only")
    )
    assert len(seed) < len(expanded) < len(both)

    for form in (seed, both):
        key = algorithms.load_private_key(form)
        assert (key.public_key.spki, key.pkcs8) == (spki, seed)
    with pytest.raises(BadInputError, match="export it again with its seed"):
        algorithms.load_private_key(expanded)
    with pytest.raises(BadInputError, match="do not agree"):
        algorithms.load_private_key(both.replace(seed[-32:], bytes(32)))


def test_the_halves_of_a_falcon_key_must_agree():
    falcon = algorithms.by_name("Falcon-512")
    key, other = falcon.generate(), falcon.generate()
    with pytest.raises(BadInputError, match="do not agree"):
        algorithms.load_private_key(key.pkcs8.replace(key.public_key.raw, other.public_key.raw))


def test_an_slh_dsa_key_of_openssl(openssl):
    pem = openssl("genpkey", "-algorithm", "SLH-DSA-SHAKE-128f").stdout
    pkcs8 = openssl("pkcs8", "-topk8", "-nocrypt", "-outform", "DER", input=pem).stdout
    key = algorithms.load_private_key(pkcs8)
    assert key.public_key.spki == openssl("pkey", "-pubout", "-outform", "DER", input=pem).stdout
    short = key.public_key.algorithm.wrap_pkcs8(unwrap_pkcs8(pkcs8)[1:])
    with pytest.raises(BadInputError, match="63 bytes instead of 64"):
        algorithms.load_private_key(short)


def test_a_stateful_key_is_never_loaded_from_a_file():
    identifier = der.sequence(der.oid(XMSS_OID))
    with pytest.raises(RefusedError, match="one-time keys"):
        algorithms.load_private_key(der.sequence(der.integer(0), identifier, der.octet_string(b"")))
