"""The checkpoints, batch fetching, error handling and publishing of imports from a service."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps

from django.db.models import QuerySet
from django.utils import timezone

from citesift.bibliography.readers import ParseProblem
from citesift.bibliography.record import Record, RecordLabel
from citesift.bibliography.record_limits import check_records
from citesift.clients.connection import ProgressCallback
from citesift.clients.errors import IncompleteResultError, InvalidRequestError, ServiceError
from citesift.clients.pubmed import (
    BATCH_SIZE,
    check_unsent,
    describe_missing,
    describe_unsent,
    fetch_batch,
)
from citesift.db.batches import iterate_batches
from citesift.db.operations import delete_rows
from citesift.jobs.runner import JobContext, JobError
from screening.core.transactions import open_review_transaction
from screening.imports.storage import (
    count_stored_records,
    insert_records,
    publish_source,
    reserve_storage,
)
from screening.models import Citation, Source, SourceState
from screening.retrieval.checkpoints import (
    OMISSIONS,
    REJECTIONS,
    CheckpointFormat,
    Omissions,
    Value,
)
from screening.retrieval.client import create_job_client
from screening.retrieval.models import Checkpoint
from screening.retrieval.queries import get_finished_sources, get_search_runs


class ImportContext:
    """One attempt of the job that imports `source`."""

    def __init__(self, job_context: JobContext, source: Source) -> None:
        self.job_context, self.source, self.review = job_context, source, source.review
        self.client = create_job_client(job_context)

    def find_checkpoint(
        self, checkpoint_format: CheckpointFormat[Value], key: str | int | None = None
    ) -> Value | None:
        checkpoint = self.source.checkpoints.filter(name=checkpoint_format.build_name(key)).first()
        return checkpoint_format.load(checkpoint.value) if checkpoint else None

    def get_checkpoint(self, checkpoint_format: CheckpointFormat[Value]) -> Value:
        """Load a checkpoint that must exist. Raises Checkpoint.DoesNotExist otherwise."""
        checkpoint = self.source.checkpoints.get(name=checkpoint_format.name)
        return checkpoint_format.load(checkpoint.value)

    def list_keyed_checkpoints(self, checkpoint_format: CheckpointFormat[Value]) -> list[Value]:
        """Load the checkpoints of every key, in the order of their creation."""
        rows = self._filter_keyed_checkpoints(checkpoint_format).order_by("pk")
        return [checkpoint_format.load(stored) for stored in rows.values_list("value", flat=True)]

    def _filter_keyed_checkpoints(self, checkpoint_format: CheckpointFormat) -> QuerySet:
        return self.source.checkpoints.filter(name__startswith=checkpoint_format.build_name(""))

    def save_checkpoint(
        self, checkpoint_format: CheckpointFormat[Value], value: Value, key: str | int | None = None
    ) -> None:
        name, stored = checkpoint_format.build_name(key), checkpoint_format.dump(value)
        with self.job_context.open_transaction():
            self.source.checkpoints.update_or_create(name=name, defaults={"value": stored})

    def get_or_compute(
        self,
        checkpoint_format: CheckpointFormat[Value],
        compute: Callable[[], Value],
        key: str | int | None = None,
    ) -> Value:
        """Return the checkpoint's value. If there is none, call `compute` and save its result."""
        value = self.find_checkpoint(checkpoint_format, key)
        if value is None:
            value = compute()
            self.save_checkpoint(checkpoint_format, value, key)
        return value

    def create_progress_callback(
        self, start_fraction: float, end_fraction: float, label: str
    ) -> ProgressCallback:
        """Return a callback that moves the job's progress bar between the two fractions."""

        def report_progress(completed_count: int, total_count: int) -> None:
            step_fraction = completed_count / max(total_count, 1)
            self.job_context.report_progress(
                start_fraction + (end_fraction - start_fraction) * step_fraction,
                f"{label}: {completed_count:,} of {total_count:,}",
            )

        return report_progress

    def get_stored_identifiers(self, field: str) -> set[str]:
        """Return the values of `field` among the records that this import has stored."""
        return set(self.source.citations.values_list(field, flat=True))

    def get_known_identifiers(self, field: str) -> set[str]:
        """Return the values of `field` that earlier runs of the same search have imported."""
        earlier_runs = get_search_runs(self.review, self.source.kind, self.source.query)
        return set(Citation.objects.filter(source__in=earlier_runs).values_list(field, flat=True))

    def discard_known(self, field: str, known_identifiers: set[str]) -> None:
        """Delete the stored records that an earlier run, restored meanwhile, contains too."""
        for identifiers in iterate_batches(self.get_stored_identifiers(field) & known_identifiers):
            with self.job_context.open_transaction():
                delete_rows(self.source.citations.filter(**{f"{field}__in": identifiers}))

    def store_records(self, records: Sequence[Record]) -> None:
        """Insert `records`, and note the rejection of each that exceeds a field limit."""
        checked = check_records(records)
        rejections = checked.rejections
        accepted = [record for index, record in enumerate(records) if index not in rejections]
        with self.job_context.open_transaction():
            reserve_storage(self.source, checked.text_bytes)
            insert_records(self.source, accepted)
            for index, reason in rejections.items():
                identifier = records[index].pmid or records[index].nct_id or records[index].id
                self.save_checkpoint(REJECTIONS, reason, key=identifier[:20])

    def import_pmids(
        self,
        pmids: Sequence[str],
        progress: ProgressCallback,
        label: RecordLabel = "",
        *,
        hit_count: int | None = None,
    ) -> list[str]:
        """Store each PMID's record once, and return a reason for each that was not stored.

        Pass `hit_count` if `pmids` are among that many hits of a search, and so known to exist.
        """
        omissions = self.load_omissions(pmids)
        missing, unsent = omissions.missing, omissions.unsent
        attempted_pmids = self.get_stored_identifiers("pmid").union(missing, unsent)
        pending_pmids = [pmid for pmid in pmids if pmid not in attempted_pmids]

        def check_omissions() -> None:
            try:
                if hit_count is None:
                    check_unsent(unsent, listed_count=len(pmids) - len(missing))
                else:
                    check_unsent(unsent + missing, listed_count=hit_count)
            except IncompleteResultError:
                with self.job_context.open_transaction():  # so that Retry requests them again
                    self._filter_keyed_checkpoints(OMISSIONS).delete()
                raise

        for start in range(0, len(pending_pmids), BATCH_SIZE):
            progress(len(pmids) - len(pending_pmids) + start, len(pmids))
            batch = fetch_batch(self.client, pending_pmids[start : start + BATCH_SIZE])
            records = [replace(record, label=label) for record in batch.records]
            with self.job_context.open_transaction():
                self.store_records(records)
                if batch.missing or batch.unsent:
                    batch_omissions = Omissions(batch.missing, batch.unsent)
                    self.save_checkpoint(OMISSIONS, batch_omissions, key=pending_pmids[start])
            missing.extend(batch.missing)
            unsent.extend(batch.unsent)
            if not batch.records:
                check_omissions()
        check_omissions()
        return [*map(describe_unsent, unsent), *map(describe_missing, missing)]

    def load_omissions(self, pmids: Sequence[str]) -> Omissions:
        """Return those of `pmids` that PubMed omitted in earlier attempts."""
        batches, requested_pmids = self.list_keyed_checkpoints(OMISSIONS), set(pmids)
        return Omissions(
            [pmid for batch in batches for pmid in batch.missing if pmid in requested_pmids],
            [pmid for batch in batches for pmid in batch.unsent if pmid in requested_pmids],
        )


