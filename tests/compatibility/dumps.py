"""A database as SQL text, written and read by the database's own tools."""

import sqlite3
import subprocess
from contextlib import closing

from tests.support import tool


def _file(installation):
    return installation.directory / "data/hashroot.db"


def _postgres(program, *arguments):
    command = [tool(f"postgres/bin/{program}"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def dump(installation):
    if url := installation.database_url:
        lines = _postgres("pg_dump", "--no-owner", "--no-privileges", "--inserts", url).splitlines()
        # Comments and psql's own commands depend on the server's version.
        lines = [line for line in lines if line and not line.startswith(("--", "\\"))]
    else:
        with closing(sqlite3.connect(_file(installation))) as connection:
            lines = list(connection.iterdump())
    return "\n".join(lines) + "\n"


def load(installation, path):
    if url := installation.database_url:
        _postgres("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "-1", "--file", path, url)
        return
    _file(installation).parent.mkdir(mode=0o700)
    _file(installation).touch(mode=0o600)
    with closing(sqlite3.connect(_file(installation))) as connection:
        connection.executescript(f"PRAGMA synchronous=OFF;{path.read_text()}")
