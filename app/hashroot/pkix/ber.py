"""BER, which streaming PKCS#7 writers and old devices use. Readers raise ValueError."""

from hashroot.crypto import der

_CONSTRUCTED = 0x20
_HIGH_TAG = 0x1F
_INDEFINITE = 0x80
_END = b"\0\0"
_DEEPEST = 24


def to_der(encoded: bytes) -> bytes:
    """One element, with definite and shortest lengths. No value changes, nor any order."""
    element, end = _convert(encoded, 0, 0)
    if encoded[end:].strip(b"\0\r\n"):
        raise ValueError("there are bytes after the element's end")
    return element


def first_child(encoded: bytes) -> bytes:
    """Byte for byte, as it was signed."""
    start, _ = bounds(encoded, 0)
    return encoded[start : _convert(encoded, start, 1)[1]]


def bounds(data: bytes, at: int) -> tuple[int, int | None]:
    """Where the content starts and, if its header says so, where it ends."""
    if at + 2 > len(data):
        raise der.CutOffError
    size, start = data[at + 1], at + 2
    if data[at] & _HIGH_TAG == _HIGH_TAG or size > _INDEFINITE + 8:
        raise ValueError("a tag or a length is too large")
    if size <= _INDEFINITE:
        return start, None if size == _INDEFINITE else start + size
    after = start + size - _INDEFINITE
    return after, after + int.from_bytes(data[start:after])


def _convert(data: bytes, at: int, depth: int) -> tuple[bytes, int]:
    start, end = bounds(data, at)
    tag = data[at]
    if end is not None and end > len(data):
        raise der.CutOffError
    if not tag & _CONSTRUCTED and end is not None:
        return der.tagged(tag, data[start:end]), end
    if not tag & _CONSTRUCTED or depth > _DEEPEST:
        raise ValueError("an element has no length, or is nested too deeply")
    in_pieces = tag == der.OCTET_STRING | _CONSTRUCTED
    content, at = bytearray(), start
    while not data.startswith(_END, at) if end is None else at < end:
        child, at = _convert(data, at, depth + 1)
        content += der.content(child, der.OCTET_STRING) if in_pieces else child
    if end is not None and at != end:
        raise ValueError("an element runs past its parent")
    element = der.tagged(der.OCTET_STRING if in_pieces else tag, bytes(content))
    return element, at + len(_END) if end is None else end
