"""The CAs that each release made still open, pass their audits and issue."""

import base64
import json
import shutil
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from cryptography import x509
from sqlalchemy import select, text, update

import hashroot
from hashroot import clock
from hashroot.authority.layout import Layout
from hashroot.identity import sessions
from hashroot.store import transfer
from hashroot.store.database import Database
from hashroot.store.tables import metadata
from tests.compatibility import DATABASES, dumps, released, sample_ca
from tests.support import acme
from tests.support.console import Visitor
from tests.support.installation import Installation, full_chain
from tests.support.material import make_csr

DAY, DECADE = timedelta(days=1), timedelta(days=3653)

pytestmark = pytest.mark.filterwarnings("ignore:.*expression-based index")


class Sample:
    """A recorded CA, opened under a clock that counts from its making, whatever today is."""

    def __init__(self, folder, directory, request):
        self.folder, self._directory, self._request = folder, directory, request
        self.facts = json.loads((folder / "facts.json").read_text())

    def empty(self, database, later):
        url = None
        if database == "postgresql":
            postgres = self._request.getfixturevalue("postgres")
            postgres.start()
            url = postgres.create_database()
        self.now = clock.parse_time(self.facts["made_at"]) + later
        ca = Installation(self._directory / "ca", url)
        ca.token = self.facts["token"]
        ca.environment |= {
            "HASHROOT_PASSPHRASE": self.facts["passphrase"],
            "PYTHONPATH": str(Path(__file__).with_name("set_clock")),
            "SECONDS_AHEAD": str((self.now - clock.now()).total_seconds()),
        }
        return ca

    def copy(self, name, target):
        """With the modes that git drops."""
        shutil.copytree(self.folder / name, target, symlinks=True)
        for path in (target, *target.rglob("*")):
            path.chmod(0o700 if path.is_dir() else 0o600)
        return target

    def check_history(self, server):
        checkpoint = json.loads((self.folder / "checkpoint.json").read_text())
        trail = server.post("audit/verify", 200, checkpoints=[checkpoint])
        assert (trail["intact"], trail["problems"]) == (True, [])
        assert trail["checkpointed"] >= checkpoint["position"]
        for serial in self.facts["valid"]:
            assert server.verify(full_chain(server.get(f"certificates/{serial}")))["errors"] == []
        revoked = self.facts["revoked"]
        assert server.get(f"certificates/{revoked['serial']}")["status"] == "revoked"
        server.publish_crl(revoked["issuer"])
        crl = x509.load_der_x509_crl(server.plain.get(f"/crl/{revoked['issuer']}.crl").content)
        assert [entry.serial_number for entry in crl] == [int(revoked["serial"], 16)]
        assert Visitor(server).post("/console/login", **self.facts["user"]).status_code == 303

    def check_issuing(self, server):
        """Every key signs, and no stateful one at an index that the ledger has seen."""
        roots = [each["name"] for each in server.get("issuers")["items"] if each["is_root"]]
        new = [server.create_issuer(f"new-{root}", "Ed25519", root)["name"] for root in roots]
        for issuer in (*self.facts["signing"], *new):
            issued = server.issue(make_csr("new.example.test"), issuer=issuer, profile="device")
            assert hashroot.verify(full_chain(issued), self.facts["roots"], at=self.now + DAY)
        for issuer in self.facts["stateful"]:
            audit = server.post(f"issuers/{issuer}/key/audit", 200)
            assert (audit["consistent"], audit["problems"]) == (True, [])
            assert audit["signatures_checked"] >= 2

    def check_devices_and_archives(self, server):
        if self.folder.parent.name == "0.1.0":
            return
        ca, archives = server.installation, ("--directory", self.folder / "archives")
        assert ca.json("archive", "verify", *archives)["files"] == 2
        (found,) = ca.json("archive", "find", self.facts["archived"], *archives)["items"]
        assert ca.json("archive", "restore", found["archive"], *archives)["restored"] == 1

        image, roots = self._directory / "image", self._directory / "roots.pem"
        image.write_bytes(sample_ca.IMAGE)
        roots.write_text(self.facts["roots"])
        ca.run("sign", image, "--key", "firmware", "--out", self._directory / "new.sig")
        for signature in (self.folder / "image.sig", self._directory / "new.sig"):
            ca.run("verify-signature", image, "--signature", signature, "--trust", roots)
        assert len(ca.json("signature", "find", image)["items"]) == 2

        server.publish_crl("falcon")
        shards = (server.plain.get(f"/crl/falcon/{n}-of-2.crl").content for n in (1, 2))
        listed = [entry.serial_number for der in shards for entry in x509.load_der_x509_crl(der)]
        assert listed == [int(self.facts["sharded"], 16)]

        bulk = self.copy("bulk", self._directory / "bulk")
        ca.run("issue", "--csv", self.folder / "devices.csv", *sample_ca.BULK, "--out", bulk)
        assert len(server.get("certificates", name="bulk.example.test")["items"]) == 1

    def check_no_new_way_in(self, server):
        if self.folder.parent.name != "0.1.0":
            return
        assert "est.enabled" in server.anonymous.get("/.well-known/est/cacerts").text
        assert b"cmp.enabled" in server.anonymous.post("/.well-known/cmp").content
        csr = make_csr(x509.UniformResourceIdentifier("spiffe://td.test/a"))
        assert "`profile set`" in server.issue(csr, 404, profile="spiffe")["detail"]
        assert "spiffe" not in [each["name"] for each in server.get("profiles")["items"]]
        server.api.put(
            "/api/v1/profiles/spiffe", json=server.get("profiles/spiffe")
        ).raise_for_status()
        assert "spiffe" in [each["name"] for each in server.get("profiles")["items"]]

    def check_renewal(self, server):
        """With the old ACME account, by the open migration, at the rotated issuer."""
        enrolled = self.copy("enrolled", self._directory / "enrolled")
        state = json.loads((enrolled / "enrollment.json").read_text())
        state["enrollment"]["server"] = f"{server.url}/acme/directory"
        (enrolled / "enrollment.json").write_text(json.dumps(state))
        (outcome,) = server.installation.json("renew", enrolled)["results"]
        assert outcome["status"] == "renewed"
        renewed = server.get(f"certificates/{outcome['serial']}")
        assert renewed.items() >= self.facts["renews_as"].items()


