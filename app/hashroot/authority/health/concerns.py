"""The one list of what needs an operator. Every report of the CA's health is a view of it.

It asks whether every profile can issue and every signing key can sign, whether every live chain
can be checked for revocation, and whether that will last. A concern leaves the list only with its
cause.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.health import (
    chains,
    checks,
    enrollment,
    failed_jobs,
    issuing,
    keys,
    leaves,
    nodes,
    revocation,
    shards,
    signing,
    ways_in,
)
from hashroot.authority.health.survey import Finding, Survey, finding
from hashroot.authority.nodes import roster
from hashroot.errors import HashrootError, NotFoundError, RefusedError, UnavailableError
from hashroot.identity.principals import TIMER, Principal
from hashroot.models.health import Concern, Dismissal, DismissRequest
from hashroot.models.issuers import IssuerInfo
from hashroot.models.keys import KeyStatus
from hashroot.models.signing import SigningKeyInfo
from hashroot.store import dismissals, ledger
from hashroot.store.dismissals import DismissalRow

_QUESTIONS = (issuing, signing, keys, revocation, shards, chains, nodes, ways_in, enrollment)
_OF_NO_KEY = (leaves, failed_jobs)

logger = logging.getLogger(__name__)


def of_ca(survey: Survey, *, only_of_keys: bool = False) -> list[Finding]:
    """What the database shows, and so is the same on every node. The dismissed ones too."""
    questions = _QUESTIONS if only_of_keys else _QUESTIONS + _OF_NO_KEY
    found = [each for question in questions for each in _answers(question.findings, survey)]
    for each in found:
        if (row := survey.hierarchy.dismissals.get(each.id)) and _covers(row, each):
            each.dismissal = Dismissal(by=row.by, at=row.at, reason=row.reason)
    return sorted(found, key=lambda each: each.severity)


def _answers(ask: Callable[[Survey], Iterable[Finding]], survey: Survey) -> list[Finding]:
    """A check that breaks on odd data must hide neither that nor the other checks' concerns."""
    found: list[Finding] = []
    try:
        found.extend(ask(survey))
    except UnavailableError:
        raise
    except Exception:
        name = ask.__module__.rpartition(".")[2]
        logger.exception("the health check of %s failed", name)
        summary = f"The health check of {name} failed"
        advice = "so this list may be incomplete; the log has the error"
        found.append(
            finding("check_failed", "critical", summary, advice, about=name, level="failed")
        )
    return found


def everything(survey: Survey) -> list[Finding]:
    """With whatever keeps this node from being ready. The gravest first."""
    return [*_of_this_node(survey), *of_ca(survey)]


def current(authority: Authority) -> list[Finding]:
    return everything(Survey(authority, roster.current(authority)))


def as_shown(found: Iterable[Finding]) -> list[Concern]:
    return [Concern(**dict(each)) for each in found]


def add_to(authority: Authority, issuers: Sequence[IssuerInfo]) -> None:
    """An issuer's warnings are the concerns about it, and about the CRLs above it."""
    survey = Survey(authority, roster.reported(authority))
    standing = [each for each in of_ca(survey, only_of_keys=True) if not each.dismissal]
    for info in issuers:
        found = survey.hierarchy.live_chains(survey.hierarchy.issuer(info.name), survey.now)
        above = {link.parent.name for chain in found for link in chain.links}
        info.warnings += [
            each.text
            for each in standing
            if each.issuer == info.name or (each.issuer in above and each.code.startswith("crl_"))
            if each.code != "key_frozen"  # its status says that
        ]


def add_to_signing_keys(authority: Authority, infos: Sequence[SigningKeyInfo]) -> None:
    found = of_ca(Survey(authority, roster.reported(authority)), only_of_keys=True) if infos else []
    for info in infos:
        own = (each for each in found if each.signing_key == info.name and not each.dismissal)
        info.warnings += [each.text for each in own]


def add_to_key(authority: Authority, status: KeyStatus) -> KeyStatus:
    found = of_ca(Survey(authority, roster.reported(authority)), only_of_keys=True)
    own = (each for each in found if each.owner == status.issuer and not each.dismissal)
    said = list(status.warnings)
    status.warnings += [
        each.text
        for each in own
        if each.advice not in said and each.code not in ("cannot_issue", "key_frozen")
    ]
    return status


def look_afresh(authority: Authority) -> Survey:
    """For a person who asks: the signer reads its witnesses now, and not in a few seconds."""
    with authority.database.read() as connection:
        states = ledger.states(connection)
    for owner in roster.working_owners(authority.hierarchy()):
        if (state := owner.state(states)) and not (state.shared_witness or state.frozen_reason):
            with suppress(HashrootError):  # the list names that cause
                authority.signer.witnesses(state.key_id)
    return Survey(authority, roster.current(authority))


def _of_this_node(survey: Survey) -> Iterator[Finding]:
    serving = (node for node in survey.nodes if node.row.live and node.row.serving)
    others = [node for node in serving if not (node.is_this or node.sealed)]
    for name, check in checks.OF_THIS_NODE.items():
        try:
            check(survey.authority)
        except UnavailableError as error:
            summary = "No chain is valid now" if name == "clock" else "This node is not ready"
            stopped = name == "database" or (name == "signer" and not others)
            yield finding(
                "not_ready",
                "critical",
                "Nothing can be signed" if stopped else summary,
                error.detail,
                about=name,
                level=error.code,
                profiles=list(survey.hierarchy.profiles) if stopped else [],
                local=True,
            )


def _covers(row: DismissalRow, concern: Finding) -> bool:
    return (row.severity, row.occurrence) == (concern.severity, concern.occurrence)


def dismiss(
    authority: Authority, principal: Principal, concern_id: str, request: DismissRequest
) -> Concern:
    wanted = concern_id.strip()
    found = next((each for each in current(authority) if each.id == wanted), None)
    if found is None:
        raise NotFoundError("unknown_concern", f"there is no concern {wanted[:200]!r} now")
    if found.local:
        raise RefusedError(
            "not_dismissible", "this is about one machine, and ends when it is put right there"
        )
    if found.dismissal is None or request.reason not in ("", found.dismissal.reason):
        found.dismissal = Dismissal(by=principal.name, at=clock.now(), reason=request.reason)
        row = DismissalRow(found.id, found.severity, found.occurrence, **dict(found.dismissal))
        with authority.changing_hierarchy(principal) as (connection, _):
            dismissals.put(connection, row)
            details = {"summary": found.summary, "reason": request.reason}
            principal.record(connection, "concern.dismiss", found.id, **details)
    return Concern(**dict(found))


def reopen(authority: Authority, principal: Principal, concern_id: str) -> None:
    with authority.changing_hierarchy(principal) as (connection, hierarchy):
        if not (row := hierarchy.dismissals.get(concern_id.strip())):
            raise NotFoundError("unknown_concern", f"{concern_id[:200]!r} is not dismissed")
        dismissals.remove(connection, row)
        principal.record(connection, "concern.reopen", row.concern_id)


def forget_outlived_dismissals(authority: Authority) -> None:
    """So that a concern that ends and comes back is shown again."""
    if not authority.hierarchy().dismissals:
        return
    survey = Survey(authority, roster.reported(authority))
    in_force = {each.id for each in of_ca(survey) if each.dismissal}
    if outlived := [
        r for r in survey.hierarchy.dismissals.values() if r.concern_id not in in_force
    ]:
        with authority.changing_hierarchy(TIMER) as (connection, _):
            for row in outlived:
                dismissals.remove(connection, row)
