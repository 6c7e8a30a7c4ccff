"""`serve` replaces a process that hangs, and none that only waits."""

import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from hashroot import files
from tests.faults.traffic import HIERARCHY, await_ready, unready
from tests.support.installation import HASHROOT, Installation, wait_for
from tests.support.material import make_csr

SIGNER, WEB = "hashroot.signer.daemon", "hashroot.server.worker"
# Longer than the two probes that `hanging/sitecustomize.py` allows a process to miss.
PAST_PATIENCE_SECONDS = 13


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("ca")).init(HIERARCHY)


@pytest.fixture
def impatient(tmp_path):
    return {"PYTHONPATH": Path(__file__).with_name("hanging"), "FAULTS": tmp_path}


@contextmanager
def keys_locked(ca):
    """Yields a function that tells whether another process is waiting for one of the locks."""
    paths = list(ca.keys_dir.glob("*.key"))
    inodes = [f":{path.stat().st_ino} " for path in paths]

    def is_awaited():
        waiting = [line for line in Path("/proc/locks").read_text().splitlines() if "->" in line]
        return any(inode in line for line in waiting for inode in inodes)

    with ExitStack() as stack:
        for path in paths:
            stack.enter_context(files.locked(path))
        yield is_awaited


def issue(server):
    return server.issue(make_csr("a.example.com"), issuer="xmss")


def logged(server, words):
    entries = map(json.loads, filter(lambda x: words in x, server.log.read_text().splitlines()))
    return list(entries)


@pytest.mark.slow
def test_stopped_processes_are_replaced_and_a_sealed_signer_is_announced(ca, impatient, redis):
    changes = {"HASHROOT_PASSPHRASE": None, "HASHROOT_BROKER_URL": redis.url}
    with ca.serve(env=impatient | changes) as server:
        ca.run("unseal")
        issue(server)
        stopped = server.children("hashroot.")
        for pid in stopped:
            os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: len(set(server.children("hashroot.")) - set(stopped)) == 4)
        unready(server, "signer_sealed")
        assert len(logged(server, "has not answered")) == len(stopped) == 4
        (warning,) = logged(server, "the new signer is sealed")
        assert warning["level"] == "critical"
        ca.run("unseal")
        issue(server)


@pytest.mark.slow
def test_deadlocks_are_found_in_a_listener_a_loop_and_each_step_of_a_start(ca, impatient, tmp_path):
    with ca.serve(env=impatient) as server:
        for fault in ("start", "unsealing", "listener", "loop"):
            (tmp_path / fault).touch()
        wait_for(lambda: len(logged(server, "the signer process")) >= 5, 120)
        await_ready(server)
        issue(server)
        killed = [each["message"].split()[1] for each in logged(server, "has not answered")]
        assert sorted(killed) == ["signer", "signer", "signer", "web"]


@pytest.mark.slow
def test_a_killed_signer_takes_its_key_lock_along(ca, impatient, tmp_path):
    with ca.serve(env=impatient) as server:
        (tmp_path / "signing").touch()
        refusal = server.issue(make_csr("a.example.com"), 503, issuer="xmss")
        assert refusal["code"] == "signer_unavailable"
        await_ready(server)
        issue(server)
        assert server.post("issuers/xmss/key/audit", 200)["consistent"]


@pytest.mark.slow
def test_a_waiting_signer_and_the_children_of_a_paused_serve_are_left_alone(ca, impatient):
    with ca.serve(env=impatient) as server, ThreadPoolExecutor() as pool:
        children = server.children("hashroot.")
        with keys_locked(ca) as is_awaited:
            answer = pool.submit(issue, server)
            wait_for(is_awaited)
            time.sleep(PAST_PATIENCE_SECONDS)
            # As when a machine is suspended. `serve` wakes first, with a probe unanswered.
            for pid in (*children, server.process.pid):
                os.kill(pid, signal.SIGSTOP)
                time.sleep(1)
            time.sleep(PAST_PATIENCE_SECONDS)
            for pid in (server.process.pid, *children):
                os.kill(pid, signal.SIGCONT)
                time.sleep(0.2)
        answer.exception()
        await_ready(server)
        issue(server)
        assert server.children("hashroot.") == children


@pytest.mark.slow
def test_serve_stops_while_its_signer_is_still_starting(ca):
    command = [HASHROOT, "serve", "--no-tls", "--port", "0", "--http-port", "0"]
    with keys_locked(ca) as is_awaited, subprocess.Popen(command, env=ca.environment) as serve:
        try:
            wait_for(is_awaited)
            serve.terminate()
            assert serve.wait(60) == 0
            assert not is_awaited()
        finally:
            serve.kill()
