"""Certificates from a CA, and the programs that hold them at each end of a connection."""

import os
import re
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.ocsp import OCSPRequestBuilder

from hashroot.crypto import algorithms
from hashroot.pkix.csr import make_csr
from hashroot.pkix.names import guess_name
from hashroot.pkix.reader import Kind, to_pem
from tests.support.installation import full_chain
from tests.support.material import parse

SERVER_NAME, CLIENT_NAME = "www.tls.test", "app.tls.test"
NAMES = {"server": SERVER_NAME, "client": CLIENT_NAME}
OPPOSITE = {"server": "client", "client": "server"}
STEPS = {"step-1": "ECDSA-P256", "step-2": "ML-DSA-65"}
_ENVIRONMENT = os.environ | {"OPENSSL_CONF": os.devnull}


@dataclass(frozen=True)
class Holder:
    """A folder like that of `hashroot issue --out`."""

    folder: Path
    issued: dict

    def __truediv__(self, name):
        return self.folder / name

    @property
    def openssl_options(self):
        chain = ["-cert_chain", self / "chain.pem"] if self.issued["chain"] else []
        return ["-cert", self / "cert.pem", "-key", self / "key.pem", *chain]


class Pki:
    def __init__(self, ca, folders):
        self.ca = ca
        self._folders = folders

    def issue(self, algorithm, root, *names, profile="server", alt_algorithm=None, **options):
        key, alt_key = (a and algorithms.by_name(a).generate() for a in (algorithm, alt_algorithm))
        csr = make_csr(key, list(map(guess_name, names or [NAMES[profile]])), alt_key)
        issued = self.ca.issue(to_pem(csr, Kind.CSR), root=root, profile=profile, **options)
        folder = self._folders.mktemp("holder")
        for name, text in {
            "key.pem": to_pem(key.pkcs8, Kind.PRIVATE_KEY),
            "cert.pem": issued["certificate"],
            "chain.pem": "".join(issued["chain"]),
            "fullchain.pem": full_chain(issued),
            "root.pem": self.ca.root_pem(root),
        }.items():
            (folder / name).write_text(text)
        return Holder(folder, issued)

    def revoke(self, holder):
        self.ca.post(f"certificates/{holder.issued['serial']}/revoke", 200)

    def staple(self, holder):
        """A file with the CA's OCSP answer about the holder."""
        pair = map(parse, (holder.issued["certificate"], holder.issued["chain"][0]))
        request = OCSPRequestBuilder().add_certificate(*pair, SHA1()).build()  # noqa: S303
        headers = {"Content-Type": "application/ocsp-request"}
        answer = self.ca.plain.post(
            "/ocsp", content=request.public_bytes(Encoding.DER), headers=headers
        )
        path = self._folders.mktemp("ocsp") / "staple.der"
        path.write_bytes(answer.raise_for_status().content)
        return path

    def wrong_peer(self, fault, algorithm, root, role):
        """A holder that differs from a good one in just this way."""
        if fault == "none":
            return None
        holder = self.issue(
            algorithm,
            "other-root" if fault == "other root" else root,
            "someone-else.tls.test" if fault == "wrong name" else NAMES[role],
            profile=OPPOSITE[role] if fault == "wrong purpose" else role,
            issuer="other" if fault == "other root" else None,
        )
        if fault == "revoked":
            self.revoke(holder)
        return holder

    def crls(self, holder):
        """One PEM file with a fresh CRL of the holder's issuer, and that of its root."""
        issuer, root = holder.issued["issuer"], holder.issued["root"]
        self.ca.api.post(f"/api/v1/issuers/{issuer}/crl", json={}).raise_for_status()
        fetched = (
            self.ca.anonymous.get(f"/crl/{n}.crl").raise_for_status() for n in (issuer, root)
        )
        path = self._folders.mktemp("crls") / "crls.pem"
        path.write_text("".join(to_pem(each.content, Kind.CRL) for each in fetched))
        return path


class Listener:
    def __init__(self, process):
        self._process = process
        self.port = int(self.said(r"^(?:ACCEPT .*:|listening on port )(\d+)")[1])

    def said(self, pattern):
        """The next line of its output that matches."""
        skipped = []
        for line in self._process.stdout:
            if found := re.search(pattern, line):
                return found
            skipped.append(line)
        raise ChildProcessError("".join(skipped))


@contextmanager
def listening(*command, env=_ENVIRONMENT, cwd=None):
    with subprocess.Popen(
        ["timeout", "300", *map(str, command)],  # so that no wait for its output can hang
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=env,
        cwd=cwd,
    ) as process:
        try:
            yield Listener(process)
        finally:
            process.terminate()


def s_server(openssl, holder, *options, host="127.0.0.1"):
    """It answers each line with that line reversed."""
    accept = ["-accept", f"{host}:0", "-rev"]
    return listening(openssl, "s_server", *accept, *holder.openssl_options, *options)


def s_client(openssl, port, holder, *options):
    """All that it printed. CLOSE makes `s_server -rev` hang up."""
    identity = holder.openssl_options if holder else []
    return subprocess.run(
        [openssl, "s_client", "-connect", f"127.0.0.1:{port}", "-ign_eof", *identity, *options],
        input="hello\nCLOSE\n",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
        check=False,
        env=_ENVIRONMENT,
    ).stdout
