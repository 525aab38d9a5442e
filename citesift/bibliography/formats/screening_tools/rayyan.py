"""Rayyan appends its data to a record's notes, in every export format:

RAYYAN-INCLUSION: {"Ada"=>"Excluded"} | RAYYAN-LABELS: a,b | RAYYAN-EXCLUSION-REASONS: c,d |
USER-NOTES: {"Ada"=>["first", "second"]}
"""

import re
from collections.abc import Sequence

from citesift.bibliography.formats.screening_tools.history import (
    Entry,
    FileHistory,
    build_votes,
    make_storable,
    split_names,
)
from citesift.text import to_single_line

LOG_FILE_NAME = "customizations_log.csv"  # in the export's zip, beside the records

_MARKER = re.compile(r"(RAYYAN-(?:INCLUSION|LABELS|EXCLUSION-REASONS)|USER-NOTES):")
# The quantifiers are possessive and the closing quote is optional, so matching is linear.
_STRING = r'"((?:[^"\\]|\\.)*+)"?'
_HASH = re.compile(rf'\s*\{{(?:{_STRING}|[^"}}])*+\}}?', re.S)
_TOKEN = re.compile(rf"{_STRING}\s*(=>|=&gt;|:)?|\b(true|false)\b", re.S)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.S)
_VERDICTS = {
    **{"included": "include", "excluded": "exclude", "maybe": "maybe"},
    **{"true": "include", "false": "exclude"},  # in early exports
}


def has_markers(notes: str) -> bool:
    return "RAYYAN-" in notes or "USER-NOTES:" in notes


def split_notes(notes: str) -> tuple[str, list[Entry]]:
    """Return `notes` without Rayyan's data, and that data."""
    leading_text, *parts = _MARKER.split(notes)
    remainders, entries = [leading_text], []
    for marker, text in zip(parts[::2], parts[1::2], strict=True):
        hash_match = _HASH.match(text)
        value = hash_match[0] if hash_match else text.partition("\n")[0]
        entries.append((marker, value.strip().removesuffix("|")))
        remainders.append(text[len(value) :])
    return "\n".join(filter(None, (text.strip(" |\n") for text in remainders))), entries


def parse_history(entries: Sequence[Entry]) -> FileHistory:
    """A record that passed through two Rayyan reviews repeats a marker, and the last is current."""
    values = dict(entries)
    verdicts = {
        name: _VERDICTS[words[-1].lower()]
        for name, words in _parse_hash(values.get("RAYYAN-INCLUSION", "")).items()
        if words[-1].lower() in _VERDICTS
    }
    return FileHistory(
        votes=build_votes(verdicts, _parse_hash(values.get("USER-NOTES", ""))),
        reasons=split_names(values.get("RAYYAN-EXCLUSION-REASONS", ""), ","),
        tags=split_names(values.get("RAYYAN-LABELS", ""), ","),
    )


def _parse_hash(text: str) -> dict[str, list[str]]:
    """Map each key of the Ruby hash or JSON object `text` to its non-empty strings."""
    for escaped_quote in ('""', '\\"'):  # left by another CSV or BibTeX writer
        if text.lstrip("{").startswith(escaped_quote):
            text = text.replace(escaped_quote, '"')
    values: dict[str, list[str]] = {}
    key = ""
    for string, separator, boolean in _TOKEN.findall(text):
        value = boolean or (make_storable(_ESCAPE.sub(_unescape, string)) if string else "")
        if separator:
            key = to_single_line(value)
        elif key and value:
            values.setdefault(key, []).append(value)
    return values


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return {"n": "\n", "r": "", "t": "\t"}.get(code, code)
