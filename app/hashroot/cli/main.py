"""The command table, and the one place where errors become exit statuses."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from hashroot.cli import (
    acme,
    algorithms,
    audit,
    background,
    backup,
    certificates,
    enrollment,
    init,
    issue,
    issuers,
    keys,
    migrate,
    offline,
    output,
    passphrase,
    people,
    plan,
    presets,
    probe,
    profiles,
    revocation,
    serve,
    trust,
    verify,
)
from hashroot.errors import BadInputError, HashrootError

REFUSED = 1
WRONG_USAGE = 2

app = typer.Typer(
    help="A private certificate authority with hash-based, post-quantum roots.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, the passphrase among them
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, list[Callable[..., None] | typer.Typer]] = {
    "Everyday": [init.init, serve.serve, issue.issue, verify.verify, revocation.revoke],
    "On a server": [trust.app, enrollment.enroll, enrollment.renew, probe.probe],
    "Planning": [plan.plan],
    "Managing": [
        *(issuers.app, certificates.app, profiles.app, revocation.app),
        presets.app,
        *(acme.app, migrate.app),
        algorithms.algorithms,
    ],
    "Access and audit": [audit.status, people.users, people.tokens, people.approvals, audit.app],
    "Key custody": [
        *(keys.app, backup.backup, backup.restore, passphrase.app),
        *(serve.signer, serve.unseal),
    ],
    "Deployment": [background.worker, background.scheduler, background.health],
}
issuers.app.add_typer(offline.app)
for panel, commands in _COMMANDS.items():
    for command in commands:
        if isinstance(command, typer.Typer):
            app.add_typer(command, no_args_is_help=True, rich_help_panel=panel)
        else:
            app.command(rich_help_panel=panel)(command)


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
    try:
        app(prog_name="hashroot")
    except HashrootError as error:
        output.error(error.detail)
        sys.exit(WRONG_USAGE if isinstance(error, BadInputError) else REFUSED)
    except OSError as error:
        output.error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(WRONG_USAGE)
