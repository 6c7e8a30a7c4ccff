"""The benchmark gives no figure for a peer that does other work than ours. No time is measured."""

from itertools import count

import pytest

from bench.core.comparison import compare
from bench.core.libraries import Key
from bench.core.libraries.hashroot import Core
from bench.core.race import Race


class Credulous(Core):
    def verifier(self, name, public_key):
        return lambda message, signature: True


class Careless(Core):
    def generate(self, name):
        key = super().generate(name)
        return Key(key.public_key, lambda message: key.sign(message[:-1]))


def results(peer, name="HSS-SHA256_H5_W2"):
    return list(compare(Race(2, count().__next__), name, [peer]))


@pytest.mark.parametrize(
    ("name", "signatures"), [("HSS-SHA256_H5_W2", 31), ("SLH-DSA-SHA2-128f", 8)]
)
def test_a_run_of_signatures_is_reported_for_each(name, signatures):
    making, signing, *_ = results(Core(), name)
    assert making.one_thread == making.peers["Hashroot"] == [1, 1]
    assert signing.one_thread == signing.peers["Hashroot"] == [1 / signatures] * 2


@pytest.mark.parametrize(("peer", "cause"), [(Credulous(), "accepts"), (Careless(), "rejects")])
def test_a_peer_that_skips_work_ends_the_run(peer, cause):
    with pytest.raises(RuntimeError, match=cause):
        results(peer)
