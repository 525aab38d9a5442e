"""Hides a deleted review at once, and leaves its rows to a job."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from citesift.jobs.models import Job, JobState
from citesift.jobs.queue import cancel_jobs, enqueue_once, retry_jobs
from screening.core.exceptions import ActionError
from screening.core.locks import authorize_and_lock_review
from screening.models import Membership, Review, Role
from screening.registries.tables import list_tables
from screening.reviews.actions import DESCRIPTION_FIELDS
from screening.reviews.job_types import PURGE_REVIEW


@transaction.atomic
def delete_review(*, member: Membership, typed_title: str) -> None:
    review = authorize_and_lock_review(member, Role.OWNER)
    if typed_title.split() != review.title.split():
        raise ActionError("That is not the review's title, so nothing was deleted.")
    run_deletion_hooks(review)
    scope = review.job_scope
    cancel_jobs(Job.objects.filter(Q(scope=scope) | Q(scope__startswith=f"{scope}:")))
    review.invitations.all().delete()
    review.memberships.all().delete()
    erased_texts = dict.fromkeys(DESCRIPTION_FIELDS, "")
    Review.objects.filter(pk=review.pk).update(deleted_at=timezone.now(), **erased_texts)
    enqueue_once(PURGE_REVIEW, scope=scope, key=f"purge:{review.pk}", deleted_review_id=review.pk)


def run_deletion_hooks(review: Review) -> None:
    for table in list_tables():
        if table.before_delete:
            table.before_delete(review)


def retry_failed_purges() -> None:
    """Requeue the purges that failed, as on a full disk. No member is left to notice them."""
    failed_jobs = Job.objects.filter(task=PURGE_REVIEW.name, state=JobState.FAILED)
    if failed_jobs.exists():
        retry_jobs(failed_jobs)
