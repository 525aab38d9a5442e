"""Enqueuing, cancelling and retrying jobs."""

from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from citesift.jobs.models import ACTIVE_STATES, Job, JobState
from citesift.jobs.notifications import notify_workers
from citesift.jobs.registry import JobType


def build_job(job_type: JobType, arguments: dict[str, Any], *, scope: str, key: str = "") -> Job:
    """Return an unsaved job. `arguments` must have exactly the keys that `job_type` declares."""
    job_type.validate_arguments(arguments)
    return Job(task=job_type.name, lane=job_type.queue, scope=scope, key=key, arguments=arguments)


def enqueue_job(job_type: JobType, *, scope: str, **arguments: object) -> Job:
    """Store a job, which a worker runs once the current transaction has committed."""
    return _save_job(build_job(job_type, arguments, scope=scope))


def enqueue_once(job_type: JobType, *, scope: str, key: str, **arguments: object) -> None:
    """Enqueue unless a job with `key` is queued. The row is deleted when the job succeeds."""
    # An UPDATE locks the row, so no worker starts the job before our changes are visible to it.
    if not Job.objects.filter(key=key, state=JobState.QUEUED).update(key=key):
        _save_job(build_job(job_type, arguments, scope=scope, key=key))


def _save_job(job: Job) -> Job:
    job.save()
    transaction.on_commit(partial(notify_workers, str(job.lane)))
    return job


def cancel_jobs(jobs: QuerySet[Job]) -> None:
    """Cancel `jobs`. A running one stops at its next lease renewal, and commits nothing more."""
    jobs.filter(state__in=ACTIVE_STATES).update(state=JobState.CANCELLED)
    jobs.filter(state=JobState.FAILED).update(may_retry=False)


def retry_jobs(jobs: QuerySet[Job]) -> int:
    """Requeue those of `jobs` that failed or were cancelled, and return their count."""
    ended_jobs = jobs.filter(state__in=[JobState.FAILED, JobState.CANCELLED])
    queues = set(ended_jobs.values_list("lane", flat=True))
    requeued_count = ended_jobs.update(
        state=JobState.QUEUED, interruptions=0, error="", progress=0, message=""
    )
    for queue in queues:
        transaction.on_commit(partial(notify_workers, queue))
    return requeued_count
