"""A run says what it left out, and needs no folder beside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import CHECKOUT


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """Runs pytest in a copy of the tests that has no vectors beside it."""
    copy = tmp_path_factory.mktemp("alone") / "checkout"
    shutil.copytree(CHECKOUT / "tests", copy / "tests", ignore=shutil.ignore_patterns("releases"))
    shutil.copy(CHECKOUT / "pyproject.toml", copy)
    for name in ("core", "bench"):
        (copy / name).symlink_to(CHECKOUT / name)

    def run(*arguments, ci=""):
        return subprocess.run(
            [sys.executable, "-m", "pytest", *arguments],
            cwd=copy,
            env=os.environ | {"CI": ci},
            capture_output=True,
            text=True,
            check=False,
        )

    return run


def test_without_the_vectors_only_the_tests_that_read_them_are_skipped(alone):
    done = alone("tests/core", "-k", "test_hss and (botans or combines or test_names)", "-n", "1")
    assert done.returncode == 0, done.stdout
    *_, reason, files, totals = done.stdout.splitlines()
    assert reason.startswith("2 tests were skipped. The published test vectors are not in /")
    assert files.split() == ["2", "in", "tests/core/test_hss.py"]
    assert " passed, 2 skipped" in totals


def test_a_quick_run_says_where_the_rest_is(alone):
    done = alone("tests/core/test_hss.py", "-k", "test_names", "-m", "not slow")
    assert "`make test-slow` runs them" in done.stdout


def test_under_ci_a_skipped_test_fails(alone):
    done = alone("tests/core/test_hss.py", "-k", "botans or combines", ci="true")
    assert done.returncode == 1
    assert "1 failed" in done.stdout
    assert "1 error" in done.stdout
    assert "Nothing may be skipped under CI" in done.stdout
