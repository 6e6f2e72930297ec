"""The script that Alembic runs for `upgrade`."""

from alembic import context

from service.store.tables import REVISION_TABLE

context.configure(
    connection=context.config.attributes["connection"],
    version_table=REVISION_TABLE,
    transactional_ddl=True,
)
context.run_migrations()
