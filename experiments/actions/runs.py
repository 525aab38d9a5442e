"""Starts, cancels, resumes, repeats and deletes runs of any study type."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction

from citesift.accounts.access import require_administrator
from citesift.accounts.models import User
from citesift.jobs.models import Job
from citesift.jobs.queue import build_job, cancel_jobs, enqueue_job, retry_jobs
from citesift.ml.registry import MAX_REVIEWS, StudyError
from citesift.ml.reports.results import Json
from experiments.actions.uploads import delete_file_if_unused
from experiments.dataset_storage import store_table
from experiments.job_types import CLOSE_RUN, RUN_CELL
from experiments.models import Benchmark, Dataset
from experiments.queries.data import DatasetOption, get_dataset_option
from experiments.registry import STUDY_TYPES
from experiments.study_type import Cell
from screening.core.exceptions import ActionError
from screening.core.stored_files import delete_files_on_commit
from screening.models import Review


@contextmanager
def translate_study_errors() -> Iterator[None]:
    try:
        yield
    except StudyError as error:
        raise ActionError(str(error)) from error


def raise_on_problems(problems: Iterable[str]) -> None:
    if message := " ".join(filter(None, problems)):
        raise ActionError(message)


def get_review_options(user: User, data: Sequence[str]) -> list[DatasetOption]:
    keys = dict.fromkeys(data)
    if not 1 <= len(keys) <= MAX_REVIEWS:
        raise ActionError(f"Choose from 1 to {MAX_REVIEWS} data sets.")
    return [get_dataset_option(user, key) for key in keys]


def start_run(
    *, user: User, kind: str, options: Sequence[DatasetOption], settings: Json
) -> Benchmark:
    """Copy the data sets and enqueue the cells. The caller has validated all arguments."""
    require_administrator(user)
    cells = STUDY_TYPES[kind].plan_cells(len(options), settings)
    # Copying the texts can take seconds, and screening must not wait for a lock meanwhile.
    datasets = list(map(copy_dataset, options, make_unique_names(options)))
    for cell in cells:
        datasets[cell.dataset_index].units += len(cell.units)
    unit_count = sum(dataset.units for dataset in datasets)
    benchmark = Benchmark(kind=kind, settings=settings, units=unit_count, launched_by=user)
    try:
        save_run(benchmark, datasets, cells)
    except ActionError:
        delete_files_on_commit(dataset.table for dataset in datasets)
        raise
    return benchmark


@transaction.atomic
def save_run(benchmark: Benchmark, datasets: Sequence[Dataset], cells: Sequence[Cell]) -> None:
    lock_reviews(dataset.review_id for dataset in datasets)
    benchmark.save()
    for dataset in datasets:
        dataset.benchmark = benchmark
    Dataset.objects.bulk_create(datasets)
    benchmark.jobs.add(*Job.objects.bulk_create(build_cell_jobs(cells, datasets)))
    enqueue_final_summary(benchmark)


def lock_reviews(review_ids: Iterable[int | None]) -> None:
    """Make a deletion of these reviews wait, so that it finds what this transaction stores."""
    expected_ids = set(filter(None, review_ids))
    reviews = Review.objects.select_for_update(no_key=True).filter(pk__in=expected_ids)
    if len(reviews.order_by("pk").values_list("pk")) < len(expected_ids):
        raise ActionError("A chosen review has just been deleted. Choose again.")


def make_unique_names(options: Sequence[DatasetOption]) -> list[str]:
    names: list[str] = []
    for option in options:
        name, suffix = option.name, 1
        while name in names:
            suffix += 1
            name = f"{option.name} ({suffix})"
        names.append(name)
    return names


def copy_dataset(option: DatasetOption, name: str) -> Dataset:
    table = option.load_table()
    return Dataset(
        name=name,
        basis=option.label_source,
        review_id=option.review_id,
        is_upload=option.is_upload,
        table=store_table(table),
        classes=option.classes,
        size=len(table["label"]),
        units=0,
    )


def build_cell_jobs(cells: Sequence[Cell], datasets: Sequence[Dataset]) -> list[Job]:
    jobs, first_unit_number = [], 0
    for cell in cells:
        dataset = datasets[cell.dataset_index]
        arguments = {
            "dataset_id": dataset.pk,
            "label": cell.label,
            "first": first_unit_number,
            "units": cell.units,
        }
        jobs.append(build_job(RUN_CELL, arguments, scope=dataset.benchmark.job_scope))
        first_unit_number += len(cell.units)
    return jobs


def enqueue_final_summary(benchmark: Benchmark) -> None:
    """Enqueue the job that runs after the cells and summarises their results.

    This also notifies the workers, which `bulk_create` of the cells' jobs does not.
    """
    benchmark.jobs.add(enqueue_job(CLOSE_RUN, scope=benchmark.job_scope, benchmark_id=benchmark.pk))


@transaction.atomic
def cancel_run(*, user: User, benchmark: Benchmark) -> None:
    require_administrator(user)
    cancel_jobs(benchmark.jobs.exclude(task=CLOSE_RUN.name))


@transaction.atomic
def resume_run(*, user: User, benchmark: Benchmark) -> None:
    """Requeue the cancelled and failed jobs. They skip the units that have results."""
    require_administrator(user)
    retry_jobs(benchmark.jobs.all())
    enqueue_final_summary(benchmark)


def repeat_run(*, user: User, benchmark: Benchmark) -> Benchmark:
    """Start a new run with the settings of `benchmark` and its copies of the data sets."""
    require_administrator(user)
    options = [
        get_dataset_option(user, f"stored:{dataset.pk}", benchmark.kind)
        for dataset in benchmark.datasets.all()
    ]
    return start_run(user=user, kind=benchmark.kind, options=options, settings=benchmark.settings)


@transaction.atomic
def delete_run(*, user: User, benchmark: Benchmark) -> None:
    require_administrator(user)
    # The run is locked before its jobs, in the same order as when one of its reviews is deleted.
    for locked_run in Benchmark.objects.select_for_update(no_key=True).filter(pk=benchmark.pk):
        erase_run(locked_run)


def erase_run(benchmark: Benchmark) -> None:
    """Delete the run and its files. A worker whose job is deleted stops as if it were cancelled."""
    delete_files_on_commit(benchmark.datasets.values_list("table", flat=True))
    benchmark.jobs.all().delete()
    benchmark.delete()
    delete_file_if_unused(benchmark.settings.get("vectors", ""))
