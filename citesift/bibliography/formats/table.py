"""Converts rows of cells, from a text file or a worksheet, to records."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from citesift.bibliography.formats.columns import (
    ColumnLayout,
    build_citation_layout,
    build_custom_layout,
    check_title_column,
    score_header,
)
from citesift.bibliography.formats.decisions import parse_decision, parse_full_text_decision
from citesift.bibliography.formats.parse_result import (
    DECISION_FIELDS,
    AmbiguousTitleColumnError,
    ParseContext,
    ParseError,
    ReadOptions,
    TableOptions,
)
from citesift.bibliography.formats.row_fields import RowConverter
from citesift.bibliography.formats.screening_tools.tables import adapt_tool_table
from citesift.bibliography.formats.table_summaries import add_table_summary
from citesift.bibliography.record import RecordLabel

Row = tuple[int, list[str]]  # (line number, cells)

HEADER_SEARCH_ROWS = 50
_MAX_FIELD_NAMES = 300


def find_header(rows: Sequence[list[str]], options: ReadOptions) -> tuple[tuple[int, int], int]:
    """Return ((header score, filled cell count), index) of the most likely header in `rows`."""
    filled_counts = [sum(1 for cell in row if cell.strip()) for row in rows]
    modal_count = Counter(filled_counts).most_common(1)[0][0] if rows else 0
    # A caption such as "Title: my search" is narrower than the table below it.
    scores = [
        score_header(row, options) if width > 2 or 2 * width >= modal_count else 0
        for row, width in zip(rows, filled_counts, strict=True)
    ]
    if (best_score := max(scores, default=0)) > 1:
        return (best_score, filled_counts[scores.index(best_score)]), scores.index(best_score)
    wide_rows = (index for index, width in enumerate(filled_counts) if width >= modal_count)
    return (0, modal_count), next(wide_rows, 0)


def read_table(header: list[str], rows: Iterable[Row], context: ParseContext) -> None:
    if isinstance(context.options, TableOptions):
        return _collect_rows(header, rows, build_custom_layout(header, context.options), context)
    header, rows = adapt_tool_table(header, rows)
    layout = build_citation_layout(header, context.options)
    try:
        check_title_column(header, layout, context.options)
    except AmbiguousTitleColumnError as error:
        first_rows = [cells for _, cells in islice(rows, HEADER_SEARCH_ROWS) if any(cells)]
        add_table_summary(context, layout, first_rows, label_index=None)
        error.tables = context.tables
        raise
    initial_rejected_count = context.rejected_count
    data_rows = _read_data_rows(header, rows, layout, context)
    if not data_rows and context.rejected_count == initial_rejected_count:
        raise ParseError("The table has a header but no records. Export the search again.")
    context.columns = context.columns or layout.names
    label_index, labels = _parse_labels(data_rows, layout, context)
    add_table_summary(context, layout, [cells for _, cells in data_rows], label_index)
    converter = RowConverter(layout, label_index)
    for (line_number, cells), label in zip(data_rows, labels, strict=True):
        raw_fields, extra_entries = converter.convert_row(cells)
        if not DECISION_FIELDS.isdisjoint(raw_fields):
            _clean_decision_fields(raw_fields, label)
        context.add_record(
            line_number,
            raw_fields,
            label,
            database_field=converter.get_database_cell(cells),
            extra_entries=extra_entries,
            is_verbatim=converter.is_verbatim,
        )
        cells.clear()  # so that the text of unmapped columns is not in memory twice
    return None


def read_named_rows(rows: Sequence[tuple[int, dict[str, str]]], context: ParseContext) -> None:
    """Read `rows`, given as (line number, cells by column name), as one table."""
    header = list(dict.fromkeys(name for _, cells in rows for name in cells))
    if len(header) > _MAX_FIELD_NAMES:
        raise ParseError(
            f"The records have {len(header):,} different fields, and the limit is "
            f"{_MAX_FIELD_NAMES}. Export the search as RIS."
        )
    table_rows = ((line, [cells.get(name, "") for name in header]) for line, cells in rows)
    read_table(header, table_rows, context)


def _clean_decision_fields(raw_fields: dict[str, str], label: RecordLabel | None) -> None:
    """Empty the reasons without a decision, and the full-text decision unless `label` passes."""
    has_passed = label in ("include", "maybe")
    full_text_label = (
        parse_full_text_decision(raw_fields.get("full_text_label", "")) if has_passed else ""
    )
    raw_fields["full_text_label"] = full_text_label
    if not label:
        raw_fields["reason"] = ""
    if not full_text_label:
        raw_fields["full_text_reason"] = ""


def _collect_rows(
    header: list[str], rows: Iterable[Row], layout: ColumnLayout, context: ParseContext
) -> None:
    context.rows += [
        (
            f"{context.location_prefix}Line {line_number}",
            {name: cells[indices[0]] for name, indices in layout.fields.items()},
        )
        for line_number, cells in _read_data_rows(header, rows, layout, context)
    ]


def _read_data_rows(
    header: list[str], rows: Iterable[Row], layout: ColumnLayout, context: ParseContext
) -> list[Row]:
    """Return the rows that hold records, padded or truncated to the header's width."""
    width, title_index = len(header), (layout.fields.get("title") or layout.label_indices)[0]
    data_rows: list[Row] = []
    for line_number, cells in rows:
        if not any(map(str.strip, cells)):
            continue
        if len(cells) != width:
            cells = _fit_row_to_header(line_number, cells, layout, context)
        if cells[title_index] == header[title_index] and cells[1:] == header[1:]:
            continue  # a repeated header, from concatenated exports
        data_rows.append((line_number, cells))
        context.check_record_limit(len(data_rows))
    return data_rows


