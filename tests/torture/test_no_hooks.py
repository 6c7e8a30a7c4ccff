"""Faults cannot be switched on in production, because what ships has nothing to switch."""

import re
import subprocess
import sys
import zipfile

import pytest

from tests.support import CHECKOUT

HOOKS = re.compile(
    r"""
    torture | fail_?point | fault_?(hook|point|inject) | (crash|kill)_?(at|point)\b | PYTEST_
    | ^\s*(from|import)\s+(tests|pytest|unittest)\b
    | SIGKILL | SIGSTOP | os\.(_exit|abort)\b       # a process that ends or halts itself
    | clock\.now\s*=[^=] | (fake|frozen)_?(time|clock)
    """,
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """The wheel's files. Compiling is left out for speed; tests/test_install.py does that too."""
    folder = tmp_path_factory.mktemp("wheel")
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    options += ["--config-settings=wheel.cmake=false", "--config-settings=wheel.platlib=true"]
    command = [sys.executable, "-m", "pip", "wheel", *options, CHECKOUT]
    subprocess.run(command, cwd=folder, check=True)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_wheel_carries_no_tests(shipped):
    assert "hashroot/signer/counter.py" in shipped
    assert not [name for name in shipped if re.search(r"(^|/)(tests?[/_]|conftest)|torture", name)]


def test_the_shipped_code_holds_no_fault_hook(shipped):
    sources = {name: content.decode() for name, content in shipped.items() if name.endswith(".py")}
    findings = {name: found[0] for name, text in sources.items() if (found := HOOKS.search(text))}
    # The renewal client ends a user's reload command that hangs. It is no part of the CA.
    assert findings == {"hashroot/client/hooks.py": "SIGKILL"}


def test_the_search_would_find_a_hook():
    assert HOOKS.search("signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)")
    assert HOOKS.search("if os.environ.get('HASHROOT_FAILPOINT'):")
    assert HOOKS.search("    from tests.support import hooks")
