"""Can every live chain be checked for revocation, and will that last?"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from hashroot import clock
from hashroot.authority.health.survey import Finding, Survey, finding
from hashroot.authority.hierarchy import Issuer, Link
from hashroot.authority.revocation import crls, responders
from hashroot.models.health import Severity
from hashroot.models.issuers import IssuerStatus
from hashroot.signer.budget import Budget
from hashroot.store.revocations import CrlMetadata
from hashroot.store.setbacks import Task

# The timer takes seconds, so work that is due for longer is not being done.
_PATIENCE = timedelta(minutes=1)
_LONGEST_NOTICE = timedelta(days=90)


def findings(survey: Survey) -> Iterator[Finding]:
    for issuer_id, below in _relied_on(survey).items():
        yield from _of_crl(survey, survey.hierarchy.by_id[issuer_id], below)
        yield from _of_key_usage(survey, survey.hierarchy.by_id[issuer_id])
    for issuer in responders.due(survey.hierarchy):
        yield from _of_responder(survey, issuer)


def _relied_on(survey: Survey) -> dict[int, set[Link]]:
    """The issuers whose CRL a client needs, each with the CA certificates that it speaks for."""
    found: dict[int, set[Link]] = {}
    for issuer in survey.hierarchy.issuers.values():
        chains = survey.hierarchy.live_chains(issuer, survey.now)
        destroyed = issuer.status == IssuerStatus.DESTROYED
        if issuer.status == IssuerStatus.ACTIVE or (destroyed and survey.leaves_by_root(issuer)):
            for chain in chains:
                found.setdefault(issuer.id, set())
                for link in chain.links[:-1]:
                    found.setdefault(link.parent.id, set()).add(link)
    return found


def _of_key_usage(survey: Survey, issuer: Issuer) -> Iterator[Finding]:
    live = (link for link in survey.hierarchy.links(issuer) if link.is_live(survey.now))
    if parents := [link.parent.name for link in live if not link.certificate.signs_crls]:
        yield finding(
            "crl_forbidden",
            "warning",
            f"Verifiers refuse the CRLs of {issuer.name}",
            f"its certificate from {parents[0]} lacks the key usage cRLSign; have it certified "
            "again with that, or replace it",
            issuer=issuer.name,
            level="forbidden",
        )


def _of_crl(survey: Survey, issuer: Issuer, below: set[Link]) -> Iterator[Finding]:
    name, metadata = issuer.name, survey.crls.get(issuer.id)
    served = survey.authority.locations(issuer, leaf=False).crl
    named = {str(each.value) for link in below for each in link.certificate.crl_locations}
    ours = sorted(each for each in named if each.rpartition("/")[0] == served.rpartition("/")[0])
    # Another CA's CRL that is published elsewhere is no loss to clients, but only to this CA.
    gravity: Severity = "critical" if issuer.key_id or ours else "warning"
    advice, command = _remedy(survey, issuer, metadata)
    about: dict[str, Any] = {"issuer": name, "command": command}
    for address in (each for each in ours if each != served):
        yield finding(
            "crl_misaddressed",
            "critical",
            f"Clients look for the CRL of {name} at {address}",
            f"this CA serves it at {served}; redirect the one to the other, and dismiss this",
            issuer=name,
            level="misaddressed",
            occurrence=address,
        )
        break
    if metadata is None:
        effect = (
            f"{served} is a 404" if gravity == "critical" else "this CA cannot see a revocation"
        )
        summary = f"{name} has no CRL here"
        yield finding(
            "crl_missing", gravity, summary, f"{effect}; {advice}", level="missing", **about
        )
        return
    if lateness := _lateness(survey, issuer, metadata):
        level, state = lateness
        yield finding(
            "crl_stale",
            gravity if level == "expired" else "warning",
            f"The CRL of {name} {state}",
            advice,
            level=level,
            occurrence=str(metadata.number),
            **about,
        )
    elif why := _why_no_next(survey, issuer, metadata):
        summary = f"The CRL of {name} ends at {clock.format_time(metadata.next_update)}"
        yield finding("crl_ending", "warning", summary, why, issuer=name, level="ending")
    if since := survey.waiting.get(issuer.id):
        blocked = issuer.status != IssuerStatus.ACTIVE or survey.key_refusal(issuer, for_crl=True)
        if blocked or survey.now - since > _PATIENCE or survey.setback(Task.CRL, issuer, since):
            yield finding(
                "crl_behind",
                "critical",
                f"The CRL of {name} is behind",
                f"a revocation has been waiting since {clock.format_time(since)}; {advice}",
                level="behind",
                occurrence=str(metadata.number),
                **about,
            )


def _lateness(survey: Survey, issuer: Issuer, metadata: CrlMetadata) -> tuple[str, str] | None:
    start, end = metadata.this_update, metadata.next_update
    if end <= survey.now:
        return "expired", f"expired at {clock.format_time(end)}"
    if start > survey.now + crls.CLOCK_SKEW:
        return "expired", f"is not valid before {clock.format_time(start)}"
    # Renewal is due at half its life, so by the last quarter something is wrong.
    last_quarter = end - survey.now < min((end - start) / 4, _LONGEST_NOTICE)
    if last_quarter or survey.setback(Task.CRL, issuer, crls.renewal_time(issuer, metadata)):
        return "overdue", f"expires at {clock.format_time(end)}, and is not renewed"
    return None


def _why_no_next(survey: Survey, issuer: Issuer, metadata: CrlMetadata) -> str | None:
    chains = survey.hierarchy.live_chains(issuer, survey.now)
    if all(chain.not_after <= metadata.next_update for chain in chains):
        return None
    replace = "replace the certificates that it signed before then"
    if issuer.status == IssuerStatus.DESTROYED:
        return f"its key was destroyed, so there will be no other; {replace}"
    if state := issuer.state(survey.states):
        due = Budget.model_validate(state.budget).due(state.next_index, for_crl=True)
        if due is None:
            return f"its key has no signature left for another; {replace}"
        if due > metadata.next_update:
            return f"pacing lets its key sign no other until {clock.format_time(due)}"
    return None


def _remedy(survey: Survey, issuer: Issuer, metadata: CrlMetadata | None) -> tuple[str, str | None]:
    if issuer.status == IssuerStatus.DESTROYED:
        return "its key was destroyed, so replace the certificates that it signed", None
    if issuer.status != IssuerStatus.ACTIVE:
        return "have a new one made where its key is, and give it to `hashroot crl import`", None
    if refusal := survey.key_refusal(issuer, for_crl=True):
        return refusal.detail, None
    due: datetime = min(
        crls.renewal_time(issuer, metadata), survey.waiting.get(issuer.id, survey.now)
    )
    failure = survey.setback(Task.CRL, issuer, due)
    cause = f"the last attempt failed: {failure}" if failure else "`hashroot serve` has made none"
    return cause, f"hashroot crl publish {issuer.name}"


def _of_responder(survey: Survey, issuer: Issuer) -> Iterator[Finding]:
    due = responders.renewal_time(survey.hierarchy, issuer)
    refusal = survey.key_refusal(issuer)
    cause = refusal.detail if refusal else survey.setback(Task.RESPONDER, issuer, due)
    responder = survey.hierarchy.responders.get(issuer.id)
    working = responder and survey.now < responder.certificate.not_after
    if cause or (not working and survey.now - due > _PATIENCE):
        yield finding(
            "ocsp_unavailable",
            "warning",
            f"OCSP for {issuer.name} {'will soon answer' if working else 'answers'} only tryLater",
            f"its responder needs a certificate, but {cause or '`hashroot serve` has made none'}",
            issuer=issuer.name,
            level="expiring" if working else "missing",
        )
