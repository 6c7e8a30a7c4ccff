"""`Prefer: respond-async`, and what becomes of its job when a worker dies."""

import pytest

from hashroot.authority.issuers import certifying, issuer_jobs
from hashroot.authority.jobs import job_info, job_queue
from hashroot.errors import ConflictError
from hashroot.identity.principals import machine
from hashroot.models.issuers import IssuerRequest
from hashroot.store import jobs, leases
from tests.support.installation import XMSS, wait_for

ACTOR = machine("test")


def post(server, prefer="respond-async", **body):
    return server.api.post("/api/v1/issuers", json=body, headers={"Prefer": prefer})


def test_a_job_is_answered_and_ends_with_the_issuer(server):
    answer = post(server, "wait=5, Respond-Async; x", name="job-made", algorithm=XMSS)
    assert (answer.status_code, answer.headers["preference-applied"]) == (202, "respond-async")
    url = answer.headers["location"]
    assert url == f"/api/v1/jobs/{answer.json()['id']}"
    job = wait_for(lambda: (job := server.api.get(url).json())["progress"] == 100 and job)
    assert (job["status"], job["problem"]) == ("done", None)
    assert job["result"]["certificate"] == server.get("issuers/job-made")["certificate"]
    assert server.anonymous.get(url).status_code == 401
    assert server.get("jobs/%00", 404)["code"] == "unknown_job"


def test_a_job_warns_as_a_plain_request_does(server):
    brief = {"algorithm": "Ed25519", "validity": "20d"}
    plain = post(server, "none", name="brief-plain", **brief).json()["warnings"]
    url = post(server, name="brief-job", **brief).headers["location"]
    made = wait_for(lambda: server.api.get(url).json()["result"])
    assert len(made["warnings"]) == len(plain)
    assert set(made["warnings"]) >= set(server.get("issuers/brief-job")["warnings"]) != set()


def test_another_preference_changes_nothing(server):
    answer = post(server, 'x="a, respond-async, b"', name="job-not-asked", algorithm="Ed25519")
    assert answer.status_code == 201


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"algorithm": "nonsense"}, "unknown_algorithm"),
        ({"parent": "nobody"}, "unknown_issuer"),
        ({"name": "ecdsa"}, "issuer_exists"),
        ({"crl_reserve": 1024}, "bad_budget"),
    ],
)
def test_what_can_be_refused_at_once_is(server, change, code):
    assert (
        post(server, **{"name": "job-refused", "algorithm": XMSS} | change).json()["code"] == code
    )


@pytest.fixture(scope="module")
def authority(small_ca):
    with small_ca.authority() as opened:
        yield opened


class Death(BaseException):
    """Like a kill, it lets the worker record nothing."""


def die(*_):
    raise Death


def submit(authority, name, algorithm="Ed25519"):
    request = IssuerRequest(name=name, algorithm=algorithm, parent="root")
    return issuer_jobs.submit(authority, ACTOR, request)


def run(authority, job_id):
    job_queue.run_job(authority, job_id)
    return job_info.describe(authority, job_id)


def test_a_repeated_request_gets_the_same_job(authority):
    assert submit(authority, "repeated") == submit(authority, "repeated")
    with pytest.raises(ConflictError, match="is making repeated already"):
        submit(authority, "repeated", "ECDSA-P256")


@pytest.mark.parametrize("attempts_left", [1, 0])
@pytest.mark.parametrize("step", ["certify", "start_services"])
def test_a_death_midway_makes_no_second_issuer(authority, monkeypatch, step, attempts_left):
    name = f"{step}-{attempts_left}"
    job_id = submit(authority, name)
    with monkeypatch.context() as patch:
        patch.setattr(certifying, step, die)
        with pytest.raises(Death):
            run(authority, job_id)
    with authority.database.write() as connection:
        allowed = job_queue.HANDLERS[issuer_jobs.JOB].attempts
        jobs.change(connection, job_id, attempts=allowed - attempts_left)
    job = run(authority, job_id)
    if step == "certify" and not attempts_left:
        assert (job.status, name in authority.hierarchy().issuers) == ("failed", False)
    else:
        assert (job.status, len(job.result["certificates"])) == ("done", 1)


def test_a_namesake_is_not_taken_for_the_result(authority):
    job_id = submit(authority, "namesake")
    certifying.create_issuer(authority, ACTOR, IssuerRequest(name="namesake", algorithm="Ed25519"))
    job = run(authority, job_id)
    assert (job.status, job.problem.status, job.problem.code) == ("failed", 409, "issuer_exists")


def test_it_outwaits_the_claim_of_a_dead_attempt(authority, advance):
    job_id = submit(authority, "claimed")
    with leases.claim(authority.database, ["issuer:claimed"]):
        assert run(authority, job_id).status == "queued"
    advance(seconds=1)
    assert run(authority, job_id).status == "done"


def test_progress_is_recorded_and_a_stopping_worker_hands_the_job_back(
    authority, advance, monkeypatch
):
    job_id = submit(authority, "tall", XMSS)
    seen = []

    def create_key(_spec, progress):
        for done in (1, 2):
            progress(done, 3)
            seen.append(job_info.describe(authority, job_id))
            authority.stopping.set()

    with monkeypatch.context() as patch:
        patch.setattr(authority.signer, "create_key", create_key)
        job = run(authority, job_id)
    authority.stopping.clear()
    assert [(each.status, each.progress) for each in seen] == [("running", 33)]
    assert (job.status, job.problem.code) == ("queued", "worker_stopped")
    advance(seconds=1)
    assert run(authority, job_id).status == "done"
