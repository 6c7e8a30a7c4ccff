from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hashroot import files
from hashroot.cli import inputs, output
from hashroot.cli.connect import connect, local
from hashroot.cli.issuers import Issuer
from hashroot.cli.output import Json

if TYPE_CHECKING:
    from hashroot.models.certificates import CertificateInfo
    from hashroot.models.revocation import RevokedSerial

app = typer.Typer(name="crl", help="Revocation lists.")


def revoke(
    serial: Annotated[str, typer.Argument(help="Of a leaf or a CA certificate.")],
    reason: Annotated[str | None, typer.Option(help="As in RFC 5280, like keyCompromise.")] = None,
    issuer: Annotated[
        str | None, typer.Option(help="For a certificate that the database does not have.")
    ] = None,
    yes: inputs.Yes = False,
    json: Json = False,
) -> None:
    """Revoke a certificate, for good. A running CA publishes its CRL within seconds."""
    from hashroot.models.revocation import RevocationRequest, SerialRevocationRequest

    request = inputs.build(RevocationRequest, reason=reason)
    revoked: CertificateInfo | RevokedSerial
    with connect(unsealed=False) as ca:
        if issuer:
            bare = inputs.build(SerialRevocationRequest, serial=serial, reason=reason)
            revoked = ca.revoke_serial(issuer, bare)
        else:
            if (found := ca.certificate(serial)).profile is None:
                inputs.confirm(f"Revoke the CA certificate of {found.subject}?", yes=yes)
            revoked = ca.revoke(serial, request)
    output.warn(*revoked.warnings)
    output.done(f"{revoked.serial} is revoked.", revoked, json=json)


@app.command()
def publish(
    issuer: Issuer,
    validity: Annotated[
        str | None, typer.Option(help="Longer than usual, like 180d, for an offline root.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Also write the CRL here, in DER.")] = None,
    json: Json = False,
) -> None:
    """Sign a new CRL now. A running CA does this by itself."""
    from hashroot.models.revocation import PublishRequest

    with connect() as ca:
        made = ca.publish_crl(issuer, inputs.build(PublishRequest, validity=validity))
        if out:
            files.write_durably(out, ca.crl(issuer), files.PUBLIC)
    if json:
        output.as_json(made)
    else:
        output.fields({"Number": made.number, "Next update": made.next_update})


@app.command()
def export(
    issuer: Issuer,
    out: Annotated[Path | None, typer.Option(help="By default, standard output.")] = None,
    pem: Annotated[bool, typer.Option("--pem", help="Write PEM, not DER.")] = False,
) -> None:
    """Write out the stored CRL. Nothing is signed."""
    from hashroot.pkix.reader import Kind, to_pem

    with connect(unsealed=False) as ca:
        if (info := ca.issuer(issuer).crl) and not info.up_to_date:
            output.warn("a revocation is not on this CRL yet; run `hashroot crl publish`")
        crl = ca.crl(issuer)
    output.public_file(to_pem(crl, Kind.CRL).encode() if pem else crl, out)


@app.command("import")
def import_crls(
    paths: Annotated[list[Path], typer.Argument(metavar="FILE...", help="CRLs, in PEM or DER.")],
    json: Json = False,
) -> None:
    """Merge CRLs: an offline parent's, which is then served, or our own after a restore."""
    from hashroot.authority.revoking import crl_merge
    from hashroot.pkix.crl import read_crls

    crls = [crl for path in paths for crl in read_crls(inputs.read_file(path))]
    with local(unsealed=False) as ca:
        merged = crl_merge.merge(ca.authority, ca.actor, crls)
    if json:
        output.as_json({"revocations_merged": merged})
    else:
        output.raw(f"{merged} new revocations were merged.\n")
