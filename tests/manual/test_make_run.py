"""What `make run` does once it has installed."""

import os
import re
import subprocess
from contextlib import contextmanager

import pytest

from tests.support import CHECKOUT
from tests.support.installation import HASHROOT, free_port, laid_out

SMALL = (laid_out("root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "root"))


@contextmanager
def running(ca, commands, port, plain_port):
    """Yields all that was printed, up to the end of the server's announcement."""
    path = os.pathsep.join([str(commands), str(HASHROOT.parent), os.environ["PATH"]])
    with subprocess.Popen(
        [CHECKOUT / "scripts/run.sh", "--port", str(port), f"--http-port={plain_port}"],
        env=ca.environment_with({"PATH": path, "HASHROOT_PASSPHRASE": None}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    ) as process:
        try:
            printed = b""
            while b"Root for HTTPS" not in printed and (more := process.stdout.read1()):
                printed += more
            yield printed.decode()
        finally:
            process.terminate()


@pytest.mark.slow
def test_it_makes_a_ca_for_the_ports_given_and_later_serves_the_same(blank, tmp_path):
    # The real command, with a hierarchy that is quick to make.
    (tmp_path / "hashroot").write_text(
        f'#!/bin/sh\n[ "$1" = init ] && set -- "$@" --hierarchy "{blank.hierarchy_file(SMALL)}"\n'
        f'exec "{HASHROOT}" "$@"\n'
    )
    (tmp_path / "hashroot").chmod(0o700)
    port, plain_port = free_port(), free_port()
    with running(blank, tmp_path, port, plain_port) as printed:
        assert f"https://localhost:{port}/console/welcome?code=" in printed
        assert f"Hashroot is serving https://127.0.0.1:{port}" in printed
        assert "Clients are sent" not in printed
    assert (blank.directory / "secrets/passphrase").stat().st_mode & 0o777 == 0o600

    with running(blank, tmp_path, 0, plain_port) as printed:
        assert "welcome?code=" not in printed
        assert re.findall(r"Clients are sent to (\S+),", printed) == [f"https://localhost:{port}"]
