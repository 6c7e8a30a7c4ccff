"""OpenSSL's SLH-DSA. It has no XMSS, and conda-forge builds it without its LMS verifier."""

from ctypes import CDLL, byref, c_char_p, c_size_t, c_void_p, create_string_buffer, string_at

from bench.core.libraries import TOOLS, Key, Verifier

_LONGEST_OUTPUT = 50_000
_GIVE_POINTERS = (
    "EVP_PKEY_Q_keygen",
    "EVP_PKEY_new_raw_public_key_ex",
    "EVP_PKEY_CTX_new_from_pkey",
    "EVP_SIGNATURE_fetch",
)


class OpenSsl:
    """Each context is set up once for its key."""

    def __init__(self) -> None:
        self._library = CDLL(str(TOOLS / "openssl-4/lib/libcrypto.so.4"))
        for function in _GIVE_POINTERS:
            getattr(self._library, function).restype = c_void_p
        self._library.OpenSSL_version.restype = c_char_p
        self.title = " ".join(self._library.OpenSSL_version(0).decode().split()[:2])
        self._out = create_string_buffer(_LONGEST_OUTPUT)

    def has(self, name: str) -> bool:
        return name.startswith("SLH-DSA")

    def generate(self, name: str) -> Key:
        key = c_void_p(self._call("EVP_PKEY_Q_keygen", None, None, name.encode()))
        context = self._context(name, key, "sign")
        return Key(
            self._output("EVP_PKEY_get_raw_public_key", key),
            lambda message: self._output("EVP_PKEY_sign", context, message, c_size_t(len(message))),
        )

    def verifier(self, name: str, public_key: bytes) -> Verifier:
        raw = public_key, c_size_t(len(public_key))
        key = self._call("EVP_PKEY_new_raw_public_key_ex", None, name.encode(), None, *raw)
        context, verify = (
            self._context(name, c_void_p(key), "verify"),
            self._library.EVP_PKEY_verify,
        )
        return lambda message, signature: bool(
            verify(context, signature, c_size_t(len(signature)), message, c_size_t(len(message)))
            == 1
        )

    def _context(self, name: str, key: c_void_p, operation: str) -> c_void_p:
        algorithm = c_void_p(self._call("EVP_SIGNATURE_fetch", None, name.encode(), None))
        context = c_void_p(self._call("EVP_PKEY_CTX_new_from_pkey", None, key, None))
        self._call(f"EVP_PKEY_{operation}_message_init", context, algorithm, None)
        return context

    def _output(self, function: str, subject: c_void_p, *arguments: object) -> bytes:
        size = c_size_t(_LONGEST_OUTPUT)
        self._call(function, subject, self._out, byref(size), *arguments)
        return string_at(self._out, size.value)

    def _call(self, function: str, *arguments: object) -> int:
        result: int | None = getattr(self._library, function)(*arguments)
        if result is None or result <= 0:
            raise RuntimeError(f"{function} failed")
        return result
