"""Finding the CA that a command works on."""

import getpass
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hashroot.cli.inputs import find_passphrase
from hashroot.errors import BadInputError, UnavailableError

if TYPE_CHECKING:
    from hashroot.authority.access import Actor
    from hashroot.authority.operations import Operations
    from hashroot.client.rest import Client
    from hashroot.settings import Settings


def local_actor() -> "Actor":
    from hashroot.authority.access import Actor

    try:
        return Actor(f"local:{getpass.getuser()}")
    except (KeyError, OSError):  # a container's user may have no name
        return Actor(f"local:{os.getuid()}")


def local_settings() -> "Settings":
    from hashroot.settings import load_settings

    if os.environ.get("HASHROOT_URL"):
        raise BadInputError(
            "local_only", "this command runs on the CA's own machine; unset HASHROOT_URL"
        )
    return load_settings()


@contextmanager
def local(*, unsealed: bool = True) -> Iterator["Operations"]:
    """Without `unsealed`, the command asks for no passphrase."""
    from hashroot.authority.auditing import audit_trail
    from hashroot.authority.context import Authority
    from hashroot.authority.operations import Operations
    from hashroot.signer.launcher import OnDemandSigner

    settings = local_settings()
    signer = OnDemandSigner(settings, lambda: find_passphrase(settings) if unsealed else None)
    with closing(signer):
        authority = Authority.open(settings, signer)
        with closing(authority.database):
            yield Operations(authority, local_actor())
            # No server may be running to chain what this command has recorded.
            with suppress(UnavailableError):
                audit_trail.extend(authority)


@contextmanager
def connect(*, unsealed: bool = True) -> Iterator["Operations | Client"]:
    """The CA at HASHROOT_URL, or else the one in HASHROOT_DIR."""
    if not (url := os.environ.get("HASHROOT_URL")):
        with local(unsealed=unsealed) as operations:
            yield operations
        return
    from hashroot.client.rest import Client

    ca_file = os.environ.get("HASHROOT_CA_FILE")
    client = Client(url, os.environ.get("HASHROOT_TOKEN"), Path(ca_file) if ca_file else None)
    with closing(client):
        yield client
