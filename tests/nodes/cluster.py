"""Further nodes of a test CA."""

import os
import shutil
import signal
from pathlib import Path

from tests.support.installation import XMSS, Installation, laid_out, wait_for
from tests.support.material import make_csr, xmss_index

ISSUERS = (
    laid_out("root", "ECDSA-P256"),
    laid_out("ecdsa", "ECDSA-P256", "root"),
    laid_out("tree", XMSS, "root", paced=False),
)


def beside(ca, name):
    """An empty directory on the same database."""
    other = Installation(ca.directory.with_name(name), ca.database_url)
    other.token = ca.token
    return other


def joined(ca, name):
    other = beside(ca, name)
    other.run("join")
    return other


def copied(ca, name):
    other = beside(ca, name)
    shutil.copytree(ca.directory, other.directory, ignore=shutil.ignore_patterns("run", ".*"))
    return other


def kill(server):
    """The whole node at once, as a power cut does."""
    children = server.children("hashroot")
    for pid in (server.process.pid, *children):
        os.kill(pid, signal.SIGKILL)
    server.process.wait()
    wait_for(lambda: all(map(_has_ended, children)))


def _has_ended(pid):
    """By its status, because only root may look at a signer's descriptors."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True
    return "State:\tZ" in status and "Threads:\t1\n" in status


def attempt(server, issuer="tree"):
    body = {"csr": make_csr("device.example.test"), "issuer": issuer}
    return server.api.post("/api/v1/certificates", json=body)


def next_index(server):
    return xmss_index(server.issue(make_csr("device.example.test"), issuer="tree")["certificate"])


def readiness(server):
    return server.anonymous.get("/readyz").json().get("code", "ready")


def concerns(server):
    return {each["summary"]: each for each in server.get("overview")["concerns"]}
