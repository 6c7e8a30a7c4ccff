"""The manual's examples, run as they are written, against a CA like that of `make run`."""

import os
import re
import subprocess
import sys
import tomllib

import pytest

from hashroot.crypto.digests import SHA256
from hashroot.models.profiles import Profile
from hashroot.settings import Settings
from tests.manual import PAGES, blocks
from tests.support import firmware
from tests.support.installation import HASHROOT, Installation, free_port
from tests.support.material import make_csr

RUN_ELSEWHERE = {
    "docs/firmware.md": "tests/firmware/test_guide.py",
    "docs/migration.md": "tests/fleet/test_guide.py",
    "docs/tls.md": "tests/tls/test_recipes.py",
}
# A block that matches one of these is only checked for the names in it.
NOT_RUN = {
    r"\bmake [a-z]|\bcmake |\bspin |-m (bench|tests)": "builds, tests or measures the project",
    r"\bdocker |\bsystemctl |/var/lib/hashroot": "changes the machine",
    r"openssl s_server": "test_first_chain.py runs it with each OpenSSL",
    r"\bcertbot ": "tests/acme/test_stock_clients.py runs these clients",
    r"hashroot scan": "tests/tls/test_scan.py does this with servers of its own",
    r"hashroot join|--trust-witness": "tests/nodes/ does this on several nodes",
    r"concern dismiss": "tests/health/test_every_door.py does this with a concern to dismiss",
    r"softhsm2-util|--key-store": "tests/hsm/ does this with tokens of its own",
    r"hashroot key lock": "tests/signer/test_locks.py does this on a CA of its own",
    r"hashroot archive": "tests/custody/test_retention.py does this with records that are old",
    r"hashroot user link": "tests/access/test_sign_on.py does this with a provider",
    r"hashroot workload set|--token-file /run": "tests/access/test_workloads.py has an issuer",
    r"--parent vault-root": "tests/custody/test_other_cas.py does this with two CAs",
}


def examples(page):
    return [
        each
        for each in blocks(page, "sh", "python")
        if page not in RUN_ELSEWHERE and not any(re.search(why, each.content) for why in NOT_RUN)
    ]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The examples' working directory is the CA's, as a clone is."""
    ca, port = Installation(tmp_path_factory.mktemp("manual")), free_port()
    ca.environment["HASHROOT_PUBLIC_URL"] = f"https://localhost:{port}"
    with ca.init().serve("--port", port, tls=True) as server:
        (ca.directory / ".venv").symlink_to(HASHROOT.parent.parent)
        (ca.directory / "secrets").mkdir()
        (ca.directory / "secrets/admin-token").write_text(f"{ca.token}\n")
        yield server


def a_csr(server):
    (server.installation.directory / "www.csr").write_text(make_csr("www.example.test"))


def a_certificate(server):
    return {"SERIAL": server.issue(make_csr("www.example.test"))["serial"]}


def a_chain(server):
    issued = server.issue(make_csr("db.example.com"))
    files = {
        "fullchain.pem": "".join([issued["certificate"], *issued["chain"]]).encode(),
        "root.pem": server.root_pem(issued["root"]).encode(),
        "issuer.crl": server.plain.get(f"/crl/{issued['issuer']}.crl").content,
        "root.crl": server.plain.get(f"/crl/{issued['root']}.crl").content,
    }
    for name, content in files.items():
        (server.installation.directory / name).write_bytes(content)


def a_signed_image(server):
    key = firmware.signing_key(firmware.LMS)
    signature = key.sign()
    files = {
        "image.bin": firmware.IMAGE,
        "image.p7s": signature,
        "image.p7m": firmware.attached(signature),
        "image.sig": key.key.sign_digest(SHA256, SHA256.of(firmware.IMAGE)),
        "chain.pem": "".join(each.pem for each in key.chain).encode(),
        "root.pem": key.root.pem.encode(),
    }
    for name, content in files.items():
        (server.installation.directory / name).write_bytes(content)


def an_old_ca(server):
    script = """
        new() { openssl req -new -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \\
            -days 900 -subj "/CN=$1" -keyout "$1.key" -out "$1.pem" "${@:2}"; }
        usage=keyUsage=critical,keyCertSign,cRLSign
        new old-root -addext $usage
        new old-ca -addext $usage -CA old-root.pem -CAkey old-root.key
        new old-leaf -addext basicConstraints=CA:FALSE -CA old-ca.pem -CAkey old-ca.key
        touch index.txt
        openssl ca -gencrl -cert old-ca.pem -keyfile old-ca.key -crldays 7 -md sha256 -name old \\
            -config <(printf '[old]\\ndatabase=index.txt\\n') -out old-ca.crl
    """
    subprocess.run(["bash", "-ec", script], cwd=server.installation.directory, check=True)


# What a page takes for granted. It may return variables.
GIVEN = {
    "README.md": lambda server: (server.installation.directory / "out").mkdir(exist_ok=True),
    "docs/python.md": a_csr,
    "docs/revocation.md": a_certificate,
    "docs/signatures.md": a_signed_image,
    "docs/takeover.md": an_old_ca,
    "docs/verification.md": a_chain,
}


@pytest.mark.parametrize("page", list(filter(examples, PAGES)))
def test_the_examples_run(page, served, tmp_path):
    ca = served.installation
    plain = f"http://127.0.0.1:{served.plain_port}"
    path = f"{HASHROOT.parent}{os.pathsep}{os.environ['PATH']}"
    changes = {"PATH": path, "no_proxy": "*", "HASHROOT_PUBLIC_HTTP_URL": plain}
    changes |= GIVEN.get(page, lambda _: None)(served) or {}
    for number, block in enumerate(examples(page)):
        script = block.content.replace(
            "https://localhost:8443", ca.environment["HASHROOT_PUBLIC_URL"]
        )
        script = script.replace("http://127.0.0.1:8080", plain)
        addresses = re.findall(r"(?<!explanation-url )https?://[\w.:-]+", script)
        assert set(addresses) <= {plain, ca.environment["HASHROOT_PUBLIC_URL"]}, "not the test's CA"
        if "hashroot init" in script:
            changes["HASHROOT_DIR"] = tmp_path / str(number)
        shell = ["bash", "-euxo", "pipefail"] if block.info == "sh" else [sys.executable]
        ran = subprocess.run(
            [*shell, "-c", script.replace("curl ", "curl --fail-with-body ")],
            cwd=ca.directory,
            env=ca.environment_with(changes),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert ran.returncode == 0, ran.stdout + ran.stderr


def test_the_example_profiles_are_valid():
    tables = (tomllib.loads(each.content) for each in blocks("docs/profiles.md", "toml"))
    assert [Profile.model_validate(each).name for each in tables] == ["devices", "people", "lamps"]


@pytest.mark.parametrize("page", ["docs/hsm.md", "docs/sso.md"])
def test_the_example_tables_are_valid(page):
    given = {}
    for each in blocks(page, "toml"):
        given |= tomllib.loads(each.content)
    assert Settings(**given).model_fields_set == given.keys()
