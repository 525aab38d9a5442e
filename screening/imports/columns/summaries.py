"""Stores the summaries of an upload's tables in `Source.details`."""

from collections.abc import Sequence
from typing import Any

from citesift.bibliography.formats.headers import EXTRA, IGNORED
from citesift.bibliography.formats.parse_result import ColumnSummary, TableSummary
from citesift.bibliography.formats.table_summaries import list_filled_columns
from citesift.stored_formats import StoredField, StoredSchema
from screening.models import Source

TABLE_SCHEMA = StoredSchema(
    "a table of an import", StoredField("columns", list), StoredField("is_read", bool)
)
COLUMN_SCHEMA = StoredSchema(
    "a column of an import",
    StoredField("name", str),
    StoredField("field", str),
    StoredField("samples", list),
)


def dump_table_details(tables: Sequence[TableSummary]) -> dict[str, Any]:
    """Return the entries of `Source.details` that describe `tables`."""
    return {
        "tables": [
            TABLE_SCHEMA.dump_object(table)
            | {"columns": list(map(COLUMN_SCHEMA.dump_object, table.columns))}
            for table in tables
        ],
        "unmapped_columns": list_filled_columns(tables, EXTRA),
        "ignored_columns": list_filled_columns(tables, IGNORED),
    }


def load_tables(source: Source) -> list[TableSummary]:
    return [
        TableSummary(
            [ColumnSummary(**COLUMN_SCHEMA.load_values(column)) for column in table["columns"]],
            table["is_read"],
        )
        for table in map(TABLE_SCHEMA.load_values, source.details.get("tables", ()))
    ]
