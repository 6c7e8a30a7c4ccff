"""Ending a token that was stolen, and showing all that it did. Nothing that it made is undone."""

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.access import tokens
from hashroot.authority.context import Authority
from hashroot.errors import ConflictError
from hashroot.identity.principals import Principal
from hashroot.identity.tokens import PREFIX
from hashroot.models.access import Made, TokenActivity
from hashroot.store import (
    acme_accounts,
    approvals,
    archives,
    audit,
    cmp,
    manufacturers,
    people,
    search,
    workloads,
)
from hashroot.store.search import Search

_MOST_MADE = 500
# Each of these may be very many, or leaves nothing behind.
_ONLY_COUNTED = {"certificate.issue", "certificate.discard", "certificate.revoke", "access.refuse"}


def report(authority: Authority, principal: Principal, name: str) -> TokenActivity:
    """Unlike a plain revocation, this ends even the last way in for an admin."""
    warnings: list[str] = []
    with authority.write(principal, exclusive=True) as connection:
        token = tokens.find(connection, name)
        people.revoke_tokens(connection, [token.name], clock.now())
        principal.record(connection, "token.revoke", token.name, stolen=True)
        warnings += _void_approvals(connection, principal, PREFIX + token.name)
        try:
            tokens.require_an_admin(connection, principal)
        except ConflictError:
            warnings.append(
                "no admin can get in now; on the CA's own machine, run `hashroot token create`"
            )
    found = activity(authority, name)
    found.warnings += warnings
    return found


def _void_approvals(connection: Connection, principal: Principal, actor: str) -> list[str]:
    """Those that are still open, and that the thief may have asked for or granted."""
    voided = []
    for each in approvals.open_ones(connection, clock.now()):
        wanted = audit.Filter(actors=[actor], targets=[each.id], action="approval.")
        if audit.search(connection, wanted, None, 1) and approvals.advance(
            connection, each, status=approvals.VOIDED
        ):
            principal.record(connection, "approval.void", each.id, why=f"{actor} was stolen")
            voided.append(f"the request {each.action} of {each.target} is voided")
    return voided


def activity(authority: Authority, name: str) -> TokenActivity:
    with authority.database.snapshot() as connection:
        token = tokens.find(connection, name)
        actor = PREFIX + token.name
        live = Search(requesters=[actor], revoked=False, expires_after=[clock.now()])
        in_all, in_date = (
            search.count(connection, each, [])[0].number
            for each in (Search(requesters=[actor]), live)
        )
        actions = audit.actions_of(connection, actor)
        made, warnings = list[Made](), []
        if (last := archives.last_of_trail(connection)) and token.created_at <= last.latest:
            warnings.append(
                f"what it did until {clock.format_time(last.latest)} is in the audit trail's "
                "archives, and is not shown here"
            )
        for action in actions.keys() - _ONLY_COUNTED:
            wanted = audit.Filter(actors=[actor], action=action)
            entries = audit.search(connection, wanted, None, _MOST_MADE)
            made += (_made(connection, each) for each in entries if each.action == action)
            if actions[action] > _MOST_MADE:
                warnings.append(
                    f"of {actions[action]:,} times {action}, only the last {_MOST_MADE} are shown; "
                    "the audit trail has them all"
                )
    if in_date:
        warnings.append(f"certificates that it got and that are still in force: {in_date:,}")
    if ways_in := sorted({each.target for each in made if each.still_works}):
        warnings.append(
            f"these ways in, which it made or changed, still work: {', '.join(ways_in)}"
        )
    return TokenActivity(
        token=tokens.describe(token),
        certificates=in_all,
        live_certificates=in_date,
        actions=dict(actions.most_common()),
        made=sorted(made, key=lambda each: each.at, reverse=True),
        warnings=warnings,
    )


def _made(connection: Connection, entry: audit.Entry) -> Made:
    works = _still_works(connection, entry.action, entry.target)
    return Made(action=entry.action, target=entry.target, at=entry.at, still_works=works)


def _still_works(connection: Connection, action: str, target: str) -> bool | None:
    match action:
        case "token.create":
            return bool((token := people.token(connection, target)) and token.is_live(clock.now()))
        case "user.create" | "user.change" | "user.invite":
            return people.user(connection, target) is not None
        case "acme.bind":
            return bool((eab := acme_accounts.binding(connection, target)) and not eab.revoked_at)
        case "cmp.bind":
            binding = cmp.binding(connection, target)
            return bool(binding and not binding.revoked_at and clock.now() < binding.expires_at)
        case "workload.set":
            return any(rule.name == target for rule in workloads.all_rules(connection))
        case "manufacturer.put":
            return target in manufacturers.versions(connection)
    return None
