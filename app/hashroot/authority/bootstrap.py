"""`init`: making a new CA. It never overwrites one, and finishes one that was interrupted."""

import json
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

from hashroot import files
from hashroot.authority import profiles, service_certificate
from hashroot.authority.access import Actor
from hashroot.authority.auditing import audit_trail
from hashroot.authority.builtin_profiles import BUILTIN_PROFILES
from hashroot.authority.certifying import issuer_keys, issuers
from hashroot.authority.certifying.ca_plan import canonical_subtrees
from hashroot.authority.context import Authority, find_ca
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.authority.layout import LaidOutIssuer, Layout
from hashroot.authority.people import tokens, users
from hashroot.errors import BadInputError, ConflictError, HashrootError
from hashroot.models.access import Role, TokenRequest, UserRequest
from hashroot.models.issuers import CrossCertificateRequest, IssuerRequest
from hashroot.pkix.csr import MAX_COMMON_NAME
from hashroot.pkix.names import parse_subject
from hashroot.settings import SETTINGS_FILE, Settings
from hashroot.signer.keyfile import SUFFIX
from hashroot.signer.launcher import OnDemandSigner
from hashroot.signer.seal import SEAL_FILE, Seal, create_seal
from hashroot.store import audit, ca, leases, schema
from hashroot.store.database import Database

Progress = Callable[[LaidOutIssuer, int, int], object]

_ADDRESSES = ("public_url", "public_http_url")


def require_no_ca(settings: Settings, database: Database) -> ca.Identity | None:
    """Returns the unfinished CA that an earlier `init` left, if there is one."""
    identity = find_ca(database)
    if identity and identity.initialized:
        raise ConflictError("ca_exists", f"a CA already exists in {database}; nothing was changed")
    sealed = (settings.keys_dir / SEAL_FILE).exists()
    ours = sealed and identity is not None and Seal.read(settings.keys_dir).ca_id == identity.id
    if not ours and (sealed or any(settings.keys_dir.glob(f"*{SUFFIX}"))):
        raise ConflictError(
            "ca_exists",
            f"a CA already exists here: {settings.keys_dir} holds its keys, though {database} "
            "is not its database; nothing was changed",
        )
    return identity


def initialize(
    settings: Settings,
    actor: Actor,
    passphrase: bytes,
    layout: Layout,
    organization: str,
    progress: Progress,
) -> tuple[str, str]:
    """Returns the admin's token and link to the console, which are not shown again."""
    organization = organization.strip()
    if not organization.isprintable() or not 0 < len(organization.encode()) <= MAX_COMMON_NAME:
        raise BadInputError("bad_subject", "the organization must be 1 to 64 bytes of plain text")
    settings.dir.mkdir(parents=True, exist_ok=True)
    with (
        files.locked(settings.dir),
        closing(Database.of(settings)) as database,
        closing(OnDemandSigner(settings, lambda: passphrase)) as signer,
    ):
        identity = require_no_ca(settings, database) or _create_database(database, organization)
        authority = Authority(settings, database, signer, identity)
        _create_seal(authority, passphrase)
        _require_same_layout(authority.hierarchy(), layout)
        write_settings(settings, addresses(settings))
        audit_trail.create_key(authority)
        for issuer in layout.issuers:
            _build(authority, actor, issuer, progress)
        _store_profiles(authority, actor, layout)
        with suppress(ConflictError):  # a hierarchy with no classical chain
            service_certificate.ensure(authority)
        with database.write() as connection:
            ca.mark_initialized(connection)
            audit.record(connection, actor.event("ca.init", identity.id))
            admin = users.add(
                connection, authority, actor, UserRequest(name="admin", role=Role.ADMIN)
            )
            first = TokenRequest(name="admin", role=Role.ADMIN, lifetime="1y")
            token = tokens.add(connection, actor, first, admin.name).token
        with suppress(HashrootError):  # nothing may come between the admin and these secrets
            audit_trail.checkpoint(authority)
        return token, admin.link


def _create_database(database: Database, organization: str) -> ca.Identity:
    database.create_file()
    with database.write() as connection:
        schema.migrate(connection)
        if ca.identity(connection):
            raise ConflictError("ca_exists", f"another `init` is making a CA in {database}")
        return ca.create(connection, organization)


