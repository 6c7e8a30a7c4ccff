import re
import subprocess

import pytest

from tests.manual import blocks
from tests.support import CHECKOUT
from tests.support.installation import HASHROOT

GUIDE = "docs/firmware.md"


@pytest.mark.slow
def test_the_guide_leads_from_init_to_a_booted_image(blank, tmp_path):
    clone = tmp_path / "clone"
    clone.mkdir()
    (clone / ".venv").symlink_to(HASHROOT.parent.parent)
    for name in ("Makefile", "core"):
        (clone / name).symlink_to(CHECKOUT / name)
    ran = subprocess.run(
        ["/bin/bash", "-euxc", "".join(each.content for each in blocks(GUIDE, "sh"))],
        cwd=clone,
        env=blank.environment_with({"HOME": tmp_path, "HASHROOT_DIR": None}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    booted, changed, revoked = (each.content for each in blocks(GUIDE, "text"))
    board = "".join(re.findall(r"^(?:boot|app): .*\n", ran.stdout, re.MULTILINE))
    assert board == booted + changed + revoked + booted
    assert ran.stdout.count("it did not boot") == 2
    assert "not one of ours" in ran.stdout
