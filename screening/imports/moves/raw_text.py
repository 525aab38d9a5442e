"""Keeps other tools' votes out of the fields that every member can read."""

from typing import Any

from django.db.models import Q

from citesift.bibliography.extra_fields import format_extra_fields
from citesift.bibliography.formats.screening_tools.covidence import STUDY_NAME
from citesift.bibliography.formats.screening_tools.separation import (
    HISTORY_PREFIXES,
    detect_tool,
    separate_history,
    split_notes,
)
from citesift.bibliography.readers import ParseResult
from citesift.jobs.runner import JobContext
from screening.core.transactions import iterate_throttled_batches, open_review_transaction
from screening.imports.moves.summary import SUMMARY_SCHEMA, summarize_histories
from screening.models import Citation, Review, Source


def separate_file_histories(source: Source, result: ParseResult) -> None:
    """Set `Record.history` in `result.records`, and put a summary into `source.details`."""
    records = result.records
    if (tool := detect_tool(records, result.columns, source.name)) is None:
        return
    for index, record in enumerate(records):  # in place, so that no record is in memory twice
        records[index] = separate_history(record, tool)
    if summary := summarize_histories(records, tool):
        source.details["history"] = SUMMARY_SCHEMA.dump_object(summary)
        del source.details["labels"]  # these counts include single votes


def hide_history_columns(details: dict[str, Any]) -> None:
    """Empty the sample cells that can show a vote from the column summaries in `details`.

    The columns that a move reads are not reported as unmapped.
    """
    for column in (column for table in details["tables"] for column in table["columns"]):
        has_votes = column["name"].startswith(HISTORY_PREFIXES) or (
            "history" in details and column["field"] in ("notes", "label")
        )
        if has_votes or any(split_notes(sample)[1] for sample in column["samples"]):
            column["samples"] = [""] * len(column["samples"])
    details["unmapped_columns"] = [
        name
        for name in details["unmapped_columns"]
        if not name.startswith((*HISTORY_PREFIXES, STUDY_NAME))
    ]


def separate_stored_histories(context: JobContext, review: Review) -> None:
    """Separate the votes that release 0.1.0 left in notes, where they would reveal moved ones."""
    has_votes = Q(notes__contains="RAYYAN-") | Q(notes__contains="ASReview_")
    citations = review.citations.filter(has_votes).only("notes", "borrowed", "file_history")
    for ids in iterate_throttled_batches(list(citations.values_list("pk", flat=True)), 50):
        with open_review_transaction(context, review):
            batch = list(citations.filter(pk__in=ids))
            for citation in batch:
                citation.notes, entries = split_notes(citation.notes)
                if "notes" not in citation.borrowed.split():
                    citation.file_history = citation.file_history or format_extra_fields(entries)
            Citation.objects.bulk_update(batch, ["notes", "file_history"])
