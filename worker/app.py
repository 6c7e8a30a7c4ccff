"""The Celery app, its tasks and its queues. A message carries a job's id or a timer's name."""

from typing import Any

from celery import Celery

from hashroot.authority.background import job_queue
from hashroot.authority.background.jobs import JOBS, Job, Timer
from hashroot.authority.context import Authority
from hashroot.errors import BadInputError

RUN_JOB = "hashroot.run_job"
RUN_TIMER = "hashroot.run_timer"

_CONFIGURATION: dict[str, Any] = {
    "accept_content": ["json"],
    # Results, retries and redelivery are the database's, so Celery's own are not wanted.
    "task_ignore_result": True,
    "task_publish_retry": False,
    "task_acks_late": False,
    "worker_prefetch_multiplier": 1,
    "worker_cancel_long_running_tasks_on_connection_loss": True,  # late acks only: none
    "worker_enable_remote_control": False,
    "broker_connection_retry_on_startup": True,
    "broker_connection_max_retries": None,
    "broker_channel_error_retry": True,
    "broker_transport_options": {
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        "socket_keepalive": True,
    },
}


class Queues:
    """Workers take from each in turn. They are named for the CA, so several can share a broker."""

    def __init__(self, authority: Authority) -> None:
        self._prefix = f"hashroot.{authority.identity.id}"
        self.fresh = f"{self._prefix}.fresh"
        self.overdue = f"{self._prefix}.overdue"

    def of_timer(self, job: Job) -> str:
        return f"{self._prefix}.{job.name.lower().replace(' ', '-')}"

    def all(self) -> list[str]:
        return [self.fresh, self.overdue, *map(self.of_timer, JOBS)]


def create_app(authority: Authority) -> Celery:
    if authority.settings.broker_url is None:
        raise BadInputError(
            "no_broker", "set HASHROOT_BROKER_URL; without one, `hashroot serve` runs the jobs"
        )
    app = Celery("hashroot", broker=authority.settings.broker_url, set_as_current=False)
    app.conf.update(_CONFIGURATION)
    try:
        app.connection_for_write().get_transport_cls()
    except (KeyError, ImportError, ValueError):
        raise BadInputError(
            "bad_setting", "the broker URL must look like redis://:password@host:6379/0"
        ) from None
    timers = {job.name: Timer(job, authority) for job in JOBS}

    def run_job(job_id: str) -> None:
        job_queue.run_job(authority, job_id)

    def run_timer(name: str) -> None:
        timers[name].run_once()

    app.task(run_job, name=RUN_JOB, shared=False)
    app.task(run_timer, name=RUN_TIMER, shared=False)
    return app
