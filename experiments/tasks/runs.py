"""Runs the cells of a benchmark of any study type, and keeps its summary up to date."""

import time
from datetime import timedelta
from functools import lru_cache

from django.utils import timezone

from citesift.jobs.models import JobState, Queue
from citesift.jobs.notifications import notify_workers
from citesift.jobs.runner import JobContext
from citesift.ml.reports.results import Json
from experiments.dataset_storage import load_table
from experiments.models import Benchmark, Dataset
from experiments.registry import STUDY_TYPES

# The interval between two summaries of an active run grows with their cost.
MIN_SUMMARY_INTERVAL = timedelta(seconds=3)
SUMMARY_INTERVAL_PER_RESULT = timedelta(milliseconds=5)

# Cells are queued in order of data set, so a worker loads each one once.
load_table_cached = lru_cache(maxsize=1)(load_table)


def run_cell(
    context: JobContext, dataset_id: int, label: str, first_number: int, units: list[Json]
) -> None:
    """Run those of `units` that have no result yet. They are numbered from `first_number`."""
    datasets = Dataset.objects.select_related("benchmark").defer("benchmark__summary")
    if (dataset := datasets.filter(pk=dataset_id).first()) is None:
        return
    context.renew_lease(message=label)
    # A notification wakes one worker, so each worker notifies the next.
    notify_workers(Queue.BENCHMARKS.value)
    benchmark = dataset.benchmark
    stored_results = benchmark.results.filter(
        number__range=(first_number, first_number + len(units) - 1)
    )
    finished_numbers = set(stored_results.values_list("number", flat=True))
    for unit_number, unit in enumerate(units, first_number):
        if unit_number in finished_numbers:
            continue
        start_time = time.monotonic()
        run_unit = STUDY_TYPES[benchmark.kind].run_unit
        result = run_unit(load_table_cached(dataset.table), benchmark.settings, unit)
        seconds = time.monotonic() - start_time
        with context.open_transaction():
            benchmark.results.create(
                number=unit_number, dataset=dataset, seconds=seconds, result=result
            )
    # While the final summary's job is queued, it will cover these results.
    if claim_due_summary(benchmark) or not benchmark.jobs.filter(state=JobState.QUEUED).exists():
        update_summary(benchmark)


def close_run(context: JobContext, benchmark_id: int) -> None:
    if benchmark := Benchmark.objects.defer("summary").filter(pk=benchmark_id).first():
        update_summary(benchmark)


def claim_due_summary(benchmark: Benchmark) -> bool:
    """Return whether a summary is due. Only one of several concurrent callers gets True."""
    now = timezone.now()
    due_run = Benchmark.objects.filter(pk=benchmark.pk, summary_due__lte=now)
    interval = MIN_SUMMARY_INTERVAL + SUMMARY_INTERVAL_PER_RESULT * benchmark.summarised
    return due_run.exists() and bool(due_run.update(summary_due=now + interval))


def update_summary(benchmark: Benchmark) -> None:
    results = list(benchmark.results.order_by("number").values_list("result", flat=True))
    if not results:
        return
    datasets = list(benchmark.datasets.all())
    summary = STUDY_TYPES[benchmark.kind].summarise_run(datasets, benchmark.settings, results)
    # A slower worker's summary must not replace one that covers more.
    outdated_run = Benchmark.objects.filter(pk=benchmark.pk, summarised__lte=len(results))
    outdated_run.update(summary=summary, summarised=len(results))
