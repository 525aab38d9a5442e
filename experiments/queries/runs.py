"""The runs that a user may read, and their progress."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, F, QuerySet, Sum
from django.shortcuts import get_object_or_404

from citesift.accounts.models import User
from citesift.jobs.models import ACTIVE_STATES, Job, JobState
from experiments.job_types import CLOSE_RUN
from experiments.models import Benchmark, Dataset, UnitResult
from experiments.queries.names import DatasetNames, load_names
from screening.core.member_rows import get_readable_reviews

MIN_UNITS_FOR_ESTIMATE = 10  # the first units' durations include a worker's start-up


def get_readable_benchmarks(user: User) -> QuerySet[Benchmark]:
    benchmarks = Benchmark.objects.select_related("launched_by").defer("summary").order_by("-pk")
    if user.is_superuser:
        return benchmarks
    datasets = Dataset.objects.filter(review__in=get_readable_reviews(user))
    return benchmarks.filter(pk__in=datasets.values("benchmark"))


def get_benchmark_or_404(user: User, benchmark_id: int) -> Benchmark:
    return get_object_or_404(get_readable_benchmarks(user), pk=benchmark_id)


@dataclass(frozen=True)
class RunStatus:
    state: str  # waiting, running, finished, cancelled or interrupted
    is_active: bool  # also true while a cancelled run's last summary is being made
    done: int  # finished units
    total: int  # all units
    seconds_left: float | None
    errors: list[str]  # one for each failed job

    @property
    def can_cancel(self) -> bool:
        return self.state in ("waiting", "running")

    @property
    def can_resume(self) -> bool:
        return self.state in ("cancelled", "interrupted")

    @property
    def time_left(self) -> str:
        if self.seconds_left is None:
            return ""
        if (minutes := round(self.seconds_left / 60)) < 2:
            return "about a minute" if minutes else "under a minute"
        return f"about {minutes} minutes" if minutes < 90 else f"about {minutes / 60:.1f} hours"


def get_run_status(benchmark: Benchmark, user: User) -> RunStatus:
    return get_run_statuses([benchmark], user)[0]


def get_run_statuses(benchmarks: Sequence[Benchmark], user: User) -> list[RunStatus]:
    """Return the status of each run. Errors name the data sets as `user` may see them."""
    links = Benchmark.jobs.through.objects.filter(benchmark__in=benchmarks)
    job_counts: dict[int, dict[str, int]] = defaultdict(dict)
    for pk, state, job_count in links.values_list("benchmark", "job__state").annotate(Count("pk")):
        job_counts[pk][state] = job_count
    results = UnitResult.objects.filter(benchmark__in=benchmarks)
    done_counts = dict(results.values_list("benchmark").annotate(Count("pk")))
    errors, names = defaultdict(list), load_names(user, benchmarks)
    for link in links.filter(job__state=JobState.FAILED).select_related("job").order_by("job"):
        errors[link.benchmark_id].append(describe_job_error(link.job, names[link.benchmark_id]))
    return [
        build_run_status(run, job_counts[run.pk], done_counts.get(run.pk, 0), errors[run.pk])
        for run in benchmarks
    ]


def build_run_status(
    benchmark: Benchmark, job_counts: dict[str, int], done_count: int, errors: list[str]
) -> RunStatus:
    worker_count = job_counts.get(JobState.RUNNING, 0)
    is_active = any(state in job_counts for state in ACTIVE_STATES)
    if JobState.CANCELLED in job_counts and benchmark.summarised < benchmark.units:
        state = "cancelled"
    elif is_active:
        state = "running" if done_count or worker_count else "waiting"
    else:
        state = "interrupted" if JobState.FAILED in job_counts else "finished"
    can_estimate = state == "running" and done_count >= MIN_UNITS_FOR_ESTIMATE
    seconds_left = (
        estimate_remaining_seconds(benchmark) / max(1, worker_count) if can_estimate else None
    )
    return RunStatus(state, is_active, done_count, benchmark.units, seconds_left, errors)


def estimate_remaining_seconds(benchmark: Benchmark) -> float:
    """Estimate one worker's time, assuming that a unit's time is proportional to its records."""
    finished = benchmark.results.aggregate(seconds=Sum("seconds"), records=Sum("dataset__size"))
    total = benchmark.datasets.aggregate(records=Sum(F("size") * F("units")))
    return finished["seconds"] * (total["records"] / finished["records"] - 1)


def describe_job_error(job: Job, names: DatasetNames) -> str:
    if job.task == CLOSE_RUN.name:
        return f"The summary: {job.error}"
    return f"{names[job.arguments['dataset_id']]}, {job.arguments['label']}: {job.error}"
