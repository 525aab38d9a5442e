"""The background jobs of this package."""

from citesift.jobs.models import Queue
from citesift.jobs.registry import register_job_type

MERGE_DUPLICATES = register_job_type(
    "duplicates.merge", "screening.duplicates.tasks.merge_duplicates", Queue.IMPORTS, "review_id"
)
