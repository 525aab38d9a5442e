"""Separates a screening tool's data from a record's other text, where it would reveal votes."""

from collections.abc import Sequence
from dataclasses import replace

from citesift.bibliography.extra_fields import format_extra_fields, parse_extra_fields
from citesift.bibliography.formats.screening_tools import abstrackr, asreview, covidence, rayyan
from citesift.bibliography.formats.screening_tools.history import Entry, FileHistory, Tool
from citesift.bibliography.record import Record

HISTORY_PREFIXES = (abstrackr.PREFIX, covidence.TAGS_NAME, *asreview.PREFIXES)  # of column names
_PARSERS = {
    Tool.RAYYAN: rayyan.parse_history,
    Tool.COVIDENCE: covidence.parse_history,
    Tool.ABSTRACKR: abstrackr.parse_history,
    Tool.ASREVIEW: asreview.parse_history,
}


def detect_tool(records: Sequence[Record], columns: Sequence[str], file_name: str) -> Tool | None:
    """Return the tool that exported `records`, or None.

    Notes survive a transfer from one tool to the next, so columns are the stronger evidence.
    """

    def has_extra_field(prefix: str) -> bool:
        return any(prefix in record.extra_fields for record in records)

    if asreview.LABEL_NAME in columns or has_extra_field(asreview.PREFIXES[0]):
        return Tool.ASREVIEW
    if has_extra_field(f"{abstrackr.PREFIX}vote ("):
        return Tool.ABSTRACKR
    if covidence.is_export_header(columns) or covidence.find_list_name(file_name):
        return Tool.COVIDENCE
    if has_extra_field("RAYYAN-") or any(rayyan.has_markers(record.notes) for record in records):
        return Tool.RAYYAN
    return Tool.ASREVIEW if any(asreview.has_markers(record.notes) for record in records) else None


def split_notes(notes: str) -> tuple[str, list[Entry]]:
    """Return `notes` without the data of Rayyan and ASReview, and that data."""
    entries: list[Entry] = []
    for module in (rayyan, asreview):
        if module.has_markers(notes):
            notes, module_entries = module.split_notes(notes)
            entries += module_entries
    return notes, entries


def separate_history(record: Record, tool: Tool) -> Record:
    """Return `record` with every tool's data moved from its notes and extra fields to `history`."""
    notes, entries = split_notes(record.notes)
    other_entries = []
    for name, value in parse_extra_fields(record.extra_fields):
        if name.startswith(HISTORY_PREFIXES):
            entries.append((name, value))
        else:  # a reference manager may have put the notes into another field
            other_value, value_entries = split_notes(value)
            other_entries.append((name, other_value))
            entries += value_entries
    if tool == Tool.COVIDENCE:
        entries.append((covidence.NOTES_NAME, notes))
        notes = ""
    elif tool == Tool.ASREVIEW:
        entries = [entry for entry in entries if entry[0] != asreview.LABEL_NAME]
        entries.append((asreview.LABEL_NAME, record.label))
    return replace(
        record,
        notes=notes,
        extra_fields=format_extra_fields(other_entries),
        history=format_extra_fields(entries),
    )


def parse_history(text: str, tool: str) -> FileHistory:
    """Parse the entries of `tool` in `text`, a value of `Record.history`. Any text is valid."""
    return _PARSERS[Tool(tool)](parse_extra_fields(text))
