import csv
import gzip
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from citesift.ml.pretrained import read_pretrained_parameters
from citesift_site.cli.main import main
from screening.reviews.synthetic_records import generate_records
from tests.reviews import as_csv

RECORDS = generate_records(120)
INCLUDE_IDS = {record.id for record in RECORDS if record.label == "include"}


@pytest.fixture
def run_citesift(tmp_path, monkeypatch):
    def run_command(command, records, *arguments):
        (tmp_path / "in.csv.gz").write_bytes(gzip.compress(as_csv(records, labels=True)))
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(
            sys, "argv", ["citesift", command, "in.csv.gz", "--output=out.csv", *arguments]
        )
        main()
        with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return run_command


def test_rank_puts_the_unlabelled_includes_first(run_citesift):
    rows = run_citesift("rank", RECORDS[:60] + [replace(r, label="") for r in RECORDS[60:]])
    unlabelled_ids = {record.id for record in RECORDS[60:]}
    assert list(rows[0])[:4] == ["rank", "score", "id", "title"]
    assert {row["id"] for row in rows} == unlabelled_ids
    assert {
        row["id"] for row in rows[: len(unlabelled_ids & INCLUDE_IDS)]
    } == unlabelled_ids & INCLUDE_IDS
    assert [float(row["score"]) for row in rows] == sorted(
        (float(r["score"]) for r in rows), reverse=True
    )


def test_simulate_is_deterministic_and_begins_with_the_start_ids(run_citesift):
    start = [min(INCLUDE_IDS), next(r.id for r in RECORDS if r.id not in INCLUDE_IDS)]
    rows = run_citesift("simulate", RECORDS, "--start", ",".join(start))
    assert [row["id"] for row in rows[:2]] == start
    assert {row["id"] for row in rows if row["label"] == "1"} == INCLUDE_IDS
    assert len(rows) == 120
    assert rows == run_citesift("simulate", RECORDS, "--start", ",".join(start))


def test_simulate_marks_each_rules_stop_and_takes_other_weights(run_citesift, tmp_path, capsys):
    records = generate_records(600)
    start = "--start=" + ",".join(
        next(r.id for r in records if r.label == label) for label in ("include", "exclude")
    )

    def find_stops(*arguments):
        rows = run_citesift("simulate", records, start, *arguments)
        assert list(rows[0]) == [
            "position",
            "id",
            "label",
            "stop_hypergeometric",
            "stop_calibrated",
        ]
        columns = [[row[name] for row in rows] for name in list(rows[0])[3:]]
        assert all(column == sorted(column) for column in columns)
        return [column.index("1") for column in columns]

    test_stop, calibrated_stop = find_stops()
    assert calibrated_stop < test_stop < 599
    assert "is empirical" in capsys.readouterr().out
    replace(read_pretrained_parameters(), discount=1).write_file(tmp_path / "other.json")
    second_test_stop, undiscounted_stop = find_stops("--weights=other.json")
    assert second_test_stop == test_stop
    assert calibrated_stop < undiscounted_stop < test_stop


@pytest.mark.parametrize(
    ("command", "records", "arguments", "cause"),
    [
        ("rank", RECORDS, [], "every record has a label"),
        ("rank", [replace(r, label="") for r in RECORDS], [], "no record is included"),
        ("simulate", RECORDS, ["--start=1,999"], "'999'"),
        ("simulate", RECORDS, ["--start=1", "--weights=in.csv.gz"], "holds no fitted weights"),
        ("simulate", [replace(RECORDS[0], label=""), *RECORDS[1:]], ["--start=1"], "1 have none"),
    ],
)
def test_failure_is_one_line_that_names_the_cause(
    run_citesift, tmp_path, command, records, arguments, cause
):
    with pytest.raises(SystemExit, match=cause):
        run_citesift(command, records, *arguments)
    assert not (tmp_path / "out.csv").exists()


def test_file_commands_leave_no_data_directory(tmp_path):
    (tmp_path / "in.csv").write_bytes(as_csv(RECORDS))
    manage_path = Path(__file__).parents[3] / "manage.py"
    command = [
        sys.executable,
        manage_path,
        "rank",
        "in.csv",
        "--output=out.csv",
        "--question=falls",
    ]
    environment = os.environ | {"CITESIFT_DATA_DIR": str(tmp_path / "data")}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=300)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]
