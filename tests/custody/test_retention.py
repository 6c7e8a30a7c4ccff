"""Leaves and audit entries leave the database only for files that can be checked."""

import base64
import gzip
import hashlib
import json
import shutil
from contextlib import contextmanager
from datetime import timedelta

import pytest
from cryptography import x509
from sqlalchemy import delete, func, select, update

from hashroot import clock
from hashroot.authority.audit import audit_trail
from hashroot.authority.context import Authority
from hashroot.authority.fleet import census
from hashroot.authority.health import concerns
from hashroot.authority.retention import archiving, leaves, trail
from hashroot.errors import ConflictError
from hashroot.identity.principals import SERVICE
from hashroot.settings import RetentionSettings
from hashroot.store import archives, search_blocks, statistics, tables
from tests.support.console import signed_in
from tests.support.installation import XMSS, Installation, laid_out
from tests.support.material import make_csr

ISSUERS = [
    laid_out("root", "ECDSA-P256"),
    laid_out("ecdsa", "ECDSA-P256", "root"),
    laid_out("xmss", XMSS, "root"),
]
LATER = timedelta(days=100)


class Aged:
    """A CA whose brief leaves, and whose trail so far, are a hundred days old to its timer."""

    def __init__(self, ca, monkeypatch, brief):
        self.ca, self.folder, self._monkeypatch = ca, ca.directory / "archives", monkeypatch
        self.folder.mkdir()
        ca.environment["HASHROOT_RETENTION__DIRECTORY"] = "archives"
        with ca.serve("--workers", 1) as server:
            asked = [{"csr": make_csr(f"{n}.example.com"), "validity": "1d"} for n in range(brief)]
            server.post("certificates/batch", 200, requests=asked)
            self.brief = server.issue(make_csr("brief.example.com"), validity="1d")
            self.stateful = server.issue(make_csr("x.example.com"), validity="1d", issuer="xmss")
            server.post(f"certificates/{self.brief['serial']}/revoke", 200)
            self.old_checkpoint = ca.directory / "checkpoint.json"
            self.old_checkpoint.write_text(json.dumps(server.post("audit/checkpoint", 200)))
            options = {"validity": "1d", "profile": "code-signing", "issuer": "ecdsa"}
            self.signer = server.issue(make_csr("signer.example.com"), **options)
            self.recent = server.issue(make_csr("recent.example.com"), validity="80d")
        ca.run("backup", ca.directory / "backup")
        self.last_position = ca.json("audit", "checkpoint")["position"]

    @contextmanager
    def later(self, by=LATER, **settings):
        chosen = {"directory": "archives", "leaves_after": "30d", "audit_after": "30d"} | settings
        with self.ca.authority() as opened, self._monkeypatch.context() as patch:
            changed = opened.settings.model_copy(update={"retention": RetentionSettings(**chosen)})
            moment = clock.now
            patch.setattr(clock, "now", lambda: moment() + by)
            yield Authority(changed, opened.database, opened.signer, opened.identity)

    def archive(self):
        with self.later() as authority:
            return list(archiving.run(authority, SERVICE))

    def execute(self, statement):
        with self.ca.authority() as authority, authority.database.write() as connection:
            result = connection.execute(statement)
            return result.scalar() if statement.is_select else None

    def rows(self, table):
        return self.execute(select(func.count()).select_from(table))

    def problems(self, *options):
        return " ".join(self.ca.json("archive", "verify", *options, status=1)["problems"])


@pytest.fixture
def aged(blank, monkeypatch):
    return Aged(blank.init(ISSUERS), monkeypatch, 3)


def lines(path):
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


