"""A CA of three nodes under torture, and an operator who does only what the messages say."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from tests.torture import journal, operator_tasks
from tests.torture.clients import ISSUER
from tests.torture.cluster import hosts
from tests.torture.cluster.node import HostedNode
from tests.torture.forking import Forked
from tests.torture.load import Load
from tests.torture.world import StuckError, World

_PATIENCE_SECONDS = 90
_RETRY_SECONDS = 0.02
_MOST_RECOVERIES = 5


def act(client, random):
    """Mostly batches, which make many signatures at little cost."""
    key = secrets.token_hex(8) if random.random() < 0.5 else None
    choice = random.random()
    if choice < 0.05:
        client.publish_crl()
    elif choice < 0.6:
        client.issue_batch(random.randint(2, 14))
    elif (serial := client.issue(key)) and choice < 0.7:
        client.revoke(serial)


def recover(client, _random=None):
    """`hashroot key recover --trust-witness`, as REST offers it."""
    return client.call("POST", f"issuers/{ISSUER}/key/recover", {"trust_witness": True})


def wait_until(condition, complaint):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise StuckError(complaint)
        time.sleep(_RETRY_SECONDS)
    return result


def _insist(client, request, unless):
    """Repeat the request until it succeeds, or is refused with the code `unless`."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (answer := request()) and client.refusal["code"] != unless:
        if time.monotonic() > deadline:
            raise StuckError(f"a node does not come back: {client.refusal['detail']}")
        time.sleep(_RETRY_SECONDS)
    return answer


class Cluster(World):
    """`node` is the one that the present fault is aimed at. Each settling draws the next."""

    def __init__(self, directory, database, etcd, network, *arguments):
        super().__init__(directory, database, *arguments)
        self.etcd = etcd
        self.network = network
        *self.nodes, self.clone = (
            HostedNode(host, directory / host, database, network, self.log)
            for host in (*hosts.NODES, hosts.CLONE)
        )
        self.node = self.nodes[0]

    @property
    def conditions(self):
        return self.network.description

    @property
    def others(self):
        return [each for each in self.nodes if each is not self.node]

    def create_ca(self, algorithm):
        everyone, self.nodes = self.nodes, [self.node]
        try:
            super().create_ca(algorithm)
        finally:
            self.nodes = everyone
        self.operate(operator_tasks.share, self.etcd.url()).result()
        for newcomer in [
            Forked(operator_tasks.join, node.settings, self.log) for node in self.others
        ]:
            newcomer.result()
        self.settle()

    def kill(self):
        for node in (*self.nodes, self.clone):
            node.kill()

    def load(self, nodes=None, **options):
        return Load(self, nodes or self.nodes, **{"clients": 1, "act": act, **options})

    def settle(self, *, may_freeze=False, must_freeze=False):
        """Restart what died, retry what went unanswered, and end on a signature by each node.

        One recovery, on whichever node first says that the key is frozen, must do for all.
        """
        self.database.revive()
        for node in self.nodes:
            node.start()
        keys = sorted(self.unanswered)
        if keys:
            self.outlast_leases()
        order = [*self.random.sample(self.others, len(self.others)), self.node]
        attempts = [*((node, None) for node in order), *((order[0], key) for key in keys)]
        allowed = may_freeze or must_freeze
        for node, key in attempts:
            for recoveries in count():
                if not (frozen := self.issue_unless_frozen(node, key)):
                    break
                if recoveries == _MOST_RECOVERIES:
                    raise StuckError(f"no recovery helps: {frozen}")
                if not allowed:
                    self.journal.append(journal.Anomaly(frozen))
                allowed = must_freeze = False
                self.recover_on(node)
        if must_freeze:
            self.journal.append(journal.Anomaly("the key did not freeze"))
        self.node = self.random.choice(self.nodes)

    def issue_unless_frozen(self, node, key=None):
        """Waits out any other refusal. Returns what a frozen key said."""
        with self.client(node) as client:
            issued = _insist(client, lambda: client.issue(key), unless="key_frozen")
        return None if issued else client.refusal["detail"]

    def recover_on(self, node):
        with self.client(node) as client:
            if not _insist(client, lambda: recover(client), unless="key_compromised"):
                raise StuckError(client.refusal["detail"])

    def look_up(self, serials):
        """The nodes share the work."""

        def ask(node, its_share):
            with self.client(node) as client:
                for serial in its_share:
                    wait_until(lambda s=serial: client.look_up(s), f"{node.host} does not answer")

        shares = [serials[place :: len(self.nodes)] for place in range(len(self.nodes))]
        with ThreadPoolExecutor() as threads:
            list(threads.map(ask, self.nodes, shares))
