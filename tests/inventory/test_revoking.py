"""Revoking all that match, and a token that was stolen."""

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec

from hashroot.authority.inventory import bulk_revocation
from hashroot.errors import ConflictError, ForbiddenError, UnauthenticatedError
from hashroot.identity.principals import machine
from hashroot.models.access import TokenRequest, UserRequest
from hashroot.models.acme import BindingRequest
from hashroot.models.certificates import CertificateRequest
from hashroot.models.inventory import BulkRevocationRequest
from hashroot.operations.local import LocalOperations
from hashroot.store import jobs
from tests.api.answers import problem
from tests.firmware.helpers import create, token_holder
from tests.health.simulation import csr
from tests.inventory.test_finding import serials
from tests.nodes.cluster import ISSUERS, joined, kill
from tests.support.installation import Installation, laid_out, wait_for
from tests.support.material import make_csr


def revoke(sim, ca=None, **fields):
    job = (ca or sim.ca).revoke_matching(BulkRevocationRequest(**fields))
    sim.ca.run_job(job.id)
    return sim.ca.job(job.id)


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"q": ""},
        {"q": " * "},
        {"q": "CN=*"},
        {"name": "*"},
        {"issuer": "ecdsa", "requested_by": ""},
        {"q": None},
    ],
)
def test_a_filter_that_says_nothing_is_refused(server, body):
    for more in ({}, {"dry_run": True}):
        answer = server.api.post("/api/v1/revocations", json={"reason": "superseded"} | body | more)
        problem(answer, 400, "invalid_request")


def test_no_more_is_revoked_than_the_preview_showed(sim):
    shown, other = sim.issue("a.doomed.test"), sim.issue("a.spared.test")
    plan = sim.ca.preview_revocations(BulkRevocationRequest(q="doomed"))
    assert ([each.serial for each in plan.sample], serials(sim, status="revoked")) == (
        [shown.serial],
        [],
    )
    sim.issue("b.doomed.test")
    with pytest.raises(ConflictError, match="2 would be revoked"):
        revoke(sim, q="doomed", at_most=plan.count)
    job = revoke(sim, q="doomed", at_most=plan.count, snapshot=plan.snapshot)
    assert serials(sim, status="revoked") == [shown.serial]
    assert (job.result["count"], sim.ca.certificate(other.serial).status) == (1, "valid")
    assert "were not revoked" in job.result["warnings"][0]


def test_the_cas_own_certificates_are_left_alone_and_that_is_said(sim):
    leaf, key = sim.issue(), create(sim, algorithm="Ed25519")
    job = revoke(sim, issuer="ecdsa")
    assert serials(sim, status="revoked") == [leaf.serial]
    assert "left alone" in job.result["warnings"][0]
    assert sim.ca.certificate(key.serial).status == "valid"
    assert revoke(sim, issuer="ecdsa").result["count"] == 0


def test_a_compromise_takes_the_other_certificates_of_those_keys(sim):
    key = ec.generate_private_key(ec.SECP256R1())
    named, twin, _ = (
        sim.ca.issue(CertificateRequest(csr=make_csr(name, key=key)))
        for name in ("doomed.test", "twin.test", "third.test")
    )
    sim.revoke(named.serial, "superseded")
    plan = sim.ca.preview_revocations(BulkRevocationRequest(q="doomed", reason="keyCompromise"))
    assert (plan.count, plan.same_key) == (3, 2)
    revoke(sim, q="doomed", reason="keyCompromise")
    assert {sim.ca.certificate(x.serial).revocation_reason for x in (named, twin)} == {
        "keyCompromise"
    }


def test_a_job_whose_submitter_is_revoked_stops_and_is_a_concern(sim, monkeypatch):
    for number in range(3):
        sim.issue(f"{number}.doomed.test")
    monkeypatch.setattr(bulk_revocation, "_REVOKED_AT_ONCE", 2)
    # The pause after the first chunk.
    monkeypatch.setattr(sim.authority.stopping, "wait", lambda _: sim.ca.revoke_token("thief"))
    job = revoke(sim, token_holder(sim, "thief", "operator"), q="doomed")
    assert (job.status, len(serials(sim, status="revoked"))) == ("failed", 2)
    concern = sim.concerns()[f"revocation_unfinished:{job.id}"]
    assert (concern.severity, concern.advice[:19]) == ("critical", "2 of 3 are revoked,")
    monkeypatch.setattr(sim.authority.stopping, "wait", lambda _: None)
    assert (revoke(sim, q="doomed").result["count"], sim.concerns()) == (1, {})


def test_a_job_that_was_given_up_is_never_run_again_as_done(sim):
    sim.issue("a.doomed.test")
    job = sim.ca.revoke_matching(BulkRevocationRequest(q="doomed"))
    with sim.authority.database.read() as connection:
        stored = jobs.find(connection, job.id)
    # And then its worker dies.
    bulk_revocation.give_up(sim.authority, stored, ForbiddenError("forbidden", "no role"))
    sim.ca.run_job(job.id)
    assert sim.ca.job(job.id).status == "failed"


