"""The implementations, behind one interface. Every key made here is thrown away."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

_ROOT = Path(__file__).resolve().parents[3]
TOOLS = _ROOT / ".tools"

Verifier = Callable[[bytes, bytes], bool]
"""Takes a message and a signature."""


class Key(NamedTuple):
    """A stateful key signs with its indexes in order."""

    public_key: bytes
    sign: Callable[[bytes], bytes]


class Library(Protocol):
    """Parameter sets go by Hashroot's names."""

    @property
    def title(self) -> str: ...
    def has(self, name: str) -> bool: ...
    def generate(self, name: str) -> Key: ...
    def verifier(self, name: str, public_key: bytes) -> Verifier: ...


def install_peers() -> None:
    subprocess.run([_ROOT / "scripts/bench-core-peers.sh"], check=True, stdout=sys.stderr)
