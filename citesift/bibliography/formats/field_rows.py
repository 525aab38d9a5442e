"""Handles the tables whose first column holds field names: one field per row, and legends."""

from collections.abc import Collection, Iterable, Sequence

from citesift.bibliography.formats.columns import MULTI_COLUMN_FIELDS, score_header
from citesift.bibliography.formats.headers import get_common_field, normalize_header
from citesift.bibliography.formats.parse_result import (
    ParseContext,
    ParseError,
    ReadOptions,
    TableOptions,
)
from citesift.bibliography.formats.table import Row, read_named_rows

_TITLE_ONLY_SCORE = 3  # of a row in which only one cell is a header, and that is the title's


def has_field_per_row(rows: Sequence[list[str]], options: ReadOptions) -> bool:
    """Return whether `rows`, the first of a table, each hold a field's name and then its value."""
    if isinstance(options, TableOptions):
        return False
    field_names = [get_common_field(row[0]) for row in rows if any(map(str.strip, row[1:]))]
    known_names = set(filter(None, field_names))
    return (
        "title" in known_names
        and (len(known_names) > 2 or field_names.count("title") > 1)
        and 4 * sum(map(bool, field_names)) >= len(field_names)
        and all(score_header(row, options) <= _TITLE_ONLY_SCORE for row in rows)
    )


def check_not_legend(rows: Sequence[list[str]], other_headers: Collection[str] = ()) -> None:
    """Raise ParseError if `rows` explain field names, or the `other_headers` of other sheets."""
    explained_count = sum(row[0].strip() in other_headers for row in rows if row)
    if sum(map(_is_legend_row, rows)) > 1 or explained_count > max(2, len(rows) / 2):
        raise ParseError("It is a legend of field names, and holds no citations.")


def read_field_rows(rows: Iterable[Row], context: ParseContext) -> None:
    """Read records that have one row for each field, as Embase.com's “fields by row” export."""
    records: list[tuple[int, dict[str, str]]] = []
    spellings: dict[str, str] = {}  # the first spelling of each normalised name
    name = first_name = ""
    for line_number, (first_cell, *cells) in (row for row in rows if row[1]):
        values = [cell.strip() for cell in cells if cell.strip()]
        if first_cell.strip():
            name = spellings.setdefault(normalize_header(first_cell), first_cell.strip())
        field_name = get_common_field(name)
        if not (records or field_name) or not (values or field_name) or name == "SEARCH QUERY":
            continue
        if field_name == "title" and len(values) > 1:
            raise ParseError(
                f"Line {line_number} has {len(values)} titles. Export the search with one row for "
                "each record, or as RIS."
            )
        first_name = first_name or name
        if first_cell.strip() and (name == first_name or _is_repeated(name, records[-1][1])):
            records.append((line_number, {}))
            context.check_record_limit(len(records))
        record = records[-1][1]
        separator = " " if field_name in ("title", "abstract") else "; "
        record[name] = separator.join(filter(None, [record.get(name), *values]))
    read_named_rows(records, context)


def _is_repeated(name: str, record: dict[str, str]) -> bool:
    """Return whether `record` has the field `name` already, and can have it only once."""
    field_name = get_common_field(name)
    is_repeatable = not field_name or field_name in MULTI_COLUMN_FIELDS - {"abstract", "authors"}
    return name in record and not is_repeatable


def _is_legend_row(row: list[str]) -> bool:
    """Return whether `row` is like ["TI", "Title"]: two different names of one field."""
    cells = [cell.strip() for cell in row if cell.strip()]
    if len(cells) not in (2, 3) or cells[0] == cells[1]:
        return False
    return get_common_field(cells[0]) == get_common_field(cells[1]) != ""
