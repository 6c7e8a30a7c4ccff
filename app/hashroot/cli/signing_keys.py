from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hashroot.cli import inputs, output
from hashroot.cli.connect import connect
from hashroot.cli.inputs import Yes
from hashroot.cli.issuers import KeyLabel, KeyStore, NextKeyStore, Paced, custody_fields
from hashroot.cli.output import Json

if TYPE_CHECKING:
    from hashroot.models.signing import SigningKeyInfo

app = typer.Typer(name="signing-key", help="The keys that sign firmware and other code.")

Key = Annotated[str, typer.Argument(metavar="NAME", help="From `hashroot signing-key list`.")]
Issuer = Annotated[str | None, typer.Option(help="The intermediate that certifies it.")]
Root = Annotated[str | None, typer.Option(help="Where the chain in its signatures ends.")]
Profile = Annotated[str | None, typer.Option(help="For policies or further usages.")]
Validity = Annotated[str | None, typer.Option(help="Like 10y. By default as long as the chain.")]
Out = Annotated[Path | None, typer.Option(help="By default, standard output.")]
Approval = Annotated[bool, typer.Option(help="A second person must approve each digest.")]

_FORMS = {".h": "h", ".der": "der", ".raw": "raw", ".bin": "raw"}


@app.command("list")
def list_keys(json: Json = False) -> None:
    """List the signing keys."""
    with connect(unsealed=False) as ca:
        page = ca.signing_keys()
    rows = [
        (k.name, k.algorithm, k.status, k.issuer, k.not_after, k.state and k.state.remaining)
        for k in page.items
    ]
    headings = ("name", "algorithm", "status", "issuer", "expires", "signatures left")
    output.page(page, headings, rows, json=json)


@app.command()
def show(
    name: Key,
    pem: Annotated[
        bool, typer.Option("--pem", help="Print its certificate and its intermediates.")
    ] = False,
    json: Json = False,
) -> None:
    """Show a signing key."""
    from hashroot.errors import NotFoundError

    with connect(unsealed=False) as ca:
        key = ca.signing_key(name)
    if not pem or json:
        print_key(key, json=json)
    elif key.certificate:
        output.warn(*key.warnings)
        output.raw("".join([key.certificate, *key.chain]))
    else:
        raise NotFoundError("no_certificate", f"{key.name} has no certificate yet")


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Of letters, digits, hyphens and underscores.")],
    algorithm: Annotated[
        str | None,
        typer.Option(help="See `hashroot algorithms`.", show_default="HSS-SHA256_H15_W8"),
    ] = None,
    issuer: Issuer = None,
    outside_ca: Annotated[
        bool, typer.Option("--outside-ca", help="Wait for a certificate: see `csr` and `import`.")
    ] = False,
    root: Root = None,
    subject: Annotated[str | None, typer.Option(help="Like CN=Router,O=Example.")] = None,
    validity: Validity = None,
    profile: Profile = None,
    formats: Annotated[
        list[str] | None, typer.Option("--format", help="Only ever cms, or raw. By default both.")
    ] = None,
    require_approval: Approval = False,
    paced: Paced = True,
    key_store: KeyStore = None,
    key_label: KeyLabel = None,
    json: Json = False,
) -> None:
    """Make a guarded key with a code-signing certificate."""
    from hashroot.cli import tall_keys
    from hashroot.errors import BadInputError
    from hashroot.models.signing import SigningKeyRequest

    if bool(issuer) == outside_ca:
        raise BadInputError("usage", "give either --issuer, from `issuer list`, or --outside-ca")
    request = inputs.build(
        SigningKeyRequest,
        name=name,
        algorithm=algorithm,
        issuer=issuer,
        outside_ca=outside_ca,
        root=root,
        subject=subject,
        validity=validity,
        profile=profile,
        formats=formats or None,
        require_approval=require_approval,
        paced=paced,
        key_store=key_store,
        key_label=key_label,
    )
    with connect() as ca:
        print_key(tall_keys.create_signing_key(ca, request), json=json)


@app.command()
def public_key(
    name: Key,
    out: Out = None,
    form: Annotated[
        Literal["pem", "der", "raw", "h"] | None,
        typer.Option("--format", help="By default as --out ends (.bin is raw), and else pem."),
    ] = None,
) -> None:
    """Write its public key: as raw bytes or a C header for a boot loader, or as PEM or DER."""
    chosen = form or _FORMS.get(out.suffix.lower() if out else "", "pem")
    with connect(unsealed=False) as ca:
        output.public_file(ca.signing_public_key(name, chosen), out)


