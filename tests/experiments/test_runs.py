import json
import subprocess
import sys
from argparse import ArgumentParser
from dataclasses import replace

from django.core.files.storage import default_storage

from citesift.bibliography.record import Record
from citesift.jobs.leases import MAX_INTERRUPTIONS, claim_job, release_worker
from citesift.jobs.models import Job
from citesift.jobs.runner import run_job
from citesift_site.cli import benchmark
from experiments.models import Benchmark
from experiments.queries.runs import get_run_status
from experiments.registry import STUDY_TYPES
from experiments.tasks.runs import load_table_cached
from tests.experiments.runs import (
    UNITS_PER_DATASET,
    download_cells,
    download_csv,
    generate_labelled_records,
    get_dataset_key,
    launch_run,
    make_labelled_review,
    parse_csv,
    strip_timings,
)
from tests.reviews import (
    add_member,
    as_csv,
    get_pool_ids,
    make_review,
    make_user,
    record_vote,
    run_jobs,
)

POLL_HEADERS = {"HX-Request": "true"}


def run_cells(count):
    for _ in range(count):
        run_job(claim_job("benchmarks"))


def test_a_run_gives_the_commands_numbers_and_so_does_its_downloaded_data(
    client, statins, tmp_path
):
    run = launch_run(client, get_dataset_key(statins))
    run_jobs()
    downloaded_data = client.get(f"/benchmarks/data/{run.datasets.get().pk}.csv").getvalue()
    options = "--learners svm,knn --balancings rus-50:50 --folds 3 --candidates 2 --seed 7"
    parser = ArgumentParser()
    benchmark.add_arguments(parser)
    for content in (as_csv(generate_labelled_records(), labels=True), downloaded_data):
        (tmp_path / "Statins.csv").write_bytes(content)
        files = [str(tmp_path / "Statins.csv"), "--output", str(tmp_path)]
        arguments = ["imbalance", *files, *options.split(), "--term-share", "0.1"]
        benchmark.run(parser.parse_args(arguments))
        assert download_cells(client, run) == strip_timings(
            parse_csv((tmp_path / "cells.csv").read_text())
        )


def test_the_results_page_has_both_metrics_the_versions_and_every_download(client, statins):
    run = launch_run(client, get_dataset_key(statins))
    url = run.get_absolute_url()
    assert "No results yet" in client.get(url).text
    assert client.get(f"{url}files/cells.csv").status_code == 404
    run_jobs()
    cell = download_cells(client, run)[0]
    for metric, heading in (("auc", "ROC AUC"), ("balanced_accuracy", "balanced accuracy")):
        page = client.get(url, {"metric": metric}).text
        assert f"Cross-validated {heading}" in page
        assert f"{float(cell[metric]):.3f}" in page
    assert "scikit-learn" in page
    assert "hx-get" not in page
    assert download_csv(client, f"{url}files/reviews.csv")[0]["positives"] == "12"
    assert len(download_csv(client, f"{url}files/pooled.csv")) == 4
    report = client.get(f"{url}files/report.html")
    assert report["Content-Disposition"].startswith("attachment")
    assert b"Statins" in report.getvalue()


def test_results_fill_in_and_a_poll_gets_them_only_when_they_are_new(client, admin, statins):
    run = launch_run(
        client,
        get_dataset_key(statins),
        get_dataset_key(make_labelled_review(admin, "Other", seed=1)),
    )
    url = run.get_absolute_url()
    run_cells(1)
    assert [cell["status"] for cell in download_cells(client, run)[:2]] == ["done", "waiting"]
    assert "Cross-validated" in client.get(url, {"shown": 0}, headers=POLL_HEADERS).text
    poll = client.get(url, {"shown": 3}, headers=POLL_HEADERS).text
    assert "3 of 24 units" in poll
    assert "Cross-validated" not in poll
    run_cells(3)
    run.results.update(seconds=20)
    assert "about 4 minutes left" in client.get(url).text


def test_each_reviews_texts_are_loaded_once(client, admin, statins):
    launch_run(
        client,
        get_dataset_key(statins),
        get_dataset_key(make_labelled_review(admin, "Other", seed=1)),
    )
    load_table_cached.cache_clear()
    run_jobs()
    assert load_table_cached.cache_info().misses == 2


def test_cancelling_stops_within_a_cell_and_resuming_keeps_finished_units(
    client, statins, monkeypatch
):
    uninterrupted_run = launch_run(client, get_dataset_key(statins))
    run_jobs()
    run, study_type, calls = (
        launch_run(client, get_dataset_key(statins)),
        STUDY_TYPES["imbalance"],
        [],
    )

    def cancel_during_fifth_unit(*arguments):
        calls.append(arguments)
        if len(calls) == 5:
            client.post(f"/benchmarks/{run.pk}/cancel/")
        return study_type.run_unit(*arguments)

    monkeypatch.setitem(
        STUDY_TYPES, "imbalance", replace(study_type, run_unit=cancel_during_fifth_unit)
    )
    run_jobs()
    status = get_run_status(run, statins.user)
    assert status.state == "cancelled"
    assert status.is_active is False
    assert status.done == 4
    assert "they cover 4 of 12" in client.get(run.get_absolute_url()).text
    client.post(f"/benchmarks/{run.pk}/resume/")
    run_jobs()
    assert get_run_status(run, statins.user).state == "finished"
    assert len(calls) == UNITS_PER_DATASET + 1
    assert download_cells(client, run) == download_cells(client, uninterrupted_run)


