import csv
import sys

import pytest

from citesift.clients.queries import TRIAL_FILTER
from citesift_site.cli.main import main
from tests.fakes.pubmed import FakePubMed, create_search_error
from tests.fakes.registry import FakeRegistry, build_study

KEY = "0123456789abcdef"
TRIALS = range(100_000, 40_000_000, 100_000)


@pytest.fixture
def pubmed(monkeypatch, tmp_path):
    with (
        FakePubMed({"gout": range(1001, 1251), TRIAL_FILTER: TRIALS}) as server,
        FakeRegistry([build_study(1, "Asthma", "Inhalers at school.")]) as registry,
    ):
        monkeypatch.setenv("CITESIFT_EUTILS_URL", f"{server.url}/")
        monkeypatch.setenv("CITESIFT_REGISTRY_URL", registry.url)
        monkeypatch.setenv("NCBI_API_KEY", KEY)
        monkeypatch.chdir(tmp_path)
        yield server


@pytest.fixture
def citesift(pubmed, monkeypatch, capsys):
    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["citesift", "pubmed", *arguments])
        monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")
        main()
        return capsys.readouterr()

    return run_command


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_pmids(path, label):
    return [int(row["pmid"] or 0) for row in read_rows(path) if row["label"] == label]


@pytest.mark.filterwarnings("error::UserWarning")
def test_downloads_every_hit_and_reports_what_was_left_out(citesift, pubmed, tmp_path):
    pubmed.deleted = {1250}
    pubmed.inject_fault("429", endpoint="efetch")
    output = citesift("gout OR fleegle", "--output", "hits.csv")
    assert read_pmids(tmp_path / "hits.csv", "") == list(range(1001, 1250))
    assert read_rows(tmp_path / "hits.csv")[0]["abstract"].startswith("METHODS: ")
    assert '"gout"[All Fields]' in output.out
    assert "fleegle" in output.err
    assert "(1): 1250" in output.err
    assert KEY not in output.out + output.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_builds_a_labelled_training_set(citesift, tmp_path, encoding):
    included_list = (
        "PMID: 1001\r\nhttps://doi.org/10.5555/1002\r\n1002\r\n100000\r\n77\r\n10.1000/none"
    )
    (tmp_path / "included.txt").write_bytes(included_list.encode(encoding))
    output = citesift("gout", "--included", "included.txt", "--output", "set.csv")
    assert read_pmids(tmp_path / "set.csv", "1") == [1001, 1002, 100_000]
    assert len(set(read_pmids(tmp_path / "set.csv", "0")) & set(TRIALS[1:])) == 60
    assert '"Clinical Trial"[pt] NOT (gout)' in output.out
    for report in ("stay in the set (1): 100000", "for PMID 77.", "the DOI 10.1000/none."):
        assert report in output.err


def test_takes_the_included_studies_from_an_export(citesift, tmp_path):
    table = "title,pmid,doi,label\nA,1001,,1\nB,,10.5555/1002,1\nA thesis,,,1\nD,1003,,0\n"
    (tmp_path / "in.csv").write_text(table)
    options = ["--ratio", "2", "--end-date", "1990-01-01", "--seed", "3"]
    output = citesift("gout", "--included", "in.csv", "--output", "set.csv", *options)
    assert read_pmids(tmp_path / "set.csv", "1") == [1001, 1002, 0]
    years = [int(row["year"]) for row in read_rows(tmp_path / "set.csv") if row["label"] == "0"]
    assert len(years) == 6
    assert max(years) < 1990
    assert "A thesis" in output.err


def test_a_failure_midway_leaves_the_earlier_file_whole(citesift, pubmed, tmp_path):
    (tmp_path / "hits.csv").write_text("earlier")
    pubmed.inject_fault(create_search_error(f"Invalid key {KEY}"), after=1, endpoint="efetch")
    with pytest.raises(SystemExit, match=r"PubMed refused.*Invalid key \[key\]"):
        citesift("gout", "--output", "hits.csv")
    assert (tmp_path / "hits.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["gout"], "--output"),
        (["gout", "--output", "hits.pdf"], "End its name"),
        (["gout", "--output", "hits.csv", "--seed", "0"], "need --included"),
        (["gout", "--output", "hits.csv", "--included", "none.txt"], "none.txt"),
        (["gout", "--output", "hits.csv", "--included", "bad.txt"], "bad.txt: Line 2"),
    ],
)
def test_a_mistake_is_named_before_pubmed_is_asked(
    citesift, pubmed, tmp_path, arguments, expected_message
):
    (tmp_path / "bad.txt").write_text("1001\nPMC55\n")
    with pytest.raises(SystemExit, match=expected_message):
        citesift(*arguments)
    assert not pubmed.requests


def test_checks_both_services(citesift):
    output = citesift("--check").out
    assert "PubMed works" in output
    assert "ClinicalTrials.gov works" in output


def test_one_failed_check_does_not_hide_the_other(citesift, pubmed, capsys):
    pubmed.inject_fault("500", times=2)
    with pytest.raises(SystemExit, match=r"check of PubMed failed.*HTTP 500"):
        citesift("--check")
    assert "ClinicalTrials.gov works" in capsys.readouterr().out


def test_a_failed_attempt_is_printed_with_its_cause(citesift, pubmed):
    pubmed.inject_fault("500", endpoint="efetch")
    errors = citesift("gout", "--output", "hits.csv").err
    assert "PubMed failed on attempt 1 of 5: it has a fault (HTTP 500). Trying again" in errors


def test_no_file_is_written_when_pubmed_withholds_many_records(citesift, pubmed, tmp_path):
    pubmed.deleted = set(range(1001, 1101))
    with pytest.raises(SystemExit, match="listed 250 records but did not send 100"):
        citesift("gout", "--output", "hits.csv")
    assert not (tmp_path / "hits.csv").exists()
