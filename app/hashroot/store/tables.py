"""The schema. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
    func,
    literal_column,
)
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.types import TypeEngine


class UtcTime(TypeDecorator[datetime]):
    """SQLite forgets time zones, so everything goes in and comes out as UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else as_utc(value)


def as_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

# SQLite numbers rows by itself only in a column that is declared INTEGER.
_RowId = BigInteger().with_variant(Integer(), "sqlite")


def _required(name: str, kind: TypeEngine[Any] | type[TypeEngine[Any]]) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _key_of_state() -> Column[str]:
    return Column("key_id", Text, ForeignKey("key_states.key_id"), primary_key=True)


ca = Table(
    "ca",
    metadata,
    Column("id", Text, primary_key=True),
    _required("organization", Text),
    _required("created_at", UtcTime),
    _required("initialized", Boolean),
    _required("nonce_key", LargeBinary),
    Column("audit_key_id", Text),
    Column("audit_spki", LargeBinary),
    # Replaced whenever the hierarchy or its keys change, or a token or a session may have ended.
    _required("generation", Text),
    # The seal, while the CA shares its keys among its nodes.
    Column("shared_seal", LargeBinary),
    Column("auto_renewal", Boolean, nullable=False, server_default=false()),
    # Whether the CA began with EST, CMP, an ML-DSA chain for HTTPS and the profiles for devices.
    Column("enrollment", Boolean, nullable=False, server_default=false()),
    # A copy of the signers' list of locked keys, which they authenticate.
    Column("locks", LargeBinary),
    # The marks that `Seal.replaced` lists, by which a node sees that its passphrase is outdated.
    Column("replaced_master_keys", Text),
)

issuers = Table(
    "issuers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _required("status", Text),
    _required("is_root", Boolean),
    _required("algorithm", Text),
    _required("subject", LargeBinary),
    _required("spki", LargeBinary),
    _required("key_identifier", LargeBinary),
    Column("key_id", Text, unique=True),
    # A hybrid issuer's second key.
    Column("alt_spki", LargeBinary),
    Column("alt_key_id", Text),
    # Its delegated OCSP responder.
    Column("responder_key_id", Text),
    Column("responder_serial", Text),
    # Set by a rotation: who issues now, and when the last certificate of this key expires.
    Column("successor_id", Integer),
    Column("crl_until", UtcTime),
    Column("path_length", Integer),
    _required("permitted_names", JSON),
    _required("excluded_names", JSON),
    _required("created_at", UtcTime),
    Column("policies", JSON),
    # The responder that protects its answers over CMP.
    Column("cmp_key_id", Text),
    Column("cmp_serial", Text),
    # Where its responders' keys are made. Null for the sealed files.
    Column("responder_key_store", Text),
    # For each count of CRL shards that leaves may name, the folders of those shards' URLs.
    Column("shard_folders", JSON(none_as_null=True)),
    # The count and the folder that new leaves name. Null if they name the whole CRL.
    Column("shard_count", Integer),
    Column("shard_folder", Text),
)

certificates = Table(
    "certificates",
    metadata,
    Column("id", _RowId, primary_key=True),
    _required("serial", Text),
    Column("issuer_id", Integer, ForeignKey("issuers.id"), nullable=False),
    # Set for a CA certificate: the issuer that it certifies.
    Column("subject_issuer_id", Integer, ForeignKey("issuers.id"), index=True),
    # Set for a leaf: the root of the chain that it was issued for.
    Column("root_id", Integer, ForeignKey("issuers.id")),
    Column("profile", Text),
    _required("subject", Text),
    _required("names", JSON),
    _required("key_algorithm", Text),
    _required("key_is_quantum_safe", Boolean),
    Column("key_fingerprint", LargeBinary, nullable=False, index=True),
    _required("not_before", UtcTime),
    _required("not_after", UtcTime),
    _required("requested_by", Text),
    _required("der", LargeBinary),
    # Set for a leaf, and the same in its renewals.
    Column("holder", BigInteger),
    # The fleet migration that chose its route.
    Column("migration_id", Integer),
    # These four follow from the others. `search_terms` derives them.
    Column("search_text", LargeBinary),
    Column("sha256", LargeBinary),
    Column("sha1", LargeBinary),
    Column("lineage", BigInteger),
    UniqueConstraint("serial", "issuer_id"),
    Index(None, "issuer_id", "id"),
    Index(None, "holder", "id"),
    Index(None, "lineage", "id"),
    Index(None, "not_after", "id"),
    # For a rare profile, and a requester's own list. Both only append, so they cost little.
    Index(None, "profile", "id"),
    Index(None, "requested_by", "id"),
)

