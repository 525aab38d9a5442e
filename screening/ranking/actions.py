"""Invalidates a review's rankings, and enqueues the jobs that recompute them."""

import uuid

from django.db.models import F

from citesift.jobs.queue import enqueue_once
from screening.models import Review
from screening.ranking.job_types import REFRESH_STALE_RANKINGS


def enqueue_ranking_refresh(review: Review) -> None:
    """Enqueue one job that refreshes the shared ranking and all reviewers' rankings."""
    enqueue_once(
        REFRESH_STALE_RANKINGS,
        scope=review.job_scope,
        key=f"ranking:{review.pk}:shared",
        review_id=review.pk,
    )


def invalidate_rankings(review: Review) -> None:
    """Increment the review's revision and enqueue new rankings."""
    Review.objects.filter(pk=review.pk).update(revision=F("revision") + 1)
    review.revision += 1
    enqueue_ranking_refresh(review)


def refresh_pool(review: Review, *, texts_changed: bool, pool_size: int | None = None) -> None:
    """Rank the pool again, and count it unless `pool_size` is given.

    `texts_changed` rebuilds the ranker's features.
    """
    review.pool_size = review.citations.filter_pool().count() if pool_size is None else pool_size
    if texts_changed:
        review.text_version = uuid.uuid4()
    review.save(update_fields=["pool_size", "text_version"])
    invalidate_rankings(review)
