"""A run names a review only to its members, and keeps no text or title of a deleted one."""

import gzip
import json
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest
from django.core import serializers
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.test import Client

from citesift.accounts.actions import issue_token
from citesift.jobs.leases import claim_job, fail_jobs
from citesift.jobs.models import Job
from citesift.jobs.runner import run_job
from experiments.actions import runs as run_actions
from experiments.actions.imbalance import request_transfer
from experiments.actions.oversampling import launch_oversampling
from experiments.actions.simulation import launch_simulation
from experiments.models import Benchmark, Dataset, Transfer, UnitResult
from experiments.queries.runs import get_run_status
from experiments.registry import STUDY_TYPES
from screening.core.exceptions import ActionError
from screening.registries.tables import REVIEW_TABLES
from screening.reviews.deletion import delete_review
from tests.experiments.runs import (
    UNITS_PER_DATASET,
    download_cells,
    generate_labelled_records,
    get_dataset_key,
    launch_run,
    make_labelled_review,
)
from tests.reviews import (
    add_member,
    add_records,
    get_pool_ids,
    get_response_body,
    make_review,
    record_vote,
    run_jobs,
    run_ready_jobs,
)

# "Zanubrutinib" is in the title, in every text and in the exclusion reason of one review.
SECRET = "Zanubrutinib"


