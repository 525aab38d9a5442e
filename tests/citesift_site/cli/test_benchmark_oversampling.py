import csv
import gzip
import io
import pickle
import sys

import openpyxl
import pytest

from citesift.bibliography.labelled_texts import read_labelled_texts
from citesift.bibliography.readers import ParseError
from citesift.ml.oversampling import settings
from citesift_site.cli.main import main
from tests.citesift.ml.oversampling.neural import needs_neural
from tests.citesift.ml.oversampling.synthetic_texts import generate_texts

FAST_OPTIONS = ["--learners", "knn,svm", "--representations", "bow,tfidf", "--amounts", "100"]
ROWS = [["Кошка, не собака", "звери", "train"], ["Хочу чёрного чаю", "еда", "test"]]
HEADER = ["text", "label", "split"]


@pytest.fixture
def benchmark(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    rows = [("text", "class"), *zip(*generate_texts(), strict=True), ("alone", "=single")]
    (tmp_path / "in.csv").write_bytes(build_csv(rows))

    def run_command(*arguments):
        command = ["citesift", "benchmark", "oversampling", "in.csv", "--output", "out", *arguments]
        monkeypatch.setattr(sys, "argv", command)
        main()
        with (tmp_path / "out" / "cells.csv").open(encoding="utf-8-sig") as file:
            return [row | {"seconds": ""} for row in csv.DictReader(file)]

    return run_command


def build_csv(rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def build_workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


def read_table(content, **columns):
    return read_labelled_texts(io.BytesIO(content), "in.csv", columns)


def test_it_writes_the_tables_and_report_and_names_a_small_class(benchmark, tmp_path, capsys):
    cells = benchmark(*FAST_OPTIONS)
    assert ",".join(cells[0]).startswith(
        "representation,learner,sampler,k,accuracy,f1,precision,re"
    )
    assert len(cells) == 20
    assert all(0.5 < float(cell["f1"]) <= 1 for cell in cells)
    assert "Oversampling benchmark" in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "left out: “=single” (1)" in capsys.readouterr().err
    assert benchmark(*FAST_OPTIONS, "--workers", "2") == cells


@needs_neural
def test_the_nets_run_on_texts(benchmark, monkeypatch):
    monkeypatch.setattr("citesift.ml.oversampling.epochs.MAX_EPOCHS", 2)
    cells = benchmark("--learners", "fnn,lstm,blstm", "--samplers", "ros", "--amounts", "50")
    assert [cell["status"] for cell in cells] == ["done"] * 10


def test_without_the_extra_the_rest_runs_by_default(benchmark, monkeypatch, capsys):
    monkeypatch.setattr(settings, "has_neural_extra", lambda: False)
    assert len(benchmark("--samplers", "none")) == 4
    assert 'pip install ".[neural]"' in capsys.readouterr().err
    with pytest.raises(SystemExit, match="need PyTorch and gensim"):
        benchmark("--learners", "lstm")


def test_a_pickle_is_refused_before_the_run(benchmark, tmp_path):
    (tmp_path / "w2v.model").write_bytes(pickle.dumps([]))
    with pytest.raises(SystemExit, match="model is a pickle"):
        benchmark("--vectors", "w2v.model")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "content",
    [
        build_csv([HEADER, *ROWS], "utf-8-sig"),
        build_csv([["Текст", "Класс", "Выборка"], *ROWS], "cp1251", delimiter=";"),
        build_csv([HEADER, *ROWS], "utf-16", delimiter="\t"),
        build_csv([["My phrases"], [], [" Text ", "CLASS", "Train/Test"], ROWS[0], [], ROWS[1]]),
        build_csv([HEADER, ROWS[0], HEADER, ROWS[1]]),
        gzip.compress(build_csv([HEADER[::-1], *(row[::-1] for row in ROWS)])),
        build_workbook([["My phrases"], HEADER, *ROWS]),
    ],
    ids=["bom", "russian excel", "utf-16", "title row", "pasted", "gzip", "workbook"],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    table = read_table(content)
    assert table.texts == [row[0] for row in ROWS]
    assert table.classes == ["звери", "еда"]
    assert table.in_test == [False, True]


def test_classes_are_read_as_typed_and_rows_without_one_are_counted():
    table = read_table(b"title,abstract,label\nA,B,Design\nC,, design \nD,,\nE,,NA\nF,G,H,I\n")
    assert table.texts == ["A B", "C", "E"]
    assert table.classes == ["Design", "Design", "NA"]
    assert table.in_test is None
    assert table.notices[0].startswith("Line 6: The row has 4 cells")
    assert table.notices[1] == "Rows with no class, and so left out: 2."


def test_columns_can_be_named():
    table = read_table(b"body,label,why\nA,1,design\n", **{"text": "body", "class": "Why"})
    assert table.texts == ["A"]
    assert table.classes == ["design"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"body,kind\nA,x\n", "No column is headed “text”.*“body”, “kind”"),
        (b"text,kind\nA,x\n", "No column is headed “class”"),
        (b"text,class,class\nA,x,y\n", "More than one column"),
        (b"text,class,split\nA,x,train\nB,x,\n", "Line 3: The split column says “”"),
        (b"text,class\nA," + b"long " * 100, "Check which column"),
        (b"text,class\n", "No row has a class"),
        (b"TY  - JOUR\nTI  - A trial\nER  - \n", "Use a table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unclear_table_is_refused_with_the_cause(content, message):
    with pytest.raises(ParseError, match=f"^in.csv: .*{message}"):
        read_table(content)
