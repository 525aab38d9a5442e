"""The background jobs of this package."""

from citesift.jobs.models import Queue
from citesift.jobs.registry import register_job_type

RESTORE_ARCHIVE = register_job_type(
    "archive.restore",
    "screening.archive.restore.restore_review",
    Queue.IMPORTS,
    "review_id",
    "name",
    "people",
    "user_id",
)
