"""Records how a table's columns were mapped, with sample cells for a preview."""

from collections.abc import Iterable, Sequence

from citesift.bibliography.formats.columns import ColumnLayout
from citesift.bibliography.formats.parse_result import ColumnSummary, ParseContext, TableSummary
from citesift.text import remove_nul

PREVIEW_ROW_COUNT = 3
_SAMPLE_CHARACTERS = 300


def add_table_summary(
    context: ParseContext, layout: ColumnLayout, rows: Sequence[list[str]], label_index: int | None
) -> None:
    """Add a summary to `context.tables`, or complete the one that has the same header."""
    first_rows = [*rows[:PREVIEW_ROW_COUNT], *[[]] * PREVIEW_ROW_COUNT][:PREVIEW_ROW_COUNT]
    columns = []
    for index, field_name in enumerate(layout.list_column_fields(label_index)):
        cells = (row[index] for row in rows if index < len(row))
        samples = [row[index] if index < len(row) else "" for row in first_rows]
        samples.append(next(filter(str.strip, cells), ""))
        columns.append(ColumnSummary(layout.names[index], field_name, list(map(_shorten, samples))))
    for table in context.tables:
        if [column.name for column in table.columns] == layout.names:
            for known, column in zip(table.columns, columns, strict=True):
                known.samples[-1] = known.samples[-1] or column.samples[-1]
            return
    context.tables.append(TableSummary(columns, is_read="title" in layout.fields))


def list_filled_columns(tables: Iterable[TableSummary], field_name: str) -> list[str]:
    """Return the names of the non-empty columns that were read as `field_name`."""
    names = (
        column.name
        for table in tables
        for column in table.columns
        if table.is_read and column.field == field_name and any(column.samples)
    )
    return list(dict.fromkeys(names))


def _shorten(cell: str) -> str:
    text = remove_nul(cell[: _SAMPLE_CHARACTERS + 1]).strip()
    return text if len(cell) <= _SAMPLE_CHARACTERS else f"{text}…"
