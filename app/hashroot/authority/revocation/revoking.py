"""Revoking certificates. The CRL follows on the timer, so that many revocations share one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.certificates import records, serials
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy, Issuer, SigningKey, best_by_root
from hashroot.authority.keys import key_state
from hashroot.crypto.base import fingerprints
from hashroot.errors import ForbiddenError, HashrootError, RefusedError
from hashroot.identity.principals import DEVICE_PREFIX, Principal
from hashroot.models.certificates import CertificateInfo
from hashroot.models.issuers import IssuerStatus
from hashroot.models.revocation import RevokedSerial
from hashroot.models.signing import SigningKeyStatus
from hashroot.pkix.certificate import Certificate, format_serial
from hashroot.pkix.crl import Reason, Revoked
from hashroot.pkix.shards import Shard
from hashroot.signer.budget import Budget
from hashroot.store import (
    archives,
    censuses,
    certificates,
    issuers,
    ledger,
    revocations,
    search,
    shards,
    signing_keys,
)
from hashroot.store.certificates import CertificateRow
from hashroot.store.revocations import Revocation

_CHUNK = 500
_MOST_NAMED = 10

# Those that the holder of a certificate may give, by their codes.
_HOLDERS_REASONS = {
    0: Reason.UNSPECIFIED,
    1: Reason.KEY_COMPROMISE,
    3: Reason.AFFILIATION_CHANGED,
    4: Reason.SUPERSEDED,
    5: Reason.CESSATION_OF_OPERATION,
}


def holders_reason(code: int) -> Reason:
    if code not in _HOLDERS_REASONS:
        allowed = ", ".join(f"{number} ({reason})" for number, reason in _HOLDERS_REASONS.items())
        raise RefusedError("bad_revocation_reason", f"the reason must be one of {allowed}")
    return _HOLDERS_REASONS[code]


def is_new(known: Reason | None, reason: Reason) -> bool:
    """A first revocation, or word that an earlier one was really a compromise."""
    return known is None or (reason.is_compromise and not known.is_compromise)


def affected_by(authority: Authority, serial: str, reason: Reason) -> list[CertificateRow]:
    """The stored certificates that revoking this serial could end."""
    with authority.database.read() as connection:
        rows = certificates.with_serial(connection, serial)
        if not reason.is_compromise:
            return rows
        return [
            each for row in rows for each in certificates.with_key(connection, row.key_fingerprint)
        ]


def revoke(
    authority: Authority,
    principal: Principal,
    serial: str,
    reason: Reason,
    *,
    only_own: bool = False,
) -> CertificateInfo:
    """Repeating one changes nothing. With `only_own`, a compromise may end no one else's."""
    with authority.database.read() as connection:
        row = serials.find_row(connection, serial)
    others = also_ended(authority, row.serial, reason)
    with revoking_rows(authority, principal, [row], reason) as connection:
        if only_own and reason.is_compromise:
            _require_sole_holder(connection, principal, row)
    hierarchy = authority.hierarchy()
    revoked = records.find(authority, row.serial, None)
    revoked.warnings += crl_warnings(authority, hierarchy.by_id[row.issuer_id])
    revoked.warnings += _of_ca_certificate(authority.hierarchy(), row)
    revoked.warnings += _other_ways_in(authority, hierarchy, row)
    if reason.is_compromise:
        revoked.warnings += _archived_too_soon(authority)
    if others:
        named = ", ".join(each.serial for each in others[:_MOST_NAMED])
        rest = f" and {len(others) - _MOST_NAMED:,} more" if len(others) > _MOST_NAMED else ""
        revoked.warnings.append(f"revoked with it, since they have the same key: {named}{rest}")
    return revoked


