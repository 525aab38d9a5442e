"""The job that brings a review's rankings up to date, the stalest first."""

import time

from django.db.models import QuerySet
from django.utils import timezone

from citesift.jobs.models import Job, JobState
from citesift.jobs.runner import JobContext
from screening.core.transactions import open_review_transaction
from screening.models import Review, SourceState
from screening.ranking.actions import enqueue_ranking_refresh
from screening.ranking.tasks.training import load_review, update_ranking
from screening.ranking.tasks.verdicts import ReviewVerdicts

# After this long, the remaining rankings are left to another job, which reads the newer votes.
TIME_SLICE_SECONDS = 0.5


def refresh_stale_rankings(context: JobContext, review_id: int) -> None:
    review = Review.objects.filter(pk=review_id).first()
    if review is None:
        return
    loaded = load_review(review)
    # Decisions made meanwhile are read below, but new records need another ranking.
    unchanged_review = Review.objects.filter(pk=review_id, text_version=loaded.text_version)
    revision = unchanged_review.values_list("revision", flat=True).first() or review.revision
    verdicts = ReviewVerdicts(review, loaded.features)
    stored_revisions: dict[int | None, int] = dict(
        review.rankings.values_list("reviewer", "revision")
    )
    required_ids = [None, *verdicts.reviewer_ids]

    # Without an open vote, a reviewer's ranking would equal the shared one.
    if obsolete_ids := stored_revisions.keys() - required_ids:
        with context.open_transaction():
            review.rankings.filter(reviewer__in=obsolete_ids).delete()
    for reviewer_id in loaded.runs.keys() - required_ids:
        del loaded.runs[reviewer_id]

    # A reviewer without a row has been using the shared ranking.
    shared_revision = stored_revisions.get(None, -1)
    stale_ids = [pk for pk in required_ids if stored_revisions.get(pk, -1) < revision]
    stale_ids.sort(key=lambda pk: stored_revisions.get(pk, shared_revision))
    deadline = time.monotonic() + TIME_SLICE_SECONDS
    for reviewer_id in stale_ids:
        if time.monotonic() > deadline:
            enqueue_successor(context, review)
            return
        ranking_input = verdicts.build_input(reviewer_id)
        update_ranking(context, review, revision, loaded, reviewer_id, ranking_input)
        if reviewer_id is None:
            mark_sources_ranked(context, review, unchanged_review)


def mark_sources_ranked(
    context: JobContext, review: Review, unchanged_review: QuerySet[Review]
) -> None:
    unranked_sources = review.sources.filter(
        state=SourceState.DONE, ranked_at=None, review__in=unchanged_review
    )
    if unranked_sources.exists():
        with open_review_transaction(context, review):
            unranked_sources.update(ranked_at=timezone.now())


def enqueue_successor(context: JobContext, review: Review) -> None:
    # A busy team has always queued one, so its votes do not wait for this lock.
    if not Job.objects.filter(key=context.job.key, state=JobState.QUEUED).exists():
        with open_review_transaction(context, review):
            enqueue_ranking_refresh(review)
