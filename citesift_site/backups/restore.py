"""Restores a backup into an empty site, in one transaction."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from django.conf import settings
from django.core.exceptions import SuspiciousFileOperation
from django.core.management import call_command
from django.core.management.color import no_style
from django.core.management.commands import migrate
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.utils._os import safe_join

from citesift.db.operations import insert_rows, update_statistics
from citesift.stored_formats import StoredFormatError
from citesift_site.backups import reader
from citesift_site.backups.leftovers import (
    STAGING_PREFIX,
    acquire_backup_lock,
    is_database_used,
    record_restored_files,
)
from citesift_site.backups.schema import (
    SECRET_KEY_ENTRY,
    BackupError,
    Manifest,
    find_unknown_migrations,
    load_historical_models,
)


def restore_backup(path: Path) -> Manifest:
    """Restore and then migrate. The caller must hold the data directory's lock."""
    with acquire_backup_lock(), open_backup(path) as (archive, manifest):
        check_database_unused()
        # It is removed as a leftover, whether or not the restore succeeds.
        staging_directory = Path(tempfile.mkdtemp(dir=settings.DATA_DIR, prefix=STAGING_PREFIX))
        with (
            connection.constraint_checks_disabled(),  # SQLite cannot do so within a transaction
            transaction.atomic(),
        ):
            unpack_files(archive, manifest.file_names, staging_directory)
            drop_empty_site()
            load_tables(archive, manifest)
            move_staged_files(manifest.file_names, staging_directory)
    # Django's own command, because the file at `path` is the backup from before this upgrade.
    call_command(migrate.Command(), verbosity=0, skip_checks=True)
    return manifest


@contextmanager
def open_backup(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Yield the zip file and its manifest. Corruption found in the block raises BackupError."""
    try:
        with reader.open_zip_file(path) as archive:
            yield archive, reader.read_manifest(archive)
    except StoredFormatError as error:
        raise BackupError(
            f"{path} is damaged, or is not a CiteSift backup ({str(error)[:200]}). Nothing was "
            "restored. Copy the file again, or use an earlier backup."
        ) from error
    except (DataError, IntegrityError) as error:
        raise BackupError(
            f"the database refused a row of {path}, so nothing was restored: {str(error)[:300]}"
        ) from error


def check_database_unused() -> None:
    database_name = connection.settings_dict["NAME"]
    if is_database_used():
        raise BackupError(
            f"{database_name} holds a site already, and is never overwritten. Point "
            "CITESIFT_DATA_DIR at a new folder, or DATABASE_URL at an empty database."
        )
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
                "AND pid <> pg_backend_pid() AND backend_type = 'client backend'"
            )
            if cursor.fetchone():
                raise BackupError(
                    f"something is connected to the database {database_name}. Stop the site, its "
                    "workers and its sweeper, and try again. If they use PgBouncer, stop that too, "
                    "and connect to PostgreSQL directly."
                )


def drop_empty_site() -> None:
    """Drop the tables of a site that was started but never used. Their schema may differ."""
    loader = MigrationLoader(connection)
    applied = loader.applied_migrations
    if find_unknown_migrations(applied, loader):
        raise BackupError("a newer CiteSift has set up this database. Restore with that one.")
    with connection.schema_editor() as editor:
        for table in (
            [*load_historical_models(applied, loader), "django_migrations"] if applied else []
        ):
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})


def load_tables(archive: ZipFile, manifest: Manifest) -> None:
    executor = MigrationExecutor(connection)
    targets = executor.loader.graph.leaf_nodes()
    plan = [
        (migration, is_backwards)
        for migration, is_backwards in executor.migration_plan(targets)
        if (migration.app_label, migration.name) in manifest.migrations
    ]
    executor.migrate(targets, plan)
    tables = load_historical_models(manifest.migrations, executor.loader)
    with connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), list(tables)):
            cursor.execute(statement)  # a migration may have added rows, which the backup has too
        connection.check_constraints()  # also defers again any that a migration made immediate
        for model in tables.values():
            load_table(archive, manifest, model)
        connection.check_constraints()
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
    update_statistics(*tables.values())


def load_table(archive: ZipFile, manifest: Manifest, model: Any) -> None:
    table_name, layout = model._meta.db_table, reader.get_table_layout(manifest, model)
    try:
        insert_rows(table_name, layout.columns, reader.read_rows(archive, model, layout.columns))
    except UnicodeEncodeError as error:  # JSON can hold a lone surrogate, and UTF-8 cannot
        raise StoredFormatError(f"a text of {table_name} is not valid Unicode") from error
    if (row_count := model._base_manager.count()) != layout.row_count:
        raise StoredFormatError(f"{table_name} has {row_count:,} of its {layout.row_count:,} rows")


def unpack_files(archive: ZipFile, file_names: list[str], staging_directory: Path) -> None:
    for index, name in enumerate(file_names):
        resolve_destination(name)  # rejects an unsafe name before anything is restored
        path = staging_directory / str(index)
        path.touch(mode=0o600)
        with path.open("wb") as file:
            reader.copy_entry(archive, name, file)
            file.flush()
            os.fsync(file.fileno())


def move_staged_files(file_names: list[str], staging_directory: Path) -> None:
    destinations = [resolve_destination(name) for name in file_names]
    record_restored_files(staging_directory, destinations)
    for index, destination in enumerate(destinations):
        destination.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.move(staging_directory / str(index), destination)


def resolve_destination(name: str) -> Path:
    """Return the path for the zip entry `name`, which must not leave the uploads directory."""
    if name == SECRET_KEY_ENTRY:
        return settings.DATA_DIR / SECRET_KEY_ENTRY
    try:
        return Path(safe_join(settings.MEDIA_ROOT, name.partition("/")[2]))
    except SuspiciousFileOperation as error:
        raise StoredFormatError(f"{name} is outside the uploads directory") from error
