"""Exports that a job writes. The row limit is lowered, so that a review of 30 records is large."""

import io
import time
from contextlib import ExitStack
from datetime import timedelta
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from django.http import FileResponse
from django.urls import reverse
from django.utils import timezone

from citesift.jobs.models import Job
from citesift.web.waiting import MAX_WAITING_THREADS_PER_USER, reserve_waiting_thread
from citesift_site.backups.export import list_stored_files
from citesift_site.cleanup import run_cleanup
from experiments.actions.imbalance import launch_imbalance, request_transfer
from screening.exports import registry, responses
from screening.exports.actions import MAX_EXPORTS_PER_USER
from screening.models import Export
from screening.reviews.actions import set_blinding
from screening.reviews.deletion import delete_review
from screening.reviews.synthetic_records import generate_records
from tests.experiments.runs import make_labelled_review
from tests.reviews import (
    add_member,
    add_records,
    build_url,
    get_pool_ids,
    get_response_body,
    make_client,
    make_user,
    parse_csv_rows,
    record_vote,
    run_jobs,
    run_ready_jobs,
    set_protocol,
)

BROWSER_HEADERS = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


@pytest.fixture(autouse=True)
def exports_directory(settings, tmp_path, monkeypatch):
    settings.MEDIA_ROOT = tmp_path
    monkeypatch.setattr(registry, "MAX_DIRECT_ROWS", 1)
    return tmp_path / "exports"


def replace_sleep(monkeypatch, callback):
    """Call `callback` in place of each sleep of a request that waits for its job."""
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda seconds: callback())
    monkeypatch.setattr(responses, "time", clock)


def request_csv_page(client, member, **filters):
    """Request the CSV as a browser does, and return the URL of the progress page."""
    return client.get(build_url("export", member, "csv"), filters, headers=BROWSER_HEADERS).url


@pytest.mark.parametrize(
    "target", [("export", "csv"), ("export", "ris"), ("audit_csv",), ("export_split",)]
)
def test_one_get_returns_what_a_direct_download_holds(client, owner, monkeypatch, target):
    record_vote(owner, get_pool_ids(owner)[0], "include")
    run_jobs()
    replace_sleep(monkeypatch, run_jobs)
    url = build_url(target[0], owner, *target[1:])
    from_job = client.get(url)
    monkeypatch.setattr(registry, "MAX_DIRECT_ROWS", 1000)
    direct = client.get(url)
    assert (type(from_job), isinstance(direct, FileResponse)) == (FileResponse, False)
    for header in ("Content-Type", "Content-Disposition"):
        assert from_job[header] == direct[header]
    assert get_response_body(from_job) == get_response_body(direct)
    assert not Export.objects.exists()


def test_a_browser_is_shown_progress_and_then_the_file(client, owner):
    request_csv_page(client, owner, order="year")
    page_url = request_csv_page(client, owner)
    assert request_csv_page(client, owner) == page_url  # a double click
    assert "1 earlier download of this review is prepared first" in client.get(page_url).text
    assert client.get(f"{page_url}file").status_code == 404
    run_jobs()
    assert f'content="0; url={page_url}file"' in client.get(page_url).text
    assert get_response_body(client.get(f"{page_url}file")).count(b"\r\n") == 31


def test_an_export_has_another_scope_than_the_imports_of_its_review(client, owner):
    request_csv_page(client, owner)
    assert Export.objects.get().job.scope != owner.review.sources.get().job.scope


def test_only_the_requester_gets_the_file_and_only_while_a_member(client, owner, exports_directory):
    ben = add_member(owner, "ben")
    bens_client = make_client(ben)
    file_url = request_csv_page(bens_client, ben) + "file"
    run_jobs()
    assert client.get(file_url).status_code == 404
    assert get_response_body(bens_client.get(file_url)).startswith(b"\xef\xbb\xbfrank")
    client.post(build_url("change_role", owner, ben.pk), {"remove": "yes"})
    assert bens_client.get(file_url).status_code == 404
    run_cleanup()
    assert list(exports_directory.iterdir()) == []


