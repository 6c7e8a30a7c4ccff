import json

import pytest
from typer.testing import CliRunner

from hashroot.cli.main import app
from tests.support.installation import QUICK, Installation, laid_out
from tests.tls.peers import Pki

_HIERARCHY = (
    *QUICK,
    laid_out("other-root", "ML-DSA-87"),
    laid_out("other", "ML-DSA-65", "other-root"),
    laid_out("hybrid-root", "ECDSA-P256", alt_algorithm="ML-DSA-65"),
    laid_out("hybrid", "ECDSA-P256", "hybrid-root", alt_algorithm="ML-DSA-65"),
    laid_out("xmss-mt", "XMSSMT-SHA2_20/4_256", "other-root", paced=False),
    laid_out("composite", "MLDSA65-ECDSA-P256-SHA512", "other-root"),
    laid_out("under-classic", "ML-DSA-65", "classic-root"),
)


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("tls-ca")).init(_HIERARCHY).serve() as ca:
        yield Pki(ca, tmp_path_factory)


@pytest.fixture
def probe(tmp_path):
    """`hashroot probe --json` in this process, where there is no CA. Errors are raised."""

    def run(address, *options, status=0):
        address = f"127.0.0.1:{address}" if isinstance(address, int) else address
        result = CliRunner().invoke(
            app,
            ["probe", address, "--json", *map(str, options)],
            env={
                "HASHROOT_DIR": str(tmp_path),
                "HASHROOT_URL": None,
                "HASHROOT_DATABASE_URL": None,
            },
            catch_exceptions=False,
        )
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    return run
