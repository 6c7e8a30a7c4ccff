import subprocess
import sys

import pytest

from tests.support import CHECKOUT


@pytest.mark.slow
def test_the_rate_limits_do_not_end_the_run():
    command = [sys.executable, "-m", "bench.limits", "levels"]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)
    assert "| Levels in a plan | 3 / 30 |" in done.stdout, done.stderr
