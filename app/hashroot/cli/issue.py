from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hashroot import files
from hashroot.cli import inputs, output
from hashroot.cli.connect import connect
from hashroot.cli.output import Json
from hashroot.errors import BadInputError, RefusedError

if TYPE_CHECKING:
    from hashroot.crypto.base import PrivateKey

LeafIssuer = Annotated[str | None, typer.Option(help="By default the profile chooses.")]
LeafProfile = Annotated[str, typer.Option(help="See `hashroot profile list`.")]
LeafValidity = Annotated[str | None, typer.Option(help="Like 30d or 12h.")]
Root = Annotated[str | None, typer.Option(help="Where the chain ends, like slh-dsa-root.")]


def issue(
    out: Annotated[Path, typer.Option(help="Gets key.pem, cert.pem, fullchain.pem, root.pem.")],
    names: Annotated[
        list[str] | None, typer.Argument(help="Host names, IP addresses, email addresses or URIs.")
    ] = None,
    key_algorithm: Annotated[
        str | None, typer.Option(help="Of the key that is made here.", show_default="ECDSA-P256")
    ] = None,
    alt_key_algorithm: Annotated[
        str | None, typer.Option(help="Of a second key, for a hybrid certificate: alt-key.pem.")
    ] = None,
    csr: Annotated[Path | None, typer.Option(help="Certify this request instead.")] = None,
    issuer: LeafIssuer = None,
    root: Root = None,
    profile: LeafProfile = "server",
    validity: LeafValidity = None,
    json: Json = False,
) -> None:
    """Issue a certificate, for a new key or for a CSR."""
    from hashroot.models.certificates import CertificateRequest
    from hashroot.pkix.reader import Kind, read_one, to_pem

    if bool(names) == bool(csr) or (csr and (key_algorithm or alt_key_algorithm)):
        raise BadInputError("usage", "give either NAME... [--key-algorithm A] or --csr FILE")
    keys: dict[str, PrivateKey] = {}
    if csr:
        encoded = read_one(inputs.read_file(csr), Kind.CSR)
    else:
        keys, encoded = _new_keys(names or [], key_algorithm or "ECDSA-P256", alt_key_algorithm)
    request = inputs.build(
        CertificateRequest,
        csr=to_pem(encoded, Kind.CSR),
        issuer=issuer,
        root=root,
        profile=profile,
        validity=validity,
    )
    with connect() as ca, ExitStack() as staged:
        out.mkdir(parents=True, exist_ok=True)
        # Opened first, so that a directory that cannot be written costs no signature.
        leaf, chain, anchor = (
            staged.enter_context(files.replacing(out / name, files.PUBLIC))
            for name in ("cert.pem", "fullchain.pem", "root.pem")
        )
        issued = ca.issue(request)
        leaf.write(issued.certificate.encode())
        chain.write("".join([issued.certificate, *issued.chain]).encode())
        anchor.write(ca.issuer_pem(issued.root, issued.root).encode())
        for name, key in keys.items():
            _keep_previous(out / name)
            files.write_durably(out / name, to_pem(key.pkcs8, Kind.PRIVATE_KEY).encode())
    output.warn(*issued.warnings)
    if json:
        output.as_json(issued)
        return
    output.fields(
        {
            "Serial": issued.serial,
            "Names": issued.names or issued.subject,
            "Key": issued.key_algorithm,
            "Chain": f"{issued.issuer} under {issued.root}, {issued.chain_bytes} bytes",
            "Other roots": issued.other_roots,
            "Expires": issued.not_after,
            "Files": out,
        }
    )


def _new_keys(
    names: list[str], algorithm: str, alt_algorithm: str | None
) -> tuple[dict[str, "PrivateKey"], bytes]:
    """The keys by the names of their files, and a CSR for them."""
    from hashroot.pkix.csr import make_csr
    from hashroot.pkix.names import guess_name

    wanted = list(dict.fromkeys(map(guess_name, names)))
    keys = {"key.pem": _generate(algorithm)}
    if alt_algorithm:
        keys["alt-key.pem"] = _generate(alt_algorithm)
    return keys, make_csr(keys["key.pem"], wanted, keys.get("alt-key.pem"))


def _generate(name: str) -> "PrivateKey":
    from hashroot.crypto import algorithms
    from hashroot.crypto.base import StatelessAlgorithm

    algorithm = algorithms.for_signing(name)
    if not isinstance(algorithm, StatelessAlgorithm):
        raise RefusedError(
            "stateful_leaf_key",
            f"{algorithm.name} keys are stateful, and a file cannot guard their state; "
            "make the key where it will sign, and pass its CSR with --csr",
        )
    return algorithm.generate()


def _keep_previous(path: Path) -> None:
    if path.exists():
        kept = next(p for n in count(1) if not (p := Path(f"{path}.{n}")).exists())
        files.write_durably(kept, path.read_bytes())
        output.note(f"The previous key is kept as {kept}.")