def test_a_failed_cell_shows_its_reason_and_the_others_finish(client, admin, statins):
    wordless = [Record(title="?" * n, label=("include", "exclude")[n % 2]) for n in range(1, 9)]
    wordless_member = make_review(admin, wordless, keep_labels=True, title="Wordless")
    run = launch_run(client, get_dataset_key(wordless_member), get_dataset_key(statins))
    run_jobs()
    assert "Wordless: The records hold no words" in client.get(run.get_absolute_url()).text
    assert [cell["status"] for cell in download_cells(client, run)] == ["failed"] * 4 + ["done"] * 4


def test_a_cell_that_keeps_killing_its_worker_is_named_and_can_be_resumed(client, statins):
    run = launch_run(client, get_dataset_key(statins))
    for _ in range(MAX_INTERRUPTIONS):
        job = claim_job("benchmarks")
        job.refresh_from_db()
        release_worker(job.worker)
    run_jobs()
    assert "No balancing: The worker stopped 3 times" in client.get(run.get_absolute_url()).text
    assert [cell["status"] for cell in download_cells(client, run)] == ["waiting"] + ["done"] * 3
    client.post(f"/benchmarks/{run.pk}/resume/")
    run_jobs()
    assert {cell["status"] for cell in download_cells(client, run)} == {"done"}


def test_a_run_is_whole_and_repeatable_after_its_review_changes(client, statins):
    before = launch_run(client, get_dataset_key(statins))
    run_jobs()
    run = launch_run(client, get_dataset_key(statins))
    for pk in get_pool_ids(statins)[:10]:
        record_vote(statins, pk, "include")
    client.post(f"/benchmarks/{run.pk}/repeat/")
    run_jobs()
    repeated_run = Benchmark.objects.get(pk__gt=run.pk)
    assert (
        download_cells(client, repeated_run)
        == download_cells(client, run)
        == download_cells(client, before)
    )


def test_deleting_a_run_removes_its_copy_and_its_jobs(
    client, statins, django_capture_on_commit_callbacks
):
    run = launch_run(client, get_dataset_key(statins))
    table, claimed_job = run.datasets.get().table, claim_job("benchmarks")
    with django_capture_on_commit_callbacks(execute=True):
        client.post(f"/benchmarks/{run.pk}/delete/")
    run_job(claimed_job)
    assert not default_storage.exists(table)
    assert not Job.objects.filter(lane="benchmarks").exists()
    assert client.get(f"/benchmarks/{run.pk}/").status_code == 404


def test_members_read_a_run_but_not_other_reviews_texts_and_outsiders_nothing(
    client, admin, statins
):
    run = launch_run(
        client,
        get_dataset_key(statins),
        get_dataset_key(make_labelled_review(admin, "Other", seed=1)),
    )
    run_jobs()
    url, (own_dataset, other_dataset) = run.get_absolute_url(), run.datasets.all()

    def get_page_statuses(user):
        client.force_login(user)
        pages = [url, f"{url}files/cells.csv", f"{url}files/report.html"]
        pages += [f"/benchmarks/data/{dataset.pk}.csv" for dataset in (own_dataset, other_dataset)]
        is_listed = url in client.get("/benchmarks/").text
        return [is_listed, *(client.get(page).status_code for page in pages)]

    def get_action_statuses():
        names = ("cancel", "resume", "repeat", "delete")
        return {client.post(f"{url}{name}/").status_code for name in names}

    assert get_page_statuses(add_member(statins, "bo", "viewer").user) == [
        True,
        200,
        200,
        200,
        200,
        404,
    ]
    assert get_action_statuses() == {403}
    assert get_page_statuses(make_user("cy")) == [False, 404, 404, 404, 404, 404]
    assert get_action_statuses() == {404}
    assert get_page_statuses(make_user("di", is_superuser=True)) == [True, 200, 200, 200, 404, 404]
    assert "not a member" in client.post(f"{url}repeat/", follow=True).text
    assert Benchmark.objects.count() == 1


RENDER_SCRIPT = """
import json, sys, django
django.setup()
import citesift_site.urls
from django.conf import settings
from experiments import imbalance
summary = json.load(sys.stdin)
imbalance.plan_cells(1, summary["settings"])
imbalance.render_report(summary, settings.ASSETS_DIR)
[table(summary) for table in imbalance.CSV_TABLES.values()]
print(sorted({"sklearn", "nltk", "numba", "statsmodels"} & set(sys.modules)))
"""


def test_the_pages_code_loads_no_heavy_library(client, statins):
    run = launch_run(client, get_dataset_key(statins))
    run_jobs()
    run.refresh_from_db()
    command = [sys.executable, "-c", RENDER_SCRIPT]
    output = subprocess.check_output(command, input=json.dumps(run.summary), text=True, timeout=120)
    assert output == "[]\n"
