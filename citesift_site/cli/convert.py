"""`citesift convert`: converts any exports to one CSV, XLSX, RIS, BibTeX or CSL-JSON file."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from citesift.bibliography.exports import get_export_format, write_records
from citesift.bibliography.formats.columns import (
    check_column_choices,
    describe_missing_column,
    find_column,
    format_column_names,
)
from citesift.bibliography.formats.headers import COLUMN_FIELDS, EXTRA, IGNORED
from citesift.bibliography.formats.table_summaries import list_filled_columns
from citesift.bibliography.isolated import read_path
from citesift.bibliography.readers import (
    ENCODINGS,
    AmbiguousTitleColumnError,
    ParseResult,
    ReadOptions,
    TableSummary,
    assign_unique_ids,
)
from citesift.bibliography.record import Record, RecordLabel
from citesift.text import to_single_line
from citesift_site.cli import CommandError
from citesift_site.cli.input_protection import check_path_overlap

_SUFFIX_BY_LABEL: dict[RecordLabel, str] = {
    "include": "included",
    "maybe": "maybe",
    "exclude": "excluded",
    "": "undecided",
}
_COLUMN_MESSAGES = {
    EXTRA: "Columns kept in extra_fields, which --column NAME=FIELD can map",
    IGNORED: "Columns left out",
}
_MAX_PRINTED_PAIRS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", metavar="IN", nargs="*", type=Path, help="exports, also gzipped or zipped")
    add(
        "--output",
        required=True,
        type=Path,
        metavar="OUT",
        help="a .csv, .xlsx, .ris, .bib or .json file",
    )
    for option_name in ("included", "excluded"):
        add(
            f"--{option_name}",
            nargs="+",
            action="extend",
            default=[],
            type=Path,
            metavar="FILE",
            help=f"further exports, all of whose records are marked as {option_name}",
        )
    add("--dedupe", action="store_true", help="fill duplicate_of for certain duplicates")
    add("--split", action="store_true", help="write one file per decision, as OUT-included.ris")
    add("--encoding", default="", choices=ENCODINGS, help="if accented letters come out wrong")
    add("--title-column", default="", metavar="NAME", help="the column that holds the titles")
    add("--label-column", default="", metavar="NAME", help="the column that holds the decisions")
    add(
        "--column",
        action="append",
        default=[],
        type=_parse_column_choice,
        metavar="NAME=FIELD",
        help=f"read the column NAME as one of: {', '.join(COLUMN_FIELDS)}",
    )
    add("--show-columns", action="store_true", help="print each column's field and first value")


def _parse_column_choice(text: str) -> tuple[str, str]:
    name, _, field_name = text.rpartition("=")
    if not name or field_name not in COLUMN_FIELDS:
        raise argparse.ArgumentTypeError(
            f"“{text}” is not NAME=FIELD, where FIELD is one of: {', '.join(COLUMN_FIELDS)}"
        )
    return name, field_name


def run(options: argparse.Namespace) -> None:
    paths_by_label: dict[RecordLabel, list[Path]] = {
        "": options.inputs,
        "include": options.included,
        "exclude": options.excluded,
    }
    sources = [(path, label) for label, paths in paths_by_label.items() for path in paths]
    if not sources:
        raise CommandError("Name at least one file to convert.")
    get_export_format(options.output)
    outputs = _build_output_paths(options.output, options.split)
    check_path_overlap(inputs=[path for path, _ in sources], outputs=outputs.values())

    column_fields = dict(options.column)
    check_column_choices(column_fields)
    read_options = ReadOptions(
        options.encoding, options.title_column, options.label_column, column_fields
    )
    results = [
        _read_input(path, label, read_options, options.show_columns) for path, label in sources
    ]
    _check_columns_exist(column_fields, results)
    records = assign_unique_ids(
        [(path.name, result.records) for (path, _), result in zip(sources, results, strict=True)]
    )
    duplicate_of = _map_duplicate_ids(records) if options.dedupe else {}
    for output in dict.fromkeys(outputs.values()):
        output_records = [record for record in records if outputs[record.label] == output]
        # An empty output is written only to replace a stale file from an earlier run.
        if output_records or output.exists():
            write_records(output, output_records, duplicate_of)
            print(f"Wrote {len(output_records):,} records to {output}.")


def _build_output_paths(output: Path, split: bool) -> dict[RecordLabel, Path]:
    return {
        label: output.with_stem(f"{output.stem}-{suffix}") if split else output
        for label, suffix in _SUFFIX_BY_LABEL.items()
    }


def _read_input(
    path: Path, label: RecordLabel, read_options: ReadOptions, show_columns: bool
) -> ParseResult:
    try:
        result = read_path(path, read_options)
    except AmbiguousTitleColumnError as error:
        raise CommandError(f"{error} Name it with --title-column.") from error
    records = result.records
    rejected_count = sum(problem.rejected for problem in result.problems)
    summary = (
        f"{path.name} ({', '.join(filter(None, (result.format, result.encoding)))}): "
        f"{len(records) + rejected_count:,} found, {len(records):,} read, "
        f"{rejected_count:,} rejected, "
        f"{sum(not record.abstract for record in records):,} without an abstract."
    )
    if label:
        overridden_count = sum(record.label not in ("", label) for record in records)
        summary += f" All marked as {_SUFFIX_BY_LABEL[label]}."
        summary += (
            f" That overrides {overridden_count:,} of the file's own decisions."
            if overridden_count
            else ""
        )
        records = [replace(record, label=label) for record in records]
    elif result.label_column:
        decided_count = sum(bool(record.label) for record in records)
        summary += f" {decided_count:,} decisions from “{result.label_column}”."
    print(summary, file=sys.stderr)
    _print_columns(result.tables, show_columns)
    return replace(result, records=records)


def _print_columns(tables: list[TableSummary], show_all: bool) -> None:
    if show_all:
        for column in (column for table in tables if table.is_read for column in table.columns):
            example = to_single_line(column.samples[-1])[:60]
            print(f"  {column.name}={column.field}  {example}".rstrip(), file=sys.stderr)
        return
    for field_name, message in _COLUMN_MESSAGES.items():
        if names := list_filled_columns(tables, field_name):
            print(f"  {message}: {format_column_names(names)}.", file=sys.stderr)


def _check_columns_exist(column_fields: dict[str, str], results: list[ParseResult]) -> None:
    tables = (table for result in results for table in result.tables)
    names = list(dict.fromkeys(column.name for table in tables for column in table.columns))
    for name in column_fields:
        if not names:
            raise CommandError("--column applies to tables, and no input is a table.")
        if find_column(names, name) is None:
            raise CommandError(describe_missing_column(name, names))


def _map_duplicate_ids(records: list[Record]) -> dict[str, str]:
    """Map each certain duplicate's id to its canonical id, and print a summary to stderr."""
    from citesift.bibliography.duplicates import find_duplicates

    result = find_duplicates(records)
    duplicate_of = {
        records[index].id: records[canonical_index].id
        for canonical_index, *duplicate_indices in result.groups
        for index in duplicate_indices
    }
    print(
        f"{len(duplicate_of):,} certain duplicates marked; "
        f"{len(result.doubtful_pairs):,} doubtful pairs left apart.",
        file=sys.stderr,
    )
    for pair in result.doubtful_pairs[:_MAX_PRINTED_PAIRS]:
        first_id, second_id = records[pair.first].id, records[pair.second].id
        print(f"  {first_id} and {second_id}: {pair.reason}", file=sys.stderr)
    return duplicate_of
