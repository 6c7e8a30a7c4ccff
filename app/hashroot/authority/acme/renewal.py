"""Renewal information (RFC 9773): when each certificate should be renewed, and by which order."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Self, TypeVar

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.acme.accounts import Client
from hashroot.authority.certificates import records, serials
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy
from hashroot.crypto import der, jose
from hashroot.errors import BadInputError, ConflictError, HashrootError, NotFoundError
from hashroot.identity.acme_accounts import unauthorized
from hashroot.identity.principals import Principal
from hashroot.models.acme import EarlyRenewal, EarlyRenewalRequest
from hashroot.pkix.certificate import format_serial
from hashroot.store import (
    acme_accounts,
    acme_orders,
    certificates,
    fleet,
    last_leaves,
    renewals,
    search,
    statuses,
)
from hashroot.store.acme_orders import Order, Status
from hashroot.store.certificates import CertificateRow
from hashroot.store.renewals import Window
from hashroot.store.search_terms import ACME_ACTOR

# The window surrounds the point where a third of the life is left.
_OPENS, _CLOSES = 0.62, 0.70
_SHORTEST_POLL, LONGEST_POLL = timedelta(minutes=1), timedelta(hours=1)
_CHUNK = 1000
_FARTHEST_START = timedelta(days=100 * 365)
_NOT_OURS = "this CA has no record of that certificate"

_Row = TypeVar("_Row", CertificateRow, statuses.Status)


class CertificateId(NamedTuple):
    """How RFC 9773 names a certificate."""

    key_identifier: bytes
    serial: str

    @classmethod
    def read(cls, name: str) -> Self:
        try:
            key_identifier, serial = map(jose.decode, name[:200].split("."))
        except ValueError:
            raise BadInputError(
                "malformed", "a certificate is named by its authority key id, a dot and its serial"
            ) from None
        return cls(key_identifier, format_serial(int.from_bytes(serial)))

    def choose(self, hierarchy: Hierarchy, with_its_serial: Iterable[_Row]) -> _Row | None:
        for row in with_its_serial:
            # An issuer that is newer than the hierarchy has issued nothing that was asked about.
            issuer = hierarchy.by_id.get(row.issuer_id)
            if row.root_id and issuer and issuer.key_identifier == self.key_identifier:
                return row
        return None


def _name(hierarchy: Hierarchy, row: CertificateRow) -> str:
    serial = der.content(der.integer(int(row.serial, 16)), der.INTEGER)
    return f"{jose.encode(hierarchy.by_id[row.issuer_id].key_identifier)}.{jose.encode(serial)}"


def suggest_all(
    authority: Authority, asked: Sequence[CertificateId]
) -> list[tuple[Window, timedelta] | HashrootError]:
    """For each, the window and when to ask again."""
    hierarchy = authority.hierarchy()
    with authority.database.read() as connection:
        stored = statuses.by_serial(connection, {each.serial for each in asked})
        rows = [each.choose(hierarchy, stored[each.serial]) for each in asked]
        migrating = [row.id for row in rows if row and row.profile in hierarchy.migrations]
        summaries = fleet.leaf_summaries(connection, migrating)
    now = clock.now()
    live_roots = {
        issuer_id: {
            chain.root.id for chain in hierarchy.live_chains(hierarchy.by_id[issuer_id], now)
        }
        for issuer_id in {row.issuer_id for row in rows if row}
    }
    # On the hour, so that a cache finds the answer unchanged.
    hour = now.replace(minute=0, second=0, microsecond=0)
    past = Window(hour - timedelta(hours=2), hour - timedelta(hours=1))

    def suggest(row: statuses.Status) -> tuple[Window, timedelta]:
        life, summary = row.not_after - row.not_before, summaries.get(row.id)
        windows = (
            Window(row.not_before + life * _OPENS, row.not_before + life * _CLOSES),
            row.pulled_forward,
            hierarchy.migrations[str(row.profile)].window(summary) if summary else None,
            past if row.revoked_at or row.root_id not in live_roots[row.issuer_id] else None,
        )
        poll = min(max(life / 50, _SHORTEST_POLL), LONGEST_POLL)
        return min(filter(None, windows), key=lambda window: window.ends_at), poll

    return [suggest(row) if row else NotFoundError("not_found", _NOT_OURS) for row in rows]


def claim_replacement(
    connection: Connection, hierarchy: Hierarchy, client: Client, order: Order
) -> None:
    """Call while holding the account, so that two of its orders cannot both pass."""
    assert order.replaces is not None
    named = CertificateId.read(order.replaces)
    row = named.choose(hierarchy, certificates.with_serial(connection, named.serial))
    if row is None:
        raise BadInputError("malformed", f"replaces: {_NOT_OURS}")
    # Rivals are found by this text, so it may have only one spelling.
    if order.replaces != (spelling := _name(hierarchy, row)):
        raise BadInputError("malformed", f"replaces: write this certificate's name as {spelling}")
    if row.requested_by != client.principal.name:
        raise unauthorized("the certificate to replace belongs to another account")
    if not set(row.names) & {each.name for each in order.authorizations}:
        raise BadInputError(
            "malformed", "the order shares no name with the certificate it replaces"
        )
    rivals = acme_orders.replacing(connection, order.replaces)
    if any(rival.status_at(clock.now()) is not Status.INVALID for rival in rivals):
        raise ConflictError("already_replaced", "another order replaces that certificate already")


def pull_forward(
    authority: Authority, principal: Principal, request: EarlyRenewalRequest
) -> EarlyRenewal:
    """Never puts a renewal off. Safe to repeat after an interruption."""
    now = clock.now().replace(microsecond=0)
    start = clock.parse_time(request.start) if request.start else now
    if abs(start - now) > _FARTHEST_START:
        raise BadInputError("bad_time", "the start must be within a hundred years of now")
    url = str(request.explanation_url) if request.explanation_url else None
    window = Window(start, start + clock.parse_duration(request.within), url)
    with authority.write(principal) as connection:
        details = request.model_dump(mode="json", exclude_defaults=True)
        principal.record(connection, "certificate.renew_early", "certificates", **details)
    matched = count = 0
    for rows in _matching(authority, request, now):
        matched += len(rows)
        count += _to_be_renewed(authority, rows)
        with authority.write(principal) as connection:
            renewals.pull_forward(connection, {row.id: window for row in rows})
    return EarlyRenewal(
        certificates=count, left_out=matched - count, start=window.starts_at, end=window.ends_at
    )


def _to_be_renewed(authority: Authority, rows: list[CertificateRow]) -> int:
    """How many are the latest of a client that can renew with no operator."""
    hierarchy = authority.hierarchy()
    accounts = {row.requested_by.removeprefix(ACME_ACTOR) for row in rows}
    with authority.database.read() as connection:
        known = acme_accounts.with_bindings(connection, accounts)
        renewed = last_leaves.renewed_among(connection, [row.id for row in rows])
    working = {
        ACME_ACTOR + i for i, (account, _) in known.items() if account.status == Status.VALID
    }
    return sum(
        row.requested_by in working
        if row.requested_by.startswith(ACME_ACTOR)
        else hierarchy.renews_by_itself(row.profile, row.requested_by)
        for row in rows
        if row.id not in renewed
    )


def _matching(
    authority: Authority, request: EarlyRenewalRequest, now: datetime
) -> Iterator[list[CertificateRow]]:
    with authority.database.read() as connection:
        named = [serials.resolve(connection, each) for each in request.serials]
    after_id = None
    while True:
        wanted = search.Search(
            serials=named,
            name=records.search_name(request.name),
            issuer_id=authority.hierarchy().issuer(request.issuer).id if request.issuer else None,
            profile=request.profile,
            revoked=False,
            expires_after=[now],
            after_id=after_id,
        )
        with authority.database.snapshot() as connection:
            rows = search.rows(connection, wanted, _CHUNK)
        if not rows:
            return
        yield rows
        after_id = rows[-1].id
