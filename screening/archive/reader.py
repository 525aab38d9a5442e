"""Parses and validates an uploaded archive. Any fault of the file raises StoredFormatError."""

from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from django.core.exceptions import ValidationError

from citesift.isolation import ResourceLimitError, ResourceLimits, run_isolated
from citesift.limits import LimitError
from citesift.stored_formats import StoredFormatError
from screening.archive import version1
from screening.archive.entries import ArchiveEntries, parse_json
from screening.archive.scan import ArchiveSize, NewerReleaseError, scan_archive
from screening.archive.schema import (
    CONTENT_SCHEMA,
    HEADER_SCHEMA,
    MANIFEST_NAME,
    PERSON_SCHEMA,
    REVIEW_SCHEMA,
)
from screening.archive.validation import build_instance, list_field_limits
from screening.core.exceptions import ActionError
from screening.models import Review
from screening.registries.tables import list_archived_tables
from screening.stopping.actions import STOPPING_FIELDS, check_rule
from screening.stopping.queries import get_recorded_statistics

SCAN_LIMITS = ResourceLimits(memory_bytes=768 * 2**20, processor_seconds=600)


def check_archive(file: IO[bytes], max_file_bytes: int) -> ArchiveSize:
    """Run `scan_archive` in a child process. Raises ActionError if `file` exceeds a limit."""
    limits_by_file = {
        archive_file.name: list_field_limits(table.model, archive_file.schema)
        for table, archive_file in list_archived_tables()
    }
    scan = partial(scan_archive, limits_by_file=limits_by_file, max_file_bytes=max_file_bytes)
    try:
        return run_isolated(
            scan, file, SCAN_LIMITS, (LimitError, NewerReleaseError, StoredFormatError)
        )
    except LimitError as error:
        raise ActionError(f"This archive cannot be opened. {error}") from error
    except ResourceLimitError as error:
        raise ActionError(f"This archive cannot be opened. Reading it {error}.") from error
    except NewerReleaseError as error:
        raise ActionError(
            "This archive comes from a newer CiteSift. Upgrade this site to open it."
        ) from error


class ArchiveReader:
    def __init__(self, file: IO[bytes], max_file_bytes: int) -> None:
        """Check the manifest and the first `max_file_bytes` of each file against the limits."""
        self.size = check_archive(file, max_file_bytes)
        self.entries = ArchiveEntries(file)
        manifest = parse_json(self.entries.read_entry(MANIFEST_NAME))
        content = CONTENT_SCHEMA.load_values(manifest)
        self.version: int = HEADER_SCHEMA.load_values(manifest)["version"]
        self.review_values: dict[str, Any] = content["review"]
        self.people = [PERSON_SCHEMA.load_values(person) for person in content["people"]]
        self.row_counts: dict[str, int] = content["counts"]  # by file name

    def iterate_lines(self, file_name: str) -> Iterator[bytes]:
        """Yield the lines of `<file_name>.jsonl`, or none if the archive predates that file."""
        if file_name in self.row_counts:
            yield from self.entries.iterate_lines(f"{file_name}.jsonl")

    def build_review(self) -> Review:
        """Return the archive's review, validated and not saved."""
        stored = self.review_values
        if self.version == 1:
            stored = version1.upgrade_review_values(stored)
        review = build_instance(Review, REVIEW_SCHEMA.load_values(stored))
        try:
            review.clean_fields(
                exclude={field.name for field in Review._meta.fields} - {*STOPPING_FIELDS}
            )
        except ValidationError as error:
            raise StoredFormatError(" ".join(error.messages)) from error
        check_rule(review)
        get_recorded_statistics(review)
        review.load_reasons().validate()
        return review
