"""The options, errors and accumulated state of parsing one file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from citesift.bibliography.extra_fields import format_extra_fields, parse_extra_fields
from citesift.bibliography.formats.databases import infer_record_database
from citesift.bibliography.formats.decisions import find_votes_in_notes
from citesift.bibliography.formats.fields import CLEANERS, is_missing
from citesift.bibliography.formats.markup import has_markup, remove_markup, unescape_entities
from citesift.bibliography.identifiers import parse_standard_numbers
from citesift.bibliography.record import CitationError, Record, RecordLabel
from citesift.limits import MAX_RECORDS

MAX_FILE_BYTES = 500 * 1024 * 1024

DECISION_FIELDS = {"reason", "full_text_label", "full_text_reason"}
_NON_IDENTIFYING_FIELDS = DECISION_FIELDS | {"reference_type"}
_get_value = itemgetter(1)
_VALIDATED_FIELDS = {"year": "year", "doi": "DOI", "pmid": "PMID"}
# A value of these fields that cannot be parsed is kept in `extra_fields`, under this name.
_UNPARSED_NAMES = _VALIDATED_FIELDS | {"pmcid": "PMCID", "reference_type": "Reference type"}
_MARKUP_FIELDS = ("title", "abstract", "authors", "journal", "keywords", "publisher", "notes")
MARKUP_REMOVERS = dict.fromkeys(_MARKUP_FIELDS, remove_markup) | dict.fromkeys(
    ("doi", "url"), unescape_entities
)


class ParseError(CitationError):
    """Nothing in the file can be imported, for the reason in the message."""


class SizeLimitError(ParseError):
    """The file exceeds a limit on bytes, records or cells."""


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    field: str  # a key of COLUMN_FIELDS
    samples: list[str]  # its cells in the table's first rows, and then its first non-blank cell


@dataclass(frozen=True)
class TableSummary:
    """How the columns of a table were mapped. Tables with the same header share one summary."""

    columns: list[ColumnSummary]
    is_read: bool  # False if it has no title column


class AmbiguousTitleColumnError(ParseError):
    """The title column cannot be detected, and the user must select one of `columns`."""

    def __init__(self, message: str, columns: list[str]) -> None:
        super().__init__(message)
        self.columns = columns
        self.tables: list[TableSummary] = []  # set by `read_table`


@dataclass(frozen=True)
class ReadOptions:
    """The user's overrides. An empty value is detected from the file."""

    encoding: str = ""
    title_column: str = ""
    label_column: str = ""
    column_fields: dict[str, str] = field(default_factory=dict)  # header to key of COLUMN_FIELDS


@dataclass(frozen=True)
class TableOptions(ReadOptions):
    """Options for a table of other data than citations. Its rows are collected unmodified."""

    # Each field's accepted headers, in order of preference. The first two fields are required,
    # as is any with a single header. The second field is emptied in a row with excess cells.
    headers: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class ParseProblem:
    line: int | None
    reason: str
    rejected: bool  # False for a warning, which omits no record


