from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def enqueue_inspections(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Have a worker look for repeated, truncated and unnamed files among the stored imports."""
    alias = schema_editor.connection.alias
    sources = apps.get_model("screening", "Source").objects.using(alias)
    finished = sources.filter(kind__in=["file", "pmids"], review__restoring=None).exclude(
        state="importing"
    )
    for review_id in sorted(set(finished.values_list("review", flat=True))):
        apps.get_model("jobs", "Job").objects.using(alias).create(
            task="imports.inspect_stored",
            lane="imports",
            key=f"stored-imports:{review_id}",
            arguments={"review_id": review_id},
        )


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_workers_and_retries"),
        ("screening", "0007_ranked_at"),
    ]

    operations = [
        migrations.AddField(
            model_name="source",
            name="is_same_search",
            field=models.BooleanField(
                default=False,
                help_text="Its decisions were made on this search, so its includes count towards recall",
            ),
        ),
        migrations.RunPython(enqueue_inspections, migrations.RunPython.noop),
    ]
