"""The background jobs of this package."""

from citesift.jobs.models import Queue
from citesift.jobs.registry import register_job_type

READ_FILE = register_job_type(
    "imports.read_file", "screening.imports.tasks.files.read_upload", Queue.IMPORTS, "source_id"
)
APPLY_DECISIONS = register_job_type(
    "imports.apply_decisions",
    "screening.imports.tasks.files.apply_decisions",
    Queue.IMPORTS,
    "source_id",
)
FIND_REPEATED_IMPORTS = register_job_type(
    "imports.find_repeats",
    "screening.imports.tasks.repeats.find_repeated_imports",
    Queue.IMPORTS,
    "review_id",
)
INSPECT_STORED_IMPORTS = register_job_type(
    "imports.inspect_stored",
    "screening.imports.tasks.stored_imports.inspect_stored_imports",
    Queue.IMPORTS,
    "review_id",
)
