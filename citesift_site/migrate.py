"""Guards the migration of the database, for `citesift serve` and `citesift migrate`."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.migrations.loader import MigrationLoader

from citesift_site.backups.export import write_pre_upgrade_backup
from citesift_site.backups.leftovers import remove_leftovers_if_idle
from citesift_site.backups.schema import find_unknown_migrations
from citesift_site.cli import CommandError

UPGRADE_LOCK_ID = 0xC17E51F7  # any number that no other program in this database locks
LOCK_POLL_SECONDS = 0.2


def upgrade_database() -> None:
    call_command("migrate", verbosity=0, skip_checks=True)  # management/commands/migrate.py
    connection.close()


@contextmanager
def prepare_upgrade() -> Iterator[None]:
    """Hold the upgrade lock, refuse a newer release's database, and back up an older one's."""
    with acquire_upgrade_lock():
        loader = MigrationLoader(connection)
        if find_unknown_migrations(loader.applied_migrations, loader):
            raise CommandError(
                "a newer CiteSift has used this database. Upgrade, or restore an earlier backup."
            )
        remove_leftovers_if_idle()
        if backup_path := write_pre_upgrade_backup():
            print(f"Upgrading the database. A backup from before is in {backup_path}", flush=True)
        yield


@contextmanager
def acquire_upgrade_lock() -> Iterator[None]:
    """Serialize replicas that start together. On SQLite, the data directory's lock does so.

    A transaction on a second connection holds the lock. A session's lock would stay behind in a
    pooler's server connection.
    """
    if connection.vendor != "postgresql":
        yield
        return
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as lock_connection:
        lock_connection.set_autocommit(False)
        cursor = lock_connection.cursor()
        try_lock = "SELECT pg_try_advisory_xact_lock(%s)"
        while not cursor.execute(try_lock, [UPGRADE_LOCK_ID]).fetchone()[0]:
            lock_connection.rollback()  # returns the server connection to the pooler meanwhile
            time.sleep(LOCK_POLL_SECONDS)
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield
