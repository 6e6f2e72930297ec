"""Each model's history, each version's known rows, and the figures that summaries have gained."""

import json
from contextlib import suppress

import sqlalchemy as sa
from alembic import op

from model_core.artifact import loads
from model_core.errors import PerceptronError
from service.records import Summary

revision = "0002"
down_revision = "0001"

Name = sa.String(100).with_variant(sa.String(100, collation="C"), "postgresql")
versions = sa.table(
    "perceptron_versions", *map(sa.column, ("model", "version", "summary", "artifact"))
)


def upgrade() -> None:
    op.create_table(
        "perceptron_events",
        sa.Column("model", Name, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("id", sa.String(32), nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("action", sa.String(20), nullable=False),
        sa.Column("details", sa.Text, nullable=False),
    )
    op.add_column("perceptron_versions", sa.Column("known_rows", sa.LargeBinary))
    _summarize_again(op.get_bind())


def _summarize_again(connection: sa.Connection) -> None:
    for key in connection.execute(sa.select(versions.c.model, versions.c.version)).mappings().all():
        artifact = connection.execute(sa.select(versions.c.artifact).filter_by(**key)).scalar_one()
        with suppress(PerceptronError):  # A damaged version keeps the summary that it has.
            summary = json.dumps(Summary.of(loads(artifact).report).model_dump())
            connection.execute(sa.update(versions).filter_by(**key).values(summary=summary))