@app.command()
def change(
    name: Key,
    require_approval: Annotated[
        bool,
        typer.Option(
            "--require-approval/--no-require-approval", help="Turning it off needs an approval."
        ),
    ],
    json: Json = False,
) -> None:
    """Set whether a second person must approve each digest."""
    from hashroot.models.signing import SigningKeyChange

    with connect(unsealed=False) as ca:
        changed = ca.change_signing_key(name, SigningKeyChange(require_approval=require_approval))
    print_key(changed, json=json)


@app.command()
def renew(
    name: Key,
    issuer: Issuer = None,
    root: Root = None,
    validity: Validity = None,
    profile: Profile = None,
    json: Json = False,
) -> None:
    """Certify the same key again. Whatever is not given stays as it was."""
    from hashroot.models.signing import Certification

    terms = inputs.build(
        Certification, issuer=issuer, root=root, validity=validity, profile=profile
    )
    with connect() as ca:
        print_key(ca.renew_signing_key(name, terms), json=json)


@app.command()
def csr(name: Key, out: Out = None) -> None:
    """Write a request for an outside CA. A stateful key spends an index on it."""
    from hashroot import files, operator_files

    # Opened first, so that a file that cannot be written costs no signature.
    with connect() as ca, output.file(out or operator_files.STANDARD, files.PUBLIC) as file:
        file.write(ca.signing_key_csr(name).csr.encode())


@app.command("import")
def import_certificate(
    name: Key,
    files: Annotated[
        list[Path], typer.Argument(help="Its certificate and the CAs above, in any order.")
    ],
    json: Json = False,
) -> None:
    """Give it a certificate from an outside CA."""
    from hashroot.models.signing import OutsideCertificate
    from hashroot.pkix.reader import Kind

    chain = "".join(inputs.read_pem(path, Kind.CERTIFICATE) for path in files)
    with connect(unsealed=False) as ca:
        imported = ca.import_signing_certificate(
            name, inputs.build(OutsideCertificate, chain=chain)
        )
    print_key(imported, json=json)


@app.command()
def rotate(
    name: Key,
    successor: Annotated[str, typer.Option(help="The new key's name. Made unless it exists.")],
    algorithm: Annotated[str | None, typer.Option(help="By default the old key's.")] = None,
    key_store: NextKeyStore = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Retire a key. Its successor then signs the CMS that is asked of it."""
    from hashroot.models.signing import SigningKeyRotationRequest

    request = inputs.build(
        SigningKeyRotationRequest, successor=successor, algorithm=algorithm, key_store=key_store
    )
    with connect() as ca:
        old = ca.signing_key(name)
        if changes := old.to_confirm(ca.signing_keys().items, request.successor):
            output.note("\n  ".join(changes))
            inputs.confirm(f"Put {request.successor} in the place of {old.name}?", yes=yes)
        done = ca.rotate_signing_key(name, request)
    output.warn(*done.warnings)
    output.done(f"{done.successor.name} has taken over from {done.retired.name}.", done, json=json)


@app.command()
def revoke(
    name: Key,
    reason: Annotated[str | None, typer.Option(help="Like keyCompromise or superseded.")] = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """End a key for good, and revoke its certificates."""
    from hashroot.models.revocation import RevocationRequest

    request = inputs.build(RevocationRequest, reason=reason)
    with connect(unsealed=False) as ca:
        name = ca.signing_key(name).name
        output.note(
            f"A device that gets the CRL will refuse every image that {name} has ever signed. To "
            "stop the key and keep those, rotate it instead."
        )
        inputs.confirm(f"Revoke {name}?", yes=yes)
        print_key(ca.revoke_signing_key(name, request), json=json)


def print_key(key: "SigningKeyInfo", *, json: bool) -> None:
    output.warn(*key.warnings)
    if json:
        output.as_json(key)
        return
    values: dict[str, object] = {
        "Signing key": f"{key.name} ({key.algorithm})",
        "Status": f"{key.status}, succeeded by {key.successor}" if key.successor else key.status,
        "Subject": key.subject,
        "Certified by": f"{key.issuer} under {key.root}" if key.issuer else "an outside CA",
        "Serial": key.serial,
        "Expires": key.not_after,
        "Quantum-safe": key.quantum_safe,
        "Formats": [f"{form} ({names[0]})" for form, names in key.digest_algorithms.items()],
        "Needs approval": key.require_approval,
    }
    if key.state:
        now = key.state.available if key.status == "active" else "none"
        values["Signatures left"] = f"{key.state.remaining}, of which {now} now"
    output.fields(values | custody_fields(key))
