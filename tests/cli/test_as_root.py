"""Commands that root runs in a service user's CA.

Where the tests are not root, one user plays both parts, and every link is then its own to follow.
"""

import os
import pwd
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import hashroot
from tests.support.installation import PASSPHRASE, XMSS, Installation, laid_out

ROOT = os.geteuid() == 0
SERVICE = pwd.getpwnam("nobody") if ROOT else pwd.getpwuid(os.geteuid())
ISSUERS = (
    laid_out("root", XMSS),
    laid_out("classic-root", "ECDSA-P256"),
    laid_out("ecdsa", "ECDSA-P256", "classic-root"),
)

pytestmark = pytest.mark.fuller_as_root("Only root can change user, so one user played both parts.")


def link_or_copy(source, target):
    Path(target).unlink(missing_ok=True)
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


class Machine:
    """Hashroot installed for all users, which the checkout and pytest's folders need not be."""

    def __init__(self, top):
        top.chmod(0o755)
        self.top, self.library = top, top / "lib"
        copy = {"copy_function": link_or_copy, "dirs_exist_ok": True}
        shutil.copytree(sysconfig.get_path("purelib"), self.library, **copy)
        shutil.copytree(Path(hashroot.__file__).parent, self.library / "hashroot", **copy)
        self.home = top / "root"
        self.home.mkdir(0o700)
        (self.home / "passphrase").touch(0o600)
        (self.home / "passphrase").write_text(PASSPHRASE)
        self.directory = top / "ca"

    def invocation(self, *arguments, env=None):
        program = [Path(sys.executable).resolve(), "-c", "import hashroot.cli.main as m; m.main()"]
        environment = {
            "PYTHONPATH": self.library,
            "HOME": self.home,
            "HASHROOT_DIR": self.directory,
            "HASHROOT_PASSPHRASE_FILE": "passphrase",
        } | (env or {})
        return {
            "args": [*program, *map(str, arguments)],
            "env": {name: str(value) for name, value in environment.items() if value},
            "cwd": self.home,
            "stdin": subprocess.DEVNULL,
            "text": True,
        }

    def run(self, *arguments, status=0, env=None):
        options = self.invocation(*arguments, env=env)
        done = subprocess.run(**options, capture_output=True, timeout=120, check=False)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def owners(self):
        found = map(Path.lstat, self.directory.rglob("*"))
        return {(status.st_uid, status.st_gid) for status in found}

    def plant(self, name, target):
        (self.directory / name).symlink_to(target)
        return give_away(self.directory / name)


def give_away(path):
    os.chown(path, SERVICE.pw_uid, SERVICE.pw_gid, follow_symlinks=False)
    return path


@pytest.fixture(scope="module")
def installed():
    with tempfile.TemporaryDirectory(prefix="hashroot-users-") as top:
        machine = Machine(Path(top))
        machine.directory.mkdir()
        give_away(machine.directory)
        layout = Installation(machine.home).hierarchy_file(ISSUERS)
        machine.run("init", "--hierarchy", layout, "--token-file", "token")
        machine.directory.rename(machine.top / "original")
        yield machine


@pytest.fixture
def machine(installed):
    subprocess.run(["cp", "-a", installed.top / "original", installed.directory], check=True)
    yield installed
    shutil.rmtree(installed.directory)


@pytest.mark.slow
def test_the_cas_files_stay_its_owners_and_roots_stay_roots(machine):
    (machine.home / "new").write_text(PASSPHRASE)
    machine.run("crl", "publish", "root", "--out", "root.crl")
    machine.run("crl", "import", "root.crl")
    for _ in range(2):
        machine.run("issue", "a.example.com", "--out", "out/put")
    machine.run("passphrase", "change", "--new-passphrase-file", "new")
    machine.run("backup", "ca.backup")
    assert machine.owners() == {(SERVICE.pw_uid, SERVICE.pw_gid)}

    shutil.rmtree(machine.directory / "data")
    machine.run("restore", "ca.backup", "--crl", "root.crl")
    machine.run("passphrase", "split", "--shares", 2, "--threshold", 2, "--out", "shares")
    assert machine.owners() == {(SERVICE.pw_uid, SERVICE.pw_gid)}
    assert {path.stat().st_uid for path in machine.home.rglob("*")} == {os.geteuid()}
    assert (machine.home / "out/put/key.pem.1").exists()
    listed = machine.run("audit", "list", "--action", "seal.change")
    assert pwd.getpwuid(os.geteuid()).pw_name in listed