@pytest.mark.slow
def test_what_moves_what_stays_and_what_still_works(blank_on_each_database, monkeypatch):
    aged = Aged(blank_on_each_database.init(ISSUERS), monkeypatch, 600)
    ca = aged.ca
    monkeypatch.setattr(leaves, "PER_FILE", 250)
    monkeypatch.setattr(trail, "PER_FILE", 100)
    ca.run("audit", "export", "--out", ca.directory / "before.jsonl")
    before = [json.loads(line) for line in (ca.directory / "before.jsonl").read_text().splitlines()]
    stored = aged.rows(tables.certificates)
    with aged.later() as authority:
        while search_blocks.summarise_some(authority.database):
            pass
        assert archiving.count_due(authority) == {"leaves": 602, "audit": aged.last_position}
        made = list(archiving.run(authority, SERVICE))
        assert list(archiving.run(authority, SERVICE)) == []
        with authority.database.snapshot() as connection:
            assert statistics.current(connection, clock.now()).live.total() == 0
    assert [each.records for each in made if each.kind == "leaves"] == [250, 250, 102]
    assert aged.rows(tables.certificates) == stored - 602
    assert aged.rows(tables.audit_checkpoints) == 1

    # The files are whole by themselves, by the documented format.
    held = {"leaves": [], "audit": []}
    for each in made:
        assert hashlib.sha256((aged.folder / each.name).read_bytes()).hexdigest() == each.sha256
        held[each.kind] += lines(aged.folder / each.name)[1:]
    assert [each for each in held["audit"] if "checkpoint" not in each] == before[
        : aged.last_position
    ]
    certificates = [
        x509.load_der_x509_certificate(base64.b64decode(e["der"])) for e in held["leaves"]
    ]
    assert [f"{each.serial_number:x}" for each in certificates] == [
        e["serial"] for e in held["leaves"]
    ]

    for kept in (aged.signer, aged.recent):
        ca.run("certificate", "show", kept["serial"])
    assert "archive find" in ca.run("certificate", "show", aged.brief["serial"], status=1).stderr
    for text in (aged.brief["serial"].upper(), "Brief.example.com"):
        (found,) = ca.json("archive", "find", text)["items"]
        assert (found["certificate"], found["status"]) == (aged.brief["certificate"], "revoked")
    audit = ca.json("key", "audit", "xmss")
    assert audit["consistent"]
    assert sum("moved to leaves-" in gap["explanation"] for gap in audit["gaps"]) == 1
    verdict = ca.json("audit", "verify", "--checkpoint", aged.old_checkpoint)
    assert (verdict["intact"], verdict["archived"]) == (True, aged.last_position)
    assert ca.json("archive", "verify")["leaves"] == 602
    assert "are in archives" in ca.run("audit", "list").stderr
    assert "no backup" not in ca.run("doctor", status=None).stdout
    assert "does not hold the archives" in ca.run("backup", ca.directory / "after").stderr
    restored = Installation(ca.directory / "restored")
    restored.run("restore", ca.directory / "after")
    assert restored.json("archive", "verify", "--directory", aged.folder)["intact"]

    # The clock had only run ahead, as it turns out.
    for each in (each for each in made if each.kind == "leaves"):
        assert ca.json("archive", "restore", each.name) == {"restored": each.records, "revoked": 0}
    assert ca.json("archive", "restore", made[0].name) == {"restored": 0, "revoked": 0}
    with ca.serve("--workers", 1) as server:
        assert server.get(f"certificates/{aged.brief['serial']}")["status"] == "revoked"
        assert len(server.get("certificates", q="7.example.com")["items"]) >= 50
        assert len(server.get("certificates", name="7.example.com")["items"]) == 1
        first = server.get("archives", limit=2)
        rest = server.get("archives", cursor=first["next_cursor"])
        assert [e["name"] for e in first["items"] + rest["items"]] == [e.name for e in made][::-1]
        assert 'archived_records{kind="leaves"} 602' in server.anonymous.get("/metrics").text
        auditor = signed_in(server, "auditor")
        assert made[0].name in auditor.get("/console/archives").text
        assert "are not searched" in auditor.get("/console/audit").text
    unrevoked = aged.execute(select(func.count(tables.certificates.c.root_id))) - 1
    with ca.authority() as authority, authority.database.snapshot() as connection:
        assert statistics.current(connection, clock.now()).live.total() == unrevoked > 602


@pytest.mark.slow
def test_a_missing_changed_or_disowned_file_is_found(aged):
    of_leaves, of_trail = (aged.folder / each.name for each in aged.archive())
    for path in (of_leaves, of_trail):
        content = path.read_bytes()
        path.unlink()
        assert f"{path.name}: No such file" in aged.problems()
        path.write_bytes(gzip.compress(gzip.decompress(content).replace(b"brief", b"other")))
        assert "is not the file that was written" in aged.problems()
        own = update(tables.archives).filter_by(name=path.name)
        aged.execute(own.values(sha256=hashlib.sha256(path.read_bytes()).hexdigest()))
        problems = aged.problems()
        assert "is not as the audit trail says" in problems
        assert ("was edited or moved" in problems) == (path == of_trail)
        path.write_bytes(content)
        aged.execute(own.values(sha256=hashlib.sha256(content).hexdigest()))
    assert aged.ca.json("archive", "verify")["intact"]

    of_trail.rename(aged.ca.directory / "elsewhere")
    assert aged.ca.json("audit", "verify")["intact"]
    refusal = aged.ca.run("audit", "verify", "--checkpoint", aged.old_checkpoint, status=1).stderr
    assert "lies in the archived part" in refusal
    aged.execute(delete(tables.archives).filter_by(kind="leaves"))
    assert "the record of it is gone" in aged.problems()
    aged.execute(delete(tables.archives))
    assert "were removed" in aged.ca.json("audit", "verify", status=1)["problems"][0]


