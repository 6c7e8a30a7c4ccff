"""Private keys as other software stores them."""

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from hashroot.crypto import der
from hashroot.crypto.algorithms import load_private_key
from hashroot.crypto.base import PrivateKey
from hashroot.errors import BadInputError
from hashroot.pkix.reader import Kind, read_one
from hashroot.text import decode_text, plain_text


def read_private_key(data: bytes, password: bytes | None) -> PrivateKey:
    """PKCS#8 or OpenSSL's older forms, encrypted or not, however they were saved."""
    text = plain_text(decode_text(data))
    if "DEK-Info:" in text:  # the older encryption, whose parameters are PEM headers
        return _decrypt("\n".join(map(str.strip, text.splitlines())).encode(), password)
    encoded = read_one(data, Kind.PRIVATE_KEY)
    if der.split(encoded)[0][0] == der.SEQUENCE:
        return _decrypt(encoded, password)
    try:
        return _adopt(serialization.load_der_private_key(encoded, None))
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return load_private_key(encoded)


def _decrypt(content: bytes, password: bytes | None) -> PrivateKey:
    if not password:
        raise BadInputError("key_password", "the key is encrypted, and its password is missing")
    pem = b"-----BEGIN" in content
    load = serialization.load_pem_private_key if pem else serialization.load_der_private_key
    try:
        return _adopt(load(content, password))
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise BadInputError(
            "key_password", "the password is wrong, or the key is of an unsupported kind"
        ) from None


def _adopt(key: PrivateKeyTypes) -> PrivateKey:
    pkcs8 = serialization.PrivateFormat.PKCS8
    return load_private_key(
        key.private_bytes(serialization.Encoding.DER, pkcs8, serialization.NoEncryption())
    )
