"""Child processes that report when they are ready and never outlive their parent."""

import gc
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from hashroot import errors
from hashroot.errors import HashrootError, UnavailableError
from hashroot.logs import configure_logging

# By default, the objects of a single request set off a collection.
_ALLOCATIONS_PER_COLLECTION = 20_000
_STOP_SECONDS = 15
# Otherwise glibc gives each thread a heap of its own, and each keeps its largest size.
_FEW_ARENAS = {"MALLOC_ARENA_MAX": "2"}
# Imports make many objects and no garbage, so the collector waits for `as_child`.
_START = "import gc,runpy,sys; gc.disable(); runpy.run_module(sys.argv.pop(1), None, '__main__', 1)"


class Child:
    def __init__(
        self,
        module: str,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        descriptors: Sequence[int] = (),
    ) -> None:
        self._module = module
        self._ready = False
        # -P keeps the working directory off the import path. A session of its own keeps
        # Ctrl-C from the child, so that the parent decides the order of stopping.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, module, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**_FEW_ARENAS, **environment},
            pass_fds=descriptors,
            start_new_session=True,
        )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def wait_until_ready(self) -> None:
        assert self.process.stdout is not None
        if self._ready:
            return
        line = self.process.stdout.readline()
        if line == b"{}\n":
            self._ready = True
            return
        self.stop()
        if not line:
            raise UnavailableError("process_failed", f"{self._module} ended as it started")
        kind, code, detail = json.loads(line)
        raise getattr(errors, kind)(code, detail)

    def ask_to_stop(self) -> None:
        assert self.process.stdin is not None
        self.process.stdin.close()

    def stop(self) -> None:
        self.ask_to_stop()
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        assert self.process.stdout is not None
        self.process.stdout.close()


@contextmanager
def as_child() -> Iterator[Callable[[], None]]:
    """The child's side. Yields the function that reports readiness."""
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    gc.enable()
    configure_logging()

    def watch_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    def report(message: object) -> None:
        os.write(sys.stdout.fileno(), json.dumps(message).encode() + b"\n")

    threading.Thread(target=watch_parent, daemon=True).start()
    try:
        yield lambda: report({})
    except HashrootError as error:
        report([type(error).__name__, error.code, error.detail])
        sys.exit(1)


def stop_requested() -> threading.Event:
    """An event that SIGTERM or Ctrl-C sets."""
    event = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: event.set())
    return event
