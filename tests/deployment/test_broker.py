"""The broker's URL, against real servers: TLS, options, Sentinel, and several nodes."""

import logging
import os
import signal
import traceback
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
from cryptography import x509

from hashroot.errors import BadInputError, UnavailableError
from hashroot.worker.app import RUN_JOB
from hashroot.worker.broker import Broker
from tests.support.installation import Installation, free_port, laid_out, wait_for
from tests.support.material import make_csr
from tests.support.redis import Redis
from tests.support.tls_files import LOOPBACK, Identity

SECRET = "hunter2"


@pytest.fixture
def send(small_ca):
    with small_ca.authority() as authority:

        def send_to(url):
            authority.settings = small_ca.settings.model_copy(update={"broker_url": url})
            broker = Broker(authority)
            broker.send(broker.queues.fresh, RUN_JOB, "id")

        yield send_to


@pytest.fixture
def pki(tmp_path):
    ca = Identity(tmp_path, "ca")
    server = Identity(tmp_path, "redis", ca, [LOOPBACK])
    client = Identity(tmp_path, "client", ca, [x509.DNSName("client.test")])
    return SimpleNamespace(
        server=(ca.certificate, server.certificate, server.key),
        misnamed=(ca.certificate, client.certificate, client.key),
        trust=f"ssl_ca_certs={ca.certificate}",
        wrong_trust=f"ssl_ca_certs={Identity(tmp_path, 'other').certificate}",
        client=f"ssl_certfile={client.certificate}&ssl_keyfile={client.key}",
    )


@contextmanager
def failing(error, complaint):
    with pytest.raises(error, match=complaint) as raised:
        yield
    assert SECRET not in "".join(traceback.format_exception(raised.value))


def test_tls_checks_the_chain_and_presents_a_client_certificate(send, pki, tmp_path, caplog):
    with Redis(tmp_path, password=SECRET, tls=pki.server) as redis:
        url = redis.url.partition("?")[0]
        for options in ("", pki.client, f"{pki.client}&{pki.wrong_trust}"):
            with failing(UnavailableError, "certificate verify failed"):
                send(f"{url}?{options}")
        with failing(UnavailableError, "cannot use the broker"):
            send(f"{url}?{pki.trust}")
        assert redis.queue_lengths() == {}
        send(f"{url}?{pki.client}&{pki.trust}")
        send(f"{url}?{pki.client}&{pki.trust}&ssl_cert_reqs=CERT_REQUIRED")
        assert "turns off a check" not in caplog.text
        send(f"{url}?{pki.client}&ssl_cert_reqs=none")
        assert "turns off a check" in caplog.text
        assert redis.queue_lengths() == {"fresh": 3}


def test_tls_checks_the_name(send, pki, tmp_path):
    redis = Redis(tmp_path, password=SECRET, tls=pki.misnamed)
    redis.client.connection_pool.connection_kwargs["ssl_check_hostname"] = False
    with redis:
        with failing(UnavailableError, "not valid for '127.0.0.1'"):
            send(redis.url)
        send(f"{redis.url}&ssl_check_hostname=false")


def test_amqps_checks_the_certificate_too(send, pki, tmp_path):
    """The handshake fails first, so any TLS server will do."""
    with (
        Redis(tmp_path, tls=pki.server) as server,
        failing(UnavailableError, "certificate verify failed"),
    ):
        send(f"amqps://user:{SECRET}@127.0.0.1:{server.port}//")


def test_options_take_effect(send, redis):
    redis.client.execute_command("ACL", "SETUSER", "ca", "on", ">a;b:c@d/+", "~ca:*", "+@all")
    options = "db=3&global_keyprefix=ca:&socket_timeout=9&health_check_interval=7&heartbeat=0"
    send(f"redis://ca:a;b:c@d%2F+@127.0.0.1:{redis.port}?{options}")
    assert list(redis.client.info("keyspace")) == ["db3"]


