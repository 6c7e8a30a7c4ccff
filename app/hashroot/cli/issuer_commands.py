"""All of `hashroot issuer`."""

from hashroot.cli import offline
from hashroot.cli.issuers import app

__all__ = ["app"]

app.add_typer(offline.app)
