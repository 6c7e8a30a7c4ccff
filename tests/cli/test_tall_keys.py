"""Commands that make a key whose tree takes long. The sets have short chains, to be quick."""

import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

import pytest

from hashroot.cli import tall_keys
from hashroot.crypto.algorithms import by_name
from hashroot.errors import ConflictError
from hashroot.models.common import Problem
from hashroot.models.jobs import JobInfo
from hashroot.models.signing import SigningKeyRequest
from tests.support.installation import HASHROOT, Installation, laid_out
from tests.support.material import to_der

H15, H20 = "HSS-SHA256_H15_W2", "HSS-SHA256_M24_H20_W2"


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    issuers = [laid_out("root", "ECDSA-P384"), laid_out("ecdsa", "ECDSA-P256", "root")]
    return Installation(tmp_path_factory.mktemp("ca")).init(issuers)


def percentages(label, text):
    return [int(each) for each in re.findall(rf"^{re.escape(label)}: (\d+)%$", text, re.MULTILINE)]


@pytest.mark.parametrize(
    ("name", "height"),
    [
        ("XMSS-SHA2_20_256", 20),
        ("XMSSMT-SHA2_20/2_256", 10),
        ("XMSSMT-SHA2_60/3_256", 20),
        ("HSS-SHA256_H5_W8_H15_W8_H10_W8", 15),
    ],
)
def test_the_tallest_tree_of_a_set(name, height):
    assert by_name(name).tree_height == height


@pytest.mark.parametrize(("kind", "more"), [("issuer", ()), ("signing-key", ("--issuer", "ecdsa"))])
def test_making_and_rotating_report_each_tenth(ca, kind, more):
    made = ca.run(kind, "create", f"{kind}-1", "--algorithm", H15, *more)
    assert percentages(f"{kind}-1 ({H15})", made.stderr) == list(range(0, 101, 10))
    rotated = ca.run(kind, "rotate", f"{kind}-1", "--successor", f"{kind}-2")
    assert percentages(f"{kind}-2 ({H15})", rotated.stderr) == list(range(0, 101, 10))


def test_a_low_tree_reports_nothing(ca):
    assert "%" not in ca.run("issuer", "create", "low", "--algorithm", "HSS-SHA256_H10_W2").stderr


def test_a_terminal_gets_a_bar(ca):
    ours, theirs = pty.openpty()
    command = [HASHROOT, "issuer", "create", "drawn", "--algorithm", H15]
    environment = ca.environment_with({"TERM": "xterm", "COLUMNS": 100})
    shown = b""
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while piece := terminal.read(4096):
                shown += piece
    assert re.search(rf"drawn \({H15}\) .*━.*100%", shown.decode())


def test_an_interrupted_key_leaves_no_file_and_its_name_free(ca):
    before = set(ca.keys_dir.iterdir())
    command = [HASHROOT, "issuer", "create", "again", "--algorithm", "XMSS-SHA2_20_256"]
    with subprocess.Popen(command, env=ca.environment, stderr=subprocess.PIPE) as process:
        assert any(line.endswith(b": 0%\n") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert set(ca.keys_dir.iterdir()) == before
    ca.run("issuer", "create", "again", "--algorithm", "Ed25519")


@pytest.mark.slow
def test_height_20_from_afar_is_a_job_and_signs_after_a_restart(ca, bouncycastle):
    with ca.serve() as server:
        remote = {"HASHROOT_URL": server.url, "HASHROOT_TOKEN": ca.token}
        made = ca.run("issuer", "create", "tall", "--algorithm", H20, env=remote)
        (job,) = server.get("jobs")["items"]
    assert (job["kind"], job["status"]) == ("issuer.create", "done")
    assert f"hashroot job wait {job['id']}" in made.stderr
    assert H20 in made.stdout

    caches = {path: path.stat().st_ino for path in ca.keys_dir.glob("*.tree")}
    child = ca.json("issuer", "cross-certify", "ecdsa", "--parent", "tall")["certificate"]
    assert {path: path.stat().st_ino for path in ca.keys_dir.glob("*.tree")} == caches
    root = job["result"]["certificates"][0]["certificate"]
    assert bouncycastle.signatures("certificate", to_der(child), to_der(root)) == [True]


def test_a_failed_job_is_the_error_that_a_plain_request_gives(monkeypatch):
    class Ca:
        def submit_signing_key(self, _request):
            problem = Problem.of(ConflictError("signing_key_exists", "the name is taken"))
            return JobInfo.model_construct(status="failed", problem=problem, result=None)

    monkeypatch.setenv("HASHROOT_URL", "https://127.0.0.1")
    request = SigningKeyRequest(name="tall", algorithm=H20, issuer="ecdsa")
    with pytest.raises(ConflictError, match="the name is taken") as raised:
        tall_keys.create_signing_key(Ca(), request)
    assert raised.value.code == "signing_key_exists"
