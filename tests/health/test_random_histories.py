"""Whatever happens to a CA, its concerns and what it really does agree.

HISTORIES=200 tries more of them.
"""

import os
from collections import Counter
from contextlib import suppress
from random import Random

import pytest
from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID

from hashroot.crypto import algorithms
from hashroot.errors import HashrootError
from hashroot.models.access import TokenRequest
from hashroot.models.certificates import CertificateRequest
from hashroot.models.issuers import AutoRenewal, CrossCertificateRequest, RotationRequest
from hashroot.models.keys import FreezeRequest, RecoveryRequest
from hashroot.models.profiles import Profile
from hashroot.pkix.csr import make_csr
from hashroot.pkix.names import parse_subject, requested_name
from hashroot.pkix.reader import Kind, to_pem
from tests.health.simulation import OfflineRoot, Simulation
from tests.support.installation import XMSS

STEPS = 12
KEYS = {"classical": "ECDSA-P256", "ml-dsa": "ML-DSA-44"}
ALGORITHMS = ["ECDSA-P256", "ECDSA-P256", "Ed25519", "ML-DSA-44", XMSS]
DOMAINS = ["example.com", "lab.example.com", "example.org"]
NAMES = [*(f"a.{each}" for each in DOMAINS), "a.example.net", "10.0.0.1", "a@example.net"]
SPECIAL_NAMES = {
    "factory": ["hardware:2.999:1"],
    "smart-card": ["upn:a@example.net"],
    "spiffe": ["spiffe://example.net/a"],
}
PURPOSES = {"serverAuth": "sslserver", "clientAuth": "sslclient"}


class History:
    def __init__(self, sim, random):
        self.sim, self.random = sim, random
        self.offline, self.leaves, self.made = [], [], 0
        sim.ca.create_token(TokenRequest(name="lasting", role="admin", lifetime="99y"))
        sim.ca.revoke_token("admin")
        sim.ca.set_auto_renewal(AutoRenewal(enabled=random.random() < 0.7))
        for _ in range(random.randint(1, 2)):
            sim.create(self.name(), algorithm=random.choice(ALGORITHMS))
        random.choice([self.create, self.create, self.take_over])("ecdsa")

    def name(self):
        self.made += 1
        return f"n{self.made}"

    def any_issuer(self, wanted=lambda _: True):
        issuers = [*filter(wanted, self.sim.authority.hierarchy().issuers.values())]
        return self.random.choice(issuers).name if issuers else "none"

    def domains(self):
        return self.random.sample(DOMAINS, 1) if self.random.random() < 0.3 else []

    def create(self, name=None):
        known = self.sim.authority.hierarchy().issuers
        self.sim.create(
            name or (self.name() if "ml-dsa" in known else "ml-dsa"),
            self.any_issuer(lambda each: each.is_root or self.random.random() < 0.3),
            algorithm=self.random.choice(ALGORITHMS),
            validity=self.random.choice([None, None, None, "400d", "20d"]),
            permitted_names=self.domains(),
        )

    def take_over(self, name=None):
        root, extensions = OfflineRoot(self.sim, self.name()), []
        if self.random.random() < 0.3:
            extensions.append(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]))
        if domains := self.domains():
            extensions.append(x509.NameConstraints([*map(x509.DNSName, domains)], None))
        days, signs_crls = self.random.choice([300, 3000]), self.random.random() < 0.85
        root.certify(name or self.name(), days, extensions, signs_crls=signs_crls)
        self.offline.append(root)
        if self.random.random() < 0.5:
            root.hand_over_crl()

    def cross_certify(self):
        request = CrossCertificateRequest(parent=self.any_issuer(), permitted_names=self.domains())
        self.sim.ca.cross_certify(self.any_issuer(), request)

    def put_profile(self):
        root = self.any_issuer(lambda each: each.is_root) if self.random.random() < 0.3 else None
        route = {"issuer": self.any_issuer(lambda each: not each.is_root), "root": root}
        profile = Profile(
            name=self.random.choice(["server", "client", "devices"]),
            extended_key_usages=[self.random.choice(list(PURPOSES))],
            name_types=self.random.choice([["dns"], ["dns", "ip"], ["ip"], ["email"]]),
            permitted_names=self.domains(),
            excluded_names=self.domains(),
            defaults={self.random.choice(list(KEYS)): route},
        )
        self.sim.ca.put_profile(profile)

    def revoke(self):
        links = self.sim.ca.issuer(self.any_issuer()).certificates
        chosen = self.random.choice([*links, *self.leaves[-1:]])
        # All leaves share a few keys, which a compromise would ban.
        reasons = ["unspecified", "superseded", *(["cACompromise"] if chosen in links else [])]
        self.sim.revoke(chosen.serial, self.random.choice(reasons))

    def rotate(self):
        self.sim.ca.rotate_issuer(self.any_issuer(), RotationRequest(successor=self.name()))

    def freeze(self):
        name = self.any_issuer(lambda each: each.algorithm == XMSS)
        self.sim.ca.freeze_key(name, FreezeRequest(reason="at random"))

    def destroy(self):
        self.sim.ca.destroy_key(self.any_issuer())

    def wait(self):
        days = self.random.choice([0.01, 3, 6, 40, 400, 800, 2500])
        self.sim.wait(days, timers=self.random.random() < 0.8)

    def heed(self):
        for root in self.offline:
            self.sim.wait(0.001)
            root.hand_over_crl()
        for concern in self.sim.concerns().values():
            with suppress(HashrootError):
                if concern.code == "key_frozen":
                    request = RecoveryRequest(trust_witness=self.random.random() < 0.5)
                    self.sim.ca.recover_key(concern.issuer, request)
                elif concern.command and not concern.code.startswith("leaves_"):  # these only list
                    self.sim.run(concern.command)

    def step(self):
        rare = [self.take_over, self.cross_certify, self.rotate, self.freeze, self.destroy]
        usual = [self.create, self.put_profile, self.revoke, self.wait, self.wait]
        with suppress(HashrootError):
            self.random.choice([*rare, *usual, *usual, *[self.heed] * 4])()


