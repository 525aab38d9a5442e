"""Shares one worker between reviews, by running their jobs side by side in threads."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from citesift.jobs.errors import suppress_database_errors
from citesift.jobs.leases import claim_job
from citesift.jobs.models import Job, Queue
from citesift.jobs.registry import JOB_TYPES
from citesift.jobs.runner import run_job

# Each thread uses one database connection. Benchmarks run in parallel as separate processes.
MAX_COMPUTING_JOBS = {Queue.RANKING: 6, Queue.IMPORTS: 6, Queue.BENCHMARKS: 1}
# Jobs that wait on a network have their own limits, so a hanging service blocks no other job.
MAX_NETWORK_JOBS, MAX_NETWORK_JOBS_PER_SCOPE = 12, 3


def is_network_job(job: Job) -> bool:
    return job.task in JOB_TYPES and JOB_TYPES[job.task].waits_on_network


class JobScheduler:
    """Runs the jobs of `queue`. A scope has at most one computing job running at a time."""

    def __init__(self, queue: str) -> None:
        self.queue, self._max_computing_count = queue, MAX_COMPUTING_JOBS[Queue(queue)]
        self._executor = ThreadPoolExecutor(self._max_computing_count + MAX_NETWORK_JOBS, queue)
        self._lock = threading.Lock()  # guards the attributes below
        self._computing_counts, self._network_counts = Counter[str](), Counter[str]()  # by scope
        self._repeated_job_ids: set[int] = set()  # running computing jobs that were interrupted
        self._start_counter = itertools.count(1)
        self._last_start_numbers: dict[str, int] = {}  # by scope

    def start_ready_jobs(self) -> None:
        """Claim and start as many jobs as the limits allow. Does not wait for them."""
        with self._lock, suppress_database_errors():
            while job := claim_job(self.queue, self._select_job):
                self._get_running_counts(job)[job.scope] += 1
                if job.interruptions and not is_network_job(job):
                    self._repeated_job_ids.add(job.pk)
                self._last_start_numbers[job.scope] = next(self._start_counter)
                self._executor.submit(self._run_job, job)

    def _select_job(self, jobs: list[Job]) -> Job | None:
        """Return the oldest startable job of the scope that was served least recently."""
        return min(
            filter(self._has_capacity, jobs),
            key=lambda job: (self._last_start_numbers.get(job.scope, 0), job.pk),
            default=None,
        )

    def _get_running_counts(self, job: Job) -> Counter[str]:
        return self._network_counts if is_network_job(job) else self._computing_counts

    def _has_capacity(self, job: Job) -> bool:
        counts = self._get_running_counts(job)
        if is_network_job(job):
            return (
                counts.total() < MAX_NETWORK_JOBS and counts[job.scope] < MAX_NETWORK_JOBS_PER_SCOPE
            )
        # A crash interrupts every job in the worker. Repeating these one at a time keeps the job
        # that caused it from using up the attempts of the others.
        if job.interruptions and self._repeated_job_ids:
            return False
        return counts.total() < self._max_computing_count and not counts[job.scope]

    def _run_job(self, job: Job) -> None:
        try:
            with suppress_database_errors():
                run_job(job)
        finally:
            with self._lock:
                self._get_running_counts(job).subtract([job.scope])
                self._repeated_job_ids.discard(job.pk)
            self.start_ready_jobs()
            if is_network_job(job):
                connection.close()  # or idle threads would keep up to MAX_NETWORK_JOBS open
