"""Claiming jobs under a lease, and recovering them when their workers exit."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import cache

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import F, Min, QuerySet
from django.db.models.functions import Now

from citesift.jobs.heartbeats import delete_stale_workers, get_worker_name
from citesift.jobs.models import Job, JobState, Worker
from citesift.jobs.notifications import notify_workers
from citesift.text import remove_nul

# Leases use the database's clock, because the workers' clocks may differ.
LEASE_EXPIRY = Now() + timedelta(seconds=settings.LEASE_SECONDS)
MAX_INTERRUPTIONS = 3
WORKER_DIED = (
    f"The worker stopped {MAX_INTERRUPTIONS} times while doing this, perhaps for lack of memory. "
    "Try again, or ask your administrator to look at the log."
)


def get_running_jobs() -> QuerySet[Job]:
    return Job.objects.filter(state=JobState.RUNNING)


def get_ready_jobs() -> QuerySet[Job]:
    busy_keys = get_running_jobs().exclude(key="").values("key")
    return Job.objects.filter(state=JobState.QUEUED).exclude(key__in=busy_keys)


@cache
def compile_next_jobs_query(queue: str) -> tuple[str, tuple]:
    """Compile once, because that takes longer than the query, which runs three times a job."""
    groups = get_ready_jobs().filter(lane=queue).values("scope", "task")
    oldest_ids = groups.annotate(oldest_id=Min("pk")).values("oldest_id")
    return Job.objects.filter(pk__in=oldest_ids).order_by("pk").query.sql_with_params()


def list_next_jobs(queue: str) -> list[Job]:
    """Return the oldest ready job of each scope and type in `queue`, oldest first."""
    return list(Job.objects.raw(*compile_next_jobs_query(queue)))


def select_oldest_job(jobs: list[Job]) -> Job | None:
    return jobs[0] if jobs else None


def claim_job(
    queue: str, select_job: Callable[[list[Job]], Job | None] = select_oldest_job
) -> Job | None:
    """Claim the job that `select_job` returns. The conditional UPDATE succeeds for one worker."""
    while job := select_job(list_next_jobs(queue)):
        unclaimed_row = get_ready_jobs().filter(pk=job.pk, attempt=job.attempt)
        job.attempt += 1
        # The unique constraint fails if another worker has just claimed a job with the same key.
        with suppress(IntegrityError), transaction.atomic():
            if unclaimed_row.update(
                state=JobState.RUNNING,
                attempt=job.attempt,
                worker=get_worker_name(),
                lease_until=LEASE_EXPIRY,
            ):
                return job
    return None


def fail_jobs(jobs: QuerySet[Job], error: str, *, may_retry: bool = True) -> None:
    error = remove_nul(error)  # it may quote a file, and PostgreSQL stores no NUL
    jobs.update(state=JobState.FAILED, error=error, may_retry=may_retry, failed_at=Now())


def release_jobs(jobs: QuerySet[Job], error: str = WORKER_DIED) -> None:
    """Requeue interrupted `jobs`. Those that reach MAX_INTERRUPTIONS fail with `error`."""
    # A read comes first, so that an idle sweep takes no write lock.
    for queue in set(jobs.values_list("lane", flat=True)):
        queue_jobs = jobs.filter(lane=queue)
        fail_jobs(queue_jobs.filter(interruptions__gte=MAX_INTERRUPTIONS - 1), error)
        queue_jobs.update(state=JobState.QUEUED, interruptions=F("interruptions") + 1)
        notify_workers(queue)


def release_worker(worker_name: str) -> None:
    release_jobs(get_running_jobs().filter(worker=worker_name))
    Worker.objects.filter(name=worker_name).delete()


def requeue_worker_jobs(worker_names: list[str]) -> None:
    """Requeue the jobs of stopped workers without counting an interruption, and delete the rows
    of `worker_names`."""
    get_running_jobs().filter(worker__in=worker_names).update(state=JobState.QUEUED)
    Worker.objects.filter(name__in=worker_names).delete()


def requeue_all_running_jobs() -> None:
    """Requeue every running job. Call it only when no worker is alive."""
    job_worker_names = get_running_jobs().values_list("worker", flat=True)
    requeue_worker_jobs([*job_worker_names, *Worker.objects.values_list("name", flat=True)])


def release_expired_leases() -> None:
    """Release the jobs whose leases have expired, and delete the rows of long-dead workers."""
    release_jobs(get_running_jobs().filter(lease_until__lt=Now()))
    delete_stale_workers()
