"""Finds each job's review and the user who started it, for the administrators' jobs page."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Model

from citesift.accounts.models import User
from citesift.jobs.models import Job
from experiments.models import Benchmark, Dataset, Transfer, Upload
from screening.models import Review, Source
from screening.retrieval.models import AbstractFill


@dataclass(frozen=True)
class JobOrigin:
    review_title: str = ""  # empty for a job that belongs to no single review
    started_by: User | None = None  # None for a job that CiteSift queued by itself
    is_deleted: bool = False  # the row that the job was for no longer exists


@dataclass(frozen=True)
class JobSubject:
    """A model whose primary key a job holds in `argument`, with lookups from that model."""

    argument: str
    model: type[Model]
    title_lookup: str | None
    user_lookup: str | None


# A job's subject is the first of these whose argument it has.
SUBJECTS = [
    JobSubject("review_id", Review, "title", None),
    JobSubject("source_id", Source, "review__title", "added_by"),
    JobSubject("transfer_id", Transfer, "review__title", "requested_by"),
    JobSubject("dataset_id", Dataset, "review__title", "benchmark__launched_by"),
    JobSubject("benchmark_id", Benchmark, None, "launched_by"),
    JobSubject("upload_id", Upload, None, "owner"),
]


def load_job_origins(jobs: Sequence[Job]) -> dict[int, JobOrigin]:
    """Map each job's id to its origin, in a number of queries that does not grow with `jobs`."""
    titles: dict[int, str] = {}
    user_ids = {job.pk: job.arguments.get("user_id") for job in jobs}
    deleted_job_ids = set()
    for subject in SUBJECTS:
        subject_ids = {
            job.pk: job.arguments[subject.argument] for job in jobs if get_subject(job) is subject
        }
        lookups = filter(None, ("pk", subject.title_lookup, subject.user_lookup))
        query = subject.model._default_manager.filter(pk__in=subject_ids.values())
        if subject.title_lookup == "review__title":  # a deleted review's rows await their purge
            query = query.filter(review__deleted_at=None)
        rows = {row["pk"]: row for row in query.values(*lookups)}
        for job_id, subject_id in subject_ids.items():
            if row := rows.get(subject_id):
                titles[job_id] = row.get(subject.title_lookup or "") or ""
                user_ids[job_id] = row.get(subject.user_lookup or "", user_ids[job_id])
            else:
                deleted_job_ids.add(job_id)
    user_ids.update(AbstractFill.objects.filter(job__in=jobs).values_list("job", "started_by"))
    users = User.objects.in_bulk(set(filter(None, user_ids.values())))
    return {
        job.pk: JobOrigin(
            review_title=titles.get(job.pk, ""),
            started_by=users.get(user_ids[job.pk]),
            is_deleted=job.pk in deleted_job_ids,
        )
        for job in jobs
    }


def get_subject(job: Job) -> JobSubject | None:
    return next((subject for subject in SUBJECTS if subject.argument in job.arguments), None)
