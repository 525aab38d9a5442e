"""Starts and stops the job that fills in missing abstracts."""

from django.db import transaction

from citesift.jobs.models import Job, JobState
from citesift.jobs.queue import cancel_jobs, enqueue_job, retry_jobs
from screening.core.audit import record_audit_event
from screening.core.exceptions import ActionError
from screening.core.locks import authorize_and_lock_review
from screening.models import Membership, Review, Role
from screening.ranking.actions import refresh_pool
from screening.retrieval.job_types import FILL_ABSTRACTS
from screening.retrieval.models import AbstractFill
from screening.retrieval.queries import get_citations_without_abstract


def get_latest_fill(review: Review) -> AbstractFill | None:
    return AbstractFill.objects.select_related("job").filter(review=review).first()


@transaction.atomic
def fill_abstracts(*, member: Membership) -> None:
    """Enqueue a job that fills in abstracts, or retry the latest one if it has failed."""
    review = authorize_and_lock_review(member, Role.OWNER)
    fill = get_latest_fill(review)
    if fill and fill.job and fill.job.state not in (JobState.DONE, JobState.CANCELLED):
        retry_jobs(Job.objects.filter(pk=fill.job.pk))
        return
    if not get_citations_without_abstract(review).exists():
        raise ActionError("Every record that has a PMID has an abstract already.")
    AbstractFill.objects.filter(review=review).delete()
    job = enqueue_job(FILL_ABSTRACTS, scope=review.job_scope, review_id=review.pk)
    AbstractFill.objects.create(review=review, started_by=member.user, job=job)


@transaction.atomic
def stop_filling(*, member: Membership) -> None:
    """Cancel the job. The abstracts that it has stored are kept and published."""
    review = authorize_and_lock_review(member, Role.OWNER)
    if fill := get_latest_fill(review):
        cancel_jobs(Job.objects.filter(pk=fill.job_id or 0))
        if fill.filled > fill.announced:
            publish_filled_abstracts(review, fill)
        fill.delete()


def publish_filled_abstracts(review: Review, fill: AbstractFill) -> None:
    """Audit the newly filled abstracts and refresh the rankings. Requires the review's lock."""
    new_count = fill.filled - fill.announced
    record_audit_event(
        review,
        fill.started_by,
        "import",
        f"Filled in missing abstracts from PubMed: {new_count:,}.",
    )
    if new_count:
        refresh_pool(review, texts_changed=True)
    fill.announced = fill.filled
    fill.save(update_fields=["announced"])
