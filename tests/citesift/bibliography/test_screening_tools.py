"""Reads other screening tools' votes. ASReview 1.6.6, 2.1.1 and 3.0.8 wrote the project files."""

import io
import json
import time
import zipfile
from pathlib import Path

import pytest

from citesift.bibliography.formats.screening_tools.history import FileVote
from citesift.bibliography.formats.screening_tools.separation import (
    detect_tool,
    parse_history,
    separate_history,
)
from citesift.bibliography.readers import ParseError, read_file
from citesift.bibliography.record import Record

PROJECT_DIRECTORY = Path(__file__).with_name("asreview_projects")
RAYYAN_NOTE = (
    'Cited By: 3 | RAYYAN-INCLUSION: {"Zoë"=>"Included", "Li Na"=>"Excluded"} | '
    "RAYYAN-LABELS: RCT, older adults | RAYYAN-EXCLUSION-REASONS: wrong drug,too old | "
    r'USER-NOTES: {"Li Na"=>["See \"Table 2\" | {p. 3}", "Two\nlines"]}'
)


def read_histories(content, name="export"):
    result = read_file(io.BytesIO(content), name)
    tool = detect_tool(result.records, result.columns, name)
    records = [separate_history(record, tool) for record in result.records]
    return result, records, [parse_history(record.history, tool) for record in records]


def write_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def edit_project(version, changes):
    """Return the project file with the members in `changes` replaced, or dropped for None."""
    with zipfile.ZipFile(PROJECT_DIRECTORY / f"v{version}.asreview") as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | changes
    return write_zip({name: data for name, data in members.items() if data is not None})


RAYYAN_CSV = 'key,title,notes\nrayyan-1,Falls,"{}"\n'.format(
    RAYYAN_NOTE.replace('"', '""')
).encode()
RAYYAN_FILES = {
    "ris": f"TY  - JOUR\nTI  - Falls\nN1  - {RAYYAN_NOTE}\nER  - \n".encode(),
    "enw": f"%0 Journal Article\n%T Falls\n%Z {RAYYAN_NOTE}\n".encode(),
    "csv": RAYYAN_CSV,
    "zip": write_zip(
        {"articles.csv": RAYYAN_CSV, "customizations_log.csv": "user_id,key,value\n1,included,1\n"}
    ),
}


@pytest.mark.parametrize("suffix", RAYYAN_FILES)
def test_rayyans_note_is_read_from_each_export_format(suffix):
    result, (record,), (history,) = read_histories(RAYYAN_FILES[suffix])
    assert (record.notes, result.problems) == ("Cited By: 3", [])
    assert history.votes == [
        FileVote("Zoë", "include"),
        FileVote("Li Na", "exclude", 'See "Table 2" | {p. 3}\nTwo\nlines'),
    ]
    assert (history.tags, history.reasons) == (["RCT", "older adults"], ["wrong drug", "too old"])


@pytest.mark.parametrize(
    "text",
    [
        '{"Ada": "Maybe"}',
        '{""Ada""=>""Maybe""}',
        r"{\"Ada\"=>\"Maybe\"}",
        '"Ada"=>"Maybe"',
        '{"Ada"=&gt;"Maybe"}',
        '{"Old"=>true} | RAYYAN-INCLUSION: {"Ada"=>\n"Maybe"}\nA later note',
    ],
)
def test_rayyans_votes_are_read_as_other_programs_rewrite_them(text):
    record = separate_history(Record(notes=f"RAYYAN-INCLUSION: {text}"), "Rayyan")
    assert parse_history(record.history, "Rayyan").votes == [FileVote("Ada", "maybe")]
    assert record.notes == ("A later note" if "later" in text else "")


def test_rayyans_bibtex_export_is_read():
    note = 'RAYYAN-INCLUSION: {"Ada"=>"Included", "Ben"=>"Excluded"} | RAYYAN-LABELS: RCT'
    _, _, (history,) = read_histories(f"@article{{a, title={{Falls}}, note={{{note}}}}}".encode())
    assert history.votes == [FileVote("Ada", "include"), FileVote("Ben", "exclude")]
    assert history.tags == ["RCT"]


