"""Making an issuer in the background, since a tall tree takes minutes."""

from contextlib import suppress
from typing import Any

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.access import Actor
from hashroot.authority.certifying import issuer_info, issuer_names, issuers
from hashroot.authority.context import Authority, changing_hierarchy
from hashroot.errors import ConflictError, HashrootError, UnavailableError
from hashroot.models.issuers import IssuerRequest
from hashroot.store import audit, jobs
from hashroot.store.jobs import Job

JOB = "issuer.create"


def submit(authority: Authority, actor: Actor, request: IssuerRequest) -> str:
    """Returns the job's id. Repeating a request while its job is unfinished gives the same job."""
    subject = issuer_names.subject_for(authority, request)
    issuers.check_request(authority, request, subject)
    wanted = request.model_dump(mode="json")
    with authority.database.write() as connection:
        issuer_names.require_unused(changing_hierarchy(connection), request.name, subject)
        for job in jobs.unfinished_of_kind(connection, JOB):
            if job.arguments["request"] == wanted:
                return job.id
            if job.arguments["request"]["name"] == request.name:
                raise ConflictError(
                    "issuer_exists", f"the job {job.id} is making an issuer named {request.name}"
                )
        arguments = {"request": wanted, "address": actor.address, "stored": False}
        job_id = jobs.add(connection, JOB, arguments, actor.name, clock.now())
        audit.record(connection, actor.event("job.submit", job_id, kind=JOB, name=request.name))
    authority.dispatch(job_id)
    return job_id


def create(authority: Authority, job: Job) -> dict[str, Any]:
    request = IssuerRequest.model_validate(job.arguments["request"])
    actor = Actor(job.actor, job.arguments["address"])

    def mark_stored(connection: Connection) -> None:
        # In the issuer's own transaction, so that a retry tells its work from a namesake's.
        jobs.change(connection, job.id, arguments=job.arguments | {"stored": True})

    if not job.arguments["stored"]:
        try:
            issuers.create_issuer(authority, actor, request, _Meter(authority, job), mark_stored)
        except ConflictError as error:
            if error.retry_at is None:
                raise
            # The claim on the name may be that of an attempt that died, and will run out.
            raise UnavailableError(error.code, error.detail) from None
    return _result(authority, job)


def give_up(authority: Authority, job: Job, _failure: HashrootError) -> None:
    """A job whose issuer exists has succeeded, whatever became of its last attempt."""
    with authority.database.read() as connection:
        current = jobs.find(connection, job.id)
    if current and current.arguments["stored"]:
        ending = jobs.done(_result(authority, job))
        with authority.database.write() as connection:
            jobs.change(connection, job.id, **ending)


def _result(authority: Authority, job: Job) -> dict[str, Any]:
    return issuer_info.describe(authority, job.arguments["request"]["name"]).model_dump(mode="json")


class _Meter:
    """Records progress, and abandons the key if this process is stopping."""

    def __init__(self, authority: Authority, job: Job) -> None:
        self._authority = authority
        self._job = job
        self._percent = 0

    def __call__(self, done: int, total: int) -> None:
        if done < total and self._authority.stopping.is_set():
            raise UnavailableError("worker_stopped", "the worker stopped before the key was made")
        percent = 99 * done // total  # the certificate is still to come
        if percent > self._percent:
            self._percent = percent
            with suppress(UnavailableError), self._authority.database.write() as connection:
                jobs.change(connection, self._job.id, progress=percent)
