"""A scratch CA on PostgreSQL, served on loopback by one web process."""

import json
import os
import re
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import httpx
from cryptography import x509

from hashroot.authority.context import Authority
from hashroot.crypto import algorithms
from hashroot.crypto.base import StatelessAlgorithm
from hashroot.pkix.csr import make_csr
from hashroot.pkix.reader import Kind, to_pem
from hashroot.settings import Settings
from hashroot.signer.client import SignerClient

HASHROOT = Path(sys.executable).with_name("hashroot")

_SECRET = "only for a scratch CA"  # noqa: S105
_HIERARCHY = """
issuers = [
  { name = "root", algorithm = "ML-DSA-87" },
  { name = "ecdsa", algorithm = "ECDSA-P256", parents = ["root"] },
  { name = "ml-dsa", algorithm = "ML-DSA-65", parents = ["root"] },
  { name = "former", algorithm = "ECDSA-P256", parents = ["root"] },
]
"""


def new_csr(name: str, algorithm: str = "ML-DSA-65") -> str:
    chosen = algorithms.by_name(algorithm)
    assert isinstance(chosen, StatelessAlgorithm)
    return to_pem(make_csr(chosen.generate(), [x509.DNSName(name)]), Kind.CSR)


@dataclass(frozen=True)
class Site:
    """A running CA under test, reached over HTTP and from within this process."""

    url: str
    token: str
    http: httpx.Client
    """Has the administrator's token, and a session in the console."""
    authority: Authority
    """The same CA in this process, with the server's signer."""
    pid: int

    def resident_mib(self) -> float:
        """Of the server's child processes together."""
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        pages = sum(int(Path(f"/proc/{each}/statm").read_text().split()[1]) for each in children)
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    def post(self, path: str, /, **body: object) -> Any:
        answer = self.http.post(f"/api/v1/{path}", json=body)
        if answer.is_error:
            raise RuntimeError(f"POST {path}: {answer.text}")
        return answer.json()

    def get(self, path: str) -> httpx.Response:
        return self.http.get(path).raise_for_status()


@dataclass(frozen=True)
class Home:
    """The directory and database of a CA under test, on which commands are run."""

    directory: Path
    database_url: str

    @property
    def _environment(self) -> dict[str, str]:
        return {k: v for k, v in os.environ.items() if not k.upper().startswith("HASHROOT_")} | {
            "HASHROOT_DIR": str(self.directory),
            "HASHROOT_DATABASE_URL": self.database_url,
            "HASHROOT_PASSPHRASE": _SECRET,
        }

    def run(self, *arguments: str | Path, settings: Mapping[str, str] | None = None) -> Any:
        command = [HASHROOT, *arguments, "--json"]
        more = {f"HASHROOT_{name}": value for name, value in (settings or {}).items()}
        done = subprocess.run(
            command, env=self._environment | more, capture_output=True, check=False
        )
        if done.returncode:
            raise RuntimeError(done.stderr.decode())
        return json.loads(done.stdout)

    def init(self) -> None:
        self.directory.mkdir()
        (self.directory / "hierarchy.toml").write_text(_HIERARCHY)
        made = self.run("init", "--hierarchy", self.directory / "hierarchy.toml")
        (self.directory / "token").write_text(made["admin_token"])

    @contextmanager
    def serve(self, *, rate_limits: bool = True) -> Iterator[Site]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            spare = str(probe.getsockname()[1])
        options = ["--host", "127.0.0.1", "--port", "0", "--http-port", spare, "--workers", "1"]
        with (
            (self.directory / "log").open("w") as log,
            subprocess.Popen(
                [HASHROOT, "serve", "--no-tls", *options],
                env=self._environment | {"HASHROOT_RATE_LIMITS": str(rate_limits)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            ) as server,
        ):
            try:
                assert server.stdout is not None
                announced = re.search(r"http://\S+", server.stdout.readline())
                if not announced:
                    raise RuntimeError((self.directory / "log").read_text())
                with self._visit(announced[0], server.pid) as site:
                    yield site
            finally:
                server.terminate()

    @contextmanager
    def _visit(self, url: str, pid: int) -> Iterator[Site]:
        settings = Settings(dir=self.directory, database_url=self.database_url, webhook_url=None)
        authority = Authority.open(settings, SignerClient(settings.default_signer_socket))
        token = (self.directory / "token").read_text()
        headers = {"Authorization": f"Bearer {token}"}
        with (
            closing(authority.database),
            httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as http,
        ):
            site = Site(url, token, http, authority, pid)
            _sign_in(site)
            yield site


def _sign_in(site: Site) -> None:
    def keep_cookie(answer: httpx.Response) -> None:
        # By hand, since it is marked as for HTTPS only.
        site.http.headers["Cookie"] = answer.headers["set-cookie"].partition(";")[0]

    link = site.post("users", name=f"visitor-{os.urandom(4).hex()}", role="admin")["link"]
    (code,) = parse_qs(urlsplit(link).query)["code"]
    page = site.get("/console/login")
    keep_cookie(page)
    (csrf,) = re.findall(r'name="csrf" value="(\w+)"', page.text)
    form = {"csrf": csrf, "code": code, "password": _SECRET, "again": _SECRET}
    keep_cookie(site.http.post("/console/welcome", data=form))
