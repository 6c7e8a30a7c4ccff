"""The commands of docs/tls.md, as they are written there."""

import os
import re
import subprocess

import pytest

from tests.support import CHECKOUT
from tests.support.installation import HASHROOT
from tests.tls.peers import listening

_ANSWERS = {
    "Under the SLH-DSA root": "olleh",
    "Under the XMSS root": "ML-DSA-65 under XMSS-SHA2_10_256\nreceived b'hello",
}


@pytest.mark.parametrize("heading", _ANSWERS)
def test_the_recipe_works(pki, openssl, tmp_path, heading):
    section = (CHECKOUT / "docs/tls.md").read_text().split(f"### {heading}\n")[1].split("\n##")[0]
    prepare, serve, call = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
    (tmp_path / "examples").symlink_to(CHECKOUT / "examples")
    path = f"{HASHROOT.parent}:{openssl.path.parent}:{os.environ['PATH']}"
    env = pki.ca.installation.environment_with({"PATH": path, "OPENSSL_CONF": os.devnull})

    def run(script):
        done = subprocess.run(
            ["sh", "-ec", script],
            cwd=tmp_path,
            env=env,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(prepare)
    with listening(
        "sh", "-c", f"exec {serve.replace('4433', '0')}", env=env, cwd=tmp_path
    ) as server:
        assert _ANSWERS[heading] in run(call.replace("4433", str(server.port)))
