"""Parses XLSX, XLS and ODS workbooks. Every visible sheet with a title column is read."""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from citesift.bibliography.formats import long_text
from citesift.bibliography.formats.field_rows import (
    check_not_legend,
    has_field_per_row,
    read_field_rows,
)
from citesift.bibliography.formats.parse_result import (
    AmbiguousTitleColumnError,
    ParseContext,
    ParseError,
    SizeLimitError,
)
from citesift.bibliography.formats.table import HEADER_SEARCH_ROWS, Row, find_header, read_table

# Calamine allocates a sheet's bounding rectangle, at 32 bytes a cell, even if it is sparse.
_MAX_CELLS = 40_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')


def read_workbook(
    file: BinaryIO, format_name: str, context: ParseContext, progress: Callable[[float], None]
) -> None:
    context.formats.append(format_name)
    sheets = _load_sheets(file)
    progress(0.5)
    chunks = long_text.group_continuations(cells for _, cells in sheets.pop(long_text.SHEET, []))
    if not sheets:
        raise ParseError("The workbook is empty. Export the search again.")
    outer_prefix, failures, initial_record_count = context.location_prefix, {}, len(context.records)
    headers = {name: rows[_find_header_index(rows, context)][1] for name, rows in sheets.items()}
    for name, rows in sheets.items():
        context.location_prefix = (
            f"{outer_prefix}Sheet “{name}”: " if len(sheets) > 1 else outer_prefix
        )
        if chunks:
            rows = [
                (line_number, [long_text.join_text(cell, chunks) for cell in row])
                for line_number, row in rows
            ]
        other_headers = {
            cell.strip()
            for other in sheets
            if other != name
            for cell in headers[other]
            if cell.strip()
        }
        try:
            _read_sheet(rows, other_headers, context)
        except SizeLimitError:
            raise
        except ParseError as error:
            failures[name] = error
            reason = (
                "It has no title column." if isinstance(error, AmbiguousTitleColumnError) else error
            )
            context.add_warning(None, f"Not read. {reason}")
    context.location_prefix = outer_prefix
    if failures and len(context.records) == initial_record_count and not context.rows:
        raise failures[max(failures, key=lambda name: len(sheets[name]))]


def _find_header_index(rows: list[Row], context: ParseContext) -> int:
    return find_header([cells for _, cells in rows[:HEADER_SEARCH_ROWS]], context.options)[1]


def _read_sheet(rows: list[Row], other_headers: set[str], context: ParseContext) -> None:
    """Read the records of one sheet. `other_headers` are those of the workbook's other sheets."""
    first_rows = [cells for _, cells in rows[:HEADER_SEARCH_ROWS]]
    if has_field_per_row(first_rows, context.options):
        check_not_legend(first_rows)
        read_field_rows(rows, context)
    else:
        check_not_legend(first_rows, other_headers)
        header_index = _find_header_index(rows, context)
        read_table(rows[header_index][1], rows[header_index + 1 :], context)


def check_extent(archive: zipfile.ZipFile) -> None:
    """Raise SizeLimitError if the bounding rectangle of an XLSX sheet exceeds _MAX_CELLS."""
    for name in archive.namelist():
        if not name.startswith("xl/worksheets/"):
            continue
        columns, last_row, tail = {b""}, 0, b""
        with archive.open(name) as sheet:
            while block := sheet.read(1 << 20):
                if cells := _FILLED_CELL.findall(tail + block):
                    columns.update(column for column, _ in cells)
                    last_row = max(last_row, *map(int, {row for _, row in cells}))
                tail = block[-200:]
        last_column = max(columns, key=lambda letters: (len(letters), letters))
        width = sum(
            (letter - 64) * 26**exponent for exponent, letter in enumerate(reversed(last_column))
        )
        if width * last_row > _MAX_CELLS:
            raise SizeLimitError(
                f"A sheet has values as far out as column {last_column.decode()} and row "
                f"{last_row:,}. Delete the stray cells, or save the sheet as CSV."
            )


def _load_sheets(file: BinaryIO) -> dict[str, list[Row]]:
    """Map the name of each visible, non-empty sheet to its non-empty rows."""
    file.seek(0)
    sheets = {}
    with _translate_workbook_errors(), CalamineWorkbook.from_filelike(file) as workbook:
        for metadata in workbook.sheets_metadata:
            if metadata.visible != SheetVisibleEnum.Visible:
                continue
            sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
            numbered_rows = enumerate(sheet.iter_rows() if sheet.height else (), 1)
            rows = (
                (
                    line_number,
                    [cell if isinstance(cell, str) else _format_cell(cell) for cell in row],
                )
                for line_number, row in numbered_rows
                if row.count("") < len(row)
            )
            sheets[metadata.name] = [row for row in rows if any(map(str.strip, row[1]))]
    return {name: rows for name, rows in sheets.items() if rows}


def _format_cell(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


@contextmanager
def _translate_workbook_errors() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A panic in the Rust reader raises PanicException, a BaseException that cannot be imported.
        is_library_error = isinstance(error, CalamineError | ValueError | OverflowError | OSError)
        if not is_library_error and type(error).__name__ != "PanicException":
            raise
        raise ParseError(
            "This Office file cannot be opened as a workbook: it is damaged, locked with a "
            "password, or a Word document. Save the citations as XLSX or CSV, with no password."
        ) from error
