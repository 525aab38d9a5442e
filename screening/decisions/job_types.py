"""The background jobs of this package."""

from citesift.jobs.models import Queue
from citesift.jobs.registry import register_job_type

# In the ranking queue, because the imports queue can be busy for many minutes. The function is in
# `imports`, because it also regroups the duplicates of a removed or restored import.
RECOMPUTE_DECISIONS = register_job_type(
    "decisions.recompute",
    "screening.imports.tasks.recompute.recompute_review_decisions",
    Queue.RANKING,
    "review_id",
    "source_id",
)