signing_keys = Table(
    "signing_keys",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _required("status", Text),
    _required("algorithm", Text),
    _required("subject", LargeBinary),
    _required("spki", LargeBinary),
    Column("key_id", Text, nullable=False, unique=True),
    _required("formats", JSON),
    _required("require_approval", Boolean),
    _required("paced", Boolean),
    # How this CA certifies it. With no issuer, an outside CA does.
    Column("issuer", Text),
    Column("root", Text),
    Column("profile", Text),
    Column("validity", Text),
    # From an outside CA, in PEM: the key's certificate, then the intermediates.
    Column("outside_chain", Text),
    Column("successor_id", Integer),
    _required("created_at", UtcTime),
)

# A row is written before the signer is asked, and is never deleted.
signatures = Table(
    "signatures",
    metadata,
    Column("id", _RowId, primary_key=True),
    Column("key_id", Text, ForeignKey("signing_keys.key_id"), nullable=False),
    _required("format", Text),
    _required("digest_algorithm", Text),
    Column("digest", LargeBinary, nullable=False, index=True),
    _required("label", Text),
    _required("requested_by", Text),
    _required("requested_at", UtcTime),
    Column("approved_by", Text),
    Column("idempotency_key", Text),
    Column("request_digest", LargeBinary, nullable=False, index=True),
    # The key's certificate and its intermediates, in PEM, as they were then.
    _required("chain", Text),
    # What the key signs, and its SHA-256, by which the ledger knows it.
    _required("message", LargeBinary),
    Column("message_digest", LargeBinary, nullable=False, index=True),
    # The signer writes these two itself, so that they outlive the process that asked.
    Column("signature", LargeBinary),
    Column("index", BigInteger),
    Column("released_at", UtcTime),
    UniqueConstraint("requested_by", "idempotency_key"),
    Index(None, "key_id", "id"),
    Index(None, "label", "id"),
)

fleet_migrations = Table(
    "fleet_migrations",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("profile", Text),
    _required("phase", Text),
    _required("source", Text),
    Column("issuer", Text),
    Column("root", Text),
    Column("key_algorithm", Text),
    _required("routes", JSON),
    _required("waves", JSON),
    _required("started_by", Text),
    _required("started_at", UtcTime),
    Column("ended_at", UtcTime),
    # The counts as they stood at the end.
    Column("outcome", JSON(none_as_null=True)),
)

# For each open migration, how its holders stood when a job last looked. `census` explains these.
censuses = Table(
    "censuses",
    metadata,
    Column("profile", Text, primary_key=True),
    _required("edition", BigInteger),
    _required("basis", Text),
    Column("next_holder", BigInteger),
    _required("through_id", BigInteger),
    _required("at", UtcTime),
    _required("counts", JSON),
)

census_holders = Table(
    "census_holders",
    metadata,
    Column("profile", Text, primary_key=True),
    Column("holder", BigInteger, primary_key=True, autoincrement=False),
    _required("status", Text),
    _required("issuer_id", Integer),
    _required("root_id", Integer),
    _required("key_is_quantum_safe", Boolean),
    _required("stuck", Boolean),
    _required("until", UtcTime),
    Index(None, "profile", "stuck", "holder"),
    Index(None, "profile", "until"),
)

census_backlog = Table(
    "census_backlog",
    metadata,
    Column("id", _RowId, primary_key=True),
    _required("profile", Text),
    _required("holder", BigInteger),
    sqlite_autoincrement=True,
)

