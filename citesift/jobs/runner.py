"""Runs one claimed job, and keeps its lease alive meanwhile."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import connection, transaction
from django.db.models import QuerySet

from citesift.jobs.errors import DATABASE_ERRORS, explain_outage
from citesift.jobs.heartbeats import HEARTBEAT_SECONDS
from citesift.jobs.leases import LEASE_EXPIRY, fail_jobs, get_running_jobs, release_jobs
from citesift.jobs.models import Job, JobState
from citesift.jobs.registry import JOB_TYPES

PROGRESS_INTERVAL_SECONDS = 0.3
log = logging.getLogger(__name__)


class JobError(Exception):
    """Fails a job with a message for the user. Retry is offered only if `is_retryable`."""

    def __init__(self, message: str, *, is_retryable: bool = False) -> None:
        super().__init__(message)
        self.is_retryable = is_retryable


class JobObsoleteError(Exception):
    """The row that the job was for has been deleted, so the job ends as done."""


class LeaseLostError(BaseException):
    """The job was cancelled or reassigned. A BaseException, so `except Exception` misses it."""


class JobContext:
    """One attempt at a job, and the first argument of its function, which must be idempotent."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._last_report_time = 0.0

    @property
    def leased_row(self) -> QuerySet[Job]:
        """A queryset of the job's row, which is empty once this attempt has lost the lease."""
        return get_running_jobs().filter(pk=self.job.pk, attempt=self.job.attempt)

    def renew_lease(self, **fields: object) -> None:
        if not self.leased_row.update(lease_until=LEASE_EXPIRY, **fields):
            raise LeaseLostError

    def report_progress(self, progress: float, message: str) -> None:
        """Store `progress`, from 0 to 1, at most once in PROGRESS_INTERVAL_SECONDS."""
        if time.monotonic() - self._last_report_time > PROGRESS_INTERVAL_SECONDS:
            self.renew_lease(progress=progress, message=message)
            self._last_report_time = time.monotonic()

    @contextmanager
    def open_transaction(self) -> Iterator[None]:
        """Open a transaction that locks the job's row, or raise LeaseLostError."""
        with transaction.atomic():
            self.renew_lease()
            yield


def run_job(job: Job) -> None:
    context = JobContext(job)
    try:
        with renew_lease_in_background(context), suppress(JobObsoleteError):
            job_type = JOB_TYPES[job.task]
            job_type.load_function()(
                context, *(job.arguments[key] for key in job_type.argument_keys)
            )
    except LeaseLostError:
        return
    except JobError as error:
        fail_jobs(context.leased_row, str(error), may_retry=error.is_retryable)
    except DATABASE_ERRORS as error:
        log.exception("Job %s lost the database.", job.pk)
        connection.close()
        # If this fails too, the lease expires.
        release_jobs(context.leased_row, explain_outage(error))
    except Exception as error:
        log.exception("Job %s failed.", job.pk)
        message = f"An unexpected error occurred ({type(error).__name__}). The site's log has more."
        fail_jobs(context.leased_row, explain_outage(error) or message)
    else:
        finish_job(context)


@transaction.atomic
def finish_job(context: JobContext) -> None:
    if context.leased_row.update(state=JobState.DONE, progress=1) and context.job.key:
        Job.objects.filter(key=context.job.key, state__in=[JobState.DONE, JobState.FAILED]).delete()


@contextmanager
def renew_lease_in_background(context: JobContext) -> Iterator[None]:
    has_finished = threading.Event()

    def renew_periodically() -> None:
        while not has_finished.wait(HEARTBEAT_SECONDS):
            with suppress(LeaseLostError, *DATABASE_ERRORS):  # the job's next write raises these
                context.renew_lease()
            connection.close()

    threading.Thread(target=renew_periodically, daemon=True).start()
    try:
        yield
    finally:
        has_finished.set()
