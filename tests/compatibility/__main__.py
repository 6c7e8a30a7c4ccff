"""`make snapshot`: records the present version under releases/."""

import argparse
import shutil
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.compatibility import RELEASES, names, sample_ca
from tests.support import CHECKOUT
from tests.support.postgres import Postgres


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replace", action="store_true", help="only until the version is released")
    options = parser.parse_args()
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    target = RELEASES / version
    if target.exists() and not options.replace:
        parser.error(f"{version} is recorded already; raise the version in pyproject.toml")
    listed = "".join(f"{each}\n" for each in sorted(names.present()))
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        record = Path(scratch, "record")
        urls = {"sqlite": None, "postgresql": postgres.create_database()}

        def make(kind):
            sample_ca.record(record / kind, Path(scratch, kind), urls[kind])

        with ThreadPoolExecutor() as pool:
            list(pool.map(make, urls))
        (record / "names.txt").write_text(listed)
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(record, target, symlinks=True)


main()
