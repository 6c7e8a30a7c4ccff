"""Running the jobs that the database holds, in a Celery worker or in `serve` itself.

A job may be handed out any number of times. A lease lets one worker run it at a time, and each
handler must be safe to run again after a crash.
"""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from hashroot import clock
from hashroot.authority.acme import challenges
from hashroot.authority.context import Authority
from hashroot.authority.health import concerns, digest, webhooks
from hashroot.authority.inventory import bulk_revocation
from hashroot.authority.issuers import issuer_jobs
from hashroot.authority.signing_keys import making
from hashroot.errors import HashrootError, UnavailableError
from hashroot.models.common import status_of
from hashroot.models.issuers import IssuerInfo
from hashroot.models.signing import SigningKeyInfo
from hashroot.store import jobs, leases
from hashroot.store.jobs import Job, Status

# Jobs mostly wait, for the network or the signer.
THREADS = 32

_SWEEP_SIZE = 200
_LONGEST_BACKOFF_SECONDS = 3600

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Handler:
    """How one kind of job is run, and how often it is tried."""

    run: Callable[[Authority, Job], dict[str, Any] | None]
    """UnavailableError means "try again later"; any other error ends the job."""
    attempts: int
    give_up: Callable[[Authority, Job, HashrootError], None] | None = None
    threads: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(THREADS))
    """Its share of a process. Slow kinds get few, so that they cannot hold up validations."""


def _create_issuer(authority: Authority, job: Job) -> dict[str, Any]:
    made = IssuerInfo.model_validate(issuer_jobs.create(authority, job))
    concerns.add_to(authority, [made])
    return made.model_dump(mode="json")


def _create_signing_key(authority: Authority, job: Job) -> dict[str, Any]:
    made = SigningKeyInfo.model_validate(making.run_job(authority, job))
    concerns.add_to_signing_keys(authority, [made])
    return made.model_dump(mode="json")


HANDLERS = {
    challenges.JOB: Handler(challenges.validate, 5, challenges.give_up),
    issuer_jobs.JOB: Handler(_create_issuer, 12, issuer_jobs.give_up, threading.Semaphore(2)),
    making.JOB: Handler(_create_signing_key, 12, threads=threading.Semaphore(2)),
    # Three days of attempts, to outlast a weekend.
    webhooks.JOB: Handler(webhooks.deliver, 84, threads=threading.Semaphore(8)),
    digest.JOB: Handler(digest.send, 32, threads=threading.Semaphore(2)),
    bulk_revocation.JOB: Handler(
        bulk_revocation.run, 84, bulk_revocation.give_up, threading.Semaphore(2)
    ),
}


class LocalWorker:
    """Runs jobs in this process, for a CA that has no broker."""

    def __init__(self, authority: Authority) -> None:
        self._authority = authority
        self._pool = ThreadPoolExecutor(THREADS)
        self._waiting: set[str] = set()
        self._lock = threading.Lock()

    def dispatch(self, job_id: str) -> None:
        with self._lock:
            if job_id not in self._waiting and not self._authority.stopping.is_set():
                self._waiting.add(job_id)
                self._pool.submit(self._run, job_id)

    def close(self) -> None:
        """Let the running jobs end. The others stay in the database."""
        with self._lock:
            self._authority.stopping.set()
        self._pool.shutdown(cancel_futures=True)

    def _run(self, job_id: str) -> None:
        with self._lock:
            self._waiting.remove(job_id)
        try:
            run_job(self._authority, job_id)
        except Exception:
            logger.exception("the job %s failed", job_id)


def take_overdue(authority: Authority) -> list[str]:
    """Retries that are due, and whatever a lost message or a dead worker left unfinished."""
    now = clock.now()
    with authority.database.read() as connection:
        if not jobs.any_overdue(connection, now):
            return []
    with authority.database.write() as connection:
        return jobs.take_overdue(connection, now, _SWEEP_SIZE)


def sweep(authority: Authority) -> None:
    for job_id in take_overdue(authority):
        authority.dispatch(job_id)


def run_job(authority: Authority, job_id: str) -> None:
    """Run it if it can run here and now. If not, a sweep hands it out again."""
    try:
        with authority.database.read() as connection:
            job = jobs.find(connection, job_id)
        # A kind that is unknown here is left to the workers of a newer release.
        handler = HANDLERS.get(job.kind) if job and _is_runnable(job) else None
        if handler and handler.threads.acquire(blocking=False):
            try:
                _run_under_lease(authority, job_id, handler)
            finally:
                handler.threads.release()
    except HashrootError as error:
        logger.warning("the job %s has to wait: %s", job_id, error.detail)


def _is_runnable(job: Job) -> bool:
    """A stray message must not cut a back-off short, nor a clock set back prolong it."""
    wait = (job.retry_at - clock.now()).total_seconds() if job.retry_at else 0
    return job.due_at is not None and not 0 < wait <= _LONGEST_BACKOFF_SECONDS


def _run_under_lease(authority: Authority, job_id: str, handler: Handler) -> None:
    with leases.claim(authority.database, [jobs.LEASE_PREFIX + job_id]) as held:
        if not held:
            return
        with authority.database.write() as connection:
            job = jobs.find(connection, job_id)
            if job is None or not _is_runnable(job):
                return
            started = {"status": Status.RUNNING, "progress": 0, "result": None, "retry_at": None}
            jobs.change(connection, job_id, attempts=job.attempts + 1, **started)
        changes = _attempt(authority, job, handler)
        with authority.database.write() as connection:
            jobs.change(connection, job_id, **changes)


def _attempt(authority: Authority, job: Job, handler: Handler) -> dict[str, Any]:
    failure: HashrootError = UnavailableError("job_failed", "the job failed; see the worker's log")
    try:
        # Past its attempts without a recorded error, it has been killing its workers.
        if job.attempts < handler.attempts:
            return jobs.done(handler.run(authority, job))
    except HashrootError as error:
        failure = error
    except Exception:
        logger.exception("the job %s (%s) failed", job.id, job.kind)
    ending = jobs.failed(status_of(failure), failure)
    if isinstance(failure, UnavailableError) and job.attempts + 1 < handler.attempts:
        logger.warning("the job %s (%s) will be retried: %s", job.id, job.kind, failure.detail)
        at = clock.now() + timedelta(seconds=min(2**job.attempts, _LONGEST_BACKOFF_SECONDS))
        return ending | {"status": Status.QUEUED, "due_at": at, "retry_at": at}
    logger.error("the job %s (%s) is given up: %s", job.id, job.kind, failure.detail)
    if handler.give_up:
        handler.give_up(authority, job, failure)
    return ending
