"""Starting servers, and reading what they use."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
TOOLS = CHECKOUT / ".tools"
HOST = "127.0.0.1"

_PATIENCE_SECONDS = 120


class BenchError(Exception):
    """The figures would mean nothing."""


@dataclass(frozen=True)
class Group:
    """A process with its descendants."""

    leader: int

    def members(self) -> list[int]:
        found = [self.leader]
        for member in found:
            with suppress(OSError):  # it ended while we looked
                for children in Path(f"/proc/{member}/task").glob("*/children"):
                    found.extend(map(int, children.read_text().split()))
        return found

    def cpu_seconds(self) -> float:
        """User and system time, with that of the members that have ended."""
        fields = (text.rpartition(")")[2].split() for text in self._read("stat"))
        return sum(int(n) for each in fields for n in each[11:15]) / os.sysconf("SC_CLK_TCK")

    def memory_mib(self) -> tuple[float, float]:
        """PSS and RSS. The sum of RSS counts a shared page once for each process."""
        lines = [line.split() for text in self._read("smaps_rollup") for line in text.splitlines()]
        pss, rss = (sum(int(n[1]) for n in lines if n[0] == name) for name in ("Pss:", "Rss:"))
        return pss / 1024, rss / 1024

    def send(self, number: signal.Signals) -> None:
        for member in self.members():
            with suppress(ProcessLookupError):
                os.kill(member, number)

    def _read(self, name: str) -> Iterator[str]:
        for member in self.members():
            try:
                yield Path(f"/proc/{member}/{name}").read_text()
            except PermissionError:
                raise BenchError("only root may read the signer's use of memory") from None
            except OSError:  # it ended while we looked
                continue


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def serving(
    command: Sequence[str | Path],
    folder: Path,
    port: int,
    environment: Mapping[str, str],
    greeting: str = "",
) -> Iterator[Group]:
    """Runs it in `folder`, with no other environment, and waits until it listens and greets."""
    name = Path(command[0]).name
    log = folder / f"{name}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (greeting in log.read_text() and _listens(port)):
            if process.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"{name} did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.05)
        yield Group(process.pid)
    finally:
        process.terminate()
        process.wait()


def output_of(
    command: Sequence[str | Path],
    folder: Path,
    given: str = "",
    environment: Mapping[str, str] | None = None,
    on_first_line: Callable[[], None] = lambda: None,
) -> bytes:
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            command, cwd=folder, env=environment or {}, stdin=pipe, stdout=pipe, stderr=errors
        ) as process,
    ):
        assert process.stdin
        assert process.stdout
        with process.stdin:
            process.stdin.write(given.encode())
        first = process.stdout.readline()
        on_first_line()
        output = first + process.stdout.read()
        if process.wait():
            errors.seek(0)
            raise BenchError(f"{Path(command[0]).name} failed: {errors.read().decode()[-2000:]}")
    return output


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
