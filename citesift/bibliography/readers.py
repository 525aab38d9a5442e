"""Reads citation exports. The format is detected from the content, never from the file name.

The site and the commands call `read_file` through `isolated`, which adds the limits.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

from citesift.bibliography.formats.containers import read_container
from citesift.bibliography.formats.databases import infer_file_database
from citesift.bibliography.formats.parse_result import (
    MAX_FILE_BYTES,
    MAX_RECORDS,
    AmbiguousTitleColumnError,
    ParseContext,
    ParseError,
    ParseProblem,
    ReadOptions,
    TableSummary,
)
from citesift.bibliography.formats.registrations import infer_register
from citesift.bibliography.formats.text import ENCODINGS
from citesift.bibliography.record import Record

__all__ = [
    "ENCODINGS",
    "MAX_FILE_BYTES",
    "MAX_RECORDS",
    "AmbiguousTitleColumnError",
    "ParseError",
    "ParseProblem",
    "ParseResult",
    "ReadOptions",
    "TableSummary",
    "assign_unique_ids",
    "read_file",
]

_DEFAULT_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class ParseResult:
    records: list[Record]
    problems: list[ParseProblem]
    format: str
    encoding: str  # "" for a workbook
    columns: list[str]  # a table's headers
    tables: list[TableSummary]  # how each table's columns were mapped
    label_column: str  # the source of the records' labels; "" if no record has one
    database: str  # the database of all records, or "" if the content does not identify one
    is_register: bool  # all records are registrations, from a trial register
    is_truncated: bool  # the file seems to end in the middle of a record
    text_bytes: int | None = None  # of `records`; measured by `isolated.read_file`


def read_file(
    file: BinaryIO,
    name: str,
    options: ReadOptions = _DEFAULT_OPTIONS,
    progress: Callable[[float], None] | None = None,
) -> ParseResult:
    """Parse the seekable `file`. `name` is used only as the prefix of a ParseError's message.

    `progress` is called with the fraction read so far, from 0 to 1.
    """
    context = ParseContext(options)
    try:
        if options.encoding and options.encoding not in ENCODINGS:
            raise ParseError(f"Choose one of these encodings: {', '.join(ENCODINGS)}.")
        read_container(file, context, progress or (lambda fraction: None))
        if not context.records:
            raise ParseError(_explain_empty_result(context.problems))
    except ParseError as error:
        error.args = (f"{name}: {context.location_prefix}{error}",)
        raise
    if not context.location_prefix and len(context.formats) == 1:
        context.problems.sort(key=lambda problem: problem.line or 0)
    database = infer_file_database(context.formats, context.columns, context.databases)
    register = infer_register(context.records)
    return ParseResult(
        records=context.records,
        problems=context.problems,
        format=", ".join(dict.fromkeys(context.formats)),
        encoding=context.encoding,
        columns=context.columns,
        tables=context.tables,
        label_column=context.label_column,
        database=database or register or "",
        is_register=register is not None,
        is_truncated=context.is_truncated,
    )


def assign_unique_ids(files: Sequence[tuple[str, Sequence[Record]]]) -> list[Record]:
    """Return the records of `files`, given as (file name, records), with unique ids.

    If two files share an id, all ids get the file name as a prefix. A missing or repeated id gets
    the record's 1-based position.
    """
    file_counts = Counter(
        record_id
        for _, records in files
        for record_id in {record.id for record in records}
        if record_id
    )
    has_collision = any(count > 1 for count in file_counts.values())
    proposed_ids = [
        (f"{name}:{record.id}" if has_collision and record.id else record.id, record)
        for name, records in files
        for record in records
    ]
    reserved_ids = {record_id for record_id, _ in proposed_ids}
    assigned_ids: set[str] = set()
    unique_records = []
    for position, (record_id, record) in enumerate(proposed_ids, 1):
        if not record_id or record_id in assigned_ids:
            record_id = f"{record_id}-{position}" if record_id else str(position)
            while record_id in reserved_ids:
                record_id = f"{record_id}-{position}"
            reserved_ids.add(record_id)
        assigned_ids.add(record_id)
        unique_records.append(record if record_id == record.id else replace(record, id=record_id))
    return unique_records


def _explain_empty_result(problems: list[ParseProblem]) -> str:
    for problem in problems:
        if problem.rejected:
            location = f"Line {problem.line}: " if problem.line else ""
            return f"No record could be read. {location}{problem.reason}"
    return "The file holds no records. Export the search again."
