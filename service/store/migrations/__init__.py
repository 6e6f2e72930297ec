"""Brings a store's tables up to date. Imported only when they are not: Alembic is slow to load."""

import threading
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection

# Alembic keeps the running migration in a module, so two stores must not migrate at once.
_MIGRATING = threading.Lock()


def upgrade(connection: Connection) -> None:
    """Run the missing migrations inside the caller's transaction."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _MIGRATING:
        command.upgrade(config, "head")
