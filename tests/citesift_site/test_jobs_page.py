import threading
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from citesift.jobs import heartbeats, notifications
from citesift.jobs.leases import claim_job, release_expired_leases
from citesift.jobs.models import Job, Queue, Worker
from screening.imports.actions import request_reimport, upload_files
from screening.reviews.synthetic_records import generate_records
from tests.reviews import add_member, as_csv, build_url, make_client, run_jobs


@pytest.fixture
def admin(owner):
    owner.user.is_superuser = True
    owner.user.save()
    return owner


def upload_content(member, content):
    (source,) = upload_files(member=member, files=[ContentFile(content, name="search.csv")])
    return source


def fail_import_with_missing_file(member):
    """Fail an import by moving its file. Return the source and a function that undoes the move."""
    source = upload_content(member, as_csv(generate_records(3)))
    path = Path(source.file.path)
    moved = path.rename(f"{path}.away")
    run_jobs()
    return source, lambda: moved.rename(path)


def create_worker_row(name, role, age):
    Worker.objects.create(name=name, role=role, seen_at=timezone.now() - age)


def test_the_page_shows_who_is_alive_what_they_do_and_which_lane_has_nobody(admin, client):
    heartbeats.record_heartbeat(Queue.IMPORTS)
    create_worker_row("old-host:7", Queue.RANKING, timedelta(minutes=5))
    create_worker_row("gone-host:8", Queue.RANKING, timedelta(days=2))
    source = upload_content(admin, b"title\nA trial\n")
    claim_job(Queue.IMPORTS)
    release_expired_leases()
    page = client.get("/jobs/")
    assert [
        (status.worker.name, status.is_alive, status.job)
        for status, _ in page.context["worker_rows"]
    ] == [
        (heartbeats.get_worker_name(), True, source.job),
        ("old-host:7", False, None),
    ]
    assert "No worker is alive for ranking" in page.text
    assert "No worker is alive for imports" not in page.text


def test_an_infrastructure_error_can_be_retried_once_it_is_fixed(admin, client):
    source, restore_file = fail_import_with_missing_file(admin)
    retry_url = f"/jobs/{source.job_id}/retry/"
    page = client.get("/jobs/").text
    assert "share one uploads folder" in page
    assert retry_url in page
    assert ">Retry<" in client.get(build_url("sources", admin)).text
    restore_file()
    assert "is queued again" in client.post(retry_url, follow=True).text
    assert "is not waiting for a retry" in client.post(retry_url, follow=True).text
    run_jobs()
    assert source.citations.count() == 3


def test_a_file_that_is_refused_gets_no_retry(admin, client):
    source = upload_content(admin, b"")
    run_jobs()
    assert "Another try would not help" in client.get("/jobs/").text
    for page in ("/jobs/", build_url("sources", admin)):
        assert ">Retry<" not in client.get(page).text
    client.post(f"/jobs/{source.job_id}/retry/")
    assert Job.objects.get(pk=source.job_id).state == "failed"


def test_a_failure_that_another_job_has_taken_over_cannot_be_retried(admin, client):
    source, restore_file = fail_import_with_missing_file(admin)
    failed_job_id = source.job_id
    restore_file()
    request_reimport(member=admin, source=source, options={})
    client.post(f"/jobs/{failed_job_id}/retry/")
    assert Job.objects.get(pk=failed_job_id).state == "failed"


def test_users_are_told_of_missing_workers_at_no_query(
    owner, monkeypatch, django_assert_num_queries
):
    monkeypatch.setattr(heartbeats, "_unserved_queues", [])
    reviewer = make_client(add_member(owner, "ben"))
    heartbeats.record_heartbeat(Queue.IMPORTS)
    heartbeats.refresh_worker_status()
    with django_assert_num_queries(0):
        assert heartbeats.get_worker_status_context(None) == {
            "unserved_lanes": ["ranking", "benchmarks"]
        }
    screen_url = build_url("screen", owner, "abstract")
    for page in (
        reviewer.get("/"),
        reviewer.get(screen_url),
        reviewer.get(screen_url, HTTP_X_DECK="1"),
    ):
        assert page.text.count("No worker is running for ranking") == 1

    create_worker_row("host:1", Queue.RANKING, timedelta())
    heartbeats.refresh_worker_status()
    assert "No worker" not in reviewer.get(screen_url).text
    assert "No worker is running for benchmarks" in reviewer.get("/benchmarks/").text


def test_no_request_waits_for_redis_and_calls_do_not_pile_up(settings, monkeypatch):
    settings.REDIS_URL = f"redis://127.0.0.1:{settings.CLOSED_PORT}/0"
    has_responded, sent = threading.Event(), []
    monkeypatch.setattr(notifications, "_pending_queues", set())
    monkeypatch.setattr(
        notifications,
        "send_wakeup_message",
        lambda queue: sent.append((queue, has_responded.wait(20))),
    )
    for queue in ["ranking", "imports"] * 50:
        notifications.notify_workers(queue)
    has_responded.set()
    notifications._sender.submit(int).result(timeout=60)
    assert sent == [("ranking", True), ("imports", True)]
