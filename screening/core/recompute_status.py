"""Whether a job is recomputing a review's decisions."""

from citesift.jobs.models import ACTIVE_STATES, Job, JobState
from screening.models import Review


def get_recompute_key_prefix(review: Review) -> str:
    return f"settling:{review.pk}:"


def find_recompute_job(review: Review) -> Job | None:
    """Return the review's unfinished recompute job. While one exists, counts are inconsistent."""
    unfinished = Job.objects.filter(state__in=[*ACTIVE_STATES, JobState.FAILED])
    key_prefix = get_recompute_key_prefix(review)
    return unfinished.filter(key__startswith=key_prefix).order_by("pk").first()
