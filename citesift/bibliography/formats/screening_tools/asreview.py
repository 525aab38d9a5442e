"""ASReview writes `asreview_*` columns, or RIS notes of the form "asreview_name: JSON value"."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from citesift.bibliography.formats.decisions import parse_decision
from citesift.bibliography.formats.screening_tools.history import (
    Entry,
    FileHistory,
    FileVote,
    make_storable,
)
from citesift.text import parse_integer_digits, to_single_line

PREFIXES = ("asreview_", "exported_notes")  # version 1 uses the second for its notes
LABEL_NAME = "asreview_label"
TAG_PREFIX = "asreview_tag_"

_NOTE_LINE = re.compile(
    r"^(asreview_[^:\n]+): (.*)$|\bASReview_(?:(?:ir)?relevant|not_seen)\b", re.M
)


def has_markers(notes: str) -> bool:
    return "ASReview_" in notes or "asreview_" in notes


def split_notes(notes: str) -> tuple[str, list[Entry]]:
    """Return `notes` without ASReview's lines, and those of them that have a name and a value."""
    entries = [(name, value) for name, value in _NOTE_LINE.findall(notes) if name]
    lines = _NOTE_LINE.sub("", notes).split("\n")
    return "\n".join(line for line in lines if line.strip()), entries


def parse_history(entries: Sequence[Entry]) -> FileHistory:
    values = {name: _decode_value(value) for name, value in entries}
    verdict = parse_decision(values.get(LABEL_NAME, "")) or ""
    note = "\n".join(
        value
        for name, value in values.items()
        if value and name.startswith(("asreview_note", "exported_notes"))
    )
    user_id = parse_integer_digits(values.get("asreview_user_id", ""))
    voter_name = to_single_line(values.get("asreview_user_name", "")) or (
        f"ASReview user {user_id}" if user_id else "ASReview reviewer"
    )
    voted_at = _parse_time(values.get("asreview_time", ""))
    order = parse_integer_digits(values.get("asreview_order", ""))
    return FileHistory(
        votes=[FileVote(voter_name, verdict, note)] if verdict or note else [],
        tags=[
            name.removeprefix(TAG_PREFIX)
            for name, value in values.items()
            if name.startswith(TAG_PREFIX) and parse_decision(value) == "include"
        ],
        voted_at=voted_at,
        position=float(order) if order else voted_at.timestamp() if voted_at else None,
    )


def _decode_value(value: str) -> str:
    if value.startswith('"'):
        with suppress(ValueError):
            return make_storable(json.loads(value))
    return "" if value in ("null", "NaN") else value


def _parse_time(text: str) -> datetime | None:
    """Parse seconds since 1970, or an ISO 8601 time. One without a zone is taken as UTC."""
    try:
        if text.replace(".", "", 1).isdecimal():
            time = datetime.fromtimestamp(float(text), UTC)
        else:
            time = datetime.fromisoformat(text)
    except (ValueError, OverflowError, OSError):
        return None
    return time.replace(tzinfo=time.tzinfo or UTC) if 2000 < time.year < 3000 else None
