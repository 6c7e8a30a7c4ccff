"""What the pipeline and the operations do, they do for every door."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.acme import Client, csr_field
from tests.support.console import signed_in, unique
from tests.support.installation import Installation, laid_out, wait_for
from tests.support.material import make_csr

ISSUERS = (laid_out("root", "Ed25519"), laid_out("ecdsa", "Ed25519", "root"))


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("doors")).init(ISSUERS).serve() as server:
        yield server


def counted(server, name, **labels):
    families = text_string_to_metric_families(server.anonymous.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def door(server, name):
    """A function that asks for one certificate, and returns the HTTP status."""
    csr = make_csr("a.example")
    if name == "REST":
        return lambda: server.api.post("/api/v1/certificates", json={"csr": csr}).status_code
    if name == "console":
        user = signed_in(server, "operator")
        return lambda: user.post("/console/issue", csr=csr, once=unique("k")[2:]).status_code
    client = Client(server).register(
        server.post("acme/bindings", preauthorized=True, names=["a.example"])
    )
    fields = {"csr": csr_field(csr)}
    return lambda: client.post(client.order("a.example")["finalize"], fields).status_code


@pytest.mark.parametrize("name", ["REST", "ACME", "console"])
def test_a_certificate_is_counted(ca, name):
    ask, before = door(ca, name), counted(ca, "hashroot_certificates_issued_total")
    assert ask() < 400
    assert counted(ca, "hashroot_certificates_issued_total") == before + 1


@pytest.mark.parametrize("name", ["REST", "ACME", "console"])
def test_an_outage_of_the_signer_is_counted(ca, tmp_path, name):
    with ca.installation.serve(env={"HASHROOT_SIGNER_SOCKET": tmp_path / "none"}) as server:
        assert door(server, name)() == 503
        assert counted(server, "hashroot_issuance_failures_total", code="signer_unavailable") == 1


def test_a_form_that_is_sent_twice_at_once_gets_its_one_certificate_twice(ca):
    user, fields = signed_in(ca, "operator"), {"csr": make_csr("twice.example"), "once": "k"}
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: user.post("/console/issue", **fields), range(8)))
    (issued,) = ca.get("certificates", name="twice.example")["items"]
    locations = {each.headers.get("location") for each in answers}
    assert {x.partition("?")[0] for x in locations} == {f"/console/certificates/{issued['serial']}"}


@pytest.mark.slow
def test_the_consoles_planner_draws_on_the_same_allowance_as_rest(blank):
    def is_throttled():
        # A body is charged for by its size, even one that cannot be read.
        server.api.post("/api/v1/plan", content=b" " * 1_000_000)
        return user.get("/console/plan/ranking").status_code == 429

    with blank.init(ISSUERS).serve() as server:
        user = signed_in(server, "auditor")
        assert not is_throttled()
        wait_for(is_throttled)


@pytest.mark.parametrize("role", ["auditor", "operator"])
def test_whoever_may_preview_a_migration_over_rest_may_in_the_console(ca, role):
    user = signed_in(ca, role)
    fields = {"profile": "server", "source": "ecdsa", "target": "ecdsa", "key_algorithm": "Ed25519"}
    assert 'name="source"' in user.get("/console/migrations").text
    preview = user.post("/console/migrations", **fields)
    assert preview.status_code == 200
    assert not re.search(r'name="confirmed"', preview.text)
    assert user.post("/console/migrations", confirmed="yes", **fields).status_code == 403
    assert ca.get("migrations")["items"] == []
