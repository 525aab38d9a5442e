"""What the RIS, BibTeX and CSL-JSON writers derive from one row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from citesift.bibliography.extra_fields import ExtraEntries
from citesift.bibliography.formats import ris_decisions
from citesift.bibliography.formats.decisions import find_votes_in_notes, parse_decision
from citesift.bibliography.formats.markup import has_markup
from citesift.bibliography.formats.parse_result import MARKUP_REMOVERS
from citesift.bibliography.reference_types import (
    JOURNAL_ARTICLE,
    REFERENCE_TYPES,
    REGISTRATION,
    ReferenceType,
)

Cells = dict[str, str]  # a row's non-empty cells by column name

_NOTE_HEADINGS = {
    "votes": ris_decisions.VOTES_HEADING,
    "rank": ris_decisions.RANK_HEADING,
    "score": ris_decisions.SCORE_HEADING,
    "duplicate_of": "Duplicate of: ",
}
_RECORDS_PER_BLOCK = 200


@dataclass(frozen=True)
class ScreeningResult:
    label: str
    keywords: list[str]  # the record's own, and then those that state the decision
    notes: list[str]


def iterate_cells(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[Cells]:
    # An empty `stage` is kept, because it means that the row has no decision to write.
    empty_cells = {"stage": ""} if "stage" in columns else {}
    for row in rows:
        pairs = zip(columns, row, strict=True)
        yield empty_cells | {name: str(cell) for name, cell in pairs if cell or cell == 0}


def encode_blocks(texts: Iterable[str]) -> Iterator[bytes]:
    texts = iter(texts)
    while block := list(islice(texts, _RECORDS_PER_BLOCK)):
        yield "".join(block).encode(errors="replace")


def get_line(cells: Cells, name: str) -> str:
    return " ".join(cells[name].split()) if name in cells else ""


def get_reference_type(cells: Cells) -> ReferenceType:
    """Return the row's type. Without one, it is a registration or else a journal article."""
    default_key = REGISTRATION if "nct_id" in cells else JOURNAL_ARTICLE
    return REFERENCE_TYPES.get(cells.get("reference_type", "")) or REFERENCE_TYPES[default_key]


def has_markup_like_text(cells: Cells) -> bool:
    """Return whether reading the row back would remove some of its text as markup."""
    return any(has_markup(cells[name]) for name in MARKUP_REMOVERS if name in cells)


def take_extra_value(entries: ExtraEntries, name: str) -> str:
    """Remove the first of `entries` that has `name`, and return its value, or ""."""
    index = next((index for index, entry in enumerate(entries) if entry[0] == name), None)
    return "" if index is None else entries.pop(index)[1]


def list_standalone_names(entries: ExtraEntries) -> set[str]:
    """Return the names that can be a field of their own: they have one value, without markup."""
    counts = Counter(name for name, _ in entries)
    return {name for name, value in entries if counts[name] == 1 and not has_markup(value)}


def make_unique_id(proposed_id: str, used_ids: set[str]) -> str:
    """Return `proposed_id`, with a suffix if `used_ids` has it in any letter case, and add it."""
    unique_id = proposed_id or f"record{len(used_ids) + 1}"
    while unique_id.lower() in used_ids:
        unique_id = f"{unique_id}-{len(used_ids) + 1}"
    used_ids.add(unique_id.lower())
    return unique_id


def build_screening_result(cells: Cells) -> ScreeningResult:
    is_full_text, label, reason = _select_decision(cells)
    keywords = get_line(cells, "keywords").split("; ")
    # Zotero shows a keyword as a tag. "undecided" prevents a decision in an imported note from
    # being read as the current one.
    if label or ("notes" in cells and find_votes_in_notes(cells["notes"])[0]):
        keywords.append(ris_decisions.DECISION_KEYWORD + (label or "undecided"))
        keywords.append(ris_decisions.FULL_TEXT_KEYWORD if is_full_text else "")
    values = {}
    if label:
        stage_name = "full text" if is_full_text else "title and abstract"
        values = {
            ris_decisions.STAGE_HEADING: f"{label}, at {stage_name}" if "stage" in cells else "",
            ris_decisions.REASON_HEADING: " ".join(reason.split()),
        }
        if is_full_text:
            values[ris_decisions.ABSTRACT_DECISION_HEADING] = _get_abstract_decision(cells)
            values[ris_decisions.ABSTRACT_REASON_HEADING] = get_line(cells, "reason")
    values |= {heading: cells.get(name, "") for name, heading in _NOTE_HEADINGS.items()}
    notes = [heading + value for heading, value in values.items() if value]
    return ScreeningResult(label, list(filter(None, keywords)), notes)


def _select_decision(cells: Cells) -> tuple[bool, str, str]:
    """Return whether the decision to write was made at full text, the decision and its reason.

    It is that of the row's `stage` if there is such a column, and otherwise the latest.
    """
    if "stage" in cells:
        is_full_text = cells["stage"] == "full-text"
        return is_full_text, cells.get("stage_decision", ""), cells.get("stage_reason", "")
    if cells.get("full_text_decision"):
        return True, cells["full_text_decision"], cells.get("full_text_reason", "")
    return False, _get_abstract_decision(cells), cells.get("reason", "")


def _get_abstract_decision(cells: Cells) -> str:
    cell = cells.get("decision") or cells.get("label")
    return (cell and parse_decision(cell)) or ""
