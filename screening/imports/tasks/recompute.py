"""Recomputes many decisions in short transactions, so that screening can continue."""

from citesift.jobs.runner import JobContext
from screening.core.transactions import iterate_throttled_batches, open_review_transaction
from screening.decisions.histories import list_review_labelled_ids
from screening.decisions.recompute import list_affected_ids, recompute_decisions
from screening.duplicates.actions import request_duplicate_search
from screening.duplicates.regrouping import rebuild_duplicate_groups
from screening.models import Review
from screening.ranking.actions import refresh_pool

BATCH_SIZE = 150  # citations per transaction, which then takes about 0.1 s


def recompute_review_decisions(context: JobContext, review_id: int, source_id: int | None) -> None:
    """Recompute the citations that `source_id` affects, or all labelled ones if it is None."""
    review = Review.objects.filter(pk=review_id).first()
    if review is None:
        return
    source = review.sources.filter(pk=source_id or 0).first()
    merged_ids, labelled_ids = (
        list_affected_ids(source) if source else ([], list_review_labelled_ids(review))
    )
    done_count, total_count = 0, len(merged_ids) + len(labelled_ids)
    for process_batch, ids in (
        (rebuild_duplicate_groups, merged_ids),
        (recompute_decisions, labelled_ids),
    ):
        for batch in iterate_throttled_batches(ids, BATCH_SIZE):
            with open_review_transaction(context, review):
                process_batch(review, batch)
            done_count += len(batch)
            context.report_progress(
                done_count / total_count, f"Checked {done_count:,} of {total_count:,} records"
            )
    with open_review_transaction(context, review):
        refresh_pool(review, texts_changed=bool(merged_ids))
        if source:
            request_duplicate_search(review)  # a concurrent search saw an incomplete pool