certificate_names = Table(
    "certificate_names",
    metadata,
    Column("certificate_id", _RowId, ForeignKey("certificates.id"), primary_key=True),
    # In the order of bytes, where names that begin alike stand together.
    Column("name", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
)
NAME_BLOCK_BITS = 14


def name_block() -> ColumnElement[int]:
    """`name_search` explains the blocks."""
    bits = literal_column(str(NAME_BLOCK_BITS), Integer)
    return certificate_names.c.certificate_id.bitwise_rshift(bits)


Index(
    "ix_certificate_names_forwards",
    name_block(),
    certificate_names.c.name,
    certificate_names.c.certificate_id,
)
# For the names under a domain. SQLite cannot reverse text.
Index(
    "ix_certificate_names_backwards",
    name_block(),
    func.reverse(certificate_names.c.name),
    postgresql_include=["name", "certificate_id"],
).ddl_if(dialect="postgresql")

# Of each block of ids, one row for each kind of certificate in it. `search_blocks` explains both.
block_groups = Table(
    "block_groups",
    metadata,
    Column("block", BigInteger, primary_key=True, autoincrement=False),
    Column("part", Integer, primary_key=True, autoincrement=False),
    _required("issuer_id", Integer),
    Column("root_id", Integer),
    Column("profile", Text),
    _required("key_algorithm", Text),
    _required("key_is_quantum_safe", Boolean),
    _required("first_expiry", UtcTime),
    _required("last_expiry", UtcTime),
    _required("last_start", UtcTime),
)

block_marks = Table(
    "block_marks",
    metadata,
    Column("block", BigInteger, primary_key=True, autoincrement=False),
    _required("marks", ARRAY(Integer).with_variant(JSON(), "sqlite")),
)
Index(
    "ix_block_marks_marks",
    block_marks.c.marks,
    postgresql_using="gin",
    postgresql_with={"fastupdate": "off"},
).ddl_if(dialect="postgresql")

# The leaves that had no renewal when the tally was last rolled up.
last_leaves = Table(
    "last_leaves",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("lineage", BigInteger, index=True),
    _required("key_is_quantum_safe", Boolean),
    _required("not_after", UtcTime),
    Index(None, "not_after", "id"),
)

# One row: the counts of leaves, as `statistics` last rolled them up.
tallies = Table(
    "tallies",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    _required("edition", BigInteger),
    _required("through_id", BigInteger),
    _required("at", UtcTime),
    _required("counts", JSON),
)

# Not tied to a certificate's row: a restored database can learn of revocations from a CRL.
revocations = Table(
    "revocations",
    metadata,
    Column("issuer_id", Integer, ForeignKey("issuers.id"), primary_key=True),
    Column("serial", Text, primary_key=True),
    _required("revoked_at", UtcTime),
    _required("reason", Text),
    Column("not_after", UtcTime),
    # Whether a stored CRL has it yet.
    Column("listed", Boolean, nullable=False, index=True),
    # Set if the certificate is stored; and whether the stored tally knows that it is revoked.
    Column("certificate_id", BigInteger, index=True),
    Column("tallied", Boolean, nullable=False, server_default=false(), index=True),
)


def serial_ending() -> ColumnElement[str]:
    """The last two hex digits of a revoked serial, which choose its shards."""
    start = func.length(revocations.c.serial) - literal_column("1", Integer)
    return func.substr(revocations.c.serial, start)


Index("ix_revocations_ending", revocations.c.issuer_id, serial_ending())

# Keys, and the parts of composite keys, that were revoked as compromised.
banned_keys = Table(
    "banned_keys",
    metadata,
    Column("fingerprint", LargeBinary, primary_key=True),
    _required("banned_at", UtcTime),
)

# The latest CRL of each issuer.
crls = Table(
    "crls",
    metadata,
    Column("issuer_id", Integer, ForeignKey("issuers.id"), primary_key=True, autoincrement=False),
    _required("number", Text),  # in decimal; other CAs' numbers may not fit 64 bits
    _required("this_update", UtcTime),
    _required("next_update", UtcTime),
    _required("der", LargeBinary),
)

crl_shards = Table(
    "crl_shards",
    metadata,
    Column("issuer_id", Integer, ForeignKey("issuers.id"), primary_key=True, autoincrement=False),
    Column("shard", Text, primary_key=True),
    _required("number", Text),
    _required("this_update", UtcTime),
    _required("next_update", UtcTime),
    _required("der", LargeBinary),
)

# Why shards must be signed again. Rows are only added and deleted, so revocations share no lock.
shard_backlog = Table(
    "shard_backlog",
    metadata,
    Column("id", _RowId, primary_key=True),
    Column("issuer_id", Integer, ForeignKey("issuers.id"), nullable=False),
    _required("shard", Text),
    # Null if the reason is not a revocation.
    Column("serial", Text),
    _required("since", UtcTime),
    Index(None, "issuer_id", "shard", "since"),
    sqlite_autoincrement=True,  # a row is deleted by its id, which must not come again
)

profiles = Table(
    "profiles",
    metadata,
    Column("name", Text, primary_key=True),
    _required("definition", JSON),
)

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    _required("scope", JSON),
    Column("password_hash", Text),
    Column("totp_secret", LargeBinary),
    _required("totp_step", BigInteger),
    Column("invitation_digest", LargeBinary),
    Column("invitation_expires_at", UtcTime),
    Column("invited_by", Text),
    _required("created_at", UtcTime),
    Column("removed_at", UtcTime),
    # Set for an account of single sign-on.
    Column("sso_issuer", Text),
    Column("sso_subject", Text),
    # The same in accounts that are linked as one person's.
    Column("person", Text),
    Index("ix_users_sso", "sso_issuer", "sso_subject", unique=True),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("user_name", Text, ForeignKey("users.name"), nullable=False),
    _required("expires_at", UtcTime),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    _required("owner", Text),
    Column("digest", LargeBinary, nullable=False, unique=True),
    _required("scope", JSON),
    _required("created_at", UtcTime),
    _required("expires_at", UtcTime),
    Column("revoked_at", UtcTime),
)

