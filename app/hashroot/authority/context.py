"""An open CA: its settings, database and signer."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache

from sqlalchemy import Connection

from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.authority.stored_secrets import StoredSecrets
from hashroot.errors import ConflictError, NotFoundError
from hashroot.identity import principals
from hashroot.identity.principals import Principal
from hashroot.pkix.shards import Shard
from hashroot.pkix.template import Locations
from hashroot.settings import Settings
from hashroot.signer.client import SignerClient
from hashroot.store import ca, schema
from hashroot.store.database import Database


class Authority:
    """An open CA, which every feature works on. Safe to share between threads."""

    def __init__(
        self, settings: Settings, database: Database, signer: SignerClient, identity: ca.Identity
    ) -> None:
        self.settings = settings
        self.database = database
        self.signer = signer
        self.identity = identity
        self.secrets = StoredSecrets(settings, signer)
        self.dispatch: Callable[[str], object] = lambda _job_id: None
        """Tells a worker of a stored job. If that fails, the next sweep hands the job out."""
        self.stopping = threading.Event()
        """Set when the process is ending, for jobs that are too long to wait for."""
        self.cached_hierarchy: Hierarchy | None = None
        """The last one that this process read. Another process may have changed it since."""

    @classmethod
    def open(cls, settings: Settings, signer: SignerClient) -> "Authority":
        database = Database.of(settings)
        identity = find_ca(database)
        if identity is None:
            raise NotFoundError(
                "no_ca",
                f"there is no CA in {database}; run `hashroot init`, "
                "or set HASHROOT_DIR or HASHROOT_DATABASE_URL",
            )
        if not identity.initialized:
            raise ConflictError("init_unfinished", "`hashroot init` did not finish; run it again")
        return cls(settings, database, signer, identity)

    def is_on(self, setting: bool | None) -> bool:
        """Unless it is set, a feature that release 0.1.0 lacked is off in a CA that it made."""
        return self._is_new if setting is None else setting

    @cached_property
    def _is_new(self) -> bool:
        with self.database.read() as connection:
            return ca.enrollment(connection)

    @cached_property
    def enrollment_protocols(self) -> frozenset[str]:
        """Of "est" and "cmp"."""
        chosen = {"est": self.settings.est.enabled, "cmp": self.settings.cmp.enabled}
        return frozenset(name for name, setting in chosen.items() if self.is_on(setting))

    def hierarchy(self) -> Hierarchy:
        """The present one, whichever process changed it last."""
        with self.database.read() as connection:
            generation = ca.generation(connection)
        known = self.cached_hierarchy
        if known is None or known.generation != generation:
            with self.database.snapshot() as connection:
                known = self.cached_hierarchy = Hierarchy(connection)
        return known

    def held_hierarchy(self, connection: Connection) -> Hierarchy:
        """The present one, kept from changing until the end of a write that does not change it."""
        known = self.cached_hierarchy
        generation = ca.generation(connection, hold=True)
        if known is None or known.generation != generation:
            known = self.cached_hierarchy = Hierarchy(connection)
        return known

    @contextmanager
    def write(self, principal: Principal, *, exclusive: bool = False) -> Iterator[Connection]:
        """The transaction for whatever a principal changes. It checks their credential first."""
        with principals.writing(self.database, principal, exclusive=exclusive) as connection:
            yield connection
        if exclusive:  # it has started a new generation
            self.cached_hierarchy = None

    @contextmanager
    def changing_hierarchy(self, principal: Principal) -> Iterator[tuple[Connection, Hierarchy]]:
        """For a change to issuers, CA certificates or profiles: one at a time, on current facts."""
        with self.write(principal, exclusive=True) as connection:
            yield connection, Hierarchy(connection)

    def locations(self, issuer: Issuer, *, leaf: bool) -> Locations:
        """With the whole CRL."""
        return locations(self.settings.public_http_url, issuer.name, leaf=leaf)

    def leaf_locations(self, issuer: Issuer, serial: int) -> Locations:
        """With the serial's shard, if the issuer gives its leaves one."""
        count, folder = issuer.shard_count, issuer.shard_folder
        crl = Shard.of_serial(serial, count).url(folder) if count and folder else None
        return locations(self.settings.public_http_url, issuer.name, leaf=True, crl=crl)

    def shard_folder(self, issuer: Issuer) -> str:
        return f"{self.settings.public_http_url}/crl/{issuer.name}"


@lru_cache(maxsize=1024)
def locations(base: str, issuer: str, *, leaf: bool, crl: str | None = None) -> Locations:
    ocsp = f"{base}/ocsp" if leaf else None
    return Locations(f"{base}/trust/{issuer}.p7c", crl or f"{base}/crl/{issuer}.crl", ocsp)


def find_ca(database: Database) -> ca.Identity | None:
    if not schema.bring_up_to_date(database):
        return None
    with database.read() as connection:
        return ca.identity(connection)
