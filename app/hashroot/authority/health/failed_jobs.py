"""Whether work that was accepted is getting done."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from hashroot.authority.health import digest
from hashroot.authority.health.survey import Finding, Survey, finding
from hashroot.authority.inventory import bulk_revocation
from hashroot.models.inventory import BulkRevocationRequest
from hashroot.store import jobs
from hashroot.store.jobs import Job, Status
from hashroot.store.setbacks import Task

_LOOKED_AT = 100
_TRIED_WITHIN = timedelta(hours=3)


def findings(survey: Survey) -> Iterator[Finding]:
    with survey.authority.database.read() as connection:
        found = jobs.latest(connection, [bulk_revocation.JOB, digest.JOB], _LOOKED_AT)
    revocations = [job for job in found if job.kind == bulk_revocation.JOB]
    for job in revocations:
        if job.result and job.status != Status.DONE and not _is_made_up_for(job, revocations):
            failed = job.status == Status.FAILED
            yield finding(
                "revocation_unfinished",
                "critical" if failed else "warning",
                f"A revocation by {job.actor} has {'stopped' if failed else 'to wait'}",
                job.result["detail"] + (". Ask for it again" if failed else ""),
                command=f"hashroot job show {job.id}",
                about=job.id,
                level=job.status,
            )
    mails = [job for job in found if job.kind == digest.JOB]
    last = max(mails, key=lambda job: job.created_at, default=None)
    if last and last.result and last.status != Status.DONE:
        summary = "The digest could not be sent by e-mail"
        yield finding("digest_unsent", "warning", summary, last.result["detail"], level="unsent")
    # It is tried hourly, so an older failure is of a node that has been told to stop trying.
    if (failure := survey.last_failure(Task.RETENTION)) and survey.now - failure.at < _TRIED_WITHIN:
        yield finding(
            "archiving_failed",
            "warning",
            "Old records could not be moved to archives",
            failure.detail,
            command="hashroot archive run",
            level="failed",
        )


def _is_made_up_for(job: Job, others: Sequence[Job]) -> bool:
    def aim(each: Job) -> object:
        return BulkRevocationRequest.model_validate(each.arguments["request"]).aim

    later = (each for each in others if each.created_at > job.created_at)
    return any(each.status == Status.DONE and aim(each) == aim(job) for each in later)