# Stores the source's records without publishing them, and returns a reason for each omitted one.
RecordImporter = Callable[[ImportContext], list[str]]


def get_iso_date() -> str:
    return timezone.localdate().isoformat()


def create_import_task(import_records: RecordImporter) -> Callable[[JobContext, int], None]:
    """Wrap `import_records` as a task that publishes the source and deletes its checkpoints."""

    @wraps(import_records)
    def run_import(job_context: JobContext, source_id: int) -> None:
        source = Source.objects.filter(pk=source_id, state=SourceState.IMPORTING).first()
        if source:
            try:
                import_and_publish(ImportContext(job_context, source), import_records)
            except ServiceError as error:
                is_retryable = not isinstance(error, InvalidRequestError)
                raise JobError(str(error), is_retryable=is_retryable) from None
        Checkpoint.objects.filter(source=source_id).delete()

    return run_import


def import_and_publish(context: ImportContext, import_records: RecordImporter) -> None:
    """Call `import_records` until the finished imports of the same kind do not change meanwhile.

    The records that it keeps depend on those imports. A repeated call resumes from checkpoints.
    """
    job_context, source = context.job_context, context.source
    siblings = get_finished_sources(source.review).filter(kind=source.kind)
    while True:
        initial_ids = set(siblings.values_list("pk", flat=True))
        reasons = import_records(context) + context.list_keyed_checkpoints(REJECTIONS)
        problems = [ParseProblem(None, reason, True) for reason in reasons]
        count_stored_records(source)
        with open_review_transaction(job_context, source.review):
            if set(siblings.values_list("pk", flat=True)) == initial_ids:
                publish_source(job_context, source, problems)
                return
