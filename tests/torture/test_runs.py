"""The short run passes, and fails without a safeguard. The Makefile has the long forms."""

import subprocess
import sys

import pytest

from tests.support import CHECKOUT

mounts = pytest.mark.fuller_as_root(
    "Only root can mount disks and make networks, so limits on file size and relays stood in."
)


def torture(*arguments):
    # A process of its own, because it forks, mounts and rewrites Hashroot's functions.
    command = [sys.executable, "-m", "tests.torture", *arguments]
    result = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@mounts
def test_both_promises_hold_through_every_kind_of_fault_on_both_databases():
    assert torture("short").endswith("PASSED\n")


@pytest.mark.slow
@mounts
def test_both_promises_hold_for_a_signing_key_too():
    assert torture("short", "--firmware").endswith("PASSED\n")


def test_a_signing_key_reuses_an_index_without_a_safeguard():
    assert "index reused" in torture("safeguards", "witness-comparison", "--firmware")


@pytest.mark.slow
def test_an_index_is_reused_without_a_safeguard():
    names = ("witness-comparison", "witness-before-signing", "freeze-on-restore", "pacing")
    assert torture("safeguards", *names).count("index reused") == len(names)


def test_a_certificate_is_lost_without_a_safeguard():
    assert "acknowledged but lost" in torture("safeguards", "answer-after-commit")


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [pytest.param((), marks=mounts), ("--no-mount",)], ids=["as allowed", "unprivileged"]
)
def test_both_promises_hold_through_every_kind_of_fault_in_a_cluster(options):
    assert torture("cluster-short", *options).endswith("PASSED\n")


@pytest.mark.slow
def test_a_cluster_reuses_an_index_if_the_swap_is_unconditional():
    assert "index reused" in torture("safeguards", "unconditional-swap")
