from citesift.jobs.models import Queue
from citesift.jobs.registry import register_job_type

IMPORT_SAMPLE = register_job_type(
    "bookmarks.import_sample", "screening.bookmarks.tasks.import_sample", Queue.IMPORTS, "source_id"
)
