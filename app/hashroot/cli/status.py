import typer

from hashroot.cli import output
from hashroot.cli.connect import connect
from hashroot.cli.output import Json


def status(json: Json = False) -> None:
    """Show what needs attention. Exits with 1 if something is critical."""
    with connect() as ca:
        found = ca.overview()
    if json:
        output.as_json(found)
    else:
        output.fields(
            {
                "Live certificates": found.live_certificates,
                "Quantum-safe": found.quantum_safe_certificates,
                "Expiring in 14 days": found.expiring_certificates,
                "Pending approvals": found.pending_approvals,
                "Concerns": "\n".join(f"{c.summary}: {c.advice}" for c in found.concerns) or "none",
            }
        )
    raise typer.Exit(int(any(each.severity == "critical" for each in found.concerns)))
