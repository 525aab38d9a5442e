"""Parses CSV, TSV and other delimiter-separated text."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from citesift.bibliography.formats.field_rows import (
    check_not_legend,
    has_field_per_row,
    read_field_rows,
)
from citesift.bibliography.formats.formulas import unescape_formula
from citesift.bibliography.formats.parse_result import MAX_FILE_BYTES, ParseContext, ParseError
from citesift.bibliography.formats.table import HEADER_SEARCH_ROWS, Row, find_header, read_table

_SEPARATORS = {",": "CSV", ";": "CSV", "\t": "TSV", "|": "CSV"}
_HEAD_LINES = 500
_MAX_REREAD_LINES = 2_000_000


def read_delimited(lines: Iterable[str], context: ParseContext) -> None:
    csv.field_size_limit(MAX_FILE_BYTES)
    lines = iter(lines)
    head = list(islice(lines, _HEAD_LINES))
    first_rows = {separator: _parse_first_rows(head, separator) for separator in _SEPARATORS}
    for separator, numbered_rows in first_rows.items():
        cell_rows = [cells for cells, _ in numbered_rows]
        check_not_legend(cell_rows)
        if has_field_per_row(cell_rows, context.options):
            context.formats.append(f"{_SEPARATORS[separator]}, one field per line")
            read_field_rows(_parse_rows(chain(head, lines), 1, separator, 2, context), context)
            return
    candidates = [
        _evaluate_separator(numbered_rows, separator, context)
        for separator, numbered_rows in first_rows.items()
    ]
    (score, width), separator, header, last_line = max(
        candidates, key=lambda candidate: candidate[0]
    )
    if not score and width < 2 and len(" ".join(header).split()) not in (1, 2, 3):
        raise ParseError(
            "The text is neither a table with a header nor an export format that CiteSift knows. "
            "Export the search as RIS or CSV."
        )
    data_lines = chain(head[last_line:], lines)
    rows: Iterable[Row]
    if separator == "\t" and {"PT", "AU", "TI", "SO"} <= set(header) and '"' not in head[0]:
        context.formats.append("Web of Science tab-delimited")  # this format never quotes a cell
        rows = _split_unquoted_rows(data_lines, last_line + 1, len(header), context)
    else:
        context.formats.append(_SEPARATORS[separator])
        if len(header) == 1:
            separator = "\t"  # in a one-column list of titles, commas belong to the text
        rows = _parse_rows(data_lines, last_line + 1, separator, len(header), context)
    read_table(header, rows, context)


def _parse_first_rows(head: list[str], separator: str) -> list[tuple[list[str], int]]:
    """Return the cells and the last line number of the first non-empty rows of `head`."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    non_empty_rows = ((row, reader.line_num) for row in reader if any(map(str.strip, row)))
    return list(islice(non_empty_rows, HEADER_SEARCH_ROWS)) or [([], 0)]


def _evaluate_separator(
    rows: list[tuple[list[str], int]], separator: str, context: ParseContext
) -> tuple[tuple[int, int], str, list[str], int]:
    """Return the most likely header among `rows`, which were split at `separator`.

    The result is (score from `find_header`, `separator`, header cells, the header's last line).
    """
    score, header_index = find_header([row for row, _ in rows], context.options)
    return score, separator, *rows[header_index]


def _split_unquoted_rows(
    lines: Iterator[str], first_line_number: int, width: int, context: ParseContext
) -> Iterator[Row]:
    for line_number, line in enumerate(lines, first_line_number):
        cells = line.rstrip("\n").split("\t")
        width = _check_truncation(line, cells, width, context)
        yield line_number, cells


def _check_truncation(line: str, cells: list[str], min_width: int, context: ParseContext) -> int:
    """Set `context.is_truncated` if `line` has no line break and under `min_width` cells.

    Returns the new minimum width. The header's width cannot serve as the threshold, because some
    exports omit every row's trailing empty cells.
    """
    if len(cells) >= min_width or not any(map(str.strip, cells)):
        return min_width
    context.is_truncated |= not line.endswith("\n")
    return len(cells)


def _parse_rows(
    lines: Iterator[str], line_number: int, separator: str, width: int, context: ParseContext
) -> Iterator[Row]:
    """Yield the rows of `lines`, of which the first has `line_number`.

    Parsing is strict, so that an unmatched quotation mark cannot absorb the following rows. After
    an error, the row's first line is parsed leniently and its other lines are parsed again.
    """
    row_lines: list[str] = []
    pending_lines: deque[str] = deque()
    reread_count, in_damaged_row, has_open_quote, min_width = 0, False, False, width

    def iterate_lines() -> Iterator[str]:
        while line := pending_lines.popleft() if pending_lines else next(lines, ""):
            row_lines.append(line)
            yield line

    while True:
        try:
            for cells in csv.reader(
                iterate_lines(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                in_damaged_row = in_damaged_row and len(cells) != width
                min_width = _check_truncation(row_lines[-1], cells, min_width, context)
                if not in_damaged_row:
                    yield (
                        line_number,
                        [unescape_formula(cell) if "'" in cell else cell for cell in cells],
                    )
                elif cells:
                    context.add_warning(line_number, "Skipped as part of the damaged row above.")
                line_number += len(row_lines)
                row_lines.clear()
            context.is_truncated |= in_damaged_row and has_open_quote
            return
        except csv.Error as error:
            cells = _parse_row_leniently(row_lines[0], separator)
            # A quote that is open at the end of the file is no truncation if valid rows follow.
            if "unexpected end of data" in str(error):
                has_open_quote = True
                context.is_truncated |= len(row_lines) == 1 and not row_lines[0].endswith("\n")
        if len(cells) == width:
            context.add_warning(
                line_number, "The row's quotation marks do not pair up. Check its text."
            )
            yield line_number, cells
        else:
            row_prefix = row_lines[0][:60].strip()
            context.reject_record(
                line_number, f"The row “{row_prefix}…” is cut short or has a stray quotation mark."
            )
        in_damaged_row = len(row_lines) > 1 or len(cells) != width
        pending_lines.extendleft(reversed(row_lines[1:]))
        reread_count += len(row_lines) - 1
        if reread_count > _MAX_REREAD_LINES:
            raise ParseError(f"Quotation marks are left open all over, as on line {line_number}.")
        line_number += 1
        row_lines.clear()


def _parse_row_leniently(line: str, separator: str) -> list[str]:
    """Return the cells of one `line` whose quotation marks are unmatched or not escaped."""
    line = line.rstrip("\n")
    unquoted_cells, quoted_cells = line.split(separator), line[1:-1].split(f'"{separator}"')
    if len(quoted_cells) > 1 and line[0] == line[-1] == '"':
        return quoted_cells
    if separator == "\t" or line.count('"') == 1:
        return unquoted_cells
    return next(csv.reader([line], delimiter=separator))
