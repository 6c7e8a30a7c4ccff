"""Everything that the signer can be asked to do. There is no "sign these bytes"."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from hashroot.crypto import algorithms
from hashroot.crypto.stateful import StatefulAlgorithm
from hashroot.errors import (
    ConflictError,
    HashrootError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)
from hashroot.models.keys import KeyStoreInfo
from hashroot.pkix.signed import Signed
from hashroot.settings import Settings
from hashroot.signer import extra_witnesses, purposes, recovery, rotation, shared_witness, witnesses
from hashroot.signer.key_making import KeyMaker
from hashroot.signer.keyring import Keyring
from hashroot.signer.keystores import (
    ExportingKeyStore,
    HardwareKeyStore,
    OpenKey,
    Progress,
)
from hashroot.signer.last_crls import LastCrls
from hashroot.signer.locks import LOCKABLE
from hashroot.signer.master_key import MasterKey
from hashroot.signer.messages import (
    Failure,
    KeyExport,
    KeyId,
    KeyInfo,
    KeySpec,
    OpenSeconds,
    Purpose,
    Recovery,
    RecoveryOrder,
    SignerStatus,
    WitnessReport,
)
from hashroot.signer.node import Heart
from hashroot.signer.purposes import raw
from hashroot.signer.purposes.protocol import refusal
from hashroot.signer.secret_keys import SecretKeys
from hashroot.signer.upkeep import Upkeep
from hashroot.store import ca, keys, signatures
from hashroot.store.database import Database


class Signer:
    """The signer's operations, over its key stores, its witnesses and the CA's database."""

    OPERATIONS = (
        *("status", "unseal", "create_key", "import_key", "sign", "destroy_key", "export_keys"),
        *("examine_keys", "key_faults", "witnesses", "set_extra_witness", "recover", "last_crl"),
        *("share_keys", "sign_code", "adopt_key", "key_stores", "check_key_store", "check_destroy"),
        *("lock_key", "open_key", "unlock_key", "secret_keys", "upkeep"),
        *("last_shard", "newer_shards"),
    )

    def __init__(self, settings: Settings, database: Database, *, serving: bool = False) -> None:
        """A signer that one command starts for itself is not `serving`."""
        self._keys_dir = settings.keys_dir
        self._master_key = MasterKey(self._keys_dir)
        self._keyring = Keyring(settings, self._master_key, database)
        self._stores = self._keyring.stores
        self._database = database
        self._signing_code: dict[str, threading.Lock] = {}
        self._locks = self._keyring.locks
        self._unsealing_store = settings.unseal_key_store
        self._last_crls = LastCrls(self._keys_dir)
        self._maker = KeyMaker(database, self._master_key, self._keyring)
        self._upkeep = Upkeep(settings, database, self._master_key, self._keyring)
        self.look_at_tokens = self._upkeep.look_at_tokens
        self.heart = Heart(
            settings, database, self._master_key, self._keyring, self._upkeep, serving=serving
        )

    def status(self) -> SignerStatus:
        master = self._master_key
        return SignerStatus(
            ca_id=master.ca_id,
            sealed=master.sealed,
            shares_missing=master.shares_missing,
            node=self._keyring.place.instance,
        )

    def unseal(self, passphrase: bytes) -> SignerStatus:
        self._master_key.unseal(passphrase)
        self._report()
        return self.status()

    def upkeep(self) -> list[Failure]:
        self.require_own_database()
        return self._upkeep.run()

    def secret_keys(self) -> list[bytes]:
        return SecretKeys.read(self._keys_dir).keys

    def key_stores(self) -> list[KeyStoreInfo]:
        return [
            store.status().model_copy(update={"unseals": name == self._unsealing_store})
            for name, store in self._stores.hardware.items()
        ]

    def check_key_store(self, name: str, algorithm: str) -> None:
        if isinstance(store := self._stores.named(name), HardwareKeyStore):
            store.require(algorithms.for_signing(algorithm))

    def create_key(self, spec: KeySpec, progress: Progress) -> KeyInfo:
        return self._maker.generate(spec, progress)

    def import_key(self, spec: KeySpec, spki: bytes, key: bytes, password: bytes | None) -> KeyInfo:
        return self._maker.import_key(spec, spki, key, password)

    def adopt_key(
        self, spec: KeySpec, spki: bytes | None, passphrase: bytes | None = None
    ) -> KeyInfo:
        return self._maker.adopt(spec, spki, passphrase)

    def lock_key(self, key_id: KeyId, name: str) -> None:
        """It also closes a key that is open."""
        self._locks.lock(self._lockable(key_id, name))

    def open_key(self, name: str, seconds: OpenSeconds, passphrase: bytes | None = None) -> None:
        self._master_key.require_consent(passphrase, "opening a key")
        self._locks.lock(name, timedelta(seconds=seconds))

    def unlock_key(self, name: str, passphrase: bytes | None = None) -> None:
        self._master_key.require_consent(passphrase, "removing a lock")
        self._locks.unlock(name)

    def _lockable(self, key_id: str, name: str) -> str:
        info = self._keyring.describe(key_id)
        if info.role not in LOCKABLE or info.issuer != name:
            raise ConflictError("wrong_key", f"{key_id} was not made as the key of {name}")
        return name

    def sign(self, key_id: KeyId, purpose: Purpose, bodies: list[bytes]) -> list[bytes | Failure]:
        """If the key may not sign one of the bodies, the call is refused and none is signed."""
        key = self._keyring.open(key_id)
        if purpose in (Purpose.CMS, Purpose.RAW):
            raise refusal(key, "code that is not on record")
        if purpose is not Purpose.CRL:
            self._locks.require_open(key.info)
        answers = self._spend(key, [purposes.approve(key, purpose, body) for body in bodies])
        finishes_crl = purpose is Purpose.CRL and not key.info.alternative
        if finishes_crl and answers and isinstance(answers[-1], bytes):
            identifier = key.public_key.algorithm.signature_identifier
            self._last_crls.keep(key_id, Signed(bodies[-1], identifier, answers[-1]).encode())
        return answers

    def sign_code(self, request_id: int) -> None:
        """Sign a request that is on record, and add the signature to it.

        So no code is signed without a record, and a caller that dies costs no second index.
        """
        with self._signing_code.setdefault(self._request(request_id).key_id, threading.Lock()):
            if (request := self._request(request_id)).signature is not None:
                return
            key, purpose, body = self._keyring.open(request.key_id), Purpose.CMS, request.message
            self._locks.require_open(key.info)
            if request.format == Purpose.RAW:
                purpose, body = Purpose.RAW, raw.body_of(request.digest_algorithm, body)
            approved = purposes.approve(key, purpose, body)
            if approved.reference != f"{request.digest_algorithm}:{request.digest.hex()}":
                raise refusal(key, "another digest than the one on record")
            (signature,) = self._spend(key, [approved])
            if isinstance(signature, Failure):
                raise signature.error()
            algorithm = key.public_key.algorithm
            index = (
                algorithm.index_of(signature) if isinstance(algorithm, StatefulAlgorithm) else None
            )
            with self._database.write() as connection:
                signatures.keep(connection, request, signature, index)

    def _request(self, request_id: int) -> signatures.SignatureRow:
        with self._database.read() as connection:
            if found := signatures.find(connection, request_id):
                return found
        raise UnavailableError("database_went_back", "the request to sign is not on record")

    def _spend(self, key: OpenKey, approved: list[purposes.Approved]) -> list[bytes | Failure]:
        if key.info.budget is None:
            return _sign_all(key, approved, [None] * len(approved))
        with self._keyring.counter(key.info).spending(key.info.budget, approved) as grants:
            return _sign_all(key, approved, grants)

    def check_destroy(self, key_id: KeyId, passphrase: bytes | None = None) -> None:
        if not self._stores.responds(key_id):
            self._locks.require_consent(passphrase, "destroying a key")
            self._locks.require_changeable()

    def destroy_key(self, key_id: KeyId, passphrase: bytes | None = None) -> None:
        """The registry is told first, so that no backup looks for a key that has gone.

        The key's ledger and witnesses stay.
        """
        if not self._stores.responds(key_id):
            self.check_destroy(key_id, passphrase)
            self._locks.note_destroyed(key_id)
        with self._database.write() as connection:
            keys.mark_destroyed(connection, key_id)
        self._stores.holding(key_id).destroy(key_id)

    def require_own_database(self) -> None:
        with self._database.read() as connection:
            identity = ca.identity(connection)
        if identity is None or identity.id != self._master_key.ca_id:
            raise ConflictError(
                "wrong_database",
                f"the keys in {self._keys_dir} do not belong to the CA in {self._database}",
            )

    def examine_keys(self) -> list[Failure]:
        return [*self.upkeep(), *self._keyring.examine()]

    def key_faults(self) -> dict[str, Failure | None]:
        return self._keyring.faults()

    def share_keys(self, wanted: bool, passphrase: bytes | None = None) -> None:
        """The caller itself deletes the copies that are no longer wanted."""
        self._locks.require_consent(passphrase, "changing the sharing of keys")
        if wanted:
            self._keyring.sharing.begin()
        else:
            self._keyring.sharing.end()

    def witnesses(self, key_id: KeyId) -> list[WitnessReport]:
        """Also freezes the key if it needs that, or carries a freeze over to the witnesses."""
        counter = self._keyring.counter(self._keyring.describe(key_id))
        with counter.locked():
            return [reading.report() for reading in counter.examine().readings]

    def set_extra_witness(
        self, location: str, wanted: bool, passphrase: bytes | None = None
    ) -> str:
        """Returns the location as it is stored."""
        self._locks.require_consent(passphrase, "changing the witnesses")
        witness = self._keyring.witnesses.at(location)
        kind = shared_witness if witnesses.is_shared(location) else extra_witnesses
        if wanted:
            self._keyring.witnesses.require_apart(witness)
        change = kind.add if wanted else kind.remove
        change(self._database, self._keyring.all_counters(), witness)
        return witness.location

    def recover(self, key_id: KeyId, order: RecoveryOrder) -> Recovery:
        # Opening the key authenticates its budget, on which the pacing ceiling rests.
        info = self._keyring.open(key_id).info
        if info.budget is None:
            raise RefusedError("not_stateful", f"the key of {info.issuer} has no state")
        if not order.dry_run:  # it can give up all the key's indexes
            self._locks.require_open(info)
        return recovery.recover(self._keyring.counter(info), info.budget, order)

    def last_crl(self, key_id: KeyId, newer_than: str) -> bytes | None:
        """The last CRL that the key signed, if its CRL number is above `newer_than`.

        The number is passed as text, since it may not fit 64 bits.
        """
        return self._last_crls.newer_than(key_id, int(newer_than))

    def last_shard(self, key_id: KeyId, name: str) -> bytes | None:
        return self._last_crls.shard(key_id, name, -1)

    def newer_shards(self, key_id: KeyId, numbers: dict[str, str]) -> list[str]:
        return self._last_crls.newer_shards(key_id, {k: int(v) for k, v in numbers.items()})

    def export_keys(
        self, key_ids: list[KeyId], optional_ids: list[KeyId], passphrase: bytes | None = None
    ) -> KeyExport:
        """An optional key that is missing or damaged is left out, where another fails the call."""
        self._locks.require_consent(passphrase, "a backup")
        with self._database.read() as connection:
            rotation.require_not_behind(connection, self._master_key)
        salt, backup_key = self._master_key.new_backup_key()
        found = {key_id: self._export(key_id) for key_id in key_ids}
        for key_id in optional_ids:
            with suppress(NotFoundError, ConflictError, FileNotFoundError):
                found[key_id] = self._export(key_id)
        return KeyExport(
            seal=self._master_key.export_seal(),
            salt=salt,
            backup_key=backup_key,
            key_files={key_id: sealed for key_id, (sealed, _) in found.items() if sealed},
            next_indexes={key_id: i for key_id, (_, i) in found.items() if i is not None},
        )

    def _export(self, key_id: str) -> tuple[bytes | None, int | None]:
        """The sealed key if its store can export it, and its next index if it is stateful."""
        info, store = self._keyring.describe(key_id), self._stores.holding(key_id)
        sealed = store.export(key_id) if isinstance(store, ExportingKeyStore) else None
        if info.budget is None:
            return sealed, None
        counter = self._keyring.counter(info)
        with counter.locked():
            try:
                return sealed, counter.examine().highest
            except UnavailableError as error:
                if error.code not in witnesses.OUTAGES:
                    raise
                # A backup must not wait for etcd. The key comes back frozen in any case.
                return sealed, counter.gather(without_shared=True).highest

    def _report(self) -> None:
        """Act on an unsealing now. If that fails, the next round and heartbeat do."""
        with suppress(HashrootError):
            self.upkeep()
            self.heart.beat()


def _sign_all(
    key: OpenKey,
    approved: Sequence[purposes.Approved],
    grants: Sequence[int | HashrootError | None],
) -> list[bytes | Failure]:
    return [
        Failure.of(grant) if isinstance(grant, HashrootError) else _sign(key, each, grant)
        for each, grant in zip(approved, grants, strict=True)
    ]


def _sign(key: OpenKey, approved: purposes.Approved, index: int | None) -> bytes:
    message, public = approved.message, key.public_key
    # A signature that was computed wrongly can leak the key, so each is verified before release.
    if digest := approved.hashed_with:
        assert key.sign_prehashed
        signature = key.sign_prehashed(digest, message)
        valid = public.algorithm.is_valid_digest(public.raw, digest, message, signature)
    else:
        signature = key.sign(message, index)
        valid = public.algorithm.is_valid(public.raw, message, signature)
    if not valid:
        raise UnavailableError(
            "signing_fault", f"a signature by {key.info.issuer} did not verify; check the hardware"
        )
    return signature
