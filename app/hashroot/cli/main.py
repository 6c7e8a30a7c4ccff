"""The command table, and the one place where errors become exit statuses."""

import atexit
import errno
import gc
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, NoReturn

import typer

from hashroot import ownership
from hashroot.cli import output
from hashroot.cli.lazy import LazyGroup, Panels
from hashroot.errors import BadInputError, HashrootError, RefusedError
from hashroot.redaction import holds_key

REFUSED = 1
WRONG_USAGE = 2

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

_COMMANDS: Panels = {
    "Everyday": {
        "init": "init:init",
        "serve": "serve:serve",
        "issue": "issue:issue",
        "sign": "sign:sign",
        "verify": "verify:verify",
        "verify-signature": "verify_signature:verify_signature",
        "revoke": "revocation:revoke",
        "status": "status:status",
    },
    "On a server": {
        "trust": "trust:app",
        "enroll": "enrollment:enroll",
        "renew": "enrollment:renew",
        "probe": "probe:probe",
        "scan": "scan:scan",
    },
    "Planning": {"plan": "plan:plan"},
    "Managing": {
        "concern": "concerns:app",
        "issuer": "issuer_commands:app",
        "certificate": "certificates:app",
        "signing-key": "signing_keys:app",
        "signature": "signatures:app",
        "profile": "profiles:app",
        "crl": "revocation:app",
        "preset": "presets:app",
        "acme": "acme:app",
        "cmp": "cmp:app",
        "manufacturer": "manufacturers:app",
        "migrate": "migrate:app",
        "job": "jobs:app",
        "algorithms": "algorithms:algorithms",
    },
    "Access and audit": {
        "user": "people:users",
        "token": "people:tokens",
        "workload": "workloads:app",
        "approval": "people:approvals",
        "audit": "audit:app",
        "archive": "archives:app",
    },
    "Key custody": {
        "key": "keys:app",
        "backup": "backup:backup",
        "restore": "backup:restore",
        "passphrase": "passphrase:app",
        "signer": "serve:signer",
        "unseal": "serve:unseal",
    },
    "Deployment": {
        "doctor": "doctor:doctor",
        "join": "nodes:join",
        "node": "nodes:app",
        "worker": "background:worker",
        "scheduler": "background:scheduler",
        "health": "background:health",
    },
}


@contextmanager
def _reporting_as_json() -> Iterator[None]:
    """Print the problem for errors that typer catches. Typer adds the prose and the status."""
    try:
        yield
    except typer.TyperException as error:
        output.problem(BadInputError("usage", error.format_message()))
        raise
    except EOFError:
        output.problem(RefusedError("aborted", "the input ended at a prompt"))
        raise


class _Group(LazyGroup):
    """The `hashroot` command itself. Every subcommand is parsed and run inside its `invoke`."""

    panels = _COMMANDS

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _reporting_as_json():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _reporting_as_json():
            return super().invoke(ctx)


app = typer.Typer(
    cls=_Group,
    help="A private certificate authority with hash-based, post-quantum roots.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # its tracebacks print local variables, even a passphrase
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        output.raw(f"hashroot {version('hashroot')}\n")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Imports make many objects and no garbage; collecting would only slow a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    _mend_umask()
    output.begin(sys.argv[1:])
    try:
        if any(map(holds_key, sys.argv[1:])):  # the parser's own messages would repeat it
            raise BadInputError("usage", "an argument holds a private key; name its file instead")
        app(prog_name="hashroot")
    except HashrootError as error:
        _fail(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        _fail(BadInputError("os_error", cause))


def _mend_umask() -> None:
    """No directory of keys or certificates may be open for everyone to change."""
    usual = 0o022
    given = os.umask(usual)
    os.umask(given if given & stat.S_IWOTH else given | usual)


def _fail(error: HashrootError) -> NoReturn:
    output.error(error.detail)
    if ownership.stands_in() and os.strerror(errno.EACCES) in error.detail:
        output.note(
            f"Root works on this CA as its owner, {ownership.User.current().name}. "
            "`hashroot doctor` names the files that this user cannot use."
        )
    output.problem(error)
    sys.exit(WRONG_USAGE if isinstance(error, BadInputError) else REFUSED)
