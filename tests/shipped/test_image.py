"""A CA from the Dockerfile's image, as its own user. scripts/test-image.sh builds the image."""

import json
import os
import re
import shutil
import signal
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import httpx
import pytest

from tests.deployment import compose
from tests.deployment.test_compose_backup import follow
from tests.manual import blocks
from tests.shipped.image import Image, Service, descendants, end
from tests.support.installation import PASSPHRASE, free_port, wait_for
from tests.support.material import make_csr

USER = 10001
DAEMONS = ("signer", "api", "worker", "scheduler")


@pytest.fixture(scope="module")
def image():
    with Image() as built:
        yield built


class Alone:
    """Like `docker run` with one volume, which holds a whole CA on SQLite."""

    def __init__(self, image, folder):
        self.image, self.home = image, image.new_volume(folder, compose.HOME)

    def command(self, *arguments):
        words = [*self.image.config["Entrypoint"], *map(str, arguments)]
        mounts = [f"{self.home}:{compose.HOME}"]
        return self.image.command(words, mounts, {"HASHROOT_PASSPHRASE": PASSPHRASE})

    def run(self, *arguments, given=b""):
        command = self.command(*arguments)
        done = subprocess.run(command, input=given, capture_output=True, timeout=600, check=False)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout

    @contextmanager
    def serving(self):
        port = free_port()
        command = self.command("serve", "--host", "127.0.0.1", "--port", port, "--http-port", 0)
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        try:
            assert b"is serving" in process.stdout.readline()
            supervisor, *_ = inside = processes_inside(process)
            for status in inside.values():
                assert re.search(rf"^Uid:(\t{USER}){{4}}$", status, re.MULTILINE)
                assert re.search(r"^CapEff:\t0+$", status, re.MULTILINE)
            yield port
            os.kill(supervisor, signal.SIGTERM)
            assert process.wait(30) == 0
        finally:
            end(process)


def processes_inside(process):
    statuses = {pid: Path(f"/proc/{pid}/status").read_text() for pid in descendants(process.pid)}
    return {pid: each for pid, each in statuses.items() if re.match(r"Name:\t(hashr|pyth)", each)}


@contextmanager
def api(port, root, token):
    with httpx.Client(
        base_url=f"https://127.0.0.1:{port}/api/v1/",
        verify=ssl.create_default_context(cafile=root),
        headers={"Authorization": f"Bearer {token}"},
        timeout=60,
        trust_env=False,
    ) as client:
        yield client


def issue(client, name):
    answer = client.post("certificates", json={"csr": make_csr(name)})
    assert answer.status_code == 201, answer.text
    return answer.json()


def test_it_holds_no_compiler_and_no_source(image):
    for name in ("usr/bin/cc", "usr/bin/cargo", "source"):
        assert not os.path.lexists(image.root / name)


def test_a_ca_is_made_served_backed_up_and_restored(image, tmp_path):
    old, new = Alone(image, tmp_path / "old"), Alone(image, tmp_path / "new")
    token = json.loads(old.run("init", "--json"))["admin_token"]
    root = old.home / "data/tls/root.pem"
    with old.serving() as port, api(port, root, token) as client:
        serial = issue(client, "rest.example.test")["serial"]
        for key in ("ML-DSA-65", "Falcon-512"):
            old.run("issue", "a.example.test", "--key-algorithm", key, "--out", key)
            old.run("verify", f"{key}/fullchain.pem", "--trust", f"{key}/root.pem")
        backup = old.run("backup", "-")

    new.run("restore", "-", given=backup)
    with new.serving() as port, api(port, root, token) as client:
        assert client.get(f"certificates/{serial}").json()["status"] == "valid"
        issue(client, "later.example.test")
    assert {path.lstat().st_uid for each in (old, new) for path in each.home.rglob("*")} == {USER}


def project(image, directory, postgres, redis):
    directory.mkdir()
    compose.set_up(directory)
    servers = {
        "HASHROOT_DATABASE_URL": postgres.create_database(),
        "HASHROOT_BROKER_URL": redis.url,
    }
    return compose.containers(directory, ("init", *DAEMONS), servers, partial(Service, image))


def test_composes_services_issue_and_follow_the_manuals_backup(image, tmp_path, postgres, redis):
    scripts = [each.content for each in blocks("docs/deployment.md", "sh")]
    back_up, restore = (script for script in scripts if "ca.backup" in script)
    old, new = (project(image, tmp_path / name, postgres, redis) for name in ("old", "new"))
    made = old["init"].run_confined([*old["init"].service["entrypoint"], "--json"])
    assert made.returncode == 0, made.stderr
    trust = (tmp_path / "old/volumes/https/tls/root.pem", json.loads(made.stdout)["admin_token"])

    with ExitStack() as cleanup:
        for name in DAEMONS:
            cleanup.callback(old[name].kill)
            old[name].start()
            old[name].wait_until_started()
        for name in DAEMONS:
            old[name].wait_until_healthy()
        with api(old["api"].port, *trust) as client:
            serial = issue(client, "rest.example.test")["serial"]
            # Only the worker can do this.
            wanted = {"name": "new", "algorithm": "ML-DSA-44"}
            job = client.post("issuers", json=wanted, headers={"Prefer": "respond-async"})
            assert job.status_code == 202, job.text
            address = job.headers["location"].partition("/api/v1/")[2]
            wait_for(lambda: client.get(address).json()["status"] == "done")
        follow(back_up, old, tmp_path, cleanup)

    passphrase = "secrets/docker/passphrase"
    shutil.copy(tmp_path / "old" / passphrase, tmp_path / "new" / passphrase)
    with ExitStack() as cleanup:
        follow(restore, new, tmp_path, cleanup)
        new["api"].wait_until_healthy()
        with api(new["api"].port, *trust) as client:
            assert client.get(f"certificates/{serial}").json()["status"] == "valid"
            issue(client, "later.example.test")
