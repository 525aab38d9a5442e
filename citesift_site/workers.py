"""Worker processes, each for one queue, and the parent that replaces any that exits.

With Redis, a child is a Celery worker. Without it, a child calls the Celery task directly.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from functools import partial
from importlib import import_module
from multiprocessing.process import BaseProcess
from multiprocessing.synchronize import Semaphore

from django.conf import settings

from citesift.isolation import start_idle_child
from citesift.jobs.errors import suppress_database_errors
from citesift_site.processes import run_periodically, start_daemon_thread, start_django

SPAWN = multiprocessing.get_context("spawn")
POLL_SECONDS = 1.0  # finds jobs queued by a process that holds no semaphore
POLLS_PER_LEASE = 20  # with Redis; finds jobs whose message was lost
CACHE_PRUNING_SECONDS = 60
START_TIMEOUT_SECONDS = 30  # after this, the site starts even if a worker is not ready
# Imported at start-up, so that the first import job and the first ranking do not wait for them.
PRELOADED_MODULES = {
    "imports": [
        "screening.imports.tasks.files",
        "screening.duplicates.tasks",
        "screening.exports.tasks",
        "citesift.bibliography.formats.text",
    ],
    "ranking": ["screening.ranking.tasks.stale_rankings"],
}
# Web requests have priority. A much higher value would starve a job that holds the write lock.
NICENESS = {"ranking": 3, "imports": 4, "benchmarks": 10}
WakeupSemaphores = dict[str, Semaphore]
log = logging.getLogger(__name__)


class WorkerPool:
    def __init__(self, queues: list[str]) -> None:
        """Start one worker for each entry of `queues`."""
        self.semaphores = (
            {} if settings.REDIS_URL else {queue: SPAWN.Semaphore(0) for queue in queues}
        )
        self.ready_semaphore = None if settings.REDIS_URL else SPAWN.Semaphore(0)
        register_semaphores(self.semaphores)
        self.children_lock = threading.Lock()
        self.children = [self._spawn_worker(queue) for queue in queues]

    def _spawn_worker(self, queue: str) -> BaseProcess:
        child = SPAWN.Process(
            target=run_worker,
            args=(queue, self.semaphores, self.ready_semaphore),
            name=queue,
            daemon=True,
        )
        child.start()
        return child

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        for _ in self.children:
            if self.ready_semaphore:
                self.ready_semaphore.acquire(timeout=max(0, deadline - time.monotonic()))

    def replace_dead_workers(self) -> None:
        from citesift.jobs.heartbeats import get_worker_name
        from citesift.jobs.leases import release_worker

        with self.children_lock:
            for index, child in enumerate(self.children):
                if not child.is_alive():
                    release_worker(get_worker_name(child.pid))
                    log.warning(
                        "The %s worker ended (%s); starting another.", child.name, child.exitcode
                    )
                    self.children[index] = self._spawn_worker(child.name)

    def stop_workers(self) -> None:
        """Kill the workers and requeue their jobs, which can restart from any point."""
        from citesift.jobs.heartbeats import get_worker_name
        from citesift.jobs.leases import requeue_worker_jobs

        with self.children_lock:  # so that a supervising thread replaces none of them
            children, self.children = self.children, []
        for child in children:
            child.kill()
            child.join()
        with suppress_database_errors():
            requeue_worker_jobs([get_worker_name(child.pid) for child in children])


def register_semaphores(semaphores: WakeupSemaphores) -> None:
    from citesift.jobs.notifications import set_notifier

    if semaphores:
        set_notifier(lambda queue: semaphores[queue].release())


def run_worker(queue: str, semaphores: WakeupSemaphores, ready_semaphore: Semaphore | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl+C
    start_daemon_thread(terminate_with_parent)
    start_django()
    from citesift.jobs import tasks
    from citesift.jobs.heartbeats import HEARTBEAT_SECONDS, record_heartbeat

    register_semaphores(semaphores)
    start_daemon_thread(run_periodically, partial(record_heartbeat, queue), HEARTBEAT_SECONDS)
    for module_name in PRELOADED_MODULES.get(queue, []):
        import_module(module_name)
    if hasattr(os, "nice"):
        os.nice(NICENESS[queue])  # before job threads start: Linux keeps it for each thread
    if queue == "imports":  # after `nice`, which the child inherits
        start_idle_child("citesift.bibliography.isolated")
    if queue == "ranking":
        from screening.ranking.tasks.training import release_unused_features

        start_daemon_thread(run_periodically, release_unused_features, CACHE_PRUNING_SECONDS)
    poll_queue = partial(tasks.process_queue.apply, args=[queue])
    if ready_semaphore is None:
        start_daemon_thread(run_periodically, poll_queue, settings.LEASE_SECONDS / POLLS_PER_LEASE)
        return run_celery_worker(queue)
    ready_semaphore.release()
    while True:
        poll_queue()
        semaphores[queue].acquire(timeout=POLL_SECONDS)


def run_celery_worker(queue: str) -> None:
    """Use the solo pool, because the task only starts jobs in this process's threads."""
    from citesift.jobs.celery import app

    os.environ["CELERY_SKIP_CHECKS"] = "1"  # they would load every view
    options = "--pool=solo --without-gossip --without-mingle --without-heartbeat"
    app.worker_main(["--quiet", "worker", f"--queues={queue}", *options.split()])


def terminate_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
