import os
import re
import subprocess

import pytest

from hashroot.pkix.certificate import read_certificates
from tests.support import CHECKOUT
from tests.support.installation import HASHROOT


@pytest.mark.slow
def test_the_guides_commands_lead_to_a_quantum_safe_chain(blank):
    blocks = re.findall(r"```sh\n(.*?)```", (CHECKOUT / "docs/migration.md").read_text(), re.DOTALL)
    with blank.init().serve(tls=True) as server:
        script = "".join(blocks).replace("https://localhost:8443", server.url)
        path = f"{HASHROOT.parent}{os.pathsep}{os.environ['PATH']}"
        ran = subprocess.run(
            ["/bin/bash", "-euxc", script],
            cwd=blank.directory,
            env=blank.environment_with({"PATH": path, "no_proxy": "*"}),
            capture_output=True,
            text=True,
            check=False,
        )
        assert ran.returncode == 0, ran.stderr
        assert [each["phase"] for each in server.get("migrations")["items"]] == ["finished"] * 2
    leaf, _ = read_certificates((blank.directory / "out/www/fullchain.pem").read_bytes())
    assert leaf.public_key.algorithm.name == "ML-DSA-65"
    assert "ml-dsa-2" in leaf.issuer.rfc4514_string()
