"""Both peers keep only two idle connections to the database, and reconnect for the rest."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from bench.service.processes import HOST, TOOLS, Group, free_port, serving


@contextmanager
def start(folder: Path, database_url: str, *, reset: bool) -> Iterator[tuple[Group, str]]:
    """Yields the URL to use, which needs no password. Named statements need the `reset`."""
    database, port = urlsplit(database_url), free_port()
    (folder / "pgbouncer.ini").write_text(f"""
[databases]
peer = host={database.hostname} port={database.port} dbname={database.path[1:]} \
user={database.username} password={database.password}

[pgbouncer]
listen_addr = {HOST}
listen_port = {port}
unix_socket_dir =
auth_type = any
default_pool_size = 40
server_reset_query = {"DISCARD ALL" if reset else ""}
ignore_startup_parameters = extra_float_digits
log_connections = 0
log_disconnections = 0
{"user = nobody" if os.geteuid() == 0 else ""}
""")
    home = TOOLS / "pgbouncer/usr"
    libraries = {"LD_LIBRARY_PATH": ":".join(map(str, home.glob("lib/*")))}
    with serving([home / "sbin/pgbouncer", "pgbouncer.ini"], folder, port, libraries) as group:
        yield group, f"postgresql://peer@{HOST}:{port}/peer?sslmode=disable"
