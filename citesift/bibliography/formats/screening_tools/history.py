"""What another screening tool recorded about one record."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from citesift.text import remove_nul, to_single_line

Entry = tuple[str, str]  # the name and value of one line of `Record.history`


class Tool(StrEnum):
    """The values are stored with imports and labels, and shown to users."""

    RAYYAN = "Rayyan"
    COVIDENCE = "Covidence"
    ABSTRACKR = "Abstrackr"
    ASREVIEW = "ASReview"


@dataclass(frozen=True)
class FileVote:
    name: str
    verdict: str  # "include", "maybe", "exclude", or "" for a note without a vote
    note: str = ""


@dataclass(frozen=True)
class FileHistory:
    votes: list[FileVote] = field(default_factory=list)  # at most one for each name
    decision: str = ""  # the team's verdict, which names no voter
    reasons: list[str] = field(default_factory=list)  # for exclusion; no tool says who gave them
    note: str = ""  # without an author
    tags: list[str] = field(default_factory=list)
    voted_at: datetime | None = None
    position: float | None = None  # ascending in the order of labelling


def build_votes(verdicts: dict[str, str], notes: dict[str, list[str]]) -> list[FileVote]:
    """Return one vote for each name that has an entry in `verdicts` or in `notes`."""
    return [
        FileVote(name, verdicts.get(name, ""), "\n".join(notes.get(name, ())))
        for name in verdicts | notes
    ]


def split_names(text: str, separator: str) -> list[str]:
    """Return the distinct non-blank parts of `text`, in their order."""
    return list(dict.fromkeys(filter(None, map(to_single_line, text.split(separator)))))


def make_storable(text: str) -> str:
    """Remove NUL and replace lone surrogates, both of which an escape sequence can produce."""
    return remove_nul(text.encode(errors="replace").decode()).strip()
