"""When a fault strikes: at a step of the chosen node, or at random, with all nodes under load."""

import signal
from contextlib import contextmanager

from tests.torture.cluster.world import act
from tests.torture.faults.halting import halted_at
from tests.torture.steps import CRL_WRITTEN
from tests.torture.world import StuckError

ONE_REQUEST = {"clients": 1, "actions": 1, "act": lambda client, _random: client.issue()}

_LOADS = 50
# A node that waits for a row that the halted one has locked would wait for ever.
_OVERTAKING_SECONDS = 0.8


def _act_with_more_crls(client, random):
    """The usual mix has so few that a node may be asked for none in all its loads."""
    if random.random() < 0.3:
        client.publish_crl()
    else:
        act(client, random)


@contextmanager
def moment(world, step):
    """Yields the load, which is still busy. Without a step, nothing is halted."""
    if step == CRL_WRITTEN:
        world.outlast_leases()  # a server that was killed may still hold the CRL's
    if step:
        work = _act_with_more_crls if step == CRL_WRITTEN else act
        with halted_at(world, step, nodes=world.nodes, clients=1, act=work) as (_, load):
            yield load
        return
    for _ in range(_LOADS):
        with world.load() as load:
            if load.until_random_moment(world.random):
                yield load
                return
    raise StuckError("the clients always finished first")


def resume(node):
    for process in (node.signer, node.server):
        process.signal(signal.SIGCONT)


def overtake(world, **options):
    """The other nodes work while the chosen one is halted, and then it goes on."""
    with world.load(world.others, **options) as load:
        load.wait(_OVERTAKING_SECONDS)
        resume(world.node)
