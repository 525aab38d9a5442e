"""Worker liveness. Each worker updates its row six times in one lease period."""

import os
import socket
from datetime import timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest

from citesift.jobs.models import Queue, Worker

SWEEPER_ROLE = "sweeper"  # the other roles are the queue names
HEARTBEAT_SECONDS = settings.LEASE_SECONDS / 6
IS_ALIVE = Q(seen_at__gt=Now() - timedelta(seconds=3 * HEARTBEAT_SECONDS))
WORKER_RETENTION = timedelta(days=1)

_unserved_queues: list[str] = []


def get_worker_name(pid: int | None = None) -> str:
    return f"{socket.gethostname()}:{pid or os.getpid()}"


def record_heartbeat(role: str) -> None:
    Worker.objects.bulk_create(
        [Worker(name=get_worker_name(), role=role, seen_at=Now())],
        update_conflicts=True,
        unique_fields=["name"],
        update_fields=["role", "seen_at"],
    )


def get_live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(IS_ALIVE)


def delete_stale_workers() -> None:
    stale_workers = Worker.objects.filter(seen_at__lt=Now() - WORKER_RETENTION)
    if stale_workers.exists():
        stale_workers.delete()


def refresh_worker_status() -> None:
    """Cache the queues without a live worker, so that pages show them without a query."""
    global _unserved_queues
    live_roles = set(get_live_workers().values_list("role", flat=True))
    _unserved_queues = [queue for queue in Queue.values if queue not in live_roles]


def get_worker_status_context(request: HttpRequest) -> dict[str, list[str]]:
    """A context processor that provides the cached names of the queues without a worker."""
    return {"unserved_lanes": _unserved_queues}
