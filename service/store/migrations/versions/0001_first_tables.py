"""Models, versions, aliases and jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Name = sa.String(100).with_variant(sa.String(100, collation="C"), "postgresql")


def upgrade() -> None:
    state = op.create_table(
        "perceptron_state", sa.Column("generation", sa.String(32), nullable=False)
    )
    op.bulk_insert(state, [{"generation": ""}])
    op.create_table(
        "perceptron_models",
        sa.Column("name", Name, primary_key=True),
        sa.Column("last_version", sa.Integer, nullable=False),
        sa.Column("generation", sa.String(32), nullable=False),
    )
    op.create_table(
        "perceptron_versions",
        sa.Column("model", Name, sa.ForeignKey("perceptron_models.name"), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("sha256", sa.String(64), nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("artifact", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "perceptron_aliases",
        sa.Column("model", Name, primary_key=True),
        sa.Column("alias", Name, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "version"], ["perceptron_versions.model", "perceptron_versions.version"]
        ),
    )
    op.create_table(
        "perceptron_jobs",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("kind", sa.String(20), nullable=False),
        sa.Column("model", Name, nullable=False),
        sa.Column("status", sa.String(20), nullable=False, index=True),
        sa.Column("owner", sa.String(32), nullable=False),
        sa.Column("key", sa.String(64), index=True),
        sa.Column("request", sa.String(64)),
        sa.Column("version", sa.Integer),
        sa.Column("created_at", sa.Double, nullable=False, index=True),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
        sa.Column("seen_at", sa.Double, nullable=False),
        sa.Column("progress", sa.Text),
        sa.Column("error", sa.Text),
        sa.Column("result", sa.Text),
    )
