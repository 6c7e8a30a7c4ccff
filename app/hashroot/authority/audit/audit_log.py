"""Reading the audit trail, and recording refusals in it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.audit import audit_trail
from hashroot.authority.certificates import records, serials
from hashroot.authority.context import Authority
from hashroot.errors import HashrootError, ThrottledError, TooLargeError, UnavailableError
from hashroot.identity import principals
from hashroot.identity.principals import Kind, Principal
from hashroot.identity.rate_limits import Limit, origin
from hashroot.identity.sessions import WrongPasswordError
from hashroot.identity.workloads import UnmatchedError
from hashroot.models.audit import AuditEntry, AuditFilter, AuditQuery
from hashroot.models.common import Page
from hashroot.redaction import without_keys
from hashroot.spreadsheets import csv_text
from hashroot.store import audit, certificates
from hashroot.store import search as certificate_search
from hashroot.store.audit import Entry
from hashroot.store.search import Search

Format = Literal["jsonl", "csv"]

MEDIA_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv; charset=utf-8"}

_CHUNK = 1000
_MOST_OF_A_HOST = 10_000
_STRANGERS_REFUSALS_PER_HOUR = 200


def record_refusal(
    authority: Authority, principal: Principal, target: str, error: HashrootError
) -> None:
    """A stranger's are recorded up to a limit, so that nobody can fill the disk without a token."""
    limit = Limit(
        authority.settings, "refusals", origin(principal.address), _STRANGERS_REFUSALS_PER_HOUR
    )
    shown = ascii(without_keys(target[:1000])[:200])[1:-1]
    details = {
        "code": error.code,
        "why": ascii(error.detail[:300])[1:-1],
        **principal.audit_details,
    }
    if isinstance(error, UnmatchedError):
        details |= error.audit_details
    if account := error.account if isinstance(error, WrongPasswordError) else None:
        details["account"] = account
    with suppress(ThrottledError, UnavailableError), authority.database.write() as connection:
        if principal.kind is Kind.ANONYMOUS:
            limit.spend(connection)
        # Not `principal.record`: the refusal may be that their credential has ended.
        event = audit.Event(principal.name, principal.address, "access.refuse", shown, details)
        # A second entry, so that a search for the user finds it.
        tried = [replace(event, action="session.refuse", target=account)] if account else []
        audit.record(connection, *tried, event)


def describe(entry: Entry) -> AuditEntry:
    digest = entry.hash.hex() if entry.hash else None
    return AuditEntry.model_validate(vars(entry) | {"at": audit_trail.stamp(entry), "hash": digest})


def _filter(connection: Connection, given: AuditFilter) -> audit.Filter:
    return audit.Filter(
        actors=principals.readings(given.actor) if given.actor else (),
        targets=_targets(connection, given.target) if given.target else (),
        action=given.action,
        since=clock.parse_time(given.since) if given.since else None,
    )


def _targets(snapshot: Connection, typed: str) -> list[str]:
    """The trail knows a certificate by its serial, so a host stands for those that name it."""
    named = Search(name=records.search_name(typed))
    ids = certificate_search.ids(snapshot, named, _MOST_OF_A_HOST + 1)
    if len(ids) > _MOST_OF_A_HOST:
        raise TooLargeError(
            "too_many",
            f"more than {_MOST_OF_A_HOST:,} certificates have that name; search for a serial",
        )
    found = [typed, typed.lower(), *serials.readings(typed), *certificates.serials(snapshot, ids)]
    return list(dict.fromkeys(found))


def search(authority: Authority, query: AuditQuery) -> Page[AuditEntry]:
    before = int(query.cursor, 16) if query.cursor else None
    with authority.database.snapshot() as connection:
        found = audit.search(connection, _filter(connection, query), before, query.limit + 1)
    page = found[: query.limit]
    cursor = f"{page[-1].id:x}" if len(found) > len(page) else None
    return Page(items=list(map(describe, page)), next_cursor=cursor)


def export(authority: Authority, form: Format, given: AuditFilter | None) -> Iterator[bytes]:
    """All that match, oldest first. No transaction stays open while the reader reads."""
    audit_trail.extend(authority)
    with authority.database.snapshot() as connection:
        wanted = _filter(connection, given or AuditFilter())
    return (text.encode(errors="replace") for text in _chunks(authority, form, wanted))


def _chunks(authority: Authority, form: Format, wanted: audit.Filter) -> Iterator[str]:
    if form == "csv":
        yield csv_text([AuditEntry.model_fields])
    after = 0
    while True:
        with authority.database.read() as connection:
            entries = list(map(describe, audit.chained(connection, after, _CHUNK, wanted)))
        if not entries:
            return
        if form == "csv":
            yield csv_text((dict(e) | {"details": json.dumps(e.details)}).values() for e in entries)
        else:
            yield "".join(json.dumps(dict(entry)) + "\n" for entry in entries)
        after = entries[-1].position or 0
