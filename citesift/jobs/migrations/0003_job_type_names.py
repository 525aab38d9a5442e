"""Replaces the Python paths in `Job.task` with the names of the registered job types."""

from django.apps.registry import Apps
from django.db import migrations, models

NAMES_BY_PATH = {
    "screening.tasks.ranking.rank": "ranking.update",
    "screening.tasks.stale_rankings.catch_up": "ranking.refresh_stale",
    "screening.tasks.settling.resettle": "decisions.recompute",
    "screening.tasks.duplicates.merge_duplicates": "duplicates.merge",
    "screening.tasks.files.read_upload": "imports.read_file",
    "screening.tasks.files.apply_decisions": "imports.apply_decisions",
    "screening.archive.restoring.restore": "archive.restore",
    "searches.tasks.abstracts.fill": "retrieval.fill_abstracts",
    "searches.tasks.pubmed.import_search": "retrieval.import_pubmed_search",
    "searches.tasks.pubmed.import_list": "retrieval.import_identifiers",
    "searches.tasks.registry.import_search": "retrieval.import_registry_search",
    "searches.tasks.training.build_set": "retrieval.build_training_set",
    "experiments.tasks.runs.run_cell": "benchmarks.run_cell",
    "experiments.tasks.runs.close": "benchmarks.close_run",
    "experiments.tasks.transfers.rank": "benchmarks.rank_with_strategy",
    "experiments.tasks.uploads.read_upload": "benchmarks.read_labelled_upload",
    "experiments.tasks.uploads.read_classes": "benchmarks.read_class_table",
}


def rename_tasks(apps: Apps, editor: object) -> None:
    for path, name in NAMES_BY_PATH.items():
        apps.get_model("jobs", "Job").objects.filter(task=path).update(task=name)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_workers_and_retries")]

    operations = [
        migrations.AlterField(
            model_name="job",
            name="task",
            field=models.CharField(help_text="The name of a registered JobType", max_length=200),
        ),
        migrations.RunPython(rename_tasks, migrations.RunPython.noop),
    ]
