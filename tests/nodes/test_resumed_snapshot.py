"""A copy of a whole CA that is started later, and can only notice that time has passed."""

import base64
import shutil
from datetime import timedelta

import pytest
from cryptography import x509

from hashroot import clock
from hashroot.authority.issuers import issuer_jobs
from hashroot.authority.jobs import job_queue
from hashroot.authority.revocation import crls
from hashroot.errors import UnavailableError
from hashroot.identity.principals import machine
from hashroot.models.issuers import IssuerRequest
from hashroot.signer import absence
from hashroot.store import jobs, ledger
from tests.deployment.receiver import Receiver
from tests.nodes.cluster import concerns, copied
from tests.support import CHECKOUT
from tests.support.acme import Client, error
from tests.support.challenges import Challenges
from tests.support.installation import XMSS, Installation, laid_out, wait_for
from tests.support.material import make_csr

# A short life, so that this small key can afford the usual CRL of 30 days.
ISSUERS = (laid_out("root", XMSS, validity="3y"), laid_out("ecdsa", "ECDSA-P256", "root"))
HELD = "root waits for an operator"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("original") / "ca").init(ISSUERS)


@pytest.fixture
def ca(original, blank):
    shutil.copytree(original.directory, blank.directory)
    blank.token = original.token
    return blank


def later(days):
    path = CHECKOUT / "tests/compatibility/set_clock"
    return {"PYTHONPATH": path, "SECONDS_AHEAD": days * 86_400}


def crl(server, issuer):
    return x509.load_der_x509_crl(server.plain.get(f"/crl/{issuer}.crl").content)


def index_of(crl):
    return int.from_bytes(crl.signature[:4])


@pytest.mark.slow
def test_the_timer_waits_for_an_operator_who_is_told_at_once(ca, tmp_path):
    snapshot = copied(ca, "snapshot")
    with ca.serve(env=later(15.5)) as server:
        spent = server.used("root")
        server.publish_crl("root")
        assert (index_of(crl(server, "root")), HELD in concerns(server)) == (spent, False)

    secret = "whsec_" + base64.b64encode(bytes(24)).decode()
    (tmp_path / "secret").write_text(secret)
    with Receiver() as receiver:
        hook = {"HASHROOT_WEBHOOK_URL": receiver.url}
        hook["HASHROOT_WEBHOOK_SECRET_FILE"] = tmp_path / "secret"
        with snapshot.serve(env=later(16) | hook) as resumed:
            assert concerns(resumed)[HELD]["severity"] == "critical"
            assert 'hashroot_key_held{issuer="root"} 1.0' in resumed.anonymous.get("/metrics").text
            wait_for(lambda: "key_held" in [e["data"]["code"] for e in receiver.events(secret)])
            # By now the timer has run, and renewed the stateless key's CRL.
            wait_for(lambda: crl(resumed, "ecdsa").next_update_utc > clock.now() + timedelta(16))
            assert resumed.used("root") == spent
            assert "key recover root" in resumed.log.read_text()
    with snapshot.serve(env=later(16)) as restarted:
        assert HELD in concerns(restarted)
        restarted.post("issuers/root/key/recover", 200)
    with snapshot.serve(env=later(18)) as server:
        server.publish_crl("root")
        assert index_of(crl(server, "root")) > spent
        assert HELD not in concerns(server)


class Running:
    """The CA in this process, under a clock that the test moves."""

    def __init__(self, authority, monkeypatch):
        self.authority, self._now = authority, clock.now()
        monkeypatch.setattr(clock, "now", lambda: self._now)

    def stop_for(self, duration):
        self._now += duration

    def run_for(self, duration):
        """As if the signer had been noting its attendance all along."""
        absence.attend(self.authority.database)
        with pytest.MonkeyPatch.context() as patched:
            patched.setattr(absence, "RESTART", timedelta.max)
            self._now += duration
            absence.attend(self.authority.database)

    def timer_signs(self):
        before = self._used()
        try:
            crls.publish_due(self.authority)
        except UnavailableError as refusal:
            if refusal.code != "key_held":
                raise
        return self._used() > before

    def _used(self):
        with self.authority.database.read() as connection:
            return sum(state.next_index for state in ledger.states(connection).values())


@pytest.fixture
def running(ca, monkeypatch):
    with ca.authority() as authority:
        yield Running(authority, monkeypatch)


DAY, MINUTE = timedelta(days=1), timedelta(minutes=1)


@pytest.mark.parametrize(
    ("ran", "stopped", "ran_again", "signs"),
    [
        (16 * DAY, 0 * DAY, 0 * DAY, True),
        (15 * DAY, MINUTE, 0 * DAY, True),
        (DAY, DAY / 2, 15 * DAY, True),
        (15 * DAY - 30 * MINUTE, 60 * MINUTE, 0 * DAY, False),
        (DAY, 2 * DAY, 15 * DAY, False),
    ],
    ids=["never off", "a restart", "off for a night", "off as it fell due", "off for days"],
)
def test_which_absences_hold_a_crl(running, ran, stopped, ran_again, signs):
    running.run_for(ran)
    running.stop_for(stopped)
    running.run_for(ran_again)
    assert running.timer_signs() == signs


def test_an_outside_witness_needs_no_operator(ca, tmp_path, request):
    (tmp_path / "outside").mkdir()
    ca.run("key", "add-witness", tmp_path / "outside")
    running = request.getfixturevalue("running")
    running.stop_for(16 * DAY)
    assert running.timer_signs()


def test_a_job_from_before_the_absence_waits_and_a_new_one_runs(running):
    authority = running.authority

    def submit(name):
        request = IssuerRequest(name=name, algorithm="Ed25519", parent="root")
        return issuer_jobs.submit(authority, machine("operator"), request)

    def run(job_id):
        job_queue.run_job(authority, job_id)
        with authority.database.read() as connection:
            return jobs.find(connection, job_id).result

    old = submit("old")
    running.stop_for(2 * DAY)
    assert run(old)["code"] == "key_held"
    assert run(submit("new"))["name"] == "new"


def test_acme_clients_wait_too(blank):
    ca = blank.init((laid_out("root", "ECDSA-P256"), laid_out("tree", XMSS, "root")))
    with Challenges() as challenges:
        environment = later(2) | challenges.environment | {"HASHROOT_ACME__REQUIRE_EAB": "false"}
        with ca.serve(env=environment) as server:
            server.api.put(
                "/api/v1/profiles/server",
                json=server.get("profiles/server")
                | {"defaults": {"classical": {"issuer": "tree"}}},
            ).raise_for_status()
            client = Client(server, challenges)
            client.register()
            order, csr = client.ready("a.example.test"), make_csr("a.example.test")
            refused = client.finalize(order, csr)
            assert error(refused) == (503, "serverInternal")
            assert "key_held" in refused.json()["detail"]
            server.publish_crl("tree")
            assert client.finalize(order, csr).json()["status"] == "valid"
