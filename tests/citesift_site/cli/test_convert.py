import csv
import json

import pytest

from citesift.bibliography.isolated import read_paths
from citesift_site.cli import CommandError
from citesift_site.cli.main import build_parser
from tests.shared_data import DATA, needs_data


def run_convert(*arguments):
    options = build_parser("convert").parse_args(["convert", *map(str, arguments)])
    options.run(options)


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def search_path(tmp_path):
    path = tmp_path / "search.csv"
    row = "Green tea and sleep in older adults,Lee A,2021,10.1000/tea\n"
    path.write_text(f"id,title,authors,year,doi\na,{row}b,{row}")
    return path


@needs_data
def test_every_real_export_is_read_as_expected(tmp_path):
    for export in json.loads((DATA / "exports/expected.json").read_text(encoding="utf-8")):
        run_convert(DATA / "exports" / export["file"], "--output", tmp_path / "out.csv")
        rows = read_rows(tmp_path / "out.csv")
        actual = {
            "records": len(rows),
            "with_abstract": sum(bool(row["abstract"]) for row in rows),
            "first_title": rows[0]["title"],
            "first_year": int(rows[0]["year"]),
        }
        assert export | actual == export


def test_duplicates_point_to_the_canonical_record(search_path, tmp_path):
    run_convert(search_path, "--dedupe", "--output", tmp_path / "out.csv")
    assert [row["duplicate_of"] for row in read_rows(tmp_path / "out.csv")] == ["", "a"]


def test_marked_files_are_split_by_decision(search_path, tmp_path):
    run_convert(search_path, "--excluded", search_path, "--split", "--output", tmp_path / "out.ris")
    parts = {
        path.name: [record.label for record in read_paths([path])]
        for path in tmp_path.glob("*.ris")
    }
    assert parts == {"out-excluded.ris": ["exclude"] * 2, "out-undecided.ris": [""] * 2}


def test_an_input_is_never_overwritten(search_path):
    with pytest.raises(CommandError, match="also an input"):
        run_convert(search_path, "--output", search_path)


def test_columns_are_reported_and_can_be_mapped(tmp_path, capsys):
    table, output = tmp_path / "search.csv", tmp_path / "out.csv"
    table.write_text("Paper,Periodico,Ward,a=b\nTea,Rest,7B,x\n")
    choices = ["Paper=title", "periodico=journal", "a=b=ignore"]
    run_convert(table, "--output", output, *(f"--column={choice}" for choice in choices))
    (row,) = read_rows(output)
    assert (row["title"], row["journal"], row["extra_fields"]) == ("Tea", "Rest", "Ward: 7B")
    report = capsys.readouterr().err
    assert "can map: “Ward”." in report
    assert "left out: “a=b”." in report

    run_convert(table, "--output", output, "--column=Paper=title", "--show-columns")
    assert "  Paper=title  Tea\n  Periodico=other  Rest\n" in capsys.readouterr().err


def test_a_misspelt_column_is_an_error(search_path, tmp_path):
    with pytest.raises(CommandError, match="There is no column “Yaer”"):
        run_convert(search_path, "--output", tmp_path / "out.csv", "--column", "Yaer=year")
    assert not (tmp_path / "out.csv").exists()
