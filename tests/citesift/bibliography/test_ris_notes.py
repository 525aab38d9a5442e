"""The votes, rank and score in CiteSift's own RIS, when it is imported and exported again."""

import io

import pytest

from citesift.bibliography.exports import EXPORTS
from citesift.bibliography.readers import read_file

OLD_VOTES = "ada, title and abstract: include; note: Ask Ben\nben, title and abstract: maybe"
NEW_VOTES = "cy, title and abstract: exclude"


def export_ris(**cells):
    row = {"title": "Tea and sleep", **cells}
    return b"".join(EXPORTS["ris"].write(list(row), [list(row.values())]))


def import_notes(content):
    (record,) = read_file(io.BytesIO(content), "list.ris").records
    return record.notes


@pytest.mark.parametrize("decision", ["include", ""])
def test_a_second_export_has_one_current_note_of_each_kind(decision):
    first_export = export_ris(
        notes="Open access", decision=decision, votes=OLD_VOTES, rank=3, score=0.25
    )
    notes = import_notes(first_export)
    assert notes == f"Open access\nVotes in the imported file: {OLD_VOTES}"

    second_export = export_ris(notes=notes, decision="exclude", votes=NEW_VOTES, rank=9, score=0.5)
    lines = [line.removeprefix("N1  - ") for line in second_export.decode().splitlines()]
    current_notes = [line for line in lines if line.startswith(("Votes: ", "Rank: ", "Score: "))]
    assert current_notes == [f"Votes: {NEW_VOTES}", "Rank: 9", "Score: 0.5"]


@pytest.mark.parametrize("score", [0.0, 0.25, -1.5, 1e-05, -2.5e-05])
def test_rank_and_score_are_dropped_from_a_record_without_votes(score):
    assert import_notes(export_ris(rank=1, score=score)) == ""


@pytest.mark.parametrize(
    "notes", [["Votes: 12"], ["Rank: 2"], ["Score: 7.5"], ["Rank: 2", "Score: 7"]], ids="; ".join
)
def test_similar_notes_from_other_tools_are_unchanged(notes):
    note_lines = "".join(f"N1  - {note}\n" for note in notes)
    content = f"TY  - JOUR\nTI  - Tea\n{note_lines}ER  - \n".encode()
    assert import_notes(content) == "\n".join(notes)
