"""The facts from which concerns are drawn, read once, and the form in which they are stated."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from itertools import count
from typing import Any

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Issuer, KeyOwner
from hashroot.authority.keys import key_state
from hashroot.authority.nodes import roster
from hashroot.authority.nodes.roster import Node
from hashroot.errors import HashrootError
from hashroot.models.health import Concern, Severity
from hashroot.store import ledger, revocations, setbacks, shards, statistics

_LONGEST_NAME = 63


class Finding(Concern):
    """A concern, with what dismissing and announcing it need to know."""

    occurrence: str = ""
    """A dismissal does not carry over to another."""
    local: bool = False
    """Only this machine can see it."""


def finding(
    code: str, severity: Severity, summary: str, advice: str, *, about: str = "", **fields: Any
) -> Finding:
    """`about` tells apart those of one code that the issuer and the root do not."""
    parts = (code, fields.get("issuer"), fields.get("root"), fields.get("signing_key"), about)
    identity = ":".join(filter(None, parts))
    return Finding(
        id=identity, code=code, severity=severity, summary=summary, advice=advice, **fields
    )


def concerning(owner: KeyOwner) -> dict[str, Any]:
    """The field by which a finding names it."""
    return {"issuer" if isinstance(owner, Issuer) else "signing_key": owner.name}


def in_words(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


class Survey:
    """The CA at one moment."""

    def __init__(self, authority: Authority, nodes: Sequence[Node]) -> None:
        self.authority = authority
        self.nodes = nodes
        self.hierarchy, self.now = authority.hierarchy(), clock.now()
        with authority.database.snapshot() as connection:
            self.states = ledger.states(connection)
            self.crls = revocations.latest_crls(connection)
            self.waiting = revocations.waiting_since(connection)
            self.crl_sizes = revocations.crl_sizes(connection)
            self.shards = shards.stored(connection)
            self._setbacks = setbacks.latest(connection)

    @cached_property
    def tally(self) -> statistics.Tally:
        with self.authority.database.snapshot() as connection:
            return statistics.current(connection, self.now)

    def leaves_by_root(self, issuer: Issuer) -> dict[int, int]:
        """Those that have neither expired nor been revoked, by the root they were issued for."""
        found: dict[int, int] = {}
        for (issuer_id, root_id, _), number in self.tally.live.items():
            if issuer_id == issuer.id:
                found[root_id] = found.get(root_id, 0) + number
        return found

    @cached_property
    def stranded(self) -> dict[str, HashrootError]:
        """The keys that a running node fails with and no other can sign with, by their owners."""
        running = [node for node in self.nodes if node.row.live or node.is_this]
        found = {}
        for owner in roster.working_owners(self.hierarchy):
            faults = [node.fault(owner) for node in running]
            if faults and all(faults):
                found[owner.name] = next(filter(None, faults))
        return found

    def key_refusal(self, issuer: Issuer, *, for_crl: bool = False) -> HashrootError | None:
        """What its signer would answer now."""
        refusal = key_state.refusal(
            self.hierarchy.locks, issuer, issuer.state(self.states), self.now, for_crl=for_crl
        )
        return refusal or self.stranded.get(issuer.name)

    def setback(self, task: setbacks.Task, issuer: Issuer, due_since: datetime) -> str | None:
        """Why the timer last failed at work that is due, if it has tried."""
        found = self._setbacks.get((task, issuer.id))
        return found.detail if found and due_since <= min(found.at, self.now) else None

    def last_failure(self, task: setbacks.Task) -> setbacks.Setback | None:
        """Of a task for the whole CA, unless it has succeeded since."""
        return self._setbacks.get((task, setbacks.THE_CA))

    def rotation_of(self, owner: KeyOwner) -> str:
        """The command, with a free name or that of a successor whose rotation was cut short."""
        stem, _, suffix = owner.name.rpartition("-")
        stem = stem if stem in self.hierarchy.owners and suffix.isdigit() else owner.name
        names = (f"{stem[: _LONGEST_NAME - 1 - len(str(n))]}-{n}" for n in count(2))
        successor = next(name for name in names if self._may_succeed(name, owner))
        command = "issuer" if isinstance(owner, Issuer) else "signing-key"
        return f"hashroot {command} rotate {owner.name} --successor {successor}"

    def _may_succeed(self, name: str, old: KeyOwner) -> bool:
        if (new := self.hierarchy.owners.get(name)) is None:
            return True
        if not (isinstance(new, Issuer) and isinstance(old, Issuer)):
            return False
        issuers = self.hierarchy.issuers
        alike = (new.is_root, new.algorithm, new.status) == (old.is_root, old.algorithm, "active")
        taken = new.successor_id or any(each.successor_id == new.id for each in issuers.values())
        return alike and new.id > old.id and not (taken or self.leaves_by_root(new))
