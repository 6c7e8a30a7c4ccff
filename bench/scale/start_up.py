"""How long the commands that need no CA take, beside Python doing nothing."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from bench.scale import figures
from bench.scale.site import HASHROOT, Site, new_csr


def measure(site: Site, folder: Path, rounds: int) -> None:
    issued = site.post("certificates", csr=new_csr("start.example.com"))
    chain, root = folder / "chain.pem", folder / "root.pem"
    chain.write_text(issued["certificate"] + "".join(issued["chain"]))
    root.write_text(site.get("/trust/root.pem").text)
    verify = ["verify", str(chain), "--trust", str(root)]
    commands = {"--help": ["--help"], "verify": verify, "verify --json": [*verify, "--json"]}
    # An installed package has its bytecode.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    run = partial(subprocess.run, env=environment, check=True, capture_output=True)

    def rows() -> Iterator[list[str]]:
        for name, arguments in commands.items():
            bare, ours = (
                partial(run, [sys.executable, "-c", ""]),
                partial(run, [HASHROOT, *arguments]),
            )
            empty, full = figures.alternate(bare, ours, rounds, calls=2)
            yield [f"`hashroot {name}`", figures.spread(full, 0), f"{median(empty):.0f}"]

    figures.table("Start-up", ["Command", "ms", "Python alone"], rows())
