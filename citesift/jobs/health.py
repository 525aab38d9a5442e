"""The state of workers, queues and failed jobs, for the jobs page."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db.models import Count, Min, QuerySet

from citesift.jobs.heartbeats import IS_ALIVE, SWEEPER_ROLE
from citesift.jobs.leases import get_running_jobs
from citesift.jobs.models import Job, JobState, Queue, Worker


@dataclass(frozen=True)
class WorkerHealth:
    worker: Worker
    is_alive: bool
    job: Job | None


@dataclass(frozen=True)
class QueueHealth:
    name: str
    worker_count: int
    queued_count: int
    oldest_created_at: datetime | None


def list_worker_health() -> list[WorkerHealth]:
    jobs_by_worker = {job.worker: job for job in get_running_jobs()}
    return [
        WorkerHealth(worker, worker.is_alive, jobs_by_worker.get(worker.name))
        for worker in Worker.objects.annotate(is_alive=IS_ALIVE).order_by("-is_alive", "role", "pk")
    ]


def list_queue_health(workers: list[WorkerHealth]) -> list[QueueHealth]:
    worker_counts = Counter(status.worker.role for status in workers if status.is_alive)
    queued_jobs = Job.objects.filter(state=JobState.QUEUED).values_list("lane")
    backlogs = {
        queue: (queued_count, oldest_created_at)
        for queue, queued_count, oldest_created_at in queued_jobs.annotate(
            Count("pk"), Min("created_at")
        )
    }
    return [
        QueueHealth(queue, worker_counts[queue], *backlogs.get(queue, (0, None)))
        for queue in Queue.values
    ]


def is_sweeper_missing(workers: list[WorkerHealth]) -> bool:
    """Return False without Redis, because `citesift serve` then releases expired leases itself."""
    has_sweeper = any(status.is_alive and status.worker.role == SWEEPER_ROLE for status in workers)
    return bool(settings.REDIS_URL) and not has_sweeper


def get_failed_jobs() -> QuerySet[Job]:
    return Job.objects.filter(state=JobState.FAILED).order_by("-failed_at", "-pk")
