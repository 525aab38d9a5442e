"""Checks an uploaded archive against the limits, in a child process and without storing a row."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO, Any

from citesift import limits
from citesift.limits import MAX_RECORDS, LimitError, describe_excess
from citesift.stored_formats import StoredFormatError
from screening.archive.entries import ArchiveEntries, parse_json
from screening.archive.limit_checks import (
    check_count,
    check_line_size,
    check_manifest,
    check_structure,
    check_unpacked_size,
)
from screening.archive.schema import (
    CONTENT_SCHEMA,
    FORMAT,
    HEADER_SCHEMA,
    MANIFEST_NAME,
    OVERSIZED_VALUES_NAME,
    PERSON_LIMITS,
    REQUIRED_FILE_NAMES,
    REVIEW_LIMITS,
    VERSION,
)

MAX_ENTRIES = 1_000
# Release 0.1.0 did not limit the fields in these files of version 1.
FORMERLY_UNLIMITED_FILES = ("sources", "citations", "pairs", "events")
FieldLimits = Mapping[str, int]  # characters, by stored key


class NewerReleaseError(Exception):
    """The archive has a version or rows that this release does not know."""


@dataclass
class ArchiveSize:
    text_bytes: Counter[int] = field(default_factory=Counter)  # of citations, by `source_id`
    total_bytes: int = 0  # that text, and the lines of the other files


def scan_archive(
    file: IO[bytes], limits_by_file: Mapping[str, FieldLimits], max_file_bytes: int
) -> ArchiveSize:
    """Check the manifest, and the rows in the first `max_file_bytes` of each file.

    Raises LimitError, NewerReleaseError or StoredFormatError.
    """
    scan = ArchiveScan(ArchiveEntries(file))
    scan.check_manifest(limits_by_file)
    for name, field_limits in limits_by_file.items():
        if name in scan.row_counts or f"{name}.jsonl" in scan.entries.sizes:
            scan.check_file(name, field_limits, max_file_bytes)
    return scan.size


class ArchiveScan:
    def __init__(self, entries: ArchiveEntries) -> None:
        self.entries, self.size = entries, ArchiveSize()
        self.version, self.row_counts = VERSION, dict[str, int]()
        self.removed_sizes: dict[int, int] = {}  # `imported` of each removed import, by id
        self.removed_citation_count = self.oversized_character_count = 0

    def check_manifest(self, limits_by_file: Mapping[str, FieldLimits]) -> None:
        sizes = self.entries.sizes
        check_count(len(self.entries.zip_file.infolist()), MAX_ENTRIES, "It", "files")
        check_unpacked_size(sum(sizes.values()) - sizes.get(OVERSIZED_VALUES_NAME, 0))
        content = self.entries.read_entry(MANIFEST_NAME)
        check_line_size(content, "The manifest")
        manifest = parse_json(content)
        header = HEADER_SCHEMA.load_values(manifest)
        if header["format"] != FORMAT:
            raise StoredFormatError("its manifest names another format")
        if header["version"] > VERSION:
            raise NewerReleaseError
        self.version = header["version"]
        self.row_counts = CONTENT_SCHEMA.load_values(manifest)["counts"]
        for name in REQUIRED_FILE_NAMES:
            if name not in self.row_counts:
                raise StoredFormatError(f"“counts” of the manifest lacks “{name}”")
        for name, row_count in self.row_counts.items():
            if type(row_count) is not int or not 0 <= row_count < 2**63:
                raise StoredFormatError(f"“counts” of the manifest is invalid for “{name}”")
            if row_count and name not in limits_by_file:
                raise NewerReleaseError  # its rows would be dropped
        check_manifest(manifest)
        self.check_lengths(manifest["review"], REVIEW_LIMITS, "The review")
        for position, person in enumerate(manifest["people"], 1):
            if isinstance(person, dict):
                self.check_lengths(person, PERSON_LIMITS, f"Person {position}")

    def check_file(self, name: str, field_limits: FieldLimits, max_file_bytes: int) -> None:
        expected_count, row_count, byte_count = self.row_counts.get(name, 0), 0, 0
        allows_oversized = self.version == 1 and name in FORMERLY_UNLIMITED_FILES
        shortest_limit = min(field_limits.values(), default=0)
        for row_count, line in enumerate(self.entries.iterate_lines(f"{name}.jsonl"), 1):
            subject = f"Line {row_count:,} of {name}.jsonl"
            check_line_size(line, subject)
            if not isinstance(row := parse_json(line), dict):
                raise StoredFormatError("a row is not a JSON object")
            if row_count > expected_count:
                raise StoredFormatError(f"it has more than its {expected_count} {name}")
            check_structure(row, subject)
            if len(line) > shortest_limit:
                self.check_lengths(row, field_limits, subject, allows_oversized=allows_oversized)
            self.measure_row(name, row, len(line))
            if (byte_count := byte_count + len(line)) > max_file_bytes:
                return
        if row_count < expected_count:
            raise StoredFormatError(f"{row_count} of its {expected_count} {name} are there")
        if name == "sources":  # by the declared sizes, so that the refusal is immediate
            self.check_citation_count(sum(self.removed_sizes.values()))
        elif name == "citations":
            self.check_citation_count(self.removed_citation_count)

    def check_citation_count(self, removed_count: int) -> None:
        """The citations of removed imports do not count towards a review's limit."""
        check_count(self.row_counts["citations"] - removed_count, MAX_RECORDS, "It", "citations")

    def check_lengths(
        self,
        row: dict[str, Any],
        field_limits: FieldLimits,
        subject: str,
        *,
        allows_oversized: bool = False,
    ) -> None:
        for key, limit in field_limits.items():
            if isinstance(value := row.get(key), str) and len(value) > limit:
                self.oversized_character_count += len(value)
                is_allowed = self.oversized_character_count <= limits.MAX_OVERSIZED_CHARACTERS
                if not (allows_oversized and is_allowed):
                    if isinstance(title := row.get("title"), str) and title:
                        subject += f" (“{title[:80]}”)"
                    raise LimitError(describe_excess(subject, key, len(value), limit))

    def measure_row(self, name: str, row: dict[str, Any], line_bytes: int) -> None:
        if name == "citations" and type(source_id := row.get("source_id")) is int:
            text = "".join([value for value in row.values() if type(value) is str])
            line_bytes = len(text.encode())
            self.size.text_bytes[source_id] += line_bytes
            self.removed_citation_count += source_id in self.removed_sizes
        elif name == "sources" and row.get("state") == "removed":
            source_id, size = row.get("id"), row.get("imported")
            if type(source_id) is int and type(size) is int:
                self.removed_sizes[source_id] = size
        self.size.total_bytes += line_bytes
