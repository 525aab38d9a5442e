"""Separates a screening tool's data from a file's records, and summarises it without a verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from citesift.bibliography.formats.screening_tools.history import Tool
from citesift.bibliography.formats.screening_tools.separation import parse_history
from citesift.bibliography.record import Record
from citesift.stored_formats import StoredField, StoredFormatError, StoredSchema
from screening.core.exceptions import ActionError
from screening.models import Source
from screening.models.reasons import normalize_name

MAX_VOTERS, MAX_TAGS, MAX_REASONS = 200, 2000, 200  # distinct names in one file


@dataclass(frozen=True)
class HistorySummary:
    tool: str
    voters: list[tuple[str, int]]  # names with their vote counts; at most MAX_VOTERS + 1
    tag_count: int  # distinct
    reason_count: int  # distinct among each record's first reason

    @property
    def voter_names(self) -> list[str]:
        return [name for name, _ in self.voters]


# The format of `Source.details["history"]`.
SUMMARY_SCHEMA = StoredSchema(
    "the summary of an import's votes",
    StoredField("tool", str),
    StoredField("voters", list),
    StoredField("tag_count", int),
    StoredField("reason_count", int),
)


def summarize_histories(records: Sequence[Record], tool: Tool) -> HistorySummary | None:
    """Return None if `records` have nothing to move in."""
    vote_counts, has_decisions = Counter[str](), tool == Tool.COVIDENCE
    tags: set[str] = set()
    reasons: set[str] = set()
    for history in (parse_history(record.history, tool) for record in records if record.history):
        for vote in history.votes:
            vote_counts[vote.name] += bool(vote.verdict)
        tags.update(map(normalize_name, history.tags))
        reasons.update(map(normalize_name, history.reasons[:1]))
        has_decisions |= bool(history.decision)
    if not (vote_counts or tags or has_decisions):
        return None
    return HistorySummary(tool, vote_counts.most_common(MAX_VOTERS + 1), len(tags), len(reasons))


def load_summary(source: Source) -> HistorySummary:
    try:
        values = SUMMARY_SCHEMA.load_values(source.details.get("history"))
        values["tool"] = Tool(values["tool"]).value
        values["voters"] = [(str(name), int(count)) for name, count in values["voters"]]
    except (StoredFormatError, ValueError, TypeError) as error:
        raise ActionError(
            f"“{source}” holds no votes or lists from Rayyan, Covidence, Abstrackr or ASReview."
        ) from error
    return HistorySummary(**values)
