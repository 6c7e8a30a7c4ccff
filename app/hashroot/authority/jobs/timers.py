"""Work that is done on a timer. Each job is safe to repeat and to run in several processes."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from hashroot import clock
from hashroot.authority.acme import nonces
from hashroot.authority.audit import audit_trail
from hashroot.authority.context import Authority
from hashroot.authority.enrollment import cmp_transactions
from hashroot.authority.fleet import census
from hashroot.authority.health import announcing, concerns, digest
from hashroot.authority.issuers import orphans, renewal
from hashroot.authority.jobs import job_queue
from hashroot.authority.retention import archiving
from hashroot.authority.revocation import crl_merge, crls, responders, sharding
from hashroot.errors import HashrootError
from hashroot.store import (
    acme_accounts,
    acme_orders,
    form_outcomes,
    idempotency,
    jobs,
    leases,
    people,
    rates,
    search_blocks,
    statistics,
)

_MEMORY = timedelta(days=7)
_PURGE_SIZE = 1000

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """Work that is repeated on a timer."""

    name: str
    run: Callable[[Authority], object]
    every_seconds: float


class Timer:
    """One job's runs in this process. They never overlap, and a lasting fault is logged once."""

    def __init__(self, job: Job, authority: Authority) -> None:
        self._job = job
        self._authority = authority
        self._running = threading.Lock()
        self._complaint: str | None = None

    def run_once(self) -> None:
        if not self._running.acquire(blocking=False):
            return
        try:
            self._job.run(self._authority)
            self._complaint = None
        except HashrootError as error:
            if error.detail != self._complaint:
                logger.warning("%s: %s", self._job.name, error.detail)
            self._complaint = error.detail
        except Exception:
            logger.exception("%s failed", self._job.name)
        finally:
            self._running.release()

    def repeat(self) -> None:
        self.run_once()
        while not self._authority.stopping.wait(self._job.every_seconds):
            self.run_once()


def purge(authority: Authority) -> None:
    now = clock.now()
    with authority.database.write() as connection:
        idempotency.forget_before(connection, now - _MEMORY)
        jobs.forget_before(connection, now - _MEMORY)
        form_outcomes.forget_before(connection, now)
        rates.forget_before(connection, now)
        people.forget_sessions_before(connection, now)
        # A nonce is kept past its expiry, for a process whose clock is behind.
        acme_accounts.forget_nonces_before(connection, now - nonces.LIFE)
    forgotten = _PURGE_SIZE
    while forgotten == _PURGE_SIZE:
        with authority.database.write() as connection:
            forgotten = acme_orders.forget_before(connection, now - _MEMORY, _PURGE_SIZE)


def roll_up_counts(authority: Authority) -> None:
    statistics.roll_up(authority.database, clock.now())


def summarise_blocks(authority: Authority) -> None:
    """Every process has this timer, and they would all hash the same blocks."""
    database = authority.database
    with leases.claim(database, [] if database.file else ["summaries"]) as held:
        while held and search_blocks.summarise_some(database) and not authority.stopping.is_set():
            pass


# Apart from the others, because with a broker it is the scheduler's own work.
SWEEP = Job("sweeping the queue", job_queue.sweep, 2)
JOBS = (
    Job("publishing CRLs", crls.publish_due, 1),
    Job("publishing CRL shards", sharding.publish_due, 1),
    Job("looking for forgotten CRLs", crl_merge.look_for_forgotten, 10),
    Job("renewing OCSP responders", responders.renew_due, 5),
    Job("revoking unconfirmed certificates", cmp_transactions.revoke_unconfirmed, 2),
    Job("renewing issuers", renewal.renew_due, 10),
    Job("announcing warnings", announcing.announce, 10),
    Job("reviewing dismissals", concerns.forget_outlived_dismissals, 10),
    Job("chaining the audit trail", audit_trail.extend, 1),
    Job("signing an audit checkpoint", audit_trail.checkpoint, 60),
    Job("counting certificates", roll_up_counts, 5),
    Job("counting migrations", census.keep_up, 5),
    Job("summarising certificates", summarise_blocks, 30),
    Job("sending the digest", digest.send_if_due, 60),
    Job("logging concerns", announcing.log, 3600),
    Job("looking for orphan keys", orphans.review, 3600),
    Job("archiving", archiving.run_if_on, 3600),
    Job("purging", purge, 600),
)
