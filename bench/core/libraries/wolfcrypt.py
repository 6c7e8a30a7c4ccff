"""wolfCrypt's XMSS, LMS and SLH-DSA, built with `user_settings.h`."""

import re
from ctypes import CDLL, byref, c_char_p, c_size_t, c_uint32, create_string_buffer, string_at
from itertools import product

from bench.core.libraries import TOOLS, Key, Verifier

_LONGEST_OUTPUT = 50_000
_NO_DEVICE = -2
_LMS = re.compile(r"HSS-(SHA256|SHAKE_M32)_H(\d+)_W(\d)")
_LMS_HASHES = {"SHA256": 0, "SHAKE_M32": 0x2000}
_SLH_DSA = [  # in the order of enum SlhDsaParam
    f"SLH-DSA-{hash_name}-{bits}{variant}"
    for hash_name, bits, variant in product(("SHAKE", "SHA2"), (128, 192, 256), "sf")
]


class WolfCrypt:
    """A stateful key saves its state after each signature, here to memory."""

    def __init__(self) -> None:
        self._library = CDLL(str(TOOLS / "wolfcrypt/libwolfcrypt.so"))
        version = c_char_p.in_dll(self._library, "peer_version").value or b""
        self.title = f"wolfCrypt {version.decode()}"
        self._out = create_string_buffer(_LONGEST_OUTPUT)
        self._random = self._allocate("Rng")
        self._call("wc_InitRng", self._random)

    def has(self, name: str) -> bool:
        return name in _SLH_DSA or name.startswith("XMSS-") or bool(_LMS.fullmatch(name))

    def generate(self, name: str) -> Key:
        kind, key = self._new(name)
        if kind == "SlhDsaKey":
            self._call("wc_SlhDsaKey_MakeKey", key, self._random)
            return Key(
                self._output("wc_SlhDsaKey_ExportPublic", (key,)),
                lambda message: self._output(
                    "wc_SlhDsaKey_Sign", (key, None, 0, message, len(message)), self._random
                ),
            )
        size = c_uint32()
        self._call(f"wc_{kind}_GetPrivLen", key, byref(size))
        store = create_string_buffer(size.value)
        self._call(f"wc_{kind}_SetWriteCb", key, self._library[f"peer_write_{kind}"])
        self._call(f"wc_{kind}_SetReadCb", key, self._library[f"peer_read_{kind}"])
        self._call(f"wc_{kind}_SetContext", key, store)
        self._call(f"wc_{kind}_MakeKey", key, self._random)

        def sign(message: bytes, _kept_alive: object = store) -> bytes:
            return self._output(f"wc_{kind}_Sign", (key,), message, len(message))

        return Key(self._output(f"wc_{kind}_ExportPubRaw", (key,)), sign)

    def verifier(self, name: str, public_key: bytes) -> Verifier:
        kind, key = self._new(name)
        verify = self._library[f"wc_{kind}_Verify"]
        if kind == "SlhDsaKey":
            self._call("wc_SlhDsaKey_ImportPublic", key, public_key, len(public_key))
            return lambda message, signature: (
                not verify(key, None, 0, message, len(message), signature, len(signature))
            )
        self._call(f"wc_{kind}_ImportPubRaw", key, public_key, len(public_key))
        return lambda message, signature: (
            not verify(key, signature, len(signature), message, len(message))
        )

    def _new(self, name: str) -> tuple[str, object]:
        """The name of a key's C type, and an empty key of this set."""
        if name in _SLH_DSA:
            key = self._allocate("SlhDsaKey")
            self._call("wc_SlhDsaKey_Init", key, _SLH_DSA.index(name), None, _NO_DEVICE)
            return "SlhDsaKey", key
        lms = _LMS.fullmatch(name)
        key = self._allocate(kind := "LmsKey" if lms else "XmssKey")
        self._call(f"wc_{kind}_Init", key, None, _NO_DEVICE)
        if lms:
            shape = 1, int(lms[2]), int(lms[3]), _LMS_HASHES[lms[1]]
            self._call("wc_LmsKey_SetParameters_ex", key, *shape)
        else:
            self._call("wc_XmssKey_SetParamStr", key, name.encode())
        return kind, key

    def _allocate(self, kind: str) -> object:
        return create_string_buffer(c_size_t.in_dll(self._library, f"peer_size_of_{kind}").value)

    def _output(self, function: str, before: tuple[object, ...], *after: object) -> bytes:
        """For a function that takes a buffer and its size between other arguments."""
        size = c_uint32(_LONGEST_OUTPUT)
        self._call(function, *before, self._out, byref(size), *after)
        return string_at(self._out, size.value)

    def _call(self, function: str, *arguments: object) -> None:
        if (status := getattr(self._library, function)(*arguments)) != 0:
            raise RuntimeError(f"{function} failed with status {status}")
