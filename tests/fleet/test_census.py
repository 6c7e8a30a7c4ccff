"""The stored census gives just what reading every holder gives, whenever the job last ran."""

import random
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import func, insert, select

from hashroot import clock
from hashroot.authority.fleet import census, progress, steps
from hashroot.authority.hierarchy.migration import holder_of
from hashroot.authority.revocation import revoking
from hashroot.identity.principals import TIMER
from hashroot.models.fleet import FinishRequest, MigrationRequest, Pace, WidenRequest
from hashroot.pkix.crl import Reason
from hashroot.store import acme_accounts, certificates, tables
from tests.support.installation import laid_out

ISSUERS = [
    laid_out("root", "ECDSA-P256"),
    laid_out("ecdsa", "ECDSA-P256", "root"),
    laid_out("next", "ECDSA-P256", "root"),
    laid_out("third", "ECDSA-P256", "root"),
]
HOLDERS = 60


class Fleet:
    def __init__(self, authority, sample, seed):
        self.authority, self.random, self.serials = authority, random.Random(seed), []
        with authority.database.write() as connection:
            (self.sample,) = certificates.with_serial(connection, sample)
            accounts = [
                {"id": str(n), "key_fingerprint": bytes([n]), "jwk": {}, "contact": []}
                for n in range(HOLDERS)
            ]
            usual = {"status": "valid", "created_at": clock.now()}
            connection.execute(insert(tables.acme_accounts), [each | usual for each in accounts])

    def issue(self, n=None):
        n = self.random.randrange(HOLDERS) if n is None else n
        hierarchy = self.authority.hierarchy()
        migration = hierarchy.migrations.get("server")
        routed = migration and self.random.random() < 0.7
        unrouted = "third" if migration and self.random.random() < 0.5 else "ecdsa"
        requester, names = f"acme:{n}" if n % 5 else "token:ci", [f"{n}.example"]
        row = replace(
            self.sample,
            serial=f"{self.random.getrandbits(100) | 1 << 100:x}",
            issuer_id=hierarchy.issuer("next" if routed else unrouted).id,
            migration_id=migration.row.id if routed else None,
            requested_by=requester,
            names=names,
            holder=holder_of(requester, "server", names),
            not_after=clock.now() + timedelta(hours=self.random.choice([20, 60, 2000])),
        )
        with self.authority.database.write() as connection:
            certificates.add(connection, [row], [set(names)])
        self.serials.append(row.serial)

    def revoke(self):
        revoking.revoke(self.authority, TIMER, self.random.choice(self.serials), Reason.SUPERSEDED)

    def close_account(self):
        with self.authority.database.write() as connection:
            acme_accounts.change(connection, str(self.random.randrange(HOLDERS)), status="revoked")

    def fail_order(self):
        n, name = self.random.randrange(HOLDERS), f"{self.random.getrandbits(64):x}"
        order = {"id": name, "account_id": str(n), "status": "invalid", "profile": "server"}
        order |= {"error": {"detail": "refused"}, "expires_at": clock.now() + timedelta(days=7)}
        part = {"id": name, "order_id": name, "position": 0, "type": "dns", "token": ""}
        part |= {"value": f"{n}.example", "wildcard": False, "status": "invalid"}
        with self.authority.database.write() as connection:
            connection.execute(insert(tables.acme_orders), order)
            connection.execute(insert(tables.acme_authorizations), part)


def pages(authority):
    found = [progress.of_profile(authority, "server", 7, exact=True)]
    while cursor := found[-1].stuck.next_cursor:
        found.append(progress.of_profile(authority, "server", 7, cursor))
    return found


@pytest.fixture
def fleet(blank_on_each_database, tmp_path, monkeypatch):
    monkeypatch.setattr(census, "STEP", 8)
    ca = blank_on_each_database.init(ISSUERS)
    sample = ca.json("issue", "a.example.com", "--issuer", "ecdsa", "--out", tmp_path / "leaf")
    with ca.authority() as authority:
        fleet = Fleet(authority, sample["serial"], seed=20)
        for n in range(HOLDERS - 10):
            fleet.issue(n)
        request = MigrationRequest(profile="server", source="ecdsa", target="next", share=50)
        steps.start(authority, TIMER, request)
        yield fleet


def test_it_agrees_with_reading_every_holder(fleet, monkeypatch):
    authority, time, seen, scans = fleet.authority, [clock.now()], set(), []
    monkeypatch.setattr(clock, "now", lambda: time[0])
    scan = progress._scan
    monkeypatch.setattr(progress, "_scan", lambda *a, **k: scans.append(1) or scan(*a, **k))

    def wait(hours=3):
        time[0] += timedelta(hours=hours)

    def check(*, by_census):
        scans.clear()
        counted = pages(authority)
        assert by_census == (not scans)
        with monkeypatch.context() as patch:
            patch.setattr(census, "read", lambda *_: None)
            assert counted == pages(authority)
        seen.update(counted[0].counts.obstacles, (k for k, v in counted[0].counts if v))

    events = [*[fleet.issue] * 2, *[wait] * 3, fleet.revoke, fleet.close_account, fleet.fail_order]
    turns = (
        lambda: None,
        lambda: steps.widen(authority, TIMER, "server", WidenRequest(share=100)),
        lambda: wait(-40),
        lambda: steps.roll_back(authority, TIMER, "server", Pace()),
    )
    for turn in turns:
        turn()
        check(by_census=False)
        census.keep_up(authority)
        for _ in range(30):
            fleet.random.choice(events)()
            check(by_census=True)
            if fleet.random.random() < 0.3:
                census.keep_up(authority)
        fleet.issue()
        census.keep_up(authority)
    obstacles = {"not_acme", "account_closed", "order_failed", "not_renewing", "not_routed"}
    assert seen >= {"moved", "waiting", "not_selected", "newcomers", *obstacles}


def test_a_reader_does_without_it_if_the_job_is_far_behind(fleet, monkeypatch):
    monkeypatch.setattr(census, "MOST_CHANGES", 5)
    census.keep_up(fleet.authority)
    for n in range(20):
        fleet.issue(n)
    behind = pages(fleet.authority)
    census.keep_up(fleet.authority)
    monkeypatch.delattr(progress, "_scan")
    assert pages(fleet.authority) == behind
    assert not progress.of_profile(fleet.authority, "server", cursor="f" * 17).stuck.items


def test_nothing_is_kept_of_a_migration_that_has_ended(fleet):
    def rows():
        kept = tables.censuses, tables.census_holders, tables.census_backlog
        with fleet.authority.database.read() as connection:
            return [connection.scalar(select(func.count()).select_from(each)) for each in kept]

    census.keep_up(fleet.authority)
    fleet.revoke()
    assert rows() == [1, HOLDERS - 10 + 1, 1]
    steps.finish(fleet.authority, TIMER, "server", FinishRequest(force=True))
    census.keep_up(fleet.authority)
    assert rows() == [0, 0, 0]
