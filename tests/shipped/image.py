"""Commands in the image that scripts/test-image.sh built, by buildah, on this machine's network."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.deployment import compose


def buildah(*arguments):
    done = subprocess.run(["buildah", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def descendants(pid):
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(FileNotFoundError, ProcessLookupError):
            for child in map(int, listing.read_text().split()):
                yield child
                yield from descendants(child)


def end(process):
    """buildah stands between the test and the command, and passes no SIGKILL on."""
    if process.poll() is None:
        for pid in reversed([*descendants(process.pid)]):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    process.communicate()


class Image:
    """buildah applies the image's user, environment and folder, but not its entry point."""

    def __enter__(self):
        self._container = buildah("from", "--pull-never", "localhost/hashroot")
        self.root = Path(buildah("mount", self._container))
        self.config = json.loads(buildah("inspect", self._container))["OCIv1"]["config"]
        return self

    def __exit__(self, *_):
        buildah("rm", self._container)

    def new_volume(self, folder, target):
        """Docker gives a new volume the owner, mode and contents of the folder that it covers."""
        subprocess.run(["cp", "-aT", self.root / target.lstrip("/"), folder], check=True)
        return folder

    def command(self, words, mounts=(), environment=None):
        options = [f"--volume={each}" for each in mounts]
        options += [f"--env={name}={value}" for name, value in (environment or {}).items()]
        return ["buildah", "run", "--cap-drop=all", *options, self._container, "--", *words]


class Service(compose.Container):
    """A service of docker-compose.yml, in the image and with real mounts."""

    def __init__(self, image, project, config, name, servers):
        super().__init__(project, config, name, servers)
        self._image = image
        # buildah cannot make the root read-only, but the user can write nowhere else that matters.
        home = image.new_volume(self.root / "home", compose.HOME)
        self._mounts = [
            f"{home}:{compose.HOME}:{'ro' if self.service.get('read_only') else 'rw'}",
            f"{image.new_volume(self.root / 'tmp', '/tmp')}:/tmp",  # noqa: S108
        ]
        for mount in self.service.get("volumes", []):
            volume = project / "volumes" / mount["source"]
            if volume.stat().st_uid == 0:
                image.new_volume(volume, mount["target"])
            mode = "ro" if mount.get("read_only") else "rw"
            self._mounts.append(f"{volume}:{mount['target']}:{mode}")
        for secret in self.service.get("secrets", []):
            file = config["secrets"][secret["source"]]["file"]
            self._mounts.append(f"{file}:{secret['target']}:ro")

    def run_confined(self, command, **streams):
        options = self._invocation(command) | streams
        return subprocess.run(**options, capture_output=True, timeout=300, check=False)

    def kill(self):
        if self.process:
            end(self.process)
            self.process = None

    def _inside(self, value):
        return value

    def _invocation(self, command):
        settings = {k: v for k, v in self._environment.items() if k != "HASHROOT_DIR"}
        arguments = self._image.command(command, self._mounts, settings)
        return {"args": arguments, "stdin": subprocess.DEVNULL, "text": True}
