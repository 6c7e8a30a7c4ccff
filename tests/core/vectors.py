"""Readers for the published test vectors, which stay where they are."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from cryptography import x509

from hashroot.crypto import algorithms, der
from hashroot.crypto.base import PublicKey
from tests.support import published


def _fields(path: Path) -> Iterator[tuple[str, str]]:
    for line in path.read_text().splitlines():
        name, equals, value = line.partition("=")
        if equals and not line.startswith("#"):
            yield name.strip(), value.strip()


def liboqs(name: str) -> dict[str, bytes]:
    """The one known answer that liboqs has for a set of XMSS, XMSS^MT or LMS."""
    [path] = (published.folder() / "hash-based" / "liboqs").glob(f"*/{name.replace('/', '-')}.rsp")
    wanted = ("pk", "sk", "msg", "sm")
    case = {k: bytes.fromhex(v.strip('"')) for k, v in _fields(path) if k in wanted}
    if name in ("LMS_SHA256_H5_W1", "LMS_SHA256_H10_W1"):  # These lack the framing of HSS.
        case |= {"pk": (1).to_bytes(4) + case["pk"], "sm": bytes(4) + case["sm"]}
    return case


def liboqs_names(prefix: str) -> list[str]:
    paths = sorted((published.folder() / "hash-based" / "liboqs").glob(f"*/{prefix}*.rsp"))
    assert paths, f"liboqs has nothing for {prefix}"
    return [re.sub(r"(?<=\d)-", "/", path.stem) for path in paths]


def botan_hss(file: str) -> list[dict[str, bytes]]:
    """Each case starts at its `PublicKey` line."""
    cases: list[dict[str, bytes]] = []
    for name, value in _fields(published.folder() / "hash-based" / "botan" / file):
        if name == "PublicKey":
            cases.append({})
        cases[-1][name] = bytes.fromhex(value)
    assert cases, f"{file} is empty"
    return cases


def botan(file: str, params: str) -> list[dict[str, bytes]]:
    """The cases for one parameter set. Each starts at its `Params` line."""
    cases: list[dict[str, bytes]] = []
    case: dict[str, bytes] = {}
    for name, value in _fields(published.folder() / "hash-based" / "botan" / file):
        if name == "Params":
            case = {}
            if value == params:
                cases.append(case)
        else:
            case[name] = bytes.fromhex(value)
    assert cases, f"{file} has nothing for {params}"
    return cases


def acvp(mode: str) -> list[tuple[str, dict]]:
    """Every SLH-DSA case of "keyGen" or "sigVer", with the name of its parameter set."""
    document = json.loads(
        (published.folder() / "hash-based" / "acvp" / f"slh-dsa-{mode}.json").read_text()
    )
    return [
        (group["parameterSet"], case) for group in document["testGroups"] for case in group["tests"]
    ]


def signed_parts(file: str) -> tuple[PublicKey, bytes, bytes]:
    """The key, message and signature of a self-signed certificate."""
    data = (published.folder() / file).read_bytes()
    load = x509.load_pem_x509_certificate if b"BEGIN" in data else x509.load_der_x509_certificate
    certificate = load(data)
    message = certificate.tbs_certificate_bytes
    return algorithms.load_public_key(der.split(message)[6]), message, certificate.signature