def test_deleted_entries_cannot_be_passed_off_as_archived_by_a_row_alone(aged):
    checkpoint = json.loads(aged.old_checkpoint.read_text())
    times = dict.fromkeys(("created_at", "earliest", "latest"), clock.now())
    forged = archives.Archive(
        **times,
        name="audit-x",
        kind="audit",
        size=1,
        sha256="",
        after_position=0,
        records=checkpoint["position"],
        last_hash=bytes.fromhex(checkpoint["hash"]),
    )
    with aged.ca.authority() as authority, authority.database.write() as connection:
        archives.add(connection, forged)
        archives.delete_some_of_trail(connection, forged.records, 10_000)
    assert "not by archiving" in aged.ca.json("audit", "verify", status=1)["problems"][0]


@pytest.mark.slow
def test_what_does_not_verify_stays_for_the_audits_to_report(aged):
    aged.execute(update(tables.audit_events).filter_by(position=2).values(actor="someone"))
    aged.execute(
        update(tables.ledger).filter_by(reference=aged.stateful["serial"]).values(digest=b"")
    )
    with aged.later() as authority:
        with pytest.raises(ConflictError, match="entry 2 was edited"):
            archiving.run_if_on(authority)
        found = {each.code: each.advice for each in concerns.current(authority)}
    assert "entry 2 was edited" in found["archiving_failed"]
    assert [path.name[:6] for path in aged.folder.iterdir()] == ["leaves"]
    assert not aged.ca.json("audit", "verify", status=1)["intact"]
    assert not aged.ca.json("key", "audit", "xmss", status=1)["consistent"]


@pytest.mark.slow
def test_nothing_is_deleted_until_its_file_is_safe(aged, monkeypatch):
    def counts():
        return aged.rows(tables.certificates), aged.rows(tables.audit_events)

    def failing(*_):
        raise OSError(28, "No space left on device")

    before = counts()
    with (
        aged.later(directory="gone") as authority,
        pytest.raises(ConflictError, match="no directory"),
    ):
        archiving.run_if_on(authority)
    for settings in ({}, {"leaves_after": None}):
        with aged.later(**settings) as authority, monkeypatch.context() as patch:
            patch.setattr("os.fsync", failing)
            with pytest.raises(ConflictError, match="No space left"):
                archiving.run_if_on(authority)
    assert (counts(), list(aged.folder.iterdir())) == (before, [])

    with aged.later() as authority:
        with monkeypatch.context() as patch:
            patch.setattr(archives, "delete_some_of_trail", failing)
            with pytest.raises(OSError, match="No space left"):
                archiving.run_if_on(authority)
        assert audit_trail.verify(authority, []).intact
        archiving.run_if_on(authority)
        assert "archiving_failed" not in {each.code for each in concerns.current(authority)}
    assert aged.rows(tables.audit_events) == 2
    assert aged.ca.json("archive", "verify")["files"] == 2


@pytest.mark.slow
def test_an_open_migration_keeps_its_leaves_and_the_timer_gathers(aged):
    aged.ca.run("migrate", "start", "server", "--from", "ecdsa", "--to", "xmss")
    assert [each.kind for each in aged.archive()] == ["audit"]
    aged.ca.run("migrate", "finish", "server", "--force")
    aged.ca.run("audit", "checkpoint")
    for days, kinds in ((1, ["audit", "leaves"]), (8, ["audit", "audit", "leaves"])):
        with aged.later(LATER + timedelta(days=days)) as authority:
            archiving.run_if_on(authority)
        assert sorted(path.name.split("-")[0] for path in aged.folder.iterdir()) == kinds
    assert aged.ca.json("archive", "verify", "--checkpoint", aged.old_checkpoint)["intact"]


def test_it_is_off_until_it_is_set_and_bad_settings_are_named(blank):
    ca = blank.init(ISSUERS[:2])
    assert "is set" in ca.run("archive", "run", status=1).stderr
    settings = {"HASHROOT_RETENTION__LEAVES_AFTER": "1y"}
    assert "need directory" in ca.run("archive", "run", env=settings, status=None).stderr
    settings["HASHROOT_RETENTION__DIRECTORY"] = "."
    assert ca.json("archive", "run", env=settings) == {"leaves": 0, "entries": 0, "files": []}
    for age, says in (("29d", "at least 30d"), ("soon", "leaves_after")):
        settings["HASHROOT_RETENTION__LEAVES_AFTER"] = age
        assert says in ca.run("archive", "run", env=settings, status=None).stderr


