"""Botan and OpenSSL, called in this process, with keys and contexts set up outside the timing."""

import subprocess
import sys
from ctypes import (
    CDLL,
    byref,
    c_char_p,
    c_size_t,
    c_void_p,
    create_string_buffer,
)
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
_LONGEST_OUTPUT = 50_000
_XMSS_PUBLIC_KEY_SIZE = 68


def install() -> None:
    subprocess.run([_ROOT / "scripts/bench-core-peers.sh"], check=True, stdout=sys.stderr)


def _load(pattern: str) -> CDLL:
    return CDLL(str(min((_ROOT / ".tools").glob(pattern))))


@cache
def _botan() -> CDLL:
    _load("botan/usr/lib/*/libtspi.so.1")  # Botan needs it, and the loader does not look here.
    return _load("botan/usr/lib/*/libbotan-2.so.*")


@cache
def _openssl() -> CDLL:
    library = _load("openssl/lib/libcrypto.so.3")
    for name in ("EVP_PKEY_Q_keygen", "EVP_PKEY_CTX_new_from_pkey", "EVP_SIGNATURE_fetch"):
        getattr(library, name).restype = c_void_p
    library.OpenSSL_version.restype = c_char_p
    return library


def versions() -> str:
    botan = _botan()
    numbers = botan.botan_version_major(), botan.botan_version_minor(), botan.botan_version_patch()
    openssl = _openssl().OpenSSL_version(0).decode().split()[1]
    return f"Botan {'.'.join(map(str, numbers))} and OpenSSL {openssl}"


def _call_botan(function: str, *arguments: object) -> None:
    if (status := getattr(_botan(), f"botan_{function}")(*arguments)) != 0:
        raise RuntimeError(f"botan_{function} failed with status {status}")


def _new_in_botan(function: str, *arguments: object) -> c_void_p:
    made = c_void_p()
    _call_botan(function, byref(made), *arguments)
    return made


def _call_openssl(function: str, *arguments: object) -> int:
    result: int | None = getattr(_openssl(), function)(*arguments)
    if result is None or result <= 0:
        raise RuntimeError(f"{function} failed")
    return result


@cache
def _botan_random() -> c_void_p:
    return _new_in_botan("rng_init", b"system")


def _new_botan_key(name: str) -> c_void_p:
    return _new_in_botan("privkey_create", b"XMSS", name.encode(), _botan_random())


def generate_in_botan(name: str) -> None:
    _call_botan("privkey_destroy", _new_botan_key(name))


class BotanXmss:
    """Botan spreads a tree over all the cores, and builds it again for each signature."""

    peer = "Botan"
    scheme = "XMSS"

    def __init__(self, name: str) -> None:
        key = _new_botan_key(name)
        public = _new_in_botan("privkey_export_pubkey", key)
        self._signer = _new_in_botan("pk_op_sign_create", key, b"", 0)
        self._verifier = _new_in_botan("pk_op_verify_create", public, b"", 0)
        out, size = create_string_buffer(_LONGEST_OUTPUT), c_size_t(_LONGEST_OUTPUT)
        _call_botan("pubkey_export", public, out, byref(size), 0)
        self.public_key = out.raw[: size.value][-_XMSS_PUBLIC_KEY_SIZE:]

    def sign(self, message: bytes) -> bytes:
        out, size = create_string_buffer(_LONGEST_OUTPUT), c_size_t(_LONGEST_OUTPUT)
        _call_botan("pk_op_sign_update", self._signer, message, c_size_t(len(message)))
        _call_botan("pk_op_sign_finish", self._signer, _botan_random(), out, byref(size))
        return out.raw[: size.value]

    def verify(self, message: bytes, signature: bytes) -> None:
        _call_botan("pk_op_verify_update", self._verifier, message, c_size_t(len(message)))
        _call_botan("pk_op_verify_finish", self._verifier, signature, c_size_t(len(signature)))


class OpenSslSlhDsa:
    """OpenSSL uses one thread, and computes a signature once."""

    peer = "OpenSSL"

    def __init__(self, name: str) -> None:
        self.scheme = name
        key = c_void_p(_call_openssl("EVP_PKEY_Q_keygen", None, None, name.encode()))
        algorithm = c_void_p(_call_openssl("EVP_SIGNATURE_fetch", None, name.encode(), None))
        self._signer, self._verifier = (
            c_void_p(_call_openssl("EVP_PKEY_CTX_new_from_pkey", None, key, None)) for _ in range(2)
        )
        _call_openssl("EVP_PKEY_sign_message_init", self._signer, algorithm, None)
        _call_openssl("EVP_PKEY_verify_message_init", self._verifier, algorithm, None)
        out, size = create_string_buffer(_LONGEST_OUTPUT), c_size_t(_LONGEST_OUTPUT)
        _call_openssl("EVP_PKEY_get_raw_public_key", key, out, byref(size))
        self.public_key = out.raw[: size.value]

    def sign(self, message: bytes) -> bytes:
        out, size = create_string_buffer(_LONGEST_OUTPUT), c_size_t(_LONGEST_OUTPUT)
        _call_openssl(
            "EVP_PKEY_sign", self._signer, out, byref(size), message, c_size_t(len(message))
        )
        return out.raw[: size.value]

    def verify(self, message: bytes, signature: bytes) -> None:
        sizes = c_size_t(len(signature)), c_size_t(len(message))
        _call_openssl("EVP_PKEY_verify", self._verifier, signature, sizes[0], message, sizes[1])
