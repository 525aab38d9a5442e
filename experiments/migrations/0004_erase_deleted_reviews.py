"""Leave each review's title in one column, and erase what deleted reviews left in runs.

Release 0.1.0 copied titles into summaries and jobs, and kept a deleted review's texts.
"""

from functools import partial
from typing import Any

from django.core.files.storage import default_storage
from django.db import migrations, transaction


def link_transfers(apps: Any, schema_editor: Any) -> None:
    """Set `training_review` from the key in `data`, or else erase the name in `trained_on`."""
    reviews = apps.get_model("screening", "Review").objects
    sources = apps.get_model("screening", "Source").objects
    datasets = apps.get_model("experiments", "Dataset").objects
    review_ids_by_origin = {
        "review": reviews.values_list("pk", flat=True),
        "training": sources.values_list("review", flat=True),
        "stored": datasets.values_list("review", flat=True),
    }
    for transfer in apps.get_model("experiments", "Transfer").objects.defer("scores"):
        origin, _, row_id = transfer.data.partition(":")
        is_stored = origin == "stored"
        if origin == "upload" or (is_stored and datasets.filter(pk=row_id, is_upload=True)):
            continue
        if is_stored and not datasets.filter(pk=row_id):
            # The run has been deleted, so only the title can still lead to the review.
            review_ids = review_ids_by_origin["review"].filter(title=transfer.trained_on)
            replacement = "the data of a deleted run"
        else:
            review_ids = review_ids_by_origin[origin].filter(pk=row_id)
            replacement = "a deleted review"
        transfer.training_review_id = review_ids.first()
        if transfer.training_review_id is None:
            transfer.trained_on = replacement
        transfer.save(update_fields=["training_review", "trained_on"])


def update_runs(apps: Any, schema_editor: Any) -> None:
    benchmarks = apps.get_model("experiments", "Benchmark").objects
    for benchmark_id in list(benchmarks.values_list("pk", flat=True)):
        benchmark = benchmarks.get(pk=benchmark_id)
        datasets = list(benchmark.datasets.order_by("pk"))
        remove_copied_names(benchmark, datasets)
        erase_deleted_datasets(benchmark, datasets)


def remove_copied_names(benchmark: Any, datasets: list[Any]) -> None:
    indices = {dataset.name: index for index, dataset in enumerate(datasets)}
    for review in (benchmark.summary or {}).get("reviews", []):
        review["name"] = str(indices[review["name"]])
    benchmark.save(update_fields=["summary"])

    names = {dataset.pk: dataset.name for dataset in datasets}
    jobs = [job for job in benchmark.jobs.all() if "dataset_id" in job.arguments]
    for job in jobs:
        prefix = f"{names[job.arguments['dataset_id']]}, "
        job.arguments["label"] = job.arguments["label"].removeprefix(prefix)
        job.message = job.message.removeprefix(prefix)
    benchmark.jobs.bulk_update(jobs, ["arguments", "message"], batch_size=200)


def restore_copied_names(apps: Any, schema_editor: Any) -> None:
    """Reverse `remove_copied_names`. What has been erased stays so."""
    for benchmark in apps.get_model("experiments", "Benchmark").objects.all():
        datasets = list(benchmark.datasets.order_by("pk"))
        for review in (benchmark.summary or {}).get("reviews", []):
            review["name"] = datasets[int(review["name"])].name
        benchmark.save(update_fields=["summary"])
        for dataset in datasets:
            for job in benchmark.jobs.filter(arguments__dataset_id=dataset.pk):
                job.arguments["label"] = f"{dataset.name}, {job.arguments['label']}"
                job.save(update_fields=["arguments"])


def erase_deleted_datasets(benchmark: Any, datasets: list[Any]) -> None:
    has_deleted_review = False
    for number, dataset in enumerate(datasets, 1):
        if dataset.review_id is None and not dataset.is_upload and dataset.table:
            has_deleted_review = True
            benchmark.jobs.filter(arguments__dataset_id=dataset.pk).delete()
            transaction.on_commit(partial(default_storage.delete, dataset.table))
            dataset.name, dataset.table = f"Deleted review {number}", ""
            dataset.units = benchmark.results.filter(dataset=dataset).count()
            dataset.save()
    if not has_deleted_review:
        return
    unit_count = sum(dataset.units for dataset in datasets)
    if benchmark.kind == "oversampling" or not unit_count:
        delete_run(benchmark)
    elif unit_count != benchmark.units:
        benchmark.units = unit_count
        benchmark.save(update_fields=["units"])
        benchmark.jobs.create(
            task="benchmarks.close_run",
            lane="benchmarks",
            arguments={"benchmark_id": benchmark.pk},
        )


def delete_run(benchmark: Any) -> None:
    """Delete the run, its jobs, and its word2vec file unless an upload or another run uses it."""
    get_model, vector_file = benchmark._meta.apps.get_model, benchmark.settings.get("vectors")
    benchmark.jobs.all().delete()
    benchmark.delete()
    if not vector_file:
        return
    uploads = get_model("experiments", "Upload").objects.filter(file=vector_file)
    runs = get_model("experiments", "Benchmark").objects.filter(settings__vectors=vector_file)
    if not uploads.exists() and not runs.exists():
        transaction.on_commit(partial(default_storage.delete, vector_file))


class Migration(migrations.Migration):
    dependencies = [
        ("experiments", "0003_transfer_training_review"),
        ("jobs", "0002_workers_and_retries"),
    ]

    operations = [
        migrations.RunPython(link_transfers, migrations.RunPython.noop),
        migrations.RunPython(update_runs, restore_copied_names),
    ]