def _archived_too_soon(authority: Authority) -> list[str]:
    """Only a clock that ran ahead archives a leaf that is in date."""
    with authority.database.read() as connection:
        early = archives.with_leaves_in_date(connection, clock.now(), _MOST_NAMED)
    return [
        f"the archive {name} has leaves that are in date; any with this key stay valid unless "
        f"`hashroot archive restore {name}` has put them back"
        for name in early
    ]


def catch_up(connection: Connection, principal: Principal, rows: Sequence[CertificateRow]) -> int:
    """Applies the compromises that these leaves missed while they were archived.

    Call in an exclusive write. Returns how many certificates it has revoked as compromised.
    """
    hierarchy, now, count = Hierarchy(connection), clock.now().replace(microsecond=0), 0
    for start in range(0, len(rows), _CHUNK):
        chunk = rows[start : start + _CHUNK]
        banned = certificates.banned(connection, {row.key_fingerprint for row in chunk})
        known = revocations.find_all(connection, {(row.issuer_id, row.serial) for row in chunk})
        entries = []
        for row in chunk:
            its = known.get((row.issuer_id, row.serial))
            if its and (reason := Reason(its.reason)).is_compromise:
                entries.append((row, Revoked(int(row.serial, 16), its.revoked_at, reason)))
            elif row.key_fingerprint in banned:
                entries.append((row, Revoked(int(row.serial, 16), now, Reason.KEY_COMPROMISE)))
        wanted = _consequences(connection, hierarchy, entries)
        count += _put(connection, hierarchy, principal, wanted)
    return count


def also_ended(authority: Authority, serial: str, reason: Reason) -> list[CertificateRow]:
    """The other certificates, in date and unrevoked, that revoking this one would end."""
    now, ended = clock.now(), affected_by(authority, serial, reason)
    return [r for r in ended if r.serial != serial and not r.revoked_at and r.not_after >= now]


@contextmanager
def revoking_rows(
    authority: Authority, principal: Principal, rows: Sequence[CertificateRow], reason: Reason
) -> Iterator[Connection]:
    """The transaction that revokes them as it ends."""
    # A CA, an OCSP responder and a banned key are all part of what issuance relies on.
    exclusive = reason.is_compromise or any(row.root_id is None for row in rows)
    with authority.write(principal, exclusive=exclusive) as connection:
        hierarchy = Hierarchy(connection) if exclusive else authority.held_hierarchy(connection)
        if not exclusive:
            certificates.lock(connection, *(row.id for row in rows), to_revoke=True)
        yield connection
        now = clock.now().replace(microsecond=0)
        entries = [(row, Revoked(int(row.serial, 16), now, reason)) for row in rows]
        _put(connection, hierarchy, principal, _consequences(connection, hierarchy, entries))


def _other_ways_in(authority: Authority, hierarchy: Hierarchy, row: CertificateRow) -> list[str]:
    """Revoking one certificate does not shut out a holder who needs no operator to get another."""
    profile, warnings = hierarchy.profiles.get(row.profile or ""), []
    if profile is None or row.holder is None:
        return []
    if profile.reenroll:
        with authority.database.read() as connection:
            others = certificates.valid_of_holder(connection, row.holder, clock.now(), _MOST_NAMED)
        if others:
            serials = ", ".join(each.serial for each in others)
            warnings.append(f"its holder also has {serials}, and can renew with that")
    if profile.factory_identities and row.requested_by.startswith(DEVICE_PREFIX):
        warnings.append(
            "its device can trade its factory identity again; to stop that, have that identity "
            f"revoked, or add its name to the excluded_names of {profile.name}"
        )
    sources = (rule.profile for p in hierarchy.profiles.values() for rule in p.factory_identities)
    if profile.name in sources:
        device, now = records.device_of(profile.name, Certificate(row.der), own=True), clock.now()
        wanted = search.Search(requesters=[device], revoked=False, expires_after=[now])
        with authority.database.snapshot() as connection:
            traded = search.rows(connection, wanted, _MOST_NAMED)
        if traded:
            warnings.append(
                "the certificates that it was traded for stay valid, and may go on renewing; "
                f"revoke {', '.join(each.serial for each in traded)} too"
            )
    return warnings


