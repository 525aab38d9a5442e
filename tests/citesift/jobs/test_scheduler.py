from types import SimpleNamespace

import pytest

from citesift.jobs.models import Job, Queue
from citesift.jobs.queue import enqueue_job
from citesift.jobs.registry import register_job_type
from citesift.jobs.scheduler import MAX_COMPUTING_JOBS, MAX_NETWORK_JOBS_PER_SCOPE, JobScheduler

pytestmark = pytest.mark.django_db(transaction=True)
FUNCTION_PATH = f"{__name__}.do_nothing"
IMPORT_JOB = register_job_type("test.compute", FUNCTION_PATH, Queue.IMPORTS)
NETWORK_JOB = register_job_type("test.wait", FUNCTION_PATH, Queue.IMPORTS, waits_on_network=True)
BENCHMARK_JOB = register_job_type("test.cell", FUNCTION_PATH, Queue.BENCHMARKS)


def do_nothing(context):
    pass


def start_scheduler(queue):
    """Return the list of (function, job) that the scheduler submits. None runs until called."""
    scheduler, submissions = JobScheduler(queue), []
    scheduler._executor = SimpleNamespace(submit=lambda *call: submissions.append(call))
    scheduler.start_ready_jobs()
    return submissions


def test_reviews_run_side_by_side_and_the_jobs_of_one_review_in_order():
    first, second, other = (enqueue_job(IMPORT_JOB, scope=scope) for scope in "aab")
    submissions = start_scheduler(Queue.IMPORTS)
    assert [job for _, job in submissions] == [first, other]
    run_job, job = submissions[0]
    run_job(job)
    assert [job for _, job in submissions] == [first, other, second]


def test_jobs_that_wait_on_a_network_leave_every_computing_slot_free():
    for _ in range(MAX_NETWORK_JOBS_PER_SCOPE + 1):
        enqueue_job(NETWORK_JOB, scope="0")
    for index in range(MAX_COMPUTING_JOBS[Queue.IMPORTS] + 1):
        enqueue_job(IMPORT_JOB, scope=str(index))
    tasks = [job.task for _, job in start_scheduler(Queue.IMPORTS)]
    assert tasks.count(NETWORK_JOB.name) == MAX_NETWORK_JOBS_PER_SCOPE
    assert tasks.count(IMPORT_JOB.name) == MAX_COMPUTING_JOBS[Queue.IMPORTS]


def test_a_later_scope_does_not_wait_for_the_backlog_of_an_earlier_one():
    for scope in "aaaabbc":
        enqueue_job(BENCHMARK_JOB, scope=scope)
    submissions = start_scheduler(Queue.BENCHMARKS)
    for run_job, job in submissions:  # each call appends the next submission
        run_job(job)
    assert "".join(job.scope for _, job in submissions) == "abcabaa"


def test_jobs_that_one_crash_interrupted_are_repeated_one_at_a_time():
    first, second = (enqueue_job(IMPORT_JOB, scope=scope) for scope in "ab")
    Job.objects.update(interruptions=1)
    newer = enqueue_job(IMPORT_JOB, scope="c")
    submissions = start_scheduler(Queue.IMPORTS)
    assert [job for _, job in submissions] == [first, newer]
    run_job, job = submissions[0]
    run_job(job)
    assert submissions[-1][1] == second
