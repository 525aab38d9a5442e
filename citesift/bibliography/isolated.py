"""Parses users' files in a child process, and applies the limits to what it finds."""

import io
import pickle
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any, BinaryIO, TypeVar

from citesift.bibliography import readers
from citesift.bibliography.formats.parse_result import SizeLimitError
from citesift.bibliography.line_limit import check_line_lengths
from citesift.bibliography.readers import (
    MAX_FILE_BYTES,
    ParseError,
    ParseProblem,
    ParseResult,
    ReadOptions,
    assign_unique_ids,
)
from citesift.bibliography.record import CitationError, Record
from citesift.bibliography.record_limits import check_records
from citesift.isolation import ResourceLimitError, ResourceLimits, run_isolated
from citesift.limits import compute_parser_limits, compute_text_limit

MAX_HEADER_BYTES = 2_000_000  # a table's headers and sample cells, which are stored with its import
MAX_PROBLEM_LENGTH = 1_000  # a message can quote the name of a sheet or an archive member
TRANSFER_BATCH_SIZE = 1_000  # records
_DEFAULT_OPTIONS = ReadOptions()
_MAX_PRINTED_WARNINGS = 10
Result = TypeVar("Result")


def run_parser(
    parse: Callable[..., Result], file: IO[bytes], name: str, **callbacks: Callable[..., object]
) -> Result:
    """Return `parse(file, **callbacks)` from a child process, with limits for the file's size.

    Raises the CitationError of `parse`, or SizeLimitError with a message that starts with `name`.
    """
    check_line_lengths(file, name)
    limits = ResourceLimits(*compute_parser_limits(file.seek(0, io.SEEK_END)))
    try:
        return run_isolated(parse, file, limits, (CitationError,), **callbacks)
    except ResourceLimitError as error:
        raise SizeLimitError(
            f"{name}: Reading the file {error}. Export the search again as RIS or CSV, in parts "
            "if it is large."
        ) from None


def read_file(
    file: BinaryIO,
    name: str,
    options: ReadOptions = _DEFAULT_OPTIONS,
    progress: Callable[[float], None] | None = None,
) -> ParseResult:
    """Call `readers.read_file` in a child process. A record over a field limit is rejected."""
    records: list[Record] = []
    result = run_parser(
        partial(read_and_send_records, name=name, options=options),
        file,
        name,
        progress=progress or (lambda fraction: None),
        send_columns=lambda columns: records.extend(map(Record, *map(expand_column, columns))),
    )
    return replace(result, records=records)


def read_and_send_records(
    file: BinaryIO,
    name: str,
    options: ReadOptions,
    progress: Callable[[float], None],
    send_columns: Callable[[list[Any]], None],
) -> ParseResult:
    """Pass the records to `send_columns` in batches, and return the result without them.

    Columns are pickled several times faster than dataclasses, and most of them are empty.
    """
    file_size = file.seek(0, io.SEEK_END)
    try:
        result = readers.read_file(file, name, options, progress)
    except ParseError as error:
        check_header_size(vars(error), name)
        error.args = (shorten_message(str(error)),)
        raise
    check_header_size(replace(result, records=[], problems=[]), name)
    problems: list[ParseProblem] = []
    record_count, text_bytes = len(result.records), 0
    for offset in range(0, record_count, TRANSFER_BATCH_SIZE):
        batch = check_records(result.records[:TRANSFER_BATCH_SIZE])
        del result.records[:TRANSFER_BATCH_SIZE]
        problems += (
            ParseProblem(None, f"Record {offset + index + 1:,}: {reason}", rejected=True)
            for index, reason in batch.rejections.items()
        )
        text_bytes += batch.text_bytes
        check_text_size(text_bytes, file_size, name)
        if batch.columns:
            send_columns(list(map(compress_column, batch.columns)))
    if len(problems) == record_count:
        raise SizeLimitError(f"{name}: No record could be read. {problems[0].reason}")
    problems += (replace(item, reason=shorten_message(item.reason)) for item in result.problems)
    return replace(result, problems=problems, text_bytes=text_bytes)


def compress_column(column: tuple[Any, ...]) -> tuple[tuple[Any, ...], int]:
    """Return values and a repeat count. A constant `column` is reduced to its one value."""
    return (column[:1], len(column)) if column.count(column[0]) == len(column) else (column, 1)


def expand_column(compressed: tuple[tuple[Any, ...], int]) -> tuple[Any, ...]:
    values, repeat_count = compressed
    return values * repeat_count


def shorten_message(message: str) -> str:
    """Replace the middle of a `message` over MAX_PROBLEM_LENGTH with an ellipsis."""
    half = MAX_PROBLEM_LENGTH // 2
    return f"{message[:half]}…{message[1 - half :]}" if len(message) > 2 * half else message


def check_header_size(description: object, name: str) -> None:
    if (size := len(pickle.dumps(description))) > MAX_HEADER_BYTES:
        raise SizeLimitError(
            f"{name}: The table's headers have {size:,} bytes, and the limit is "
            f"{MAX_HEADER_BYTES:,}. Check that the first row names the columns."
        )


def check_text_size(text_bytes: int, file_size: int, name: str) -> None:
    """Raise SizeLimitError if a file of `file_size` bytes has expanded to too much text."""
    if text_bytes > (limit := compute_text_limit(file_size)):
        raise SizeLimitError(
            f"{name}: The file expands to more than {limit:,} bytes of text, the limit for a "
            f"file of {file_size:,} bytes. Save it as CSV or RIS, without compression."
        )


def read_paths(paths: Sequence[Path], options: ReadOptions = _DEFAULT_OPTIONS) -> list[Record]:
    """Return the records of all `paths` with unique ids, and print problems to stderr."""
    return assign_unique_ids([(path.name, read_path(path, options).records) for path in paths])


def read_path(path: Path, options: ReadOptions = _DEFAULT_OPTIONS) -> ParseResult:
    """Parse `path`, and print every rejection and the first warnings to stderr."""
    with path.open("rb") as file:
        seekable_file = file if file.seekable() else io.BytesIO(file.read(MAX_FILE_BYTES + 1))
        result = read_file(seekable_file, path.name, options)
    warning_count = 0
    for problem in result.problems:
        warning_count += not problem.rejected
        if problem.rejected or warning_count <= _MAX_PRINTED_WARNINGS:
            location = f"{path.name}, line {problem.line}" if problem.line else path.name
            prefix = "Rejected. " if problem.rejected else ""
            print(f"{location}: {prefix}{problem.reason}", file=sys.stderr)
    if warning_count > _MAX_PRINTED_WARNINGS:
        print(
            f"{path.name}: {warning_count - _MAX_PRINTED_WARNINGS:,} more remarks.", file=sys.stderr
        )
    return result
