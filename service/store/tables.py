"""The tables. A change here needs a migration, and `REVISION` set to it."""

from sqlalchemy import (
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    String,
    Table,
    Text,
)

REVISION = "0002"
REVISION_TABLE = "perceptron_revision"

# Names sort by their bytes in both databases.
Name = String(100).with_variant(String(100, collation="C"), "postgresql")
# Random rather than counted, so that a restored backup cannot repeat one.
Token = String(32)
Digest = String(64)

metadata = MetaData()

# Alembic's own table, as Alembic makes it.
revisions = Table(
    REVISION_TABLE,
    metadata,
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name=f"{REVISION_TABLE}_pkc"),
)

# One row, whose generation changes with any model.
state = Table("perceptron_state", metadata, Column("generation", Token, nullable=False))

# A row outlives its model's deletion, so that no version number is given twice.
models = Table(
    "perceptron_models",
    metadata,
    Column("name", Name, primary_key=True),
    Column("last_version", Integer, nullable=False),
    Column("generation", Token, nullable=False),
)

versions = Table(
    "perceptron_versions",
    metadata,
    Column("model", Name, ForeignKey(models.c.name), primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("created_at", Double, nullable=False),
    Column("sha256", Digest, nullable=False),
    Column("size", Integer, nullable=False),
    Column("summary", Text, nullable=False),
    # These come last, because SQLite reads through a large value to reach any column after it.
    Column("artifact", LargeBinary, nullable=False),
    Column("known_rows", LargeBinary),
)

aliases = Table(
    "perceptron_aliases",
    metadata,
    Column("model", Name, primary_key=True),
    Column("alias", Name, primary_key=True),
    Column("version", Integer, nullable=False),
    ForeignKeyConstraint(["model", "version"], [versions.c.model, versions.c.version]),
)

# A row outlives its model's deletion. `id` identifies an event across backups and copies.
events = Table(
    "perceptron_events",
    metadata,
    Column("model", Name, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("id", Token, nullable=False),
    Column("time", Double, nullable=False),
    Column("action", String(20), nullable=False),
    Column("details", Text, nullable=False),
)

jobs = Table(
    "perceptron_jobs",
    metadata,
    Column("id", Token, primary_key=True),
    Column("kind", String(20), nullable=False),
    Column("model", Name, nullable=False),
    Column("status", String(20), nullable=False, index=True),
    Column("owner", Token, nullable=False),
    Column("key", Digest, index=True),
    Column("request", Digest),
    Column("version", Integer),
    Column("created_at", Double, nullable=False, index=True),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("seen_at", Double, nullable=False),
    Column("progress", Text),
    Column("error", Text),
    Column("result", Text),
)
