"""What a command leaves behind when SIGKILL ends it at the worst moments."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from datetime import timedelta

import pytest

from hashroot import files, scratch
from hashroot.authority.issuers import orphans
from hashroot.errors import ConflictError
from hashroot.identity.principals import machine
from hashroot.store import leases
from hashroot.store.database import Database
from tests.support.installation import HASHROOT, Installation, laid_out, wait_for

ISSUERS = (laid_out("root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "root"))
ROTATE = ("issuer", "rotate", "ecdsa", "--successor", "next")
CERTIFYING = "hashroot.authority.issuers.certifying"
CREATE_KEY = "hashroot.signer.client:SignerClient.create_key"

# The command, which stops itself just before or after the nth call of a function.
_HALTING = """
import itertools, os, pkgutil, signal, sys
from hashroot.cli.main import main
when, place, nth = (sys.argv.pop(1) for _ in range(3))
owner, _, name = place.rpartition(".")
owner, calls = pkgutil.resolve_name(owner), itertools.count(1)
original = getattr(owner, name)
def halting(*arguments, **options):
    due = next(calls) == int(nth)
    if due and when == "before": signal.raise_signal(signal.SIGSTOP)
    result = original(*arguments, **options)
    if due and when == "after": signal.raise_signal(signal.SIGSTOP)
    return result
setattr(owner, name, halting)
main()
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("kills") / "ca").init(ISSUERS)


@pytest.fixture
def ca(original, blank, tmp_path):
    shutil.copytree(original.directory, blank.directory)
    (tmp_path / "tmp").mkdir()
    blank.environment["TMPDIR"] = str(tmp_path / "tmp")
    return blank


@contextmanager
def halted(ca, when, place, *arguments, nth=1):
    """It is killed as the block ends, which then waits for its signer to notice."""
    command = [sys.executable, "-c", _HALTING, when, place, str(nth), *map(str, arguments)]
    streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=ca.environment, **streams) as process:
        state = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        assert state.si_code == os.CLD_STOPPED, process.stderr.read()
        try:
            yield process
        finally:
            process.kill()
            process.stderr.read()


def kill(ca, *moment_and_command, **options):
    with halted(ca, *moment_and_command, **options):
        pass
    end_leases(ca)


@contextmanager
def writing(ca):
    with closing(Database.of(ca.settings)) as database, database.write() as connection:
        yield connection


def end_leases(ca):
    """Saves waiting for them to run out."""
    with writing(ca) as connection:
        connection.exec_driver_sql("DELETE FROM leases")


def keys(ca, name="*"):
    return sorted(path.stem for path in ca.keys_dir.glob(f"{name}.*.key"))


def reported(ca):
    findings = ca.json("doctor", "--offline", status=None)["findings"]
    return " ".join(each["advice"] for each in findings if each["check"] == "keys")


def review(ca):
    with ca.authority() as authority:
        orphans.review(authority)


@pytest.mark.parametrize(("place", "left"), [("os.fsync", 0), ("os.replace", 1)])
def test_a_killed_passphrase_change_leaves_no_second_seal(ca, tmp_path, place, left):
    (tmp_path / "new").write_text("another passphrase")
    kill(ca, "before", place, "passphrase", "change", "--new-passphrase-file", tmp_path / "new")
    assert len(list(ca.keys_dir.glob(".*"))) == left
    ca.run("crl", "publish", "root")
    assert not list(ca.keys_dir.glob(".*"))


@pytest.mark.slow
def test_a_killed_backup_leaves_no_part_and_no_signer(ca, tmp_path):
    (tmp_path / "out").mkdir()
    file = tmp_path / "out/ca[1].backup"
    kill(ca, "before", "os.fsync", "backup", file)
    assert not list(file.parent.iterdir())
    assert list((tmp_path / "tmp").iterdir())
    ca.run("backup", file)
    good = file.read_bytes()
    kill(ca, "before", "os.replace", "backup", file)
    assert file.read_bytes() == good
    ca.run("backup", file)
    assert list(file.parent.iterdir()) == [file]
    kill(ca, "after", "hashroot.authority.custody.backup._load", "restore", file, "--check")
    assert list(tmp_path.glob("tmp/*/rehearsal.db"))
    ca.run("issuer", "list")
    assert not list((tmp_path / "tmp").iterdir())


def test_the_scratch_of_a_living_process_stays(tmp_path, monkeypatch):
    def no_unnamed_files(path, flags, *rest, opener=os.open, **options):
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            raise OSError(errno.EOPNOTSUPP, "as on NFS")
        return opener(path, flags, *rest, **options)

    monkeypatch.setattr(os, "open", no_unnamed_files)
    path = tmp_path / ("n" * 255)
    with files.replacing(path, unnamed=True) as file, scratch.directory(str(tmp_path)):
        file.write(b"whole")
        files.remove_all_scratch(tmp_path)
        scratch.remove_abandoned_directories(str(tmp_path))
        assert len(list(tmp_path.iterdir())) == 2
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"whole"]


