"""Backups and archives under Compose. The manual's commands are run as they are written."""

import json
import shlex
import shutil
from contextlib import ExitStack

import psycopg
import pytest

from tests.deployment import compose
from tests.manual import blocks
from tests.support.installation import XMSS, Installation, laid_out

HIERARCHY = (
    laid_out("xmss-root", XMSS),
    laid_out("classic-root", "ECDSA-P256"),
    laid_out("ecdsa", "ECDSA-P256", "classic-root"),
)


def project(directory, postgres, redis):
    directory.mkdir()
    compose.set_up(directory)
    servers = {
        "HASHROOT_DATABASE_URL": postgres.create_database(),
        "HASHROOT_BROKER_URL": redis.url,
    }
    return compose.containers(directory, ("init", "signer", "api"), servers)


def follow(script, containers, folder, cleanup):
    for line in script.splitlines():
        match shlex.split(line, comments=True)[2:]:
            case ["build", "init"]:
                continue
            case ["up", "--detach"]:
                for name in ("signer", "api"):
                    cleanup.callback(containers[name].kill)
                    containers[name].start()
                    containers[name].wait_until_started()
                continue
            case ["exec", "-T", name, *command] | ["exec", name, *command]:
                assert containers[name].process
            case ["run", "--rm", "-T", name, *command]:
                command = [*containers[name].service["entrypoint"], *command]
            case _:
                raise AssertionError(line)
        # Docker carries a container's streams through pipes.
        file = folder / command[-1]
        match command:
            case [*command, ">", _]:
                done = containers[name].run_confined(command, text=False)
                file.write_bytes(done.stdout)
            case [*command, "<", _]:
                given = {"stdin": None, "input": file.read_bytes(), "text": False}
                done = containers[name].run_confined(command, **given)
            case _:
                done = containers[name].run_confined(command, stdin=None, input="yes\n")
        assert done.returncode == 0, (line, done.stderr)


@pytest.mark.slow
def test_a_backup_restores_into_empty_volumes(tmp_path, postgres, redis):
    scripts = [each.content for each in blocks("docs/deployment.md", "sh")]
    back_up, restore = (script for script in scripts if "ca.backup" in script)
    old, new = (project(tmp_path / name, postgres, redis) for name in ("old", "new"))
    made = old["init"].run("--hierarchy", Installation(tmp_path).hierarchy_file(HIERARCHY))
    assert made.returncode == 0, made.stderr
    with ExitStack() as cleanup:
        cleanup.callback(old["signer"].kill)
        old["signer"].start()
        old["signer"].wait_until_started()
        follow(back_up, old, tmp_path, cleanup)

    passphrase = "secrets/docker/passphrase"
    (tmp_path / "new" / passphrase).unlink()
    shutil.copy(tmp_path / "old" / passphrase, tmp_path / "new" / passphrase)
    with ExitStack() as cleanup:
        follow(restore, new, tmp_path, cleanup)
        new["api"].wait_until_healthy()
        shown = new["signer"].run("key", "status", "xmss-root", "--json")
        assert json.loads(shown.stdout)["status"] == "active"
    root = "volumes/https/tls/root.pem"
    assert (tmp_path / "new" / root).read_text() == (tmp_path / "old" / root).read_text()


def test_the_worker_archives_into_a_volume(tmp_path, postgres, redis):
    compose.set_up(tmp_path)
    (tmp_path / "settings.env").write_text("HASHROOT_RETENTION__LEAVES_AFTER=400d\n")
    url = postgres.create_database()
    servers = {"HASHROOT_DATABASE_URL": url, "HASHROOT_BROKER_URL": redis.url}
    services = compose.containers(tmp_path, ("init", "signer", "api", "worker"), servers)
    init, signer, api, worker = services.values()
    made = init.run("--hierarchy", Installation(tmp_path).hierarchy_file(HIERARCHY[1:]))
    assert made.returncode == 0, made.stderr
    with ExitStack() as cleanup:
        cleanup.callback(signer.kill)
        signer.start()
        signer.wait_until_started()
        for name in ("old.test", "new.test"):
            issued = signer.run("issue", name, "--out", name)
            assert issued.returncode == 0, issued.stderr
    with psycopg.connect(url) as database:
        database.execute(
            "UPDATE certificates SET not_after = '2020-01-01' WHERE subject = 'CN=old.test'"
        )

    for words in ("run", "verify", "find old.test"):
        done = worker.run_confined(["hashroot", "archive", *words.split()])
        assert done.returncode == 0, done.stderr
    (file,) = (tmp_path / "volumes/archives").iterdir()
    assert file.name in api.run("archive", "list").stdout
