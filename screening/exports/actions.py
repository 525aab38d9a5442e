"""Requests, opens and deletes the exports that jobs write."""

from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import IO

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from citesift.jobs.models import ACTIVE_STATES, Job
from citesift.jobs.queue import cancel_jobs, enqueue_job
from screening.core.locks import authorize_and_lock_review
from screening.core.stored_files import try_delete_file
from screening.exports.job_types import WRITE_EXPORT
from screening.exports.registry import ExportType, Options
from screening.models import Export, Membership, Review
from screening.models.export import EXPORTS_DIRECTORY

RETENTION = timedelta(hours=1)
MAX_EXPORTS_PER_USER = 10
DOUBLE_CLICK_INTERVAL = timedelta(seconds=2)


class ExportLimitError(Exception):
    """The user has MAX_EXPORTS_PER_USER unfinished exports."""


@transaction.atomic
def request_export(*, member: Membership, export_type: ExportType, options: Options) -> Export:
    """Enqueue an export. The user's oldest finished ones are deleted to make room for it."""
    review = authorize_and_lock_review(member, export_type.minimum_role)
    user_exports = Export.objects.filter(member__user=member.user_id)
    free_count = MAX_EXPORTS_PER_USER - user_exports.filter(job__state__in=ACTIVE_STATES).count()
    if free_count < 1:
        raise ExportLimitError
    finished_exports = user_exports.exclude(job__state__in=ACTIVE_STATES).order_by("-pk")
    delete_exports(finished_exports[free_count - 1 :])
    export = member.exports.create(kind=export_type.name, options=dict(options))
    # In a scope of their own, exports do not wait behind the review's imports.
    scope = f"{review.job_scope}:exports"
    export.job = enqueue_job(WRITE_EXPORT, scope=scope, review_id=review.pk, export_id=export.pk)
    export.save(update_fields=["job"])
    return export


def find_repeated_export(
    member: Membership, export_type: ExportType, options: Options
) -> Export | None:
    """Return the unfinished export that the first click of a double click has requested."""
    exports = member.exports.filter(
        kind=export_type.name,
        job__state__in=ACTIVE_STATES,
        created_at__gt=timezone.now() - DOUBLE_CLICK_INTERVAL,
    )
    return next((export for export in exports if export.options == options), None)


def get_access_state(member: Membership) -> str:
    """Return the settings that determine which votes `member` may see."""
    review = member.review
    protocol = (review.abstract_reviewers, review.full_text_reviewers, review.pilot_size)
    return " ".join(map(str, (member.role, member.is_adjudicator, review.is_blinded, *protocol)))


def open_export_file(member: Membership, export: Export) -> IO[bytes] | None:
    """Open the file of a finished export. Return None if it is gone, or may show too much."""
    if export.access_state == get_access_state(member):
        with suppress(FileNotFoundError):
            return default_storage.open(export.storage_name)
    return None


@transaction.atomic(savepoint=False)
def delete_exports(exports: QuerySet[Export]) -> None:
    """Delete `exports` with their jobs and files. A running job stops within a second."""
    if rows := list(exports.values_list("job", "storage_name")):
        jobs = Job.objects.filter(pk__in=[job_id for job_id, _ in rows])
        cancel_jobs(jobs)  # locks each job before its export, in the order that the job does
        jobs.delete()  # cascades to Export
        for _, storage_name in rows:
            if storage_name:
                transaction.on_commit(partial(try_delete_file, storage_name))


def delete_review_exports(review: Review) -> None:
    delete_exports(Export.objects.filter(member__review=review))


def delete_expired_exports() -> None:
    """Delete the exports older than RETENTION, and every export file that no row refers to."""
    expired_exports = Export.objects.filter(created_at__lt=timezone.now() - RETENTION)
    if expired_exports.exists():  # a read comes first, so that an idle sweep takes no write lock
        delete_exports(expired_exports)
    if default_storage.exists(EXPORTS_DIRECTORY):
        # A job stores a file's name before it creates the file, so the listing must come first.
        _, filenames = default_storage.listdir(EXPORTS_DIRECTORY)
        used_names = set(Export.objects.values_list("storage_name", flat=True))
        for storage_name in {f"{EXPORTS_DIRECTORY}/{name}" for name in filenames} - used_names:
            try_delete_file(storage_name)
