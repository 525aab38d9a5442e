"""No command overwrites a file that it reads, by whichever path the output names it."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from citesift.ml.pretrained import SHIPPED_PARAMETERS_PATH
from citesift_site.cli.main import main
from screening.reviews.synthetic_records import generate_records
from tests.fakes.pubmed import FakePubMed
from tests.reviews import as_csv

RECORDS = generate_records(40, include_fraction=0.3)
START = ",".join(record.id for record in RECORDS[:2])
LABELLED = as_csv(RECORDS, labels=True)
PARTLY_LABELLED = as_csv([*RECORDS[:-1], replace(RECORDS[-1], label="")], labels=True)

# The command line, and the content of its input "in.csv".
FILE_COMMANDS = {
    "rank": ("rank in.csv", PARTLY_LABELLED),
    "simulate": (f"simulate in.csv --start {START}", LABELLED),
    "weights": (
        f"simulate other.csv --start {START} --weights in.csv",
        SHIPPED_PARAMETERS_PATH.read_bytes(),
    ),
    "convert": ("convert other.csv in.csv", LABELLED),
    "convert included": ("convert --included in.csv", LABELLED),
    "convert excluded": ("convert other.csv --excluded in.csv", LABELLED),
    "pubmed": ("pubmed gout --included in.csv", b"1001\n"),
}


@pytest.fixture
def run_command(monkeypatch, tmp_path):
    def run_main(command_line):
        monkeypatch.setattr(sys, "argv", ["citesift", *command_line.split()])
        main()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CITESIFT_DATA_DIR", str(tmp_path / "data"))
    Path("other.csv").write_bytes(LABELLED)
    with FakePubMed({"gout": [1001]}) as pubmed:
        monkeypatch.setenv("CITESIFT_EUTILS_URL", pubmed.url)
        yield run_main


def create_alias(kind, path):
    """Return another path to the file `path`."""
    if kind == "symlink":
        Path("alias.csv").symlink_to(path)
    elif kind == "hard link":
        Path("alias.csv").hardlink_to(path)
    elif kind == "linked directory":
        Path("linked").symlink_to(".")
        return f"linked/{path}"
    else:
        return {"same path": path, "absolute path": Path(path).absolute()}[kind]
    return "alias.csv"


@pytest.mark.parametrize(
    "alias_kind", ["same path", "absolute path", "symlink", "hard link", "linked directory"]
)
@pytest.mark.parametrize("name", FILE_COMMANDS)
def test_an_output_that_is_an_input_is_refused(run_command, name, alias_kind):
    command_line, content = FILE_COMMANDS[name]
    Path("in.csv").write_bytes(content)
    output = create_alias(alias_kind, "in.csv")
    with pytest.raises(SystemExit, match=r"is also an input \(in.csv\)"):
        run_command(f"{command_line} --output {output}")
    assert Path("in.csv").read_bytes() == content


def test_a_part_of_a_split_output_is_checked_too(run_command):
    Path("out-included.csv").write_bytes(LABELLED)
    with pytest.raises(SystemExit, match="is also an input"):
        run_command("convert out-included.csv --split --output out.csv")
    assert Path("out-included.csv").read_bytes() == LABELLED


@pytest.mark.parametrize("output_directory", [".", "missing/.."])
@pytest.mark.parametrize(
    ("arguments", "input_name"),
    [
        ("imbalance other.csv", "reviews.csv"),
        ("simulation other.csv", "runs.csv"),
        ("oversampling", "classes.csv"),
        ("oversampling other.csv --vectors", "report.html"),
    ],
)
def test_a_benchmark_refuses_an_input_named_as_a_result(
    run_command, arguments, input_name, output_directory
):
    Path(input_name).write_bytes(LABELLED)
    with pytest.raises(SystemExit, match="is also an input"):
        run_command(f"benchmark {arguments} {input_name} --output {output_directory}")
    assert Path(input_name).read_bytes() == LABELLED


def test_a_benchmark_may_write_beside_its_input_and_over_earlier_results(run_command):
    Path("runs.csv").write_text("earlier")
    run_command("benchmark simulation other.csv --starts 1 --output .")
    assert Path("other.csv").read_bytes() == LABELLED
    assert "work_saved" in Path("runs.csv").read_text()


@pytest.mark.parametrize("path", ["data/uploads", "data/citesift.sqlite3-wal"])
def test_a_backup_is_not_written_into_the_files_that_it_reads(run_command, path):
    Path("data/uploads").mkdir(parents=True)
    with pytest.raises(SystemExit, match="Nothing was written"):
        run_command(f"backup {path}")
    assert list(Path("data").rglob("*")) == [Path("data/uploads")]


@pytest.mark.parametrize("path", ["data/uploads/site.zip", "data/serve.lock"])
def test_a_restore_does_not_write_over_its_backup(run_command, path):
    Path("data/uploads").mkdir(parents=True)
    Path(path).write_bytes(b"a backup")
    with pytest.raises(SystemExit, match="Nothing was written"):
        run_command(f"restore {path}")
    assert Path(path).read_bytes() == b"a backup"
