import csv
import os
import subprocess
import sys

import pytest

from citesift_site.cli.main import main
from tests.citesift.ml.synthetic_reviews import generate_review

FAST_OPTIONS = ["--trees", "20", "--folds", "3", "--candidates", "2", "--balancings", "ros-50:50"]


@pytest.fixture
def benchmark(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["citesift", "benchmark", "imbalance", *arguments])
        main()

    return run_command


def write_review(path, texts, labels):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("title", "label"), *zip(texts, labels, strict=True)])


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return [row | {"seconds": ""} for row in csv.DictReader(file)]


def test_two_workers_write_the_same_tables_as_one(benchmark, tmp_path, capsys):
    texts, labels = generate_review(seed=1)
    write_review(tmp_path / "statins.csv", [*texts, "Not yet screened"], [*labels, ""])
    write_review(tmp_path / "stroke.csv", *generate_review(seed=2))
    for workers in "12":
        benchmark(
            "statins.csv", "stroke.csv", *FAST_OPTIONS, "--output", workers, "--workers", workers
        )
    for name in ("cells.csv", "pooled.csv", "effects.csv", "reviews.csv"):
        assert read_csv_rows(tmp_path / "1" / name) == read_csv_rows(tmp_path / "2" / name)
    cells = read_csv_rows(tmp_path / "2" / "cells.csv")
    assert [cell["review"] for cell in cells] == ["statins"] * 8 + ["stroke"] * 8
    assert {cell["status"] for cell in cells} == {"done"}
    assert read_csv_rows(tmp_path / "2" / "reviews.csv")[0]["documents"] == "75"
    assert "stroke" in (tmp_path / "2" / "report.html").read_text("utf-8")
    output = capsys.readouterr()
    assert "48/48" in output.err
    assert "left out 1 " in output.err
    assert "SVM: " in output.out


def test_files_of_the_same_name_keep_their_directories(benchmark, tmp_path):
    for directory in "ab":
        write_review(tmp_path / directory / "x.csv", *generate_review())
    benchmark("a/x.csv", "b/x.csv", *FAST_OPTIONS, "--learners", "knn", "--output", "out")
    assert [row["review"] for row in read_csv_rows(tmp_path / "out/reviews.csv")] == [
        "a/x.csv",
        "b/x.csv",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["good.csv", "few.csv"], "few has 2 included records, and 5 folds need at least 5"),
        (["unlabelled.csv"], "unlabelled.csv has no labelled records"),
        (["good.csv", "./good.csv"], "good.csv is given twice"),
        (["missing.csv"], "missing.csv: No such file"),
        (["good.csv", "--trees", "0"], "Set trees to a whole number from 1"),
        (["good.csv", "--workers", "0"], "Set --workers to 1 or more"),
        (["good.csv", "--learners", "svm,tree"], "There is no learner 'tree'"),
        (["same.csv"], "Every cell failed. same: No word tells"),
    ],
)
def test_bad_input_gets_one_clear_line_and_no_results(benchmark, tmp_path, arguments, message):
    write_review(tmp_path / "good.csv", *generate_review())
    write_review(tmp_path / "few.csv", *generate_review(2, 20))
    write_review(tmp_path / "unlabelled.csv", ["Statins"], [""])
    write_review(tmp_path / "same.csv", ["Statins"] * 10, [0, 1] * 5)
    with pytest.raises(SystemExit, match=message):
        benchmark(*arguments, "--output", "out")
    assert not list(tmp_path.glob("out/*"))


def test_the_command_renders_its_report_without_creating_a_data_directory(tmp_path):
    write_review(tmp_path / "statins.csv", *generate_review())
    data_directory = tmp_path / "data"
    environment = os.environ | {
        "CITESIFT_DATA_DIR": str(data_directory),
        "DJANGO_SETTINGS_MODULE": "citesift_site.settings",
    }
    command = [sys.executable, "-c", "from citesift_site.cli.main import main; main()"]
    command += ["benchmark", "imbalance", str(tmp_path / "statins.csv"), "--learners", "knn"]
    command += [*FAST_OPTIONS, "--output", str(tmp_path)]
    subprocess.run(command, env=environment, check=True, timeout=300)
    assert "Cross-validated ROC AUC" in (tmp_path / "report.html").read_text("utf-8")
    assert not data_directory.exists()
