"""Finding the CA that a command works on."""

import getpass
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from hashroot import files, ownership, scratch
from hashroot.cli import output
from hashroot.cli.inputs import find_passphrase
from hashroot.errors import BadInputError, RefusedError, UnavailableError

if TYPE_CHECKING:
    from hashroot.identity.principals import Principal
    from hashroot.models.interface import CaInterface
    from hashroot.operations.local import LocalOperations
    from hashroot.settings import Settings


def local_principal() -> "Principal":
    from hashroot.identity.principals import machine

    with ownership.as_invoker():
        try:
            return machine(getpass.getuser())
        except (KeyError, OSError):  # a container's user may have no name
            return machine(str(os.getuid()))


def is_remote() -> bool:
    return bool(os.environ.get("HASHROOT_URL"))


def require_local() -> None:
    if is_remote():
        raise BadInputError(
            "local_only", "this command runs on the CA's own machine; unset HASHROOT_URL"
        )


def local_settings(*, creating: bool = False, tidy: bool = True) -> "Settings":
    """Every command that touches a CA's files starts here, and from here on is the CA's owner.

    `creating` is for a command that makes the CA. `tidy` removes what killed processes have left.
    """
    from hashroot.settings import SETTINGS_FILE, load_settings

    require_local()
    named = os.environ.get("HASHROOT_DIR")
    directory = Path(named or ".")
    file = directory / SETTINGS_FILE
    # With only a database's URL, the working directory is no CA's and its owner is a stranger.
    if named or creating or any(map(os.path.lexists, (file, directory / "ca_keys"))):
        ownership.become_owner(directory)
    _require_readable(file)
    settings = load_settings()
    if tidy:
        files.remove_scratch(file)
        files.remove_all_scratch(settings.keys_dir)
        files.remove_all_scratch(settings.tls_root_file.parent)
        scratch.remove_abandoned_directories()
    return settings


def note_owner() -> None:
    if ownership.stands_in():
        output.note(f"The CA belongs to {ownership.User.current().name}, as its directory does.")


def _require_readable(file: Path) -> None:
    """Without the settings, not even `doctor` gets far enough to say this."""
    if os.access(file, os.R_OK) or not os.path.lexists(file) or file.is_symlink():
        return
    owner = ownership.owner_of(file.parent)
    if owner.uid == os.geteuid() != file.stat().st_uid:
        raise RefusedError(
            "wrong_user", f"{owner.name} cannot read {file}. Run: {owner.command_to_own(file)}"
        )


@contextmanager
def local(*, unsealed: bool = True) -> Iterator["LocalOperations"]:
    """Without `unsealed`, the command asks for the passphrase only if a lock needs it."""
    from hashroot.authority.audit import audit_trail
    from hashroot.authority.context import Authority
    from hashroot.cli import tall_keys
    from hashroot.operations import Gate
    from hashroot.operations.local import LocalOperations
    from hashroot.signer.launcher import OnDemandSigner, token_unseals
    from hashroot.signer.passphrase import configured

    settings = local_settings()
    passphrase = cache(lambda: find_passphrase(settings))
    # With a token to unseal the signer, nobody is prompted for that.
    to_unseal = partial(configured, settings) if token_unseals(settings) else passphrase
    signer = OnDemandSigner(
        settings, lambda: to_unseal() if unsealed else None, passphrase, tall_keys.watch
    )
    with closing(signer):
        authority = Authority.open(settings, signer)
        with closing(authority.database):
            yield LocalOperations(Gate(authority), local_principal())
            # Add this command's audit events to the hash chain: no server may be running to do it.
            with suppress(UnavailableError):
                audit_trail.extend(authority)


@contextmanager
def connect(*, unsealed: bool = True, token_file: Path | None = None) -> Iterator["CaInterface"]:
    """The CA at HASHROOT_URL, or else the one in HASHROOT_DIR."""
    if not (url := os.environ.get("HASHROOT_URL")):
        if token_file:  # or the command would act as the machine's admin instead
            raise BadInputError("usage", "--token-file needs the CA's address in HASHROOT_URL")
        with local(unsealed=unsealed) as operations:
            yield operations
        return
    from hashroot.client.rest import Client
    from hashroot.client.token_files import TokenFile, from_environment

    ca_file = os.environ.get("HASHROOT_CA_FILE")
    client = Client(
        url,
        TokenFile(token_file) if token_file else from_environment(),
        Path(ca_file) if ca_file else None,
    )
    with closing(client):
        yield client