def test_a_file_is_withheld_once_blinding_is_restored(client, owner):
    set_blinding(member=owner, blinded=False)
    file_url = request_csv_page(client, owner) + "file"
    run_jobs()
    set_blinding(member=owner, blinded=True)
    assert "Download it again" in client.get(file_url).text


def test_an_archive_with_hidden_votes_needs_the_confirmation(client, owner, monkeypatch):
    set_protocol(owner, abstract_reviewers=2)
    record_vote(add_member(owner, "ben"), get_pool_ids(owner)[0], "include")
    replace_sleep(monkeypatch, run_jobs)
    rejected = client.post(build_url("archive", owner))
    assert (rejected.status_code, "Tick the box" in rejected.text) == (422, True)
    content = get_response_body(client.post(build_url("archive", owner), {"unblind": "on"}))
    assert b'"include"' in ZipFile(io.BytesIO(content)).read("labels.jsonl")
    assert owner.review.events.filter(kind="archive").count() == 1


def test_a_file_expires_and_is_in_no_backup(client, owner, exports_directory):
    request_csv_page(client, owner)
    run_jobs()
    run_cleanup()
    (path,) = exports_directory.iterdir()
    assert path not in list_stored_files()
    Export.objects.update(created_at=timezone.now() - timedelta(minutes=61))
    run_cleanup()
    assert not path.exists()
    assert not Job.objects.filter(task="exports.write").exists()


def test_exports_are_deleted_with_their_review(
    client, owner, exports_directory, django_capture_on_commit_callbacks
):
    request_csv_page(client, owner)
    run_jobs()
    with django_capture_on_commit_callbacks(execute=True):
        delete_review(member=owner, typed_title="Falls")
    assert list(exports_directory.iterdir()) == []


def test_a_users_exports_are_limited(client, owner):
    for index in range(MAX_EXPORTS_PER_USER):
        request_csv_page(client, owner, page=index)
    assert client.get(build_url("export", owner, "csv")).status_code == 429
    run_jobs()
    oldest_id = Export.objects.earliest("pk").pk
    request_csv_page(client, owner)
    assert Export.objects.filter(pk__gt=oldest_id).count() == Export.objects.count() == 10


def test_the_threads_that_wait_for_a_user_are_limited(client, owner):
    with ExitStack() as stack:
        for _ in range(MAX_WAITING_THREADS_PER_USER):
            stack.enter_context(reserve_waiting_thread(owner.user_id))
        response = client.get(build_url("export", owner, "csv"))
    assert (response.status_code, response["Retry-After"]) == (429, "30")


def test_a_request_does_not_wait_without_a_worker(client, owner, monkeypatch):
    monkeypatch.setattr(responses, "WORKER_TIMEOUT_SECONDS", 0)
    response = client.get(build_url("export", owner, "csv"))
    assert (response.status_code, "No worker" in response.text) == (503, True)
    assert not Job.objects.filter(task="exports.write").exists()


def test_a_data_set_a_strategys_ranking_and_a_training_set_are_exported(db, monkeypatch):
    owner = make_labelled_review(make_user("ada", is_superuser=True), "Statins")
    add_records(owner, generate_records(3))
    training = add_records(owner, generate_records(4, seed=1))
    owner.review.sources.filter(pk=training.pk).update(kind="training")
    data = f"review:{owner.review_id}"
    transfer = request_transfer(
        user=owner.user, data=data, review_id=owner.review_id, learner="knn"
    )
    run_jobs()
    dataset = launch_imbalance(user=owner.user, data=[data], learners=["knn"]).datasets.get()
    replace_sleep(monkeypatch, lambda: run_ready_jobs("imports"))
    for url, expected_count in [
        (reverse("experiments:benchmark_data", args=[dataset.pk]), dataset.size),
        (reverse("experiments:transfer_csv", args=[transfer.pk]), 3),
        (build_url("download_training_set", owner, training.pk), 4),
    ]:
        response = make_client(owner).get(url)
        assert isinstance(response, FileResponse)
        assert len(parse_csv_rows(response)) == expected_count
