"""Schemathesis finds no 500 and no answer outside the API's description.

SCHEMATHESIS_EXAMPLES=100 makes the run longer and adds phases; SCHEMATHESIS_SEED varies it.
"""

import json
import os
import subprocess

import pytest

from tests.support import CHECKOUT
from tests.support.installation import HASHROOT, XMSS, Installation, full_chain, laid_out
from tests.support.material import make_csr

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"
CHECKS += ",response_headers_conformance,response_schema_conformance"
HIERARCHY = (
    laid_out("root", XMSS),
    laid_out("ecdsa", "ECDSA-P256", "root"),
    laid_out("spare", "ECDSA-P256", "root"),
)


def things_to_ask_about(server):
    issued = server.issue(make_csr("a.example.com"))
    for kind in ("users", "tokens"):
        server.post(kind, name="known", role="auditor")
    server.post("migrations", profile="server", source="ecdsa", target="spare")
    later = {"name": "later", "algorithm": "Ed25519"}
    job = server.api.post("/api/v1/issuers", json=later, headers={"Prefer": "respond-async"})
    in_paths = {
        "serial": issued["serial"],
        "binding": server.post("acme/bindings")["id"],
        "job_id": job.json()["id"],
    }
    return {"csr": make_csr("b.example.com"), "chain": full_chain(issued), "in_paths": in_paths}


@pytest.mark.slow
def test_every_answer_is_described(postgres, tmp_path):
    examples = os.environ.get("SCHEMATHESIS_EXAMPLES")
    phases = "coverage,fuzzing,stateful" if examples else "fuzzing"
    installation = Installation(tmp_path / "ca", postgres.create_database()).init(HIERARCHY)
    with installation.serve("--workers", 1, env={"HASHROOT_RATE_LIMITS": "false"}) as server:
        token = server.post("tokens", name="the-tester", role="admin")["token"]
        known = things_to_ask_about(server)
        run = subprocess.run(
            [
                *(HASHROOT.with_name("schemathesis"), "--no-color", "run"),
                *(f"{server.url}/openapi.json", "--url", server.url),
                *("--header", f"Authorization: Bearer {token}", "--checks", CHECKS),
                *("--phases", phases, "--max-examples", examples or "4", "--max-redirects", "0"),
                *("--seed", os.environ.get("SCHEMATHESIS_SEED", "1"), "--no-shrink"),
                *("--generation-database", "none", "--suppress-health-check", "all"),
                *("--request-timeout", "120", "--continue-on-failure"),
            ],
            cwd=tmp_path,
            env={
                "PYTHONPATH": str(CHECKOUT),
                "SCHEMATHESIS_HOOKS": "tests.api.schemathesis_hooks",
                "KNOWN": json.dumps(known),
            },
            capture_output=True,
            text=True,
            check=False,
        )
        print(run.stdout[-20_000:], run.stderr)  # noqa: T201 (pytest shows it on a failure)
        assert run.returncode == 0
        tester = server.client(token)  # the run may have revoked any other token
        assert tester.get("/api/v1/overview").is_success
        listed = tester.get("/api/v1/certificates").json()["items"]
        assert len(listed) > 1, "no request got as far as a signature"
