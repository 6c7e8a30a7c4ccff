from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hashroot import clock
from hashroot.cli import inputs, output
from hashroot.cli.connect import local, local_actor, local_settings
from hashroot.cli.output import Json
from hashroot.errors import BadInputError, RefusedError

if TYPE_CHECKING:
    from hashroot.authority.keys.backup import Contents


def backup(
    file: Annotated[
        Path, typer.Argument(help="Gets the backup. Only an earlier backup is overwritten.")
    ],
    json: Json = False,
) -> None:
    """Write the whole CA, running or not, to one encrypted file."""
    from hashroot.authority.keys.backup import back_up

    with local() as ca:
        _print(back_up(ca.authority, ca.actor, file), json=json)


def restore(
    file: Annotated[Path, typer.Argument(help="A backup.")],
    check: Annotated[
        bool, typer.Option("--check", help="Rehearse the restore, and leave no key behind.")
    ] = False,
    crl: Annotated[
        list[Path] | None, typer.Option(help="A last published CRL, to merge. Repeatable.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", hidden=True)] = False,
    json: Json = False,
) -> None:
    """Restore a backup into an empty HASHROOT_DIR. Stateful keys come back frozen."""
    from hashroot.authority.keys import backup, custody
    from hashroot.authority.revoking import crl_merge
    from hashroot.pkix.crl import read_crls

    settings = local_settings()
    crls = [each for path in crl or () for each in read_crls(inputs.read_file(path))]
    contents = backup.restore(
        settings,
        local_actor(),
        file,
        lambda seal: inputs.require_passphrase(settings, seal),
        check=check,
    )
    _print(contents, json=json)
    if check:
        output.note("The backup restores whole, and every key in it opens. Nothing was kept.")
        return
    with local(unsealed=False) as ca:
        for each in crls:
            try:
                merged = crl_merge.merge(ca.authority, ca.actor, [each])
                output.note(f"{each.issuer.rfc4514_string()}: {merged} revocations were merged.")
            except (BadInputError, RefusedError) as error:
                output.warn(f"a CRL was left out: {error.detail}")
        output.warn(*custody.may_be_missing(ca.authority))
    for name in contents.stateful:
        output.note(f"{name} is frozen. Once the old CA has stopped: hashroot key recover {name}")


def _print(contents: "Contents", *, json: bool) -> None:
    if json:
        output.as_json(asdict(contents) | {"created_at": clock.format_time(contents.created_at)})
        return
    output.fields(
        {
            "Made": contents.created_at,
            "Issuers": contents.issuers,
            "Certificates": contents.certificates,
        }
    )
