"""The tables. A change here needs a migration, and `REVISION` set to it."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    String,
    Table,
    Text,
    text,
)

REVISION = "0003"
REVISION_TABLE = "perceptron_revision"

# Names sort by their bytes in both databases.
Name = String(100).with_variant(String(100, collation="C"), "postgresql")
# Random rather than counted, so that a restored backup cannot repeat one.
Token = String(32)
Digest = String(64)
MAX_ID = 200
RowId = String(MAX_ID).with_variant(String(MAX_ID, collation="C"), "postgresql")
# In SQLite only an INTEGER key is the row's own, which needs no index beside it.
Serial = BigInteger().with_variant(Integer, "sqlite")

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

# A class is its place among the version's classes, and the next place is any other class, which
# is then in `shadow_other` or `label_other` as JSON. Numbers rise in the order of the commits.
# A deleted version's rows go afterwards, in batches, so there is no foreign key.
decisions = Table(
    "perceptron_decisions",
    metadata,
    Column("number", Serial, primary_key=True, autoincrement=False),
    Column("model", Name, nullable=False),
    Column("version", Integer, nullable=False),
    Column("time", Double, nullable=False),
    Column("id", RowId, nullable=False),
    Column("prediction", Integer, nullable=False),
    Column("probability", Double, nullable=False),
    Column("shadow_version", Integer),
    Column("shadow_prediction", Integer),
    Column("shadow_probability", Double),
    Column("shadow_other", Text),
    Column("label", Integer),
    Column("label_other", Text),
    Column("labelled_at", Double),
    Index("perceptron_decisions_by_id", "model", "id"),
    Index("perceptron_decisions_by_time", "model", "version", "time"),
)
# `postgres` adds the same condition for its dialect, which is slow to import.
LABELLED = text("labelled_at IS NOT NULL")
by_labelling = Index(
    "perceptron_decisions_by_labelling", decisions.c.labelled_at, sqlite_where=LABELLED
)

# Sums over each day's decisions, which outlive them. `gap` is the shadow's log loss less `loss`.
outcomes = Table(
    "perceptron_outcomes",
    metadata,
    Column("model", Name, primary_key=True),
    *(
        Column(name, Integer, primary_key=True, autoincrement=False)
        for name in ("version", "day", "label", "prediction", "shadow_version", "shadow_prediction")
    ),
    Column("decisions", BigInteger, nullable=False),
    Column("loss", Double, nullable=False),
    Column("gap", Double, nullable=False),
    Column("gap_squared", Double, nullable=False),
)

# Each day's counts of traffic, and its labelled decisions in bins of probability.
days = Table(
    "perceptron_days",
    metadata,
    Column("model", Name, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("day", Integer, primary_key=True, autoincrement=False, index=True),
    Column("worst_psi", Double),
    Column("traffic", LargeBinary),
    Column("ranking", LargeBinary),
)
