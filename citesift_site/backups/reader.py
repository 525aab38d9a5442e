"""Parses and validates a backup file. Any corruption of the file raises StoredFormatError."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from django.core.exceptions import ValidationError
from django.db import connection, models
from django.db.migrations.loader import MigrationLoader

from citesift.stored_formats import StoredFormatError
from citesift_site.backups.schema import (
    FORMAT,
    HEADER_SCHEMA,
    MANIFEST_ENTRY,
    VERSION,
    BackupError,
    Manifest,
    TableLayout,
    find_unknown_migrations,
    get_table_entry_name,
    load_manifest,
)
from screening.archive.entries import translate_file_errors
from screening.archive.schema import FORMAT as REVIEW_ARCHIVE_FORMAT

CHUNK_BYTES = 2**20
JSON_NATIVE_FIELDS = (models.TextField, models.CharField, models.IntegerField)  # need no conversion


def open_zip_file(path: Path) -> ZipFile:
    with translate_file_errors():
        return ZipFile(path)


def open_entry(archive: ZipFile, name: str) -> IO[bytes]:
    if name not in archive.NameToInfo:
        raise StoredFormatError(f"it lacks {name}")
    return archive.open(name)


def read_manifest(archive: ZipFile) -> Manifest:
    with translate_file_errors(), open_entry(archive, MANIFEST_ENTRY) as entry:
        stored = json.load(entry)
    header = HEADER_SCHEMA.load_values(stored)
    if header["format"] == REVIEW_ARCHIVE_FORMAT:
        raise BackupError(
            f"{archive.filename} is the archive of one review, and not a backup of a site. "
            "Upload it on the site's home page."
        )
    if header["format"] != FORMAT:
        raise StoredFormatError("its manifest names another format")
    if header["version"] <= VERSION:
        manifest = load_manifest(stored)
        if not find_unknown_migrations(manifest.migrations, MigrationLoader(None)):
            return manifest
    raise BackupError(
        f"{archive.filename} comes from a newer release ({header['written_by']}) than this one. "
        "Upgrade CiteSift, and then restore it."
    )


def copy_entry(archive: ZipFile, name: str, output: IO[bytes]) -> None:
    with translate_file_errors(), open_entry(archive, name) as entry:
        shutil.copyfileobj(entry, output, CHUNK_BYTES)


def get_table_layout(manifest: Manifest, model: Any) -> TableLayout:
    """Return the manifest's entry for `model`, after checking it against the model's columns."""
    table_name = model._meta.db_table
    if table_name not in manifest.tables:
        raise StoredFormatError(f"its manifest lacks the table {table_name}")
    layout = manifest.tables[table_name]
    if sorted(layout.columns) != sorted(f.column for f in model._meta.local_concrete_fields):
        raise StoredFormatError(f"the columns of {table_name} do not match its migrations")
    return layout


def read_rows(archive: ZipFile, model: Any, columns: list[str]) -> Iterator[list[object]]:
    """Yield the rows of `model`'s table, with the values of `columns` prepared for the database."""
    table_name = model._meta.db_table
    fields_by_column = {field.column: field for field in model._meta.local_concrete_fields}
    fields = [fields_by_column[column] for column in columns]
    value_fields = [field.target_field if field.is_relation else field for field in fields]
    converted_fields = [
        (index, field)
        for index, field in enumerate(value_fields)
        if not isinstance(field, JSON_NATIVE_FIELDS)
    ]
    for row in iterate_json_lines(archive, get_table_entry_name(table_name)):
        if not isinstance(row, list) or len(row) != len(columns):
            raise StoredFormatError(f"a row of {table_name} is not a list of {len(columns)} values")
        for index, field in converted_fields:
            if row[index] is not None:
                try:
                    row[index] = field.get_db_prep_save(field.to_python(row[index]), connection)
                except (ValidationError, TypeError, ValueError) as error:
                    location = f"{table_name}.{columns[index]}"
                    raise StoredFormatError(f"a value of {location} is invalid: {error}") from error
        yield row


def iterate_json_lines(archive: ZipFile, name: str) -> Iterator[Any]:
    with translate_file_errors(), open_entry(archive, name) as lines:
        yield from map(json.loads, lines)
