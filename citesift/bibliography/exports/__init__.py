"""Writes rows as CSV, XLSX, RIS, BibTeX or CSL-JSON, to a download or a file."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from citesift.bibliography.exports.bibtex_file import write_bibtex
from citesift.bibliography.exports.csl_file import write_csl_json
from citesift.bibliography.exports.csv_file import write_csv
from citesift.bibliography.exports.ris_file import write_ris
from citesift.bibliography.exports.xlsx_file import write_xlsx
from citesift.bibliography.record import CitationError, Record
from citesift.files import open_atomic_file

RECORD_COLUMNS = (
    "title",
    "abstract",
    "authors",
    "year",
    "journal",
    "doi",
    "pmid",
    "volume",
    "issue",
    "pages",
    "nct_id",
    "url",
    "keywords",
    "publication_types",
    "notes",
)
# A table has these after its other columns, whose positions programs may rely on.
APPENDED_COLUMNS = (
    *("reference_type", "language", "issn", "isbn", "publisher", "pmcid"),
    *("accession_number", "registry_ids", "extra_fields"),
)
# Column names with their Record fields. They are written only if a record has such a value.
_DETAIL_FIELDS = {
    "reason": "reason",
    "full_text_decision": "full_text_label",
    "full_text_reason": "full_text_reason",
}
_LABEL_CELLS = {"include": 1, "exclude": 0, "maybe": "maybe", "": None}


@dataclass(frozen=True)
class ExportFormat:
    label: str
    content_type: str
    # Takes the column names and rows of str, int, float or None.
    write: Callable[[Sequence[str], Iterable[Sequence[object]]], Iterator[bytes]]


EXPORTS = {
    "csv": ExportFormat("CSV", "text/csv; charset=utf-8", write_csv),
    "xlsx": ExportFormat(
        "Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", write_xlsx
    ),
    "ris": ExportFormat("RIS", "application/x-research-info-systems; charset=utf-8", write_ris),
    "bib": ExportFormat("BibTeX", "application/x-bibtex; charset=utf-8", write_bibtex),
    "json": ExportFormat("CSL-JSON", "application/vnd.citationstyles.csl+json", write_csl_json),
}


def get_export_format(path: Path) -> ExportFormat:
    """Return the format for the suffix of `path`, and check that its directory exists.

    Call it before any long computation, so that an invalid `path` fails early.
    """
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in EXPORTS:
        suffixes = ", ".join(f".{name}" for name in EXPORTS)
        raise CitationError(
            f"Cannot tell what to write to {path}. End its name in one of {suffixes}."
        )
    if not path.parent.is_dir():
        raise CitationError(f"Cannot write {path}: there is no folder {path.parent}.")
    return EXPORTS[suffix]


def write_file(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write `rows` to `path` atomically, so that a failure leaves an existing file intact."""
    export_format = get_export_format(path)
    try:
        with open_atomic_file(path) as file:
            file.writelines(export_format.write(columns, rows))
    except OSError as error:
        raise CitationError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_records(
    path: Path, records: Sequence[Record], duplicate_of: Mapping[str, str] | None = None
) -> None:
    """Write `records` to `path`. `duplicate_of` maps a duplicate's id to its canonical id."""
    split_index = RECORD_COLUMNS.index("pmid") + 1
    leading_columns, trailing_columns = (
        ("id", *RECORD_COLUMNS[:split_index]),
        RECORD_COLUMNS[split_index:],
    )
    get_leading_cells = attrgetter(*leading_columns)
    canonical_ids = duplicate_of or {}
    has_details = any(record.reason or record.full_text_label for record in records)
    details = _DETAIL_FIELDS if has_details else {}
    get_trailing_cells = attrgetter(*trailing_columns, *details.values(), *APPENDED_COLUMNS)
    rows = (
        (
            *get_leading_cells(record),
            _LABEL_CELLS[record.label],
            canonical_ids.get(record.id),
            *get_trailing_cells(record),
        )
        for record in records
    )
    columns = (*leading_columns, "label", "duplicate_of", *trailing_columns, *details)
    write_file(path, (*columns, *APPENDED_COLUMNS), rows)
