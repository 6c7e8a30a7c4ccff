import subprocess
import sys

import pytest

from tests.support import CHECKOUT


def scale(*arguments):
    command = [sys.executable, "-m", "bench.scale", *arguments]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_it_fills_a_database_and_measures():
    done = scale("crl", "--rounds", "1", "--entries", "40")
    assert done.returncode == 0, done.stderr
    sizes = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("| ")]
    assert sizes == ["Entries", "10", "20", "40"]


def test_an_unknown_case_is_named():
    done = scale("crls")
    assert (done.returncode, done.stdout) == (2, "")
    assert "there is no case crls" in done.stderr


@pytest.mark.slow
def test_the_shards_case_runs():
    done = scale("shards", "--rounds", "1", "--entries", "40")
    assert "The largest of 64 shards" in done.stdout, done.stderr


@pytest.mark.slow
def test_the_import_case_merges_every_entry():
    done = scale("import", "--certificates", "10000", "--entries", "40")
    assert "beside importing 40 in" in done.stdout, done.stderr
