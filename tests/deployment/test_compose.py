"""The compose file: what it grants each service, and its commands under load and crashes."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import psycopg
import pytest

from tests.deployment import compose
from tests.deployment.load import LoadBalancer, PatientClient
from tests.support import CHECKOUT
from tests.support.challenges import Challenges
from tests.support.installation import Installation, laid_out, wait_for
from tests.support.material import parse
from tests.support.postgres import Postgres

SERVICES = ("signer", "api-1", "api-2", "worker-1", "worker-2", "scheduler")
HIERARCHY = (
    laid_out("classic-root", "ECDSA-P256"),
    laid_out("ecdsa", "ECDSA-P256", "classic-root", validity="100d"),
)
WAVE = 5


def test_there_is_no_default_secret(tmp_path):
    refused = compose.read_config(tmp_path)
    assert refused.returncode != 0
    assert "run deploy/docker-setup.sh" in refused.stderr
    drawn = []
    for project in (tmp_path / "one", tmp_path / "two"):
        project.mkdir()
        assert compose.set_up(project).returncode == 0
        files = [project / ".env", *sorted(project.glob("secrets/docker/*"))]
        lines = [line for file in files for line in file.read_text().split()]
        assert compose.set_up(project).returncode == 1
        assert lines == [line for file in files for line in file.read_text().split()]
        assert not any(path.stat().st_mode & 0o077 for path in (files[0], files[1].parent))
        drawn += [line for line in lines if "_URL=" not in line]
    assert len(set(drawn)) == len(drawn) == 8


def test_only_the_signer_and_init_reach_the_keys(tmp_path):
    compose.set_up(tmp_path)
    services = json.loads(compose.read_config(tmp_path).stdout)["services"]

    def mentioning(word):
        return {name for name, service in services.items() if word in json.dumps(service).lower()}

    assert mentioning("ca_keys") == mentioning("passphrase") == {"signer", "init"}
    assert mentioning('"published"') == {"api"}
    assert mentioning("healthcheck") == services.keys() - {"init"}
    assert f"HASHROOT_DIR={compose.HOME}" in (CHECKOUT / "Dockerfile").read_text()


@pytest.fixture
def stack(tmp_path, redis, receiver):
    with ExitStack() as cleanup:
        postgres = cleanup.enter_context(Postgres())  # its own, since it is to be killed
        challenges = cleanup.enter_context(Challenges())
        settings = challenges.environment | {
            "HASHROOT_ACME__REQUIRE_EAB": "false",
            "HASHROOT_RATE_LIMITS": "false",
            "HASHROOT_WEBHOOK_URL": receiver.url,
        }
        compose.set_up(tmp_path)
        (tmp_path / "settings.env").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        with (tmp_path / ".env").open("a") as file:
            file.write("WEB_PROCESSES=1\n")
        database_url = postgres.create_database()
        servers = {"HASHROOT_DATABASE_URL": database_url, "HASHROOT_BROKER_URL": redis.url}
        containers = compose.containers(tmp_path, ("init", *SERVICES), servers)
        layout = Installation(tmp_path).hierarchy_file(HIERARCHY)
        made = containers.pop("init").run("--hierarchy", layout, "--json")
        assert made.returncode == 0, made.stderr
        for container in containers.values():
            cleanup.callback(container.kill)
        balancer = LoadBalancer(
            [containers["api-1"].port, containers["api-2"].port],
            tmp_path / "volumes/https/tls/root.pem",
        )
        http = httpx.Client(base_url="https://localhost:8443", transport=balancer, timeout=60)
        yield SimpleNamespace(
            containers=containers,
            postgres=postgres,
            database_url=database_url,
            challenges=challenges,
            anonymous=cleanup.enter_context(closing(http)),
            admin={"Authorization": f"Bearer {json.loads(made.stdout)['admin_token']}"},
        )


class HeldPage:
    """A right answer to a challenge, which the web server keeps back until it is released."""

    def __init__(self):
        self.asked, self.released = threading.Event(), threading.Event()

    def proof(self, client, authorization):
        token = client.get(authorization)["challenges"][0]["token"]
        self._proof = f"{token}.{client.key.thumbprint}"
        return self

    def encode(self):
        self.asked.set()
        self.released.wait(60)
        return self._proof.encode()


class Load(ExitStack):
    def __init__(self, stack):
        super().__init__()
        self.orders = {}
        self._stack = stack
        self._pool = self.enter_context(ThreadPoolExecutor(100))
        self._abandoned = threading.Event()
        self.callback(self._abandoned.set)

    def order(self, name, proof=None, delay=0):
        def run():
            time.sleep(delay)
            client = PatientClient(self._stack, self._stack.challenges, self._abandoned)
            return client.see_through(name, proof)

        self.orders[name] = self._pool.submit(run)
        return self.orders[name]

    def wave(self, label):
        """Returns when the first of its orders ends, with the others at every earlier step."""
        self.order(f"wrong.{label}.test", lambda *_: "not the proof")
        wave = [self.order(f"n{n}.{label}.test", delay=n * 0.08) for n in range(WAVE)]
        wait_for(lambda: any(order.done() and order.result() for order in wave), 180)


@pytest.mark.slow
def test_orders_survive_the_death_of_every_process(stack, redis, receiver, tmp_path):
    containers = stack.containers
    first = [containers[name] for name in SERVICES if name != "worker-2"]
    for container in first:
        container.start()
    for container in first:
        container.wait_until_started()

    with Load(stack) as load:
        # With one worker, it is certain which one dies in the middle of this validation.
        held = HeldPage()
        load.order("held.test", held.proof)
        assert held.asked.wait(60)
        containers["worker-1"].kill()
        held.released.set()
        for name in ("worker-1", "worker-2"):
            containers[name].start()
        victims = containers | {"postgres": stack.postgres, "redis": redis}
        for name in ("api-1", "postgres", "worker-2", "api-2", "redis"):
            load.wave(name)
            victims[name].kill()
            if name == "redis":
                load.order("during.redis.test")
                key_job = _ask_for_a_key(stack)
            victims[name].start()
            if name.startswith("api"):
                containers[name].wait_until_started()
        for name in ("signer", "api-2", "worker-2", "scheduler"):
            containers[name].wait_until_healthy()
        endings = {name: order.result() for name, order in load.orders.items()}

    _check_endings(stack, endings)
    wait_for(lambda: stack.anonymous.get(key_job, headers=stack.admin).json()["status"] == "done")
    events = wait_for(lambda: receiver.events((tmp_path / "secrets/docker/webhook").read_text()))
    assert {(e["data"]["issuer"], e["data"]["level"]) for e in events} == {("ecdsa", "180d")}
    assert len({headers["webhook-id"] for _, headers, _ in receiver.requests}) == 1
    # The others mount this volume, and their root, read-only.
    assert [path.name for path in (tmp_path / "volumes/socket").iterdir()] == ["signer.sock"]
    for name, container in containers.items():
        mounted = {Path(mount["target"]).name for mount in container.service.get("volumes", [])}
        assert {path.name for path in container.path(compose.HOME).iterdir()} == mounted
        assert ("ca_keys" in mounted) == (name == "signer")
        container.process.terminate()
    assert [container.process.wait(60) for container in containers.values()] == [0] * len(SERVICES)


def _ask_for_a_key(stack):
    answer = stack.anonymous.post(
        "/api/v1/issuers",
        json={"name": "late", "algorithm": "ML-DSA-65"},
        headers=stack.admin | {"Prefer": "respond-async"},
    )
    assert answer.status_code == 202
    return answer.headers["location"]


def _check_endings(stack, endings):
    handed_out = {}
    for name, (order, chains) in endings.items():
        if order["status"] == "valid":
            assert not name.startswith("wrong.")
            (chain,) = chains
            handed_out[name] = parse(chain).serial_number
            continue
        assert order["status"] == "invalid"
        assert name in order["error"]["detail"]
        # Only a machine too busy to serve its challenge in time may fail a right answer.
        causes = {"connection", "dns"} | ({"incorrectResponse"} if "wrong" in name else set())
        assert order["error"]["type"].rpartition(":")[2] in causes, order
    with psycopg.connect(stack.database_url) as database:
        stored = database.execute("SELECT names, serial FROM certificates WHERE profile = 'server'")
        issued = [(names[0].removeprefix("DNS:"), int(serial, 16)) for names, serial in stored]
        statuses = [status for (status,) in database.execute("SELECT status FROM acme_orders")]
        (retried,) = database.execute("SELECT count(*) FROM jobs WHERE attempts > 1").fetchone()
    assert sorted(issued) == sorted(handed_out.items())
    assert sorted(statuses) == sorted(order["status"] for order, _ in endings.values())
    assert "held.test" in handed_out
    assert retried
