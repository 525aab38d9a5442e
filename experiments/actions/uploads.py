"""Stores and removes the files that are uploaded for benchmarks. They belong to no review."""

from collections.abc import Sequence

from django.core.files import File
from django.db import transaction

from citesift.accounts.access import require_administrator
from citesift.accounts.models import User
from citesift.jobs.models import Job
from citesift.jobs.queue import cancel_jobs, enqueue_job
from experiments.dataset_storage import store_file
from experiments.job_types import READ_LABELLED_UPLOAD
from experiments.models import Benchmark, Purpose, Upload
from experiments.queries.data import get_dataset_option
from screening.core.stored_files import delete_files_on_commit
from screening.imports.actions import check_file_size


def build_upload(user: User, file: File, purpose: Purpose) -> Upload:
    name = (file.name or "Upload")[:300]
    return Upload(owner=user, purpose=purpose, name=name, file=store_file(file))


def upload_labelled_files(*, user: User, files: Sequence[File]) -> list[Upload]:
    require_administrator(user)
    for file in files:
        check_file_size(file)
    uploads = [build_upload(user, file, Purpose.LABELS) for file in files]
    with transaction.atomic():
        for upload in uploads:
            upload.save()
            upload.job = enqueue_job(
                READ_LABELLED_UPLOAD, scope=upload.job_scope, upload_id=upload.pk
            )
            upload.save()
    return uploads


@transaction.atomic
def remove_upload(*, user: User, key: str) -> None:
    """Delete the upload with the data set key `key`. Runs that used it keep their own copies."""
    if upload := get_dataset_option(user, key, kind=None).upload:
        cancel_jobs(Job.objects.filter(pk=upload.job_id or 0))
        upload.delete()
        delete_files_on_commit([upload.table])
        delete_file_if_unused(upload.file)


def delete_file_if_unused(storage_name: str) -> None:
    """Delete the file unless an upload or a run refers to it.

    Word vectors are too large to copy, so an upload and its runs share one file.
    """
    references = (
        Upload.objects.filter(file=storage_name),
        Benchmark.objects.filter(settings__vectors=storage_name),
    )
    if not any(rows.exists() for rows in references):
        delete_files_on_commit([storage_name])
