"""Thresholds, the link, key lives, ranking, and the stand-ins for slow keys."""

from itertools import product

import pytest

from hashroot import _core
from hashroot.crypto import algorithms
from hashroot.crypto.classical import Rsa
from hashroot.errors import HashrootError
from hashroot.models.planning import PlanRequest, RankRequest, Scenario
from hashroot.planning import network, planner, ranking, trees
from hashroot.planning.drafts import Site

SITE = Site("Hashroot", "http://ca.example.test")
CLASSICAL = ["ECDSA-P256"] * 3
LATTICE = ["ML-DSA-44"] * 3
FAST = "SLH-DSA-SHA2-128f"


def plan(chain, **options):
    return planner.plan(PlanRequest(algorithms=chain, **options), SITE)


def rank(**options):
    return ranking.rank(RankRequest(**options), SITE)


def codes(chain, **options):
    return {warning.code for warning in plan(chain, **options).warnings}


def unable(chain, **options):
    return {fit.name for fit in plan(chain, **options).clients if not fit.usable}


@pytest.mark.parametrize(
    "name",
    [
        "XMSS-SHA2_10_192",
        *(f"XMSSMT-{each}" for each in ("SHA2_40/8_256", "SHA2_60/12_192", "SHAKE256_20/4_256")),
        "HSS-SHA256_H10_W2_H5_W1",
        *(f"HSS-{h}_H5_W{w}" for h, w in product(("SHA256_M24", "SHAKE_M32"), (1, 2, 4, 8))),
    ],
)
def test_a_stand_in_has_the_shape_of_a_real_key_and_signature(name):
    key = _core.StatefulKey(name, bytes(_core.StatefulKey.seed_size(name)))
    key.prepare(0)
    real, algorithm = key.sign(0, b""), algorithms.by_name(name)
    raw, signature = trees.stand_in(algorithm)
    assert (len(raw), len(signature)) == (len(key.public_key), len(real))
    assert algorithm.index_of(signature) == 0
    identified = [
        algorithms.load_public_key(algorithm.public_key(each).spki).algorithm
        for each in (raw, key.public_key)
    ]
    assert identified[0] == identified[1]


def test_huge_keys_are_planned_without_being_made(monkeypatch):
    real_key, real_generate = _core.StatefulKey, Rsa.generate

    class SmallTreesOnly:
        seed_size = real_key.seed_size

        def __new__(cls, name, seed):
            assert "_20/4_" in name or name.count("_H") == name.count("_H5_") == 1
            return real_key(name, seed)

    def generate(self):
        assert self.bits <= 4096
        return real_generate(self)

    monkeypatch.setattr(_core, "StatefulKey", SmallTreesOnly)
    monkeypatch.setattr(Rsa, "generate", generate)
    chain = ["XMSS-SHA2_20_256", "XMSSMT-SHA2_60/3_256", "HSS-SHA256_H20_W8", "RSA-16384"]
    levels = plan(chain).levels
    assert [each.signature_bytes for each in levels] == [2820, 8392, 1776, 2048]
    assert all(each.estimated and each.sign_ms > 0 and each.verify_ms > 0 for each in levels)


@pytest.mark.parametrize(
    ("size", "trips"), [(1, 0), (14_600, 0), (14_601, 1), (43_800, 1), (43_801, 2), (102_201, 3)]
)
def test_slow_start(size, trips):
    link = Scenario(rtt_ms=100, bandwidth_mbps=1e6)
    assert network.extra_round_trips(size, link) == trips
    assert network.transit_ms(size, link) == pytest.approx(50 + 100 * trips, abs=0.01)


def test_a_slow_link_never_waits_for_the_window():
    link = Scenario(rtt_ms=100, bandwidth_mbps=0.12)  # 100 ms for each packet
    assert network.transit_ms(30 * 1460, link) == pytest.approx(30 * 100 + 50)


def test_time_counts_the_connection_the_flights_and_the_signatures():
    handshake = plan(["ML-DSA-87"] * 3, rtt_ms=100, bandwidth_mbps=1e6, mutual=True).handshake
    assert [flight.extra_round_trips for flight in handshake.flights] == [0, 1, 1]
    assert handshake.time_ms - handshake.compute_ms == pytest.approx(100 + 150 + 200, abs=0.02)


def test_the_window_warning_begins_at_the_first_byte_too_many():
    size = plan(LATTICE).handshake.flights[1].bytes
    assert "congestion_window" not in codes(LATTICE, window=1, mss=size)
    assert "congestion_window" in codes(LATTICE, window=1, mss=size - 1)


def test_warnings():
    assert codes(["Ed25519"] * 3, cached_intermediates=True) == set()
    assert codes(LATTICE) == {"ikev2_fragments"}
    assert "record_size" in codes([FAST, *LATTICE[1:]])
    assert "record_size" not in codes([FAST, *LATTICE[1:]], cached_intermediates=True)
    assert "classical_key_exchange" in codes(LATTICE, key_exchange="x25519")
    assert "classical_link" in codes([FAST, *CLASSICAL[1:]])
    assert "hash_based_leaf" in codes([FAST] * 3)
    assert "experimental" in codes(["Falcon-512"] * 3)
    assert {"no_intermediate", "no_staple"} <= codes(LATTICE[1:], stapling=True)
    assert "client_unable" in codes(LATTICE, clients=["java-17"])
    assert "client_key_exchange" in codes(CLASSICAL, clients=["java-17"])
    assert "ikev2_payload" in codes(["SLH-DSA-SHA2-256f+XMSSMT-SHA2_60/12_256", *LATTICE])


