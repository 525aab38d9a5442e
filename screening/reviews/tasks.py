"""Purges a deleted review."""

from citesift.accounts.models import User
from citesift.jobs.runner import JobContext
from screening.core.purging import purge_review_rows
from screening.core.transactions import iterate_throttled_batches
from screening.models import Review
from screening.registries.tables import delete_review_rows
from screening.reviews.deletion import run_deletion_hooks

PLACEHOLDER_BATCH_SIZE = 5  # the deletion of each scans the votes of all reviews


def purge_review(context: JobContext, deleted_review_id: int) -> None:
    reviews = Review._base_manager.filter(pk=deleted_review_id, deleted_at__isnull=False)
    if not (review := reviews.first()):
        return
    # A request that was running at the deletion can have added an import since.
    with context.open_transaction():
        run_deletion_hooks(review)
    purge_review_rows(context, review, skipped_models=[Review.placeholders.through])
    # Labels and events protect their users, so these come after them.
    placeholders = review.placeholders.filter(is_placeholder=True, is_active=False)
    placeholder_ids = list(placeholders.values_list("pk", flat=True))
    for user_ids in iterate_throttled_batches(placeholder_ids, PLACEHOLDER_BATCH_SIZE):
        with context.open_transaction():
            User.objects.filter(pk__in=user_ids).delete()
    with context.open_transaction():
        run_deletion_hooks(review)
        delete_review_rows(review)
        review.delete()
