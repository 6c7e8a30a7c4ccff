"""Hashroot works when installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support import CHECKOUT

# With the locked build tools and dependencies borrowed from this environment, nothing downloads.
PIP_OFFLINE = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]


def run(*command, cwd, **settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("HASHROOT_", "GIT_"))}
    if cache := os.environ.get("HASHROOT_BUILD_CACHE"):
        inherited["HASHROOT_BUILD_CACHE"] = cache
    result = subprocess.run(
        command, cwd=cwd, env=inherited | settings, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(requirement, folder):
    """Install into a new environment, and return the path of its `hashroot` command."""
    venv.create(folder, symlinks=True)
    # Python does not read the .pth files of a folder added this way, so the editable install,
    # which is one of them, stays out of sight.
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "bin" / "python"
    run(python, "-m", "pip", "install", *PIP_OFFLINE, "--ignore-installed", requirement, cwd=folder)

    location = run(python, "-c", "import hashroot; print(*hashroot.__path__)", cwd=folder)
    assert Path(location.strip()) == site_packages / "hashroot"
    return folder / "bin" / "hashroot"


def assert_issues_and_verifies(hashroot, folder):
    settings = {"HASHROOT_DIR": str(folder / "ca"), "HASHROOT_PASSPHRASE": "a test's passphrase"}
    (folder / "ca").mkdir()

    def cli(*arguments):
        return run(hashroot, *arguments, cwd=folder, **settings)

    assert json.loads(cli("init", "--json"))["admin_token"]
    cli("issue", "www.example.test", "--out", "out")
    cli("verify", "out/fullchain.pem", "--trust", "out/root.pem")


@pytest.mark.slow
def test_a_wheel_holds_everything_and_runs(tmp_path):
    run(sys.executable, "-m", "pip", "wheel", *PIP_OFFLINE, CHECKOUT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("hashroot-*-cp311-abi3-*.whl")

    with zipfile.ZipFile(wheel) as archive:
        files = set(archive.namelist())
    metadata = "-".join(wheel.name.split("-")[:2]) + ".dist-info"
    assert {name.split("/")[0] for name in files} == {"hashroot", metadata}
    assert files >= {
        "hashroot/_core.abi3.so",
        "hashroot/lib/liboqs.so",
        "hashroot/migrations/env.py",
        "hashroot/py.typed",
        f"{metadata}/licenses/NOTICE",
        f"{metadata}/licenses/core/liboqs/licenses/liboqs.txt",
    }

    assert_issues_and_verifies(install(wheel, tmp_path / "venv"), tmp_path)


@pytest.fixture
def repository(tmp_path):
    """A repository of the working tree as it is now, since HEAD may lack what is being tested."""
    folder = tmp_path / "repository"
    listing = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=CHECKOUT)
    for name in filter(None, listing.split("\0")):
        if os.path.lexists(CHECKOUT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name, follow_symlinks=False)

    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.test"]
    for command in (["init"], ["add", "."], ["commit", "--message=Snapshot"]):
        run(*git, *command, cwd=folder, GIT_CONFIG_GLOBAL=os.devnull)
    return folder


@pytest.mark.slow
def test_an_install_from_a_git_url_runs(repository, tmp_path):
    assert_issues_and_verifies(install(f"git+{repository.as_uri()}", tmp_path / "venv"), tmp_path)
