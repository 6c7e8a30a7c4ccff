"""The default CA, from its first day to past the end of its first roots."""

from collections import Counter
from datetime import timedelta

import pytest

from hashroot.models.access import TokenRequest
from tests.health.simulation import Simulation

# Under half of the shortest CRL's life. What is valid at both ends of a step was valid throughout.
STEP_DAYS = 3.4
LEAVES = ("ECDSA-P256", "ML-DSA-65", "Falcon-512")


def require_unbroken(sim):
    """Before the timers run, so on what they had left at the start of the step."""
    hierarchy, before = sim.authority.hierarchy(), sim.now - timedelta(days=STEP_DAYS)
    crls = {each.name: each.crl for each in sim.ca.issuers().items}
    roots = [each for each in hierarchy.issuers.values() if each.is_root]
    roots = {each.name for each in roots if hierarchy.live_chains(each, sim.now)}
    for name in ("ecdsa", "ml-dsa", "falcon"):
        chains = hierarchy.live_chains(hierarchy.current(name), sim.now)
        chains = [each for each in chains if each.is_live(before + timedelta(seconds=1))]
        wanted = {each for each in roots if name == "ecdsa" or "classic" not in each}
        assert {each.root.name for each in chains} == wanted
        for link in (link for chain in chains for link in chain.links):
            assert crls[link.issuer.name].next_update > sim.now


def issue_and_verify(sim, algorithm, every_root):
    issued = sim.issue(algorithm=algorithm)
    # Only a root's own end may cut a leaf short.
    assert not issued.warnings or sim.ca.issuer(issued.root).successor
    assert issued.root.startswith("xmss-root")
    for root in [issued.root, *issued.other_roots] if every_root else ():
        report = sim.verify(sim.ca.certificate(issued.serial, root))
        assert report.valid, report


def cut_short(sim, concern):
    """Leaves that end with their root cannot be renewed under it, and the operator is told."""
    if not concern.code.startswith("leaves_"):
        return False
    (certificate,) = sim.ca.issuer("xmss-root").certificates
    assert abs(certificate.not_after - sim.now) < timedelta(days=31), concern
    return True


def heed(sim, done):
    while concern := next((x for x in sim.concerns().values() if not cut_short(sim, x)), None):
        assert concern.severity == "warning", concern
        done[concern.code] += 1
        assert done[concern.code] < 30, concern
        if concern.code == "token_expiring":
            name = f"admin-{done[concern.code]}"
            sim.ca.create_token(TokenRequest(name=name, role="admin", lifetime="1y"))
        else:
            sim.run(concern.command)


@pytest.mark.slow
def test_an_operator_who_heeds_the_concerns_never_has_a_bad_day(blank, monkeypatch):
    blank.init(None)
    done = Counter()
    with Simulation(blank.directory, monkeypatch) as sim:
        for step in range(int(20.2 * 365.25 / STEP_DAYS)):
            sim.wait(STEP_DAYS, timers=False)
            try:
                require_unbroken(sim)
                issue_and_verify(sim, LEAVES[step % 3], every_root=step % 25 == 0)
                sim.run_timers()
                heed(sim, done)
            except Exception as error:
                error.add_note(f"on day {step * STEP_DAYS:.0f}")
                raise
    print(dict(done))  # noqa: T201
    assert done["root_ageing"] == 3
    assert done.keys() == {"root_ageing", "token_expiring"}
