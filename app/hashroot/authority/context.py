"""An open CA: its settings, database and signer."""

import threading
from collections.abc import Callable
from functools import lru_cache

from sqlalchemy import Connection

from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.errors import ConflictError, NotFoundError
from hashroot.pkix.template import Locations
from hashroot.settings import Settings
from hashroot.signer.client import SignerClient
from hashroot.store import ca, schema
from hashroot.store.database import Database


class Authority:
    """Safe to share between threads."""

    def __init__(
        self, settings: Settings, database: Database, signer: SignerClient, identity: ca.Identity
    ) -> None:
        self.settings = settings
        self.database = database
        self.signer = signer
        self.identity = identity
        self.dispatch: Callable[[str], object] = lambda _job_id: None
        """Hurries a stored job to a worker. It may fail to: the next sweep tries again."""
        self.stopping = threading.Event()
        """Set when the process is ending, for jobs that are too long to wait for."""
        self._hierarchy: Hierarchy | None = None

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

    def hierarchy(self) -> Hierarchy:
        """The present one, whichever process changed it last."""
        with self.database.read() as connection:
            generation = ca.generation(connection)
        known = self._hierarchy
        if known is None or known.generation != generation:
            with self.database.snapshot() as connection:
                known = self._hierarchy = Hierarchy(connection)
        return known

    def held_hierarchy(self, connection: Connection) -> Hierarchy:
        """The present one, which cannot change until this write ends."""
        known = self._hierarchy
        generation = ca.generation(connection, hold=True)
        return known if known and known.generation == generation else Hierarchy(connection)

    def locations(self, issuer: Issuer, *, leaf: bool) -> Locations:
        return locations(self.settings.public_http_url, issuer.name, leaf=leaf)


@lru_cache(maxsize=256)
def locations(base: str, issuer: str, *, leaf: bool) -> Locations:
    ocsp = f"{base}/ocsp" if leaf else None
    return Locations(f"{base}/trust/{issuer}.p7c", f"{base}/crl/{issuer}.crl", ocsp)


def find_ca(database: Database) -> ca.Identity | None:
    if not schema.bring_up_to_date(database):
        return None
    with database.read() as connection:
        return ca.identity(connection)


def changing_hierarchy(connection: Connection) -> Hierarchy:
    """Begin a change to issuers, CA certificates or profiles: one at a time, on current facts."""
    ca.lock_hierarchy(connection)
    return Hierarchy(connection)