def _of_ca_certificate(hierarchy: Hierarchy, row: CertificateRow) -> list[str]:
    """What revoking it has ended, and what it has not: a renewal leaves two certificates."""
    if row.subject_issuer_id is None:
        return []
    issuer, now = hierarchy.by_id[row.subject_issuer_id], clock.now()
    if row.issuer_id == issuer.id:
        return [f"no CRL ends trust in a root; take {issuer.name} out of every trust store"]
    others = [
        f"{issuer.name} is still certified by {link.parent.name}, under the serial "
        f"{link.row.serial}; revoke that too to end the chain"
        for link in hierarchy.links(issuer)
        if link.parent.id == row.issuer_id and link.is_live(now)
    ]
    roots = ", ".join(best_by_root(hierarchy.live_chains(issuer, now))) or "no root"
    return others or [f"{issuer.name} now has chains to {roots}"]


def _require_sole_holder(connection: Connection, principal: Principal, row: CertificateRow) -> None:
    """Anyone can replay another's CSR, and then call its key compromised."""
    sharing = certificates.with_key(connection, row.key_fingerprint)
    if any(each.requested_by != principal.name for each in sharing):
        raise ForbiddenError(
            "not_yours", "others hold certificates for this key; ask an operator to report it"
        )


def identify(authority: Authority, name: str, text: str) -> RevokedSerial:
    """What `revoke_serial` is to revoke. Nothing changes."""
    hierarchy = authority.hierarchy()
    issuer = hierarchy.issuer(name)
    with authority.database.read() as connection:
        serial, unknown = serials.to_revoke(connection, hierarchy, issuer, text)
    return RevokedSerial(
        issuer=issuer.name, serial=serial, known=not unknown, warnings=[unknown] if unknown else []
    )


def revoke_serial(
    authority: Authority, principal: Principal, meant: RevokedSerial, reason: Reason
) -> RevokedSerial:
    """For a certificate that the database lacks: from before an import, or since a backup."""
    with authority.changing_hierarchy(principal) as (connection, hierarchy):
        issuer = hierarchy.issuer(meant.issuer)
        entry = Revoked(int(meant.serial, 16), clock.now().replace(microsecond=0), reason)
        record_serials(connection, hierarchy, principal, issuer, [entry])
        archived = bool(archives.newest(connection, archives.LEAVES, 1))
    warnings = crl_warnings(authority, issuer) + meant.warnings
    if reason.is_compromise and not meant.known:
        hint = (
            "; if `hashroot archive find` has it, restore that archive, or "
            "revoke a later certificate of the same key"
        )
        warnings.append(
            "without the certificate its key is not known, so the key is not banned and its other "
            f"certificates stay valid{hint if archived else ''}"
        )
    return meant.model_copy(update={"warnings": warnings})


def crl_warnings(authority: Authority, issuer: Issuer) -> list[str]:
    if issuer.status != IssuerStatus.ACTIVE:
        return [f"{issuer.name} is {issuer.status}, and signs no CRL here that could show this"]
    try:
        key_state.require_signature(authority, issuer, for_crl=True)
    except HashrootError as error:
        return [f"no CRL can show this yet: {error.detail}"]
    with authority.database.read() as connection:
        state = issuer.state(ledger.states(connection)) if issuer.shards else None
    if state:
        budget, last = (
            Budget.model_validate(state.budget),
            state.next_index + len(issuer.shard_counts),
        )
        if last >= budget.limit(clock.now(), for_crl=True):
            due = budget.due(last, for_crl=True)
            when = f"before {clock.format_time(due)}" if due else "any more"
            return [f"{issuer.name} cannot sign both its whole CRL and this one's shard {when}"]
    return []


