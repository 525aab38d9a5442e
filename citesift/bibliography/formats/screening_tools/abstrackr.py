"""Abstrackr's CSV has a `consensus` column, then one column of votes for each reviewer."""

import re
from collections.abc import Iterable, Iterator, Sequence

from citesift.bibliography.formats.screening_tools.history import (
    Entry,
    FileHistory,
    build_votes,
    split_names,
)
from citesift.text import parse_integer_digits

Row = tuple[int, list[str]]  # (line number, cells)

PREFIX = "Abstrackr "
LABEL_COLUMN = f"{PREFIX}decision"  # appended to the table

_CONSENSUS_NAME, _TAGS_NAME = f"{PREFIX}consensus", f"{PREFIX}tags"
_VOTE_NAME = re.compile(rf"{PREFIX}vote \((.+)\)")
_NOTES_HEADER = re.compile(r"(general|population|intervention/comparator|outcome) notes \((.+)\)")
_UNLABELLED_HEADING = "citations that are not yet labeled by anyone"


def is_export_header(header: Sequence[str]) -> bool:
    keys = {cell.strip().lower() for cell in header}
    return "consensus" in keys and not keys.isdisjoint({"(internal) id", "(source) id"})


def adapt_table(header: Sequence[str], rows: Iterable[Row]) -> tuple[list[str], Iterator[Row]]:
    """Prefix the screening columns, so that no username is read as a field, and add LABEL_COLUMN.

    Its value is the consensus, or else the verdict of all who voted.
    """
    keys = [cell.strip().lower() for cell in header]
    consensus_index, names = keys.index("consensus"), []
    for index, (key, cell) in enumerate(zip(keys, map(str.strip, header), strict=True)):
        if key in ("consensus", "tags", "labeled_at"):
            names.append(PREFIX + key)
        elif _NOTES_HEADER.fullmatch(cell):
            names.append(PREFIX + cell)
        else:
            names.append(f"{PREFIX}vote ({cell})" if index > consensus_index and cell else cell)
    return [*names, LABEL_COLUMN], _iterate_rows(names, rows)


def _iterate_rows(names: Sequence[str], rows: Iterable[Row]) -> Iterator[Row]:
    is_unlabelled = False
    for line_number, cells in rows:
        if cells and cells[0].strip() == _UNLABELLED_HEADING:
            is_unlabelled = True
            continue
        if is_unlabelled:  # these rows end before the screening columns
            cells = cells + [""] * (len(names) - len(cells))
        if len(cells) == len(names):
            history = parse_history(list(zip(names, cells, strict=True)))
            verdicts = {vote.verdict for vote in history.votes} - {""}
            cells = [*cells, history.decision or (verdicts.pop() if len(verdicts) == 1 else "")]
        else:  # its cells may be shifted, so they must not be read as votes
            cells = [
                "" if name.startswith(PREFIX) else cell
                for name, cell in zip(names, cells, strict=False)
            ] + (["", *cells[len(names) :]] if len(cells) > len(names) else [])
        yield line_number, cells


def parse_history(entries: Sequence[Entry]) -> FileHistory:
    verdicts: dict[str, str] = {}
    notes: dict[str, list[str]] = {}
    for name, value in entries:
        if (match := _VOTE_NAME.fullmatch(name)) and (verdict := _parse_verdict(value)):
            verdicts[match[1]] = verdict
        elif value and (match := _NOTES_HEADER.fullmatch(name.removeprefix(PREFIX))):
            heading = "" if match[1] == "general" else f"{match[1].capitalize()}: "
            notes.setdefault(match[2], []).append(heading + value)
    values = dict(entries)
    return FileHistory(
        votes=build_votes(verdicts, notes),
        decision=_parse_verdict(values.get(_CONSENSUS_NAME, "")),
        tags=split_names(values.get(_TAGS_NAME, ""), ","),
    )


def _parse_verdict(cell: str) -> str:
    """Return "" for "o", which marks no vote, and for "x", which marks an open conflict."""
    cell = cell.strip().lstrip("'")
    sign = "-" if cell.startswith("-") else ""
    number = sign + parse_integer_digits(cell.removeprefix("-"))
    return {"1": "include", "0": "maybe", "-1": "exclude"}.get(number, "")