def test_serve_and_its_children_run_as_the_owner(machine):
    options = machine.invocation("serve", "--host", "127.0.0.1", "--port", 0, "--http-port", 0)
    with subprocess.Popen(**options, stdout=subprocess.PIPE) as process:
        try:
            assert "is serving" in process.stdout.readline()
            assert machine.owners() == {(SERVICE.pw_uid, SERVICE.pw_gid)}
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            assert children
            for child in children:
                ids = "\t".join(["Uid:", *[str(SERVICE.pw_uid)] * 4])
                assert ids in Path(f"/proc/{child}/status").read_text()
        finally:
            process.terminate()


@pytest.mark.slow
def test_root_is_not_steered_by_what_the_owner_plants(machine):
    refused = 2 if ROOT else 0
    (machine.home / "precious").write_text("untouched")
    for out in (
        machine.plant("file", machine.home / "precious"),
        machine.plant("folder", machine.home) / "precious",
        machine.plant("dangling", machine.home / "absent"),
    ):
        machine.run("trust", "export", "--out", out, status=refused)
    machine.run("issue", "a.test", "--out", machine.directory / "folder/made", status=refused)
    assert ((machine.home / "precious").read_text() == "untouched") == ROOT
    assert (machine.home / "absent").exists() == (machine.home / "made").exists() != ROOT

    publish = ("crl", "publish", "classic-root")
    secret = machine.plant("secret", machine.home / "passphrase")
    machine.run(*publish, status=refused, env={"HASHROOT_PASSPHRASE_FILE": secret})
    with (machine.directory / "hashroot.toml").open("a") as file:
        file.write(f'passphrase_file = "{machine.home}/passphrase"\n')
    machine.run(*publish, status=refused, env={"HASHROOT_PASSPHRASE_FILE": None})

    machine.run("trust", "export", "--out", machine.plant("own", "data") / "roots.pem")
    assert (machine.directory / "data/roots.pem").exists()
    (machine.home / "precious").chmod(0o644)  # so that it is a fault for any user
    planted = machine.plant("ca_keys/planted.crl", machine.home / "precious")
    said = machine.run("doctor", "--offline", status=1)
    assert (f"cannot use {planted}: root does not follow" in said) == ROOT
    assert "chown" not in said


def spoil(path):
    """As an earlier release left it, after a command that root ran."""
    if ROOT:
        os.chown(path, 0, 0)
    path.chmod(0o700 if ROOT else 0o100)


@pytest.mark.slow
def test_the_doctor_gives_the_commands_that_mend_what_root_left(machine):
    extra = machine.directory / "elsewhere"
    extra.mkdir()
    machine.run("key", "add-witness", give_away(extra))
    (machine.directory / "run").mkdir()
    patterns = ("ca_keys/*.witness", "ca_keys/root.*.crl", "data/*.db", "data/tls", "run")
    for spoiled in ([next(machine.directory.glob(each)) for each in patterns], [extra]):
        for path in spoiled:
            spoil(path)
        said = machine.run("doctor", "--offline", status=1)
        assert all(f"{SERVICE.pw_name} cannot use {path}" in said for path in spoiled)
        mend(said)
    machine.run("doctor", "--offline")
    if ROOT:
        spoil(machine.directory / "hashroot.toml")
        mend(machine.run("doctor", "--offline", status=1))
    machine.run("crl", "publish", "root")


def mend(said):
    for line in said.splitlines():
        if command := line.partition("Run: ")[2]:
            subprocess.run(["sh", "-c", command], check=True)


def test_a_ca_that_root_made_for_itself_stays_roots(machine):
    for path in machine.directory.rglob("*"):
        os.chown(path, os.geteuid(), os.getegid())
    machine.run("crl", "publish", "root")
    assert machine.owners() == {(os.geteuid(), os.getegid())}
    assert ("the CA is root's" in machine.run("doctor", "--offline")) == ROOT


def test_a_ca_that_its_owner_cannot_reach_is_refused(machine):
    hidden = machine.home / "ca"
    subprocess.run(["cp", "-a", machine.directory, hidden], check=True)
    said = machine.run("issuer", "list", status=int(ROOT), env={"HASHROOT_DIR": hidden})
    shutil.rmtree(hidden)
    assert (f"who cannot reach {hidden}" in said) == ROOT