@dataclass
class ParseContext:
    options: ReadOptions = field(default_factory=ReadOptions)
    records: list[Record] = field(default_factory=list)
    rows: list[tuple[str, dict[str, str]]] = field(default_factory=list)  # (location, cells)
    problems: list[ParseProblem] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)
    encoding: str = ""
    columns: list[str] = field(default_factory=list)
    tables: list[TableSummary] = field(default_factory=list)
    label_column: str = ""
    location_prefix: str = ""  # the archive member or sheet being read, as a prefix for problems
    rejected_count: int = 0
    unpacked_bytes: int = 0
    is_truncated: bool = False  # the file seems to end in the middle of a record
    databases: set[str] = field(default_factory=set)  # has "" if a record names no database

    def add_record(
        self,
        line_number: int | None,
        raw_fields: dict[str, str],
        label: RecordLabel | None = None,
        *,
        links: str = "",
        database_field: str = "",
        extra_entries: Sequence[tuple[str, str]] = (),
        is_verbatim: bool = False,
    ) -> None:
        """Normalise `raw_fields` and append the record. If `label` is None, read it from the notes.

        `links` (besides the record's URL) and `database_field` are used only to infer the database.
        `extra_entries` are the unmapped (name, value). With `is_verbatim`, markup is kept as text.
        """
        values: dict[str, Any] = {}
        for name, text in filter(_get_value, raw_fields.items()):
            if ("<" in text or "&" in text) and name in MARKUP_REMOVERS and not is_verbatim:
                text = MARKUP_REMOVERS[name](text)
            if value := CLEANERS[name](text):
                values[name] = value
            elif name in _UNPARSED_NAMES and not is_missing(text):
                extra_entries = [*extra_entries, (_UNPARSED_NAMES[name], text)]
                if name in _VALIDATED_FIELDS:
                    reason = f"“{text[:60]}” is not a {_VALIDATED_FIELDS[name]}"
                    self.add_warning(line_number, f"{reason}, and is kept under other fields.")
        if values.keys() <= _NON_IDENTIFYING_FIELDS:
            return self.reject_record(
                line_number, "The record has no title, abstract or other citation details."
            )
        if "issn" in values or "isbn" in values:
            # Most formats have one field for both.
            numbers = f"{values.get('issn', '')} {values.get('isbn', '')}"
            values["issn"], values["isbn"] = parse_standard_numbers(numbers)
            if not values["issn"] and not values["isbn"]:
                extra_entries = [*extra_entries, ("ISSN or ISBN", numbers)]
        if extra_entries:
            values["extra_fields"] = _join_extra_fields(
                values.get("extra_fields", ""), extra_entries, is_verbatim
            )
        if "title" not in values:
            self.add_warning(line_number, "The record has no title.")
        if self.options.encoding and any("\ufffd" in text for text in raw_fields.values()):
            self.add_warning(
                line_number, "Some characters do not fit the chosen encoding, and show as �."
            )
        if label is None and "notes" in values:
            label = self._parse_noted_decision(values["notes"])
        self.check_record_limit(1)
        # An unknown or a second database already rules out a single name for the file.
        if "" not in self.databases and len(self.databases) < 2:
            self.databases.add(
                infer_record_database(f"{raw_fields.get('url')} {links}", database_field)
            )
        return self.records.append(Record(label=label or "", **values))

    def reject_record(self, line_number: int | None, reason: str) -> None:
        self.check_record_limit(1)
        self.rejected_count += 1
        self.problems.append(
            ParseProblem(line_number, self.location_prefix + reason, rejected=True)
        )

    def add_warning(self, line_number: int | None, reason: str) -> None:
        self.problems.append(
            ParseProblem(line_number, self.location_prefix + reason, rejected=False)
        )

    def check_record_limit(self, additional_count: int) -> None:
        if (
            len(self.records) + len(self.rows) + self.rejected_count + additional_count
            > MAX_RECORDS
        ):
            raise SizeLimitError(
                f"The file holds more than {MAX_RECORDS:,} records, which is the limit. "
                "Narrow the search, or split it between reviews."
            )

    def _parse_noted_decision(self, notes: str) -> RecordLabel:
        votes, source = find_votes_in_notes(notes)
        if len(votes) != 1:  # a warning would tell every member which records are in conflict
            return ""
        self.label_column = self.label_column or source
        return votes.pop()


def _join_extra_fields(
    stored_text: str, entries: Sequence[tuple[str, str]], is_verbatim: bool
) -> str:
    """Return `Record.extra_fields` for `entries` and the `stored_text` of an earlier export."""
    text = format_extra_fields(entries)
    if not is_verbatim and has_markup(text):
        text = format_extra_fields([(name, remove_markup(value)) for name, value in entries])
    if stored_text:
        return format_extra_fields(parse_extra_fields(f"{stored_text}\n{text}"))
    return text


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise SizeLimitError(
            f"The file is too large: the limit is {MAX_FILE_BYTES // 1024**2} MB, also once "
            "unpacked. Export the search in parts."
        )
