from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hashroot import clock
from hashroot.cli import inputs, output
from hashroot.cli.connect import connect
from hashroot.cli.output import AlwaysJson, Json
from hashroot.errors import BadInputError, NotFoundError
from hashroot.text import decode_text

if TYPE_CHECKING:
    from hashroot.models.audit import TrailCheck
    from hashroot.models.interface import CaInterface

app = typer.Typer(name="audit", help="Who did what, when, and from where.")


Actor = Annotated[str | None, typer.Option(help="Like user:dana, token:build or only dana.")]
Action = Annotated[str | None, typer.Option(help="An action or its beginning, like `key.`")]
Target = Annotated[str | None, typer.Option(help="What was acted on: a name, a host or a serial.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Only from then on.")]
Checkpoints = Annotated[
    list[Path] | None, typer.Option("--checkpoint", help="An earlier one. Repeatable.")
]


def read_checkpoints(paths: list[Path] | None) -> "TrailCheck":
    from hashroot.models.audit import Checkpoint, TrailCheck

    given = []
    for path in paths or ():
        try:
            given.append(Checkpoint.model_validate_json(decode_text(inputs.read_file(path))))
        except ValueError:
            raise BadInputError("bad_checkpoint", f"{path} is not a checkpoint") from None
        except BadInputError as error:
            raise BadInputError(error.code, f"{path}: {error.detail}") from None
    return inputs.build(TrailCheck, checkpoints=given)


def _note_archives(ca: "CaInterface") -> None:
    with suppress(NotFoundError):  # an older server has no archives, and no route for them
        for last in ca.archives("audit", 1).items:
            output.note(
                f"Entries until {clock.format_time(last.latest)} are in archives, not here."
            )


@app.command("list")
def list_entries(
    actor: Actor = None,
    action: Action = None,
    target: Target = None,
    since: Since = None,
    limit: Annotated[int, typer.Option(help="How many to show.")] = 50,
    cursor: Annotated[str | None, typer.Option(help="From the previous page.")] = None,
    json: Json = False,
) -> None:
    """Search the trail, newest first."""
    from hashroot.models.audit import AuditQuery

    filters = {"actor": actor, "action": action, "target": target, "since": since}
    with connect() as ca:
        page = ca.audit_entries(inputs.build(AuditQuery, limit=limit, cursor=cursor, **filters))
        _note_archives(ca)
    rows = [(e.at, e.actor, e.address, e.action, e.target) for e in page.items]
    output.page(page, ("at", "actor", "from", "action", "target"), rows, json=json)


@app.command()
def export(
    out: Annotated[Path, typer.Option(help="Gets the trail.")],
    form: Annotated[
        Literal["jsonl", "csv"] | None,
        typer.Option("--format", help="By default csv for a name that ends so, and else jsonl."),
    ] = None,
    actor: Actor = None,
    action: Action = None,
    target: Target = None,
    since: Since = None,
) -> None:
    """Write the trail, or what matches of it, to a file, as JSON lines or CSV."""
    from hashroot.models.audit import AuditFilter

    wanted = inputs.build(AuditFilter, actor=actor, action=action, target=target, since=since)
    form = form or ("csv" if out.suffix.lower() == ".csv" else "jsonl")
    with connect() as ca, output.file(out) as file:
        file.writelines(ca.export_audit(form, wanted))
        _note_archives(ca)


@app.command()
def checkpoint(json: AlwaysJson = True) -> None:
    """Print a signed checkpoint. Keep it outside the CA, for `audit verify --checkpoint`."""
    with connect() as ca:
        output.as_json(ca.audit_checkpoint())


@app.command()
def verify(
    checkpoints: Checkpoints = None,
    json: Json = False,
) -> None:
    """Look for edited, removed or reordered entries. Exits with 1 if there are any."""
    request = read_checkpoints(checkpoints)
    with connect() as ca:
        verdict = ca.verify_audit(request)
    if json:
        output.as_json(verdict)
    else:
        shown = dict(verdict) | {"problems": "\n".join(verdict.problems)}
        shown["archived"] = (
            f"{verdict.archived}, which `hashroot archive verify` checks"
            if verdict.archived
            else None
        )
        output.fields({name.capitalize(): value for name, value in shown.items()})
    raise typer.Exit(0 if verdict.intact else 1)
