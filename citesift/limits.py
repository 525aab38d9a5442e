"""The limits on what users store, for every way in. docs/limits.md has them as a table."""

from collections.abc import Mapping
from typing import Any

MAX_REASON_LENGTH, MAX_NOTE_LENGTH = 300, 10_000
# In characters, by the lower-case name of the model and then the field.
FIELD_LIMITS: dict[str, dict[str, int]] = {
    "citation": {
        "title": 10_000,
        "authors": 500_000,  # the longest published list has about 15,000 names
        "file_history": 1_000_000,  # another tool's votes, from the notes and extra fields
        "notes": 500_000,  # Scopus exports every affiliation and reference as a note
        "extra_fields": 1_000_000,  # all unmapped columns together
        **dict.fromkeys(("journal", "volume", "issue", "pages", "doi", "pmid", "nct_id"), 10_000),
    },
    "label": {"reason": MAX_REASON_LENGTH, "note": MAX_NOTE_LENGTH},
    "fieldedit": {"old_value": 500_000, "new_value": 500_000},
    "replacedvalue": {"value": 500_000},
    "review": {
        "title": 300,
        "question": 5_000,
        "inclusion_criteria": 20_000,
        "exclusion_criteria": 20_000,
    },
    "membership": {"include_terms": 5_000, "exclude_terms": 5_000},
    "source": {"name": 300, "database": 200},
    "user": {"name": 150, "username": 150},
}
DEFAULT_FIELD_LIMIT = 100_000  # for every field that FIELD_LIMITS does not list

MAX_LINE_BYTES = 16 * 2**20  # in a text file other than JSON and XML
MAX_RECORDS = 500_000  # in one file or review
MAX_PEOPLE = 1_000  # in one review: members, former members and placeholders
MAX_PAGE_SIZE = 5_000  # rows in one response of the API
MAX_LIST_ITEMS = 1_000  # in a list that a request holds, as for the fields of a form

# An archive. Its rows include those of removed imports, and every label ever made.
MAX_ARCHIVE_BYTES, MAX_ARCHIVE_LINE_BYTES = 4 * 2**30, 64 * 2**20  # unpacked
MAX_ARCHIVE_ROWS, MAX_ARCHIVE_IMPORTS = 5_000_000, 10_000  # in one file; in sources.jsonl
MAX_JSON_DEPTH, MAX_JSON_VALUES, MAX_JSON_CHARACTERS = 20, 1_000_000, 20_000_000  # of one row
MAX_STORED_REASONS = 5_000  # with those that are removed, merged or imported
MAX_STORED_REASON_LENGTH = 10_000  # release 0.1.0 allowed this for the whole list
MAX_OVERSIZED_CHARACTERS = 100_000_000  # in version 1, all values over their field's limit


class LimitError(Exception):
    """Input exceeds a limit. The message names the subject, its size and the limit."""


def get_field_limit(model_name: str, field_name: str) -> int:
    return FIELD_LIMITS.get(model_name, {}).get(field_name, DEFAULT_FIELD_LIMIT)


def compute_parser_limits(file_size: int) -> tuple[int, float]:
    """Return the bytes of memory and the processor seconds for parsing `file_size` bytes.

    They grow with the file, so that a small file that expands without bound is refused quickly.
    """
    return min(512 * 2**20 + 64 * file_size, 4 * 2**30), min(30 + 5 * file_size / 2**20, 600)


def compute_text_limit(file_size: int) -> int:
    """Return the bytes of text that `file_size` bytes may expand to. Prose compresses 4 to 1."""
    return min(50 * 2**20 + 100 * file_size, 2**30)


def check_field_lengths(model_name: str, values: Mapping[str, Any], subject: str) -> None:
    """Raise LimitError if a string among `values`, by field name, exceeds its field's limit.

    `subject` names the row in the message, as in "Record 12".
    """
    for name, value in values.items():
        if isinstance(value, str) and len(value) > (limit := get_field_limit(model_name, name)):
            raise LimitError(describe_excess(subject, name, len(value), limit))


def describe_excess(subject: str, field_name: str, length: int, limit: int) -> str:
    return (
        f"{subject} has {length:,} characters in “{field_name.replace('_', ' ')}”, "
        f"and the limit is {limit:,}."
    )
