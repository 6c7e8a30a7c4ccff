"""Examining an installation. Nothing is changed, and no passphrase is needed."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from hashroot.authority.context import Authority
from hashroot.doctor import addresses, machine, state
from hashroot.doctor.findings import Finding, Level, checked, failure
from hashroot.errors import HashrootError
from hashroot.settings import Settings
from hashroot.signer.client import SignerClient

__all__ = ["Finding", "Level", "examine"]


def examine(settings: Settings, *, online: bool) -> Iterator[Finding]:
    """With `online`, it also asks the CA's two public addresses."""
    yield from checked("permissions", machine.permissions(settings))
    yield from checked("disks", machine.disks(settings))
    signer = SignerClient(settings.signer_socket or settings.default_signer_socket)
    try:
        authority = Authority.open(settings, signer)
    except HashrootError as error:
        yield from checked("database", [failure(error.detail, "Nothing more can be checked.")])
        return
    with closing(authority.database):
        yield from checked("database", state.durability(authority))
        yield from checked("clock", chain(machine.time_keeping(), state.clocks(authority)))
        yield from checked("signer", state.signer(authority))
        yield from checked("witnesses", state.witnesses(authority))
        yield from checked("urls", addresses.urls(authority, online=online))
        yield from checked("expiry", state.expiry(authority))
        yield from checked("backup", state.backup(authority))
