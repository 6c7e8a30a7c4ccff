from pathlib import Path
from typing import Annotated, Literal

import typer

from hashroot.cli import output
from hashroot.cli.audit import Checkpoints, read_checkpoints
from hashroot.cli.connect import connect, local
from hashroot.cli.output import Json
from hashroot.errors import NotFoundError

app = typer.Typer(name="archive", help="Files of long-expired leaves and old audit entries.")

Directory = Annotated[
    list[Path] | None, typer.Option(help="Another place where some are. Repeatable.")
]


@app.command("list")
def list_archives(
    kind: Annotated[Literal["leaves", "audit"] | None, typer.Option(help="Only these.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=500, help="How many to show.")] = 50,
    cursor: Annotated[str | None, typer.Option(help="From the previous page.")] = None,
    json: Json = False,
) -> None:
    """List the archives, newest first."""
    with connect(unsealed=False) as ca:
        page = ca.archives(kind, limit, cursor)
    rows = [(a.name, a.records, a.earliest, a.latest, a.size) for a in page.items]
    output.page(page, ("file", "records", "from", "to", "bytes"), rows, json=json)


@app.command()
def run(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    json: Json = False,
) -> None:
    """Archive now all that the retention settings allow. A running CA does this by itself."""
    counts, names = {"leaves": 0, "audit": 0}, []
    with local(unsealed=False) as ca:
        if dry_run:
            counts = ca.count_archivable()
        for archive in () if dry_run else ca.archive():
            counts[archive.kind] += archive.records
            names.append(archive.name)
            output.note(f"Wrote {archive.name}, with {archive.records:,} records.")
    if json:
        output.as_json({"leaves": counts["leaves"], "entries": counts["audit"], "files": names})
    else:
        verb = "Would archive" if dry_run else "Archived"
        output.raw(f"{verb} {counts['leaves']:,} leaves and {counts['audit']:,} audit entries.\n")


@app.command()
def verify(
    directory: Directory = None, checkpoints: Checkpoints = None, json: Json = False
) -> None:
    """Check every archive, and the whole audit trail. Exits with 1 if anything is wrong."""
    request = read_checkpoints(checkpoints)
    with local(unsealed=False) as ca:
        verdict = ca.verify_archives(request, directory or ())
    output.warn(*verdict.warnings)
    if json:
        output.as_json(verdict)
    else:
        shown = verdict.model_dump(exclude={"warnings"}) | {"problems": "\n".join(verdict.problems)}
        output.fields({name.capitalize(): value for name, value in shown.items()})
    raise typer.Exit(0 if verdict.intact else 1)


@app.command()
def find(
    text: Annotated[str, typer.Argument(metavar="SERIAL_OR_NAME", help="The whole of it.")],
    directory: Directory = None,
    json: Json = False,
) -> None:
    """Look through the archives for leaves. Exits with 1 if some file could not be read."""
    with local(unsealed=False) as ca:
        found = ca.find_archived(text, directory or ())
    output.warn(*(f"not searched: {why}" for why in found.unread))
    if not (found.items or found.unread):
        raise NotFoundError("unknown_certificate", f"no archived leaf has {text[:80]!r}")
    if json:
        output.as_json(found)
    else:
        rows = [
            (e.serial, e.names or e.subject, e.status, e.not_after, e.archive) for e in found.items
        ]
        output.table(("serial", "names", "status", "expires", "archive"), rows)
    raise typer.Exit(1 if found.unread else 0)


@app.command()
def restore(
    name: Annotated[str, typer.Argument(help="The name or path of an archive of leaves.")],
    directory: Directory = None,
    json: Json = False,
) -> None:
    """Put an archive's leaves back into the database."""
    with local(unsealed=False) as ca:
        done = ca.restore_archive(name, directory or ())
    if done.revoked:
        output.warn(f"certificates now revoked, since their key is compromised: {done.revoked:,}")
    if json:
        output.as_json(done)
    else:
        output.raw(f"{done.restored:,} leaves are back. Retention moves them again when due.\n")
