"""Erases a review's texts and title from benchmark runs when the review is deleted."""

from django.db.models import Sum

from experiments.actions.runs import enqueue_final_summary, erase_run
from experiments.models import Benchmark, Dataset, Transfer
from experiments.registry import STUDY_TYPES
from screening.core.stored_files import delete_files_on_commit
from screening.models import Review


def erase_review_data(review: Review) -> None:
    """Erase `review` from runs and rankings. Call this in the transaction that deletes it."""
    Transfer.objects.filter(training_review=review).update(
        trained_on="a deleted review", training_review=None
    )
    run_ids = Benchmark.objects.filter(datasets__review=review).values("pk")
    runs = Benchmark.objects.select_for_update(no_key=True).filter(pk__in=run_ids)
    for benchmark in runs.defer("summary").order_by("pk"):
        if STUDY_TYPES[benchmark.kind].results_contain_text:
            erase_run(benchmark)
        else:
            erase_datasets(benchmark, review)
    Dataset.objects.filter(review=review).update(review=None)


def erase_datasets(benchmark: Benchmark, review: Review) -> None:
    """Delete the run's copies of `review`, and stop the work on them.

    Each keeps its row and its finished scores, because results refer to data sets by index and
    the other reviews' pooled estimates include them.
    """
    for position, dataset in enumerate(benchmark.datasets.all(), 1):
        if dataset.review_id != review.pk:
            continue
        # Jobs go first: once they are gone, no worker can add a result.
        benchmark.jobs.filter(arguments__dataset_id=dataset.pk).delete()
        delete_files_on_commit([dataset.table])
        dataset.name, dataset.table = f"Deleted review {position}", ""
        dataset.units = benchmark.results.filter(dataset=dataset).count()
        dataset.save(update_fields=["name", "table", "units"])
    unit_count = benchmark.datasets.aggregate(total=Sum("units"))["total"]
    if not unit_count:
        erase_run(benchmark)
    elif unit_count != benchmark.units:
        benchmark.units = unit_count
        benchmark.save(update_fields=["units"])
        enqueue_final_summary(benchmark)
