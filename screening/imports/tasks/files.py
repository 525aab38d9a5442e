"""Parses an uploaded file, and converts its labels into decisions on request."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from citesift.bibliography.isolated import read_file
from citesift.bibliography.readers import AmbiguousTitleColumnError
from citesift.bibliography.record import CitationError, Record
from citesift.db.operations import update_statistics
from citesift.jobs.runner import JobContext, JobError
from screening.core.exceptions import ActionError
from screening.core.transactions import iterate_throttled_batches, open_review_transaction
from screening.imports import actions
from screening.imports.columns.summaries import dump_table_details
from screening.imports.imported_labels import (
    list_ids_in_labelling_order,
    plan_rows,
    update_imported_labels,
    update_imported_tags,
)
from screening.imports.moves.plan import load_plan
from screening.imports.moves.raw_text import (
    hide_history_columns,
    separate_file_histories,
    separate_stored_histories,
)
from screening.imports.storage import publish_source, store_records
from screening.imports.stored_fields import load_read_options
from screening.models import (
    Decision,
    Label,
    Source,
    SourceState,
)

PARSE_PROGRESS_FRACTION = 0.6  # the job's progress once the file is parsed
# Citations in one transaction, at most. SQLite takes 3% of it at least, and with fewer than about
# 20 a transaction's fixed cost dominates.
LABEL_BATCH_SIZE = 700


def read_upload(context: JobContext, source_id: int) -> None:
    source = Source.objects.filter(pk=source_id, state=SourceState.IMPORTING).first()
    if source is None:
        return
    try:
        with source.file.open("rb") as file:
            result = read_file(
                file.file,
                source.name,
                load_read_options(source),
                lambda fraction: context.report_progress(
                    fraction * PARSE_PROGRESS_FRACTION, "Reading the file"
                ),
            )
    except CitationError as error:
        if isinstance(error, AmbiguousTitleColumnError):
            details = {"columns": error.columns, **dump_table_details(error.tables)}
            hide_history_columns(details)
            with context.open_transaction():
                Source.objects.filter(pk=source_id).update(details=details)
        raise JobError(str(error)) from error
    source.details = {
        "format": result.format,
        "encoding": result.encoding,
        "accented": sample_accented_words(result.records),
        "columns": result.columns,
        **dump_table_details(result.tables),
        "label_column": result.label_column,
        "is_truncated": result.is_truncated,
        "labels": Counter(record.label for record in result.records if record.label),
    }
    source.is_register |= result.is_register
    source.database = source.database or result.database
    separate_file_histories(source, result)
    hide_history_columns(source.details)
    store_records(context, source, result.records, PARSE_PROGRESS_FRACTION, result.text_bytes)
    with open_review_transaction(context, source.review):
        try:
            if source.replaces:
                actions.replace_source(source, source.replaces)
        except ActionError as error:
            raise JobError(str(error)) from error
        publish_source(context, source, result.problems)
        if source.decisions:
            actions.enqueue_imported_labels(source)


def sample_accented_words(records: Sequence[Record]) -> list[str]:
    """Return up to 6 non-ASCII words, by which a user can check the detected encoding."""
    texts = (text for record in records for text in (record.authors, record.title))
    words = (word.strip(",;.") for text in texts if not text.isascii() for word in text.split())
    accented = (word[:40] for word in words if not word.isascii() and len(word) > 2)
    return list(dict.fromkeys(islice(accented, 40)))[:6]


def apply_decisions(context: JobContext, source_id: int) -> None:
    """Make the labels and tags of the import match `Source.move`, or else `Source.decisions`."""
    source = Source.objects.filter(pk=source_id).first()
    if source is None:
        return
    if plan := load_plan(source):
        separate_stored_histories(context, source.review)
    ids, done_count = list_ids_in_labelling_order(source, plan), 0
    for batch in iterate_throttled_batches(ids, LABEL_BATCH_SIZE):
        planned = plan_rows(source, plan, batch)
        with open_review_transaction(context, source.review):
            update_imported_labels(source, plan, planned)
            update_imported_tags(source, plan, planned)
        done_count += len(batch)
        context.report_progress(done_count / len(ids), "Storing decisions")
    update_statistics(Label, Decision)
