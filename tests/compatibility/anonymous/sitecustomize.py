"""On PYTHONPATH, sets the clock as `set_clock` does, and keeps this machine out of the records."""

import runpy
import socket
from pathlib import Path

from hashroot.signer import node

runpy.run_path(Path(__file__).parent.with_name("set_clock") / "sitecustomize.py")

_report = node.NodeReport
node.NodeReport = lambda **fields: _report(**fields | {"path": "/var/lib/hashroot"})
socket.gethostname = lambda: "sample-host"
