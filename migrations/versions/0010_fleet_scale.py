"""CRL shards, the census of a migration, and archives."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_TIME = sa.DateTime(timezone=True)
_ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _create_shards()
    _create_census()
    op.create_index("ix_idempotency_keys_certificate_id", "idempotency_keys", ["certificate_id"])
    op.create_table(
        "archives",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("records", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("earliest", _TIME, nullable=False),
        sa.Column("latest", _TIME, nullable=False),
        sa.Column("after_position", sa.BigInteger()),
        sa.Column("last_hash", sa.LargeBinary()),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_archives"),
        sa.UniqueConstraint("after_position", name="uq_archives_after_position"),
    )


def _create_shards() -> None:
    op.add_column("issuers", sa.Column("shard_folders", sa.JSON(none_as_null=True)))
    op.add_column("issuers", sa.Column("shard_count", sa.Integer()))
    op.add_column("issuers", sa.Column("shard_folder", sa.Text()))
    ending = sa.text("substr(serial, length(serial) - 1)")
    op.create_index("ix_revocations_ending", "revocations", ["issuer_id", ending])
    op.create_table(
        "crl_shards",
        sa.Column("issuer_id", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("shard", sa.Text(), nullable=False),
        sa.Column("number", sa.Text(), nullable=False),
        sa.Column("this_update", _TIME, nullable=False),
        sa.Column("next_update", _TIME, nullable=False),
        sa.Column("der", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["issuer_id"], ["issuers.id"], name="fk_crl_shards_issuer_id"),
        sa.PrimaryKeyConstraint("issuer_id", "shard", name="pk_crl_shards"),
    )
    op.create_table(
        "shard_backlog",
        sa.Column("id", _ROW_ID, nullable=False),
        sa.Column("issuer_id", sa.Integer(), nullable=False),
        sa.Column("shard", sa.Text(), nullable=False),
        sa.Column("serial", sa.Text()),
        sa.Column("since", _TIME, nullable=False),
        sa.ForeignKeyConstraint(["issuer_id"], ["issuers.id"], name="fk_shard_backlog_issuer_id"),
        sa.PrimaryKeyConstraint("id", name="pk_shard_backlog"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_shard_backlog_issuer_id_shard_since", "shard_backlog", ["issuer_id", "shard", "since"]
    )


def _create_census() -> None:
    op.create_table(
        "censuses",
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("edition", sa.BigInteger(), nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("next_holder", sa.BigInteger()),
        sa.Column("through_id", sa.BigInteger(), nullable=False),
        sa.Column("at", _TIME, nullable=False),
        sa.Column("counts", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("profile", name="pk_censuses"),
    )
    op.create_table(
        "census_holders",
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("holder", sa.BigInteger(), nullable=False, autoincrement=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("issuer_id", sa.Integer(), nullable=False),
        sa.Column("root_id", sa.Integer(), nullable=False),
        sa.Column("key_is_quantum_safe", sa.Boolean(), nullable=False),
        sa.Column("stuck", sa.Boolean(), nullable=False),
        sa.Column("until", _TIME, nullable=False),
        sa.PrimaryKeyConstraint("profile", "holder", name="pk_census_holders"),
    )
    for columns in (["profile", "stuck", "holder"], ["profile", "until"]):
        op.create_index(f"ix_census_holders_{'_'.join(columns)}", "census_holders", columns)
    op.create_table(
        "census_backlog",
        sa.Column("id", _ROW_ID, nullable=False),
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("holder", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_census_backlog"),
        sqlite_autoincrement=True,
    )