workloads = Table(
    "workloads",
    metadata,
    Column("name", Text, primary_key=True),
    _required("definition", JSON),
    _required("owner", Text),
    _required("set_by", JSON),
    # Replaced by every change, which so ends the requests that the old rule let in.
    _required("revision", Text),
    _required("updated_at", UtcTime),
)

approvals = Table(
    "approvals",
    metadata,
    Column("id", Text, primary_key=True),
    _required("action", Text),
    _required("target", Text),
    _required("request", JSON),
    _required("digest", LargeBinary),
    _required("requested_by", Text),
    _required("created_at", UtcTime),
    _required("expires_at", UtcTime),
    _required("status", Text),
    Column("decided_by", Text),
    # What carrying it out needs, and its approver is shown only a summary of.
    Column("attachment", Text),
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("actor", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    _required("request_digest", LargeBinary),
    # Indexed, or archiving would read the whole table for each certificate that it deletes.
    Column("certificate_id", _RowId, ForeignKey("certificates.id"), nullable=False, index=True),
    _required("warnings", JSON),
    Column("created_at", UtcTime, nullable=False, index=True),
)

leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    _required("holder", Text),
    _required("expires_at", UtcTime),
)

audit_events = Table(
    "audit_events",
    metadata,
    Column("id", _RowId, primary_key=True),
    _required("at", UtcTime),
    _required("actor", Text),
    Column("address", Text),
    _required("action", Text),
    _required("target", Text),
    _required("details", JSON),
    # Set when the event joins the chain.
    Column("position", BigInteger),
    Column("hash", LargeBinary),
)


def _index_events(name: str, *columns: str, chained: bool = True, unique: bool = False) -> None:
    position = audit_events.c.position
    which = position.is_not(None) if chained else position.is_(None)
    indexed = (audit_events.c[column] for column in columns)
    Index(name, *indexed, unique=unique, postgresql_where=which, sqlite_where=which)


_index_events("ix_audit_events_unchained", "id", chained=False)
# An event enters these as it is chained, and so in no request's transaction.
_index_events("ix_audit_events_position", "position", unique=True)
_index_events("ix_audit_events_action", "action", "id")
_index_events("ix_audit_events_actor", "actor", "id")
_index_events("ix_audit_events_target", "target", "id")
_index_events("ix_audit_events_at", "at", "id")

audit_head = Table(
    "audit_head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    _required("position", BigInteger),
    _required("hash", LargeBinary),
)

audit_checkpoints = Table(
    "audit_checkpoints",
    metadata,
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    _required("content", JSON),
)

# The files to which retention has moved leaves, or a stretch of the audit trail.
archives = Table(
    "archives",
    metadata,
    Column("name", Text, primary_key=True),
    _required("kind", Text),
    _required("created_at", UtcTime),
    _required("records", BigInteger),
    _required("size", BigInteger),
    _required("sha256", Text),
    # The first and last expiry of its leaves, or time of its entries.
    _required("earliest", UtcTime),
    _required("latest", UtcTime),
    # Of the trail: the stretch follows this position, so no two can hold the same.
    Column("after_position", BigInteger, unique=True),
    Column("last_hash", LargeBinary),
    # What the CA must still know of its contents.
    _required("notes", JSON),
)

# Every key that the signer holds or has held. Whatever has a key refers to it by id.
registered_keys = Table(
    "registered_keys",
    metadata,
    Column("key_id", Text, primary_key=True),
    _required("role", Text),
    _required("subject", LargeBinary),
    _required("spki", LargeBinary),
    # True for a hybrid issuer's second key.
    _required("alternative", Boolean),
    _required("destroyed", Boolean),
    Column("store", Text, nullable=False, server_default="files"),
    # Set for a key that was in its token already.
    Column("label", Text),
)

