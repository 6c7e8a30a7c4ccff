"""The servers of one benchmark. Each starts when it is first needed."""

import tempfile
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path

import psycopg

from bench.service import cfssl, ours, step_ca
from bench.service.contender import Contender
from bench.service.generator import Challenges, Csrs
from bench.service.processes import BenchError, Group
from tests.support.postgres import Postgres


class Stage:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._challenges = Challenges()
        self._postgres = stack.enter_context(Postgres())
        self.servers: list[Group] = []
        self.csrs = cache(Csrs)
        self.cfssl = cache(self._cfssl)
        with psycopg.connect(self._postgres.create_database()) as connection:
            ((self.postgres_version, backend, *durability),) = connection.execute(
                "SELECT split_part(current_setting('server_version'), ' ', 1), pg_backend_pid(),"
                " current_setting('fsync'), current_setting('synchronous_commit')"
            )
            parent = Path(f"/proc/{backend}/stat").read_text().rpartition(")")[2].split()[1]
        if durability != ["on", "on"]:
            raise BenchError("PostgreSQL does not commit durably")
        self.postgres = Group(int(parent))

    def folder(self) -> Path:
        """On the disk that holds PostgreSQL's data."""
        return Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))

    @cached_property
    def hashroot(self) -> ours.Hashroot:
        started = self._stack.enter_context(ours.start(*self._home(), self._challenges))
        self.servers.append(started.group)
        return started

    @cached_property
    def step_ca(self) -> step_ca.StepCa:
        started = self._stack.enter_context(step_ca.start(*self._home(), self._challenges))
        self.servers.append(started.group)
        return started

    def _cfssl(self, algorithm: str) -> Contender:
        starting = cfssl.start(*self._home(), algorithm, self.csrs(algorithm))
        started = self._stack.enter_context(starting)
        assert started.server
        self.servers.append(started.server)
        return started

    def _home(self) -> tuple[Path, str]:
        return self.folder(), self._postgres.create_database()
