"""Writes an Excel workbook in which strings are never interpreted as formulas or dates."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from numbers import Real
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from citesift.bibliography.formats import long_text
from citesift.bibliography.formats.date_guard import DATE_LIKE_COLUMNS
from citesift.bibliography.record import CitationError

_COLUMN_WIDTHS = {"title": 60, "abstract": 80, "authors": 30, "journal": 30, "doi": 25}
_MAX_ROWS = 1_048_576
_BLOCK_BYTES = 1 << 18


def write_xlsx(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """Yield the workbook in blocks. It is built on disk first, because XlsxWriter cannot stream."""
    from xlsxwriter import Workbook

    with TemporaryDirectory() as directory, TemporaryFile() as file:
        with Workbook(
            file, {"constant_memory": True, "tmpdir": directory, "use_zip64": True}
        ) as workbook:
            overflow = _add_sheet(workbook, "CiteSift", columns, rows)
            if overflow:
                _add_sheet(workbook, long_text.SHEET, long_text.HEADER, overflow)
        file.seek(0)
        while block := file.read(_BLOCK_BYTES):
            yield block


def _add_sheet(
    workbook: Any, name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]
) -> list[tuple[int, str]]:
    """Add a sheet, and return the text that exceeds its cells as (continuation id, chunk)."""
    sheet = workbook.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, None, workbook.add_format({"bold": True}))
    text_format = workbook.add_format({"num_format": "@"})
    for column_index, column in enumerate(columns):
        # With the Text format, editing a cell such as 12-15 does not convert it into a date.
        cell_format = text_format if column in DATE_LIKE_COLUMNS else None
        sheet.set_column(column_index, column_index, _COLUMN_WIDTHS.get(column, 14), cell_format)
    overflow: list[tuple[int, str]] = []
    for row_index, row in enumerate(chain([columns], rows)):
        if row_index == _MAX_ROWS:
            raise CitationError(f"Excel holds at most {_MAX_ROWS:,} rows. Export as CSV instead.")
        for column_index, cell in enumerate(row):
            if isinstance(cell, str):
                if long_text.is_too_long(cell):
                    continuation_id = overflow[-1][0] + 1 if overflow else 1
                    cell, chunks = long_text.split_text(cell, continuation_id)
                    overflow.extend((continuation_id, chunk) for chunk in chunks)
                if cell:
                    # XlsxWriter would copy "<r>…</r>" into the file as markup.
                    sheet.write_string(
                        row_index, column_index, f"{cell} " if cell.endswith("</r>") else cell
                    )
            elif isinstance(cell, Real) and math.isfinite(cell):
                sheet.write_number(row_index, column_index, float(cell))
            elif cell is not None and cell == cell:
                sheet.write_string(row_index, column_index, str(cell))
    sheet.autofilter(0, 0, row_index, max(len(columns) - 1, 0))
    return overflow
