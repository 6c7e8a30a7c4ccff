"""The signer as a web process uses it: waited for while it works, but not while it hangs."""

import socket
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from hashroot.errors import HashrootError, UnavailableError
from hashroot.pulse import QUIET_SECONDS, SILENT, Pulse
from hashroot.signer.client import SignerClient
from hashroot.signer.messages import Purpose

T = TypeVar("T")

_REMEMBER_SECONDS = 10


class _Socket(socket.socket):
    """Wakes now and then from a long wait, to take the signer's pulse."""

    def __init__(self, connected: socket.socket, pulse: Pulse) -> None:
        super().__init__(fileno=connected.detach())
        super().settimeout(QUIET_SECONDS)
        self._pulse = pulse
        self._patience: float | None = None

    def settimeout(self, value: float | None, /) -> None:
        self._patience = value

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        return self._patiently(super().recv, size, flags)

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        left = memoryview(data)
        while left:
            left = left[self._patiently(self.send, left, flags) :]

    def _patiently(self, step: Callable[..., T], *arguments: object) -> T:
        began = time.monotonic()
        while True:
            try:
                return step(*arguments)
            except TimeoutError:
                overdue = self._patience and time.monotonic() - began > self._patience
                if overdue or self._pulse.has_stopped():
                    raise TimeoutError(SILENT) from None


class WatchedSigner(SignerClient):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._pulse = Pulse(self._probe_times_out)
        self._unwritable: dict[str, tuple[UnavailableError, float]] = {}

    def sign(
        self, key_id: str, purpose: Purpose, bodies: Sequence[bytes]
    ) -> list[bytes | HashrootError]:
        try:
            signatures = super().sign(key_id, purpose, bodies)
        except UnavailableError as error:
            if error.code == "witness_unwritable":
                self._unwritable[key_id] = error, time.monotonic()
            raise
        self._unwritable.pop(key_id, None)
        return signatures

    def require_writable_witnesses(self) -> None:
        """Goes by what the signer said lately, since its disks may be out of our sight."""
        for error, at in list(self._unwritable.values()):
            if time.monotonic() - at < _REMEMBER_SECONDS:
                raise UnavailableError(error.code, error.detail)

    def _recent_connection(self) -> socket.socket | None:
        if self._pulse.is_still_stopped():
            raise TimeoutError(SILENT)
        return super()._recent_connection()

    def _connect(self) -> socket.socket:
        return _Socket(super()._connect(), self._pulse)

    def _probe_times_out(self) -> bool:
        try:
            SignerClient(self.path).status()
        except HashrootError as error:
            return isinstance(error.__context__, TimeoutError)
        return False
