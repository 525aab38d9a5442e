"""Serializes an archive within the limits that opening it applies."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from citesift.limits import LimitError
from screening.archive.limit_checks import (
    check_line_size,
    check_manifest,
    check_structure,
    check_unpacked_size,
)
from screening.archive.schema import (
    MANIFEST_NAME,
    OVERSIZED_VALUES_NAME,
    PERSON_LIMITS,
    REVIEW_LIMITS,
)
from screening.archive.validation import list_field_limits
from screening.core.exceptions import ActionError
from screening.registries.tables import list_archived_tables

Row = dict[str, Any]


def iterate_serialized_files(
    manifest: Row, rows_by_file: Mapping[str, Iterable[Row]]
) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Yield each file's name and lines. The caller must consume the lines before the next file."""
    with SpooledTemporaryFile(2**20) as oversized_values:
        writer = ArchiveWriter(oversized_values)
        yield MANIFEST_NAME, [writer.serialize_manifest(manifest)]
        for table, file in list_archived_tables():
            name, limits = f"{file.name}.jsonl", list_field_limits(table.model, file.schema)
            yield name, writer.serialize_rows(name, rows_by_file[file.name], limits)
        if oversized_values.tell():
            oversized_values.seek(0)
            yield OVERSIZED_VALUES_NAME, oversized_values


@contextmanager
def translate_limit_errors() -> Iterator[None]:
    try:
        yield
    except LimitError as error:
        raise ActionError(
            f"No archive was written, because no site could open it. {error} A backup of the "
            "site holds the whole review."
        ) from error


class ArchiveWriter:
    def __init__(self, oversized_values: IO[bytes]) -> None:
        self.oversized_values, self.byte_count = oversized_values, 0

    @translate_limit_errors()
    def serialize_manifest(self, manifest: Row) -> bytes:
        self.shorten_values(MANIFEST_NAME, manifest["review"], REVIEW_LIMITS)
        for person in manifest["people"]:
            self.shorten_values(MANIFEST_NAME, person, PERSON_LIMITS)
        check_manifest(manifest)
        return self.serialize_row(manifest, "The manifest")

    def serialize_rows(
        self, name: str, rows: Iterable[Row], limits: Mapping[str, int]
    ) -> Iterator[bytes]:
        with translate_limit_errors():
            for line_number, row in enumerate(rows, 1):
                subject = f"Line {line_number:,} of {name}"
                self.shorten_values(name, row, limits)
                check_structure(row, subject)
                yield self.serialize_row(row, subject)

    def serialize_row(self, row: Row, subject: str) -> bytes:
        line = serialize_line(row)
        self.byte_count += len(line)
        check_line_size(line, subject)
        check_unpacked_size(self.byte_count)
        return line

    def shorten_values(self, name: str, row: Row, limits: Mapping[str, int]) -> None:
        """Shorten each value of `row` over its limit, and write it whole to `oversized_values`.

        Release 0.1.0 stored values of any length.
        """
        for key, limit in limits.items():
            if (value := row.get(key)) and len(value) > limit:
                whole = {"file": name, "id": row.get("id"), "field": key, "value": value}
                self.oversized_values.write(serialize_line(whole))
                marker = f"… [shortened from {len(value):,} characters]"
                row[key] = (value[: max(0, limit - len(marker))] + marker)[:limit]


def serialize_line(row: Row) -> bytes:
    return json.dumps(row, ensure_ascii=False, default=datetime.isoformat).encode() + b"\n"