def test_the_two_person_rule_covers_it(sim):
    leaf = sim.issue()
    operator, admin = token_holder(sim, "op", "operator"), sim.ca
    sim.authority.settings = sim.settings.model_copy(update={"two_person_rule": True})
    assert operator.preview_revocations(BulkRevocationRequest(q="example")).count == 1
    with pytest.raises(ConflictError, match="second person"):
        revoke(sim, operator, q="example")
    (asked,) = admin.approvals().items
    with pytest.raises(ConflictError, match="is pending"):
        operator.carry_out(asked.id)
    with pytest.raises(ForbiddenError, match="own request"):
        admin.decide(asked.id, approve=True)
    assert (sim.ca.certificate(leaf.serial).status, asked.request["at_most"]) == ("valid", 1)

    LocalOperations(admin.gate, machine("second")).decide(asked.id, approve=True)
    later = sim.issue("later.example.com")
    again = operator.preview_revocations(BulkRevocationRequest(q="example"))
    job = revoke(sim, operator, q="example", snapshot=again.snapshot, at_most=again.count)
    assert [sim.ca.certificate(each.serial).status for each in (leaf, later)] == [
        "revoked",
        "valid",
    ]
    assert "were not revoked" in job.result["warnings"][0]
    with pytest.raises(ConflictError, match="second person"):
        revoke(sim, operator, q="example")
    assert "is voided" in admin.report_stolen_token("op").warnings[0]


def killed_while_revoking(ca, server):
    batch = [{"csr": make_csr(f"{n}.doomed.test"), "issuer": "ecdsa"} for n in range(1000)]
    issued = [
        x
        for _ in range(3)
        for x in server.post("certificates/batch", 200, requests=batch)["results"]
    ]
    job = server.post("revocations", 202, q="doomed", reason="cessationOfOperation")
    wait_for(lambda: server.get("certificates", status="revoked", limit=1)["items"])
    kill(server)
    assert ca.json("certificate", "count", "-q", "doomed", "--status", "valid")["count"] > 0
    return job, issued


def check_each_is_revoked_once(server, job, issued):
    wait_for(lambda: server.get(f"jobs/{job['id']}")["status"] == "done")
    server.publish_crl("ecdsa")
    listed = x509.load_der_x509_crl(server.plain.get("/crl/ecdsa.crl").content)
    audited = server.api.get("/api/v1/audit/export.jsonl?action=certificate.revoke").text
    assert {each.serial_number for each in listed} == {int(x["serial"], 16) for x in issued}
    assert len(audited.splitlines()) == len(issued)


@pytest.mark.slow
def test_it_survives_every_process_being_killed(blank_on_each_database):
    ca = blank_on_each_database.init(ISSUERS[:2])
    job, issued = killed_while_revoking(ca, ca.serve("--workers", 1))
    with ca.serve() as server:
        check_each_is_revoked_once(server, job, issued)


@pytest.mark.slow
def test_another_node_finishes_it(tmp_path, postgres):
    postgres.start()
    ca = Installation(tmp_path / "a", postgres.create_database()).init(ISSUERS[:2])
    with joined(ca, "b").serve("--workers", 1) as other:
        job, issued = killed_while_revoking(ca, ca.serve("--workers", 1))
        check_each_is_revoked_once(other, job, issued)


@pytest.mark.slow
def test_the_command_previews_asks_and_needs_no_server(blank, tmp_path):
    blank.init([laid_out("root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "root")])
    blank.run("issue", "a.doomed.test", "--out", tmp_path / "out")
    command = ("certificate", "revoke-all", "-q", "doomed")
    assert blank.json(*command, "--dry-run")["count"] == 1
    assert "a.doomed.test" in blank.run(*command, status=1, stdin="n\n").stdout
    blank.run("certificate", "revoke-all", "--yes", status=2)
    assert blank.json(*command, "--yes")["result"]["count"] == 1
    assert "q=doomed" in blank.run("job", "list").stdout
    assert len(blank.json("certificate", "list", "--status", "revoked")["items"]) == 1


def test_a_stolen_token_ends_and_shows_all_that_it_made(sim):
    thief = token_holder(sim, "stolen", "admin")
    thief.issue(CertificateRequest(csr=csr()))
    thief.create_token(TokenRequest(name="heir", role="admin"))
    thief.create_user(UserRequest(name="mallory", role="operator"))
    thief.revoke_binding(binding := thief.create_binding(BindingRequest()).id)
    report = sim.ca.report_stolen_token("stolen")
    assert (report.token.status, report.live_certificates) == ("revoked", 1)
    ways_in = {
        each.target: each.still_works for each in report.made if each.still_works is not None
    }
    assert ways_in == {"heir": True, "mallory": True, binding: False}
    assert "heir, mallory" in report.warnings[1]
    with pytest.raises(UnauthenticatedError):
        thief.issue(CertificateRequest(csr=csr()))


def test_even_the_last_admin_token_can_be_reported(blank):
    with blank.init([]).serve() as server:
        problem(server.api.delete("/api/v1/tokens/admin"), 409, "last_admin")
        assert "no admin can get in" in server.post("tokens/admin/stolen", 200)["warnings"][-1]
        server.get("tokens", 401)
    assert "admin, revoked" in blank.run("token", "activity", "admin").stdout
