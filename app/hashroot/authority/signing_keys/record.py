"""Answering "did we sign this image?" from the record of signatures."""

import base64
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.audit import audit_trail
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy, SigningKey
from hashroot.authority.signing_keys import formats, grants
from hashroot.errors import NotFoundError
from hashroot.identity.principals import Principal
from hashroot.models.overview import LedgerEntry
from hashroot.models.signing import (
    SignatureInfo,
    SignaturePage,
    SignatureQuery,
    SignatureSummary,
    SigningKeyStatus,
)
from hashroot.pkix.certificate import read_certificates
from hashroot.store import certificates, ledger, signatures
from hashroot.store.signatures import SignatureRow


def key_of(hierarchy: Hierarchy, row: SignatureRow) -> SigningKey:
    return next(each for each in hierarchy.signing_keys.values() if each.key_id == row.key_id)


def _summarise(key: SigningKey, row: SignatureRow) -> SignatureSummary:
    shown = {"key": key.name, "digest": row.digest.hex(), "signed": row.signature is not None}
    return SignatureSummary.model_validate(vars(row) | shown)


def describe(authority: Authority, row: SignatureRow) -> SignatureInfo:
    key, (leaf, *chain) = key_of(authority.hierarchy(), row), read_certificates(row.chain)
    with authority.database.read() as connection:
        stored = certificates.with_serial(connection, leaf.serial)
    revoked = any(each.revoked_at for each in stored if each.der == leaf.der)
    revoked = revoked or key.status == SigningKeyStatus.REVOKED
    encoded = formats.encode(key, row, [leaf, *chain]) if row.released_at else None
    return SignatureInfo(
        **dict(_summarise(key, row)),
        signature=base64.b64encode(encoded).decode() if encoded else None,
        certificate=leaf.pem,
        chain=[each.pem for each in chain],
        warnings=[f"{key.name} or its certificate has been revoked since"] if revoked else [],
    )


def find(authority: Authority, principal: Principal, signature_id: int) -> SignatureInfo:
    with authority.database.read() as connection:
        row = signatures.find(connection, signature_id) if 0 < signature_id < 2**63 else None
    own = grants.granted(authority.hierarchy(), principal).values()
    if row is None or all(each.key_id != row.key_id for each in own):
        raise NotFoundError(
            "unknown_signature", f"there is no signature {signature_id} to show you"
        )
    return describe(authority, row)


def search(authority: Authority, principal: Principal, query: SignatureQuery) -> SignaturePage:
    """A key's name includes its successors, which sign what is asked of it."""
    hierarchy = authority.hierarchy()
    keys = list(grants.granted(hierarchy, principal).values())
    if query.key:
        keys = hierarchy.signing_line(grants.require(hierarchy, principal, query.key))
    by_id = {each.key_id: each for each in keys}
    with authority.database.read() as connection:
        rows = signatures.search(
            connection,
            query.limit + 1,
            key_ids=by_id,
            digests=list(map(bytes.fromhex, query.digest)) or None,
            label=query.label,
            before_id=query.cursor,
        )
        warnings = list(_doubts(connection, keys))
    page = rows[: query.limit]
    return SignaturePage(
        items=[_summarise(by_id[row.key_id], row) for row in page],
        next_cursor=str(page[-1].id) if len(rows) > len(page) else None,
        warnings=warnings,
    )


def _doubts(connection: Connection, keys: Sequence[SigningKey]) -> Iterator[str]:
    """Why a signature may exist that is not on record."""
    if restored := audit_trail.latest(connection, "ca.restore"):
        at, source = restored
        if any(key.created_at <= at for key in keys):
            yield (
                f"the CA was restored at {clock.format_time(at)} from {source}, "
                "so what was signed between those times is not on record"
            )
    states = ledger.states(connection)
    for key in keys:
        if (state := key.state(states)) is None:
            continue
        if sighted := ledger.sighted(connection, key.key_id):
            yield f"{len(sighted)} signatures by {key.name} have been seen that are not on record"
        elif state.reached > state.next_index or ledger.skipped(connection, key.key_id):
            yield f"{key.name} may have signed more; see `hashroot key audit {key.name}`"


def annotate(connection: Connection, key: SigningKey, entries: Sequence[LedgerEntry]) -> None:
    """Adds who asked for each entry of a signing key's ledger, and under which label."""
    rows = signatures.with_messages(
        connection, key.key_id, [bytes.fromhex(e.digest) for e in entries]
    )
    by_index = {(row.index, row.message_digest.hex()): row for row in rows}
    for entry in entries:
        # A wasted index made no signature, so its request may have none.
        if row := by_index.get((entry.index, entry.digest)) or by_index.get((None, entry.digest)):
            entry.requested_by, entry.label, entry.signature_id = (
                row.requested_by,
                row.label,
                row.id,
            )
