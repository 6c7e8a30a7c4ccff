"""docker-compose.yml without Docker: its own commands, run as plain processes on loopback."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

from tests.support import CHECKOUT, tool
from tests.support.installation import HASHROOT, free_port, wait_for

HOME = "/var/lib/hashroot"


def set_up(project, host="localhost"):
    script = CHECKOUT / "deploy/docker-setup.sh"
    return subprocess.run([script, host], cwd=project, capture_output=True, text=True, check=False)


def read_config(project):
    """What Compose makes of the file, given the settings in `project`."""
    files = ("--file", CHECKOUT / "docker-compose.yml", "--project-directory", project)
    arguments = (*files, "--profile", "setup", "config", "--format", "json")
    return subprocess.run(
        [tool("compose/bin/docker-compose"), *arguments],
        env={"HOME": str(project)},
        capture_output=True,
        text=True,
        check=False,
    )


class Container:
    """A service with a root folder of its own, in which only its volumes and secrets appear."""

    def __init__(self, project, config, name, servers):
        self.service = config["services"][name.partition("-")[0]]
        self.root = project / "containers" / name
        self.log = self.root / "log"
        self.port = free_port()
        self.process = None
        self._addresses = {"0.0.0.0": "127.0.0.1", "8443": self.port, "8080": free_port()}  # noqa: S104
        for folder in (HOME, "/run/secrets", "/tmp"):  # noqa: S108
            self.path(folder).mkdir(parents=True)
        for mount in self.service.get("volumes", []):
            volume = project / "volumes" / mount["source"]
            volume.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path(mount["target"]).symlink_to(volume)
        for secret in self.service.get("secrets", []):
            self.path(secret["target"]).symlink_to(config["secrets"][secret["source"]]["file"])
        wanted = {"HASHROOT_DIR": HOME, **self.service["environment"]}
        self._environment = {k: servers.get(k, self._inside(v)) for k, v in wanted.items()}

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def run(self, *extra):
        """Like `docker compose run`."""
        return self._complete([*self.service["entrypoint"], *extra])

    def run_confined(self, command, **streams):
        """With no capabilities, so that a root folder that is to be read-only really is."""
        options = self._invocation(command) | {"stdout": subprocess.PIPE} | streams
        if os.geteuid() == 0:
            drop = [shutil.which("setpriv"), "--bounding-set=-all", "--inh-caps=-all"]
            options["args"] = [*drop, *options["args"]]
        self.path(HOME).chmod(0o500 if self.service["read_only"] else 0o700)
        try:
            return subprocess.run(**options, stderr=subprocess.PIPE, timeout=120, check=False)
        finally:
            self.path(HOME).chmod(0o700)

    def health(self):
        kind, *command = self.service["healthcheck"]["test"]
        assert kind == "CMD"
        return self._complete(self._on_loopback(command))

    def start(self):
        command = self._on_loopback([*self.service["entrypoint"], *self.service["command"]])
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                **self._invocation(command), stdout=subprocess.PIPE, stderr=log
            )

    def wait_until_started(self):
        assert self.process.stdout.readline(), self.log.read_text()

    def wait_until_healthy(self):
        wait_for(lambda: self.health().returncode == 0)

    def kill(self):
        """As when a container dies: every process in it, with no warning."""
        if self.process is None:
            return
        if self.process.poll() is None:
            pid = self.process.pid
            os.kill(pid, signal.SIGSTOP)  # so that it reaps no child, and their ids stay theirs
            os.waitid(os.P_PID, pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                os.kill(int(child), signal.SIGKILL)
            self.process.kill()
        self.process.communicate()
        self.process = None

    def _inside(self, value):
        return str(self.path(value)) if value.startswith("/") else value

    def _on_loopback(self, command):
        for theirs, ours in self._addresses.items():
            command = [word.replace(theirs, str(ours)) for word in command]
        return [self._inside(word) for word in command]

    def _invocation(self, command):
        program, *arguments = command
        return {
            "args": [HASHROOT.with_name(program), *arguments],
            "env": self._environment,
            "cwd": self.path(HOME),
            "stdin": subprocess.DEVNULL,
            "text": True,
        }

    def _complete(self, command):
        options = self._invocation(command)
        return subprocess.run(**options, capture_output=True, timeout=120, check=False)


def containers(project, names, servers, kind=Container):
    config = read_config(project)
    assert config.returncode == 0, config.stderr
    return {name: kind(project, json.loads(config.stdout), name, servers) for name in names}
