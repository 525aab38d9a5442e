"""Races that SQLite's single writer rules out. Each is forced, by holding one transaction open."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.test import Client

from citesift.accounts.first_administrator import get_setup_path
from citesift.accounts.models import User
from citesift.jobs.leases import claim_job
from citesift.jobs.models import Job, Queue
from citesift.jobs.queue import enqueue_once
from citesift.jobs.runner import run_job
from screening.core.locks import lock_review
from screening.imports.actions import choose_decisions, upload_files
from screening.ranking.job_types import REFRESH_STALE_RANKINGS
from screening.retrieval.client import wait_for_rate_limit
from screening.retrieval.models import Turn
from screening.reviews.deletion import delete_review
from screening.reviews.synthetic_records import generate_records
from tests.faults.harness import build_account_fields
from tests.reviews import as_csv, make_review, run_jobs
from tests.site import TIMEOUT_SECONDS, wait_until

pytestmark = [pytest.mark.only_on_servers, pytest.mark.django_db(transaction=True)]


def count_blocked_locks():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]


@contextmanager
def open_racing_transaction():
    """Open a transaction, and yield a function that starts a call on another connection.

    That function returns the call's future once the call has finished or is blocked by a lock.
    """

    def run_and_disconnect(call):
        try:
            return call()
        finally:
            connection.close()

    def start_concurrently(call):
        future = pool.submit(run_and_disconnect, call)
        wait_until(lambda: future.done() or count_blocked_locks(), poll_interval=0.01)
        return future

    with ThreadPoolExecutor() as pool, transaction.atomic():
        yield start_concurrently


def enqueue_keyed_job(key="k"):
    enqueue_once(REFRESH_STALE_RANKINGS, scope="review:0", key=key, review_id=0)


def test_of_two_workers_one_gets_the_job():
    enqueue_keyed_job()
    with open_racing_transaction() as start_concurrently:
        assert claim_job(Queue.RANKING)
        competitor = start_concurrently(lambda: claim_job(Queue.RANKING))
    assert competitor.result(TIMEOUT_SECONDS) is None


def test_two_jobs_with_one_key_never_run_together():
    first, second = (Job.objects.create(task="task", lane=Queue.RANKING, key="k") for _ in "12")
    with open_racing_transaction() as start_concurrently:
        Job.objects.filter(pk=second.pk).update(state="running")
        competitor = start_concurrently(lambda: claim_job(Queue.RANKING))
    assert competitor.result(TIMEOUT_SECONDS) is None
    first.refresh_from_db()
    assert first.state == "queued"


def test_a_request_that_merges_keeps_the_job_from_starting_before_it_commits():
    enqueue_keyed_job()
    with open_racing_transaction() as start_concurrently:
        enqueue_keyed_job()
        worker = start_concurrently(lambda: claim_job(Queue.RANKING))
        assert not worker.done()
    assert worker.result(TIMEOUT_SECONDS)


def test_a_request_that_just_misses_a_job_queues_another():
    enqueue_keyed_job()
    with open_racing_transaction() as start_concurrently:
        claim_job(Queue.RANKING)
        late_request = start_concurrently(enqueue_keyed_job)
    late_request.result(TIMEOUT_SECONDS)
    assert sorted(Job.objects.values_list("state", flat=True)) == ["queued", "running"]


def test_cancelling_a_job_that_waits_for_the_review_is_no_deadlock(ada):
    owner = make_review(ada, generate_records(5))
    source = owner.review.sources.get()
    choose_decisions(member=owner, source=source, decisions="include")
    job = claim_job(Queue.IMPORTS)
    with open_racing_transaction() as start_concurrently:
        lock_review(owner.review)
        worker = start_concurrently(lambda: run_job(job))
        choose_decisions(member=owner, source=source, decisions="exclude")
    worker.result(TIMEOUT_SECONDS)
    run_jobs()
    assert list(owner.review.labels.values_list("verdict", flat=True)) == ["exclude"] * 5
    job.refresh_from_db()
    assert job.state == "cancelled"


@pytest.mark.parametrize("queue", [Queue.IMPORTS, Queue.RANKING])
def test_a_job_whose_review_is_deleted_under_it_ends_quietly(ada, queue, caplog):
    owner = make_review(ada)
    upload_files(
        member=owner, files=[ContentFile(as_csv(generate_records(5) * 2), name="twice.csv")]
    )
    run_job(claim_job(Queue.IMPORTS))
    job = claim_job(queue)  # the search for duplicates, or the first ranking
    with open_racing_transaction() as start_concurrently:
        delete_review(member=owner, typed_title="Falls")
        worker = start_concurrently(lambda: run_job(job))
    worker.result(TIMEOUT_SECONDS)
    assert Job.objects.get(pk=job.pk).state == "cancelled"
    assert caplog.records == []


def test_the_setup_link_makes_one_administrator():
    path = get_setup_path()
    with open_racing_transaction() as start_concurrently:
        Client().post(path, build_account_fields("ada"))
        competitor = start_concurrently(lambda: Client().post(path, build_account_fields("eve")))
    assert competitor.result(TIMEOUT_SECONDS).status_code == 404
    assert User.objects.get().username == "ada"


def test_workers_that_ask_a_service_at_once_get_different_delays(monkeypatch):
    delays = {}
    monkeypatch.setattr("screening.retrieval.client.time", lambda: 1000)
    monkeypatch.setattr(
        "screening.retrieval.client.sleep",
        lambda seconds: delays.setdefault(threading.get_ident(), seconds),
    )
    with open_racing_transaction() as start_concurrently:
        wait_for_rate_limit("pubmed", 5)
        competitor = start_concurrently(lambda: wait_for_rate_limit("pubmed", 5))
    competitor.result(TIMEOUT_SECONDS)
    assert sorted(delays.values()) == [0, 5]
    assert Turn.objects.get().next_at == 1010