def _create_seal(authority: Authority, passphrase: bytes) -> None:
    keys_dir = authority.settings.keys_dir
    if (keys_dir / SEAL_FILE).exists():
        return
    if authority.hierarchy().issuers:
        raise ConflictError(
            "ca_exists", f"{authority.database} holds a CA whose keys are not in {keys_dir}"
        )
    files.make_private_directory(keys_dir)
    keys_dir.chmod(0o700)
    create_seal(keys_dir, authority.identity.id, passphrase)


def _require_same_layout(begun: Hierarchy, layout: Layout) -> None:
    """What an interrupted `init` made stays, so it must be part of what is asked for now."""
    wanted = {each.name: each for each in layout.issuers}
    for made in begun.issuers.values():
        if made.name not in wanted or not _is_as_laid_out(begun, made, wanted[made.name]):
            raise ConflictError(
                "init_unfinished",
                f"an interrupted `init` made {made.name} ({made.algorithm}), which this hierarchy "
                "lacks or describes differently; finish with the same one as then, or start "
                "again with an empty directory and database",
            )


def _is_as_laid_out(begun: Hierarchy, made: Issuer, wanted: LaidOutIssuer) -> bool:
    keys = issuer_keys.algorithms_of(wanted)
    parents = {link.parent.name for link in begun.links(made)}
    subject = parse_subject(wanted.subject).public_bytes() if wanted.subject else made.subject
    return (
        made.algorithm == keys[0].name
        and [key.algorithm.oid for key in made.keys] == [key.oid for key in keys]
        and parents <= set(wanted.parents or [made.name])
        and made.subject == subject
        and made.path_length == wanted.path_length
        and made.permitted_names == canonical_subtrees(wanted.permitted_names)
        and made.excluded_names == canonical_subtrees(wanted.excluded_names)
    )


def _store_profiles(authority: Authority, actor: Actor, layout: Layout) -> None:
    for left_over in authority.hierarchy().profiles.values():
        if left_over is not BUILTIN_PROFILES.get(left_over.name):  # by an interrupted `init`
            profiles.delete_profile(authority, actor, left_over.name)
    for profile in layout.profiles_to_store():
        profiles.put_profile(authority, actor, profile)


def addresses(settings: Settings) -> dict[str, str]:
    """The public addresses that the operator has set."""
    return {
        name: getattr(settings, name) for name in _ADDRESSES if name in settings.model_fields_set
    }


def write_settings(settings: Settings, chosen: dict[str, str]) -> None:
    """Keep the addresses, which go into certificates, for commands that run without them set."""
    path = settings.dir / SETTINGS_FILE
    if not path.exists():
        lines = ["# Hashroot's settings. A variable such as HASHROOT_PUBLIC_URL overrides each."]
        for name in _ADDRESSES:
            value = json.dumps(chosen.get(name, getattr(settings, name)))
            lines.append(f"{'' if name in chosen else '# '}{name} = {value}")
        files.write_durably(path, "\n".join([*lines, ""]).encode())


def _build(authority: Authority, actor: Actor, laid_out: LaidOutIssuer, progress: Progress) -> None:
    progress(laid_out, 0, 1)
    if laid_out.name not in authority.hierarchy().issuers:
        parent = laid_out.parents[0] if laid_out.parents else None
        request = IssuerRequest(**laid_out.model_dump(exclude={"parents"}), parent=parent)
        create = partial(
            issuers.create_issuer, authority, actor, request, partial(progress, laid_out)
        )
        try:
            create()
        except ConflictError as error:
            if error.retry_at is None:
                raise
            time.sleep(leases.DURATION.total_seconds())  # the claim of an `init` that was killed
            create()
    hierarchy = authority.hierarchy()
    certified = {link.parent.name for link in hierarchy.links(hierarchy.issuer(laid_out.name))}
    for parent in laid_out.parents:
        if parent not in certified:
            cross = CrossCertificateRequest(parent=parent, validity=laid_out.validity)
            issuers.cross_certify(authority, actor, laid_out.name, cross)
    progress(laid_out, 1, 1)
