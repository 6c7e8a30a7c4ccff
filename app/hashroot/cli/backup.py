from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hashroot import clock, operator_files
from hashroot.cli import inputs, output
from hashroot.cli.connect import local, local_principal, local_settings, note_owner, require_local
from hashroot.cli.output import Json
from hashroot.errors import BadInputError, RefusedError

if TYPE_CHECKING:
    from hashroot.authority.custody.backup import Contents


def backup(
    file: Annotated[
        Path,
        typer.Argument(
            help="Gets the backup; - for standard output. Only an earlier backup is overwritten.",
            readable=False,
        ),
    ],
    json: Json = False,
) -> None:
    """Write the whole CA, running or not, to one encrypted file."""
    output.make_way_for(file)
    with local() as ca:
        _print(ca.back_up(file), json=json)
        if ca.archives(None, 1).items:
            output.note("The backup does not hold the archives; copy their directory too.")


def restore(
    file: Annotated[Path, typer.Argument(help="A backup; - for standard input.")],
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
    from hashroot.authority.custody import backup, key_management
    from hashroot.pkix.crl import read_crls
    from hashroot.settings import load_settings

    require_local()
    # A rehearsal touches no CA, so root shows its rows to no other user.
    settings = load_settings() if check else local_settings(creating=True)
    from_stdin = _is_stdin(file)
    if from_stdin and any(map(_is_stdin, crl or ())):
        raise BadInputError("usage", "standard input can carry the backup or a CRL, but not both")
    crls = [each for path in crl or () for each in read_crls(inputs.read_file(path))]
    contents = backup.restore(
        settings,
        local_principal(),
        file,
        lambda seal: inputs.require_passphrase(settings, seal, stdin_taken=from_stdin),
        check=check,
    )
    _print(contents, json=json)
    if check:
        untried = " No token was asked." if contents.references else ""
        output.note(
            f"The backup restores whole, and every key in it opens.{untried} Nothing was kept."
        )
        return
    note_owner()
    with local(unsealed=False) as ca:
        for each in crls:
            try:
                merged, _ = ca.merge_crls([each])
                output.note(f"{each.issuer.rfc4514_string()}: {merged} revocations were merged.")
            except (BadInputError, RefusedError) as error:
                output.warn(f"a CRL was left out: {error.detail}")
        output.warn(*key_management.may_be_missing(ca.authority))
    for name in contents.stateful:
        output.note(f"{name} is frozen. Once the old CA has stopped: hashroot key recover {name}")


def _is_stdin(path: Path) -> bool:
    return operator_files.descriptor_of(path, operator_files.STDIN) == operator_files.STDIN


def _print(contents: "Contents", *, json: bool) -> None:
    for store in sorted(set(contents.references.values())):
        names = ", ".join(name for name, its in contents.references.items() if its == store)
        output.warn(
            f"of {names} the backup holds only references. Their keys are in the token of "
            f"[key_stores.{store}], which needs a backup of its own"
        )
    if json:
        output.as_json(asdict(contents) | {"created_at": clock.format_time(contents.created_at)})
        return
    output.fields(
        {
            "Made": contents.created_at,
            "Issuers": contents.issuers,
            **({"Signing keys": contents.signing_keys} if contents.signing_keys else {}),
            "Certificates": contents.certificates,
        }
    )
