"""Backing up a running CA, and restoring it with its stateful keys frozen."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection

from hashroot import clock, files
from hashroot.authority import bootstrap
from hashroot.authority.access import Actor
from hashroot.authority.context import Authority, find_ca
from hashroot.authority.hierarchy import Hierarchy
from hashroot.authority.keys import backup_file
from hashroot.errors import ConflictError
from hashroot.models.issuers import IssuerStatus
from hashroot.settings import Settings
from hashroot.signer.messages import KeyId
from hashroot.signer.restoring import RESTORED, RestoredKeys
from hashroot.store import audit, ca, certificates, ledger, schema, transfer
from hashroot.store.database import Database

_KEYLESS = (IssuerStatus.DESTROYED, IssuerStatus.REVOKED)


class Manifest(BaseModel):
    """The first record. Chunks of rows follow."""

    created_at: datetime
    revision: str
    addresses: dict[str, str]
    key_files: dict[KeyId, bytes]
    next_indexes: dict[KeyId, int]


@dataclass(frozen=True)
class Contents:
    created_at: datetime
    issuers: list[str]
    certificates: int
    stateful: list[str]


def back_up(authority: Authority, actor: Actor, path: Path) -> Contents:
    if path.exists() and not backup_file.is_backup(path):
        raise ConflictError(
            "file_exists", f"{path} exists and is not a backup; choose another name"
        )
    with authority.database.write() as connection:
        audit.record(connection, actor.event("ca.begin_backup", ascii(path.name)))
    with files.replacing(path) as file, authority.database.snapshot() as connection:
        revision, hierarchy = schema.revision(connection), Hierarchy(connection)
        keys = authority.signer.export_keys(_keys_in_use(connection, hierarchy))
        manifest = Manifest(
            created_at=clock.now(),
            revision=str(revision),
            addresses=bootstrap.addresses(authority.settings),
            key_files=keys.key_files,
            next_indexes=keys.next_indexes,
        )
        header = backup_file.Header(seal=keys.seal, salt=keys.salt)
        records = chain([manifest.model_dump()], transfer.dump(connection))
        backup_file.write(file, header, keys.backup_key, records)
        contents = _contents(connection, manifest)
    # Only now, since `doctor` takes this event to mean that a backup exists.
    with authority.database.write() as connection:
        audit.record(connection, actor.event("ca.backup", ascii(path.name)))
    return contents


def restore(
    settings: Settings,
    actor: Actor,
    path: Path,
    passphrase: Callable[[bytes], bytes],
    *,
    check: bool,
) -> Contents:
    """With `check`, the rows go to a scratch database and the keys nowhere.

    `passphrase` is given the backup's seal, which says whether shares are needed.
    """
    with path.open("rb") as file:
        reader = backup_file.Reader(file)
        keys = RestoredKeys(reader.header.seal, passphrase(reader.header.seal))
        key = keys.backup_key(reader.header.salt)
        deque(reader.records(key), maxlen=0)  # authenticate all of it before writing anything
        records = reader.records(key)
        manifest = Manifest.model_validate(next(records))
        schema.require_known(manifest.revision)
        keys.check(manifest.key_files)
        if check:
            with (
                tempfile.TemporaryDirectory(prefix="hashroot-") as scratch,
                closing(Database.at(Path(scratch, "rehearsal.db"))) as database,
            ):
                database.create_file()
                with database.write() as connection:
                    return _load(connection, actor, manifest, records)
        return _restore(settings, actor, manifest, records, keys)


def _restore(
    settings: Settings, actor: Actor, manifest: Manifest, records: Iterator[Any], keys: RestoredKeys
) -> Contents:
    settings.dir.mkdir(parents=True, exist_ok=True)
    with files.locked(settings.dir), closing(Database.of(settings)) as database:
        # Keys without their database are what a lost database, or a failed restore, leaves.
        resuming = keys.belong_in(settings.keys_dir) and find_ca(database) is None
        if not resuming and bootstrap.require_no_ca(settings, database):
            raise ConflictError("ca_exists", f"{database} holds an unfinished CA")
        database.create_file()
        with database.write() as connection:
            contents = _load(connection, actor, manifest, records)
            keys.write(
                settings.keys_dir, manifest.key_files, manifest.next_indexes, manifest.created_at
            )
            bootstrap.write_settings(settings, manifest.addresses | bootstrap.addresses(settings))
    return contents


def _load(
    connection: Connection, actor: Actor, manifest: Manifest, records: Iterator[Any]
) -> Contents:
    schema.migrate(connection, manifest.revision)
    loader = transfer.Loader(connection)
    for table, rows in records:
        loader.load(table, rows)
    loader.finish()
    schema.migrate(connection)
    for key_id in ledger.states(connection):
        ledger.freeze(connection, key_id, RESTORED)
    ca.lock_hierarchy(connection)
    made = clock.format_time(manifest.created_at)
    audit.record(connection, actor.event("ca.restore", f"the backup of {made}"))
    return _contents(connection, manifest)


def _keys_in_use(connection: Connection, hierarchy: Hierarchy) -> list[str]:
    usable = (each for each in hierarchy.issuers.values() if each.status not in _KEYLESS)
    keys = [key for each in usable for key in (*each.key_ids, each.responder_key_id) if key]
    return [*keys, *(ca.audit_key(connection) or ())[:1]]


def _contents(connection: Connection, manifest: Manifest) -> Contents:
    issuers = Hierarchy(connection).issuers
    return Contents(
        created_at=manifest.created_at,
        issuers=list(issuers),
        certificates=certificates.count(connection),
        stateful=[n for n, each in issuers.items() if manifest.next_indexes.keys() & each.key_ids],
    )