def _fit_row_to_header(
    line_number: int, cells: list[str], layout: ColumnLayout, context: ParseContext
) -> list[str]:
    width = len(layout.names)
    description = f"The row has {len(cells)} cells and the header has {width}."
    if any(map(str.strip, cells[width:])):
        context.add_warning(
            line_number, f"{description} Its fields may be shifted, so no decision is read from it."
        )
        for index in layout.label_indices:
            cells[index] = ""
    elif len(cells) < width and any(layout.names[len(cells) :]):
        context.add_warning(line_number, f"{description} Check that it is not cut short.")
    return cells[:width] + [""] * (width - len(cells))


def _parse_labels(
    data_rows: list[Row], layout: ColumnLayout, context: ParseContext
) -> tuple[int | None, Sequence[RecordLabel | None]]:
    """Return the first label column in which most values are decisions, and each row's decision.

    A decision of None means that the record's notes may supply one.
    """
    options, label_index = context.options, None
    for index in layout.label_indices:
        name = layout.names[index]
        counts = Counter(cells[index] for _, cells in data_rows)
        label_by_cell = {cell: parse_decision(cell) for cell in counts}
        if "include" in name.lower() or "asreview" in name.lower():
            label_by_cell["-1"] = label_by_cell["-1.0"] = ""  # ASReview's mark for an unseen record
        invalid_cells = [cell for cell in counts if label_by_cell[cell] is None]
        decided_count = sum(count for cell, count in counts.items() if label_by_cell[cell])
        if sum(counts[cell] for cell in invalid_cells) > decided_count:
            example = invalid_cells[0][:40]
            reason = f"Column “{name}” holds values such as “{example}”, which are no decisions"
            if options.label_column or "label" in options.column_fields.values():
                raise ParseError(f"{reason}. Use 1 or include, 0 or exclude, and maybe.")
            context.add_warning(None, f"{reason}, so it is kept under other fields.")
            continue
        if not decided_count:
            label_index = index
            break
        context.label_column = context.label_column or name
        for line_number, cells in data_rows if invalid_cells else ():
            if label_by_cell[cells[index]] is None:
                reason = f"“{cells[index][:40]}” in column “{name}” is not a decision"
                context.add_warning(line_number, f"{reason}, so the record is left undecided.")
        return index, [label_by_cell[cells[index]] or "" for _, cells in data_rows]
    # In CiteSift's own exports, an empty decision overrides any decision in an imported note.
    return label_index, ["" if "decision" in layout.names else None] * len(data_rows)
