"""Recorded decisions, and each version's figures by day."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Name = sa.String(100).with_variant(sa.String(100, collation="C"), "postgresql")
RowId = sa.String(200).with_variant(sa.String(200, collation="C"), "postgresql")
Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "perceptron_decisions",
        sa.Column("number", Serial, primary_key=True, autoincrement=False),
        sa.Column("model", Name, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("id", RowId, nullable=False),
        sa.Column("prediction", sa.Integer, nullable=False),
        sa.Column("probability", sa.Double, nullable=False),
        sa.Column("shadow_version", sa.Integer),
        sa.Column("shadow_prediction", sa.Integer),
        sa.Column("shadow_probability", sa.Double),
        sa.Column("shadow_other", sa.Text),
        sa.Column("label", sa.Integer),
        sa.Column("label_other", sa.Text),
        sa.Column("labelled_at", sa.Double),
    )
    table, labelled = "perceptron_decisions", sa.text("labelled_at IS NOT NULL")
    op.create_index("perceptron_decisions_by_id", table, ["model", "id"])
    op.create_index("perceptron_decisions_by_time", table, ["model", "version", "time"])
    op.create_index(
        "perceptron_decisions_by_labelling",
        table,
        ["labelled_at"],
        sqlite_where=labelled,
        postgresql_where=labelled,
    )
    op.create_table(
        "perceptron_outcomes",
        sa.Column("model", Name, primary_key=True),
        *_keys("version", "day", "label", "prediction", "shadow_version", "shadow_prediction"),
        sa.Column("decisions", sa.BigInteger, nullable=False),
        sa.Column("loss", sa.Double, nullable=False),
        sa.Column("gap", sa.Double, nullable=False),
        sa.Column("gap_squared", sa.Double, nullable=False),
    )
    op.create_table(
        "perceptron_days",
        sa.Column("model", Name, primary_key=True),
        *_keys("version", "day"),
        sa.Column("worst_psi", sa.Double),
        sa.Column("traffic", sa.LargeBinary),
        sa.Column("ranking", sa.LargeBinary),
    )
    op.create_index("ix_perceptron_days_day", "perceptron_days", ["day"])


def _keys(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.Integer, primary_key=True, autoincrement=False) for name in names]
