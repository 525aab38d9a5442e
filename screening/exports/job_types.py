"""The background jobs of this package."""

from citesift.jobs.models import Queue
from citesift.jobs.registry import register_job_type

WRITE_EXPORT = register_job_type(
    "exports.write", "screening.exports.tasks.write_export", Queue.IMPORTS, "review_id", "export_id"
)