def test_clients_limits():
    assert unable(["ECDSA-P256"] * 11) == set()
    assert unable(["ECDSA-P256"] * 12) == {"java-17"}
    hybrid = f"ECDSA-P256+{FAST}"
    assert unable([hybrid, *CLASSICAL]) == set()
    assert unable([hybrid] * 3) == {"java-17"}
    assert unable([hybrid] * 7) == {"java-17", "openssl-3.0", "openssl-3.6", "pyopenssl"}
    assert "go-1.24" in unable([hybrid] * 17)
    assert "client_limit" in codes([hybrid] * 3)


@pytest.mark.parametrize(
    ("chain", "weakest", "level"),
    [
        (["ML-DSA-87", "ML-DSA-44", "ML-DSA-65"], 1, 2),
        ([FAST, "ML-DSA-65", "ECDSA-P384"], 2, 0),
        (["ECDSA-P384+ML-DSA-65", "ML-DSA-87", "ML-DSA-87"], 0, 3),
        (["ML-DSA-65", "ML-DSA-65", "ECDSA-P256+ML-DSA-65"], 2, 0),
        (["sphincs+-128f+dilithium2"], 0, 1),
    ],
)
def test_the_weakest_link(chain, weakest, level):
    result = plan(chain)
    assert (result.weakest_link, result.security_level) == (weakest, level)
    assert result.quantum_safe == (level > 0)


def test_how_long_a_stateful_key_lasts():
    chain = ["XMSS-SHA2_10_256", "XMSS-SHA2_16_256", "ML-DSA-44"]
    root, issuing, leaf = (level.key_life for level in plan(chain, rate=1000).levels)
    assert issuing.lasts_days == pytest.approx((65_536 - 1024) / (1000 + 2 / 7), abs=0.01)
    assert root.lasts_days > root.validity_days
    assert leaf is None
    assert "key_runs_out" in codes(chain, rate=issuing.sustainable_per_day + 0.1)
    assert "key_runs_out" not in codes(chain, rate=issuing.sustainable_per_day - 0.1)


@pytest.mark.parametrize(
    ("chain", "options", "code"),
    [
        (["ML-DSA-66"], {}, "unknown_algorithm"),
        (["Ed25519+"], {}, "unknown_algorithm"),
        (["Ed25519+Ed448+P-256"], {}, "unknown_algorithm"),
        (["ML-KEM-768"], {}, "verify_only_algorithm"),
        (["XMSS-SHA2_10_256+HSS-SHA256_H5_W8"], {}, "two_stateful_keys"),
        (LATTICE, {"key_exchange": "rot13"}, "unknown_key_exchange"),
        (LATTICE, {"clients": ["netscape"]}, "unknown_client"),
        (LATTICE, {"profile": "mine"}, "unknown_profile"),
        (LATTICE, {"issuers": ["one"]}, "wrong_issuers"),
        (LATTICE, {"names": ["no good"]}, "invalid_name"),
    ],
)
def test_bad_input(chain, options, code):
    with pytest.raises(HashrootError) as raised:
        plan(chain, **options)
    assert raised.value.code == code


def test_a_ranking_meets_every_constraint_in_order():
    wanted = {"clients": ["openssl-3.6"], "security_level": 3, "max_bytes": 20_000}
    result = rank(**wanted, limit=100)
    assert result.chains[0].algorithms == ["ML-DSA-65"] * 3
    assert result.fitting == len(result.chains) > 1
    assert result.considered == result.fitting + sum(result.excluded.values())
    sizes = [each.handshake.bytes for each in result.chains]
    assert sizes == sorted(sizes)
    assert sizes[-1] <= 20_000
    for each in result.chains:
        assert each.security_level >= 3
        assert "openssl-3.6" not in unable(each.algorithms)
        assert each.certificate_bytes == plan(each.algorithms).certificate_bytes
    assert rank(**wanted | {"max_bytes": sizes[0]}).fitting == 1
    assert rank(**wanted | {"max_bytes": sizes[0] - 1}).chains == []


def test_ranking_finds_both_steps_of_the_migration():
    def best(level):
        found = rank(clients=["openssl-3.6"], hash_based_root=True, security_level=level)
        return found.chains[0].algorithms

    assert best(0) == ["SLH-DSA-SHA2-128s", "ECDSA-P256", "ECDSA-P256"]
    assert best(1) == ["SLH-DSA-SHA2-128s", "ML-DSA-44", "ML-DSA-44"]


def test_ranking_leaves_out_keys_that_would_run_out():
    def intermediates(**options):
        found = rank(security_level=5, standard_only=True, limit=100, **options)
        return {each.algorithms[1] for each in found.chains}

    assert "HSS-SHA256_H15_W8" in intermediates(rate=1)
    assert "HSS-SHA256_H15_W8" not in intermediates(rate=100)
    assert not any("Falcon" in name or "MSS" in name for name in intermediates(stateless=True))


def test_ranking_by_time():
    times = [each.handshake.time_ms for each in rank(security_level=5, order="time").chains]
    assert times == sorted(times)
