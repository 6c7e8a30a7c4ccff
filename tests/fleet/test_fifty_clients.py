"""Real clients over ACME, which renew only when the CA's window tells them to."""

import threading
from collections import Counter
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives import serialization

import hashroot
from hashroot import clock
from hashroot.authority.fleet import progress
from hashroot.client.acme.account import Binding
from hashroot.client.enrollment import obtaining, renewal
from hashroot.client.enrollment.state import Enrollment
from hashroot.errors import RefusedError
from hashroot.pkix.certificate import read_certificates
from tests.fleet.conftest import Profile
from tests.support.console import unique


class Fleet:
    def __init__(self, ca, profile, directory, monkeypatch):
        self.ca, self.profile, self.directory, self.folders = ca, profile, directory, []
        self._ahead, real = timedelta(), clock.now
        monkeypatch.setattr(clock, "now", lambda: real() + self._ahead)
        self.now, self.busy = real, None

    def enroll(self, count=1, **options):
        options = {"key_algorithm": "ECDSA-P256", "profile": self.profile.name} | options
        made = self.ca.post(
            "acme/bindings", names=["example.test"], preauthorized=True, max_accounts=count
        )
        for _ in range(count):
            folder = self.directory / f"{unique('host')}.example.test"
            wanted = Enrollment(
                server=f"{self.ca.url}/acme/directory", names=[folder.name], **options
            )
            renewal.enroll(folder, wanted, binding=Binding.read(made["id"], made["hmac_key"]))
            self.folders.append(folder)
        return folder

    def run(self):
        """Each client's timer fires, two hours on by its clock. Returns how many renewed."""
        self._ahead += timedelta(hours=2)
        outcomes = Counter()
        for folder in self.folders:
            self.busy = folder
            outcomes[renewal.renew(folder).status] += 1
        assert set(outcomes) <= {"renewed", "current"}
        return outcomes["renewed"]

    def census(self):
        """By the key, and by the last word of the names of its issuer and its root."""
        chains = [read_certificates((f / "fullchain.pem").read_bytes()) for f in self.folders]
        return Counter(
            (c[0].public_key.algorithm.name, _name(c[0].issuer), _name(c[-1].issuer))
            for c in chains
        )

    def check(self, folder, trust):
        live = (folder / "live").resolve()
        chain, key = ((live / name).read_bytes() for name in ("fullchain.pem", "key.pem"))
        report = hashroot.verify(chain, trust, hostname=folder.name, at=self.now())
        assert report, report.errors
        public = serialization.load_pem_private_key(key, None).public_key()
        assert public == read_certificates(chain)[0].x509.public_key()


def _name(name):
    return name.rfc4514_string().partition(",")[0].rpartition(" ")[2]


@pytest.fixture
def fleet(ca, tmp_path, monkeypatch):
    return Fleet(ca, Profile(ca), tmp_path, monkeypatch)


@pytest.fixture
def trust(ca):
    return ca.root_pem("classic-root") + ca.root_pem("slh-dsa-root")


@pytest.fixture
def watched(fleet, trust):
    """Checks the files that a server would read, while its client is at work on them."""
    done, faults = threading.Event(), []

    def watch():
        while not done.wait(0.02):
            try:
                if fleet.busy:
                    fleet.check(fleet.busy, trust)
            except (AssertionError, OSError) as fault:
                faults.append(fault)

    watcher = threading.Thread(target=watch)
    watcher.start()
    yield
    done.set()
    watcher.join()
    assert not faults


