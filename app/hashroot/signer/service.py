"""Everything that the signer can be asked to do. There is no "sign these bytes"."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from hashroot import files
from hashroot.crypto import algorithms
from hashroot.crypto.stateful import StatefulAlgorithm
from hashroot.errors import (
    BadInputError,
    ConflictError,
    HashrootError,
    RefusedError,
    UnavailableError,
)
from hashroot.pkix.crl import Crl
from hashroot.pkix.private_keys import read_private_key
from hashroot.pkix.signed import Signed
from hashroot.signer import extra_witnesses, policy, recovery
from hashroot.signer.counter import Counter
from hashroot.signer.messages import (
    Failure,
    KeyExport,
    KeyId,
    KeyInfo,
    KeySpec,
    Purpose,
    Recovery,
    RecoveryOrder,
    SignerStatus,
    WitnessReport,
)
from hashroot.signer.vault import OpenKey, Vault
from hashroot.store import ca
from hashroot.store.database import Database

logger = logging.getLogger(__name__)


class Signer:
    OPERATIONS = (
        *("status", "unseal", "create_key", "import_key", "sign", "destroy_key", "export_keys"),
        *("examine_keys", "witnesses", "set_extra_witness", "recover", "last_crl"),
    )

    def __init__(self, keys_dir: Path, database: Database) -> None:
        self._vault = Vault(keys_dir)
        self._database = database
        self._counters: dict[str, Counter] = {}
        self._no_newer_crl: dict[str, object] = {}

    def status(self) -> SignerStatus:
        vault = self._vault
        return SignerStatus(
            ca_id=vault.ca_id, sealed=vault.sealed, shares_missing=vault.shares_missing
        )

    def unseal(self, passphrase: bytes) -> SignerStatus:
        self._vault.unseal(passphrase)
        return self.status()

    def create_key(self, spec: KeySpec, progress: Callable[[int, int], object]) -> KeyInfo:
        algorithm = algorithms.for_signing(spec.algorithm)
        capacity = algorithm.capacity if isinstance(algorithm, StatefulAlgorithm) else None
        if capacity != (spec.budget.capacity if spec.budget else None):
            raise BadInputError("bad_budget", f"the budget does not fit {algorithm.name}")

        def start_counter(info: KeyInfo) -> None:
            assert info.budget is not None
            self._counter(info).start(info.budget)

        return self._vault.generate(spec, progress, start_counter)

    def import_key(self, spec: KeySpec, spki: bytes, key: bytes, password: bytes | None) -> KeyInfo:
        private_key = read_private_key(key, password)
        if private_key.public_key.raw != algorithms.load_public_key(spki).raw:
            raise RefusedError("key_mismatch", "the private key is not that of the certificate")
        return self._vault.adopt(spec, private_key)

    def sign(self, key_id: KeyId, purpose: Purpose, bodies: list[bytes]) -> list[bytes | Failure]:
        """One body that is against the key's policy refuses them all, before any is signed."""
        key = self._vault.open(key_id)
        approved = [policy.approve(key, purpose, body) for body in bodies]
        if key.info.budget is None:
            answers = _sign_all(key, approved, [None] * len(approved))
        else:
            with self._counter(key.info).spending(key.info.budget, approved) as grants:
                answers = _sign_all(key, approved, grants)
        whole_crl = purpose is Purpose.CRL and not key.info.alternative
        if whole_crl and answers and isinstance(answers[-1], bytes):
            identifier = key.public_key.algorithm.signature_identifier
            self._keep_crl(key_id, Signed(bodies[-1], identifier, answers[-1]).encode())
        return answers

    def destroy_key(self, key_id: KeyId) -> None:
        """The ledger and the witnesses stay."""
        self._vault.destroy(key_id)

    def examine_keys(self) -> list[Failure]:
        """Freeze whichever keys need it now, rather than at their next signature."""
        with self._database.read() as connection:
            identity = ca.identity(connection)
        if identity is None or identity.id != self._vault.ca_id:
            raise ConflictError(
                "wrong_database",
                f"the keys in {self._vault.directory} do not belong to the CA in {self._database}",
            )
        failures = []
        for key_id in self._vault.key_ids():
            try:
                if (info := self._vault.describe(key_id)).budget:
                    counter = self._counter(info)
                    with counter.locked():
                        for path in counter.examine().paths:
                            with suppress(OSError):
                                files.remove_scratch(path)
            except HashrootError as error:
                failures.append(Failure.of(error))
        return failures

    def witnesses(self, key_id: KeyId) -> list[WitnessReport]:
        """Also freezes the key if it needs that, or carries a freeze over to the witnesses."""
        counter = self._counter(self._vault.describe(key_id))
        with counter.locked():
            return [reading.report() for reading in counter.examine().readings]

    def set_extra_witness(self, directory: str, wanted: bool) -> None:
        counters = self._all_counters()
        if wanted:
            extra_witnesses.add(self._database, self._vault.directory, counters, Path(directory))
        else:
            extra_witnesses.remove(self._database, counters, Path(directory))

    def recover(self, key_id: KeyId, order: RecoveryOrder) -> Recovery:
        # Opening the key proves that the pace is the one that it was made with.
        info = self._vault.open(key_id).info
        if info.budget is None:
            raise RefusedError("not_stateful", f"the key of {info.issuer} has no state")
        return recovery.recover(self._counter(info), info.budget, order)

    def last_crl(self, key_id: KeyId, newer_than: str) -> bytes | None:
        """Kept outside the database, so that revocations outlast its going back.

        A damaged copy counts as none. The number is text, since it may not fit 64 bits.
        """
        with suppress(FileNotFoundError, BadInputError):
            path = self._crl_path(key_id)
            status = path.stat()
            # A long CRL is slow to parse, and this is asked every few seconds.
            seen = (status.st_ino, status.st_size, status.st_ctime_ns, newer_than)
            if self._no_newer_crl.get(key_id) != seen:
                crl = Crl(path.read_bytes())
                if (crl.number or 0) > int(newer_than):
                    return crl.der
                self._no_newer_crl[key_id] = seen
        return None

    def export_keys(self, key_ids: list[KeyId]) -> KeyExport:
        vault = self._vault
        salt, backup_key = vault.new_backup_key()
        key_files = {key_id: vault.export(key_id) for key_id in key_ids}
        next_indexes = {}
        for info in map(vault.describe, key_ids):
            if info.budget:
                with self._counter(info).locked():
                    next_indexes[info.key_id] = self._counter(info).examine().highest
        return KeyExport(
            seal=vault.export_seal(),
            salt=salt,
            backup_key=backup_key,
            key_files=key_files,
            next_indexes=next_indexes,
        )

    def _crl_path(self, key_id: str) -> Path:
        return self._vault.directory / f"{key_id}.crl"

    def _keep_crl(self, key_id: str, crl: bytes) -> None:
        try:
            files.write_durably(self._crl_path(key_id), crl)
        except OSError as error:
            logger.warning("cannot keep the last CRL of %s: %s", key_id, error.strerror)

    def _all_counters(self) -> list[Counter]:
        counters = []
        for key_id in self._vault.key_ids():
            with suppress(ConflictError):  # a damaged or stray file signs nothing
                if (info := self._vault.describe(key_id)).budget:
                    counters.append(self._counter(info))
        return counters

    def _counter(self, info: KeyInfo) -> Counter:
        fresh = Counter(info, self._vault.directory, self._database)
        return self._counters.setdefault(info.key_id, fresh)


def _sign_all(
    key: OpenKey,
    approved: Sequence[policy.Approved],
    grants: Sequence[int | HashrootError | None],
) -> list[bytes | Failure]:
    return [
        Failure.of(grant) if isinstance(grant, HashrootError) else _sign(key, each.message, grant)
        for each, grant in zip(approved, grants, strict=True)
    ]


def _sign(key: OpenKey, message: bytes, index: int | None) -> bytes:
    signature = key.sign(message, index)
    # A faulty signature can leak the key, so none leaves this process.
    if not key.public_key.algorithm.is_valid(key.public_key.raw, message, signature):
        raise UnavailableError(
            "signing_fault", f"a signature by {key.info.issuer} did not verify; check the hardware"
        )
    return signature