def first_issued(sim, profile, algorithm):
    for name in NAMES:
        with suppress(HashrootError):
            return sim.issue(name, algorithm, profile=profile.name)
    for name in SPECIAL_NAMES.get(profile.name, ()):
        key = algorithms.by_name(algorithm).generate()
        csr = make_csr(key, [requested_name(name)], subject=parse_subject("serialNumber=1"))
        with suppress(HashrootError):
            return sim.ca.issue(CertificateRequest(csr=to_pem(csr, Kind.CSR), profile=profile.name))
    return None


def check_with_openssl(sim, openssl, issued, usages, directory):
    files = {
        "root": sim.anchor(issued.root),
        "chain": "".join(issued.chain),
        "crls": "".join(sim.published_crls()),
        "leaf": issued.certificate,
    }
    for name, content in files.items():
        (directory / name).write_text(content)
    purpose = next((PURPOSES[each] for each in usages if each in PURPOSES), "any")
    openssl(
        *("verify", "-x509_strict", "-crl_check_all", "-purpose", purpose),
        *("-attime", str(int(sim.now.timestamp())), "-trusted", directory / "root"),
        *("-untrusted", directory / "chain", "-CRLfile", directory / "crls", directory / "leaf"),
    )


def compare(history, openssl, directory, seen):
    sim = history.sim
    hierarchy, before = sim.authority.hierarchy(), sim.concerns()
    seen.update(each.code for each in before.values())
    for profile in hierarchy.profiles.values():
        routes = {f: r for f, r in profile.defaults.items() if r.issuer in hierarchy.issuers}
        outcomes = [first_issued(sim, profile, KEYS[each]) for each in routes if each in KEYS]
        if not (outcomes and all(outcomes)):
            # Asked again, since these very requests may have used up a key.
            assert any(profile.name in each.profiles for each in sim.concerns().values())
            seen["refused"] += 1
            continue
        assert not any(profile.name in each.profiles for each in before.values()), "a false alarm"
        history.leaves += outcomes
        for issued in () if before else outcomes:
            report = sim.verify(issued)
            assert report.valid, report
            seen["healthy"] += 1
            if all(each.algorithm != XMSS for each in signers_of(sim, issued)):
                check_with_openssl(sim, openssl, issued, profile.extended_key_usages, directory)
                seen["openssl"] += 1


def signers_of(sim, issued):
    hierarchy = sim.authority.hierarchy()
    chains = hierarchy.live_chains(hierarchy.issuer(issued.issuer), sim.now)
    (chain, *_) = (each for each in chains if [c.pem for c in each.intermediates] == issued.chain)
    return [link.issuer for link in chain.links]


@pytest.mark.slow
def test_concerns_and_outcomes_agree(empty_ca, tmp_path, monkeypatch, openssl):
    seen = Counter()
    for seed in range(int(os.environ.get("HISTORIES", "14"))):
        with (
            monkeypatch.context() as patches,
            Simulation(tmp_path / str(seed), patches, empty_ca) as sim,
        ):
            history = History(sim, Random(seed))
            for step in range(STEPS):
                try:
                    compare(history, openssl, tmp_path, seen)
                except Exception as error:
                    error.add_note(f"seed {seed}, step {step}: {list(sim.concerns())}")
                    raise
                history.step()
    print(dict(seen))  # noqa: T201
    assert min(seen["refused"], seen["healthy"], seen["openssl"]) > 20
    assert {"cannot_issue", "crl_missing", "crl_stale", "chain_expiring"} <= seen.keys()