@pytest.mark.parametrize("when", ["before", "after"])
def test_the_key_of_a_killed_rotation_is_destroyed_by_the_next(ca, when):
    with halted(ca, when, f"{CERTIFYING}.certify", *ROTATE):
        (orphan,) = keys(ca, "next")
        review(ca)
        assert keys(ca, "next") == [orphan], "its maker still lives"
    end_leases(ca)
    ca.run(*ROTATE)
    assert len(keys(ca, "next")) == 1
    assert orphan not in keys(ca)
    assert not reported(ca)
    assert ca.json("audit", "list", "--action", "key.destroy")["items"][0]["target"] == orphan


def test_a_server_destroys_it_too(ca):
    kill(ca, "after", f"{CERTIFYING}.certify", *ROTATE)
    with ca.serve():
        wait_for(lambda: not keys(ca, "next"))


def test_a_key_that_the_database_forgot_is_kept_and_reported(ca, tmp_path):
    """The database goes back to the very moment at which a kill would have left an orphan."""
    with halted(ca, "after", f"{CERTIFYING}.certify", *ROTATE) as process:
        earlier = shutil.copytree(ca.directory / "data", tmp_path / "data")
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 0
    shutil.rmtree(ca.directory / "data")
    shutil.copytree(earlier, ca.directory / "data")
    review(ca)
    (forgotten,) = keys(ca, "next")
    assert f"hashroot key destroy {forgotten}" in reported(ca)


@pytest.mark.slow
@pytest.mark.parametrize("registered", [True, False])
def test_an_orphan_without_proof_waits_for_the_operator(ca, registered):
    kill(ca, "after", CREATE_KEY, *ROTATE)
    (orphan,) = keys(ca, "next")
    if not registered:
        with writing(ca) as connection:
            connection.exec_driver_sql("DELETE FROM registered_keys WHERE key_id = ?", (orphan,))
    review(ca)
    assert f"hashroot key destroy {orphan}" in reported(ca)
    assert ca.json("key", "destroy", orphan, status=1)["code"] == "not_confirmed"
    assert ca.json("key", "destroy", orphan, "--yes")["status"] == "destroyed"
    assert not keys(ca, "next")
    assert not reported(ca)


@pytest.mark.slow
def test_no_key_in_use_is_destroyed_by_its_id(ca):
    before = keys(ca)
    for key_id in (*keys(ca, "ecdsa"), *keys(ca, "audit")):
        assert ca.json("key", "destroy", key_id, "--yes", status=1)["code"] == "key_in_use"
    assert ca.json("key", "destroy", "../seal.json", "--yes", status=1)["code"] == "unknown_key"
    assert keys(ca) == before


@pytest.mark.slow
def test_a_key_that_is_being_made_is_never_destroyed_under_its_issuer(ca, monkeypatch):
    with halted(ca, "after", f"{CERTIFYING}.certify", *ROTATE) as process:
        (key_id,) = keys(ca, "next")
        end_leases(ca)
        with ca.authority() as authority:
            with leases.claim(authority.database, ["issuer:next"]), monkeypatch.context() as patch:
                patch.setattr(orphans, "_LONGEST_WAIT", timedelta(milliseconds=1))
                with pytest.raises(ConflictError, match="is being made"):
                    orphans.destroy(authority, machine("test"), key_id)
            orphans.destroy(authority, machine("test"), key_id)  # its maker's claim has run out
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 1
        assert "has been destroyed" in process.stderr.read()
    assert [each["name"] for each in ca.json("issuer", "list")["items"]] == ["root", "ecdsa"]


@pytest.mark.slow
def test_init_ends_with_no_orphan_however_often_it_was_killed(blank, tmp_path):
    (tmp_path / "token").mkdir()
    layout = blank.hierarchy_file(ISSUERS)
    init = ("init", "--hierarchy", layout, "--token-file", tmp_path / "token/admin")
    kill(blank, "after", CREATE_KEY, *init)
    kill(blank, "after", CREATE_KEY, *init, nth=2)
    kill(blank, "after", f"{CERTIFYING}.certify", *init, nth=2)
    assert (len(keys(blank)), list((tmp_path / "token").iterdir())) == (5, [])
    blank.run(*init)
    assert [each.partition(".")[0] for each in keys(blank)] == ["audit", "ecdsa", "root"]
    assert not reported(blank)


def test_no_umask_opens_a_directory_to_everyone(tmp_path):
    ca = Installation(tmp_path / "deep/er/ca")
    layout = Installation(tmp_path).hierarchy_file(ISSUERS)
    for command in (
        ("init", "--hierarchy", layout),
        ("issue", "a.example.com", "--out", tmp_path / "out/put"),
    ):
        subprocess.run([HASHROOT, *command], env=ca.environment, umask=0, check=True)
    assert not [path for path in tmp_path.glob("**/") if path.stat().st_mode & 0o022]