@pytest.fixture(
    params=[release / kind for release in released() for kind in DATABASES],
    ids=lambda folder: f"{folder.parent.name}-{folder.name}",
)
def sample(request, tmp_path):
    return Sample(request.param, tmp_path, request)


def test_its_directory_and_database_work_ten_years_on(sample):
    ca = sample.empty(sample.folder.name, DECADE)
    sample.copy("ca_keys", ca.keys_dir)
    shutil.copy(sample.folder / "hashroot.toml", ca.directory)
    dumps.load(ca, sample.folder / "database.sql")
    with ca.serve() as server:
        sample.check_history(server)
        sample.check_issuing(server)
        sample.check_renewal(server)
        sample.check_no_new_way_in(server)
        sample.check_devices_and_archives(server)
        assert "rebuilding the tree" not in server.log.read_text()
    # A released migration that was edited would leave this database behind the tables.
    with closing(Database.of(ca.settings)) as database, database.read() as connection:
        absent = "ix_block_marks_marks" if database.file else None  # SQLite has no GIN
        options = {"include_object": lambda _, name, kind, *__: (kind, name) != ("index", absent)}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []


@pytest.mark.slow
def test_its_secrets_are_encrypted_and_outlast_a_new_master_key(sample, tmp_path):
    ca = sample.empty(sample.folder.name, DAY)
    sample.copy("ca_keys", ca.keys_dir)
    shutil.copy(sample.folder / "hashroot.toml", ca.directory)
    dumps.load(ca, sample.folder / "database.sql")
    totp, bindings = bytes(range(20)), metadata.tables["acme_bindings"]
    with closing(Database.of(ca.settings)) as database, database.write() as connection:
        # A second user like the recorded one, with TOTP as release 0.1.0 stored it.
        connection.execute(
            text(
                "INSERT INTO users (name, scope, password_hash, totp_secret, totp_step, created_at)"
                " SELECT 'careful', scope, password_hash, :totp, 0, created_at FROM users "
                "WHERE name = :name"
            ),
            {"totp": totp, "name": sample.facts["user"]["name"]},
        )
        connection.execute(update(bindings).values(max_accounts=9))
        binding_id, mac_key = connection.execute(select(bindings.c.id, bindings.c.mac_key)).first()
    if recorded := sample.facts.get("binding"):  # only 0.1.0 stored it in the clear
        mac_key = base64.urlsafe_b64decode(recorded["hmac_key"] + "==")

    def check_secrets(server, step):
        code = sessions.totp(totp).generate(time.time() + ahead + 30 * step).decode()
        user = sample.facts["user"] | {"name": "careful", "code": code}
        assert Visitor(server).post("/console/login", **user).status_code == 303
        acme.Client(server).register({"id": binding_id, "hmac_key": acme.b64(mac_key)})
        with closing(Database.of(ca.settings)) as database, database.snapshot() as connection:
            rows = repr([rows for _, rows in transfer.dump(connection)])
        assert repr(totp) not in rows
        assert repr(mac_key) not in rows

    ahead = float(ca.environment["SECONDS_AHEAD"])
    with ca.serve() as server:
        check_secrets(server, 0)
        (tmp_path / "new").write_text("another passphrase")
        ca.run("passphrase", "change", "--new-passphrase-file", tmp_path / "new")
    ca.environment["HASHROOT_PASSPHRASE"] = "another passphrase"
    with ca.serve() as server:
        check_secrets(server, 1)
        sample.check_history(server)
        sample.check_issuing(server)
        sample.check_renewal(server)


@pytest.mark.slow
def test_its_backup_restores_into_the_other_database(sample):
    (other,) = set(DATABASES) - {sample.folder.name}
    ca = sample.empty(other, DAY if other == "sqlite" else DECADE)
    ca.run("restore", sample.folder / "ca.backup")
    with ca.serve() as server:
        for issuer in sample.facts["stateful"]:
            key = server.get(f"issuers/{issuer}/key")
            assert key["status"] == "frozen"
            server.post(f"issuers/{issuer}/key/recover", 200, index=key["used"] + 10)
        sample.check_history(server)
        sample.check_issuing(server)
        sample.check_renewal(server)


def test_its_hierarchy_file_is_read(sample):
    assert Layout.read(sample.folder / "hierarchy.toml").issuers
