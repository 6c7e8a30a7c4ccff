"""The signer's socket: one call at a time on each connection, as length-prefixed MessagePack."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgpack
from pydantic import TypeAdapter

# Each call carries this, and the signer refuses any other version. The framing and the shape of
# a failure never change, so that every release can read that refusal.
VERSION = 5

_LARGEST_FRAME = 256 * 1024 * 1024
_LONGEST_ADDRESS = 100
_ANY: TypeAdapter[Any] = TypeAdapter(Any)


def send(connection: socket.socket, message: dict[str, Any]) -> None:
    frame = msgpack.packb(_ANY.dump_python(message), datetime=True)
    connection.sendall(len(frame).to_bytes(4) + frame)


def receive(connection: socket.socket) -> dict[str, Any]:
    """Raises OSError if the peer is gone, ValueError if it does not speak this protocol."""
    size = int.from_bytes(_exactly(connection, 4))
    if size > _LARGEST_FRAME:
        raise ValueError("the message is too large")
    message = msgpack.unpackb(_exactly(connection, size), timestamp=3)
    if not isinstance(message, dict):
        raise ValueError("the message is not a map")
    return message


def _exactly(connection: socket.socket, size: int) -> bytearray:
    received = bytearray()
    while len(received) < size:
        chunk = connection.recv(min(size - len(received), 1 << 20))
        if not chunk:
            raise ConnectionResetError(0, "the connection closed")
        received += chunk
    return received


@contextmanager
def address(path: Path) -> Iterator[str]:
    """A name for the socket that fits the kernel's limit, however deep its directory is."""
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        yield str(path)
        return
    directory = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{directory}/{path.name}"
    finally:
        os.close(directory)
