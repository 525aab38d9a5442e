from datetime import timedelta

import pytest
from django.utils import timezone

from citesift.jobs.leases import claim_job, release_expired_leases, requeue_all_running_jobs
from citesift.jobs.models import Job, Queue
from citesift.jobs.queue import cancel_jobs, enqueue_job, enqueue_once, retry_jobs
from citesift.jobs.registry import register_job_type
from citesift.jobs.runner import JobError, run_job
from tests.reviews import run_ready_jobs

pytestmark = pytest.mark.django_db
IMPORT_JOB = register_job_type(
    "test.write_message", f"{__name__}.write_message", Queue.IMPORTS, "text"
)
RANKING_JOB = register_job_type("test.rank", f"{__name__}.write_message", Queue.RANKING, "text")
BENCHMARK_JOB = register_job_type("test.run", f"{__name__}.write_message", Queue.BENCHMARKS, "text")


def write_message(context, text):
    with context.open_transaction():
        Job.objects.filter(pk=context.job.pk).update(message=text)


def raise_job_error(context):
    raise JobError("The file is empty.")


def raise_value_error(context):
    raise ValueError("secret detail")


def expire_leases():
    Job.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    release_expired_leases()


def test_a_queue_runs_only_its_own_jobs():
    enqueue_job(BENCHMARK_JOB, scope="a", text="slow")
    enqueue_job(RANKING_JOB, scope="a", text="quick")
    run_ready_jobs(Queue.RANKING)
    assert list(Job.objects.order_by("pk").values_list("state", "message")) == [
        ("queued", ""),
        ("done", "quick"),
    ]


def test_queued_requests_merge_and_one_during_a_run_waits_for_it():
    for _ in range(3):
        enqueue_once(RANKING_JOB, scope="a", key="k", text="")
    running_job = claim_job(Queue.RANKING)
    assert Job.objects.count() == 1
    enqueue_once(RANKING_JOB, scope="a", key="k", text="")
    assert claim_job(Queue.RANKING) is None
    run_job(running_job)
    assert claim_job(Queue.RANKING).pk != running_job.pk


def test_a_worker_that_lost_its_lease_writes_nothing():
    job = enqueue_job(IMPORT_JOB, scope="a", text="written")
    stale_attempt = claim_job(Queue.IMPORTS)
    expire_leases()
    current_attempt = claim_job(Queue.IMPORTS)
    run_job(stale_attempt)
    job.refresh_from_db()
    assert job.state == "running"
    assert job.message == ""
    run_job(current_attempt)
    job.refresh_from_db()
    assert job.state == "done"
    assert job.message == "written"


def test_a_job_that_kills_three_workers_fails_visibly_and_can_be_retried():
    job = enqueue_job(IMPORT_JOB, scope="a", text="")
    for _ in range(3):
        assert claim_job(Queue.IMPORTS)
        expire_leases()
    job.refresh_from_db()
    assert job.state == "failed"
    assert "stopped 3 times" in job.error
    retry_jobs(Job.objects.all())
    run_ready_jobs(Queue.IMPORTS)
    assert Job.objects.get().state == "done"


def test_restarting_the_site_does_not_count_against_a_job():
    enqueue_job(IMPORT_JOB, scope="a", text="")
    for _ in range(5):
        assert claim_job(Queue.IMPORTS)
        requeue_all_running_jobs()


def test_a_cancelled_job_publishes_nothing():
    enqueue_job(IMPORT_JOB, scope="a", text="written")
    job = claim_job(Queue.IMPORTS)
    cancel_jobs(Job.objects.all())
    run_job(job)
    job.refresh_from_db()
    assert job.state == "cancelled"
    assert job.message == ""


def test_failures_give_a_reason_and_leave_the_queue_working():
    for name in ("raise_job_error", "raise_value_error"):
        enqueue_job(
            register_job_type(f"test.{name}", f"{__name__}.{name}", Queue.IMPORTS), scope="a"
        )
    enqueue_job(IMPORT_JOB, scope="a", text="")
    run_ready_jobs(Queue.IMPORTS)
    rejected_job, crashed_job, last_job = Job.objects.order_by("pk")
    assert rejected_job.error == "The file is empty."
    assert "ValueError" in crashed_job.error
    assert "secret" not in crashed_job.error
    assert last_job.state == "done"
