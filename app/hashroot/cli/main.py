"""The command table, and the one place where errors become exit statuses."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from hashroot.cli import output
from hashroot.cli.lazy import LazyGroup, Panels
from hashroot.errors import BadInputError, HashrootError
from hashroot.redaction import holds_key

REFUSED = 1
WRONG_USAGE = 2

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

_COMMANDS: Panels = {
    "Everyday": {
        "init": "init:init",
        "serve": "serve:serve",
        "issue": "issue:issue",
        "verify": "verify:verify",
        "revoke": "revocation:revoke",
        "status": "status:status",
    },
    "On a server": {
        "trust": "trust:app",
        "enroll": "enrollment:enroll",
        "renew": "enrollment:renew",
        "probe": "probe:probe",
    },
    "Planning": {"plan": "plan:plan"},
    "Managing": {
        "issuer": "issuer_commands:app",
        "certificate": "certificates:app",
        "profile": "profiles:app",
        "crl": "revocation:app",
        "preset": "presets:app",
        "acme": "acme:app",
        "migrate": "migrate:app",
        "algorithms": "algorithms:algorithms",
    },
    "Access and audit": {
        "user": "people:users",
        "token": "people:tokens",
        "approval": "people:approvals",
        "audit": "audit:app",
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
        "worker": "background:worker",
        "scheduler": "background:scheduler",
        "health": "background:health",
    },
}


class _Group(LazyGroup):
    panels = _COMMANDS


app = typer.Typer(
    cls=_Group,
    help="A private certificate authority with hash-based, post-quantum roots.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, the passphrase among them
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
    # Imports make many objects and no garbage; searching them slows a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        if any(map(holds_key, sys.argv[1:])):  # the parser's own messages would repeat it
            raise BadInputError("usage", "an argument holds a private key; name its file instead")
        app(prog_name="hashroot")
    except HashrootError as error:
        output.error(error.detail)
        sys.exit(WRONG_USAGE if isinstance(error, BadInputError) else REFUSED)
    except OSError as error:
        output.error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(WRONG_USAGE)
