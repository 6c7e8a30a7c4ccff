"""Chaining the audit trail, signing its checkpoints, and checking both.

Events are written unchained, so that no two transactions wait for each other. A job links them
afterwards, a second or so later.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from pydantic import ValidationError
from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.crypto import jose
from hashroot.crypto.algorithms import load_public_key
from hashroot.errors import ConflictError, HashrootError, RefusedError
from hashroot.models.audit import Checkpoint, TrailVerdict
from hashroot.signer.messages import KeySpec, Purpose, Role, checkpoint_body
from hashroot.store import archives, audit, ca
from hashroot.store.archives import Archive
from hashroot.store.audit import Entry

ARCHIVED = "archive.write"
REMEMBERED = ("ca.backup", "ca.restore")

_CHUNK = 2000
MOST_PROBLEMS = 20
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def stamp(entry: Entry) -> str:
    return entry.at.isoformat(timespec="microseconds").replace("+00:00", "Z")


def _link(previous: bytes, position: int, entry: Entry) -> bytes:
    fields = [
        position,
        entry.id,
        stamp(entry),
        entry.actor,
        entry.address,
        entry.action,
        entry.target,
        entry.details,
    ]
    return hashlib.sha256(previous + _canonical(fields).encode()).digest()


class Walk:
    """Follows the chain from some position, and notes whatever is wrong with it."""

    def __init__(
        self, expected: Mapping[int, set[str]], position: int = 0, previous: bytes = b""
    ) -> None:
        """`expected` has the hashes that something else gives for some positions."""
        self._expected, self.position, self.hash = expected, position, previous
        self.problems: list[str] = []

    def step(self, entry: Entry) -> None:
        assert entry.position is not None
        if entry.position != self.position + 1:
            self._note(f"entries {self.position + 1} to {entry.position - 1} were removed")
        elif entry.hash != _link(self.hash, entry.position, entry):
            self._note(f"entry {entry.position} was edited or moved")
        self.position, self.hash = entry.position, entry.hash or b""
        self.compare()

    def compare(self) -> None:
        if self._expected.get(self.position, set()) - {self.hash.hex()}:
            self._note(f"the trail up to entry {self.position} is not the one on record")

    def _note(self, problem: str) -> None:
        if len(self.problems) < MOST_PROBLEMS:
            self.problems.append(problem)


def create_key(authority: Authority, algorithm: str) -> None:
    with authority.database.read() as connection:
        if ca.audit_key(connection):
            return
    spec = KeySpec(
        issuer="audit",
        algorithm=algorithm,
        role=Role.AUDIT,
        purposes=(Purpose.CHECKPOINT,),
        subject=b"",
    )
    key = authority.signer.create_key(spec)
    with authority.database.write() as connection:
        ca.set_audit_key(connection, key.key_id, key.spki)


def extend(authority: Authority) -> None:
    with authority.database.read() as connection:
        more = bool(audit.unchained(connection, 1))
    while more:
        with authority.database.write() as connection:
            position, digest = audit.head(connection, hold=True)
            links = []
            for entry in audit.unchained(connection, _CHUNK):
                position += 1
                digest = _link(digest, position, entry)
                links.append((entry.id, position, digest))
            if links:
                audit.extend(connection, links)
        more = len(links) == _CHUNK


def checkpoint(authority: Authority) -> Checkpoint:
    """A checkpoint over the whole trail. A new one is signed only if the trail has grown."""
    extend(authority)
    with authority.database.snapshot() as connection:
        position, digest = audit.head(connection)
        latest, key = audit.checkpoints(connection, 1), ca.audit_key(connection)
    if latest and latest[0]["position"] >= position:
        return Checkpoint.model_validate(latest[0])
    if key is None:
        raise ConflictError("init_unfinished", "this CA has no key for checkpoints")
    fields = (authority.identity.id, position, digest.hex(), clock.format_time(clock.now()))
    (signature,) = authority.signer.sign(key[0], Purpose.CHECKPOINT, [checkpoint_body(*fields)])
    if isinstance(signature, HashrootError):
        raise signature
    made = Checkpoint(
        ca=fields[0],
        position=position,
        hash=fields[2],
        at=fields[3],
        public_key=jose.encode(key[1]),
        signature=jose.encode(signature),
    )
    with authority.database.write() as connection:
        audit.add_checkpoint(connection, position, made.model_dump())
    return made


def chain(connection: Connection, after: int | None = None) -> Iterator[Entry]:
    while entries := audit.chained(connection, after, _CHUNK):
        yield from entries
        after = entries[-1].position or 0


def verify(authority: Authority, given: Sequence[Checkpoint]) -> TrailVerdict:
    """The part that is in the database. It compares no checkpoint of the archived part."""
    for each in given:
        _require_not_foreign(authority, each)
    problems: list[str] = []
    with authority.database.snapshot() as connection:
        stored = audit.checkpoints(connection)
        expected = signed_hashes(authority, connection, [*stored, *given], problems)
        covered = max(expected, default=0)
        end, end_hash = audit.head(connection)
        last = archives.last_of_trail(connection)
        archived = last.last_position if last else 0
        accounted_for, signed = last is None, last is None or archived in expected
        expected.setdefault(end, set()).add(end_hash.hex())
        walk = Walk(expected, archived, (last and last.last_hash) or b"")
        if last:
            walk.compare()
        for entry in chain(connection, archived or None):
            walk.step(entry)
            accounted_for = accounted_for or (last is not None and records(entry, last))
        problems += walk.problems
        if last and not accounted_for:  # its entry may be too new to have joined the chain
            wanted = audit.Filter(targets=[last.name], action=ARCHIVED)
            new = (e for e in audit.search(connection, wanted, None, 1) if e.position is None)
            accounted_for = any(records(each, last) for each in new)
        if not (accounted_for and signed):
            problems.append(f"entries 1 to {archived} were removed, and not by archiving them")
        if max(expected) > walk.position:
            problems.append(
                f"the trail ends at entry {walk.position}, but it had reached {max(expected)}"
            )
        elif walk.position > end:
            problems.append(f"entries after {end} were added behind the CA's back")
        unchained = audit.count_unchained(connection)
    return TrailVerdict(
        intact=not problems,
        entries=walk.position,
        checkpointed=min(covered, walk.position),
        unchained=unchained,
        archived=archived,
        problems=problems[:MOST_PROBLEMS],
    )


def details_of(archive: Archive) -> dict[str, object]:
    """What the trail says of an archive as it is written."""
    details: dict[str, object] = {"records": archive.records, "sha256": archive.sha256}
    return details | ({"through": archive.last_position} if archive.kind == archives.AUDIT else {})


def records(entry: Entry, archive: Archive) -> bool:
    same = (entry.action, entry.target) == (ARCHIVED, archive.name)
    return same and details_of(archive).items() <= entry.details.items()


def latest(connection: Connection, action: str) -> tuple[datetime, str] | None:
    """The time and target of the last entry with one of `REMEMBERED`, even if that is archived."""
    for entry in audit.search(connection, audit.Filter(action=action), None, 1):
        return entry.at, entry.target
    last = archives.last_of_trail(connection)
    noted = last.notes.get(action) if last else None
    return (datetime.fromisoformat(noted[0]), noted[1]) if noted else None


def _signer(given: Checkpoint) -> bytes | None:
    """The key that it names, if that has signed it."""
    with suppress(ValueError, HashrootError):
        public = load_public_key(jose.decode(given.public_key))
        body = checkpoint_body(given.ca, given.position, given.hash, given.at)
        if public.algorithm.is_valid(public.raw, body, jose.decode(given.signature)):
            return public.spki
    return None


def _require_not_foreign(authority: Authority, given: Checkpoint) -> None:
    if given.ca != authority.identity.id and _signer(given):
        raise RefusedError(
            "foreign_checkpoint",
            f"this checkpoint is of another CA, {given.ca}, and says nothing about this one, "
            f"{authority.identity.id}. If it was made here, the database has been replaced",
        )


def signed_hashes(
    authority: Authority, connection: Connection, checkpoints: Iterable[object], problems: list[str]
) -> dict[int, set[str]]:
    key = ca.audit_key(connection)
    hashes: dict[int, set[str]] = {}
    for fields in checkpoints:
        with suppress(ValidationError):
            each = Checkpoint.model_validate(fields)
            if key and each.ca == authority.identity.id and _signer(each) == key[1]:
                hashes.setdefault(each.position, set()).add(each.hash)
                continue
        problems.append("a checkpoint is damaged, or was not signed by this CA's audit key")
    return hashes