@pytest.mark.parametrize("unit", ['"', '\\"', '{"a"=>', " ", "USER-NOTES:{"])
def test_a_malformed_rayyan_note_takes_linear_time(unit):
    start_time = time.process_time()
    record = separate_history(Record(notes=f'RAYYAN-INCLUSION: {{"{unit * 40_000}'), "Rayyan")
    assert parse_history(record.history, "Rayyan").votes == []
    assert time.process_time() - start_time < 2


def test_an_escape_sequence_yields_no_unstorable_character():
    (vote,) = parse_history(r'USER-NOTES: {"Ada"=>["a\u0000\ud800"]}', "Rayyan").votes
    assert vote.note == "a?"


def test_abstrackrs_unlabelled_section_and_shifted_rows_give_no_votes():
    content = (
        b"(internal) id,title,tags,consensus,ada,ben\n"
        b'1,Falls,"a,b",o,0,o\n2,Sleep,,-1.0,1,-1\n3,Gait, and speed,,o,1,1\n'
        b"citations that are not yet labeled by anyone\n4,Diet\n"
    )
    result, records, histories = read_histories(content)
    assert [record.label for record in records] == ["maybe", "exclude", "", ""]
    assert [len(history.votes) for history in histories] == [1, 2, 0, 0]
    assert histories[0].tags == ["a", "b"]
    assert [problem.line for problem in result.problems] == [4]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_asreview_project_gives_whole_records_and_the_order_of_labelling(version):
    _, records, histories = read_histories(edit_project(version, {}))
    assert [record.label for record in records] == [
        *("include", "exclude", "", "", "include", "exclude")
    ]
    assert [history.position for history in histories] == [4, 2, None, None, 1, 3]
    assert histories[1].votes[0].note.startswith("Too young")
    assert {(record.journal, record.extra_fields) for record in records} == {
        ("Invented Journal", "")
    }


@pytest.mark.parametrize(
    ("dataset", "ids"),
    [("title\nA\nB\nC\n", (0, 1, 2)), ("record_id,title\n7,A\n2,B\n5,C\n", (7, 2, 5))],
)
def test_a_project_of_asreview_0_is_read(dataset, ids):
    members = {
        "project.json": json.dumps({"version": "0.19", "dataset_path": "a.csv"}),
        "data/a.csv": dataset,
        "labeled.json": json.dumps([[ids[2], 1], [ids[0], 0]]),
        "pool.json": json.dumps([ids[1]]),
    }
    _, records, histories = read_histories(write_zip(members))
    assert [record.label for record in records] == ["exclude", "", "include"]
    assert [history.position for history in histories] == [2, None, 1]


def test_a_project_whose_dataset_differs_uses_its_stored_records_or_is_refused():
    changes = {"data/data.csv": "title\nAnother paper\n"}
    _, records, _ = read_histories(edit_project(3, changes))
    assert (records[4].title, records[4].label) == ("Invented trial number 4 of walking", "include")
    with pytest.raises(ParseError, match="cannot be matched"):
        read_histories(edit_project(1, changes))


def test_a_simulation_holds_no_votes():
    config = json.dumps({"mode": "simulate", "datasets": [{"name": "data.csv"}]})
    result = read_file(io.BytesIO(edit_project(3, {"project.json": config})), "a.asreview")
    assert detect_tool(result.records, result.columns, "a.asreview") is None


@pytest.mark.parametrize("changes", [{"results.db": b"x" * 200}, {"project.json": b"[]"}])
def test_a_damaged_project_is_refused(changes):
    with pytest.raises(ParseError, match="damaged or has an unknown layout"):
        read_histories(edit_project(3, changes))


def test_asreviews_ris_export_gives_the_vote_with_its_author_and_note():
    notes = ['asreview_user_name: "Ada Lee"', 'asreview_note: "a\\nb"', "ASReview_relevant", "Own"]
    lines = "".join(f"N1  - {note}\n" for note in notes)
    _, (record,), (history,) = read_histories(f"TY  - JOUR\nTI  - Falls\n{lines}ER  - \n".encode())
    assert (record.notes, history.votes) == ("Own", [FileVote("Ada Lee", "include", "a\nb")])