@pytest.mark.slow
def test_a_leaf_is_put_back_as_it_stands_now(aged):
    ca, serial = aged.ca, aged.stateful["serial"]
    of_leaves, _ = aged.archive()
    said = ca.run("revoke", serial, "--issuer", "xmss", "--reason", "keyCompromise").stderr
    assert "the key is not banned" in said
    assert "archive find" in said
    ca.run("migrate", "start", "server", "--from", "ecdsa", "--to", "xmss")
    with ca.authority() as authority:
        census.keep_up(authority)
    before = ca.json("migrate", "status", "server")["counts"]["total"]
    ca.run("archive", "restore", of_leaves.name)
    assert ca.json("migrate", "status", "server")["counts"]["total"] == before + 3
    revoked = ca.json("certificate", "list", "--status", "revoked")["items"]
    assert {each["serial"] for each in revoked} == {serial, aged.brief["serial"]}


def test_a_compromise_reaches_leaves_that_a_wrong_clock_archived(aged):
    ca, csrs = aged.ca, [make_csr(f"shared-{n}.example.com") for n in range(2)]
    with ca.serve("--workers", 1) as server:
        archived = [server.issue(csr, validity="10d") for csr in csrs]
        kept = [server.issue(csr, validity="80d") for csr in csrs]
    of_leaves, _ = aged.archive()
    said = ca.run("revoke", kept[0]["serial"], "--reason", "keyCompromise").stderr
    assert f"archive restore {of_leaves.name}" in said
    ca.run(
        "revoke",
        archived[1]["serial"],
        "--issuer",
        archived[1]["issuer"],
        "--reason",
        "keyCompromise",
    )

    assert ca.json("archive", "restore", of_leaves.name)["revoked"] == 2
    with ca.serve("--workers", 1) as server:
        for each in (*archived, *kept):
            assert server.get(f"certificates/{each['serial']}")["status"] == "revoked"
        for csr in csrs:
            assert "compromised" in server.issue(csr, 422)["detail"]


def test_no_file_is_passed_over_in_silence(aged):
    ca, cold = aged.ca, aged.ca.directory / "cold"
    of_leaves, _ = aged.archive()
    shutil.copytree(aged.folder, cold)
    (aged.folder / of_leaves.name).write_bytes(b"cut short")
    verdict = ca.json("archive", "verify", "--directory", cold)
    assert "but another copy is whole" in verdict["warnings"][0]
    assert ca.json("archive", "restore", cold / of_leaves.name)["restored"] == of_leaves.records

    earlier = Installation(ca.directory / "earlier")
    earlier.run("restore", ca.directory / "backup")
    said = earlier.run("archive", "find", "brief.example.com", "--directory", cold, status=1).stderr
    assert f"not searched: {of_leaves.name} is not on record" in said

    typo = {"HASHROOT_RETENTION_LEAVES_AFTER": "5y"}
    assert "write HASHROOT_RETENTION__LEAVES_AFTER" in ca.run("archive", "list", env=typo).stderr


@pytest.mark.slow
def test_archives_are_found_in_several_places(aged):
    of_leaves, _ = aged.archive()
    (cold := aged.ca.directory / "cold").mkdir()
    (aged.folder / of_leaves.name).rename(cold / of_leaves.name)
    partial = aged.ca.json("archive", "find", "brief.example.com", status=1)
    assert (partial["items"], len(partial["unread"])) == ([], 1)
    assert aged.ca.json("archive", "find", "brief.example.com", "--directory", cold)["items"]
    assert aged.ca.json("archive", "verify", "--directory", cold)["intact"]


@pytest.mark.slow
def test_a_checkpoint_from_a_clock_that_ran_ahead_holds_nothing_up(aged):
    aged.ca.run("token", "create", "one", "--role", "auditor")
    with aged.later(timedelta(days=3650)) as authority:
        audit_trail.checkpoint(authority)
    aged.ca.run("token", "create", "two", "--role", "auditor")
    position = aged.ca.json("audit", "checkpoint")["position"]
    assert aged.archive()[-1].records == position
    assert aged.ca.json("archive", "verify")["intact"]


def test_each_column_that_refers_to_a_certificate_has_an_index():
    """Without one, each deleted certificate costs a scan of that table."""
    for table in tables.metadata.tables.values():
        leading = {next(iter(each.columns)) for each in (table.primary_key, *table.indexes)}
        keys = (key for key in table.foreign_keys if key.column is tables.certificates.c.id)
        assert all(key.parent in leading for key in keys), table
