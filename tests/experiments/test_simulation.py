from argparse import ArgumentParser
from dataclasses import replace
from html import unescape

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from citesift.accounts.actions import issue_token
from citesift.ml.ranking.inputs import RankerInput
from citesift.ml.stopping.rules import RULES
from citesift_site.cli import CommandError, benchmark
from experiments.dataset_storage import get_ranker_inputs, load_table
from experiments.models import Benchmark, Upload
from screening.reviews.synthetic_records import generate_records
from tests.experiments.runs import download_csv, get_dataset_key, parse_csv
from tests.reviews import add_records, as_csv, make_review, run_jobs

LAUNCH_URL = "/benchmarks/new/simulation/"
RECORDS = [
    replace(record, keywords="Falls; Aged", publication_types="Journal Article")
    for record in generate_records(150, include_fraction=0.2)
]


def post_launch_form(client, *data, **settings):
    return client.post(LAUNCH_URL, {"data": data, "starts": 2, "seed": 5, **settings})


def run_simulation(client, *data):
    assert post_launch_form(client, *data).status_code == 302
    run_jobs()
    return Benchmark.objects.latest("pk")


def download_runs(client, run):
    return download_csv(client, f"/benchmarks/{run.pk}/files/runs.csv")


def run_simulation_command(directory, content, *options):
    (directory / "Falls.csv").write_bytes(content)
    parser = ArgumentParser()
    benchmark.add_arguments(parser)
    arguments = ["simulation", str(directory / "Falls.csv"), "--output", str(directory), *options]
    benchmark.run(parser.parse_args(arguments))
    return parse_csv((directory / "runs.csv").read_text())


def test_a_review_is_replayed_beside_a_random_order_and_the_command_agrees(client, admin, tmp_path):
    run = run_simulation(client, get_dataset_key(make_review(admin, RECORDS, keep_labels=True)))
    dataset, runs = run.datasets.get(), download_runs(client, run)
    assert get_ranker_inputs(load_table(dataset.table)) == list(
        map(RankerInput.from_record, RECORDS)
    )
    assert [row["start"] + row["order"] for row in runs] == [
        "1ranked",
        "1random",
        "2ranked",
        "2random",
    ]
    for ranked, random in (runs[:2], runs[2:]):
        assert float(ranked["loss"]) < 0.1 < 0.3 < float(random["loss"])
        assert float(ranked["work_saved"]) > 0.5
        assert float(ranked["hypergeometric_read"]) < float(random["hypergeometric_read"])
        assert ranked["calibrated_caveat"] == RULES["calibrated"].caveat
    assert runs[1]["loss"] != runs[3]["loss"]
    last = download_csv(client, f"/benchmarks/{run.pk}/files/curves.csv")[-1]
    assert last["found"] == last["includes"] == str(dataset.classes["included"])
    assert RULES["calibrated"].caveat in unescape(client.get(run.get_absolute_url()).text)

    downloaded_data = client.get(f"/benchmarks/data/{dataset.pk}.csv").getvalue()
    assert run_simulation_command(tmp_path, downloaded_data, "--starts", "2", "--seed", "5") == runs
    assert "Recall curves of Falls" in (tmp_path / "report.html").read_text()
    client.post(f"{run.get_absolute_url()}repeat/")
    run_jobs()
    assert download_runs(client, Benchmark.objects.exclude(pk=run.pk).get()) == runs


def test_an_upload_is_replayed_and_its_name_stays_text(client, admin):
    file = SimpleUploadedFile("<i>Falls.csv", as_csv(RECORDS[:40], labels=True))
    page = client.post(LAUNCH_URL, {"files": file, "starts": 4, "seed": 0}, follow=True)
    run_jobs()
    assert page.context["form"]["starts"].value() == "4"
    run = run_simulation(client, *page.context["selected_keys"])
    assert get_ranker_inputs(load_table(Upload.objects.get().table))[0] == RankerInput.from_record(
        RECORDS[0]
    )
    text = client.get(run.get_absolute_url()).text
    assert "&lt;i&gt;Falls" in text
    assert "<i>" not in text


def test_what_cannot_be_replayed_is_refused_with_the_reason(client, admin, statins, tmp_path):
    response = post_launch_form(client, get_dataset_key(statins), starts=11)
    assert "less than or equal to 10" in response.text
    add_records(statins, RECORDS[:2])
    response = post_launch_form(client, get_dataset_key(statins))
    assert "Statins has 2 records with no decision" in response.text
    assert not Benchmark.objects.exists()
    for labels, reason in (
        (["include", "exclude", ""], "1 record with no decision"),
        (["exclude"] * 3, "at least one included"),
    ):
        records = [
            replace(record, label=label) for record, label in zip(RECORDS, labels, strict=False)
        ]
        with pytest.raises(CommandError, match=reason):
            run_simulation_command(tmp_path, as_csv(records, labels=True))


def test_a_program_can_launch_a_simulation(admin, statins):
    api = Client(headers={"Authorization": f"Bearer {issue_token(user=admin, name='test')}"})

    def post_launch(starts):
        body = {"data": [get_dataset_key(statins)], "starts": starts}
        return api.post("/api/benchmarks/simulation", body, content_type="application/json")

    assert "from 1 to 10" in post_launch(11).json()["detail"]
    run_id = post_launch(1).json()["id"]
    run_jobs()
    (review,) = api.get(f"/api/benchmarks/{run_id}").json()["summary"]["reviews"]
    assert review["records"] == 52
    assert review["includes"] == 12
    assert len(review["runs"]) == 1
