"""The format of a backup: a zip file, whose checksums reveal corruption.

Each table is a file with one JSON list for each row. The manifest lists the applied migrations,
which define the columns, so a change to a model needs no new VERSION.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.migrations.loader import MigrationLoader

from citesift.stored_formats import StoredField, StoredFormatError, StoredSchema
from citesift_site.cli import CommandError

FORMAT, VERSION = "citesift-backup", 1
MANIFEST_ENTRY, SECRET_KEY_ENTRY, UPLOADS_PREFIX = "manifest.json", "secret-key", "uploads/"
MigrationKey = tuple[str, str]  # an app's label, and the migration's name

# Every version of the format has these keys.
HEADER_SCHEMA = StoredSchema(
    "its manifest",
    StoredField("format", str),
    StoredField("version", int),
    StoredField("written_by", str, default="unknown"),
)
CONTENT_SCHEMA = StoredSchema(
    "its manifest",
    StoredField("written_at", str),
    StoredField("migrations", list),
    StoredField("tables", dict),
    StoredField("files", list, attribute="file_names"),
)
TABLE_SCHEMA = StoredSchema(
    "a table in its manifest",
    StoredField("columns", list),
    StoredField("rows", int, attribute="row_count"),
)


class BackupError(CommandError):
    """A backup or restore failed, and changed nothing."""


@dataclass(frozen=True)
class TableLayout:
    columns: list[str]
    row_count: int


@dataclass(frozen=True)
class Manifest:
    written_by: str
    written_at: str
    migrations: list[MigrationKey]
    tables: dict[str, TableLayout]  # by table name
    file_names: list[str]  # the zip entries other than the tables and the manifest
    format: str = FORMAT
    version: int = VERSION

    @property
    def summary(self) -> str:
        nouns_by_table = {
            "accounts_user": "account",
            "screening_review": "review",
            "screening_citation": "citation",
            "screening_label": "label",
        }
        counts = {
            noun: self.tables[table_name].row_count
            for table_name, noun in nouns_by_table.items()
            if table_name in self.tables
        }
        counts["stored file"] = sum(name.startswith(UPLOADS_PREFIX) for name in self.file_names)
        return ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())


def dump_manifest(manifest: Manifest) -> dict[str, Any]:
    tables = {name: TABLE_SCHEMA.dump_object(table) for name, table in manifest.tables.items()}
    content = CONTENT_SCHEMA.dump_object(manifest) | {"tables": tables}
    return HEADER_SCHEMA.dump_object(manifest) | content


def load_manifest(stored: object) -> Manifest:
    """Validate the manifest's JSON object. Raise StoredFormatError if it breaks the schema."""
    values = HEADER_SCHEMA.load_values(stored) | CONTENT_SCHEMA.load_values(stored)
    tables = {
        name: TableLayout(**TABLE_SCHEMA.load_values(table))
        for name, table in values["tables"].items()
    }
    if not all(is_string_list(key) and len(key) == 2 for key in values["migrations"]):
        raise StoredFormatError("“migrations” of its manifest has the wrong type")
    if not all(is_string_list(table.columns) for table in tables.values()):
        raise StoredFormatError("“columns” of a table in its manifest has the wrong type")
    if not is_string_list(values["file_names"]):
        raise StoredFormatError("“files” of its manifest has the wrong type")
    return Manifest(
        written_by=values["written_by"],
        written_at=values["written_at"],
        migrations=[(app_label, name) for app_label, name in values["migrations"]],
        tables=tables,
        file_names=values["file_names"],
        format=values["format"],
        version=values["version"],
    )


def is_string_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def get_table_entry_name(table_name: str) -> str:
    return f"tables/{table_name}.jsonl"


def find_unknown_migrations(
    migrations: Iterable[MigrationKey], loader: MigrationLoader
) -> list[MigrationKey]:
    """Return those of `migrations` that only a newer release has."""
    replaced = {key for squashed in loader.replacements.values() for key in squashed.replaces}
    return sorted(set(migrations) - loader.disk_migrations.keys() - replaced)


def load_historical_models(
    migrations: Iterable[MigrationKey], loader: MigrationLoader
) -> dict[str, Any]:
    """Map each table name to its model, in the state after `migrations`."""
    state = loader.project_state([key for key in migrations if key in loader.graph.nodes])
    models = state.apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if not model._meta.proxy}