key_states = Table(
    "key_states",
    metadata,
    Column("key_id", Text, primary_key=True),
    _required("next_index", BigInteger),
    # A copy for display. The signer obeys the one in the sealed key.
    _required("budget", JSON),
    Column("frozen_reason", Text),
    _required("compromised", Boolean),
    # How many indexes were left when an operator last acknowledged that they are running low.
    Column("acknowledged_remaining", BigInteger),
    # One past the highest index whose signature may have left a signer.
    Column("reached", BigInteger, nullable=False, server_default="0"),
    # Raised by each recovery, and each time that the key takes up or leaves a shared witness.
    Column("epoch", Integer, nullable=False, server_default="0"),
    Column("shared_witness", Text),
    # Without a shared witness, the one copy of the key directory that may sign.
    Column("home_instance", Text),
    Column("home_directory", Text),
)

attendance = Table(
    "attendance",
    metadata,
    Column("key_id", Text, primary_key=True),
    _required("attended_at", UtcTime),
    Column("absent_from", UtcTime),
    Column("absent_until", UtcTime),
)

shared_keys = Table(
    "shared_keys",
    metadata,
    Column("key_id", Text, primary_key=True),
    _required("sealed", LargeBinary),
)

signers = Table(
    "signers",
    metadata,
    Column("id", Text, primary_key=True),
    _required("instance", Text),
    _required("directory", Text),
    _required("serving", Boolean),
    _required("stopped", Boolean),
    _required("seen_at", UtcTime),
    _required("report", JSON),
)

ledger = Table(
    "ledger",
    metadata,
    _key_of_state(),
    Column("index", BigInteger, primary_key=True, autoincrement=False),
    _required("digest", LargeBinary),
    _required("purpose", Text),
    _required("reference", Text),
    _required("reserved_at", UtcTime),
    _required("signed", Boolean),
)

# Indexes that a recovery jumped over. A lost copy of the key may have used any of them.
skipped_ranges = Table(
    "skipped_ranges",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key_id", Text, ForeignKey("key_states.key_id"), nullable=False, index=True),
    _required("start", BigInteger),
    _required("stop", BigInteger),
    _required("at", UtcTime),
    _required("actor", Text),
    _required("reason", Text),
)

# Valid signatures by our keys that the ledger does not know.
sightings = Table(
    "sightings",
    metadata,
    _key_of_state(),
    Column("index", BigInteger, primary_key=True, autoincrement=False),
    Column("digest", LargeBinary, primary_key=True),
    _required("seen_at", UtcTime),
)

# The locations of the witnesses that an operator has added, the shared one's URL among them.
witness_directories = Table(
    "witness_directories",
    metadata,
    Column("path", Text, primary_key=True),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    _required("kind", Text),
    _required("arguments", JSON),
    _required("actor", Text),
    _required("status", Text),
    _required("attempts", Integer),
    _required("progress", Integer),  # in percent
    Column("result", JSON(none_as_null=True)),
    Column("created_at", UtcTime, nullable=False, index=True),
    # When to hand it to a worker, should it still be unfinished. Null once it has ended.
    Column("due_at", UtcTime, index=True),
    Column("retry_at", UtcTime),  # after a failed attempt, it does not run before this
    Index(None, "kind", "created_at"),
)

# The certificates that a job has yet to revoke.
pending_revocations = Table(
    "pending_revocations",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("certificate_id", BigInteger, primary_key=True, autoincrement=False),
)

# What came of the console's forms, encrypted for the browser that sent each.
form_outcomes = Table(
    "form_outcomes",
    metadata,
    Column("key", LargeBinary, primary_key=True),
    # Null while the form is being carried out.
    Column("content", LargeBinary),
    Column("expires_at", UtcTime, nullable=False, index=True),
)

announced_warnings = Table(
    "announced_warnings",
    metadata,
    Column("key", Text, primary_key=True),
    _required("level", Text),
    _required("notice", JSON),
)

dismissals = Table(
    "dismissals",
    metadata,
    Column("concern_id", Text, primary_key=True),
    _required("severity", Text),
    _required("occurrence", Text),
    _required("by", Text),
    _required("at", UtcTime),
    _required("reason", Text),
)