def test_a_list_of_plain_servers_is_no_failover(send, redis, caplog):
    send(f"{redis.url};redis://127.0.0.1:{free_port()}")
    assert "only the first server" in caplog.text
    assert redis.queue_lengths() == {"fresh": 1}


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("redis://:SECRET@HOST/0?sockettimeout=5", "sockettimeout: is not a known field"),
        ("redis://:SECRET@HOST/0?socket_timeout=soon", "socket_timeout: .* number"),
        ("redis://:SECRET@HOST/0?master_name=a", "must then begin with sentinel://"),
        ("redis://:SECRET@HOST/zero", "must look like"),
        ("redis://:SECRET/x@HOST/0", "percent-encoded"),
        ("redis://:SECRET#x@HOST/0", "percent-encoded"),
        ("redis://HOST?SECRET=x@HOST/0", "percent-encoded"),
        ("redis://HOST?SECRET@HOST/0", "percent-encoded"),
        ("rediss://:SECRET@HOST?ssl_ca_certs=/absent", "ssl_ca_certs=/absent.*No such file"),
        ("rediss://:SECRET@HOST?ssl_certfile=/dev/null", "ssl_certfile=/dev/null"),
        ("rediss://:SECRET@HOST?ssl_cert_reqs=yes", "ssl_cert_reqs: .*required"),
        ("rediss://:SECRET@HOST;redis://HOST", "different kinds"),
        ("sentinel://:SECRET@HOST", "needs .master_name="),
        ("sentinel://:SECRET@HOST,HOST?master_name=a", "must look like"),
        ("amqp://a:SECRET@HOST//?colour=red", "an option"),
        pytest.param("redis://:SECRET@HOST/?" + "&" * 20_000, "longer than", id="long"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(send, url, complaint):
    with failing(BadInputError, complaint):
        send(url.replace("SECRET", SECRET).replace("HOST", f"127.0.0.1:{free_port()}"))


def run_a_job(server, name):
    body = {"name": name, "algorithm": "Ed25519"}
    answer = server.api.post("/api/v1/issuers", json=body, headers={"Prefer": "respond-async"})
    wait_for(lambda: server.api.get(answer.headers["location"]).json()["status"] == "done", 120)
    return server.api.get(answer.headers["location"]).json()


def test_the_variables_of_another_application_are_ignored(small_ca, redis, tmp_path):
    with Redis(tmp_path / "theirs") as theirs:
        urls = ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND")
        environment = {f"CELERY_{name}": theirs.url for name in urls}
        for name in ("CELERY_CONFIG_MODULE", "CELERY_LOADER", "DJANGO_SETTINGS_MODULE"):
            environment[name] = "their.module"
        with small_ca.serve(env=environment | {"HASHROOT_BROKER_URL": redis.url}) as server:
            run_a_job(server, "not-theirs")
        assert theirs.client.keys() == []
        assert "CELERY_BROKER_URL is ignored" in server.log.read_text()
        assert theirs._password not in server.log.read_text()


@pytest.fixture
def sentinel(pki, tmp_path):
    """A master, its replica and a Sentinel, all with TLS and passwords."""
    with ExitStack() as stack:

        def start(name, *arguments, password=SECRET):
            server = Redis(tmp_path / name, *arguments, password=password, tls=pki.server)
            return stack.enter_context(server)

        master = start("master", "--repl-diskless-sync-delay", 0)
        replica = start("replica", "--replicaof", "127.0.0.1", master.port, "--masterauth", SECRET)
        wait_for(lambda: replica.client.info()["master_link_status"] == "up")
        configuration = tmp_path / "sentinel.conf"
        configuration.write_text(
            f"sentinel monitor ca 127.0.0.1 {master.port} 1\nsentinel auth-pass ca {SECRET}\n"
            "sentinel down-after-milliseconds ca 3000\nsentinel failover-timeout ca 10000\n"
        )
        watcher = start("sentinel", configuration, "--sentinel", password=f"{SECRET}+too")
        wait_for(lambda: watcher.client.sentinel_slaves("ca"))
        # The first Sentinel in the list is down.
        servers = (
            f"sentinel://:{SECRET}@127.0.0.1:{free_port()};sentinel://127.0.0.1:{watcher.port}"
        )
        url = f"{servers}/0?master_name=ca&sentinel_password={SECRET}+too&{pki.client}"
        yield SimpleNamespace(master=master, replica=replica, url=url)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "hung"])
def test_jobs_go_on_after_a_sentinel_failover(small_ca, sentinel, pki, fault):
    # Not as a context manager, which allows no traceback: Celery logs one for a lost broker.
    server = small_ca.serve(env={"HASHROOT_BROKER_URL": f"{sentinel.url}&{pki.trust}"})
    try:
        run_a_job(server, f"before-{fault}")
        os.kill(sentinel.master._server.pid, fault)
        run_a_job(server, f"after-{fault}")
        wait_for(lambda: server.anonymous.get("/readyz").is_success)
        assert sentinel.replica.client.info("commandstats")["cmdstat_brpop"]["calls"]
    finally:
        server.process.terminate()
        server.process.communicate()
    assert SECRET not in server.log.read_text()


def test_a_sentinel_is_checked_as_redis_is(send, sentinel, pki, caplog):
    caplog.set_level(logging.INFO)
    with failing(UnavailableError, r"^[^<]*127.0.0.1:\d+ - [^<]*certificate verify failed"):
        send(f"{sentinel.url}&{pki.wrong_trust}")
    with failing(UnavailableError, "No master found for 'other'"):
        send(f"{sentinel.url}&{pki.trust}&master_name=other")
    with failing(UnavailableError, "invalid username-password"):
        send(f"{sentinel.url}&{pki.trust}&sentinel_password=wrong")
    assert SECRET not in caplog.text


@pytest.mark.slow
def test_several_schedulers_repeat_no_work(tmp_path, postgres, redis):
    issuers = [laid_out("root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "root")]
    ca = Installation(tmp_path / "ca", postgres.create_database()).init(issuers)
    socket = tmp_path / "signer.sock"
    environment = {"HASHROOT_BROKER_URL": redis.url, "HASHROOT_SIGNER_SOCKET": socket}
    with ca.signer(socket), ca.serve(env=environment) as one, ca.serve(env=environment) as two:

        def crl():
            return x509.load_der_x509_crl(two.plain.get("/crl/ecdsa.crl").content)

        wait_for(lambda: two.plain.get("/crl/ecdsa.crl").is_success)
        for count, server in enumerate((one, two, one), 1):
            serial = server.issue(make_csr("a.example.com"))["serial"]
            server.post(f"certificates/{serial}/revoke", 200)
            wait_for(lambda count=count: len(crl()) == count)
            assert run_a_job(server, f"job-{count}")["attempts"] == 1
    events = ca.json("audit", "list", "--action", "crl.publish")["items"]
    published = [each["details"]["entries"] for each in events if each["target"] == "ecdsa"]
    assert sorted(published) == [0, 1, 2, 3]
