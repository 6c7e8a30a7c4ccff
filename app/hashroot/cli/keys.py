from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hashroot.cli import inputs, output
from hashroot.cli.connect import connect, local
from hashroot.cli.inputs import Yes
from hashroot.cli.issuers import Issuer, print_issuer
from hashroot.cli.output import Json

if TYPE_CHECKING:
    from hashroot.models.keys import KeyStatus

app = typer.Typer(name="key", help="The state of issuers' keys.")

WitnessDirectory = Annotated[Path, typer.Argument(help="Outside ca_keys/.")]


@app.command()
def status(
    issuer: Annotated[str | None, typer.Argument(help="By default, every stateful one.")] = None,
    json: Json = False,
) -> None:
    """Show a stateful key's capacity, use, pace and witnesses, and why it is frozen."""
    with connect(unsealed=False) as ca:
        names = [issuer] if issuer else [each.name for each in ca.issuers().items if each.state]
        found = [ca.key_status(name) for name in names]
    if json and not issuer:
        output.as_json({"items": [each.model_dump(mode="json") for each in found]})
        return
    for position, each in enumerate(found):
        output.raw("\n" if position else "")
        _print_status(each, json=json)


@app.command()
def ledger(
    issuer: Issuer,
    cursor: Annotated[int | None, typer.Option(help="From the previous page.")] = None,
    json: Json = False,
) -> None:
    """List what each index was spent on, newest first."""
    with connect(unsealed=False) as ca:
        page = ca.ledger(issuer, cursor=cursor)
    rows = [(e.index, e.reserved_at, e.purpose, e.reference, e.signed) for e in page.items]
    output.page(page, ("index", "at", "purpose", "reference", "signed"), rows, json=json)


@app.command()
def freeze(
    issuer: Issuer,
    reason: Annotated[str | None, typer.Option(help="Shown until the key is recovered.")] = None,
    json: Json = False,
) -> None:
    """Stop a stateful key until it is recovered."""
    from hashroot.models.keys import FreezeRequest

    with connect(unsealed=False) as ca:
        _print_status(ca.freeze_key(issuer, inputs.build(FreezeRequest, reason=reason)), json=json)


@app.command()
def recover(
    issuer: Issuer,
    trust_witness: Annotated[
        bool, typer.Option("--trust-witness", help="Go on from the highest index on record.")
    ] = False,
    index: Annotated[int | None, typer.Option(help="Go on from this index.")] = None,
    crl: Annotated[
        list[Path] | None, typer.Option(help="A last published CRL, to merge. Repeatable.")
    ] = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Unfreeze a key, by default at its pacing ceiling. Stop every other copy first."""
    from hashroot.models.keys import RecoveryRequest
    from hashroot.pkix.reader import Kind

    crls = [inputs.read_pem(path, Kind.CRL) for path in crl or ()]
    request = inputs.build(RecoveryRequest, trust_witness=trust_witness, index=index, crls=crls)
    with connect() as ca:
        plan = ca.recover_key(issuer, request.model_copy(update={"dry_run": True}))
        output.note("\n".join(plan.explanation))
        inputs.confirm(f"Recover {plan.issuer}?", yes=yes)
        result = ca.recover_key(issuer, request.model_copy(update={"crls": []}))
    result.revocations_merged += plan.revocations_merged
    if json:
        output.as_json(result)
        return
    output.fields(
        {
            "Recovered": result.issuer,
            "Next index": result.next_index,
            "Next certificate": result.next_signature_at or "never: the key is exhausted",
            "Revocations merged": result.revocations_merged,
        }
    )


@app.command()
def audit(
    issuer: Issuer,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Certificates and CRLs to check as well.")
    ] = None,
    json: Json = False,
) -> None:
    """Check the ledger against every stored signature. Exits with 1 if they disagree."""
    from hashroot.models.keys import AuditRequest
    from hashroot.pkix.reader import Kind

    given = [inputs.read_pem(path, Kind.CERTIFICATE, Kind.CRL) for path in files or ()]
    with connect(unsealed=False) as ca:
        report = ca.audit_key(issuer, AuditRequest(files=given))
    if json:
        output.as_json(report)
    else:
        output.fields(
            {
                "Consistent": report.consistent,
                "Indexes used": report.used,
                "Signatures checked": report.signatures_checked,
                "Not by this key": report.ignored,
            }
        )
        for heading, ranges in (("problem", report.problems), ("gap", report.gaps)):
            if ranges:
                output.raw("\n")
                output.table(("from", "to", heading), [[*dict(r).values()] for r in ranges])
    raise typer.Exit(0 if report.consistent else 1)


@app.command()
def acknowledge(issuer: Issuer, json: Json = False) -> None:
    """Silence a low-capacity warning until what is left has halved."""
    with connect(unsealed=False) as ca:
        _print_status(ca.acknowledge_key(issuer), json=json)


@app.command()
def destroy(issuer: Issuer, yes: Yes = False, json: Json = False) -> None:
    """Delete an issuer's private key. Its certificates and its ledger stay."""
    from hashroot.authority.keys import custody

    with local(unsealed=False) as ca:
        name = ca.issuer(issuer).name
        output.note(
            f"{name} will sign no more certificates or CRLs. What it has issued stays valid, and "
            "can no longer be revoked. Earlier backups still hold the key."
        )
        inputs.confirm(f"Destroy the key of {name}?", yes=yes)
        print_issuer(custody.destroy(ca.authority, ca.actor, name), json=json)


@app.command()
def add_witness(directory: WitnessDirectory) -> None:
    """Keep one more witness of every stateful key in DIRECTORY, best on another disk."""
    _set_witness(directory, wanted=True)


@app.command()
def remove_witness(directory: WitnessDirectory) -> None:
    """Stop keeping witnesses in DIRECTORY."""
    _set_witness(directory, wanted=False)


def _set_witness(directory: Path, *, wanted: bool) -> None:
    from hashroot.authority.keys import custody

    with local(unsealed=False) as ca:
        custody.set_extra_witness(ca.authority, ca.actor, directory.resolve(), wanted=wanted)
    output.raw(f"Witnesses are {'now' if wanted else 'no longer'} kept in {directory}.\n")


def _print_status(key: "KeyStatus", *, json: bool) -> None:
    output.warn(*key.warnings)
    if json:
        output.as_json(key)
        return
    values: dict[str, object] = {"Issuer": f"{key.issuer} ({key.algorithm})", "Status": key.status}
    if key.frozen_reason:
        values["Frozen because"] = key.frozen_reason
    pace = "none"
    if key.seconds_per_index:
        interval = timedelta(seconds=round(key.seconds_per_index))
        each = f"one index every {interval}" if interval else f"{1 / key.seconds_per_index:.0f}/s"
        pace = f"{each}; the ceiling is now {key.ceiling}"
    output.fields(
        values
        | {
            "Used": f"{key.used} of {key.capacity}",
            "Remaining": f"{key.remaining}; the last {key.crl_reserve} are for CRLs",
            "Available now": key.available,
            "Next certificate": key.next_signature_at,
            "Pace": pace,
            "Witnesses": "\n".join(f"{w.path}: {w.fault or w.next_index}" for w in key.witnesses),
        }
    )