setbacks = Table(
    "setbacks",
    metadata,
    Column("task", Text, primary_key=True),
    Column("issuer_id", Integer, primary_key=True, autoincrement=False),
    _required("at", UtcTime),
    _required("detail", Text),
)

rate_counters = Table(
    "rate_counters",
    metadata,
    Column("key", Text, primary_key=True),
    Column("ends_at", UtcTime, primary_key=True),
    _required("hits", Integer),
)

acme_bindings = Table(
    "acme_bindings",
    metadata,
    Column("id", Text, primary_key=True),
    _required("mac_key", LargeBinary),
    _required("description", Text),
    _required("names", JSON),
    _required("profiles", JSON),
    _required("preauthorized", Boolean),
    _required("max_accounts", Integer),
    _required("accounts", Integer),
    _required("created_at", UtcTime),
    Column("revoked_at", UtcTime),
)

acme_accounts = Table(
    "acme_accounts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("key_fingerprint", LargeBinary, nullable=False, unique=True),
    _required("jwk", JSON),
    _required("contact", JSON),
    _required("status", Text),
    Column("binding_id", Text, ForeignKey("acme_bindings.id"), index=True),
    _required("created_at", UtcTime),
)

acme_orders = Table(
    "acme_orders",
    metadata,
    Column("id", Text, primary_key=True),
    Column("account_id", Text, ForeignKey("acme_accounts.id"), nullable=False),
    _required("status", Text),
    _required("profile", Text),
    Column("replaces", Text, index=True),
    Column("serial", Text),
    Column("error", JSON(none_as_null=True)),
    Column("expires_at", UtcTime, nullable=False, index=True),
    # The validity that the client asked for, if it did.
    Column("not_before", UtcTime),
    Column("not_after", UtcTime),
    Index(None, "account_id", "id"),
)

acme_authorizations = Table(
    "acme_authorizations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("order_id", Text, ForeignKey("acme_orders.id"), nullable=False, index=True),
    _required("position", Integer),
    _required("type", Text),
    Column("value", Text, nullable=False, index=True),
    _required("wildcard", Boolean),
    _required("status", Text),
    _required("token", Text),
    # The one challenge that the client has answered, and what came of it.
    Column("challenge", Text),
    Column("validated_at", UtcTime),
    Column("error", JSON(none_as_null=True)),
)

# Only spent nonces are stored, so that asking for one writes nothing.
acme_nonces = Table(
    "acme_nonces",
    metadata,
    Column("nonce", Text, primary_key=True),
    Column("expires_at", UtcTime, nullable=False, index=True),
)

# Renewal windows that an operator has pulled forward.
renewal_windows = Table(
    "renewal_windows",
    metadata,
    Column(
        "certificate_id",
        _RowId,
        ForeignKey("certificates.id"),
        primary_key=True,
        autoincrement=False,
    ),
    _required("starts_at", UtcTime),
    _required("ends_at", UtcTime),
    Column("explanation_url", Text),
)

manufacturers = Table(
    "manufacturers",
    metadata,
    Column("name", Text, primary_key=True),
    _required("description", Text),
    # Each of these three is PEM, and the last two may be empty.
    _required("roots", Text),
    _required("intermediates", Text),
    _required("crls", Text),
    _required("policies", JSON),
    _required("updated_at", UtcTime),
)

# Each name that was derived from a factory identity, so that no second device derives it too.
device_names = Table(
    "device_names",
    metadata,
    Column("name", Text, primary_key=True),
    _required("device", Text),
    _required("serial", Text),
)

cmp_bindings = Table(
    "cmp_bindings",
    metadata,
    Column("id", Text, primary_key=True),
    _required("secret", LargeBinary),
    _required("description", Text),
    _required("names", JSON),
    _required("profiles", JSON),
    Column("max_certificates", Integer),
    _required("certificates", Integer),
    _required("created_at", UtcTime),
    _required("expires_at", UtcTime),
    Column("revoked_at", UtcTime),
)

# A row is never deleted, since devices without a clock send nothing else that would show a replay.
cmp_transactions = Table(
    "cmp_transactions",
    metadata,
    Column("id", LargeBinary, primary_key=True),
    _required("sender", Text),
    _required("state", Text),
    _required("started_at", UtcTime),
    Column("serial", Text),
    # These four are set while the certificate is neither confirmed nor revoked.
    Column("due_at", UtcTime, index=True),
    Column("nonce", LargeBinary),
    Column("request_id", Integer),
    Column("chain", Text),
)
