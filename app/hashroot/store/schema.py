"""Creating the schema, bringing it up to date, and refusing one from a newer release."""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect, text

from hashroot.errors import ConflictError
from hashroot.store import server
from hashroot.store.database import Database

if TYPE_CHECKING:
    from alembic.config import Config

# The newest migration, named here so that opening a current database need not import Alembic.
HEAD = "0010"
_MIGRATION_LOCK = 0x68617368726F6F74

logger = logging.getLogger(__name__)


def revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def require_known(found: str) -> None:
    if not found.isdecimal() or found > HEAD:
        raise ConflictError(
            "newer_format",
            f"the database has schema {found} and this release knows {HEAD}; upgrade Hashroot",
        )


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    environment = find_spec("hashroot.migrations.env")
    assert environment is not None
    assert environment.origin is not None
    config = Config(attributes={"connection": connection})
    location = str(Path(environment.origin).parent)
    config.set_main_option("script_location", location.replace("%", "%%"))
    return config


def migrate(connection: Connection, target: str = HEAD) -> None:
    """Call inside a write transaction: a migration then happens whole or not at all."""
    from alembic import command

    if connection.dialect.name == "postgresql":
        connection.execute(text("SELECT pg_advisory_xact_lock(:id)"), {"id": _MIGRATION_LOCK})
    if (encoding := server.narrow_encoding(connection)) and revision(connection) is None:
        logger.warning(
            "the database has the encoding %s, so a name outside it will be refused; "
            "prefer one made with ENCODING 'UTF8' TEMPLATE template0",
            encoding,
        )
    command.upgrade(alembic_config(connection), target)


def stored_revision(database: Database) -> str | None:
    """None if the database holds no schema of ours. Raises if it is a newer release's."""
    if database.file and not database.file.exists():
        return None
    with database.read() as connection:
        found = revision(connection)
    if found is not None:
        require_known(found)
    return found


def bring_up_to_date(database: Database) -> bool:
    """False if the database holds no schema of ours."""
    if (found := stored_revision(database)) is None:
        return False
    if found != HEAD:
        with database.write() as connection:
            migrate(connection)
        logger.warning(
            "upgraded the database from schema %s to %s; older releases cannot open it now",
            found,
            HEAD,
        )
    return True
