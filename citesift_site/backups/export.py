"""Writes a backup of a site that may be running."""

import json
import os
from base64 import b64encode
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from citesift import __version__
from citesift.db.batches import iterate_batches
from citesift.db.operations import open_snapshot
from citesift.files import open_atomic_file
from citesift_site.backups.leftovers import acquire_backup_lock, record_partial_backup
from citesift_site.backups.schema import (
    MANIFEST_ENTRY,
    SECRET_KEY_ENTRY,
    UPLOADS_PREFIX,
    BackupError,
    Manifest,
    TableLayout,
    dump_manifest,
    find_unknown_migrations,
    get_table_entry_name,
    load_historical_models,
)
from screening.models.export import EXPORTS_DIRECTORY

MAX_ATTEMPTS = 5


class FileDeletedError(Exception):
    """A stored file was deleted during the backup, and the snapshot may still refer to it."""


def write_backup(path: Path) -> Manifest:
    """Write a backup, which is renamed to `path` only after its checksums are verified."""
    for _ in range(MAX_ATTEMPTS):
        try:
            with acquire_backup_lock(), open_atomic_file(path, is_private=True) as file:
                record_partial_backup(Path(file.name))
                manifest = write_zip(file)
                with ZipFile(file) as archive:
                    if corrupt_entry := archive.testzip():
                        raise BackupError(
                            f"{corrupt_entry} did not read back as written. Check the disk."
                        )
            return manifest
        except FileDeletedError:
            continue
    raise BackupError("stored files kept being deleted meanwhile. Try again at a quieter time.")


def write_zip(file: IO[bytes]) -> Manifest:
    # A file is stored before the row that refers to it is committed, and deleted after the row.
    # Listings before and after the snapshot's start therefore cover every file in the snapshot.
    upload_paths = list_stored_files()
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        with open_snapshot():
            loader = MigrationLoader(connection)
            migrations = sorted(loader.applied_migrations)
            if not migrations:
                raise BackupError(
                    f"there is no site in {connection.settings_dict['NAME']}. Set "
                    "CITESIFT_DATA_DIR and DATABASE_URL as they are for `citesift serve`."
                )
            if find_unknown_migrations(migrations, loader):
                raise BackupError("a newer CiteSift has used this database. Back it up with that.")
            write_files(archive, upload_paths | list_stored_files())
            file_names = archive.namelist()
            models = load_historical_models(migrations, loader)
            tables = {name: write_table(archive, model) for name, model in models.items()}
        manifest = Manifest(
            written_by=f"CiteSift {__version__}",
            written_at=timezone.now().isoformat(timespec="seconds"),
            migrations=migrations,
            tables=tables,
            file_names=file_names,
        )
        archive.writestr(MANIFEST_ENTRY, json.dumps(dump_manifest(manifest)))
    return manifest


def list_stored_files() -> set[Path]:
    def raise_unless_missing(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # the first upload creates the directory
            raise error

    directories = os.walk(settings.MEDIA_ROOT, onerror=raise_unless_missing, followlinks=True)
    paths = (Path(directory, name) for directory, _, names in directories for name in names)
    exports_directory = Path(settings.MEDIA_ROOT, EXPORTS_DIRECTORY)  # temporary downloads
    return {path for path in paths if not path.is_relative_to(exports_directory)}


def write_files(archive: ZipFile, upload_paths: set[Path]) -> None:
    key_path = settings.DATA_DIR / SECRET_KEY_ENTRY
    if key_path.exists():  # it does not exist if CITESIFT_SECRET_KEY is set
        archive.write(key_path, SECRET_KEY_ENTRY)
    for path in sorted(upload_paths):
        try:
            archive.write(path, UPLOADS_PREFIX + path.relative_to(settings.MEDIA_ROOT).as_posix())
        except FileNotFoundError:
            raise FileDeletedError from None


def write_table(archive: ZipFile, model: Any) -> TableLayout:
    fields = model._meta.local_concrete_fields
    rows = model._base_manager.order_by("pk").values_list(*(field.attname for field in fields))
    # A packed ranking can take megabytes.
    batch_size = 1 if any(field.get_internal_type() == "BinaryField" for field in fields) else 200
    encode = json.JSONEncoder(default=serialize_value, separators=(",", ":")).encode
    row_count = 0
    with archive.open(get_table_entry_name(model._meta.db_table), "w", force_zip64=True) as entry:
        for batch in iterate_batches(rows.iterator(chunk_size=batch_size), batch_size):
            entry.write("".join(f"{encode(row)}\n" for row in batch).encode())
            row_count += len(batch)
    return TableLayout(columns=[field.column for field in fields], row_count=row_count)


def serialize_value(value: object) -> str:
    """Return text that the field's `to_python` parses. DjangoJSONEncoder drops microseconds."""
    return b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def write_pre_upgrade_backup() -> Path | None:
    """Back up a database that has unapplied migrations, and return the backup's path."""
    loader = MigrationLoader(connection)
    applied = loader.applied_migrations.keys()
    if not applied or loader.graph.nodes.keys() <= applied:
        return None
    # One copy for each state of the schema: after an upgrade that failed half-way, the next start
    # must not replace the copy from before it.
    path = settings.DATA_DIR / "backups" / f"before-upgrade-{len(applied)}.zip"
    path.parent.mkdir(mode=0o700, exist_ok=True)
    write_backup(path)
    return path
