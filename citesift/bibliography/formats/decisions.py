"""Parses screening decisions as people and other tools write them."""

import re
from unicodedata import normalize

from citesift.bibliography.formats.fields import is_missing
from citesift.bibliography.formats.screening_tools import rayyan
from citesift.bibliography.record import RecordLabel

_SPELLINGS: dict[RecordLabel, str] = {
    "include": "1 include included yes y true relevant i incl",
    "exclude": "0 exclude excluded no n false irrelevant e excl notrelevant",
    "maybe": "maybe unsure uncertain unclear m ?",
    "": "undecided unscreened unlabelled unlabeled notseen pending",
}
_DECISIONS = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
_ASREVIEW = re.compile(r"ASReview_(relevant|irrelevant)\b")


def parse_decision(cell: str) -> RecordLabel | None:
    """Return the decision in `cell`, "" for no decision, or None for an unrecognised value."""
    word = re.sub(r"[\s_']|(?<=^[01])[.,]0+$", "", normalize("NFKC", cell).strip().lower())
    if word in _DECISIONS:
        return _DECISIONS[word]
    return "" if is_missing(cell) else None


def parse_full_text_decision(cell: str) -> str:
    """Return "include", "exclude" or "not-retrieved", or "" if `cell` spells none of them."""
    if re.sub(r"[\s_-]", "", cell.lower()) == "notretrieved":
        return "not-retrieved"
    label = parse_decision(cell)
    return label if label in ("include", "exclude") else ""


def find_votes_in_notes(notes: str) -> tuple[set[RecordLabel], str]:
    """Return the distinct votes that Rayyan or ASReview wrote in `notes`, and their source."""
    if "RAYYAN-INCLUSION:" in notes:
        votes = rayyan.parse_history(rayyan.split_notes(notes)[1]).votes
        words, source = [vote.verdict for vote in votes if vote.verdict], "Rayyan decisions"
    else:
        words, source = _ASREVIEW.findall(notes), "ASReview decisions"
    return {_DECISIONS[word.lower()] for word in words}, source
