"""A long CRL is merged in few statements, and means what its entries would mean one by one."""

from collections import Counter
from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from sqlalchemy import event, select

from hashroot import clock
from hashroot.authority.revocation import crl_merge
from hashroot.identity.principals import TIMER
from hashroot.pkix.crl import Crl
from hashroot.store import audit, tables
from tests.support.installation import laid_out
from tests.support.material import make_csr

ReasonFlags = x509.ReasonFlags
PEM = serialization.Encoding.PEM
THEN = clock.now().replace(microsecond=0) - timedelta(days=1)


class OtherCa:
    """A root made by pyca/cryptography, whose key Hashroot takes over."""

    def __init__(self, ca, *, with_key=True):
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string("CN=Other")
        public = self._key.public_key()
        root = (
            x509.CertificateBuilder(
                self._name, self._name, public, 1, THEN, THEN + timedelta(days=3650)
            )
            .add_extension(x509.BasicConstraints(True, None), critical=True)
            .add_extension(x509.KeyUsage(*[False] * 5, True, True, False, False), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
            .sign(self._key, hashes.SHA256())
        )
        root_file, key_file = ca.directory / "other.pem", ca.directory / "other.key"
        root_file.write_bytes(root.public_bytes(PEM))
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        key_file.write_bytes(self._key.private_bytes(PEM, *plain))
        self.take_over = "issuer", "import", root_file, "--name=other", "--key", key_file
        ca.run(*((*self.take_over, "--no-revocations") if with_key else self.take_over[:4]))

    def leaf(self, url):
        point = x509.DistributionPoint([x509.UniformResourceIdentifier(url)], None, None, None)
        key = ec.generate_private_key(ec.SECP256R1()).public_key()
        name = x509.Name.from_rfc4514_string("CN=Leaf")
        builder = x509.CertificateBuilder(self._name, name, key, 7, THEN, THEN + timedelta(days=9))
        builder = builder.add_extension(x509.CRLDistributionPoints([point]), critical=False)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(PEM).decode()

    def part(self, path, url, serials, number):
        names = [x509.UniformResourceIdentifier(url)]
        point = x509.IssuingDistributionPoint(names, None, False, False, None, False, False)
        reasons = dict.fromkeys(serials, ReasonFlags.superseded)
        extensions = (point, True), (x509.CRLNumber(number), False)
        path.write_bytes(self.crl(reasons, *extensions, at=clock.now()).der)
        return path

    def crl(self, reasons, *extensions, at=THEN):
        entries = [
            x509.RevokedCertificateBuilder(serial, THEN)
            .add_extension(x509.CRLReason(reason), critical=False)
            .build()
            for serial, reason in reasons.items()
        ]
        builder = x509.CertificateRevocationListBuilder(
            self._name, at, at + timedelta(days=7), [], entries
        )
        for extension in extensions:
            builder = builder.add_extension(*extension)
        signed = builder.sign(self._key, hashes.SHA256())
        return Crl(signed.public_bytes(serialization.Encoding.DER))


@pytest.fixture
def ca(blank_on_each_database):
    return blank_on_each_database.init([laid_out("root", "ECDSA-P256")])


def test_a_long_crl(ca):
    other = OtherCa(ca)
    with ca.serve("--workers", 1) as server:
        for name in ("lost", "old", "kept"):
            server.create_issuer(name, "ECDSA-P256", "other")
        leaf = server.issue(make_csr("a.example.com"), issuer="kept")
    with ca.authority() as authority:
        hierarchy = authority.hierarchy()
        serial_of = {
            name: int(hierarchy.links(hierarchy.issuer(name))[0].row.serial, 16)
            for name in ("lost", "old", "kept")
        }
        reasons = dict.fromkeys(range(2, 1202), ReasonFlags.superseded)
        reasons |= {
            serial_of["lost"]: ReasonFlags.ca_compromise,
            serial_of["old"]: ReasonFlags.cessation_of_operation,
            int(leaf["serial"], 16): ReasonFlags.key_compromise,  # but not of this issuer
        }
        statements = []
        event.listen(
            authority.database.engine, "before_execute", lambda *_: statements.append(None)
        )
        assert crl_merge.merge(authority, TIMER, [other.crl(reasons)]) == 1203
        assert len(statements) < 120
        again = reasons | {2: ReasonFlags.key_compromise, 3: ReasonFlags.privilege_withdrawn}
        assert crl_merge.merge(authority, TIMER, [other.crl(again)]) == 1

        with authority.database.read() as connection:
            rows = connection.execute(select(tables.revocations)).all()
            events = audit.search(connection, audit.Filter(action="certificate.revoke"), None, 5000)
            banned = connection.execute(select(tables.banned_keys)).all()
        assert Counter(row.reason for row in rows) == {
            "superseded": 1199,
            "keyCompromise": 2,
            "cACompromise": 1,
            "cessationOfOperation": 1,
        }
        assert {(row.issuer_id, row.revoked_at) for row in rows} == {
            (hierarchy.issuer("other").id, THEN)
        }
        stored = {int(row.serial, 16) for row in rows if row.certificate_id and row.not_after}
        assert stored == {serial_of["lost"], serial_of["old"]}
        assert (len(events), len(banned)) == (1204, 1)
        statuses = [authority.hierarchy().issuer(name).status for name in ("lost", "kept")]
        assert statuses == ["revoked", "active"]


def served(ca):
    ca.run("crl", "export", "other", "--out", ca.directory / "served")
    return Crl((ca.directory / "served").read_bytes())


def test_another_cas_partition_does_not_replace_a_whole_crl(ca, tmp_path):
    other = OtherCa(ca)
    whole = served(ca).der
    part = other.part(tmp_path / "part", "http://pki.example/1.crl", [5], 1 << 60)
    answer = ca.json("crl", "import", part)
    assert answer["revocations_merged"] == 1
    assert "issuing distribution point limits it" in answer["warnings"][0]
    assert served(ca).der == whole


def test_a_partition_vouches_only_for_its_own_certificates(ca, tmp_path):
    other = OtherCa(ca, with_key=False)
    ca.run("crl", "import", other.part(tmp_path / "part", "http://pki.example/1.crl", [], 1))
    with ca.serve("--workers", 1) as server:
        reports = [server.verify(other.leaf(f"http://pki.example/{n}.crl")) for n in (1, 2)]
    assert [each["revocation_checked"] for each in reports] == [True, False]


def test_a_takeover_with_a_partition_says_so_and_publishes_a_whole_crl(ca, tmp_path):
    other = OtherCa(ca, with_key=False)
    ours = [
        other.part(tmp_path / str(n), f"http://pki.example/crl/old/{n}-of-2.crl", [15 + n], 1)
        for n in (1, 2)
    ]
    refusal = ca.run(*other.take_over, "--crl", ours[0], status=1).stderr
    assert "the shard 2-of-2 is missing" in refusal
    part = other.part(tmp_path / "part", "http://pki.example/1.crl", [5], 1 << 60)
    assert "if it published others" in ca.run(*other.take_over, "--crl", part).stderr
    crl = served(ca)
    assert not crl.is_scoped
    assert (crl.number, [each.serial for each in crl.entries()]) == ((1 << 60) + 1, [5])
