from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hashroot.cli import inputs, output
from hashroot.cli.connect import connect, local
from hashroot.cli.issuers import Issuer, shard_fields
from hashroot.cli.output import Json
from hashroot.errors import BadInputError, ForbiddenError

if TYPE_CHECKING:
    from hashroot.models.certificates import CertificateInfo
    from hashroot.models.revocation import RevokedSerial

app = typer.Typer(name="crl", help="Revocation lists.")


def revoke(
    serial: Annotated[str, typer.Argument(help="Of a leaf or a CA, in hex or decimal.")],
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
    outcome = "is revoked"
    with connect(unsealed=False) as ca:
        if issuer:
            bare = inputs.build(SerialRevocationRequest, serial=serial, reason=reason)
            revoked = ca.revoke_serial(issuer, bare)
            if not revoked.known:
                outcome = f"is listed for the CRL of {issuer}, but no such certificate is known"
        else:
            if (found := ca.certificate(serial)).profile is None:
                inputs.confirm(f"Revoke the CA certificate of {found.subject}?", yes=yes)
            revoked = ca.revoke(serial, request)
    output.warn(*revoked.warnings)
    output.done(f"{revoked.serial} {outcome}.", revoked, json=json)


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
            output.public_file(ca.crl(issuer), out)
    if json:
        output.as_json(made)
    else:
        output.fields({"Number": made.number, "Next update": made.next_update})


@app.command()
def shards(
    issuer: Issuer,
    count: Annotated[int | None, typer.Option(help="A power of two, from 2 to 256.")] = None,
    off: Annotated[bool, typer.Option("--off", help="New leaves name the whole CRL.")] = False,
    json: Json = False,
) -> None:
    """Show or set among how many CRL shards an issuer spreads its new leaves."""
    from hashroot.models.revocation import ShardsRequest

    if off and count is not None:
        raise BadInputError("usage", "give --count or --off, not both")
    request = (
        ShardsRequest(count=None) if count is None else inputs.build(ShardsRequest, count=count)
    )
    with connect(unsealed=bool(count)) as ca:
        found = ca.set_crl_shards(issuer, request) if count or off else ca.issuer(issuer)
    output.warn(*found.warnings)
    if json:
        output.as_json(found)
    else:
        output.fields(shard_fields(found) or {"CRL shards": "none"})


@app.command()
def export(
    issuer: Issuer,
    out: Annotated[Path | None, typer.Option(help="By default, standard output.")] = None,
    pem: Annotated[bool, typer.Option("--pem", help="Write PEM, not DER.")] = False,
    chain: Annotated[
        bool, typer.Option("--chain", help="With those of every CA above it, in PEM, for nginx.")
    ] = False,
    root: Annotated[str | None, typer.Option(help="With --chain: only up to this root.")] = None,
    shard: Annotated[str | None, typer.Option(help="Only this shard, like 3-of-64.")] = None,
) -> None:
    """Write out the stored CRL, or those of the whole chain. Nothing is signed."""
    from hashroot.pkix.crl import read_crls
    from hashroot.pkix.reader import Kind, to_pem

    if root and not chain:
        raise BadInputError("usage", "--root goes with --chain")
    if shard is not None and chain:
        raise BadInputError("usage", "--chain writes whole CRLs, so it does not go with --shard")
    with connect(unsealed=False) as ca:
        if chain:
            content = ca.chain_crls(issuer, root)
        else:
            crl = ca.crl(issuer) if shard is None else ca.crl_shard(issuer, shard)
            content = to_pem(crl, Kind.CRL).encode() if pem else crl
        try:
            if chain:
                subjects = {crl.issuer.rfc4514_string() for crl in read_crls(content)}
                signers = [each for each in ca.issuers().items if each.subject in subjects]
            else:
                signers = [ca.issuer(issuer)]
        except ForbiddenError:  # CRLs are public, and the state of issuers is not
            signers = []
            output.note("Your role cannot see whether a revocation still waits for the next CRL.")
    for each in signers:
        lists, what = (each.crl_shards, "the shards") if shard else (each.crl, "the CRL")
        if lists and not lists.up_to_date:
            output.warn(
                f"a revocation is not on {what} of {each.name} yet; "
                f"run `hashroot crl publish {each.name}`"
            )
    output.public_file(content, out)


@app.command("import")
def import_crls(
    paths: Annotated[list[Path], typer.Argument(metavar="FILE...", help="CRLs, in PEM or DER.")],
    json: Json = False,
) -> None:
    """Merge CRLs: an offline parent's, which is then served, or our own after a restore."""
    from hashroot.pkix.crl import read_crls

    crls = [crl for path in paths for crl in read_crls(inputs.read_file(path))]
    with local(unsealed=False) as ca:
        merged, warnings = ca.merge_crls(crls)
    output.warn(*warnings)
    if json:
        output.as_json({"revocations_merged": merged, "warnings": warnings})
    else:
        served = "" if warnings else " Each CRL is now the one that is served."
        output.raw(f"{merged} new revocations were merged.{served}\n")
