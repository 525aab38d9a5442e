"""Converts the sample rows of a file's tables to records, without reading the file again."""

from collections.abc import Sequence
from contextlib import suppress

from citesift.bibliography.formats.parse_result import (
    AmbiguousTitleColumnError,
    ParseContext,
    ReadOptions,
    TableSummary,
)
from citesift.bibliography.formats.table import read_table
from citesift.bibliography.formats.table_summaries import PREVIEW_ROW_COUNT
from citesift.bibliography.record import Record

_MAX_TABLES = 5


def preview_records(tables: Sequence[TableSummary], options: ReadOptions) -> list[Record]:
    """Return the first records of each table that has a title column under `options`."""
    context = ParseContext(options)
    for table in tables[:_MAX_TABLES]:
        rows = [
            (index + 1, [column.samples[index] for column in table.columns])
            for index in range(PREVIEW_ROW_COUNT)
        ]
        if any(any(cells) for _, cells in rows):
            with suppress(AmbiguousTitleColumnError):
                read_table([column.name for column in table.columns], rows, context)
    return context.records
