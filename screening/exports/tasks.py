"""Writes an export to a file in the storage."""

import os
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage
from django.db import connection

from citesift.bibliography.record import CitationError
from citesift.jobs.errors import DATABASE_ERRORS
from citesift.jobs.runner import JobContext, JobError, JobObsoleteError, LeaseLostError
from screening.core.access import check_review_access
from screening.core.exceptions import ActionError, RecomputeInProgressError
from screening.core.stored_files import try_delete_file
from screening.exports.actions import get_access_state
from screening.exports.progress import RowCounter
from screening.exports.registry import EXPORT_TYPES
from screening.models import Export
from screening.models.export import EXPORTS_DIRECTORY

PROGRESS_INTERVAL_SECONDS = 0.7


def write_export(context: JobContext, review_id: int, export_id: int) -> None:
    exports = Export.objects.filter(pk=export_id, member__review=review_id)
    export = exports.select_related("member__review", "member__user").first()
    if export is None:
        return
    member, export_type, counter = export.member, EXPORT_TYPES[export.kind], RowCounter()
    # Each attempt has its own file, because one that has lost its lease may still be writing.
    storage_name = f"{EXPORTS_DIRECTORY}/{uuid.uuid4().hex}"
    try:
        check_review_access(member, export_type.minimum_role)
        access_state = get_access_state(member)
        download = export_type.build_download(member, export.options, counter)
        with context.open_transaction():
            if not exports.update(
                storage_name=storage_name,
                filename=download.filename,
                content_type=download.content_type,
                access_state=access_state,
            ):
                raise JobObsoleteError
        with report_progress_in_background(context, counter), create_file(storage_name) as file:
            download.write(file)
    except (ActionError, CitationError, PermissionDenied, RecomputeInProgressError) as error:
        raise JobError(str(error)) from error


@contextmanager
def create_file(storage_name: str) -> Iterator[IO[bytes]]:
    """Yield a new private file, which is deleted if the block fails."""
    path = Path(default_storage.path(storage_name))
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
            yield file
    except BaseException:
        try_delete_file(storage_name)
        raise


@contextmanager
def report_progress_in_background(context: JobContext, counter: RowCounter) -> Iterator[None]:
    """Report from another connection: on SQLite, one that is reading rows cannot write."""
    has_finished = threading.Event()

    def check_lease() -> None:
        if not context.leased_row.exists():
            raise LeaseLostError

    def report_periodically() -> None:
        while not has_finished.wait(PROGRESS_INTERVAL_SECONDS):
            try:
                with suppress(*DATABASE_ERRORS):
                    message = f"Wrote {counter.written_count:,} rows"
                    context.renew_lease(progress=counter.fraction, message=message)
            except LeaseLostError:
                counter.interrupt = check_lease
        connection.close()

    threading.Thread(target=report_periodically, daemon=True).start()
    try:
        yield
    finally:
        has_finished.set()