def record_serials(
    connection: Connection,
    hierarchy: Hierarchy,
    principal: Principal,
    issuer: Issuer,
    entries: Sequence[Revoked],
) -> None:
    """Each serial is named once, and its certificate need not be stored."""
    for start in range(0, len(entries), _CHUNK):
        chunk = {format_serial(each.serial): each for each in entries[start : start + _CHUNK]}
        stored = [
            (row, chunk.pop(row.serial))
            for row in certificates.with_serials(connection, list(chunk))
            if row.issuer_id == issuer.id
        ]
        unknown = [
            Revocation(issuer.id, serial, entry.at, entry.reason, None)
            for serial, entry in chunk.items()
        ]
        _put(
            connection, hierarchy, principal, _consequences(connection, hierarchy, stored) + unknown
        )


def _consequences(
    connection: Connection, hierarchy: Hierarchy, revoked: Sequence[tuple[CertificateRow, Revoked]]
) -> list[Revocation]:
    """A compromise takes with it every certificate of the same key, and stops that key's owner."""
    compromises: dict[bytes, Revoked] = {}
    bans: dict[bytes, datetime] = {}
    for row, entry in revoked:
        if entry.reason.is_compromise:
            compromises.setdefault(row.key_fingerprint, entry)
            for fingerprint in fingerprints(Certificate(row.der).keys):
                bans.setdefault(fingerprint, entry.at)
    if compromises:
        certificates.ban_keys(connection, bans)
        sharing = certificates.with_keys(connection, list(compromises))
        for issuer_id in {row.subject_issuer_id for row in sharing if row.subject_issuer_id}:
            issuers.change(connection, issuer_id, status=IssuerStatus.REVOKED)
        for owner in map(hierarchy.key_owners.get, compromises):
            if isinstance(owner, SigningKey) and owner.status != SigningKeyStatus.REVOKED:
                signing_keys.change(connection, owner.name, status=SigningKeyStatus.REVOKED)
        revoked = [*revoked, *((row, compromises[row.key_fingerprint]) for row in sharing)]
    return [
        Revocation(row.issuer_id, row.serial, entry.at, entry.reason, _listed_until(hierarchy, row))
        for row, entry in revoked
    ]


def _listed_until(hierarchy: Hierarchy, row: CertificateRow) -> datetime | None:
    """A device with no clock accepts expired signing keys and CAs, so those stay on the CRL."""
    signs_code = isinstance(hierarchy.key_owners.get(row.key_fingerprint), SigningKey)
    may_certify_one = row.subject_issuer_id and hierarchy.signing_keys
    return None if signs_code or may_certify_one else row.not_after


def _put(
    connection: Connection, hierarchy: Hierarchy, principal: Principal, wanted: list[Revocation]
) -> int:
    """Store, audit and count the new ones. A later one may make an earlier one a compromise."""
    count = 0
    for start in range(0, len(wanted), _CHUNK):
        chunk = wanted[start : start + _CHUNK]
        named = [(each.issuer_id, each.serial) for each in chunk]
        known = revocations.reasons_while_writing(connection, named)
        new = []
        for each in chunk:
            before = known.get((each.issuer_id, each.serial))
            if is_new(Reason(before) if before else None, Reason(each.reason)):
                known[each.issuer_id, each.serial] = each.reason
                new.append(each)
        revocations.put(connection, *new)
        shards.enqueue(
            connection,
            (
                (each.issuer_id, Shard.of_serial(int(each.serial, 16), count), each.serial)
                for each in new
                for count in hierarchy.by_id[each.issuer_id].shard_counts
            ),
        )
        if new and hierarchy.migrations:
            censuses.note_serials(connection, [each.serial for each in new])
        changes = (
            (each.serial, {"issuer": hierarchy.by_id[each.issuer_id].name, "reason": each.reason})
            for each in new
        )
        principal.record_each(connection, "certificate.revoke", changes)
        count += len(new)
    return count
