"""Deletes a review's rows in short transactions."""

from collections.abc import Collection

from django.db.models import Model

from citesift.db.ids import inline_ids
from citesift.db.operations import delete_rows
from citesift.jobs.runner import JobContext
from screening.core.transactions import iterate_throttled_batches
from screening.models import Review
from screening.registries.tables import ReviewTable, list_tables

BATCH_SIZE = 3000


def purge_review_rows(
    context: JobContext, review: Review, *, skipped_models: Collection[type[Model]]
) -> None:
    """Delete what `delete_review_rows` does. Nothing else may write to `review` meanwhile."""
    for table in reversed(list_tables()):
        if not table.outlives_review and table.model not in skipped_models:
            for ids in iterate_throttled_batches(list_row_ids(table, review), BATCH_SIZE):
                with context.open_transaction():
                    delete_rows(table.model._default_manager.filter(pk__in=inline_ids(ids)))


def list_row_ids(table: ReviewTable, review: Review) -> list[int]:
    """Return the ids of the review's rows, each before the row of `table` that it refers to.

    A duplicate refers to a canonical copy, which refers to none. An import refers to an older one.
    """
    fields = table.model._meta.concrete_fields
    own_keys = [field.attname for field in fields if field.related_model is table.model]
    rows = table.select_rows(review).values_list("pk", *own_keys)
    return [row[0] for row in sorted(rows, key=lambda row: (not any(row[1:]), -row[0]))]
