"""Backups and other output that go somewhere else than to a plain file."""

import json
import os
import pty
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from hashroot import operator_files
from hashroot.errors import UnavailableError
from tests.support.installation import HASHROOT, PASSPHRASE, Installation, laid_out


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    ca = Installation(tmp_path_factory.mktemp("streams")).init([laid_out("root", "ECDSA-P256")])
    with ca.signer(ca.settings.default_signer_socket):
        yield ca


@pytest.fixture(scope="module")
def good(ca):
    return shell(ca, "hashroot backup -").stdout


@pytest.fixture
def stdout_link(tmp_path):
    """Like /dev/stdout, which a fault must not be able to replace."""
    (tmp_path / "stdout").symlink_to("/proc/self/fd/1")
    return tmp_path / "stdout"


def shell(ca, script, status=0, **options):
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", script],
        env=ca.environment_with({"PATH": f"{HASHROOT.parent}:{os.environ['PATH']}"}),
        **{"input": b"", "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        timeout=120,
        check=False,
    )
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    assert done.returncode == status, done.stderr.decode()
    return done


def recorded(ca):
    with ca.authority() as authority, authority.database.read() as connection:
        query = "SELECT count(*) FROM audit_events WHERE action = 'ca.backup'"
        return connection.exec_driver_sql(query).scalar()


def test_a_backup_is_piped_into_a_restore(ca, tmp_path):
    before = recorded(ca)
    restore = f"HASHROOT_DIR={tmp_path}/copy hashroot restore - --json"
    done = shell(ca, f"hashroot backup - --json 2>{tmp_path}/said | {restore}")
    assert json.loads(done.stdout) == json.loads((tmp_path / "said").read_text())
    assert Installation(tmp_path / "copy").json("issuer", "show", "root")["status"] == "active"
    assert recorded(ca) == before + 1


@pytest.mark.parametrize(
    "script",
    [
        "hashroot backup stdout | cat > kept",
        "hashroot backup stdout > kept",
        "hashroot backup /dev/fd/5 5> kept",
        "mkfifo pipe; cat pipe > kept & hashroot backup pipe && wait && test -p pipe",
        "touch kept; ln -s kept link; hashroot backup link && test -L link",
    ],
)
def test_every_way_out_gives_a_backup_that_restores(ca, stdout_link, script):
    check = "hashroot restore /dev/stdin --check < kept"
    shell(ca, f"{script} && test -L stdout && {check}", cwd=stdout_link.parent)


@pytest.mark.parametrize(
    ("script", "status", "cause"),
    [
        ("hashroot backup - | true", 1, "stopped before the end"),
        ("hashroot backup - | head -c 10", 1, "stopped before the end"),
        ("hashroot backup - --json > /dev/null", 2, '"code": "bad_output"'),
        ("hashroot backup - >&-", 2, "Bad file descriptor"),
        ("hashroot trust export >&-", 2, "Bad file descriptor"),
        ("hashroot backup /dev/fd/3", 2, "Bad file descriptor"),
        ("echo text > file; hashroot backup - >> file", 2, "not empty"),
        ("hashroot backup - 2>&1 | cat >&2", 2, "standard error too"),
    ],
)
def test_a_backup_that_nobody_has_is_a_failure(ca, tmp_path, script, status, cause):
    before = recorded(ca)
    assert cause in shell(ca, script, status, cwd=tmp_path).stderr.decode()
    assert recorded(ca) == before


@pytest.mark.slow
def test_nothing_binary_goes_to_a_terminal_or_comes_from_one(ca):
    master, terminal = pty.openpty()
    name = os.ttyname(terminal)
    for command in (
        f"backup - > {name}",
        f"backup {name}",
        f"crl export root --out {name}",
        f"restore - --check < {name}",
    ):
        shell(ca, f"hashroot {command}", 2)
    os.write(terminal, b"first")
    assert os.read(master, 100) == b"first"
    os.close(master), os.close(terminal)


def test_the_passphrase_is_typed_while_the_backup_is_piped(ca, good, tmp_path):
    (tmp_path / "backup").write_bytes(good)
    master, terminal = pty.openpty()
    script = f"cat {tmp_path}/backup | {HASHROOT} restore - --check --json"
    with subprocess.Popen(
        ["setsid", "--ctty", "--wait", "sh", "-c", script],
        env=ca.environment_with({"HASHROOT_PASSPHRASE": None}),
        stdin=terminal,
        stdout=subprocess.PIPE,
    ) as process:
        os.close(terminal)
        assert os.read(master, 100) == b"Passphrase: "
        os.write(master, f"{PASSPHRASE}\n".encode())
        assert json.load(process.stdout)["issuers"] == ["root"]
    os.close(master)


@pytest.mark.parametrize("end", [0, 30, -2000, -1])
def test_a_stream_that_is_cut_off_restores_nothing(good, blank, end):
    done = shell(blank, "hashroot restore - --json", 2, input=good[:end])
    assert json.loads(done.stdout)["code"] == "damaged_backup"
    assert not blank.directory.exists()


def test_standard_input_carries_one_thing(good, blank):
    assert b"not both" in shell(blank, "hashroot restore - --crl -", 2, input=good).stderr


@pytest.mark.parametrize(
    ("command", "start"),
    [
        ("trust export", b"-----BEGIN CERTIFICATE"),
        ("crl export root --pem", b"-----BEGIN X509 CRL"),
        ("crl publish root --json", b"\x30"),
        ("audit export", b"{"),
        ("issuer request root", b"-----BEGIN CERTIFICATE REQUEST"),
    ],
)
def test_other_output_reaches_standard_output_alone(ca, stdout_link, command, start):
    for out in ("-", stdout_link):
        written = shell(ca, f"hashroot {command} --out {out}", cwd=stdout_link.parent).stdout
        assert start in written[:200]
        assert b"next_update" not in written[-300:] or command == "audit export"
    assert [path.is_symlink() for path in stdout_link.parent.iterdir()] == [True]


def test_a_device_or_a_socket_is_never_replaced(ca, tmp_path):
    full = tmp_path / "full"
    try:
        os.mknod(full, stat.S_IFCHR | 0o600, Path("/dev/full").stat().st_rdev)
    except PermissionError:
        full.symlink_to("/dev/full")
    assert f"{full}: No space left" in ca.run("trust", "export", "--out", full, status=2).stderr
    assert "is a device" in ca.run("backup", full, status=2).stderr
    assert full.is_char_device()
    with socket.socket(socket.AF_UNIX) as bound:
        bound.bind(str(tmp_path / "s"))
    assert "socket" in ca.run("trust", "export", "--out", tmp_path / "s", status=2).stderr
    assert (tmp_path / "s").is_socket()


def test_a_pipe_that_nobody_opens_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(operator_files, "_READER_SECONDS", 0)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UnavailableError, match="nothing began to read"):
        operator_files.write(tmp_path / "pipe", b"lost")