@pytest.mark.slow
@pytest.mark.usefixtures("watched")
def test_fifty_clients_take_both_steps_with_a_rollback_and_a_rotation(ca, fleet, trust, openssl):
    profile, old, new = fleet.profile, unique("lattice"), unique("lattice")
    ca.create_issuer(old, "ML-DSA-65", "slh-dsa-root")
    classical, step_1 = (("ECDSA-P256", "ecdsa", root) for root in ("classic-root", "slh-dsa-root"))

    def run():
        renewed = fleet.run()
        for folder in fleet.folders:
            fleet.check(folder, trust)
        return renewed

    fleet.enroll(50)
    assert (run(), fleet.census()) == (0, {classical: 50})

    first = profile.start("classic-root", "slh-dsa-root", share=30, within="1h")["counts"]
    assert 0 < first["waiting"] == 50 - first["not_selected"] < 50
    assert run() == first["waiting"] == fleet.census()[step_1]
    profile.step("widen", share=100, within="1h")
    assert run() == first["not_selected"]
    counts = profile.step("finish")["counts"]
    assert (counts["moved"], counts["quantum_safe"], fleet.census()) == (50, 0, {step_1: 50})

    trial = profile.start("ecdsa", old, key_algorithm="ML-DSA-65", share=30, within="1h")["counts"]
    assert run() == trial["waiting"] == fleet.census()["ML-DSA-65", old, "slh-dsa-root"]
    assert profile.status()["counts"]["quantum_safe"] == trial["waiting"]
    assert profile.step("rollback", within="1h")["counts"]["waiting"] == trial["waiting"]
    assert (run(), fleet.census()) == (trial["waiting"], {step_1: 50})

    profile.step("resume", within="1h")
    assert run() == trial["waiting"]
    ca.post(f"issuers/{old}/rotate", 200, successor=new)
    profile.step("widen", share=100, within="1h")
    assert run() == trial["not_selected"]
    counts = profile.step("finish")["counts"]
    assert (counts["moved"], counts["quantum_safe"]) == (50, 50)
    assert fleet.census() == {
        ("ML-DSA-65", old, "slh-dsa-root"): trial["waiting"],
        ("ML-DSA-65", new, "slh-dsa-root"): trial["not_selected"],
    }
    assert run() == 0
    assert renewal.renew(fleet.folders[0], force=True).key_algorithm == "ML-DSA-65"

    root = fleet.directory / "root.pem"
    root.write_text(ca.root_pem("slh-dsa-root"))
    for folder in fleet.folders:
        chain = folder / "fullchain.pem"
        openssl(
            "verify", "-CAfile", root, "-untrusted", chain, "-verify_hostname", folder.name, chain
        )


def test_a_pause_keeps_everyone_where_they_are(fleet):
    early, late = fleet.enroll(), fleet.enroll()
    fleet.profile.start("ecdsa", "ml-dsa", root="slh-dsa-root", share=100, within="1h")
    renewal.renew(early, force=True)
    fleet.profile.step("pause")
    assert fleet.run() == 0
    for folder in (early, late):
        renewal.renew(folder, force=True)
    assert sorted(issuer for _, issuer, _ in fleet.census()) == ["ecdsa", "ml-dsa"]
    assert fleet.profile.status()["counts"].items() >= {"moved": 1, "waiting": 1}.items()
    fleet.profile.step("resume", within="1h")
    assert fleet.run() == 1


def test_the_stuck_are_listed_with_their_reasons_and_accounts(ca, fleet, monkeypatch):
    profile = fleet.profile
    pinned = fleet.enroll(pin_key_algorithm=True)
    closed, silent, giving_up = (fleet.enroll() for _ in range(3))
    by_hand = profile.issue("by-hand.example.test")
    account = ca.get("certificates", name=closed.name)["items"][0]["requested_by"][len("acme:") :]
    ca.post(f"acme/accounts/{account}/revoke", 200)
    profile.start("ecdsa", "ml-dsa", key_algorithm="ML-DSA-65", share=100, within="1h")
    assert renewal.renew(pinned, force=True).key_algorithm == "ECDSA-P256"

    def give_up(*_):
        raise RefusedError("broken", "this client goes no further")

    monkeypatch.setattr(obtaining.orders, "finalize", give_up)
    assert renewal.renew(giving_up, force=True).status == "failed"
    now = profile.status()
    assert (now["counts"]["waiting"], now["counts"]["quantum_safe"]) == (2, 0)
    assert {each["names"][0]: each["account"] for each in now["stuck"]["items"]}[
        closed.name
    ] == account

    fleet.folders.clear()
    fleet.run(), fleet.run()
    with ca.installation.authority() as authority:
        later = progress.of_profile(authority, profile.name)
    assert {each.names[0]: each.reason for each in later.stuck.items} == {
        pinned.name: "key_unchanged",
        closed.name: "account_closed",
        silent.name: "not_renewing",
        giving_up.name: "order_unfinished",
        by_hand["names"][0]: "not_acme",
    }


def test_a_client_that_enrolled_a_quantum_safe_key_is_not_talked_out_of_it(ca, fleet):
    fleet.profile = Profile(ca, preferred_key_algorithm="ECDSA-P384")
    fleet.enroll(key_algorithm="ML-DSA-44")
    fleet.enroll()
    assert sorted(key for key, *_ in fleet.census()) == ["ECDSA-P384", "ML-DSA-44"]
    assert fleet.run() == 0
