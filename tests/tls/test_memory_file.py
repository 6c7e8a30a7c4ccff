"""The file in memory from which OpenSSL reads a key."""

import os
from pathlib import Path

from hashroot.tls.identity import as_file


def test_it_needs_no_memfd_create_in_python_and_passes_to_no_child(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    with as_file(b"a key") as name:
        path = Path(name)
        assert path.read_bytes() == b"a key"
        assert str(path.readlink()).startswith("/memfd:")
        assert not os.get_inheritable(int(path.name))
