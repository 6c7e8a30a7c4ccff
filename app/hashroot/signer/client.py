"""How other processes reach the signer. They hold key ids, never keys."""

import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hashroot import files
from hashroot.errors import ConflictError, HashrootError, RefusedError, UnavailableError
from hashroot.models.keys import KeyStoreInfo
from hashroot.signer import wire
from hashroot.signer.messages import (
    PASSPHRASE_NEEDED,
    Failure,
    KeyExport,
    KeyInfo,
    KeySpec,
    Purpose,
    Recovery,
    RecoveryOrder,
    SignerStatus,
    WitnessReport,
    made_for,
)
from hashroot.signer.secret_keys import SecretKeys

Progress = Callable[[int, int], object]

_STATUS_SECONDS = 5
_REUSE_SECONDS = 1
# This allows for rebuilding the largest Merkle tree. A signer that dies is noticed at once.
_WORK_SECONDS = 3600


class SignerClient:
    """Calls the operations of a `Signer` over its Unix socket. Safe to share between threads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: list[tuple[socket.socket, float]] = []

    def __del__(self) -> None:
        for connection, _ in self._idle:
            connection.close()

    def is_listening(self) -> bool:
        try:
            self._connect().close()
        except OSError:
            return False
        return True

    def status(self) -> SignerStatus:
        return SignerStatus.model_validate(self._call("status", {}, timeout=_STATUS_SECONDS))

    def unseal(self, passphrase: bytes) -> SignerStatus:
        return SignerStatus.model_validate(self._call("unseal", {"passphrase": passphrase}))

    def create_key(self, spec: KeySpec, progress: Progress | None = None) -> KeyInfo:
        answer = self._call("create_key", {"spec": spec}, progress=progress or (lambda *_: None))
        return KeyInfo.model_validate(answer)

    def import_key(self, spec: KeySpec, spki: bytes, key: bytes, password: bytes | None) -> KeyInfo:
        arguments = {"spec": spec, "spki": spki, "key": key, "password": password}
        return KeyInfo.model_validate(self._call("import_key", arguments))

    def sign(
        self, key_id: str, purpose: Purpose, bodies: Sequence[bytes]
    ) -> list[bytes | HashrootError]:
        answers = self._call("sign", {"key_id": key_id, "purpose": purpose, "bodies": bodies})
        return [each if isinstance(each, bytes) else _error(each) for each in answers]

    def sign_code(self, request_id: int) -> None:
        self._call("sign_code", {"request_id": request_id})

    def adopt_key(self, spec: KeySpec, spki: bytes | None = None) -> KeyInfo:
        return KeyInfo.model_validate(self._guarded("adopt_key", {"spec": spec, "spki": spki}))

    def key_stores(self) -> list[KeyStoreInfo]:
        return list(map(KeyStoreInfo.model_validate, self._call("key_stores", {})))

    def check_key_store(self, name: str, algorithm: str) -> None:
        self._call("check_key_store", {"name": name, "algorithm": algorithm})

    def lock_key(self, key_id: str, name: str) -> None:
        self._call("lock_key", {"key_id": key_id, "name": name})

    def open_key(self, name: str, seconds: int) -> None:
        self._guarded("open_key", {"name": name, "seconds": seconds})

    def unlock_key(self, name: str) -> None:
        self._guarded("unlock_key", {"name": name})

    def secret_keys(self) -> SecretKeys:
        return SecretKeys(keys=self._call("secret_keys", {}, timeout=_STATUS_SECONDS))

    def upkeep(self) -> list[HashrootError]:
        return [_error(each) for each in self._call("upkeep", {})]

    def check_destroy(self, key_id: str, owner: str | None = None) -> None:
        """Raises if `destroy_key` would be refused. Call it before recording the key's end."""
        self._destroying("check_destroy", key_id, owner)

    def destroy_key(self, key_id: str, owner: str | None = None) -> None:
        """`owner` is the name whose keys the operator means, if one does."""
        self._destroying("destroy_key", key_id, owner)

    def _destroying(self, operation: str, key_id: str, owner: str | None) -> None:
        """The id may be the database's word, and must not steer the passphrase to another key."""
        name = made_for(key_id)
        try:
            (self._guarded if owner == name else self._call)(operation, {"key_id": key_id})
        except RefusedError as error:
            if error.code == PASSPHRASE_NEEDED and owner not in (None, name):
                raise ConflictError(
                    "wrong_key", f"the database names {key_id} as a key of {owner}, and it is not"
                ) from None
            raise

    def examine_keys(self) -> list[HashrootError]:
        return [_error(each) for each in self._call("examine_keys", {})]

    def witnesses(self, key_id: str) -> list[WitnessReport]:
        answers = self._call("witnesses", {"key_id": key_id})
        return [WitnessReport.model_validate(each) for each in answers]

    def key_faults(self) -> dict[str, HashrootError]:
        """What keeps this node from each key that it cannot sign with."""
        faults = self._call("key_faults", {})
        return {key_id: _error(fault) for key_id, fault in faults.items() if fault}

    def share_keys(self, *, wanted: bool = True) -> None:
        self._guarded("share_keys", {"wanted": wanted})

    def set_extra_witness(self, location: str, *, wanted: bool) -> str:
        stored: str = self._guarded("set_extra_witness", {"location": location, "wanted": wanted})
        return stored

    def recover(self, key_id: str, order: RecoveryOrder) -> Recovery:
        return Recovery.model_validate(self._call("recover", {"key_id": key_id, "order": order}))

    def last_crl(self, key_id: str, newer_than: int) -> bytes | None:
        crl: bytes | None = self._call(
            "last_crl", {"key_id": key_id, "newer_than": str(newer_than)}
        )
        return crl

    def last_shard(self, key_id: str, name: str) -> bytes | None:
        crl: bytes | None = self._call("last_shard", {"key_id": key_id, "name": name})
        return crl

    def newer_shards(self, key_id: str, numbers: Mapping[str, int]) -> list[str]:
        texts = {name: str(number) for name, number in numbers.items()}
        names: list[str] = self._call("newer_shards", {"key_id": key_id, "numbers": texts})
        return names

    def export_keys(self, key_ids: Sequence[str], optional_ids: Sequence[str]) -> KeyExport:
        arguments = {"key_ids": key_ids, "optional_ids": optional_ids}
        return KeyExport.model_validate(self._guarded("export_keys", arguments))

    def _consent(self) -> bytes | None:
        """The passphrase or shares. Only a command on the CA's own machine has them."""
        return None

    def _guarded(self, operation: str, arguments: dict[str, Any]) -> Any:
        """A call for which the signer may want the passphrase. It is sent only if so."""
        try:
            return self._call(operation, arguments)
        except RefusedError as error:
            if error.code != PASSPHRASE_NEEDED or (passphrase := self._consent()) is None:
                raise
        return self._call(operation, arguments | {"passphrase": passphrase})

    def _connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        try:
            with wire.address(self.path) as address:
                connection.connect(address)
        except OSError:
            connection.close()
            raise
        return connection

    @contextmanager
    def _connection(self) -> Iterator[socket.socket]:
        """A call is never sent twice, so a connection is reused only if it is surely alive."""
        connection = self._recent_connection() or self._connect()
        try:
            yield connection
        except BaseException:
            connection.close()
            raise
        self._idle.append((connection, time.monotonic()))

    def _recent_connection(self) -> socket.socket | None:
        with suppress(IndexError):
            while True:
                connection, since = self._idle.pop()
                if time.monotonic() - since < _REUSE_SECONDS and not files.has_input(
                    connection.fileno()
                ):
                    return connection
                connection.close()
        return None

    def _call(
        self,
        operation: str,
        arguments: dict[str, Any],
        *,
        progress: Progress | None = None,
        timeout: float = _WORK_SECONDS,
    ) -> Any:
        call = {"operation": operation, "arguments": arguments, "progress": bool(progress)}
        try:
            with self._connection() as connection:
                connection.settimeout(timeout)
                wire.send(connection, call | {"version": wire.VERSION})
                while "progress" in (answer := wire.receive(connection)) and progress:
                    progress(*answer["progress"])
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise UnavailableError(
                "signer_unavailable", f"cannot reach the signer at {self.path}: {cause}"
            ) from None
        if "failure" in answer:
            raise _error(answer["failure"])
        return answer["result"]


def _error(failure: object) -> HashrootError:
    return Failure.model_validate(failure).error()
