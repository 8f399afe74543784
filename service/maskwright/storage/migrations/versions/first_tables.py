"""The first stored format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Name = sa.String(255).with_variant(sa.String(255, collation="C"), "postgresql")


def owner() -> sa.Column[str]:
    tenant = sa.ForeignKey("tenants.id", ondelete="CASCADE")
    return sa.Column("tenant_id", sa.String(32), tenant, primary_key=True)


def upgrade() -> None:
    revisions = op.create_table(
        "revisions",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("latest", sa.BigInteger, nullable=False),
        sa.Column("access", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(revisions, [{"id": 1, "latest": 0, "access": 0}])
    op.create_table(
        "tenants",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("name", Name, nullable=False, unique=True),
        sa.Column("limits", sa.JSON, nullable=False),
        sa.Column("models", sa.JSON),
        sa.Column("cache_salt", sa.String(64), nullable=False),
        sa.Column("managed", sa.Boolean, nullable=False),
        sa.Column("compatibility", sa.String(32)),
        sa.Column("last_schema_id", sa.Integer, nullable=False),
        sa.Column("stored_versions", sa.Integer, nullable=False),
    )
    op.create_table(
        "keys",
        owner(),
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("digest", sa.String(64), nullable=False, unique=True),
        sa.Column("name", Name, nullable=False),
        sa.Column("scopes", sa.JSON, nullable=False),
        sa.Column("managed", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "subject_settings",
        owner(),
        sa.Column("subject", Name, primary_key=True),
        sa.Column("compatibility", sa.String(32)),
        sa.Column("managed", sa.Boolean, nullable=False),
    )
    op.create_table(
        "versions",
        owner(),
        sa.Column("subject", Name, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("schema_id", sa.Integer, nullable=False),
        sa.Column("fingerprint", sa.String(64), nullable=False),
        sa.Column("state", sa.String(8), nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("compatibility", sa.String(32)),
        sa.Column("refs", sa.JSON, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_index("versions_by_id", "versions", ["tenant_id", "schema_id"])
    op.create_index("versions_by_fingerprint", "versions", ["fingerprint"])
    op.create_index("versions_by_revision", "versions", ["revision"])
    op.create_table(
        "referrers",
        owner(),
        sa.Column("target_subject", Name, primary_key=True),
        sa.Column("target_version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("subject", Name, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    )
    op.create_table(
        "usage",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("tenant_id", sa.String(32), primary_key=True),
        sa.Column("key_id", sa.String(32), primary_key=True),
        sa.Column("model", Name, primary_key=True),
        sa.Column("writer", sa.String(32), primary_key=True),
        sa.Column("tenant", Name, nullable=False),
        sa.Column("requests", sa.BigInteger, nullable=False),
        sa.Column("prompt_tokens", sa.BigInteger, nullable=False),
        sa.Column("completion_tokens", sa.BigInteger, nullable=False),
    )
