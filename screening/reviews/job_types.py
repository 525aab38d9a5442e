"""The background jobs of this package."""

from citesift.jobs.models import Queue
from citesift.jobs.registry import register_job_type

PURGE_REVIEW = register_job_type(
    "reviews.purge", "screening.reviews.tasks.purge_review", Queue.IMPORTS, "deleted_review_id"
)
