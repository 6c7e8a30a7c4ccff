"""The wheel of `make wheel`, where there is no compiler. scripts/test-wheel.sh prepares this."""

import os
import platform
import re
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from tests.support import CHECKOUT, installation
from tests.support.installation import Installation
from tests.support.material import make_csr

BUILT = CHECKOUT / "build/wheel"
MACHINE = platform.machine()
TAG = f"manylinux_2_28_{MACHINE}"
PYTHONS = os.environ["WHEEL_PYTHONS"].split()
PLAINEST_PROCESSOR = {"x86_64": "qemu64", "aarch64": "cortex-a53"}[MACHINE]

# It loads no dependency, because pip chose their wheels for this machine's glibc.
EVERY_SCHEME = """
import ctypes, os, sys
sys.path.append(sys.argv[1])
import _core

for name in ("XMSS-SHA2_10_256", "HSS-SHAKE_M24_H5_W2"):
    key = _core.StatefulKey(name, bytes(_core.StatefulKey.seed_size(name)))
    key.prepare(0)
    assert _core.verify(name.split("-")[0], key.public_key, b"text", key.sign(0, b"text"))

name = "SLH-DSA-SHA2-192f"
key = _core.slh_dsa_keygen(name, bytes(72))
assert _core.verify(name, key[48:], b"text", _core.slh_dsa_sign(name, key, b"text", None))

oqs = ctypes.CDLL(sys.argv[1] + "/lib/liboqs.so")
oqs.OQS_SIG_new.restype = ctypes.c_void_p
for name, public_size in (("ML-DSA-65", 1952), ("Falcon-512", 897)):
    scheme, size = ctypes.c_void_p(oqs.OQS_SIG_new(name.encode())), ctypes.c_size_t()
    public, secret, signed = (ctypes.create_string_buffer(8192) for _ in range(3))
    assert oqs.OQS_SIG_keypair(scheme, public, secret) == 0
    text = (b"text", ctypes.c_size_t(4))
    assert oqs.OQS_SIG_sign(scheme, signed, ctypes.byref(size), *text, secret) == 0
    assert _core.verify(name, public[:public_size], b"text", signed[: size.value])

print(os.confstr("CS_GNU_LIBC_VERSION"), *_core.hash_kernels())
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python(version):
    return BUILT / f"python-{version}/bin/python"


@pytest.fixture(scope="module")
def wheel():
    (built,) = CHECKOUT.glob("dist/hashroot-*.whl")
    return built


@pytest.fixture(scope="module")
def unpacked(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def test_it_is_tagged_for_an_old_glibc(wheel):
    assert wheel.name.endswith(f"-cp311-abi3-{TAG}.whl")
    shown = " ".join(run(Path(sys.executable).with_name("auditwheel"), "show", wheel).split())
    assert int(re.search(r'platform tag: "manylinux_2_(\d+)_', shown)[1]) <= 28


def test_its_libraries_look_nowhere_but_in_the_wheel_and_glibc(unpacked):
    found = {}
    for library in unpacked.rglob("*.so*"):
        entries = re.findall(r"\((?:NEEDED|R\w*PATH)\).*\[(.*)\]", run("readelf", "-d", library))
        glibc = re.compile(r"lib(c|m|pthread)\.so\.\d|ld-linux.*")
        found[library.name] = {each for each in entries if not glibc.fullmatch(each)}
    assert found == {"_core.abi3.so": {"liboqs.so", "$ORIGIN/lib"}, "liboqs.so": set()}


def test_it_carries_each_licence_that_the_notice_names(unpacked):
    (licences,) = unpacked.glob("*.dist-info/licenses")
    named = re.findall(r"\S+\.txt$", (licences / "NOTICE").read_text(), re.MULTILINE)
    assert "liboqs.txt" in named
    assert {each.name for each in licences.glob("core/liboqs/licenses/*")} == set(named)
    assert (licences / "LICENSE").read_text() == (CHECKOUT / "LICENSE").read_text()


def test_it_signs_on_the_oldest_glibc_and_the_plainest_processor(unpacked):
    system = BUILT / f"compiler/{MACHINE}-conda-linux-gnu/sysroot"
    (loader,) = system.glob("lib64/ld-linux-*")
    emulator = (f"qemu-{MACHINE}", "-cpu", PLAINEST_PROCESSOR)
    old = (*emulator, loader, "--inhibit-cache", "--library-path", system / "lib64")
    script = (python(PYTHONS[0]), "-I", "-c", EVERY_SCHEME, unpacked / "hashroot")
    there, here = run(*old, *script).split(), run(*script).split()
    assert there[:2] == ["glibc", "2.28"]
    assert set(there[2:]) < set(here[2:]), "it chooses its kernels as it starts"


@pytest.mark.parametrize("version", PYTHONS)
def test_its_dependencies_have_wheels_for_that_glibc(wheel, version, tmp_path):
    older = [f"manylinux_2_{minor}_{MACHINE}" for minor in range(17, 29)]
    platforms = [f"--platform={each}" for each in (*older, f"manylinux2014_{MACHINE}")]
    options = ["--dry-run", "--only-binary=:all:", "--target", tmp_path, *platforms]
    assert "cryptography-" in run(python(version), "-m", "pip", "install", *options, wheel)


@pytest.mark.parametrize("version", PYTHONS)
def test_it_installs_serves_and_issues_with_no_compiler(wheel, version, tmp_path, monkeypatch):
    commands = tmp_path / "venv/bin"
    run(python(version), "-m", "venv", commands.parent)
    monkeypatch.setenv("PATH", str(commands))
    monkeypatch.chdir(tmp_path)
    for name in ("CC", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    began = time.monotonic()
    run("pip", "install", "--no-cache-dir", "--only-binary=:all:", wheel)
    seconds = time.monotonic() - began
    print(f"{run('python', '--version').strip()} installed it in {seconds:.0f} s")  # noqa: T201

    monkeypatch.setenv("PYTHONWARNINGS", "always::DeprecationWarning")
    monkeypatch.setattr(installation, "HASHROOT", commands / "hashroot")
    ca = Installation(tmp_path / "ca")
    said = ca.run("init", "--token-file", "token").stderr
    ca.token = Path("token").read_text().strip()
    with ca.serve(tls=True) as server:
        assert str(commands) in Path(f"/proc/{server.process.pid}/cmdline").read_text()
        assert server.anonymous.get("/console/static/console.css").is_success
        assert server.issue(make_csr("rest.example.test"))["certificate"]
        for key in ("ECDSA-P256", "ML-DSA-65", "Falcon-512"):
            said += ca.run("issue", "a.example.test", "--key-algorithm", key, "--out", key).stderr
            said += ca.run("verify", f"{key}/fullchain.pem", "--trust", f"{key}/root.pem").stderr
    said += server.log.read_text()
    assert "DeprecationWarning" not in said, said
