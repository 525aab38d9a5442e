"""A file past a limit is refused with the cause, by every reader of users' files."""

import json
import sys
from io import BytesIO

import pytest

from citesift.bibliography import isolated, readers
from citesift.bibliography.isolated import read_file
from citesift.bibliography.labelled_texts import read_labelled_texts
from citesift.bibliography.readers import AmbiguousTitleColumnError, ParseError
from citesift.clients.included import read_included_studies
from citesift_site.cli.main import main
from tests import bombs

MEMORY_MESSAGE = "Reading the file needs more than the limit of 200 MB of memory"


@pytest.fixture(autouse=True)
def _lower_parser_limits(monkeypatch):
    """Lower than the real limits, which take longer to reach."""
    monkeypatch.setattr(isolated, "compute_parser_limits", lambda size: (200 * 2**20, 20))


@pytest.mark.parametrize(
    ("build_file", "message"),
    [
        (bombs.build_repeated_ods, MEMORY_MESSAGE),
        (bombs.build_sparse_ods, MEMORY_MESSAGE),
        (lambda: bombs.build_shared_string_xlsx(1_000_000, 10_000), MEMORY_MESSAGE),
        (lambda: bombs.build_shared_string_xlsx(9000, 6000), "expands to more than 52,"),
        (lambda: bombs.build_long_line(200), MEMORY_MESSAGE),
        (lambda: b"title\n" + b"a," * 100_000_000, "longer than the limit of 16 MB"),
        (bombs.build_deep_json, "exceeds the limit on nesting depth"),
        (
            lambda: b"title" + b"".join(b",%090d" % n for n in range(30_000)) + b"\nFalls",
            "headers have",
        ),
    ],
    ids=["repeats", "far cell", "string", "expansion", "gzip line", "line", "nesting", "header"],
)
def test_a_bomb_is_refused(build_file, message):
    with pytest.raises(ParseError, match=f"^bomb: .*{message}"):
        read_file(BytesIO(build_file()), "bomb")


def test_the_other_readers_and_the_commands_refuse_a_bomb(tmp_path, capsys, monkeypatch):
    content = bombs.build_repeated_ods()
    with pytest.raises(ParseError, match=MEMORY_MESSAGE):
        read_labelled_texts(BytesIO(content), "bomb", {})
    with pytest.raises(ParseError, match=MEMORY_MESSAGE):
        read_included_studies(content, "bomb")
    (path := tmp_path / "bomb.ods").write_bytes(content)
    monkeypatch.setattr("sys.argv", ["citesift", "rank", str(path), "--output", "out.csv"])
    with pytest.raises(SystemExit) as caught:
        sys.exit(main())
    assert MEMORY_MESSAGE in f"{caught.value}{capsys.readouterr().err}"


def test_an_oversized_record_is_rejected_by_name_and_the_others_are_read():
    rows = [f"Study {number},Text.\n" for number in range(1, 1501)]
    rows[1200] = f"Long study,{'x' * 100_001}\n"
    rows[1201] = f"Full study,{'x' * 100_000}\n"
    result = read_file(BytesIO(f"title,abstract\n{''.join(rows)}".encode()), "search.csv")
    assert [record.title for record in result.records[1199:1201]] == ["Study 1200", "Full study"]
    assert len(result.records) == 1499
    (problem,) = result.problems
    assert problem.rejected
    assert problem.reason == (
        "Record 1,201: The record “Long study” has 100,001 characters in “abstract”, and the limit "
        "is 100,000."
    )


def test_a_file_of_only_oversized_records_is_refused():
    with pytest.raises(ParseError, match=r"No record could be read.* 10,001 characters in “title”"):
        read_file(BytesIO(b"title\n" + b"x" * 10_001), "search.csv")


def test_an_oversized_text_of_a_class_table_is_refused():
    with pytest.raises(ParseError, match=r"Line 2 has 100,001 characters in “text”"):
        read_labelled_texts(BytesIO(b"text,class\n" + b"x" * 100_001 + b",a\n"), "t.csv", {})


def test_5000_authors_are_read_as_they_are_without_the_child():
    authors = "".join(f"AU  - Müller-Lüdenscheidt{n}, Hans-Jürgen\n" for n in range(5000))
    content = f"TY  - JOUR\nTI  - Higgs boson mass\n{authors}ER  - \n".encode()
    result = read_file(BytesIO(content), "search.ris")
    assert result.records == readers.read_file(BytesIO(content), "search.ris").records
    assert result.records[0].authors.count(";") == 4999


def test_json_may_be_one_long_line():
    study = {"protocolSection": {"identificationModule": {"briefTitle": "Falls"}}}
    content = json.dumps([study | {"resultsSection": "x" * 19_000_000}]).encode()
    assert [record.title for record in read_file(BytesIO(content), "s.json").records] == ["Falls"]


def test_an_error_keeps_the_columns_to_choose_from():
    with pytest.raises(AmbiguousTitleColumnError) as caught:
        read_file(BytesIO(b"first,second\na,b\n"), "search.csv")
    assert caught.value.columns == ["first", "second"]
