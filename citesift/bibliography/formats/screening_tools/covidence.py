"""Covidence exports each of its lists as a file. No file holds a vote or names its list."""

import re
from collections.abc import Sequence

from citesift.bibliography.formats.screening_tools.history import Entry, FileHistory, split_names

TAGS_NAME, NOTES_NAME, STUDY_NAME = "Covidence tags", "Covidence notes", "Covidence study"
REASON_HEADING = "Exclusion reason:"

_NAME_BY_HEADER = {"tags": TAGS_NAME, "study": STUDY_NAME}
_FILE_NAME = re.compile(r"review_\d+_(screen|irrelevant|select|excluded|included)_", re.I)
_REASON = re.compile(rf"{REASON_HEADING}([^;]*);?")


def is_export_header(header: Sequence[str]) -> bool:
    return any(cell.strip().lower() == "covidence #" for cell in header)


def rename_columns(header: Sequence[str]) -> list[str]:
    return [_NAME_BY_HEADER.get(cell.strip().lower(), cell) for cell in header]


def find_list_name(file_name: str) -> str:
    """Return the list in a name such as review_12_irrelevant_csv_20240130.csv, or ""."""
    match = _FILE_NAME.search(file_name)
    return match[1].lower() if match else ""


def parse_history(entries: Sequence[Entry]) -> FileHistory:
    values = dict(entries)
    notes = values.get(NOTES_NAME, "")
    return FileHistory(
        reasons=split_names(";".join(_REASON.findall(notes)), ";"),
        note=_REASON.sub("", notes).strip("; "),
        tags=split_names(values.get(TAGS_NAME, ""), ";"),
    )