@pytest.fixture(autouse=True)
def storage(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path


@pytest.fixture
def private(admin):
    member = make_labelled_review(admin, SECRET, seed=1)
    member.review.citations.update(abstract=f"A trial of {SECRET}.")
    return member


@pytest.fixture
def delete_private(private, django_capture_on_commit_callbacks):
    def delete_private_review():
        with django_capture_on_commit_callbacks(execute=True):
            delete_review(member=private, typed_title=SECRET)
            run_ready_jobs("imports")  # the purge

    return delete_private_review


def launch_kind(kind, client, *members):
    data = [get_dataset_key(member) for member in members]
    if kind == "imbalance":
        return launch_run(client, *data)
    return launch_simulation(user=members[0].user, data=data, starts=2)


def launch_on_reasons(member):
    for citation_id in get_pool_ids(member)[:20]:
        record_vote(member, citation_id, "exclude", reason=f"Not {SECRET}")
    grid = {"representations": ["bow"], "learners": ["knn"], "samplers": ["none"]}
    return launch_oversampling(user=member.user, data=f"reasons:{member.review_id}", **grid)


def read_everything(user, run):
    """Return the text of each page, poll, download and API reply of `run`, by URL."""
    client = Client(headers={"Authorization": f"Bearer {issue_token(user=user, name='test')}"})
    client.force_login(user)
    page = run.get_absolute_url()
    urls = ["/benchmarks/", page, f"{page}?shown=0", "/api/benchmarks", f"/api/benchmarks/{run.pk}"]
    urls += [f"{page}files/{name}" for name in ("report.html", *STUDY_TYPES[run.kind].csv_tables)]
    responses = {url: client.get(url, headers={"HX-Request": "true"}) for url in urls}
    assert {response.status_code for response in responses.values()} == {200}
    return {url: get_response_body(response).decode() for url, response in responses.items()}


def find_stored_secrets(storage_directory):
    """Return the models and the files of benchmarks that hold SECRET."""
    models = [Benchmark, Dataset, UnitResult, Transfer, Job]
    contents = {model: serializers.serialize("json", model.objects.all()) for model in models}
    for path in Path(storage_directory).glob("benchmarks/*"):
        contents[path] = gzip.decompress(path.read_bytes()).decode()
    return [location for location, content in contents.items() if SECRET in content]


@pytest.mark.parametrize("kind", ["imbalance", "simulation"])
def test_a_member_of_one_review_sees_the_others_only_by_number(
    client, admin, statins, private, kind
):
    run = launch_kind(kind, client, private, statins)
    fail_jobs(Job.objects.filter(pk=claim_job("benchmarks").pk), "It stopped.")
    run_jobs()
    texts = read_everything(add_member(statins, "bo", "viewer").user, run)
    assert [url for url, text in texts.items() if SECRET in text] == []
    for url in (run.get_absolute_url(), f"/api/benchmarks/{run.pk}"):
        assert "Statins" in texts[url]
        assert "Other data set 1, " in texts[url]

    for user in (admin, add_member(private, "cy", "viewer").user):
        assert SECRET in read_everything(user, run)[run.get_absolute_url()]


def test_names_stay_with_their_scores_when_a_data_set_has_no_result_yet(client, statins, private):
    run = launch_kind("simulation", client, private, statins)
    fail_jobs(run.jobs.filter(arguments__dataset_id=run.datasets.first().pk), "It stopped.")
    run_jobs()
    reply = read_everything(add_member(statins, "bo").user, run)[f"/api/benchmarks/{run.pk}"]
    assert [review["name"] for review in json.loads(reply)["summary"]["reviews"]] == ["Statins"]


def test_only_cells_that_a_member_may_train_on_link_to_a_ranking(client, statins, private):
    run = launch_run(client, get_dataset_key(private), get_dataset_key(statins))
    run_jobs()
    page = read_everything(add_member(statins, "bo").user, run)[run.get_absolute_url()]
    assert [f"stored%3A{dataset.pk}&" in page for dataset in run.datasets.all()] == [False, True]


def test_a_ranking_stops_naming_a_review_that_its_owner_has_left(client, statins, private):
    member = add_member(private, "bo")
    target = make_review(member.user, generate_labelled_records(2, 2))
    transfer = request_transfer(
        user=member.user, data=get_dataset_key(private), review_id=target.review_id
    )
    client.force_login(member.user)
    urls = ["/benchmarks/", transfer.get_absolute_url()]
    assert [SECRET in client.get(url).text for url in urls] == [True, True]
    member.delete()
    assert [SECRET in client.get(url).text for url in urls] == [False, False]


@pytest.mark.parametrize("kind", ["imbalance", "simulation"])
def test_deleting_a_review_erases_its_texts_and_title_and_keeps_the_scores(
    client, admin, statins, private, delete_private, tmp_path, kind
):
    run = launch_kind(kind, client, private, statins)
    add_records(statins, generate_labelled_records(2, 2, seed=4))
    request_transfer(user=admin, data=get_dataset_key(private), review_id=statins.review_id)
    run_jobs()
    table_url = f"{run.get_absolute_url()}files/{next(iter(STUDY_TYPES[kind].csv_tables))}"
    table_before = read_everything(admin, run)[table_url]
    assert len(find_stored_secrets(tmp_path)) == 3  # Dataset, Transfer and one file

    delete_private()
    assert find_stored_secrets(tmp_path) == []
    table_after = read_everything(admin, run)[table_url]
    assert table_after == table_before.replace(SECRET, "Deleted review 1")
    data_urls = [f"/benchmarks/data/{dataset.pk}.csv" for dataset in run.datasets.all()]
    assert [client.get(url).status_code for url in data_urls] == [404, 200]


@pytest.mark.parametrize("kind", ["imbalance", "simulation"])
def test_a_run_under_way_finishes_without_the_deleted_review(
    client, admin, statins, private, delete_private, tmp_path, kind
):
    run = launch_kind(kind, client, private, statins)
    run_job(claim_job("benchmarks"))
    running_job = claim_job("benchmarks")
    delete_private()
    run_job(running_job)
    run_jobs()
    run.refresh_from_db()
    status = get_run_status(run, admin)
    assert status.state == "finished"
    assert status.done == status.total
    assert status.errors == []
    assert status.total == (3 + UNITS_PER_DATASET if kind == "imbalance" else 1 + 2)
    assert find_stored_secrets(tmp_path) == []
    page = client.get(run.get_absolute_url()).text
    assert "not complete" not in page
    assert "are partial" not in page


def test_a_run_with_nothing_left_is_deleted(client, private, delete_private, tmp_path):
    launch_run(client, get_dataset_key(private))
    delete_private()
    assert Benchmark.objects.count() == 0
    assert Job.objects.filter(lane="benchmarks").count() == 0
    assert find_stored_secrets(tmp_path) == []


def test_a_run_on_exclusion_reasons_is_deleted_with_its_review(private, delete_private, tmp_path):
    launch_on_reasons(private)
    run_jobs()
    assert Benchmark in find_stored_secrets(tmp_path)
    delete_private()
    assert Benchmark.objects.count() == 0
    assert find_stored_secrets(tmp_path) == []


def test_a_review_deleted_during_a_launch_leaves_no_copy(
    admin, private, delete_private, monkeypatch, tmp_path, django_capture_on_commit_callbacks
):
    def copy_and_delete(*arguments):
        dataset = copy_dataset(*arguments)
        delete_private()
        return dataset

    copy_dataset = run_actions.copy_dataset
    monkeypatch.setattr(run_actions, "copy_dataset", copy_and_delete)
    with (
        django_capture_on_commit_callbacks(execute=True),
        pytest.raises(ActionError, match="has just been deleted"),
    ):
        launch_simulation(user=admin, data=[get_dataset_key(private)])
    assert Benchmark.objects.count() == 0
    assert find_stored_secrets(tmp_path) == []


def test_the_upgrade_erases_reviews_that_were_deleted_before_it(
    client,
    admin,
    statins,
    private,
    delete_private,
    monkeypatch,
    tmp_path,
    django_capture_on_commit_callbacks,
):
    finished_run = launch_run(client, get_dataset_key(statins), get_dataset_key(private))
    launch_on_reasons(private)
    add_records(statins, generate_labelled_records(2, 2, seed=4))
    deleted_run = launch_run(client, get_dataset_key(statins), get_dataset_key(private))
    datasets = [*finished_run.datasets.all(), *deleted_run.datasets.all()]
    stored_keys = [f"stored:{dataset.pk}" for dataset in datasets]
    for data in (get_dataset_key(statins), get_dataset_key(private), *stored_keys):
        request_transfer(user=admin, data=data, review_id=statins.review_id)
    run_jobs()
    with django_capture_on_commit_callbacks(execute=True):
        run_actions.delete_run(user=admin, benchmark=deleted_run)
    cells_before = download_cells(client, finished_run)
    queued_run = launch_run(client, get_dataset_key(private), get_dataset_key(statins))
    name = "0004_erase_deleted_reviews"
    loader = MigrationLoader(connection)
    apps = loader.project_state([("experiments", name), *loader.graph.leaf_nodes("jobs")]).apps
    migration = import_module(f"experiments.migrations.{name}")
    migration.restore_copied_names(apps, None)
    for job in Job.objects.filter(arguments__has_key="label"):
        Job.objects.filter(pk=job.pk).update(message=job.arguments["label"])
    Transfer.objects.update(training_review=None)
    with monkeypatch.context() as patch:
        patch.setitem(REVIEW_TABLES, Dataset, replace(REVIEW_TABLES[Dataset], before_delete=None))
        delete_private()
    assert {Benchmark, Dataset, Transfer, Job} < set(find_stored_secrets(tmp_path))

    with django_capture_on_commit_callbacks(execute=True):
        for operation in migration.Migration.operations:
            operation.code(apps, None)
    run_jobs()

    assert find_stored_secrets(tmp_path) == []
    assert set(Benchmark.objects.all()) == {finished_run, queued_run}
    assert download_cells(client, finished_run) == [
        cell | {"review": cell["review"].replace(SECRET, "Deleted review 2")}
        for cell in cells_before
    ]
    statuses = [cell["status"] for cell in download_cells(client, queued_run)]
    assert statuses == ["failed"] * 4 + ["done"] * 4
    origins = list(Transfer.objects.order_by("pk").values_list("training_review", "trained_on"))
    assert origins[0::2] == [(statins.review_id, "Statins")] * 3
    assert origins[1::2] == [
        (None, "a deleted review"),
        (None, "a deleted review"),
        (None, "the data of a deleted run"),
    ]
