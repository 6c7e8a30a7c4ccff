from typing import TYPE_CHECKING, Annotated

import typer

from hashroot import clock
from hashroot.cli import chains, inputs, output
from hashroot.cli.connect import connect
from hashroot.cli.output import Json

if TYPE_CHECKING:
    from hashroot.models.issuers import IssuerInfo
    from hashroot.models.signing import SigningKeyInfo

app = typer.Typer(name="issuer", help="Roots and intermediates.")

Issuer = Annotated[str, typer.Argument(help="From `hashroot issuer list`.")]
Algorithm = Annotated[str, typer.Option(help="See `hashroot algorithms`.")]
AltAlgorithm = Annotated[str | None, typer.Option(help="Of a second key, for a hybrid issuer.")]
Subject = Annotated[str | None, typer.Option(help="Like CN=Devices,O=Example.")]
Validity = Annotated[str | None, typer.Option(help="Like 5y.")]
PathLength = Annotated[int | None, typer.Option(help="How many levels of CAs may sit below.")]
Permit = Annotated[
    list[str] | None,
    typer.Option(help="Issue only under this domain, network or dn:NAME. Repeatable."),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(help="Never issue under this domain, network or dn:NAME. Repeatable."),
]
Policy = Annotated[
    list[str] | None, typer.Option(help="Allow only this policy, by its OID. Repeatable.")
]
Paced = Annotated[bool, typer.Option(help="Spread a stateful key's use over its life.")]
KeyStore = Annotated[str | None, typer.Option(help="A token, from `hashroot key stores`.")]
KeyLabel = Annotated[
    str | None, typer.Option(help="Adopt the token's key of this label. Needs the passphrase.")
]
ResponderKeyStore = Annotated[
    str | None, typer.Option(help="For its responders' keys.", show_default="--key-store")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what it would do.")]
NextKeyStore = Annotated[
    str | None, typer.Option(help="A token, or files.", show_default="the old key's")
]


@app.command("list")
def list_issuers(json: Json = False) -> None:
    """List the issuers."""
    with connect() as ca:
        page = ca.issuers()
        found = page.items
        while page.next_cursor:
            page = ca.issuers(cursor=page.next_cursor)
            found += page.items
    if json:
        output.as_json({"items": [issuer.model_dump(mode="json") for issuer in found]})
        return
    output.table(
        ("name", "algorithm", "status", "roots", "signatures left"),
        [(i.name, _algorithms(i), i.status, i.roots, i.state and i.state.remaining) for i in found],
    )


@app.command()
def show(
    name: Issuer,
    pem: Annotated[
        bool, typer.Option("--pem", help="Print its certificate on the first live chain.")
    ] = False,
    json: Json = False,
) -> None:
    """Show an issuer and its certificates."""
    with connect() as ca:
        if pem and not json:
            output.raw(ca.issuer_certificate(name).decode())
        else:
            print_issuer(ca.issuer(name), json=json)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Of letters, digits, hyphens and underscores.")],
    algorithm: Algorithm,
    parent: Annotated[str | None, typer.Option(help="Leave out to make a root.")] = None,
    alt_algorithm: AltAlgorithm = None,
    subject: Subject = None,
    validity: Validity = None,
    path_length: PathLength = None,
    permit: Permit = None,
    exclude: Exclude = None,
    policy: Policy = None,
    paced: Paced = True,
    crl_reserve: Annotated[
        int | None, typer.Option(help="How many of a stateful key's last indexes only CRLs get.")
    ] = None,
    key_store: KeyStore = None,
    key_label: KeyLabel = None,
    responder_key_store: ResponderKeyStore = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Make a root or an intermediate."""
    from hashroot.cli import tall_keys
    from hashroot.models.issuers import IssuerRequest

    request = inputs.build(
        IssuerRequest,
        name=name,
        algorithm=algorithm,
        alt_algorithm=alt_algorithm,
        parent=parent,
        subject=subject,
        validity=validity,
        path_length=path_length,
        permitted_names=permit,
        excluded_names=exclude,
        policies=policy,
        paced=paced,
        crl_reserve=crl_reserve,
        key_store=key_store,
        key_label=key_label,
        responder_key_store=responder_key_store,
    )
    with connect(unsealed=not dry_run) as ca:
        if not dry_run:
            print_issuer(tall_keys.create_issuer(ca, request), json=json)
        elif json:
            output.as_json(ca.preview_issuer(request))
        else:
            output.fields(
                {k.replace("_", " ").capitalize(): v for k, v in ca.preview_issuer(request)}
            )


@app.command()
def cross_certify(
    name: Issuer,
    parent: Annotated[str, typer.Option(help="The issuer that signs.")],
    validity: Validity = None,
    path_length: PathLength = None,
    permit: Permit = None,
    exclude: Exclude = None,
    policy: Policy = None,
    json: Json = False,
) -> None:
    """Certify an issuer under another parent, or again under the same one."""
    from hashroot.models.issuers import CrossCertificateRequest

    request = inputs.build(
        CrossCertificateRequest,
        parent=parent,
        validity=validity,
        path_length=path_length,
        permitted_names=permit,
        excluded_names=exclude,
        policies=policy,
    )
    with connect() as ca:
        made = ca.cross_certify(name, request)
    output.warn(*made.warnings)
    if json:
        output.as_json(made)
    else:
        output.raw(made.certificate)


@app.command()
def rotate(
    name: Issuer,
    successor: Annotated[str, typer.Option(help="The new issuer's name. Made unless it exists.")],
    algorithm: Annotated[str | None, typer.Option(help="Another of the same family.")] = None,
    subject: Subject = None,
    validity: Validity = None,
    key_store: NextKeyStore = None,
    force: Annotated[
        bool, typer.Option("--force", help="Even if the successor misses some root.")
    ] = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Hand an issuer's work to a new key. Its certificates and its CRL stay good."""
    from hashroot.models.issuers import RotationRequest

    request = inputs.build(
        RotationRequest,
        successor=successor,
        algorithm=algorithm,
        subject=subject,
        validity=validity,
        key_store=key_store,
        force=force,
    )
    with connect(unsealed=not dry_run) as ca:
        if dry_run:
            plan = ca.preview_rotation(name, request)
            output.warn(*(f"this needs --force: {each}" for each in plan.shortfalls))
            output.done("\n".join(f"- {step}" for step in plan.steps), plan, json=json)
            return
        done = ca.rotate_issuer(name, request)
    output.warn(*done.warnings)
    if json:
        output.as_json(done)
        return
    output.fields(
        {
            "Retired": done.retired.name,
            "Signs CRLs until": done.retired.crl_until,
            "Successor": done.successor.name,
            "Roots": done.successor.roots,
            "Certified again": done.recertified,
        }
    )


def _algorithms(issuer: "IssuerInfo") -> str:
    return " + ".join(filter(None, (issuer.algorithm, issuer.alt_algorithm)))


def custody_fields(owner: "IssuerInfo | SigningKeyInfo") -> dict[str, object]:
    from hashroot.settings import SEALED_FILES

    values: dict[str, object] = {}
    if owner.key_store not in (None, SEALED_FILES):
        values["Key store"] = owner.key_store
    if owner.locked:
        until = owner.open_until and clock.format_time(owner.open_until)
        values["Lock"] = f"open until {until}" if until else "locked"
    return values


def shard_fields(issuer: "IssuerInfo") -> dict[str, object]:
    if (shards := issuer.crl_shards) is None:
        return {}
    until = f"good until {clock.format_time(shards.next_update)}" if shards.next_update else "none"
    lag = "" if shards.up_to_date else "; some are waiting to be signed"
    return {
        "New leaves name": f"one of {shards.count} shards" if shards.count else "the whole CRL",
        "CRL shards": f"sets of {', '.join(map(str, shards.published))}; {until}{lag}",
        "Largest shard": f"{shards.largest_bytes:,} bytes",
    }


def print_issuer(issuer: "IssuerInfo", *, json: bool) -> None:
    output.warn(*issuer.warnings)
    if json:
        output.as_json(issuer)
        return
    values: dict[str, object] = {
        "Name": issuer.name,
        "Subject": issuer.subject,
        "Algorithm": _algorithms(issuer) + (" (experimental OID)" if issuer.experimental else ""),
        "Status": issuer.status,
        "Roots": chains.by_root(issuer.clients_by_root) or issuer.roots,
    }
    for shown in (each for each in issuer.certificates if each.certificate == issuer.certificate):
        limits = {"Permitted names": shown.permitted_names, "Excluded names": shown.excluded_names}
        values |= {title: names for title, names in limits.items() if names}
    values |= custody_fields(issuer)
    if issuer.successor:
        values |= {"Successor": issuer.successor, "Signs CRLs until": issuer.crl_until}
    if state := issuer.state:
        values["Signatures"] = f"{state.used} of {state.capacity} used, {state.available} available"
    if crl := issuer.crl:
        lag = "" if crl.up_to_date else "; a revocation is waiting for the next"
        values["CRL"] = f"good until {clock.format_time(crl.next_update)}{lag}"
    output.fields(values | shard_fields(issuer))
    if issuer.certificates:
        output.raw("\n")
        output.table(
            ("serial", "parent", "status", "expires", "path length"),
            [
                (c.serial, c.parent, c.status, c.not_after, c.path_length)
                for c in issuer.certificates
            ],
        )
