"""One CA under torture, and an operator who does only what the manual says."""

import logging
import time
from contextlib import closing
from datetime import timedelta

from hashroot.store import leases
from tests.torture import journal, operator_tasks
from tests.torture.clients import ISSUER, Client
from tests.torture.forking import Forked
from tests.torture.load import Load
from tests.torture.node import Node

_ATTEMPTS = 100
_RETRY_SECONDS = 0.05


class StuckError(Exception):
    pass


class World:
    client_class = Client

    def __init__(self, directory, database, clock, random, actions_per_client):
        self.directory = directory
        self.database = database
        self.clock = clock
        self.random = random
        self.actions_per_client = actions_per_client
        self.log = directory / "log"
        self.node = Node("main", directory / "ca", database.url, self.log)
        self.keys_dir = self.node.settings.keys_dir
        self.journal = []
        self.serials = []
        self.unanswered = set()
        self.token = self.index_interval = None
        self._looked_up = 0

    @property
    def conditions(self):
        how = "ENOSPC on tmpfs" if self.keys_dir.is_mount() else "EFBIG by RLIMIT_FSIZE"
        return f"writes failed with {how}"

    def create_ca(self, algorithm):
        self.token = self.operate(operator_tasks.initialize).result()
        self.node.start()
        with self.client() as client:
            client.create_key(algorithm)
            status = client.call("GET", f"issuers/{ISSUER}/key")
        self.index_interval = timedelta(seconds=status["seconds_per_index"])
        self.settle()

    def client(self, node=None):
        return closing(self.client_class(self, node or self.node))

    def operate(self, task, *arguments):
        def perform():
            logging.basicConfig(filename=self.log)
            return task(self.node.settings, *arguments)

        return Forked(perform)

    def recover(self, *, trust_witness=False):
        return self.operate(operator_tasks.recover, ISSUER, trust_witness)

    def work(self):
        with Load(self):
            pass
        self.settle()

    def settle(self, *, may_freeze=False, trust_witness=False):
        """Restart what died, retry what went unanswered, and end on a new signature.

        The key is recovered only if it says that it is frozen, so a freeze that fails to happen
        shows up as a reused index.
        """
        self.database.revive()
        self.node.start()
        for key in [*sorted(self.unanswered), None]:
            self.issue(self.node, key, may_freeze=may_freeze, trust_witness=trust_witness)
        self.look_up_recent()

    def outlast_leases(self):
        """Those of the dead."""
        self.clock.advance_to(self.clock.now() + 2 * leases.DURATION)

    def issue(self, node, key=None, *, may_freeze=False, trust_witness=False, unless=None):
        for _ in range(_ATTEMPTS):
            self.outlast_leases()
            with self.client(node) as client:
                if client.issue(key):
                    client.fetch_crl()
                    return
            if client.refusal["code"] == unless:
                return
            if client.refusal["code"] == "key_frozen":
                if not may_freeze:
                    self.journal.append(journal.Anomaly(client.refusal["detail"]))
                self.recover(trust_witness=trust_witness).result()
            elif client.refusal["code"] != "key_paced":
                time.sleep(_RETRY_SECONDS)
        raise StuckError(f"the CA no longer issues: {client.refusal['detail']}")

    def look_up_recent(self):
        self.look_up(self.serials[self._looked_up :])
        self._looked_up = len(self.serials)

    def look_up(self, serials):
        self.node.start_server()
        with self.client() as client:
            for serial in serials:
                if not any(client.look_up(serial) for _ in range(_ATTEMPTS)):
                    raise StuckError(f"the CA no longer answers: {client.refusal['detail']}")
