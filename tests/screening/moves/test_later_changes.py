"""Edits, adjudications and moved votes survive a new reading, a repeated move and an archive."""

import json

import pytest

from screening.archive.export import iterate_archive_files
from screening.core.exceptions import ActionError
from screening.imports.actions import request_reimport, restore_source
from screening.imports.moves.actions import MoveChoices, move_in
from tests.reviews import get_outcome, record_vote, run_jobs
from tests.screening.editing.steps import edit_fields
from tests.screening.moves.steps import (
    RECORDS,
    count_outcomes,
    format_rayyan_note,
    get_ids,
    move,
    undo,
    upload,
    write_covidence_csv,
    write_csv,
    write_rayyan_csv,
)

RAYYAN_CONFLICT = write_rayyan_csv([format_rayyan_note(Ada="Included", Ben="Excluded")])
ABSTRACKR_CONFLICT = write_csv(
    ["(internal) id", "title", "consensus", "Ada", "Ben"], [[1, RECORDS[0].title, 1, 1, -1]]
)


@pytest.mark.parametrize("content", [RAYYAN_CONFLICT, ABSTRACKR_CONFLICT], ids=range(2))
def test_an_adjudication_survives_repeated_moves(owner, content):
    move(owner, source := upload(owner, content), Ada=owner)
    record_vote(owner, pk := get_ids(source)[0], "exclude", origin="adjudicated")
    for people in ({}, {"Ben": owner}):
        undo(owner, source)
        assert +move(owner, source, **people).after == {("abstract", "exclude"): 1}
        assert get_outcome(owner, pk) == "exclude"


@pytest.mark.parametrize(("column", "value"), [("label", "1"), ("decision", "")])
def test_asreview_votes_come_from_its_own_column(owner, column, value):
    rows = [[RECORDS[0].title, value, "0"], [RECORDS[1].title, value, ""]]
    move(owner, source := upload(owner, write_csv(["title", column, "asreview_label"], rows)))
    votes = owner.review.votes.values_list("citation", "verdict")
    assert list(votes) == [(get_ids(source)[0], "exclude")]


def test_an_import_with_edits_is_not_replaced(owner):
    source = upload(owner, RAYYAN_CONFLICT)
    edit_fields(owner, get_ids(source)[0], abstract="Pasted")
    with pytest.raises(ActionError, match="screened or edited"):
        request_reimport(member=owner, source=source, options={})


def test_restoring_an_earlier_reading_keeps_moved_decisions(owner):
    source = upload(owner, write_covidence_csv(RECORDS[:2]), "review_1_irrelevant_csv.csv")
    replacement = request_reimport(member=owner, source=source, options={})
    run_jobs()
    replacement.refresh_from_db()
    move(owner, replacement)
    with pytest.raises(ActionError, match="Undo the move first"):
        restore_source(member=owner, source=source)
    assert count_outcomes(owner) == {("abstract", "exclude"): 2}


def test_an_archive_omits_edits_and_an_undo_made_during_its_download(owner):
    move(owner, source := upload(owner, RAYYAN_CONFLICT))
    edit_fields(owner, pk := get_ids(source)[0], year=1999)
    files = iterate_archive_files(owner, unblind=True)
    next(files)
    edit_fields(owner, pk, year=1998, title="Changed")
    undo(owner, source)
    rows = {name: [json.loads(line) for line in lines] for name, lines in files}
    (citation,) = rows["citations.jsonl"]
    assert (citation["year"], citation["title"]) == (1999, RECORDS[0].title)
    assert [label["origin"] for label in rows["labels.jsonl"]] == ["moved", "moved"]


def test_no_archive_is_written_before_a_move_has_stored_its_votes(owner):
    move_in(member=owner, source=upload(owner, RAYYAN_CONFLICT), choices=MoveChoices({}))
    with pytest.raises(ActionError, match="still being stored"):
        next(iterate_archive_files(owner, unblind=True))
    run_jobs()
    assert next(iterate_archive_files(owner, unblind=True))
