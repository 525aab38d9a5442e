"""The background jobs of this package."""

from citesift.jobs.models import Queue
from citesift.jobs.registry import register_job_type

REFRESH_STALE_RANKINGS = register_job_type(
    "ranking.refresh_stale",
    "screening.ranking.tasks.stale_rankings.refresh_stale_rankings",
    Queue.RANKING,
    "review_id",
)
