"""Stores an import's records in short transactions, and then makes them visible atomically."""

from collections.abc import Sequence

from citesift.bibliography.readers import MAX_RECORDS, ParseProblem
from citesift.bibliography.record import Record
from citesift.bibliography.record_limits import check_records, get_record_values
from citesift.db.operations import delete_rows, insert_rows, update_statistics
from citesift.jobs.queue import enqueue_job, enqueue_once
from citesift.jobs.registry import JobType
from citesift.jobs.runner import JobContext, JobError
from citesift.text import remove_nul
from screening.core.audit import record_audit_event
from screening.core.quota import QuotaError, check_quota
from screening.core.transactions import iterate_throttled_batches, open_review_transaction
from screening.duplicates.actions import request_duplicate_search
from screening.imports.job_types import FIND_REPEATED_IMPORTS, INSPECT_STORED_IMPORTS
from screening.imports.queries import get_comparable_sources
from screening.imports.stored_fields import PROBLEM_SCHEMA
from screening.models import Citation, Review, Source, SourceState
from screening.models.citation import RECORD_FIELDS
from screening.ranking.actions import refresh_pool

MAX_PROBLEMS = 5000  # listed for one import; all rejections are counted


def start_job(source: Source, job_type: JobType | None = None) -> None:
    """Enqueue `job_type` for `source`, by default the job that imports its records."""
    job_type = job_type or source.source_type.job_type
    if job_type is None:
        raise ValueError(f"Imports of the kind {source.kind!r} have no job, so pass `job_type`.")
    source.job = enqueue_job(job_type, scope=source.review.job_scope, source_id=source.pk)
    source.save()


def check_record_limit(review: Review, added_count: int) -> None:
    current_count = review.citations.filter_imported().count()
    if current_count + added_count > MAX_RECORDS:
        raise JobError(
            f"A review holds at most {MAX_RECORDS:,} citations. This one has {current_count:,}, "
            f"and the import would add {added_count:,}. Narrow the search, or split the review.",
            is_retryable=current_count > 0
            and added_count <= MAX_RECORDS,  # once another import is removed
        )


def reserve_storage(source: Source, byte_count: int) -> None:
    """Add `byte_count` to the size of `source`, or fail the job if that exceeds the quota."""
    try:
        check_quota(source.review, byte_count, "Storing the records")
    except QuotaError as error:
        raise JobError(f"{error} Then retry.", is_retryable=True) from error
    save_text_bytes(source, source.text_bytes + byte_count)


def save_text_bytes(source: Source, byte_count: int) -> None:
    source.text_bytes = byte_count
    Source.objects.filter(pk=source.pk).update(text_bytes=byte_count)


def insert_records(source: Source, records: Sequence[Record]) -> None:
    """Insert `records`, which are within the field limits, after `reserve_storage` for them."""
    rows = [(source.review_id, source.pk, *get_record_values(record)) for record in records]
    insert_rows(Citation._meta.db_table, ["review_id", "source_id", *RECORD_FIELDS], rows)


def discard_records(source: Source) -> None:
    """Delete the citations of the unfinished import `source`. No other row refers to them yet."""
    delete_rows(source.citations.all())
    save_text_bytes(source, 0)


def store_records(
    context: JobContext,
    source: Source,
    records: Sequence[Record],
    start_progress: float,
    text_bytes: int | None = None,
) -> None:
    """Replace the citations of `source`, reporting progress from `start_progress` to 1.

    `text_bytes` is the size of `records`, if the caller has measured it.
    """
    check_record_limit(source.review, len(records))
    byte_count = check_records(records).text_bytes if text_bytes is None else text_bytes
    with context.open_transaction():
        discard_records(source)
        reserve_storage(source, byte_count)
    stored_count = 0
    for batch in iterate_throttled_batches(records, 5000):
        with context.open_transaction():
            insert_records(source, batch)
        stored_count += len(batch)
        context.report_progress(
            start_progress + (1 - start_progress) * stored_count / len(records),
            f"Stored {stored_count:,} records",
        )
    count_stored_records(source)


def count_stored_records(source: Source) -> None:
    """Set the counts of `source`. This reads every record, so call it outside a transaction."""
    update_statistics(Citation)
    source.imported = source.citations.count()
    source.without_abstract = source.citations.filter(abstract="").count()


def publish_source(
    context: JobContext, source: Source, problems: Sequence[ParseProblem] = ()
) -> None:
    """Make the citations of `source` part of the review, after `count_stored_records`."""
    source.rejected = sum(problem.rejected for problem in problems)
    rejections_first = sorted(problems, key=lambda problem: not problem.rejected)
    source.problems = [
        PROBLEM_SCHEMA.dump_object(problem)
        | {"reason": remove_nul(problem.reason)}  # PostgreSQL refuses NUL
        for problem in rejections_first[:MAX_PROBLEMS]
    ]
    review = source.review
    with open_review_transaction(context, review):
        check_record_limit(review, source.imported)
        source.state = SourceState.DONE
        source.save()
        counts = f"{source.imported:,} records, {source.rejected:,} rejected"
        record_audit_event(review, source.added_by, "import", f"Imported “{source}”: {counts}.")
        handle_new_records(source)


def handle_new_records(source: Source) -> None:
    review = source.review
    refresh_pool(review, texts_changed=True)
    if on_activate := source.source_type.on_activate:
        on_activate(source)
    if not source.is_screened or not source.imported:
        return
    source.ranked_at = None
    source.save(update_fields=["ranked_at"])
    if review.stopped_at:
        review.stopped_at = None
        review.save(update_fields=["stopped_at"])
        record_audit_event(review, None, "stop", "Resumed screening, because new records arrived.")
    if get_comparable_sources(review)[1:].exists():
        enqueue_once(
            FIND_REPEATED_IMPORTS,
            scope=review.job_scope,
            key=f"repeats:{review.pk}",
            review_id=review.pk,
        )
    request_duplicate_search(review)


def request_import_inspection(review: Review) -> None:
    """Enqueue the job that completes the details of imports stored by release 0.1.0."""
    enqueue_once(
        INSPECT_STORED_IMPORTS,
        scope=review.job_scope,
        key=f"stored-imports:{review.pk}",
        review_id=review.pk,
    )
