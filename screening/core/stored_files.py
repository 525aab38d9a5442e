"""Deletes stored files, also after a crash, or when they are open in another process on Windows.

Only a file with a FileDeletion row is ever deleted. Deleting every file that no row refers to would
erase the uploads of a site that was started on the wrong database.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from citesift.db.operations import delete_rows
from screening.models import FileDeletion

COMMIT_TIMEOUT = timedelta(days=1)
log = logging.getLogger(__name__)


def delete_files_on_commit(storage_names: Iterable[str]) -> None:
    """Delete stored files once this transaction has committed, or else in a later sweep."""
    now = timezone.now()
    deletions = FileDeletion.objects.bulk_create(
        FileDeletion(storage_name=name, due_at=now) for name in set(storage_names) if name
    )
    transaction.on_commit(partial(run_deletions, deletions), robust=True)


@contextmanager
def store_file_for_transaction(storage_name: str, file: File) -> Iterator[str]:
    """Store `file` under the unique `storage_name`, then open a transaction and yield the name.

    The file is kept only if that transaction commits. If the process dies first, a sweep deletes
    it after COMMIT_TIMEOUT.
    """
    due_at = timezone.now() + COMMIT_TIMEOUT
    deletion = FileDeletion.objects.create(storage_name=storage_name, due_at=due_at)
    is_committing = False
    try:
        saved_name = default_storage.save(storage_name, file)  # slow, so no transaction is open
        with transaction.atomic():
            yield saved_name
            delete_rows(FileDeletion.objects.filter(pk=deletion.pk))
            is_committing = True
    except Exception:
        if not is_committing:  # a commit can succeed although its confirmation is lost
            run_deletions([deletion])
        raise


def run_due_deletions() -> None:
    run_deletions(FileDeletion.objects.filter(due_at__lte=timezone.now()))


def run_deletions(deletions: Iterable[FileDeletion]) -> None:
    if done_ids := [item.pk for item in deletions if try_delete_file(item.storage_name)]:
        delete_rows(FileDeletion.objects.filter(pk__in=done_ids))


def try_delete_file(storage_name: str) -> bool:
    """Return whether the file `storage_name` is gone."""
    try:
        default_storage.delete(storage_name)
    except OSError as error:
        log.warning("The stored file %s will be deleted later: %s", storage_name, error)
        return False
    return True
