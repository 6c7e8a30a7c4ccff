import pytest

from tests.support.console import unique
from tests.support.installation import Installation
from tests.support.material import make_csr


@pytest.fixture(scope="session")
def ca(tmp_path_factory):
    """Each test works on a profile and on issuers of its own."""
    installation = Installation(tmp_path_factory.mktemp("fleet-ca")).init()
    with installation.serve(env={"HASHROOT_RATE_LIMITS": "false"}) as server:
        yield server


class Profile:
    def __init__(self, server, issuer="ecdsa", root="classic-root", **more):
        self.server, self.name = server, unique("fleet")
        defaults = {"classical": {"issuer": issuer, "root": root}, "ml-dsa": {"issuer": "ml-dsa"}}
        body = {"extended_key_usages": ["serverAuth"], "acme": True, "defaults": defaults} | more
        server.api.put(
            f"/api/v1/profiles/{self.name}", json=body | {"name": self.name}
        ).raise_for_status()

    def issue(self, name, status=201, **options):
        return self.server.issue(make_csr(name), status, profile=self.name, **options)

    def start(self, source, target, status=201, **options):
        body = {"profile": self.name, "source": source, "target": target} | options
        return self.server.post("migrations", status, **body)

    def step(self, verb, status=200, **body):
        return self.server.post(f"migrations/{self.name}/{verb}", status, **body)

    def status(self, **query):
        return self.server.get(f"migrations/{self.name}", **query)
