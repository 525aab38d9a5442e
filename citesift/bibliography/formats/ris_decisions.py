"""The keywords and notes in which CiteSift's own RIS export stores its screening results."""

import re

from citesift.bibliography.formats.decisions import parse_decision, parse_full_text_decision
from citesift.bibliography.record import RecordLabel

DECISION_KEYWORD = "CiteSift: "  # followed by the decision, as in "CiteSift: include"
FULL_TEXT_KEYWORD = "CiteSift stage: full text"  # marks that decision as made at full text
STAGE_HEADING = "Decision: "
REASON_HEADING = "Reason: "
# A full-text decision is accompanied by the one that let the record pass the first stage.
ABSTRACT_DECISION_HEADING = "Title and abstract decision: "
ABSTRACT_REASON_HEADING = "Title and abstract reason: "
_HEADINGS = (STAGE_HEADING, REASON_HEADING, ABSTRACT_DECISION_HEADING, ABSTRACT_REASON_HEADING)
VOTES_HEADING = "Votes: "
RANK_HEADING = "Rank: "
SCORE_HEADING = "Score: "
IMPORTED_VOTES_HEADING = "Votes in the imported file: "

# Matches the start of the first vote, as in "Votes: Ada, title and abstract: include".
_VOTES_NOTE = re.compile(rf"{VOTES_HEADING}.+, [a-z -]+: (?:include|exclude|maybe|reason:|note:)")
# The two notes are always written together. The score is a float, as in 0.25 or 1e-05.
_RANKING_NOTES = re.compile(rf"{RANK_HEADING}\d+\n{SCORE_HEADING}-?\d+[.e][\de+-]+")


def clean_exported_notes(notes: list[str], keywords: list[str]) -> list[str]:
    """Return a record's N1 values without CiteSift's rank and score, and with its votes renamed.

    They describe the review that exported the record, and would contradict those of the next
    export. An undecided record has no decision keyword, so its notes are recognised by syntax.
    """
    has_decision_keyword = any(keyword.startswith(DECISION_KEYWORD) for keyword in keywords)
    cleaned_notes: list[str] = []
    for note in notes:
        if cleaned_notes and _RANKING_NOTES.fullmatch(f"{cleaned_notes[-1]}\n{note}"):
            cleaned_notes.pop()
        elif note.startswith(VOTES_HEADING) and (has_decision_keyword or _VOTES_NOTE.match(note)):
            cleaned_notes.append(IMPORTED_VOTES_HEADING + note.removeprefix(VOTES_HEADING))
        else:
            cleaned_notes.append(note)
    return cleaned_notes


def extract_decisions(fields: dict[str, str], notes: list[str]) -> RecordLabel | None:
    """Move the decisions out of the keywords and notes in `fields`, into fields of their own.

    `notes` are the record's N1 values. Returns the title and abstract decision, or None if the
    record has no decision keyword.
    """
    if DECISION_KEYWORD not in fields["keywords"]:
        return None
    keywords = fields["keywords"].split("; ")
    decision_keywords = {keyword for keyword in keywords if keyword.startswith(DECISION_KEYWORD)}
    fields["keywords"] = "; ".join(
        keyword for keyword in keywords if keyword not in {*decision_keywords, FULL_TEXT_KEYWORD}
    )
    verdicts = {keyword.removeprefix(DECISION_KEYWORD) for keyword in decision_keywords}
    verdict = verdicts.pop() if len(verdicts) == 1 else ""
    is_full_text = FULL_TEXT_KEYWORD in keywords
    if not (parse_full_text_decision(verdict) if is_full_text else parse_decision(verdict)):
        return ""

    values = {
        heading: note.removeprefix(heading)
        for note in notes
        for heading in _HEADINGS
        if note.startswith(heading) and "\n" not in note
    }
    extracted = {heading + value for heading, value in values.items()}
    fields["notes"] = "\n".join(
        line for line in fields["notes"].split("\n") if line not in extracted
    )
    if not is_full_text:
        fields["reason"] = values.get(REASON_HEADING, "")
        return parse_decision(verdict)
    fields["full_text_label"] = parse_full_text_decision(verdict)
    fields["full_text_reason"] = values.get(REASON_HEADING, "")
    fields["reason"] = values.get(ABSTRACT_REASON_HEADING, "")
    return "maybe" if values.get(ABSTRACT_DECISION_HEADING) == "maybe" else "include"
